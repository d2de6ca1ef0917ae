// Package refs makes an action on a ref reach the element that the agent meant,
// or nothing. It takes no snapshot of its own, so PinchTab's numbering and diff
// baseline stay as they are: it compares the page's HTML from around the agent's
// snapshot with the HTML at the time of the action. docs/reference/refs.md has the method.
package refs

import (
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// Bounds on what is remembered. The tabs used longest ago are forgotten first.
const (
	maxBytes         = 96 << 20
	maxTabs          = 1024
	maxReadersPerTab = 8
	entryOverhead    = 64
)

// Reader is whoever holds a set of refs: an agent, and one of its sessions.
type Reader struct{ Agent, Scope string }

// Snapshot is one set of refs with the page that it described. Only the holder
// of its tab's lock may use it.
type Snapshot struct {
	reader  Reader
	serial  uint64
	entries []entry
	// before and after are the page just before and just after PinchTab read it.
	before, after pinchtab.Document
	// unlisted allows refs that the answer left out, as maxTokens and diffs do.
	unlisted bool
	// ordered is set if entries are in the order of the page.
	ordered bool
	// topFields are the text boxes that the browser itself says are in the page's own document.
	topFields []string

	history history
	// slowClocks tells, by the hash of an identity, the serial of the snapshot under which its counts first changed.
	slowClocks map[uint64]uint64
}

// NewSnapshot reads a buffered answer. Documents that could not be read are left empty.
func NewSnapshot(response *pinchtab.Response, before, after pinchtab.Document) *Snapshot {
	if before.HTML == after.HTML {
		before.HTML = after.HTML // one copy
	}
	s := &Snapshot{entries: parseListing(response.Header.Get("Content-Type"), response.Body), before: before, after: after}
	s.unlisted, s.ordered = response.Field("best_ref") == "", inPageOrder(response)
	if response.IsJSON() {
		s.topFields = fieldsOf(after.URL, response.Body)
	}
	return s
}

// ByGate reports whether the refs are a driver's, which PinchTab's search does not know.
func (s *Snapshot) ByGate() bool { return len(s.entries) > 0 && pinchtab.IsGateRef(s.entries[0].Ref) }

// Add takes in the refs that a search of PinchTab's cached snapshot has handed out.
func (s *Snapshot) Add(response *pinchtab.Response) {
	for _, found := range parseJSON(response.Body) {
		if !slices.ContainsFunc(s.entries, func(e entry) bool { return e.Ref == found.Ref }) && len(s.entries) < maxEntries {
			s.entries, s.ordered = append(s.entries, found), false
		}
	}
}

func (s *Snapshot) size() int {
	size := len(s.after.HTML)
	if s.before.HTML != s.after.HTML {
		size += len(s.before.HTML)
	}
	for _, e := range s.entries {
		size += entryOverhead + len(e.Role) + len(e.Name)
	}
	return size
}

// tabRefs are a tab's snapshots, the latest last.
type tabRefs struct {
	snapshots []*Snapshot
	// cached is the one whose numbers PinchTab still holds, if any.
	cached *Snapshot
	size   int
}

// Store remembers the latest snapshot of each reader of each tab.
type Store struct {
	mu     sync.Mutex
	tabs   *simplelru.LRU[string, *tabRefs]
	size   int
	serial uint64
}

// NewStore makes an empty store.
func NewStore() *Store {
	s := &Store{}
	s.tabs, _ = simplelru.NewLRU(maxTabs, func(_ string, gone *tabRefs) { s.size -= gone.size }) // fails only for a size of 0
	return s
}

// Keep stores the snapshot that PinchTab has just made for a reader.
func (s *Store) Keep(tab string, reader Reader, snapshot *Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refs, known := s.tabs.Get(tab)
	if !known {
		refs = &tabRefs{}
		s.tabs.Add(strings.Clone(tab), refs)
	}
	s.serial++
	snapshot.reader, snapshot.serial = reader, s.serial
	if i := slices.IndexFunc(refs.snapshots, func(old *Snapshot) bool { return old.reader == reader }); i >= 0 {
		if refs.snapshots[i].after.URL == snapshot.after.URL {
			snapshot.slowClocks, snapshot.history.followsEdit = refs.snapshots[i].slowClocks, refs.snapshots[i].history.strongest == Edits
		}
		refs.snapshots = slices.Delete(refs.snapshots, i, i+1)
	}
	refs.snapshots, refs.cached = append(refs.snapshots, snapshot), snapshot
	if len(refs.snapshots) > maxReadersPerTab {
		refs.snapshots = slices.Delete(refs.snapshots, 0, 1)
	}
	s.size -= refs.size
	refs.size = 0
	for _, kept := range refs.snapshots {
		refs.size += kept.size()
	}
	for s.size += refs.size; s.size > maxBytes; {
		s.tabs.RemoveOldest()
	}
}

// Find returns a reader's snapshot or, if it has none, the latest of its agent.
// cached reports whether PinchTab's refs still mean what they did in it.
func (s *Store) Find(tab string, reader Reader) (snapshot *Snapshot, cached bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refs, known := s.tabs.Get(tab)
	if !known {
		return nil, false
	}
	for _, kept := range refs.snapshots {
		if kept.reader == reader {
			return kept, kept == refs.cached
		}
		if kept.reader.Agent == reader.Agent {
			snapshot = kept
		}
	}
	return snapshot, snapshot != nil && snapshot == refs.cached
}

// Renumbered notes that PinchTab has dropped or replaced a tab's refs.
func (s *Store) Renumbered(tab string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refs, known := s.tabs.Peek(tab); known {
		refs.cached = nil
	}
}

// Forget drops all that is known of a tab.
func (s *Store) Forget(tab string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tabs.Remove(tab)
}
