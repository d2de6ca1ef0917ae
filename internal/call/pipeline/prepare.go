package pipeline

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// plan is what is sent, and what the gate takes on itself. It does no more than the call that was judged.
type plan struct {
	call *pinchtab.Call
	// wait and banners are parts of the call that follow it as calls of their own.
	wait    *pinchtab.Call
	banners bool
	// code is set if the text is a one-time code, which is typed once the call has emptied the field.
	code *codePlan
	// field is the element that the call would set, if its markup could be read.
	field dom.Element
	// list holds the options of a field that is a select.
	list dom.List
	// unlocks is set if a fill follows once its field has the focus, and submits if the gate sees to its Enter.
	unlocks, submits bool
	// unfocused is set if the call types while no field is seen to have the focus.
	unfocused bool
	// scrolledFrom is the page's box before a scroll whose effect has to be checked.
	scrolledFrom *pinchtab.Box
	// rendering is set if the gate gives a snapshot its format.
	rendering rendering
	// held is what the fields that were given a secret hold just before the call.
	held []string
	// cutAt is the caller's maxChars, if the gate applies it.
	cutAt int
	// newRefs is set if the call hands out refs.
	newRefs bool
	// before is the page just before a call that hands out refs or edits a field.
	before pinchtab.Document

	// dropped and note tell the audit log what the plan leaves out.
	dropped []string
	note    string
}

func (s *subcall) prepare(ctx context.Context, r resolved) (p plan, err error) {
	lease, c := r.lease, r.lease.Call.Clone()
	p.call = c
	if p.rendering, err = avoidFrames(ctx, r, c); err != nil {
		return p, err
	}
	p.banners = s.parent == nil && deferBanners(c, lease)
	if masker := r.settings.Vault.Masker(); masker != nil || s.Tabs.FilledFields(c.Tab) != nil {
		p.cutAt = deferCut(c, masker.Margin())
	}
	if c.OpensTab() {
		if p.wait, err = deferWait(c, lease); err != nil {
			return p, err
		}
		p.dropped = steerNewTab(c, lease)
	}
	if c.MayOpenPopup() && lease.Reserve(ctx) != nil {
		c.SetFlag("autoSwitch", false)
		p.note = "at the tab limit, so a popup is closed"
	}
	// A handoff's timeout would resume the tab.
	if c.Route.Op == pinchtab.OpHandoff && !lease.Agent.May(policy.AllowResume) && c.Args.Remove("timeoutMs") != "" {
		p.dropped = append(p.dropped, "timeoutMs")
	}
	if p.field, err = s.planField(ctx, r, c); err != nil {
		return p, err
	}
	if p.list, err = s.planOption(ctx, lease.Tab(), p.field, c); err != nil {
		return p, err
	}
	if s.rewriter.Allows(compat.FillFallback) {
		p.unlocks = s.planUnlock(p.field, c)
		p.code = planCode(ctx, r, c)
		if p.submits = c.Kind() == "fill" && c.PressesEnter(); p.submits && (p.code != nil || p.field.Editable) {
			c.Args.Remove("submit") // it would send the field before the text is typed
		}
	}
	if p.unfocused, err = s.planTyping(ctx, lease.Tab(), c); err != nil {
		return p, err
	}
	p.scrolledFrom = s.planScroll(ctx, r)
	if p.newRefs, p.before, err = s.readPageBefore(ctx, r); err != nil {
		return p, err
	}
	if p.held, err = s.readSecretFields(ctx, r); err != nil {
		return p, err
	}
	return p, rememberSecretField(ctx, r)
}

// deferBanners takes dismissBanners out of a call. PinchTab would press "Accept"
// on whatever page the call ends on, before the gate has seen which that is.
func deferBanners(c *pinchtab.Call, lease *tabs.Lease) bool {
	acts := c.Navigates() || c.Batch == nil && c.Args.On("waitNav") // elsewhere PinchTab ignores it
	if !acts || !c.Args.On("dismissBanners") || !lease.Agent.WatchesPages() && (!c.OpensTab() || lease.Instance == "") {
		return false
	}
	c.Args.Remove("dismissBanners")
	return true
}

// deferCut asks for more than maxChars, since a secret that is cut in two matches no mask.
func deferCut(c *pinchtab.Call, margin int) (cutAt int) {
	limit, err := strconv.Atoi(c.Args.Text("maxChars"))
	if err != nil || limit <= 0 || limit >= pinchtab.MaxText || c.Route.Op == pinchtab.OpText && c.Selector() != "" {
		return 0
	}
	c.SetNumber("maxChars", limit+margin)
	return limit
}

// deferWait makes a new tab's waitFor a call of its own. When such a wait fails,
// PinchTab leaves the tab open without saying which it is, and nobody would own it.
func deferWait(c *pinchtab.Call, lease *tabs.Lease) (*pinchtab.Call, error) {
	if c.Route.Op != pinchtab.OpNavigate || lease.Instance == "" && !lease.Agent.Isolated {
		return nil, nil
	}
	wait, selector := pinchtab.New(http.MethodPost, "/wait"), c.Args.Remove("waitSelector")
	switch mode := strings.ToLower(strings.TrimSpace(c.Args.Remove("waitFor"))); {
	case mode == "" || mode == "none" || mode == "dom":
		return nil, nil
	case mode == "networkidle":
		wait.Set("load", "network-idle")
	case mode == "selector" && selector != "":
		wait.Set("selector", selector)
	default:
		return nil, refusal.New(refusal.BadRequest, "waitFor must be none, dom, networkidle, or selector with a waitSelector")
	}
	wait.SetNumber("timeout", int(waitSlice.Milliseconds()))
	return wait, nil
}

// steerNewTab makes a call open its tab in the right browser. It returns the options that are lost on the way.
func steerNewTab(c *pinchtab.Call, lease *tabs.Lease) (dropped []string) {
	switch {
	case lease.Instance != "" && !c.Route.NamesInstance():
		for _, option := range []string{"blockImages", "blockMedia", "blockAds", "waitTitle"} {
			if c.Args.On(option) {
				dropped = append(dropped, option)
			}
		}
		c.Reroute(http.MethodPost, "/instances/{instance}/tab")
		c.Instance, c.Tab = lease.Instance, ""
		c.Set("action", "new")
	case c.Route.Op == pinchtab.OpNavigate && lease.Link.AgentID != "":
		c.SetFlag("newTab", true) // PinchTab may remember a tab that the gate does not
	}
	return dropped
}
