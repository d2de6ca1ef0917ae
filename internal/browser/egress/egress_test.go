package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/pinchgate/pinchgate/policy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestProxy_RefusesWhatItCannotRead(t *testing.T) {
	w := newWorld(t, allowing(t, "*"), hello)
	for _, line := range []string{
		"GET /", "GET https://site.example/", "GET ftp://site.example/", "GET http://user@site.example/", "GET http:///x",
		"GET http://site.example:0/", "CONNECT site.example", "CONNECT site.example:", "CONNECT site.example:443/x",
		"CONNECT a@site.example:443", "CONNECT site.example:70000", "CONNECT /x", "CONNECT [fe80::1%25lo]:80",
	} {
		method, target, _ := strings.Cut(line, " ")
		if got := w.send(t, method, target, ""); got.StatusCode != http.StatusBadRequest {
			t.Errorf("%s: got %s", line, got.Status)
		}
	}
	if saw := w.saw(); saw.Resolved != nil || saw.Dialled != nil {
		t.Errorf("went ahead: %+v", saw)
	}
}

func TestProxy_ForwardsARequestAsItWasSent(t *testing.T) {
	type request struct {
		Host, URI, Body string
		Header          http.Header
	}
	arrived := make(chan request, 1)
	w := newWorld(t, allowing(t, "site.example"), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- request{r.Host, r.RequestURI, string(body), r.Header}
		w.Header()["Content-Type"] = nil
		w.Header().Set("Location", "http://evil.example/")
		w.WriteHeader(http.StatusFound)
		_, _ = io.WriteString(w, "<html>")
	})
	for _, uri := range []string{"/a|b%2Fc/../d?x=1;y=%zz", "//twice", "/?"} {
		got := w.send(t, http.MethodPost, "http://site.example"+uri,
			"Proxy-Connection: keep-alive\r\nProxy-Authorization: Basic eA==\r\nCookie: a=1\r\nContent-Length: 2\r\n\r\nhi")
		want := request{"site.example", uri, "hi", http.Header{"Cookie": {"a=1"}, "Content-Length": {"2"}}}
		if diff := cmp.Diff(want, <-arrived); diff != "" {
			t.Error(diff)
		}
		if got.StatusCode != http.StatusFound || got.Header["Content-Type"] != nil || got.text(t) != "<html>" {
			t.Errorf("the answer changed: %s %v", got.Status, got.Header)
		}
	}
}

func TestProxy_AnAnswerMayBeginBeforeTheBodyHasEnded(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	})
	got := w.send(t, http.MethodPost, "http://site.example/", "Transfer-Encoding: chunked\r\n\r\n5\r\nearly\r\n")
	_, err := io.WriteString(got.conn, "5\r\n late\r\n0\r\n\r\n")
	must(t, err)
	if text := got.text(t); text != "early late" {
		t.Errorf("got %q", text)
	}
}

func TestProxy_ABodyThatTheSiteLeavesUnreadKeepsTheConnectionUsable(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		hello(w, r)
	})
	got := w.send(t, http.MethodPost, "http://site.example/", "Content-Length: 4\r\n\r\nea")
	time.Sleep(50 * time.Millisecond) // the answer has been passed on
	_, err := io.WriteString(got.conn, "ly")
	must(t, err)
	time.Sleep(50 * time.Millisecond) // the server waits for the next request
	if text := got.text(t); text != "hello" || !got.carries() {
		t.Errorf("after %q the connection is closed", text)
	}
}

func endless(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, "!")
	_ = http.NewResponseController(w).Flush()
	if r.Method == http.MethodGet {
		<-r.Context().Done()
	}
}

func TestProxy_ReportModePassesAndRecords(t *testing.T) {
	w := newWorld(t, &Rules{Hosts: policy.NewUnion(&policy.Policy{Report: true, Allowed: domains(t, "site.example")})}, hello)
	if got := w.ask(t, http.MethodGet, "other.example:80").text(t); got != "hello" {
		t.Errorf("got %q", got)
	}
	want := []Event{{"other.example", 80, policy.Report, "domain_blocked", "resourceDomains", 1}}
	if saw := w.saw(); !cmp.Equal(saw.Events, want) || !cmp.Equal(saw.Counted, []policy.Verdict{policy.Report}) {
		t.Errorf("got %+v", saw)
	}
	if !w.Asked("other.example") || w.Asked("site.example") {
		t.Error("Asked does not follow the requests")
	}
}

func TestProxy_ANameThatTurnsInwardIsRefused(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	for _, step := range []struct {
		dns    string
		status int
	}{{publicAddr, 200}, {"127.0.0.1", 403}, {"", 502}} {
		w.setDNS("site.example", step.dns)
		if got := w.ask(t, http.MethodGet, "site.example:80"); got.StatusCode != step.status {
			t.Errorf("at %q: got %s, want %d", step.dns, got.Status, step.status)
		}
	}
	if got := w.saw().Dialled; !cmp.Equal(got, []string{publicAddr + ":80"}) {
		t.Errorf("dialled %v", got)
	}
}

func TestProxy_ATunnelKeepsBytesSentBeforeTheAnswer(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	tunnel := w.send(t, http.MethodConnect, "site.example:443", "\r\nGET / HTTP/1.0\r\n\r\n")
	if got, err := io.ReadAll(tunnel.reader); err != nil || !strings.HasSuffix(string(got), "hello") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestProxy_RecheckEndsOnlyWhatIsNowRefused(t *testing.T) {
	before := allowing(t, "kept.example", "dropped.example", "inside.example")
	before.AllowNetworks = prefixes("10.0.0.0/8")
	w := newWorld(t, before, endless)
	w.setDNS("inside.example", "10.0.0.5")
	tunnels := map[string]exchange{}
	for _, host := range []string{"kept", "dropped", "inside"} {
		if tunnels[host] = w.ask(t, http.MethodConnect, host+".example:443"); !tunnels[host].carries() {
			t.Fatalf("no tunnel to %s", host)
		}
	}
	stream := w.ask(t, http.MethodGet, "dropped.example:80")
	_, err := io.ReadFull(stream.Body, make([]byte, 1)) // the answer is streamed
	must(t, err)

	w.rules.Store(allowing(t, "kept.example", "inside.example"))
	w.Recheck()
	for host, tunnel := range tunnels {
		if got := tunnel.carries(); got != (host == "kept") {
			t.Errorf("the tunnel to %s carries: %t", host, got)
		}
	}
	if _, err := io.ReadAll(stream.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the stream ended with %v", err)
	}

	w.Close()
	if tunnels["kept"].carries() || w.ask(t, http.MethodConnect, "kept.example:443").StatusCode != http.StatusServiceUnavailable {
		t.Error("the proxy still carries traffic after Close")
	}
}

func TestProxy_BoundsWhatIsOpen(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	for range maxOpen - 1 {
		w.takeSlot()
	}
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		if got := w.ask(t, http.MethodConnect, "site.example:443"); got.StatusCode != want {
			t.Errorf("got %s, want %d", got.Status, want)
		}
	}
}

// pipeProxy dials pipes, apart from IPv6 addresses, which never answer.
func pipeProxy(t *testing.T, rules func() *Rules) *Proxy {
	t.Helper()
	p := New(Options{Rules: rules, Dial: func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
		if addr.Addr().Is6() {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		return near, nil
	}})
	t.Cleanup(p.Close)
	return p
}

var dualStack = route{
	client: netip.IPv6Loopback(),
	target: policy.Target{Scheme: "https", Host: "site.example", Port: 443},
	addrs:  []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr(publicAddr)},
}

func TestConn_PassesADeadAddressAndEndsWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		l, err := pipeProxy(t, func() *Rules { return allowing(t, "*") }).open(t.Context(), dualStack)
		must(t, err)
		if took := time.Since(began); took != headStart {
			t.Errorf("connecting took %s", took)
		}
		for range 3 {
			time.Sleep(idleTimeout - time.Second)
			_, err := l.Write([]byte("ping"))
			must(t, err)
		}
		time.Sleep(idleTimeout + time.Second)
		if _, err := l.Write([]byte("ping")); err == nil {
			t.Error("an idle connection stayed open")
		}
	})
}

func TestConn_IsRefusedIfTheRulesChangedDuringTheDial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := pipeProxy(t, func() *Rules { return allowing(t, "other.example") }).open(t.Context(), dualStack); err == nil {
			t.Error("the connection was opened")
		}
	})
}

func TestProxy_ASiteThatDoesNotAnswerIsABadGateway(t *testing.T) {
	for method, target := range map[string]string{http.MethodGet: "http://[2001:db8::1]/", http.MethodConnect: "[2001:db8::1]:443"} {
		synctest.Test(t, func(t *testing.T) {
			r, got := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
			r.RemoteAddr = "127.0.0.1:1"
			pipeProxy(t, func() *Rules { return allowing(t, "*") }).ServeHTTP(got, r)
			if got.Code != http.StatusBadGateway {
				t.Errorf("%s: got %d", method, got.Code)
			}
		})
	}
}

func TestProxy_AnswersWithoutWaitingForAStalledBody(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	w.setDNS("site.example", "")
	for host, want := range map[string]int{"evil.example": http.StatusForbidden, "site.example": http.StatusBadGateway} {
		if got := w.send(t, http.MethodPost, "http://"+host+"/", "Content-Length: 100\r\n\r\npart"); got.StatusCode != want {
			t.Errorf("%s: got %s", host, got.Status)
		}
	}
}

func TestProxy_AnswersAProbeItselfAndRecordsNothing(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	page, host := NewProbe(w.addr)
	if w.send(t, http.MethodGet, "/", ""); w.Asked(host) {
		t.Error("the probe was seen before it was sent")
	}
	if got := w.send(t, http.MethodGet, page, ""); got.StatusCode != http.StatusOK || !w.Asked(host) || w.saw().Events != nil || w.saw().Dialled != nil {
		t.Errorf("got %s and %+v", got.Status, w.saw())
	}
}

func TestProxy_RemembersWhyAnAddressWasRefused(t *testing.T) {
	w := newWorld(t, allowing(t, "site.example"), hello)
	w.setDNS("site.example", "198.18.0.7")
	site := policy.ParseLocation("https://site.example/x")
	w.ask(t, http.MethodConnect, "site.example:443")
	if d, found := w.AddressRefusal(site); !found || !strings.Contains(d.Remedy, "egress.allowNetworks") {
		t.Errorf("got %+v, %t", d, found)
	}
	w.setDNS("site.example", publicAddr)
	w.ask(t, http.MethodConnect, "site.example:443")
	if _, found := w.AddressRefusal(site); found {
		t.Error("an earlier refusal was blamed")
	}
}
