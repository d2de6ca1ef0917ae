// Package egress is the forward proxy that the browser is sent through, so
// that the domain lists hold for everything a page does. It never opens TLS.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pinchgate/pinchgate/policy"
)

const (
	// maxOpen bounds tunnels and plain requests together.
	maxOpen = 2048
	// idleTimeout ends a connection on which nothing has moved either way.
	idleTimeout = 10 * time.Minute
	// connectTimeout bounds a look-up, and again the dials that follow it.
	connectTimeout = 15 * time.Second

	maxAsked = 1024
	askedFor = 5 * time.Minute
)

// Options connect a Proxy to the rest of the gate. Only Rules is required.
type Options struct {
	// Rules returns the rules in force now.
	Rules func() *Rules
	// Count is told the verdict on every request.
	Count func(policy.Verdict)
	// Record is told of a host's first refusal at once, and of repeats once a
	// minute and at Close. It must not call the Proxy.
	Record func(Event)
	// Resolve and Dial are the system's if nil.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
}

// Proxy serves plain HTTP and CONNECT. Its server must set no read or write
// timeout, which would cut long transfers, and no mux, which would clean paths.
type Proxy struct {
	opts    Options
	slots   chan struct{}
	plain   *httputil.ReverseProxy
	links   linkSet
	ledger  *ledger
	asked   *lru.Cache[string, time.Time]
	closing context.Context
	cancel  context.CancelFunc
}

// New returns a Proxy, which must be closed.
func New(opts Options) *Proxy {
	if opts.Count == nil {
		opts.Count = func(policy.Verdict) {}
	}
	if opts.Record == nil {
		opts.Record = func(Event) {}
	}
	if opts.Resolve == nil {
		opts.Resolve = systemResolve
	}
	if opts.Dial == nil {
		opts.Dial = systemDial
	}
	p := &Proxy{opts: opts, slots: make(chan struct{}, maxOpen), ledger: newLedger(opts.Record)}
	p.asked, _ = lru.New[string, time.Time](maxAsked) // fails only for a size below one
	p.closing, p.cancel = context.WithCancel(context.Background())
	p.plain = p.newForwarder()
	return p
}

// A route is a request that has passed, with the only addresses it may reach.
type route struct {
	client netip.Addr
	target policy.Target
	addrs  []netip.Addr
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rules := p.opts.Rules()
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address is no allowed client
	client := bare(peer.Addr())
	if d := rules.checkClient(client); refused(d) {
		p.refuse(w, policy.Target{Host: client.String()}, d)
		return
	}
	target, err := parseTarget(r)
	if err != nil {
		p.opts.Count(policy.Deny)
		answer(w, http.StatusBadRequest, "bad_request", err.Error())
		return
	}
	p.asked.Add(target.Host, time.Now())

	// The lists come before the look-up, which would itself carry data out.
	listed := rules.Hosts.Decide(target)
	if refused(listed) {
		p.refuse(w, target, listed)
		return
	}
	if !p.takeSlot() {
		p.opts.Count(policy.Deny)
		answer(w, http.StatusServiceUnavailable, "unavailable", "the egress listener is full or stopping")
		return
	}
	defer func() { <-p.slots }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()

	addrs, err := p.lookUp(ctx, target.Host)
	if err != nil {
		p.note(target, listed)
		unreachable(w)
		return
	}
	addrs, d := rules.usable(target, addrs)
	if refused(d) {
		p.refuse(w, target, d)
		return
	}
	p.note(target, listed)

	to := route{client, target, addrs}
	if r.Method == http.MethodConnect {
		p.tunnel(ctx, w, to)
	} else {
		p.forward(ctx, w, r, to)
	}
}

func parseTarget(r *http.Request) (policy.Target, error) {
	address := r.RequestURI
	if r.Method == http.MethodConnect {
		if _, port, _ := net.SplitHostPort(address); port == "" || strings.ContainsAny(address, "/?#") {
			return policy.Target{}, errors.New("CONNECT takes a host and a port")
		}
		address = "https://" + address
	} else if r.URL.Scheme != "http" {
		return policy.Target{}, errors.New("this is a forward proxy: send CONNECT or a whole http:// address")
	}
	target, _, err := policy.ParseURL(address)
	return target, err
}

func (p *Proxy) takeSlot() bool {
	if p.closing.Err() != nil {
		return false
	}
	select {
	case p.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p *Proxy) note(t policy.Target, d policy.Decision) {
	p.opts.Count(d.Verdict)
	if d.Verdict != policy.Allow {
		p.ledger.add(Event{Host: t.Host, Port: t.Port, Verdict: d.Verdict, Code: d.Code, Rule: d.Rule})
	}
}

func (p *Proxy) refuse(w http.ResponseWriter, t policy.Target, d policy.Decision) {
	p.note(t, d)
	answer(w, http.StatusForbidden, d.Code, d.Reason)
}

// answer writes plain text that no browser will run or keep.
func answer(w http.ResponseWriter, status int, code, reason string) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, fmt.Sprintf("pinchgate: %s: %s", code, reason), status)
}

// Asked reports whether a client asked for host in the last few minutes,
// whatever the verdict. The host is spelled as in a [policy.Target].
func (p *Proxy) Asked(host string) bool {
	at, found := p.asked.Peek(host)
	return found && time.Since(at) < askedFor
}

// Blocked lists the hosts lately refused or reported, most frequent first.
func (p *Proxy) Blocked() []BlockedHost { return p.ledger.blocked() }

// Recheck ends the tunnels and pooled connections that the rules now refuse.
func (p *Proxy) Recheck() {
	rules := p.opts.Rules()
	for _, l := range p.links.all() {
		if !l.passes(rules) {
			l.end()
		}
	}
}

// Close ends every connection and records the pending counts.
func (p *Proxy) Close() {
	p.cancel()
	p.ledger.close()
}
