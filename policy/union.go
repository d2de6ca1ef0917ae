package policy

import (
	"slices"
	"strings"
)

// Union is what one browser may load when several policies share it: a host
// passes if any of them lets a page load it.
type Union struct {
	report   bool
	anywhere []*Policy
	// shared blocks what every policy blocks, so that they need not be asked one by one.
	shared Policy
	// byHost leads from a listed name to the lists that hold it, and users
	// from a list to its policies, so that shared lists are indexed once.
	byHost map[string][]*Domains
	users  map[*Domains][]*Policy
}

// NewUnion indexes the policies' lists.
func NewUnion(policies ...*Policy) *Union {
	u := &Union{byHost: map[string][]*Domains{}, users: map[*Domains][]*Policy{}}
	for i, p := range policies {
		if i == 0 {
			u.shared.Blocked = slices.Clone(p.Blocked)
		}
		u.shared.Blocked = slices.DeleteFunc(u.shared.Blocked, func(list *Domains) bool { return !slices.Contains(p.Blocked, list) })
		u.report = u.report || p.Report
		if p.Allowed.empty() || p.Allowed.anywhere || p.Resources != nil && p.Resources.anywhere {
			u.anywhere = addPolicy(u.anywhere, p)
		}
		u.index(p, p.Allowed)
		u.index(p, p.Resources)
	}
	return u
}

func (u *Union) index(p *Policy, list *Domains) {
	if list.empty() {
		return
	}
	if len(u.users[list]) == 0 {
		for host := range list.byHost {
			u.byHost[host] = append(u.byHost[host], list)
		}
	}
	u.users[list] = addPolicy(u.users[list], p)
}

// addPolicy skips a policy that blocks just what one in the group does.
func addPolicy(group []*Policy, p *Policy) []*Policy {
	if slices.ContainsFunc(group, func(q *Policy) bool { return slices.Equal(q.Blocked, p.Blocked) }) {
		return group
	}
	return append(group, p)
}

// Anywhere reports whether some policy has no limit on where pages may load from.
func (u *Union) Anywhere() bool { return len(u.anywhere) > 0 }

// Decide judges a host that a page wants. It gives Report in place of Deny if
// any policy is in report mode.
func (u *Union) Decide(t Target) Decision {
	if u.Names(t) || u.anyPasses(u.anywhere, t) {
		return Decision{Verdict: Allow}
	}
	d := Decision{
		Verdict: Deny, Code: codeDomainBlocked, Rule: "resourceDomains",
		Reason: t.Host + " is not an allowed domain",
		Remedy: "Add it to policy.resourceDomains, and see that policy.blockedDomains does not cover it.",
	}
	if u.report {
		d.Verdict = Report
	}
	return d
}

// Names reports whether t passes by a pattern other than "*".
func (u *Union) Names(t Target) bool {
	for host, more := t.Host, true; more; _, host, more = strings.Cut(host, ".") {
		for _, list := range u.byHost[host] {
			if list.names(t) && u.anyPasses(u.users[list], t) {
				return true
			}
		}
	}
	return false
}

func (u *Union) anyPasses(group []*Policy, t Target) bool {
	return len(group) > 0 && !u.shared.blocks(t) && slices.ContainsFunc(group, func(p *Policy) bool { return !p.blocks(t) })
}
