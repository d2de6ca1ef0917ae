package policy_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/pinchgate/pinchgate/policy"
)

func TestHowRulesDecide(t *testing.T) {
	shop, other := policy.ParseLocation("https://shop.example/cart"), policy.ParseLocation("https://other.example/")
	pay, help := &policy.Element{Role: "button", Name: "Pay now"}, &policy.Element{Role: "link", Name: "Help"}
	click := func(site *policy.Target, e *policy.Element) []policy.Act {
		return []policy.Act{{Action: policy.Click, Site: site, Element: e}}
	}
	var (
		denyAll   = policy.Rule{Name: "deny-all", Effect: policy.Deny}
		allowAll  = policy.Rule{Name: "allow-all", Effect: policy.Allow}
		askToPay  = policy.Rule{Name: "ask", Domains: domains(t, "shop.example"), Element: regexp.MustCompile("Pay now"), Effect: policy.Ask}
		links     = policy.Rule{Name: "links", Roles: []string{"LINK"}, Effect: policy.Allow}
		notBob    = policy.Rule{Name: "not-bob", Agents: []string{"bob"}, Effect: policy.Deny}
		noTyping  = policy.Rule{Name: "no-typing", Actions: policy.ActionsFor("fill"), Effect: policy.Deny}
		disguised = &policy.Element{Role: "button", Name: "P\u200bay\n now"}
	)
	for name, c := range map[string]struct {
		rules [][]policy.Rule
		acts  []policy.Act
		early bool
		want  string
	}{
		"the first match wins":                 {[][]policy.Rule{{askToPay, denyAll}}, click(&shop, pay), false, "ask ask"},
		"an allow shields from later rules":    {[][]policy.Rule{{links, denyAll}}, click(&shop, help), false, "allow "},
		"every condition must hold":            {[][]policy.Rule{{askToPay, notBob, noTyping}}, click(&other, pay), false, "allow "},
		"an unknown element meets a guard":     {[][]policy.Rule{{askToPay}}, click(&shop, nil), false, "ask ask"},
		"an unknown site meets a guard":        {[][]policy.Rule{{askToPay}}, click(nil, pay), false, "ask ask"},
		"an unknown element earns no allow":    {[][]policy.Rule{{links, denyAll}}, click(&shop, nil), false, "deny deny-all"},
		"doubt waits for the look-up":          {[][]policy.Rule{{links, denyAll}}, click(nil, nil), true, "allow "},
		"certainty does not wait":              {[][]policy.Rule{{denyAll}}, click(nil, nil), true, "deny deny-all"},
		"one list cannot widen another":        {[][]policy.Rule{{allowAll}, {askToPay}}, click(&shop, pay), false, "ask ask"},
		"between lists the strictest wins":     {[][]policy.Rule{{askToPay}, {denyAll}}, click(&shop, pay), false, "deny deny-all"},
		"between acts the strictest wins":      {[][]policy.Rule{{noTyping, askToPay}}, append(click(&shop, pay), policy.Act{Action: policy.Type}), false, "deny no-typing"},
		"a name is matched as a person reads":  {[][]policy.Rule{{askToPay}}, click(&shop, disguised), false, "ask ask"},
		"an element rule leaves reading alone": {[][]policy.Rule{{askToPay}}, []policy.Act{{Action: policy.Read, Site: &shop}}, false, "allow "},
	} {
		d := (&policy.Policy{Rules: c.rules}).Decide(policy.Call{Agent: "ann", Acts: c.acts, Early: c.early})
		if got := string(d.Verdict) + " " + d.Rule; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARuleNeverWidensWhatSwitchesAndListsAllow(t *testing.T) {
	for _, effect := range []policy.Verdict{policy.Allow, policy.Ask} {
		p := policy.Policy{Allowed: domains(t, "a.example"), Rules: [][]policy.Rule{{{Effect: effect}}}}
		for _, call := range []policy.Call{visit("https://b.example"), {Needs: policy.AllowEvaluate}} {
			call.Acts = []policy.Act{{Action: policy.Navigate}}
			if got := p.Decide(call).Verdict; got != policy.Deny {
				t.Errorf("a rule with %s turns %+v into %s", effect, call, got)
			}
		}
	}
}

func TestReportModeRelaxesAllSwitchesButTheFirmOnes(t *testing.T) {
	firm := []string{"allowAdmin", "allowManage", "allowFileWrites", "allowResume"}
	for _, key := range (^policy.Switch(0)).Keys() {
		want := policy.Report
		if slices.Contains(firm, key) {
			want = policy.Deny
		}
		// Beside a switch that is relaxed, a firm one must still count.
		if got := (&policy.Policy{Report: true}).Decide(policy.Call{Needs: policy.SwitchByKey(key) | policy.AllowEvaluate}); got.Verdict != want {
			t.Errorf("%s: got %+v", key, got)
		}
	}
}
