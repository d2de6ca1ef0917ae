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
		unreachable(w, to)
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

// unreachable leaves the cause out, since it names addresses.
func unreachable(w http.ResponseWriter, to route) {
	answer(w, http.StatusBadGateway, "unreachable", to.target.Authority()+" did not answer")
}
