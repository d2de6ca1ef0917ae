package tabs

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/pinchgate/pinchgate/internal/record/state"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	// sweepPause is the least time between two searches for tabs that are gone, and sweepSize the most tabs in one.
	sweepPause = 2 * time.Second
	sweepSize  = 128
	// closeTimeout bounds the closing of a tab on the gate's own account.
	closeTimeout = 10 * time.Second
)

type slot struct{ instance, agent string }

// Reserve holds a place for one more tab until Release. Tabs that vanished with their
// browser still count, so at the limit they are looked for before the call is refused.
func (l *Lease) Reserve(ctx context.Context) error {
	if !l.Agent.Isolated {
		return nil
	}
	err := l.reserve()
	if err != nil && l.Registry.sweeps.Allow() {
		l.sweep(ctx)
		err = l.reserve()
	}
	return err
}

func (l *Lease) reserve() error {
	r := l.Registry
	wanted := slot{cmp.Or(l.Instance, r.Owner(l.Call.Tab).Instance), l.Agent.Name}
	r.mu.Lock()
	defer r.mu.Unlock()
	var own, ownHere int
	perInstance := map[string]int{}
	count := func(s slot, n int) {
		perInstance[s.instance] += n
		if s.agent == wanted.agent {
			own += n
			if s.instance == wanted.instance || s.instance == "" || wanted.instance == "" {
				ownHere += n
			}
		}
	}
	r.options.Store.View(func(f *state.File) {
		for _, owner := range f.Tabs {
			count(slot{owner.Instance, owner.Agent}, 1)
		}
	})
	for s, n := range r.opening {
		count(s, n)
	}
	if err := l.Agent.MayOpenTab(own, ownHere, sharing(perInstance, wanted.instance)); err != nil {
		return err
	}
	r.opening[wanted]++
	l.reserved = &wanted
	return nil
}

func (r *Registry) unreserve(held slot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opening[held]--; r.opening[held] == 0 {
		delete(r.opening, held)
	}
}

// sharing counts the tabs that may be in one browser. Those whose instance is not known may be in any.
func sharing(perInstance map[string]int, instance string) int {
	unplaced := perInstance[""]
	if instance != "" {
		return unplaced + perInstance[instance]
	}
	fullest := 0
	for other, count := range perInstance {
		if other != "" {
			fullest = max(fullest, count)
		}
	}
	return unplaced + fullest
}

func (l *Lease) sweep(ctx context.Context) {
	link := &pinchtab.Link{Client: l.Link.Client, AgentID: pinchtab.GateID, Meter: l.Link.Meter}
	// Asking about a tab would make it look recently used, so those in a list are not asked about.
	listed, _ := link.AllTabs(ctx)
	asked := 0
	for tab, owner := range l.Registry.Owners() {
		if indexOf(listed, tab) >= 0 {
			continue
		}
		if asked++; asked <= sweepSize && !(pinchtab.Tab{Link: link, ID: tab}).Exists(ctx) {
			l.lose(ctx, owner.Agent, tab)
		}
	}
}

// Lose forgets the leased tab, which PinchTab says is gone. It returns what was known of it.
func (l *Lease) Lose(ctx context.Context) Notes {
	c := l.Call
	notes := l.Registry.Notes(c.Tab)
	// An instance that is named in the path says so of every other instance's tabs too.
	if c.Tab != "" && (!c.Route.NamesInstance() || notes.Instance == l.Instance) {
		l.lose(ctx, l.Agent.Name, c.Tab)
	}
	return notes
}

// lose also closes a blank tab. A server with several instances cannot find one,
// though it is still there, so agents could pile up tabs that nobody counts.
func (l *Lease) lose(ctx context.Context, agent, tab string) {
	if (l.Registry.Owner(tab).Agent != "" || !l.Agent.Isolated) && l.Registry.Notes(tab).Blank() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepPause)
		defer cancel()
		instances, _ := l.Link.Instances(ctx)
		for _, instance := range instances {
			closing := pinchtab.New(http.MethodPost, "/instances/{instance}/close")
			closing.Instance, closing.Tab = instance.ID, tab
			_, _ = l.Link.Fetch(ctx, closing.Message()) // all but one have no such tab
		}
	}
	l.Registry.Forget(agent, tab)
}

// Blank reports whether the tab was last seen on about:blank.
func (n Notes) Blank() bool { return n.Page.String() == pinchtab.Blank }

// ClosePopup closes a tab that the call has opened, and goes back to the leased one.
func (l *Lease) ClosePopup(ctx context.Context, popup string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if _, err := l.Link.Fetch(ctx, pinchtab.Message{Method: http.MethodPost, Target: "/tabs/" + popup + "/close"}); err != nil {
		return err
	}
	l.Registry.Forget(l.Agent.Name, popup)
	l.Registry.SetCurrent(l.Agent.Name, l.Scope, l.Call.Tab)
	return nil
}
