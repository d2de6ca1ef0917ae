package refs

import (
	"context"
	"hash/maphash"
	"net/url"
	"slices"
	"time"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	// maxHistory bounds each list of words or refs in one snapshot's history.
	maxHistory = 256
	// editedTimeout bounds the read that follows an edit, which a dialog would hold up.
	editedTimeout = time.Second
)

// ActionKind says how much an action can change.
type ActionKind int

const (
	// Points is for hovering, scrolling and focusing, which at most show more words.
	Points ActionKind = iota + 1
	// Edits is for typing, choosing and checking a box.
	Edits
	// Presses is for a click on a button or a link, which may bring another record.
	Presses
)

// history is what the agent has done since a snapshot, and so which changes it expects.
type history struct {
	// strongest is the greatest kind so far, or 0.
	strongest ActionKind
	// followsEdit is set if the agent only edited between the snapshot before and this one.
	followsEdit bool
	// pressed holds the refs that were pressed since the last edit.
	pressed []string
	// entered holds the latest words that were typed or chosen. They are hashed, since one may be a password.
	entered []uint64
	// displaced holds, also hashed, the latest words that left the page while an edit ran.
	displaced []uint64
}

// Acted notes that an action is being sent, with the text or the choice that it enters. ref may be empty.
func (s *Snapshot) Acted(ref string, kind ActionKind, entered ...string) {
	h := &s.history
	h.strongest = max(h.strongest, kind)
	ref, _ = s.lookup(ref)
	if kind == Edits {
		h.pressed = nil
	} else if kind == Presses && !h.hasPressed(ref) {
		h.pressed = appendBounded(h.pressed, ref)
	}
	for _, text := range entered {
		for word := range dom.Words(text) {
			h.entered = appendBounded(h.entered, maphash.String(seed, word))
		}
	}
}

// Edited follows an edit, to learn which words it took off the page. before is the page as the edit met it.
func (s *Snapshot) Edited(ctx context.Context, tab Tab, before pinchtab.Document) {
	ctx, cancel := context.WithTimeout(ctx, editedTimeout)
	defer cancel()
	after, err := tab.Document(ctx)
	if err != nil || after == before {
		return
	}
	was, errWas := dom.Parse(before.HTML)
	now, errNow := dom.Parse(after.HTML)
	if errWas != nil || errNow != nil {
		return
	}
	for _, word := range lost(was.Words, now.Words) {
		s.history.displaced = appendBounded(s.history.displaced, maphash.String(seed, word))
	}
}

func appendBounded[T any](latest []T, item T) []T {
	return append(latest[max(len(latest)-maxHistory+1, 0):], item)
}

func (h *history) changed() bool              { return h.strongest >= Edits }
func (h *history) hasPressed(ref string) bool { return slices.Contains(h.pressed, ref) }

func (h *history) hasEntered(word string) bool {
	return slices.Contains(h.entered, maphash.String(seed, word))
}

// explainsCard judges a control that has no rival and is in no row. The text beside it is
// taken for the page's feedback, such as a summary or a validation message, unless it names the record.
func (h *history) explainsCard(ref string, was, now dom.Identity) bool {
	gone, came := lost(was.Context, now.Context), lost(now.Context, was.Context)
	if !h.changed() {
		return (h.followsEdit || was.Describe().TakesText) && grewAround(was, now) || h.strongest == Points && slices.Equal(was.Headings, now.Headings) && (len(gone) == 0 || len(came) == 0)
	}
	// A button that was pressed already may by now belong to the next step or record.
	replaced := !all(gone, dom.IsCount) && len(came) > 0 && !was.Describe().TakesText
	if h.hasPressed(ref) && (replaced || len(lost(was.Headings, now.Headings)) > 0) {
		return false
	}
	return h.keepsHeadings(was, now) && h.keepsLead(was, now) && h.mirrorsInput(ids(was.Context), ids(now.Context))
}

// grewAround reports that a control's card has only gained words, after its lead, and no id or amount among
// them. So it is with a list of suggestions that comes late, or a field whose page is still being drawn.
// By themselves, more words beside a button may be more records.
func grewAround(was, now dom.Identity) bool {
	same := was.InSameCard(now)
	if !slices.Equal(was.Headings, now.Headings) || !slices.Equal(was.Lead(), same.Lead()) || !isSubsequence(was.Prose(), same.Prose()) {
		return false
	}
	came := without(now.Context, was.Context)
	for i, word := range came {
		if dom.IsID(word) || dom.Digits(word) != "" && amount(came, i) {
			return false
		}
	}
	return true
}

// keepsLead lets the words that open a card come and go. They may be replaced only while an
// edit runs, or mostly by the agent's input: "Refund Ann" that becomes "Refund Bo" is another record.
func (h *history) keepsLead(was, now dom.Identity) bool {
	gone := slices.DeleteFunc(lost(was.Lead(), now.Context), func(word string) bool {
		return dom.IsNumeric(word) || slices.Contains(h.displaced, maphash.String(seed, word))
	})
	came := withoutSymbols(without(now.Context, was.Context))
	foreign := slices.DeleteFunc(slices.Clone(came), h.hasEntered)
	return len(gone) == 0 || 2*len(foreign) <= len(came)
}

// explainsRow judges a control whose row stands for a record. Typing an id into a search
// brings another record into the row, so not even the agent's own input may replace one.
func (h *history) explainsRow(was, now dom.Identity) bool {
	if !h.changed() {
		return h.strongest == Points && len(without(was.Words(), now.Words())) == 0
	}
	return h.keepsHeadings(was, now) && len(without(ids(was.Context), ids(now.Context))) == 0
}

// explainsQuery reports whether the agent's actions account for another query or fragment in the address.
func (h *history) explainsQuery(ref, was, now string) bool {
	words := func(address string) []string {
		if decoded, err := url.QueryUnescape(address); err == nil {
			address = decoded
		}
		return withoutSymbols(slices.Collect(dom.Words(address)))
	}
	return h.strongest == Presses && !h.hasPressed(ref) || h.changed() && h.mirrorsInput(words(was), words(now))
}

// keepsHeadings lets a heading gain words, change its counts, and show the agent's input.
func (h *history) keepsHeadings(was, now dom.Identity) bool {
	names := func(id dom.Identity) []string { return slices.DeleteFunc(slices.Clone(id.Headings), dom.IsCount) }
	return h.mirrorsInput(names(was), names(now))
}

// mirrorsInput reports whether no word was lost, or only the agent's own input has taken its place.
func (h *history) mirrorsInput(was, now []string) bool {
	if len(lost(was, now)) == 0 {
		return true
	}
	came := without(now, was)
	return len(came) > 0 && all(came, h.hasEntered)
}

// ids picks the numbers that can name a record. A price cannot.
func ids(words []string) (found []string) {
	for i, word := range words {
		if dom.IsID(word) && !amount(words, i) {
			found = append(found, word)
		}
	}
	return found
}
