package guard_test

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/browser/guard"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/internal/record/state"
	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/policy"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writes(effect policy.Verdict, entries ...policy.RequestRule) *policy.Policy {
	return &policy.Policy{Requests: []policy.RequestRules{{Writes: effect, Entries: entries}}}
}

func place(t testing.TB, text string) policy.Place {
	t.Helper()
	p, err := policy.ParsePlace(text)
	must(t, err)
	return p
}

// gate is a guard with all that it asks of the rest of a gate.
type gate struct {
	*guard.Guard
	t        testing.TB
	queue    *approval.Queue
	tracker  *attribution.Tracker
	settings atomic.Pointer[guard.Settings]
	diskFull atomic.Bool

	mu                 sync.Mutex
	lines              []audit.Record
	owners             map[string]string
	stopped, takenOver map[string]bool
	marks              map[string][]policy.Place
}

func newGate(t testing.TB, out guard.Egress, policies map[string]*policy.Policy) *gate {
	g := &gate{
		t: t, queue: &approval.Queue{},
		owners: map[string]string{}, stopped: map[string]bool{}, takenOver: map[string]bool{}, marks: map[string][]policy.Place{},
	}
	g.settings.Store(&guard.Settings{Policies: policies, TTL: time.Hour, Mask: strings.NewReplacer("s3cret", "***").Replace})
	g.tracker = attribution.New(attribution.Options{
		Queue: g.queue, Settings: g.settings.Load, Marks: func(string) []state.Mark { return nil }, Asked: func(approval.Card) {},
		HandedOver: func(string) bool { return false },
	})
	g.Guard = guard.New(guard.Options{
		Judge: true, Settings: g.settings.Load, Grants: g.queue, Observer: g.tracker, Audit: g.write, Egress: out, MaxConnections: 256,
		Owner: lookUp(g, g.owners), Stopped: lookUp(g, g.stopped), TakenOver: lookUp(g, g.takenOver), Marks: lookUp(g, g.marks),
		Warn: func(message string) { t.Log(message) },
	})
	g.queue.Changed = g.Recheck
	t.Cleanup(g.Close)
	return g
}

func lookUp[V any](g *gate, in map[string]V) func(string) V {
	return func(key string) V {
		g.mu.Lock()
		defer g.mu.Unlock()
		return in[key]
	}
}

// change edits owners, stops, takeovers or marks.
func (g *gate) change(edit func()) {
	g.mu.Lock()
	edit()
	g.mu.Unlock()
	g.Recheck()
}

// set is a reload. As in a gate, the tabs of an agent that has left are then nobody's.
func (g *gate) set(policies map[string]*policy.Policy) {
	next := *g.settings.Load()
	next.Policies = policies
	g.settings.Store(&next)
	g.Recheck()
	g.change(func() { maps.DeleteFunc(g.owners, func(_, agent string) bool { return policies[agent] == nil }) })
}

func (g *gate) write(line *audit.Record) error {
	if g.diskFull.Load() {
		return io.ErrShortWrite
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lines = append(g.lines, *line)
	return nil
}

// latest is the last audit line of an event for /do/NAME, or nil.
func (g *gate) latest(event, name string) *audit.Record {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, line := range slices.Backward(g.lines) {
		if line.Event == event && line.Path == "/do/"+name {
			return &line
		}
	}
	return nil
}

func (g *gate) line(name string) *audit.Record { return g.latest(audit.Request, name) }

func (g *gate) awaitLine(name string) *audit.Record {
	g.t.Helper()
	poll.Until(g.t, name+" is on the record", func() bool { return g.line(name) != nil })
	return g.line(name)
}

func (g *gate) awaitResponse(name string) *audit.Record {
	g.t.Helper()
	poll.Until(g.t, "the fate of "+name+" is on the record", func() bool { return g.latest(audit.Response, name) != nil })
	return g.latest(audit.Response, name)
}

func (g *gate) awaitCards(n int) []approval.Card {
	g.t.Helper()
	poll.Until(g.t, strconv.Itoa(n)+" cards wait", func() bool { return len(g.queue.Pending()) == n })
	return g.queue.Pending()
}

func (g *gate) answer(card approval.Card, answer approval.Answer, free ...string) {
	g.t.Helper()
	must(g.t, g.queue.Decide(card.ID, answer, approval.Adjustment{Free: free}, func(approval.Card) error { return nil }))
}

func (g *gate) outcome(card approval.Card) string {
	all := g.queue.All()
	return all[slices.IndexFunc(all, func(s approval.Status) bool { return s.ID == card.ID })].Outcome()
}
