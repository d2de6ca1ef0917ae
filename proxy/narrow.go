package proxy

import (
	"context"
	"net/http"

	"github.com/pinchgate/pinchgate/internal/mend"
	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/internal/refusal"
	"github.com/pinchgate/pinchgate/internal/view"
	"github.com/pinchgate/pinchgate/policy"
)

// narrows reports whether an answer may hold more than the agent may see.
func (s *step) narrows() bool {
	switch s.call.Route.Op {
	case pinchtab.OpTabs, pinchtab.OpTabList, pinchtab.OpInstances, pinchtab.OpInstance, pinchtab.OpHandoffStatus:
		return true
	case pinchtab.OpHealth:
		return s.agent.Isolated || !s.may(policy.AllowManage)
	case pinchtab.OpMetrics:
		return s.agent.Isolated
	case pinchtab.OpNetwork, pinchtab.OpNetworkDetail, pinchtab.OpNetworkExport:
		return !s.call.WritesFile() && (!s.network().Secrets || s.enforcesSites())
	case pinchtab.OpCrawl, pinchtab.OpConsole, pinchtab.OpErrors:
		return s.enforcesSites()
	case pinchtab.OpDialog:
		return s.enforcesSites() && !s.call.OnPage()
	}
	return false
}

func (x *exchange) enforcesSites() bool {
	return x.agent.Policy.LimitsSites() && !x.agent.Policy.Report
}

func (s *step) network() view.Network {
	p := s.agent.Policy
	return view.Network{
		// Report mode lets through a call that asks for them, and changes nothing about one that does not.
		Secrets: s.may(policy.AllowNetworkSecrets) || s.facts.Needs&policy.AllowNetworkSecrets != 0,
		Loads:   func(t policy.Target) bool { return p.Report || p.Loads(t) },
	}
}

func (x *exchange) mayRead(page policy.Target) bool {
	facts := policy.Call{Agent: x.agent.Name, Page: &page, Acts: []policy.Act{{Action: policy.Read, Site: &page}}}
	verdict := x.agent.Policy.Decide(facts).Verdict
	return verdict == policy.Allow || verdict == policy.Report
}

func (s *step) narrow(ctx context.Context, answer *pinchtab.Answer) error {
	if !answer.OK() {
		return nil
	}
	switch op := s.call.Route.Op; {
	case op == pinchtab.OpRecordStart:
		s.gate.recorders.Add(s.gate.tabs.Notes(s.call.Tab).Instance, s.agent.Name)
	case op == pinchtab.OpRecordStop:
		s.gate.recorders.Remove(s.gate.tabs.Notes(s.call.Tab).Instance)
	case !s.narrows():
	case op == pinchtab.OpTabs || op == pinchtab.OpTabList:
		s.narrowTabs(ctx, answer)
	case op == pinchtab.OpHealth:
		answer.Body = view.Health(answer.Body)
	case op == pinchtab.OpMetrics:
		answer.Body = view.Metrics(answer.Body)
	case op == pinchtab.OpInstances || op == pinchtab.OpInstance:
		permitted := func(id, profile string) bool { return s.roster.MayUse(s.agent, id, profile) }
		answer.Body = view.Instances(answer.Body, permitted, s.may(policy.AllowManage))
	case op == pinchtab.OpNetwork:
		answer.Body = s.network().List(answer.Body)
	case op == pinchtab.OpNetworkExport:
		answer.Body = s.network().Export(answer.Body)
	case op == pinchtab.OpNetworkDetail:
		if answer.Body = s.network().Detail(answer.Body); answer.Body == nil {
			return refusal.New(refusal.DomainBlocked, "that request went to a forbidden host")
		}
	case op == pinchtab.OpConsole || op == pinchtab.OpErrors:
		answer.Body = view.Log(answer.Body, s.agent.Policy.Loads)
	case op == pinchtab.OpDialog:
		// Dismissing is open on any page, and the answer quotes the dialog.
		if s.gate.tabs.Notes(s.call.Tab).Forbidden != (policy.Target{}) || s.checkTab(ctx, s.tab()) != nil {
			answer.Body = view.Dialog(answer.Body)
		}
	case op == pinchtab.OpCrawl:
		if source := answer.Field("url"); source != "" && !s.mayRead(policy.ParseLocation(source)) {
			return refusal.New(refusal.DomainBlocked, "the crawl ended on a forbidden page")
		}
		answer.Body = view.Crawl(answer.Body, s.mayRead)
	}
	return nil
}

func (s *step) narrowTabs(ctx context.Context, answer *pinchtab.Answer) {
	wrap := s.given.Route.Op == pinchtab.OpTabs
	var empty bool
	answer.Body, empty = view.Tabs(answer.Body, wrap, s.sight)
	if !empty || !wrap || s.instance != "" || !s.mender.Allows(mend.TabsFallback) {
		return
	}
	// A bridge has no such route, and then the empty list stands.
	if all, err := s.link.Fetch(ctx, pinchtab.Request{Method: http.MethodGet, Target: "/instances/tabs?fresh=1"}); err == nil {
		if body, empty := view.Tabs(all.Body, wrap, s.sight); !empty && s.mender.Use(mend.TabsFallback) {
			answer.Body = body
		}
	}
}

func (s *step) sight(tab string, page policy.Target) view.Sight {
	if title, _ := s.gate.ledger.Title(tab); s.agent.Isolated && title.Agent != s.agent.Name {
		return view.Nothing
	}
	if _, paused := s.gate.ledger.Paused(tab); paused || s.watchesPages() && !s.mayRead(page) {
		return view.SiteOnly
	}
	return view.Everything
}
