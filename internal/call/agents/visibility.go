package agents

import "github.com/pinchgate/pinchgate/policy"

// May reports whether a switch is on for the agent.
func (a *Agent) May(s policy.Switch) bool { return a.Policy.Switches&s != 0 }

// WatchesPages reports whether decisions turn on where a tab is. Report mode
// looks too, so that its log can be made into a policy.
func (a *Agent) WatchesPages() bool {
	return a.Policy.Report || a.Policy.LimitsSites() || a.Policy.HasRules() || len(a.Policy.Private) > 0
}

// EnforcesSites reports whether some site is closed to the agent.
func (a *Agent) EnforcesSites() bool { return a.Policy.LimitsSites() && !a.Policy.Report }

// MayRead reports whether the agent may read a page without anyone being asked.
func (a *Agent) MayRead(page policy.Target) bool {
	facts := policy.Call{Agent: a.Name, Page: &page, Acts: []policy.Act{{Action: policy.Read, Site: &page}}}
	verdict := a.Policy.Decide(facts).Verdict
	return verdict == policy.Allow || verdict == policy.Report
}

// ShowsFrame reports whether the agent may see into a frame. One with no address of its own goes by its parent.
func (a *Agent) ShowsFrame(address string) bool {
	frame := policy.ParseLocation(address)
	return !frame.Web() || a.Policy.Loads(frame)
}
