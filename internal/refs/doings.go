package refs

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

const (
	// maxReplaced is far more than a message has. An action that replaces more has changed the page.
	maxReplaced = 256
	// afterthought bounds the read that follows an action, which a dialog would hold up.
	afterthought = 400 * time.Millisecond
)

// Effort is how much an action can change.
type Effort int

const (
	// Points is for hovering, scrolling and focusing, which at most show or hide words.
	Points Effort = iota
	// Edits is for typing and choosing.
	Edits
	// Activates is for whatever can press a control.
	Activates
)

// doings are what the agent has done since a snapshot, and so what changes it may have caused.
type doings struct {
	touched, edited bool
	activated       map[string]bool
	// replaced holds the hashes of the words that left the page during an action.
	replaced map[uint64]bool
}

// Acted notes that an action on ref is being sent.
func (s *Snapshot) Acted(ref string, effort Effort) {
	d := &s.doings
	if !d.touched {
		d.touched, d.activated, d.replaced = true, map[string]bool{}, map[uint64]bool{}
	}
	d.edited = d.edited || effort != Points
	if effort == Activates && len(d.activated) <= len(s.entries) {
		d.activated[ref] = true
	}
}

// Settle follows Acted once the action on target is done, to learn which words it replaced.
func (s *Snapshot) Settle(ctx context.Context, tab Tab, target Target) {
	ctx, cancel := context.WithTimeout(ctx, afterthought)
	defer cancel()
	now, err := tab.Document(ctx)
	if err != nil || now.HTML == target.page || !samePath(now.URL, s.after.URL) {
		return
	}
	gone := without(parsePage(target.page).words, parsePage(now.HTML).words)
	if len(s.doings.replaced)+len(gone) <= maxReplaced {
		for _, word := range gone {
			s.doings.replaced[maphash.String(seed, word)] = true
		}
	}
}

// explain reports whether the agent's own actions account for what has become of the element behind ref.
func (d *doings) explain(ref string, was, now member, alone bool) bool {
	if !d.touched || was.name != now.name {
		return false
	}
	counted := func(word string) bool { return d.edited && isCount(word) }
	// A lone button that was pressed already may by now belong to the next step or record.
	again := alone && d.activated[ref] && (was.role == "button" || was.role == "link")
	if retitled := without(was.titles, now.titles); len(was.titles) != len(now.titles) && !was.loose || !all(retitled, counted) || again && len(retitled) > 0 {
		return false
	}
	if alone && within(was.context, now.context) {
		return true // a message has come or gone
	}
	return all(without(was.context, now.context), func(word string) bool {
		return counted(word) || was.loose && !again && d.replaced[maphash.String(seed, word)]
	})
}

// Gained reports whether the page has come to show the words of text since t was found. For a zero Target, showing them is enough.
func (t Target) Gained(now pinchtab.Document, text string) bool {
	words := spoken(appendWords(nil, text))
	return len(words) > 0 && len(without(words, without(parsePage(now.HTML).words, parsePage(t.page).words))) == 0
}
