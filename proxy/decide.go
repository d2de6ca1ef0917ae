package proxy

import (
	"context"
	"slices"
	"time"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/internal/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// screen refuses at once, with PinchTab up or down, all that can be refused
// without asking it. A batch is screened whole before its first step runs.
func (x *exchange) screen(call *pinchtab.Call) error {
	s, now := &x.main, time.Now()
	s.call = call
	if err := x.agent.Pace(max(len(call.Steps), 1), now); err != nil {
		return err
	}
	for _, c := range append([]*pinchtab.Call{call}, call.Steps...) {
		// Whether a typed space could press a button is left for later too.
		s.facts = c.Facts(x.agent.Name, pinchtab.Scene{Field: true})
		s.facts.Early = true
		if err := s.heed(x.agent.Policy.Decide(s.facts)); err != nil {
			return err
		}
		if err := x.checkReach(c); err != nil {
			return err
		}
		if err := x.checkPlaceholders(c); err != nil {
			return err
		}
	}
	if call.Steps != nil {
		s.facts = policy.Call{} // each step has its own line
	}
	return x.agent.WithinShare(now)
}

// checkReach keeps an isolated agent from what is another's.
func (x *exchange) checkReach(c *pinchtab.Call) error {
	if !x.agent.Isolated {
		return nil
	}
	if c.OpensTab() && x.gate.ledger.WasOwn(x.agent.Name, c.Tab) {
		c.Tab = "" // clients send their last tab with everything
	}
	switch c.Route.Op {
	case pinchtab.OpLogs:
		return refusal.New(refusal.TabForbidden, "PinchTab's logs show the tabs of other agents").WithHint("Read /console or /errors of your own tab.")
	case pinchtab.OpRecordStop, pinchtab.OpRecordStatus:
		if !slices.Contains(x.gate.recorders.Values(), x.agent.Name) {
			return refusal.New(refusal.TabForbidden, "you have no recording under way").WithHint("Start one with POST /record/start.")
		}
	}
	if err := x.checkPin(c); err != nil {
		return err
	}
	return x.checkOwner(c.Tab)
}

// checkStanding asks again what may have changed while the step waited.
func (s *step) checkStanding(context.Context) error {
	if err := s.refresh(); err != nil {
		return err
	}
	if s.agent.Isolated {
		if err := s.checkOwner(s.call.Tab); err != nil {
			return err
		}
	}
	return s.checkHandoff()
}

func (s *step) decide() (policy.Decision, error) {
	s.facts = s.call.Facts(s.agent.Name, s.scene)
	decision := s.agent.Policy.Decide(s.facts)
	return decision, s.heed(decision)
}

// heed turns a denial into an error, and notes what report mode lets pass.
func (s *step) heed(d policy.Decision) error {
	switch d.Verdict {
	case policy.Deny:
		e := refusal.From(d)
		if e.Code == "rule_denied" && s.call != nil && s.call.Args.On("dismissBanners") {
			e.Hint = "dismissBanners counts as a click, so try without it. Otherwise: " + e.Hint
		}
		return e
	case policy.Report:
		s.line.Verdict, s.line.Code, s.line.Rule, s.line.Reason = policy.Report, d.Code, d.Rule, d.Reason
	}
	return nil
}
