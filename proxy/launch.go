package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/browser/launch"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/policy"
)

const startTimeout = 10 * time.Second

func (g *Gate) prepareLaunch(cfg *config.Config) (*launch.PinchTab, error) {
	binary, err := launch.Find()
	if err != nil {
		return nil, err
	}
	return launch.Prepare(launch.Options{
		Binary: binary, StateDir: g.stateDir, Proxy: dialable(g.listeners.egress), Headed: g.options.Headed, MaxTabs: cfg.Upstream.MaxTabs,
		DataDir: cfg.Upstream.DataDir, Secrets: []string{cfg.File(), cfg.Audit.Path}, Authorities: cfg.Egress.Authorities(),
		Starting: g.guard.Admit, RequireSandbox: cfg.Upstream.RequireSandbox,
		AllowDownloads: allMayDownload(cfg), Log: func(message string) { g.log.Warn(message) },
	})
}

// allMayDownload is the condition for a click to save a file, since one browser serves all agents.
func allMayDownload(cfg *config.Config) bool {
	return !slices.ContainsFunc(cfg.AgentNames(), func(agent string) bool { return cfg.PolicyOf(agent).Switches&policy.AllowDownloads == 0 })
}

// startProfile starts a profile that the config names, since nobody else can in a PinchTab of the gate's own.
func (g *Gate) startProfile(ctx context.Context, name string) (started bool, err error) {
	g.launching.Lock()
	defer g.launching.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	link := g.link()
	instances, err := link.Instances(ctx)
	underWay := func(i pinchtab.Instance) bool {
		return i.ProfileName == name && (i.Status == pinchtab.Running || i.Status == pinchtab.Starting)
	}
	// PinchTab restarts the default one by itself.
	if err != nil || name == "default" || slices.ContainsFunc(instances, underWay) {
		return false, err
	}
	create, start := pinchtab.New(http.MethodPost, "/profiles"), pinchtab.New(http.MethodPost, "/instances/start")
	create.Set("name", name)
	start.Set("profileId", name)
	if start.Set("mode", "headless"); g.options.Headed {
		start.Set("mode", "headed")
	}
	_, createErr := link.Fetch(ctx, create.Message()) // it may exist
	if _, err := link.Fetch(ctx, start.Message()); err != nil {
		g.log.Errorf("the browser profile %s could not be started: %q", name, errors.Join(createErr, err))
		return true, tabs.NotRunning(config.Profile{Name: name}).WithRemedy("The gate's log says why it could not be started.")
	}
	g.log.Infof("started the browser profile %s", name)
	return true, nil
}
