package egress

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/policy"
)

const (
	maxTallies   = 1024
	summaryEvery = time.Minute
	// maxEvents caps, in each period, first refusals and again summaries.
	maxEvents = 50
)

// OtherHosts is the Host of an Event that sums up the hosts beyond the cap.
const OtherHosts = "*"

// Event is Count requests for one host that were refused, or in report mode
// would have been. With the code client_forbidden, Host is the client.
type Event struct {
	Host       string
	Port       int
	Verdict    policy.Verdict
	Code, Rule string
	Count      int
}

// BlockedHost is the running total for one host and port.
type BlockedHost struct {
	Host    string
	Port    int
	Code    string
	Verdict policy.Verdict
	Count   int
	Last    time.Time
}

type tally struct {
	kind           Event // with no Count
	total, pending int
	last           time.Time
}

// ledger counts refusals, and records them at a rate that a page cannot raise.
// Every refusal is in the Count of exactly one Event.
type ledger struct {
	record func(Event)
	timer  *time.Timer

	mu      sync.Mutex
	tallies *simplelru.LRU[Event, *tally]
	others  map[Event]int // by verdict, code and rule, of which there are a handful
	firsts  int
	closed  bool
}

func newLedger(record func(Event)) *ledger {
	l := &ledger{record: record, others: map[Event]int{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tallies, _ = simplelru.NewLRU(maxTallies, func(_ Event, t *tally) { l.lump(t) }) // fails only for a size below one
	l.timer = time.AfterFunc(summaryEvery, l.tick)
	return l
}

func (l *ledger) add(kind Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	t, known := l.tallies.Get(kind)
	if !known {
		t = &tally{kind: kind}
		l.tallies.Add(kind, t)
	}
	t.total++
	t.pending++
	t.last = time.Now()
	if !known && l.firsts < maxEvents {
		l.firsts++
		l.emit(t)
	}
}

func (l *ledger) tick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.flush()
		l.timer.Reset(summaryEvery)
	}
}

func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.timer.Stop()
	l.flush()
}

func (l *ledger) flush() {
	due := slices.DeleteFunc(l.tallies.Values(), func(t *tally) bool { return t.pending == 0 })
	slices.SortStableFunc(due, func(a, b *tally) int { return cmp.Compare(b.pending, a.pending) })
	for i, t := range due {
		if i < maxEvents {
			l.emit(t)
		} else {
			l.lump(t)
		}
	}
	for event, count := range l.others {
		event.Count = count
		l.record(event)
	}
	clear(l.others)
	l.firsts = 0
}

func (l *ledger) emit(t *tally) {
	event := t.kind
	event.Count, t.pending = t.pending, 0
	l.record(event)
}

// lump moves t's pending count to OtherHosts.
func (l *ledger) lump(t *tally) {
	if t.pending == 0 {
		return
	}
	kind := t.kind
	kind.Host, kind.Port = OtherHosts, 0
	l.others[kind] += t.pending
	t.pending = 0
}

func (l *ledger) blocked() []BlockedHost {
	l.mu.Lock()
	defer l.mu.Unlock()
	hosts := make([]BlockedHost, 0, l.tallies.Len())
	for _, t := range l.tallies.Values() {
		if k := t.kind; k.Code != codeClientForbidden {
			hosts = append(hosts, BlockedHost{k.Host, k.Port, k.Code, k.Verdict, t.total, t.last})
		}
	}
	slices.SortFunc(hosts, func(a, b BlockedHost) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
	})
	return hosts
}
