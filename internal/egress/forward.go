package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"
)

type routeKey struct{}

// routeOf gives the zero route, which has no address to dial, if there is none.
func routeOf(ctx context.Context) route {
	to, _ := ctx.Value(routeKey{}).(route)
	return to
}

func (p *Proxy) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, to route) {
	w.Header()["Content-Type"] = nil // or net/http would guess one where the site sent none
	p.plain.ServeHTTP(w, r.WithContext(context.WithValue(ctx, routeKey{}, to)))
}

func (p *Proxy) newForwarder() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:       rewrite,
		FlushInterval: -1,
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				l, err := p.open(ctx, routeOf(ctx))
				if err != nil {
					return nil, err
				}
				return l, nil
			},
			DisableCompression:     true,
			MaxIdleConns:           256,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: 1 << 20,
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { unreachable(w) },
		ErrorLog:     log.New(io.Discard, "", 0), // pages abandon requests all the time
	}
}

// rewrite files the connection under the host that was judged, and keeps the
// browser's spelling of the path and query, which net/http would change.
func rewrite(r *httputil.ProxyRequest) {
	target := routeOf(r.In.Context()).target
	r.Out.URL.Host = target.Authority()
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	if !strings.HasPrefix(target.Path, "//") { // as Opaque, that would be read as a host
		r.Out.URL.Opaque = target.Path
	}
}
