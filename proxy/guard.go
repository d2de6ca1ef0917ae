package proxy

import (
	"errors"
	"strings"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/browser/guard"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/policy"
)

// checkEnforceable refuses a configuration that promises more than this gate can keep.
func (g *Gate) checkEnforceable(cfg *config.Config) error {
	switch {
	case !cfg.GuardsRequests() || g.guard.Judges():
		return nil
	case !g.options.Launch:
		return errors.New("policy.writes and policy.requests can be enforced only in a browser that the gate has started; run `pinchgate serve --launch`, or remove them")
	}
	return errors.New("policy.writes and policy.requests need the request guard, which must be on before a browser starts; restart the gate")
}

// wireGuard makes what every launched browser is connected to.
func (g *Gate) wireGuard(cfg *config.Config) {
	settings := func() *guard.Settings { return &g.settings.Load().guard }
	handedOver := func(tab string) bool {
		_, paused := g.tabs.Handoff(tab)
		return paused
	}
	g.tracker = attribution.New(attribution.Options{Queue: g.queue, Settings: settings, Marks: g.marks.Of, Asked: g.asked, HandedOver: handedOver})
	g.guard = guard.New(guard.Options{
		Judge: cfg.GuardsRequests(), DenyDownloads: !allMayDownload(cfg), Settings: settings,
		Owner:     func(tab string) string { return g.tabs.Owner(tab).Agent },
		TakenOver: g.tabs.TakenOver, Stopped: g.store.IsStopped, Marks: g.marks.Places,
		Grants: g.queue, Observer: g.tracker, Audit: g.recordRequest, Warn: func(message string) { g.log.Warn(message) },
		Egress: g.egress, MaxConnections: g.listeners.maxEgress,
	})
}

// recheck follows every change of the settings, the state file and the grants.
func (g *Gate) recheck() {
	handoffs := g.tabs.Handoffs() // the state file's lock comes before the queue's
	g.queue.Revoke("the takeover has ended", func(grant approval.Grant) bool {
		return grant.Scope.Site != "" && !handoffs[grant.Scope.Tab].TakenOver
	})
	if g.guard != nil && g.settings.Load() != nil {
		g.guard.Recheck()
	}
}

// recordRequest keeps what the operator has typed out of the log, since a page may put it into a path, and an operation has pinned values.
func (g *Gate) recordRequest(line *audit.Record) error {
	if line.Rule == audit.ByOperator && line.Request != nil {
		scheme, _, _ := strings.Cut(line.Request.URL, "://")
		line.Path = g.tabs.Typed.Cut(line.Path)
		line.Request.URL, line.Request.Operation = scheme+"://"+line.Host+line.Path, nil
	}
	if line.Request != nil {
		g.settings.Load().logKey.Seal(line.Request)
	}
	if line.Event == audit.Request {
		g.metrics.Requests.WithLabelValues(string(line.Verdict)).Inc()
	}
	return g.audit.Write(line)
}

// recordLapsed puts on the record the cards that have ended with no decision.
func (g *Gate) recordLapsed() {
	for _, card := range g.queue.Sweep() {
		line := audit.Record{Event: audit.Approval, Agent: card.Agent, Tab: card.Tab, ApprovalID: card.ID, Op: string(card.State), Note: card.Why}
		_ = g.audit.Write(&line) // the log counts what it loses
	}
}

func (g *Gate) asked(card approval.Card) {
	g.metrics.Approvals.WithLabelValues("requested").Inc()
	if !card.Web.Background {
		g.pipeline.Illustrate(card)
		g.announce(card)
	}
}

func (s *settings) guardSettings() guard.Settings {
	policies := map[string]*policy.Policy{}
	for _, name := range s.Config.AgentNames() {
		policies[name] = s.Agents.Agent(name).Policy
	}
	return guard.Settings{Policies: policies, TTL: s.Config.Approvals.TTL, Mask: func(text string) string { return s.Vault.Masker().Text(text) }}
}
