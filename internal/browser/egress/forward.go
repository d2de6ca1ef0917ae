package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/policy"
)

type (
	routeKey struct{}
	onceKey  struct{}
)

// SendOnce marks the context of a plain request that must not be repeated, whatever its method.
func SendOnce(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

// routeOf gives the zero route, which has no address to dial, if there is none.
func routeOf(ctx context.Context) route {
	to, _ := ctx.Value(routeKey{}).(route)
	return to
}

func (p *Proxy) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, to route) {
	w.Header()["Content-Type"] = nil // or net/http would guess one where the site sent none
	// Or the answer's start closes the body under the transport, which then cuts the answer off.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer func() { _ = r.Body.Close() }() // in that mode, net/http panics at a body that is left unread
	forwarder := p.plain
	if ctx.Value(onceKey{}) != nil {
		forwarder = p.once
	}
	forwarder.ServeHTTP(w, r.WithContext(context.WithValue(ctx, routeKey{}, to)))
}

func (p *Proxy) newForwarder(keepAlive bool) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:       rewrite,
		FlushInterval: -1,
		Transport: &http.Transport{
			Proxy: func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).parent, nil },
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				c, err := p.open(ctx, routeOf(ctx))
				if err != nil {
					return nil, err
				}
				return c, nil
			},
			DisableKeepAlives:      !keepAlive,
			TLSClientConfig:        &tls.Config{RootCAs: p.opts.Roots, MinVersion: tls.VersionTLS12},
			DisableCompression:     true,
			MaxIdleConns:           256,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: 1 << 20,
		},
		ModifyResponse: func(r *http.Response) error {
			p.noteDial(routeOf(r.Request.Context()).target, nil) // the connection may have been a kept one
			if parent := routeOf(r.Request.Context()).parent; parent != nil && r.StatusCode == http.StatusProxyAuthRequired {
				return p.parentFailed(parent, errors.New("it wants a user name and password"))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			p.noteHangUp(routeOf(r.Context()), err)
			unreachable(w)
		},
		ErrorLog: log.New(io.Discard, "", 0), // pages abandon requests all the time
	}
}

// rewrite pools the connection under the host that was judged, and keeps the
// browser's spelling of the path and query, which net/http would change.
func rewrite(r *httputil.ProxyRequest) {
	to := routeOf(r.In.Context())
	r.Out.URL.Host = to.target.Authority()
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	if to.parent != nil {
		r.Out.URL.Opaque = "//" + r.Out.URL.Host + to.target.Path
		r.Out.Close = true // Recheck can judge a connection only if it serves one site
	} else if !strings.HasPrefix(to.target.Path, "//") { // as Opaque, that would be read as a host
		r.Out.URL.Opaque = to.target.Path
	}
}

// RoundTrip sends a request of the gate's own under the rules that hold for the
// browser. If they forbid it, the error is a *RefusedError.
func (p *Proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	target, _, err := policy.ParseURL(r.URL.String())
	if err != nil {
		return nil, err
	}
	to, err := p.admit(r.Context(), netip.IPv6Loopback(), target)
	if err != nil {
		return nil, err
	}
	r = r.Clone(context.WithValue(r.Context(), routeKey{}, to))
	r.URL.Host, r.Close = target.Authority(), to.parent != nil
	return p.plain.Transport.RoundTrip(r)
}
