package proxy

import (
	"sync"

	"github.com/pinchgate/pinchgate/internal/refusal"
)

// flights are the exchanges under way, so that a stop or a revoked token can end them.
type flights struct {
	mu sync.Mutex
	// open tells for each exchange whether it has become a stream.
	open map[*exchange]bool
}

func (f *flights) add(x *exchange) { f.set(x, false) }

func (f *flights) set(x *exchange, streaming bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		f.open = map[*exchange]bool{}
	}
	f.open[x] = streaming
}

func (f *flights) remove(x *exchange) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.open, x)
}

func (f *flights) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.open)
}

// end cancels each exchange for which why gives a reason.
func (f *flights) end(why func(c caller, streaming bool) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for x, streaming := range f.open {
		if err := why(x.caller, streaming); err != nil {
			x.cancel(err)
		}
	}
}

// endUnentitled ends the calls and streams of callers that are stopped or whose token is no longer valid.
func (g *Gate) endUnentitled() {
	current := g.settings.Load()
	g.flights.end(func(c caller, _ bool) error {
		_, err := g.standing(current, c)
		return err
	})
}

func shuttingDown() error {
	return refusal.New(refusal.UpstreamNotReady, "the gate is shutting down").WithHint("Try again shortly.")
}
