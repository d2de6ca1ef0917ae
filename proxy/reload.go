package proxy

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/policy"
)

const tick = 250 * time.Millisecond

// Reload reads the configuration again. On an error the old one stays in force.
func (g *Gate) Reload() error {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	g.audit.Maintain()
	return g.reload()
}

func (g *Gate) reload() error {
	old := g.settings.Load()
	cfg, err := g.watcher.Reload()
	var next *settings
	if err == nil {
		next, err = g.buildSettings(cfg, old)
	}
	g.reloadError.Store(&err)
	if err != nil {
		g.metrics.Reloads.WithLabelValues("failed").Inc()
		_ = g.audit.Write(&audit.Record{Event: audit.Reload, Verdict: audit.Failed, Note: "the old configuration stays in force", Reason: err.Error()})
		g.log.Errorf("the configuration was not reloaded, and the old one stays in force:\n%v", err)
		return err
	}
	g.settings.Store(next)
	old.Client.Close()
	g.pipeline.Sessions.Prune(next.Agents, time.Now())
	g.recheck() // first, so that the guard sees whose tabs are about to be nobody's
	g.forgetRemovedAgents()
	g.pipeline.Reauthorize()
	g.mcp.Reloaded()
	if g.egress != nil {
		g.egress.Recheck()
	}
	_ = g.audit.Write(&audit.Record{Event: audit.Reload, Verdict: policy.Allow})
	g.metrics.Reloads.WithLabelValues("ok").Inc()
	g.log.Info("the configuration was reloaded")
	for _, warning := range cfg.Warnings() {
		g.log.Warn(warning)
	}
	if keys := g.needRestart(cfg); len(keys) > 0 {
		g.log.Warnf("a change of %s takes effect only after a restart", strings.Join(keys, ", "))
	}
	return nil
}

func (g *Gate) forgetRemovedAgents() {
	g.tabs.Retain(func(agent string) bool { return g.settings.Load().Agents.Agent(agent) != nil })
}

func (g *Gate) needRestart(next *config.Config) (keys []string) {
	first := g.first
	for _, key := range []struct {
		name string
		same bool
	}{
		{"listen", first.Listen == next.Listen},
		{"admin.listen", first.Admin.Listen == next.Admin.Listen},
		{"egress.listen", first.Egress.Listen == next.Egress.Listen},
		{"egress.caFile", slices.EqualFunc(first.Egress.Authorities(), next.Egress.Authorities(), (*x509.Certificate).Equal)},
		{"stateDir", first.StateDir == next.StateDir},
		{"upstream.dataDir", first.Upstream.DataDir == next.Upstream.DataDir},
		{"audit", first.Audit == next.Audit},
		{"whether tls is on", (first.TLS.Certificate() == nil) == (next.TLS.Certificate() == nil)},
		{"whether a click may save a download", g.launched == nil || allMayDownload(first) == allMayDownload(next)},
		{"upstream.requireSandbox", g.launched == nil || first.Upstream.RequireSandbox == next.Upstream.RequireSandbox},
		{"upstream.maxTabs", g.launched == nil || first.Upstream.MaxTabs == next.Upstream.MaxTabs},
	} {
		if !key.same {
			keys = append(keys, key.name)
		}
	}
	return keys
}

// renewToken reloads if PinchTab has written a new token. A caller with an unknown token can cause that only so often.
func (g *Gate) renewToken(stranger bool) {
	if stranger && !g.tokenLooks.Allow() {
		return
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	if g.watcher.TokenChanged() {
		_ = g.reload() // it has been logged
	}
}

// maintain does what no call prompts: it follows the files, and retries what could not be written.
func (g *Gate) maintain(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		g.reloading.Lock()
		if g.watcher.Settled() {
			_ = g.reload() // it has been logged
		}
		g.reloading.Unlock()
		g.recordLapsed()
		g.audit.Maintain()
		_ = g.store.Flush()      // the store reports it
		g.pipeline.Reauthorize() // a token can expire
	}
}

func (g *Gate) warnUnsaved(err error) {
	g.stateWarnings.Do(func() { g.log.Errorf("%v; the change holds while the gate runs, and saving is tried again", err) })
}
