package tabs

import (
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/policy"
)

const (
	maxTabs = 4096
	// maxPointers is per agent, so that one cannot push out another's.
	maxPointers = 1024
)

// Notes are the last things seen of a tab.
type Notes struct {
	// Instance is empty if PinchTab chose it.
	Instance string
	// Page is for the audit log alone: the tab may have moved since.
	Page policy.Target
	// Forbidden is set from a landing on a forbidden site until the tab's logs are cleared.
	Forbidden policy.Target
	// OnWeb is set for a tab known to have begun on the web, from where no page can reach a file.
	OnWeb bool
}

// Pointer names one current tab: that of an agent's session or X-Agent-Id, in
// one instance or, with an empty Instance, in any.
type Pointer struct{ Scope, Instance string }

// Memory is safe for concurrent use.
type Memory struct {
	mu      sync.Mutex
	notes   *simplelru.LRU[string, *Notes]
	current map[string]*simplelru.LRU[Pointer, string]
}

// NewMemory makes an empty Memory.
func NewMemory() *Memory {
	notes, _ := simplelru.NewLRU[string, *Notes](maxTabs, nil) // fails only for a size of 0
	return &Memory{notes: notes, current: map[string]*simplelru.LRU[Pointer, string]{}}
}

// Notes returns what is known of a tab.
func (m *Memory) Notes(tab string) Notes {
	m.mu.Lock()
	defer m.mu.Unlock()
	if notes, known := m.notes.Get(tab); known {
		return *notes
	}
	return Notes{}
}

// Note changes what is known of a tab.
func (m *Memory) Note(tab string, edit func(*Notes)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes, known := m.notes.Get(tab)
	if !known {
		notes = &Notes{}
		m.notes.Add(strings.Clone(tab), notes)
	}
	edit(notes)
}

// Current returns a current tab, or "".
func (m *Memory) Current(agent string, p Pointer) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current[agent] == nil {
		return ""
	}
	tab, _ := m.current[agent].Get(p)
	return tab
}

// SetCurrent makes a tab the scope's current one, overall and in its instance.
func (m *Memory) SetCurrent(agent, scope, tab string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pointers := m.current[agent]
	if pointers == nil {
		pointers, _ = simplelru.NewLRU[Pointer, string](maxPointers, nil)
		m.current[agent] = pointers
	}
	set := func(p Pointer) {
		if old, _ := pointers.Get(p); old != tab {
			pointers.Add(p, strings.Clone(tab)) // the clone lets go of the request
		}
	}
	set(Pointer{Scope: scope})
	if notes, known := m.notes.Peek(tab); known && notes.Instance != "" {
		set(Pointer{scope, notes.Instance})
	}
}

// Release makes a tab nobody's current one among an agent's scopes.
func (m *Memory) Release(agent, tab string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if pointers := m.current[agent]; pointers != nil {
		for _, p := range pointers.Keys() {
			if pointed, _ := pointers.Peek(p); pointed == tab {
				pointers.Remove(p)
			}
		}
	}
}

// Forget drops the notes on a tab that is gone.
func (m *Memory) Forget(tab string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notes.Remove(tab)
}

// Retain drops the current tabs of agents that no longer exist.
func (m *Memory) Retain(exists func(agent string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for agent := range m.current {
		if !exists(agent) {
			delete(m.current, agent)
		}
	}
}
