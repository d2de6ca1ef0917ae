package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/browser/guard"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// watch ties the attempt to what the browser sends for it. Without the guard it returns nil, which does nothing.
func (s *subcall) watch(ctx context.Context, r resolved) (context.Context, *attribution.Watch) {
	if !s.Guard.Judges() {
		return ctx, nil
	}
	c, cfg := r.lease.Call, r.settings.Config
	if s.parent == nil {
		query, body := s.arguments(r)
		s.key = approval.KeyOf(c.Route.Op, query, string(body))
	}
	call := attribution.Call{
		Agent: s.caller.name, ID: s.id, Step: s.number, Op: c.Route.Op, Kind: c.Kind(), Effect: effectOf(c), OnApproval: s.OnApproval,
		Aim: s.clean(aimOf(c)), Key: s.key,
		Wait: min(cfg.Approvals.Wait, time.Until(s.deadline(max(cfg.Approvals.Wait, cfg.Upstream.BootWait)))),
	}
	if !c.OpensTab() {
		call.Tab = c.Tab
	}
	for _, destination := range c.EarlyFacts(call.Agent).Destinations {
		call.Hosts = append(call.Hosts, destination.Host)
	}
	return s.Requests.Watch(ctx, call)
}

// aimOf says that the words are the agent's: a selector can be made to read like another element's name.
func aimOf(c *pinchtab.Call) string {
	switch {
	case c.Kind() == "": // only an action's verb leads to an element
	case c.AimsAtPoint():
		return fmt.Sprintf("the point %g, %g", c.Args.Number("x"), c.Args.Number("y"))
	case c.Selector() != "":
		return "what the agent's selector finds: " + c.Selector()
	}
	return ""
}

func effectOf(c *pinchtab.Call) attribution.Effect {
	typing := c.Kind() == "fill" || strings.Contains(c.Kind(), "type") || c.Kind() == "keyboard-inserttext"
	switch {
	case c.Navigates(), c.Route.Op == pinchtab.OpClose, c.Route.Op == pinchtab.OpHandoff:
		return attribution.Leaves
	case !c.Route.NeedsTab(), c.Route.Op == pinchtab.OpWait && !c.OnPage():
		return attribution.Ignores
	case !c.Changes() || !c.OnPage() && c.Route.Op != pinchtab.OpDialog:
		return attribution.Reads
	case c.Points():
		return attribution.Moves
	case typing && !strings.ContainsAny(c.Args.Text("text"), "\r\n") && !c.PressesEnter():
		return attribution.Enters
	}
	return attribution.Presses
}

// joinedResponse has the keys of PinchTab's answer to an action.
type joinedResponse struct {
	Success bool   `json:"success"`
	TabID   string `json:"tabId"`
	Result  struct {
		Sent []string `json:"sent"`
	} `json:"result"`
}

// join answers a call that repeats one whose request was held, so that nothing
// is pressed twice. It returns neither an answer nor an error for a call that is to be sent.
func (s *subcall) join(ctx context.Context, r resolved, watch *attribution.Watch) (_ *pinchtab.Response, err error) {
	if watch == nil {
		return nil, nil
	}
	defer s.countWait(time.Now())
	if len(watch.Hosts) > 0 {
		s.Guard.AwaitStarts(ctx)
	}
	var sent []string
	if s.parent == nil {
		sent, err = watch.Join(ctx)
	}
	if err == nil && sent == nil {
		if watch.Effect == attribution.Leaves {
			s.Guard.Drop(guard.Abandoned, watch.Loading()) // PinchTab could not leave the page while that is held
		}
		err = watch.AwaitLoad(ctx)
	}
	if err == nil {
		err = r.lease.Check() // the operator may have acted meanwhile
	}
	if err != nil || sent == nil {
		return nil, err
	}
	answer := joinedResponse{Success: true, TabID: r.tab()}
	answer.Result.Sent = sent
	response := pinchtab.JSONResponse(http.StatusOK, answer)
	if r.lease.Call.Batch != nil {
		response.SetJSON(batchResponse{Results: []json.RawMessage{response.Body}, Successful: 1, Total: 1})
	}
	return response, nil
}

// tellGuard says that the call is about to be sent. done must follow its answer.
func (s *subcall) tellGuard(watch *attribution.Watch, r resolved, p permit) (done func()) {
	if watch == nil || watch.Effect < attribution.Leaves {
		return func() {}
	}
	// One act is asked about once: the page may send the words that a person has let a marked agent put into it.
	if c := s.call; p.grant.ID() != "" && p.decision.Rule == policy.RulePrivate && !c.Navigates() && r.page.Target != nil && s.parent == nil {
		words := &approval.Words{Page: *r.page.Target}
		if text := c.Args.Text("text"); c.Enters() && !secrets.Mentioned(text) {
			words.Text = text
		}
		_ = s.Approvals.Grant(approval.Grant{ // without it, the request is asked about
			Agent: s.caller.name, Scope: approval.Scope{Tab: watch.Tab, Words: words, What: "sending the approved words from " + s.clean(words.Page.String())}, Effect: approval.Allow,
			Uses: 1, Until: time.Now().UTC().Add(r.settings.Config.Approvals.TTL),
		})
	}
	watch.Sending(s.roleAndName(r, p))
	return s.Guard.Expect(s.caller.name, watch.Tab, watch.Hosts)
}

// awaitRequests returns a refusal if a request that the call has caused is refused, or is still held after the wait.
func (s *subcall) awaitRequests(ctx context.Context, watch *attribution.Watch, res result) error {
	if watch == nil {
		return nil
	}
	defer s.countWait(time.Now())
	err := watch.Await(ctx)
	if err == nil && !res.response.OK() && len(watch.Hosts) > 0 && s.Guard.Status().Unguarded > 0 {
		return refusal.New(refusal.GuardUnavailable, "the browser's requests cannot be checked, so it may send none").
			WithHint("Open the page again in a moment.").WithRemedy("The gate's log says why.").WithRetry(2 * time.Second)
	}
	return err
}

func (s *subcall) countWait(since time.Time) { s.waited += time.Since(since) }
