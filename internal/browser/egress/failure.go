package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/pinchgate/pinchgate/policy"
)

// noteDial remembers how the last attempt to reach a site has ended, under the name that Chrome
// would give it without a proxy. Behind one, Chrome calls all failures the same.
func (p *Proxy) noteDial(t policy.Target, err error) {
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.Canceled): // the page gave up
	case unresolved:
		p.dialFailures.Add(hostPort(t), "ERR_NAME_NOT_RESOLVED")
	case errors.Is(err, syscall.ECONNREFUSED):
		p.dialFailures.Add(hostPort(t), "ERR_CONNECTION_REFUSED")
	case errors.Is(err, context.DeadlineExceeded):
		p.dialFailures.Add(hostPort(t), "ERR_CONNECTION_TIMED_OUT")
	default:
		p.dialFailures.Remove(hostPort(t))
	}
}

// noteHangUp does the same for a site that gave no answer, which would pass for one that answered 502.
func (p *Proxy) noteHangUp(to route, err error) {
	if to.parent == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		p.dialFailures.Add(hostPort(to.target), "ERR_CONNECTION_CLOSED")
	}
}

// DialFailure names why t's host and port could last not be reached, or is "".
func (p *Proxy) DialFailure(t policy.Target) string {
	name, _ := p.dialFailures.Peek(hostPort(t))
	return name
}
