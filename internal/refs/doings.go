package refs

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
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
	// Edits is for typing, choosing and ticking.
	Edits
	// Presses is for a click on a button or a link, which may bring another record.
	Presses
)

// doings are what the agent has done since a snapshot, and so what changes it may have caused.
type doings struct {
	// touched is set by any action, and changed by one that does more than point.
	touched, changed bool
	last             Effort
	// pressed holds the refs that were pressed since the last edit.
	pressed map[string]bool
	// replaced tells, by a word's hash, during which kind of action it left the page.
	replaced map[uint64]Effort
	// url is where the last action left the tab.
	url string
}

// Acted notes that an action is being sent. ref is empty if it names none.
func (s *Snapshot) Acted(ref string, effort Effort) {
	d := &s.doings
	if !d.touched {
		d.touched, d.pressed, d.replaced = true, map[string]bool{}, map[uint64]Effort{}
	}
	d.changed, d.last = d.changed || effort != Points, effort
	if effort == Edits {
		clear(d.pressed)
	} else if effort == Presses && len(d.pressed) <= len(s.entries) {
		d.pressed[ref] = true
	}
}

// Settle follows Acted once the action is done, to learn what it did to the page that it met.
func (s *Snapshot) Settle(ctx context.Context, tab Tab, met pinchtab.Document) {
	ctx, cancel := context.WithTimeout(ctx, afterthought)
	defer cancel()
	now, err := tab.Document(ctx)
	if err != nil || met.URL == "" || now == met || !samePath(now.URL, s.after.URL) {
		return
	}
	if now.URL != met.URL {
		s.doings.url = now.URL
	}
	gone := without(parsePage(met.HTML).words, parsePage(now.HTML).words)
	if len(s.doings.replaced)+len(gone) <= maxReplaced {
		for _, word := range gone {
			s.doings.replaced[maphash.String(seed, word)] = s.doings.last
		}
	}
}

// explain reports whether the agent's own actions account for what has become of the element behind ref.
func (d *doings) explain(ref string, was, now member, alone bool) bool {
	if !d.touched || was.name != now.name {
		return false
	}
	// A lone button that was pressed already may by now belong to the next step or record.
	again := alone && d.pressed[ref]
	replacedBy := func(word string) Effort { return d.replaced[maphash.String(seed, word)] }

	retitled := d.uncounted(was.titles, now.titles)
	if again && !within(was.titles, now.titles) || !all(retitled, func(word string) bool { return replacedBy(word) == Edits }) {
		return false
	}
	if alone && within(was.context, now.context) {
		return true // a message has come or gone
	}
	// A row that loses most of its words has been given to another record.
	lost := d.uncounted(was.context, now.context)
	mayBeFeedback := was.loose || 2*len(lost) < len(was.context)-len(was.words)
	return all(lost, func(word string) bool {
		return mayBeFeedback && (replacedBy(word) == Edits || replacedBy(word) == Presses && !again && (was.loose || !numeric(word)))
	})
}

// uncounted returns the words that are gone, less the counts that an action may have changed and their plurals.
func (d *doings) uncounted(was, now []string) []string {
	gone := without(was, now)
	if !d.changed || !slices.ContainsFunc(gone, isCount) {
		return gone
	}
	came := without(now, was)
	return slices.DeleteFunc(gone, func(word string) bool {
		return isCount(word) || slices.ContainsFunc(came, func(other string) bool { return strings.TrimSuffix(other, "s") == strings.TrimSuffix(word, "s") })
	})
}

// Gained reports whether a page has come to show the words of text.
func Gained(was, now pinchtab.Document, text string) bool {
	words := spoken(appendWords(nil, text))
	return len(words) > 0 && len(without(words, without(parsePage(now.HTML).words, parsePage(was.HTML).words))) == 0
}
