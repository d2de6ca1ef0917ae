package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pinchgate/pinchgate/internal/call/pagecheck"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/page/refs"
	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// resolved is what the decision needs: the browser, the tab, its page and the element.
type resolved struct {
	settings *Settings
	// lease holds the tab, and the call with its tab and element filled in.
	lease   *tabs.Lease
	checker *pagecheck.Checker
	page    pagecheck.Page
	frames  pagecheck.Frames
	element element
	// secrets names those that the call types.
	secrets []string
	// marks are the private places that the agent has read from. knownAddress is set if it did not compose the call's address.
	marks        []policy.Place
	knownAddress bool
}

// element is a call's target, as far as it is known.
type element struct {
	refs.Target
	// snapshot and ref are set if an action named it by a ref.
	snapshot *refs.Snapshot
	ref      string
}

// acquire finds the browser and the tab.
func (s *subcall) acquire(ctx context.Context, probed bool) (r resolved, err error) {
	settings, agent, err := s.entitled(s.caller)
	if err != nil {
		return r, err
	}
	r.settings = settings
	r.lease, err = s.Tabs.Acquire(ctx, tabs.Query{
		Call: s.call, Agent: agent, Agents: settings.Agents, Config: settings.Config, Link: s.link(settings, agent), Scope: s.caller.scope,
		Probed: probed, BrowserUp: s.Boot.Trusted(time.Now()), Polling: s.poll, Parent: s.parent,
	})
	s.waited += r.lease.Waited
	return r, err
}

// resolve looks up the rest. A look-up that fails is an error, and comes with what was found before it.
func (s *subcall) resolve(ctx context.Context, r resolved) (_ resolved, err error) {
	r.checker = s.checker(r.settings, r.lease)
	if c := r.lease.Call; c.MayTakeFront() { // before a person is asked about it
		if err := s.Tabs.CheckFront(ctx, r.lease.Link, frontOf(c)); err != nil {
			return r, err
		}
	}
	r.marks = s.Marks.Places(s.caller.name)
	if r.page, err = r.checker.Before(ctx, len(r.marks) > 0 || secrets.Mentioned(s.call.Args.Text("text"))); err != nil {
		return r, err
	}
	if r.frames, err = r.checker.Frames(ctx, r.page, r.needsFrames()); err != nil {
		return r, err
	}
	if err := checkRefs(ctx, r); err != nil {
		return r, err
	}
	if r.element, err = s.findElement(ctx, r.lease); err != nil {
		return r, err
	}
	if e := r.element; e.ref != "" && e.Role == "" { // the agent was not shown it
		if err := r.checker.Ref(ctx, r.page, e.ref); err != nil {
			return r, err
		}
	}
	if r.frame() != nil {
		if err := r.checker.Frame(r.element.URL); err != nil {
			return r, err
		}
	}
	if r.secrets, err = s.checkSecretField(r); err != nil {
		return r, err
	}
	r.element, r.knownAddress = r.describeEntry(ctx), s.knowsAddress(ctx, r)
	return r, nil
}

func (s *subcall) checker(settings *Settings, lease *tabs.Lease) *pagecheck.Checker {
	// A page may still show a frame of a host that the operator has opened.
	blocked := func(t policy.Target) bool {
		return settings.Blocked != nil && settings.Blocked(t) && !s.Egress.WasOpened(t)
	}
	checker := &pagecheck.Checker{Lease: lease, Blocked: blocked, AddressRefusal: settings.AddressRefusal, OnLanding: s.recordLanding}
	if s.Egress != nil {
		checker.DialFailure = s.Egress.DialFailure
	}
	return checker
}

func (r resolved) tab() string {
	if r.lease == nil {
		return ""
	}
	return r.lease.Call.Tab
}

// frame is the address of the element's frame, if that is not the page's.
func (r resolved) frame() *policy.Target {
	if r.page.Target == nil || r.element.URL == "" {
		return nil
	}
	if frame := policy.ParseLocation(r.element.URL); frame.Web() && frame != *r.page.Target {
		return &frame
	}
	return nil
}

// facts is what policy judges.
func (r resolved) facts() policy.Call {
	scene := pinchtab.Scene{Page: r.page.Target, Frame: r.frame(), Field: r.element.TakesText}
	if e := r.element; e.Role != "" && !e.Renamed {
		scene.Element = &policy.Element{Role: e.Role, Name: e.Name}
	}
	return r.withMarks(r.lease.Call.Facts(r.lease.Agent.Name, scene))
}

// refused gives the facts of a call that met a forbidden page, so that the log can be judged again.
func (r resolved) refused(err error) permit {
	if r.page.Target == nil || !refusal.Is(err, refusal.DomainBlocked) && !refusal.Is(err, refusal.PageLoadFailed) {
		return permit{}
	}
	return permit{facts: r.facts()}
}

func (r *activeCall) reader() refs.Reader {
	return refs.Reader{Agent: r.caller.name, Scope: r.caller.scope}
}

// findElement aims the leased call at the element that the agent meant by a ref, or refuses it.
func (s *subcall) findElement(ctx context.Context, lease *tabs.Lease) (e element, err error) {
	c := lease.Call
	if ref := pinchtab.RefIn(c.Args.Text("toSelector")); ref != "" {
		end, err := s.followRef(ctx, lease, ref)
		if err != nil {
			return e, err
		}
		c.Set("toSelector", end.Selector)
	}
	switch op, ref := c.Route.Op, c.Ref(); {
	case (op == pinchtab.OpAction || op == pinchtab.OpUpload) && ref != "":
		if e, err = s.followRef(ctx, lease, ref); err == nil {
			c.Aim(e.Selector)
		}
		return e, err
	case op == pinchtab.OpUpload && c.Selector() == "" && c.Tab != "" && s.Drives():
		e.URL, err = lease.Tab().Chooser(ctx)
		e.Place, c.ChooserAt = e.URL, e.URL
		return e, err
	case op == pinchtab.OpAction && lease.Agent.Policy.HasRules() && c.MayPressSpace():
		// A description is not looked up, since that could renumber the refs.
		if c.Selector() != "" && !c.Semantic() && c.Tab != "" {
			e.Element = describeElement(ctx, lease.Tab(), c.Selector())
		}
	case ref != "" && op != pinchtab.OpWait && (!c.Args.Has("ref") || !c.Args.Has("selector")):
		// A read harms nothing, so where its ref cannot be followed PinchTab answers as it would.
		if snapshot, cached := s.Tabs.Refs.Find(c.Tab, s.reader()); snapshot != nil {
			if target, err := snapshot.Resolve(ctx, lease.Tab(), ref, cached, false); pinchtab.DialogOpen(err) {
				return e, err
			} else if err == nil && target.Selector != pinchtab.Pin(ref) {
				c.Aim(target.Selector)
			}
		}
	}
	return e, nil
}

func (s *subcall) followRef(ctx context.Context, lease *tabs.Lease, ref string) (element, error) {
	if s.TooOld() {
		return element{}, refusal.New(refusal.PinchTabTooOld, "this PinchTab is too old for the gate to act safely on an element's number").
			WithHint("Use a CSS selector.").WithRemedy("Upgrade PinchTab; the gate is tested with 0.15.")
	}
	c := lease.Call
	snapshot, cached := s.Tabs.Refs.Find(c.Tab, s.reader())
	if snapshot == nil {
		return element{}, s.elementChanged("the gate has seen no snapshot of this tab that was yours")
	}
	needsPath := c.Route.Op == pinchtab.OpUpload && !pinchtab.IsGateRef(ref) // PinchTab's upload reads no ref
	precise := needsPath || lease.Agent.Policy.HasRules() || len(s.Marks.Of(s.caller.name)) > 0 || secrets.Mentioned(c.Args.Text("text"))
	target, err := snapshot.Resolve(ctx, lease.Tab(), ref, cached, precise)
	// The keys that carry out a fill belong in the node that the fill has just been given to.
	nodeSuffices := c.Points() && c.Kind() != "focus" || s.parent != nil && c.Kind() != "fill" && !c.PressesEnter()
	if _, ok := errors.AsType[*refs.ChangedError](err); ok && cached && nodeSuffices {
		if same, found := snapshot.SameNode(ctx, lease.Tab(), ref); found {
			target, err = same, nil
		}
	}
	if changed, ok := errors.AsType[*refs.ChangedError](err); ok {
		reason := changed.Reason
		if changed.NewName != "" {
			reason = fmt.Sprintf("the element is now named %q", s.clean(changed.NewName))
		}
		return element{Target: refs.Target{Role: changed.Role, Name: changed.Name}}, s.elementChanged(reason)
	}
	if errors.Is(err, dom.ErrTooComplex) {
		return element{}, refusal.New(refusal.UpstreamUnreadable, "%s, so nothing was done", err).WithHint("Name the element by a CSS selector.")
	}
	if err != nil {
		return element{}, err
	}
	if needsPath && target.InTopFrame {
		target.Selector = cmp.Or(target.Path, target.Selector)
	}
	return element{target, snapshot, ref}, nil
}

func (p *Pipeline) elementChanged(reason string) error {
	p.Metrics.Recoveries.WithLabelValues("refused").Inc()
	return refusal.New(refusal.ElementChanged, "%s, so nothing was done", reason).
		WithHint("Take a new snapshot and use the element's new number. If that is refused too, name it by a selector, such as text:Send.")
}

// describeElement takes an element that cannot be read for one that takes no text, which is the stricter reading.
func describeElement(ctx context.Context, tab pinchtab.Tab, selector string) dom.Element {
	markup, _ := tab.Markup(ctx, selector)
	return dom.Describe(markup.HTML)
}
