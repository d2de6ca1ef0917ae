package egress

import (
	"context"
	"io"
	"net/http"
)

// tunnel answers CONNECT, and copies bytes until either side is done. Browsers
// do not half-close, so one direction's end is the end of both.
func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, to route) {
	site, err := p.open(ctx, to)
	if err != nil {
		unreachable(w)
		return
	}
	defer site.end()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		answer(w, http.StatusHTTPVersionNotSupported, "bad_request", "CONNECT needs HTTP/1")
		return
	}
	context.AfterFunc(site.life, func() { _ = client.Close() })
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	go func() {
		defer site.end()
		_, _ = io.Copy(site, buffered.Reader)
	}()
	_, _ = io.Copy(client, site)
}

// unreachable sends no body, so that Chrome shows its own error page and the load counts as failed.
func unreachable(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Proxy-Status", "pinchgate; error=destination_unavailable")
	w.WriteHeader(http.StatusBadGateway)
}
