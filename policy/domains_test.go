package policy_test

import (
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/policy"
)

func domains(t *testing.T, patterns ...string) *policy.Domains {
	t.Helper()
	d := new(policy.Domains)
	for _, pattern := range patterns {
		if err := d.Add(pattern, true); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func visit(address string) policy.Call {
	return policy.Call{Destinations: []policy.Target{policy.ParseLocation(address)}}
}

func TestWhatEachPatternCovers(t *testing.T) {
	for _, c := range []struct{ pattern, covers, misses string }{
		{"example.com", "example.com example.com:8443 EXAMPLE.com.", "www.example.com notexample.com example.com.evil.example com"},
		{"example.com:8443", "example.com:8443", "example.com example.com:844 www.example.com:8443"},
		{"example.com:443", "example.com example.com:443", "example.com:80"},
		{"*.example.com", "example.com a.example.com a.b.example.com:81", "notexample.com example.com.evil.example"},
		{"*.example.com:81", "example.com:81 a.example.com:81", "a.example.com"},
		{"*", "a.example 127.0.0.1 [::1]:81", ""},
		{" HTTPS://Example.COM./ ", "example.com", "www.example.com"},
		{"bücher.example", "xn--bcher-kva.example BÜCHER.example", "bucher.example"},
		{"wiki.localhost", "WIKI.localhost", "wİki.localhost"},
		{"127.0.0.2", "127.2 2130706434:81 [::ffff:7f00:2]", "127.0.0.20 localhost"},
		{"::1", "[::1]:81 [0::1]", "[::2]"},
		{"*.localhost", "localhost a.localhost", "127.0.0.1"},
	} {
		for hosts, want := range map[string]bool{c.covers: true, c.misses: false} {
			for host := range strings.FieldsSeq(hosts) {
				if got := domains(t, c.pattern).Match(policy.ParseLocation("https://" + host)); got != want {
					t.Errorf("%q covers %s: %t", c.pattern, host, got)
				}
			}
		}
	}
}

func TestABadPatternIsNamedWithItsFix(t *testing.T) {
	for pattern, fix := range map[string]string{
		"*.com": `"*.example.com"`, "*.co.uk": "public suffix", ".example.com": `"*.example.com"`, "*example.com": "first label",
		"a.*.com": "first label", "example.com/cart": `write "example.com"`, "10.0.0.0/8": "mask", "a.example, b.example": "own list item",
		"ftp://example.com": "scheme", "": "no host", "example.com:99999": "port", "*.127.0.0.1": "IP address", "ann@example.com": "not a host",
	} {
		if err := new(policy.Domains).Add(pattern, true); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%q: got %v, want it to say %s", pattern, err, fix)
		}
	}
}

func TestBlockedWinsAndResourcesAreNotPlacesToGo(t *testing.T) {
	p := policy.Policy{
		Allowed: domains(t, "*.a.example"), Resources: domains(t, "*.cdn.example"),
		Blocked: []*policy.Domains{domains(t, "x.a.example"), domains(t, "x.cdn.example")},
	}
	for host, want := range map[string]struct {
		rule  string
		loads bool
	}{
		"a.example": {"", true}, "x.a.example": {"blockedDomains", false}, "cdn.example": {"allowedDomains", true},
		"x.cdn.example": {"blockedDomains", false}, "b.example": {"allowedDomains", false},
	} {
		call := visit("https://" + host)
		if rule, loads := p.Decide(call).Rule, p.Loads(call.Destinations[0]); rule != want.rule || loads != want.loads {
			t.Errorf("%s: refused by %q, loads %t", host, rule, loads)
		}
	}
}

func TestTheUnionPassesWhatAnyOnePolicyLoads(t *testing.T) {
	shared := domains(t, "*.shared.example")
	blocks := func(hosts ...string) []*policy.Domains { return []*policy.Domains{domains(t, hosts...)} }
	ann := &policy.Policy{Allowed: shared, Resources: domains(t, "cdn.example:443"), Blocked: blocks("x.shared.example", "y.shared.example")}
	bob := &policy.Policy{Allowed: shared, Blocked: blocks("x.shared.example", "bob.example")}
	eve := &policy.Policy{Allowed: domains(t, "eve.example", "bob.example"), Blocked: blocks("bob.example")}
	union := policy.NewUnion(ann, bob, eve)
	for host, want := range map[string]policy.Verdict{
		"shared.example": policy.Allow, "y.shared.example": policy.Allow, "eve.example": policy.Allow, "cdn.example": policy.Allow,
		"x.shared.example": policy.Deny, "bob.example": policy.Deny, "cdn.example:81": policy.Deny, "other.example": policy.Deny,
	} {
		if got := union.Decide(policy.ParseLocation("https://" + host)).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}

	other := policy.ParseLocation("https://other.example")
	if wide := policy.NewUnion(ann, &policy.Policy{}); union.Anywhere() || !wide.Anywhere() || wide.Names(other) || wide.Decide(other).Verdict != policy.Allow {
		t.Error("only a policy without a list opens everything, and it names nothing")
	}
	if got := policy.NewUnion(ann, &policy.Policy{Report: true, Allowed: shared}).Decide(other).Verdict; got != policy.Report {
		t.Errorf("with one agent in report mode: %s", got)
	}
}
