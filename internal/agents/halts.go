package agents

import (
	"maps"
	"time"
)

// Everyone stands for all agents in a stop. No agent can have that name.
const Everyone = "*"

// Handoff is a tab that a person is working in.
type Handoff struct {
	Agent  string    `json:"agent"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Until is zero if only a person ends it.
	Until time.Time `json:"until,omitzero"`
	// Owner is the name on PinchTab's lock of the tab, which resuming needs.
	Owner string `json:"owner,omitempty"`
}

func (h Handoff) over() bool { return !h.Until.IsZero() && time.Now().After(h.Until) }

// Pause records a handoff.
func (l *Ledger) Pause(tab string, handoff Handoff) error {
	return l.change(func() bool {
		maps.DeleteFunc(l.Handoffs, func(_ string, old Handoff) bool { return old.over() })
		l.Handoffs[tab] = handoff
		return true
	})
}

// Unpause ends a handoff.
func (l *Ledger) Unpause(tab string) error {
	return l.change(func() bool {
		_, paused := l.Handoffs[tab]
		delete(l.Handoffs, tab)
		return paused
	})
}

// Paused returns a tab's handoff, if one is in force.
func (l *Ledger) Paused(tab string) (Handoff, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	handoff, paused := l.Handoffs[tab]
	return handoff, paused && !handoff.over()
}

// Pauses returns the handoffs in force, by tab.
func (l *Ledger) Pauses() map[string]Handoff {
	l.mu.RLock()
	defer l.mu.RUnlock()
	pauses := maps.Clone(l.Handoffs)
	maps.DeleteFunc(pauses, func(_ string, handoff Handoff) bool { return handoff.over() })
	return pauses
}

// Stop halts an agent, or Everyone.
func (l *Ledger) Stop(agent string) error {
	return l.change(func() bool {
		l.Stopped[agent] = time.Now().UTC()
		return true
	})
}

// Resume lifts the stop of an agent. For Everyone it lifts all stops.
func (l *Ledger) Resume(agent string) error {
	return l.change(func() bool {
		if delete(l.Stopped, agent); agent == Everyone {
			clear(l.Stopped)
		}
		return true
	})
}

// IsStopped reports whether an agent is halted, by name or with Everyone.
func (l *Ledger) IsStopped(agent string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	_, all := l.Stopped[Everyone]
	_, named := l.Stopped[agent]
	return all || named
}
