package proxy

import (
	"github.com/pinchgate/pinchgate/internal/call/agents"
	"github.com/pinchgate/pinchgate/internal/call/pipeline"
	"github.com/pinchgate/pinchgate/internal/front/httpapi"
	"github.com/pinchgate/pinchgate/internal/operator"
	"github.com/pinchgate/pinchgate/internal/operator/admin"
	"github.com/pinchgate/pinchgate/internal/operator/live"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
)

// callMemory leaves room, within the 512 MiB of the shipped pod, for one call that exceeds it, for refs and for connections.
const callMemory = 160 << 20

func (g *Gate) wirePipeline() {
	*g.pipeline = pipeline.Pipeline{
		Settings: func() *pipeline.Settings { return &g.settings.Load().Settings },
		Store:    g.store, Tabs: g.tabs, Marks: g.marks, Sessions: agents.NewSessions(), Boot: g.boot, Approvals: g.queue, Guard: g.guard, Requests: g.tracker,
		Asked: g.announce, HandedOver: g.announceHandoff,
		Audit: g.audit, Metrics: g.metrics, Log: g.log, Memory: budget.New(callMemory),
		TooOld: g.upstream.tooOld.Load, RenewToken: g.renewToken, Egress: g.egress,
	}
	g.pipeline.Camera.InFront = g.tabs.InFront
	if g.launched != nil {
		g.pipeline.Camera.Browsers = g.guard
		g.pipeline.StartProfile, g.pipeline.FilesDir = g.startProfile, g.launched.FilesDir
		g.pipeline.Downloads = g.launched.Downloads
	}
}

func (g *Gate) operator() *admin.Operator {
	gate := &operator.Gate{
		Calls: g.pipeline, Settings: g.operatorSettings, Store: g.store, Tabs: g.tabs, Marks: g.marks, Approvals: g.queue, Camera: g.pipeline.Camera,
		Audit: g.audit, Metrics: g.metrics, Log: g.log, Egress: g.egress, Guard: g.guard, StartProfile: g.pipeline.StartProfile,
	}
	g.live = live.NewHub(gate)
	o := &admin.Operator{Gate: gate, Live: g.live, Access: g.access, Status: g.status}
	if g.first.Audit.Path != "-" {
		o.AuditPath = g.first.Audit.Path
	}
	return o
}

func (g *Gate) operatorSettings() operator.Settings {
	s := g.settings.Load()
	return operator.Settings{Config: s.Config, Agents: s.Agents, Vault: s.Vault, Link: g.link(), Blocked: s.Blocked, Directions: s.Directions}
}

func (g *Gate) access() admin.Access {
	s := g.settings.Load()
	proxies := httpapi.TrustedProxies(s.Config.TrustedProxies)
	return admin.Access{Token: s.adminToken, Hosts: s.Config.Admin.Hosts, Client: proxies.Client, Secure: proxies.Secure}
}

func (g *Gate) status() admin.Status {
	state, auditErr := g.boot.Status(), g.audit.Err()
	status := admin.Status{
		Version: g.options.Version, Ready: state.Usable() && auditErr == nil && !g.pipeline.Draining(), Upstream: string(state),
		UpstreamURL: g.settings.Load().UpstreamURL, Launched: g.launched != nil,
	}
	if g.egress != nil {
		status.Egress = dialable(g.listeners.egress)
	}
	if g.guard.Judges() {
		status.Guard = new(g.guard.Status())
	}
	if auditErr != nil {
		status.AuditError = auditErr.Error()
	}
	if err := *g.reloadError.Load(); err != nil {
		status.ConfigError = err.Error()
	}
	return status
}
