// Package pagecheck answers one question, before and after a call: may this agent see where the tab is?
package pagecheck

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

const wayOut = "Nothing on that page can be read or used. Go back, navigate elsewhere or close the tab; if a dialog is open, dismiss it first."

// Checker judges pages for one attempt.
type Checker struct {
	Lease *tabs.Lease
	// Blocked reports whether the egress listener keeps a host from loading. It may be nil.
	Blocked func(policy.Target) bool
	// AddressRefusal tells why it has refused the address that a host resolves to. It may be nil.
	AddressRefusal func(policy.Target) (policy.Decision, bool)
	// DialFailure names why it could not reach a site. It may be nil.
	DialFailure func(policy.Target) string
	// OnLanding is told when a tab is first found on a forbidden site.
	OnLanding func(tab string, facts policy.Call, decision policy.Decision)

	reported policy.Decision
	seen     []string
}

// Seen lists the allowed addresses at which a tab has been found.
func (c *Checker) Seen() []string { return slices.Clip(c.seen) }

// Reported is the last refusal that report mode has let pass, or zero.
func (c *Checker) Reported() policy.Decision {
	if c == nil {
		return policy.Decision{}
	}
	return c.reported
}

func (c *Checker) enforce(d policy.Decision) error {
	switch d.Verdict {
	case policy.Deny:
		return refusal.From(d)
	case policy.Report:
		c.reported = d
	}
	return nil
}

// Page is where a tab is. It is zero if that was not looked up.
type Page struct {
	// Location is the whole address, and Target what policy sees of it.
	Location string
	Target   *policy.Target
	// Dialog is the one that holds the page, or nil.
	Dialog *pinchtab.DialogError
}

// Before learns where the tab is, and refuses a forbidden page before it is
// touched. Unless required, it looks only if a decision turns on it.
func (c *Checker) Before(ctx context.Context, required bool) (Page, error) {
	call, tab, registry := c.Lease.Call, c.Lease.Tab(), c.Lease.Registry
	// PinchTab 0.15 would send the tab on as soon as the dialog is answered.
	if call.Navigates() && !call.OnPage() && !call.OpensTab() && registry.Notes(tab.ID).Dialog {
		if _, dialog, _ := c.locate(ctx, tab, false); dialog != nil { // a page that is only silent may be left
			return Page{}, dialog
		}
	}
	required = required || c.Lease.Agent.WatchesPages() || registry.Notes(tab.ID).Dialog
	if !call.OnPage() || !required && !registry.MayBeUnjudged(tab.ID) {
		return Page{}, nil
	}
	location, dialog, err := c.locate(ctx, tab, call.Route.Op == pinchtab.OpReload)
	if !required && refusal.Is(err, refusal.AddressUnknown) {
		return Page{}, nil // a busy page of the web is the agent's to read, and a file always tells its address
	} else if err != nil {
		return Page{}, err
	}
	target, err := c.judge(ctx, tab, location)
	page := Page{location, &target, dialog}
	if err != nil && (call.Route.Op != pinchtab.OpReload || !refusal.Is(err, refusal.PageLoadFailed)) {
		return page, err
	}
	if dialog != nil && call.NeedsPage() {
		return page, dialog
	}
	// The console and the network list outlast a page, so those of a forbidden one go once it is left.
	if registry.ForbiddenSite(tab.ID) != "" && !c.Lease.Agent.Policy.Report {
		err := tab.ClearLogs(ctx)
		// After 0.15 that takes a switch of PinchTab's. Without it the logs stay closed, and the page does not.
		if failure, ok := errors.AsType[*pinchtab.Failure](err); ok && failure.Response.Status == http.StatusForbidden && !call.ReadsLogs() {
			return page, nil
		} else if err != nil {
			return page, err
		}
		registry.ClearForbidden(tab.ID)
	}
	return page, nil
}

func addressUnknown() error {
	return refusal.New(refusal.AddressUnknown, "the gate cannot learn which page the tab shows").
		WithHint("Wait a moment and try again. If that does not help, reload or close the tab.")
}

func (c *Checker) locate(ctx context.Context, tab pinchtab.Tab, replacing bool) (string, *pinchtab.DialogError, error) {
	if tab.ID == "" {
		return "", nil, addressUnknown()
	}
	found, err := tab.Locate(ctx, replacing)
	if err == nil {
		c.Lease.Registry.Note(tab.ID, func(n *tabs.Notes) { n.Dialog = found.Dialog != nil })
		// The browser may name the page to come while the old one is still there.
		if forbidden := c.Lease.Registry.ForbiddenSite(tab.ID); found.ByBrowser && forbidden != "" {
			return forbidden, found.Dialog, nil
		}
	}
	failure, failed := errors.AsType[*pinchtab.Failure](err)
	if err == nil || ctx.Err() != nil || pinchtab.FaultOf(err) != pinchtab.Final || failed && speaksOfTab(failure.Response) {
		return found.URL, found.Dialog, err
	}
	return "", nil, addressUnknown()
}

// speaksOfTab picks the errors of a look-up that the call itself would have met.
func speaksOfTab(response *pinchtab.Response) bool {
	code := response.Field("code")
	return strings.HasPrefix(code, "idpi_") || code == refusal.RateLimited
}

// judge applies the domain lists to where a tab is. For a load that failed,
// that is where it tried to go: the egress listener may be what stopped it.
func (c *Checker) judge(ctx context.Context, tab pinchtab.Tab, location string) (policy.Target, error) {
	agent, failed := c.Lease.Agent, pinchtab.LoadFailed(location)
	if failed {
		state, err := tab.State(ctx)
		if location = state.URL; err != nil || pinchtab.LoadFailed(location) {
			location = pinchtab.Blank
		}
	}
	page := policy.ParseLocation(location)
	facts := policy.Call{Agent: agent.Name, Page: &page}
	decision := agent.Policy.Decide(facts)
	c.Lease.Registry.Note(tab.ID, func(n *tabs.Notes) { n.Page = page })
	if decision.Verdict != policy.Allow && c.Lease.MarkForbidden(ctx, tab.ID, page) {
		c.OnLanding(tab.ID, facts, decision)
	}
	if c.enforce(decision) != nil {
		e := refusal.From(decision)
		e.Reason, e.Hint = "the tab is on a forbidden page: "+e.Reason, wayOut
		if decision.Rule == "allowedDomains" {
			e.Hint += " " + decision.Hint
		}
		return page, e
	}
	if c.AddressRefusal != nil {
		if address, refused := c.AddressRefusal(page); refused {
			return page, refusal.New(refusal.PageLoadFailed, "the page was not loaded: %s", address.Reason).
				WithHint("Tell the user, or navigate elsewhere.").WithRemedy(address.Remedy)
		}
	}
	if !failed {
		c.seen = append(c.seen, location)
	}
	if failed && agent.EnforcesSites() {
		if err := badCertificate(ctx, tab, page); err != nil {
			return page, err
		}
		return page, c.loadFailed(ctx, tab, page)
	}
	return page, nil
}

// look is locate and judge.
func (c *Checker) look(ctx context.Context, tab pinchtab.Tab) (policy.Target, error) {
	location, _, err := c.locate(ctx, tab, false)
	if err != nil {
		return policy.Target{}, err
	}
	return c.judge(ctx, tab, location)
}
