package pipeline

import (
	"cmp"
	"context"
	"net/http"

	"github.com/pinchgate/pinchgate/internal/call/redact"
	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// filter takes out of the answer what the agent may not see, and checks one last time that it may have the rest.
func (s *subcall) filter(ctx context.Context, o outcome) (*pinchtab.Response, error) {
	r, c, response := o.resolved, o.plan.call, o.result.response
	viewer := redact.Viewer{Lease: r.lease, Needs: o.permit.facts.Needs, PageHidden: o.verified.pageHidden}
	if err := viewer.Apply(s.call.Route.Filter, response); err != nil {
		return nil, err
	}
	if s.call.Route.Op == pinchtab.OpTabs && response.OK() {
		s.listOtherInstances(ctx, viewer, response)
		s.markHandoffs(response)
	}
	s.maskTyping(c, response)
	masker := r.settings.Vault.Masker()
	if fields := s.Tabs.FilledFields(c.Tab); fields != nil && response.Body != nil && mayQuoteFields(c) {
		held, err := redact.FieldValues(ctx, r.lease.Tab(), fields, masker)
		if err != nil {
			return nil, err
		}
		response.Body = secrets.MaskFields(response.Body, append(held, o.plan.held...))
	}
	if o.plan.cutAt > 0 && response.OK() {
		response.Body = masker.Body(response.Body)
		redact.Cut(response, o.plan.cutAt)
	}
	if as := o.plan.rendering; as.format != "" && response.OK() {
		redact.Render(response, as.format, as.maxTokens)
	}
	nameUnlistedFrames(o, response)
	s.flagUnlistedFields(o, response)
	if err := s.recheck(ctx, o); err != nil {
		return nil, err
	}
	if response.Stream != nil && c.Route.Is(pinchtab.Events|pinchtab.Socket) {
		s.guardStream(ctx, o, response)
	}
	return response, nil
}

func mayQuoteFields(c *pinchtab.Call) bool {
	return c.OnPage() && (!c.Changes() || c.Renumbers()) && c.Route.Op != pinchtab.OpWait && c.Route.Op != pinchtab.OpTabState
}

// listOtherInstances replaces a list of tabs that is empty, or lacks the current one or one that the operator gave: /tabs shows only one instance.
func (s *subcall) listOtherInstances(ctx context.Context, viewer redact.Viewer, response *pinchtab.Response) {
	lease := viewer.Lease
	var wanted []string
	if current := lease.CurrentTab(""); lease.Instance == "" && s.Tabs.Notes(current).Instance != "" {
		wanted = append(wanted, current)
	}
	for tab, owner := range s.Tabs.Owners() {
		if owner.Given && owner.Agent == s.caller.name && s.call.Instance == "" && s.call.Profile == "" {
			wanted = append(wanted, tab)
		}
	}
	// rank counts the wanted tabs that a list has, and one more if it has any tab.
	rank := func(list *pinchtab.Response) (n int) {
		for _, tab := range wanted {
			if list.Field(`tabs.#(id=="`+tab+`")`) != "" {
				n++
			}
		}
		if lease.Instance != "" || list.Field("tabs.0") != "" {
			n++
		}
		return n
	}
	if rank(response) > len(wanted) || !s.rewriter.Allows(compat.TabsFallback) {
		return
	}
	// A bridge has no such route, and then the first list stands.
	all, err := lease.Link.Fetch(ctx, pinchtab.Message{Method: http.MethodGet, Target: "/instances/tabs?fresh=1"})
	if err == nil && viewer.Apply(pinchtab.TabsObject, all) == nil && rank(all) > rank(response) {
		s.rewriter.Use(compat.TabsFallback)
		response.Body = all.Body
	}
}

// recheck withholds an answer if the operator has acted while the call was under way.
func (s *subcall) recheck(ctx context.Context, o outcome) error {
	switch op := o.plan.call.Route.Op; {
	case op == pinchtab.OpClose || op == pinchtab.OpHandoff:
		return nil // the call itself has ended the agent's hold on the tab
	case s.Settings() == o.resolved.settings:
		return o.resolved.lease.Check()
	case !o.result.ran:
		return errReloaded
	}
	_, _, err := s.reauthorize(ctx, o.resolved)
	return err
}

// reauthorize judges a call that has been sent again, under the settings and on the page of this moment.
func (s *subcall) reauthorize(ctx context.Context, r resolved) (resolved, permit, error) {
	settings, agent, err := s.entitled(s.caller)
	if err != nil {
		return r, permit{}, err
	}
	r.settings, r.lease = settings, r.lease.For(agent, s.link(settings, agent))
	r.checker = s.checker(settings, r.lease)
	if err := r.lease.Check(); err != nil {
		return r, permit{}, err
	}
	if r.page, err = r.checker.Before(ctx, false); err != nil {
		return r, permit{}, err
	}
	// The look-up took time, in which the operator may have acted.
	if s.Settings() != settings {
		return s.reauthorize(ctx, r)
	}
	p, err := decide(agent, r.facts(), nil)
	return r, p, cmp.Or(r.lease.Check(), err)
}
