package proxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/launch"
	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/policy"
)

func (g *Gate) prepareLaunch(cfg *config.Config) (*launch.PinchTab, error) {
	binary, err := launch.Find()
	if err != nil {
		return nil, err
	}
	// One browser serves all agents, so a click can save a file only if all may download.
	barred := func(agent string) bool { return cfg.PolicyOf(agent).Switches&policy.AllowDownloads == 0 }
	return launch.Prepare(launch.Options{
		Binary: binary, StateDir: g.stateDir, Proxy: dialable(g.listeners.egress), Headed: g.options.Headed, MaxTabs: cfg.Upstream.MaxTabs,
		AllowDownloads: !slices.ContainsFunc(cfg.AgentNames(), barred), Log: func(message string) { g.log.Warn(message) },
	})
}

// startsProfile reports whether the gate is to start a profile that is not
// running. Nobody else can in a PinchTab of its own, but only the config may name one.
func (s *step) startsProfile(wanted config.Profile) bool {
	listed := s.cfg.Profiles[s.call.Profile] == wanted || s.agent.Pin == wanted || s.cfg.Profile(s.cfg.DefaultProfile) == wanted
	return s.gate.launched != nil && wanted.Name != "" && listed && !s.retries.started && s.roster.MayUse(s.agent, "", wanted.Name)
}

// startProfile returns errInstanceStarting once the profile is on its way.
func (s *step) startProfile(ctx context.Context, name string) error {
	s.gate.launching.Lock()
	defer s.gate.launching.Unlock()
	ctx, cancel := context.WithTimeout(ctx, operatorTimeout)
	defer cancel()
	instances, err := s.link.Instances(ctx)
	if err != nil {
		return err
	}
	underWay := func(i pinchtab.Instance) bool {
		return i.ProfileName == name && (i.Status == pinchtab.Running || i.Status == pinchtab.Starting)
	}
	if name == "default" || slices.ContainsFunc(instances, underWay) {
		return errInstanceStarting // PinchTab restarts the default one by itself
	}
	s.retries.started = true
	create, start := pinchtab.New(http.MethodPost, "/profiles"), pinchtab.New(http.MethodPost, "/instances/start")
	create.Set("name", name)
	start.Set("profileId", name)
	if start.Set("mode", "headless"); s.gate.options.Headed {
		start.Set("mode", "headed")
	}
	_, _ = s.link.Fetch(ctx, create.Request()) // it may exist
	if _, err := s.link.Fetch(ctx, start.Request()); err != nil {
		return fmt.Errorf("starting the profile: %w", err)
	}
	s.gate.log.Infof("started the browser profile %s", name)
	return errInstanceStarting
}
