package policy

import (
	"fmt"
	"strings"
)

const codeDomainBlocked = "domain_blocked"

// Loads reports whether the lists let a page load t, as a site or as a resource.
func (p *Policy) Loads(t Target) bool {
	return !p.blocks(t) && (p.lists(t) || p.Resources.Match(t))
}

func (p *Policy) visits(t Target) bool {
	return t.blank() || !p.blocks(t) && p.lists(t)
}

func (p *Policy) lists(t Target) bool {
	return p.Allowed.empty() || p.Allowed.Match(t)
}

func (p *Policy) blocks(t Target) bool {
	for _, blocked := range p.Blocked {
		if blocked.Match(t) {
			return true
		}
	}
	return false
}

// checkAddress refuses what no list can allow.
func (p *Policy) checkAddress(t Target) (Decision, bool) {
	switch {
	case t.blank():
		return Decision{}, false
	case !t.Web():
		return Decision{
			Verdict: Deny, Code: codeDomainBlocked, Rule: "scheme",
			Reason: t.Scheme + ": addresses are never allowed",
			Hint:   "Use an address that starts with http:// or https://, or about:blank.",
		}, true
	case p.Reserved != nil && p.Reserved(t):
		return Decision{
			Verdict: Deny, Code: codeDomainBlocked, Rule: "reserved",
			Reason: t.Authority() + " belongs to the gate or to PinchTab and is never a destination",
			Hint:   "Go to another address.",
		}, true
	}
	return Decision{}, false
}

func (p *Policy) domainRefusal(t Target) Decision {
	if p.blocks(t) {
		return Decision{
			Verdict: Deny, Code: codeDomainBlocked, Rule: "blockedDomains",
			Reason: t.Host + " is a blocked domain",
			Hint:   "Go to another site.",
			Remedy: "Remove it from policy.blockedDomains.",
		}
	}
	return Decision{
		Verdict: Deny, Code: codeDomainBlocked, Rule: "allowedDomains",
		Reason: t.Host + " is not an allowed domain" + p.nearMiss(t),
		Hint:   fmt.Sprintf("Allowed: %s.", p.Allowed),
		Remedy: "Add it to policy.allowedDomains.",
	}
}

// nearMiss explains the two ways in which a listed name fails to cover a host.
func (p *Policy) nearMiss(t Target) string {
	if p.Allowed.mentions(t.Host) {
		return fmt.Sprintf(" on port %d", t.Port)
	}
	for _, parent, more := strings.Cut(t.Host, "."); more; _, parent, more = strings.Cut(parent, ".") {
		if p.Allowed.Match(Target{Host: parent, Port: t.Port}) {
			return fmt.Sprintf(": %s covers that host only, and *.%s would cover its subdomains", parent, parent)
		}
	}
	return ""
}
