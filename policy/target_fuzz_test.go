package policy_test

import (
	"cmp"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/pinchgate/pinchgate/policy"
)

// endpoint puts what a parser found into one spelling.
func endpoint(scheme, host, port string) string {
	host = strings.TrimSuffix(host, ".")
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		host = addr.Unmap().String()
	}
	number, _ := strconv.Atoi(cmp.Or(port, map[string]string{"http": "80", "https": "443"}[scheme]))
	return scheme + " " + host + " " + strconv.Itoa(number)
}

// FuzzURL holds the gate's reading of an address against Chrome's standard and against net/url, which PinchTab uses.
func FuzzURL(f *testing.F) {
	for _, raw := range []string{
		"https://a.example/p?q#f", "HTTP://A.Example.:080", " http://b/ ", "http:b/", "http:///b", `http:\\b`, "http://a@b/", "http://b#@a",
		`http://b\@a/`, "http://%62.example", "http://ｂ.example", "http://b\u00adc.example", "http://wİki.example", "http://2130706434", "http://0x7f.2",
		"http://127.0.0.2.:1/", "http://[::ffff:127.0.0.1]:8", "http://[::1]", "http://xn--bcher-kva.example", "http://a。example", "about:blank", "file:///x",
	} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		target, spelling, err := policy.ParseURL(raw)
		if err != nil {
			policy.ParseLocation(raw) // must not panic
			return
		}
		if !target.Web() {
			open := new(policy.Policy).Decide(policy.Call{Destinations: []policy.Target{target}})
			if open.Verdict != policy.Deny && spelling != "about:blank" {
				t.Fatalf("%q is allowed as %q", raw, spelling)
			}
			return
		}
		judged := target.Scheme + " " + target.Host + " " + strconv.Itoa(target.Port)
		// The library takes a label such as -7 for a number, which the standard does not.
		signed := strings.HasPrefix(target.Host[strings.LastIndexByte(target.Host, '.')+1:], "-")
		// An address that a parser rejects leads nowhere.
		for _, text := range []string{raw, spelling} {
			if u, err := whatwg.Parse(text); err == nil && !signed && endpoint(u.Scheme(), u.Hostname(), u.Port()) != judged {
				t.Fatalf("%q was judged as %s, and Chrome reads %q as %s", raw, judged, text, u)
			}
		}
		if u, err := url.Parse(spelling); err == nil && endpoint(u.Scheme, u.Hostname(), u.Port()) != judged {
			t.Fatalf("%q was judged as %s, and Go reads %q as %s", raw, judged, spelling, u.Host)
		}
		if again, respelled, err := policy.ParseURL(spelling); err != nil || again != target || respelled != spelling {
			t.Fatalf("%q gives %+v and %q, which gives %+v and %q (%v)", raw, target, spelling, again, respelled, err)
		}
		var list policy.Domains
		if err := list.Add(target.Authority(), false); err != nil || !list.Match(target) {
			t.Fatalf("a list of %q does not cover %q (%v)", target.Authority(), raw, err)
		}
	})
}
