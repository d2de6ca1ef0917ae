package egress

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// A link is a connection to a site, for a tunnel or for the pool. It keeps the
// grounds on which it was opened, so that new rules can judge it again.
type link struct {
	net.Conn
	route route
	idle  *time.Timer
	// life is done once the link is closed, idle or refused, or the Proxy closes.
	life context.Context
	end  context.CancelFunc
}

func (p *Proxy) open(ctx context.Context, to route) (*link, error) {
	conn, addr, err := p.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	to.addrs = []netip.Addr{addr}
	l := &link{Conn: conn, route: to}
	l.life, l.end = context.WithCancel(p.closing)
	l.idle = time.AfterFunc(idleTimeout, l.end)
	p.links.add(l)
	context.AfterFunc(l.life, func() {
		l.idle.Stop()
		_ = conn.Close()
		p.links.remove(l)
	})
	// A Recheck during the dial has not seen this link.
	if !l.passes(p.opts.Rules()) {
		l.end()
		return nil, errors.New("the rules changed while connecting")
	}
	return l, nil
}

func (l *link) passes(rules *Rules) bool {
	_, address := rules.usable(l.route.target, l.route.addrs)
	return !refused(address) && !refused(rules.checkClient(l.route.client)) && !refused(rules.Hosts.Decide(l.route.target))
}

func (l *link) Read(b []byte) (int, error) {
	n, err := l.Conn.Read(b)
	l.touch()
	return n, err
}

func (l *link) Write(b []byte) (int, error) {
	if l.life.Err() != nil {
		return 0, net.ErrClosed // the socket itself closes a moment later
	}
	l.touch()
	return l.Conn.Write(b)
}

func (l *link) Close() error {
	l.end()
	return nil
}

func (l *link) touch() {
	if l.life.Err() == nil {
		l.idle.Reset(idleTimeout)
	}
}

// linkSet holds the open links. maxOpen and the pool's size bound it.
type linkSet struct {
	mu    sync.Mutex
	links map[*link]struct{}
}

func (s *linkSet) add(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links == nil {
		s.links = map[*link]struct{}{}
	}
	s.links[l] = struct{}{}
}

func (s *linkSet) remove(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, l)
}

func (s *linkSet) all() []*link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.links))
}
