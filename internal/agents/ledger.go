package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	atomicfile "github.com/natefinch/atomic"
)

const (
	stateFile    = "state.json"
	stateVersion = 1
)

// state is the state file's content.
type state struct {
	Version int              `json:"version"`
	Tabs    map[string]Title `json:"tabs"`
	// Lost holds each agent's last closed tabs. Clients rely on a 404 for those.
	Lost     map[string][]string `json:"lost"`
	Handoffs map[string]Handoff  `json:"handoffs"`
	// Stopped holds the names of stopped agents, and Everyone.
	Stopped map[string]time.Time `json:"stopped"`
	// Filled holds, by tab, the fields that were given a secret. It holds no value.
	Filled map[string][]FilledField `json:"filled,omitempty"`
}

// Ledger is what must outlast a restart: who owns which tab, what a person has halted, and where secrets were typed.
type Ledger struct {
	path string

	mu sync.RWMutex
	state
	// opening counts, by instance and agent, the tabs that are being opened.
	opening map[slot]int
	changes uint64

	saving sync.Mutex
	saved  uint64
}

// OpenLedger reads the state file. One that cannot be read is an error, never a
// fresh start: that would lift every stop.
func OpenLedger(stateDir string) (*Ledger, error) {
	l := &Ledger{path: filepath.Join(stateDir, stateFile), opening: map[slot]int{}, state: state{Version: stateVersion}}
	text, err := os.ReadFile(l.path)
	if err == nil {
		l.Version = 0
		err = json.Unmarshal(text, &l.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s cannot be read (%w); restore it, or remove it to forget all stops, handoffs and tab owners", l.path, err)
	}
	if l.Version != stateVersion {
		return nil, fmt.Errorf("%s has version %d, and this pinchgate reads version %d", l.path, l.Version, stateVersion)
	}
	ensure(&l.Tabs)
	ensure(&l.Lost)
	ensure(&l.Handoffs)
	ensure(&l.Stopped)
	ensure(&l.Filled)
	maps.DeleteFunc(l.Filled, func(_ string, fields []FilledField) bool { return len(fields) == 0 })
	// A crash in the middle of a save leaves its temporary file.
	leftovers, _ := filepath.Glob(l.path + "[0-9]*")
	for _, name := range leftovers {
		_ = os.Remove(name)
	}
	return l, nil
}

func ensure[V any](m *map[string]V) {
	if *m == nil {
		*m = map[string]V{}
	}
}

// change applies edit and, if it reports a change, saves. The change holds in
// memory even if the save fails; Flush tries again.
func (l *Ledger) change(edit func() bool) error {
	l.mu.Lock()
	changed := edit()
	if changed {
		l.changes++
	}
	l.mu.Unlock()
	if !changed {
		return nil
	}
	return l.Flush()
}

// Flush writes what is not yet saved. The file is replaced whole, so a crash cannot tear it.
func (l *Ledger) Flush() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.RLock()
	changes := l.changes
	if changes == l.saved {
		l.mu.RUnlock()
		return nil
	}
	text, err := json.Marshal(l.state)
	l.mu.RUnlock()
	if err == nil {
		err = atomicfile.WriteFile(l.path, bytes.NewReader(append(text, '\n')))
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", l.path, err)
	}
	l.saved = changes
	return nil
}
