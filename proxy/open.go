package proxy

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

const (
	// sweepPause is the least time between two searches for tabs that are gone, and sweepSize the most tabs in one.
	sweepPause = 2 * time.Second
	sweepSize  = 128
)

// reserveTab holds a place for a new tab. Tabs that vanished with their browser
// still count, so at the limit they are looked for before the call is refused.
func (s *step) reserveTab(ctx context.Context) (release func(), err error) {
	if !s.agent.Isolated {
		return func() {}, nil
	}
	instance := s.instance
	if title, owned := s.gate.ledger.Title(s.call.Tab); owned && instance == "" {
		instance = title.Instance
	}
	if release, err = s.gate.ledger.Reserve(s.agent, instance); err != nil && s.gate.sweeps.Allow() {
		s.sweepTabs(ctx)
		return s.gate.ledger.Reserve(s.agent, instance)
	}
	return release, err
}

func (s *step) sweepTabs(ctx context.Context) {
	link := s.gate.link()
	link.Meter = s.link.Meter
	// Asking about a tab would make it look recently used, so those in a list are not asked about.
	listed, err := link.InstanceTabs(ctx, "")
	if pinchtab.Missing(err) {
		listed, _ = link.Tabs(ctx)
	}
	asked := 0
	for tab, title := range s.gate.ledger.Titles() {
		if slices.ContainsFunc(listed, func(t pinchtab.ListedTab) bool { return t.ID == tab }) {
			continue
		}
		if asked++; asked <= sweepSize && !(pinchtab.Tab{Link: link, ID: tab}).Exists(ctx) {
			s.gate.forgetTab(title.Agent, tab)
		}
	}
}

// opensBlankFirst reports whether a navigation in a new tab takes two calls. An
// instance's route for new tabs knows no options. And a wait that fails leaves a
// tab open without saying which, so that nobody would own it or count it.
func (s *step) opensBlankFirst() bool {
	c := s.call
	if c.Route.Op != pinchtab.OpNavigate || !c.OpensTab() {
		return false
	}
	options := [...]string{"waitFor", "waitTitle", "dismissBanners", "blockImages", "blockMedia", "blockAds"}
	return s.instance != "" && slices.ContainsFunc(options[:], c.Args.On) || s.agent.Isolated && c.Args.On("waitFor")
}

// steerNewTab makes a call that opens a tab open it in the right browser.
func (s *step) steerNewTab(ctx context.Context) error {
	c := s.call
	switch {
	case s.opensBlankFirst():
		return s.openBlank(ctx)
	case s.instance != "" && !c.Route.NamesInstance():
		c.Reroute(http.MethodPost, "/instances/{instance}/tab")
		c.Instance, c.Tab = s.instance, ""
		c.Set("action", "new")
	case c.Route.Op == pinchtab.OpNavigate && s.link.AgentID != "":
		c.SetFlag("newTab", true) // PinchTab may remember a tab that the gate does not
	}
	return nil
}

func (s *step) openBlank(ctx context.Context) error {
	blank := pinchtab.New(http.MethodPost, "/tab")
	blank.Instance = s.instance
	blank.Set("action", "new")
	opening := s.derive(blank)
	answer, err := opening.runDerived(ctx)
	if err != nil {
		return err
	}
	if opening.call.Tab == "" {
		return &pinchtab.Failure{Answer: answer}
	}
	// A later attempt goes on in the same tab.
	s.given = s.given.Clone()
	for _, c := range []*pinchtab.Call{s.given, s.call} {
		c.Tab = opening.call.Tab
		c.Args.Remove("newTab")
	}
	return nil
}

// limitPopups has PinchTab close a popup for which the agent has no room.
func (s *step) limitPopups(ctx context.Context) {
	if !s.agent.Isolated || s.call.Kind() != "click" && s.call.Kind() != "dblclick" {
		return
	}
	var err error
	if s.unreserve, err = s.reserveTab(ctx); err != nil {
		s.call.SetFlag("autoSwitch", false)
		s.line.Note = "at the tab limit, so a popup is closed"
	}
}
