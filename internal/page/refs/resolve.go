package refs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// Tab is the part of pinchtab.Tab that resolving needs.
type Tab interface {
	Document(ctx context.Context) (pinchtab.Document, error)
	Markup(ctx context.Context, selector string) (pinchtab.Document, error)
	Box(ctx context.Context, selector string) (pinchtab.Box, error)
}

// Target is the element behind a ref.
type Target struct {
	// Selector reaches it once, with no guessing by PinchTab.
	Selector string
	// Role and Name are as the snapshot gave them, or empty if it did not list the ref.
	Role, Name string
	// Renamed is set if its markup reads otherwise, so that a rule cannot go by Name.
	Renamed bool
	// Recovered is set if it is not the node that the ref stood for.
	Recovered bool
	// URL is that of its document.
	URL string
	// InFrame is set if a driver has found it in a frame.
	InFrame pinchtab.FramePlace
	dom.Element

	// The rest is only sure to be set for a precise resolution.

	// Path selects it by its place in the document, if it has one there.
	Path string
	// InTopFrame is set if it is known not to be inside a frame.
	InTopFrame bool
	// Place tells it from every other element while the page stays as it is.
	// If Path is set, dom.Page.At finds the element in Page by its Place.
	Place string

	// Page is the copy in which it was found.
	Page pinchtab.Document
}

// ChangedError says why a ref cannot be followed.
type ChangedError struct {
	Reason string
	// Role and Name are as the snapshot gave them.
	Role, Name string
	// NewName is set if the node is still there under another name. It is the page's text, unmasked.
	NewName string
}

func (e *ChangedError) Error() string { return e.Reason }

func changed(reason string) error { return &ChangedError{Reason: reason} }

var (
	errGone = changed("the element is gone or has changed since the snapshot")
	errLeft = changed("the tab has left the page of the snapshot")
)

// resolver holds one attempt to follow a ref.
type resolver struct {
	*Snapshot
	tab   Tab
	ref   string
	entry entry
	// name is the entry's, normalized.
	name    string
	precise bool

	now pinchtab.Document
	// present says that PinchTab still has the ref's node, which may have left the page.
	present bool
	// live is that node's markup, and liveURL the address of its document.
	live      *dom.Node
	liveURL   string
	liveFrame pinchtab.FramePlace
	// box has a size only if the node is shown.
	box pinchtab.Box
	// watched is set once now is a later copy than box.
	watched bool

	pages map[string]*dom.Page
	// overBudget is set once a copy could not be read. It voids whatever was concluded.
	overBudget error
}

// Resolve follows a ref. cached is what Store.Find said. A precise resolution also
// works out where the element stands, which costs more. A ref that cannot be followed
// gives a *ChangedError, and a page that cannot be read dom.ErrTooComplex.
func (s *Snapshot) Resolve(ctx context.Context, tab Tab, ref string, cached, precise bool) (Target, error) {
	r := &resolver{Snapshot: s, tab: tab, precise: precise, pages: map[string]*dom.Page{}}
	r.ref, r.entry = s.lookup(ref)
	r.name = dom.Normalize(r.entry.Name)
	target, err := r.resolve(ctx, cached)
	if r.overBudget != nil {
		return Target{}, r.overBudget
	}
	if why, ok := errors.AsType[*ChangedError](err); ok {
		refused := &ChangedError{Reason: why.Reason, Role: r.entry.Role, Name: r.entry.Name}
		if errors.Is(err, errGone) {
			refused.NewName = r.newName()
		}
		return Target{}, refused
	}
	target.Page = r.now
	return target, err
}

// SameNode gives the ref's very node if that is still shown, whatever has changed around it.
// That is enough for a hover or a scroll, which act on no record, and for the rest of an action that has begun.
func (s *Snapshot) SameNode(ctx context.Context, tab Tab, ref string) (Target, bool) {
	r := &resolver{Snapshot: s, tab: tab}
	r.ref, r.entry = s.lookup(ref)
	if r.look(ctx, true) != nil || r.entry.Ref == "" || !r.box.Shown() {
		return Target{}, false
	}
	target := r.pin()
	target.Renamed, target.Page = true, r.now
	return target, true
}

func (r *resolver) resolve(ctx context.Context, cached bool) (Target, error) {
	if err := r.look(ctx, cached); err != nil {
		return Target{}, err
	}
	switch {
	case r.entry.Ref == "" && !r.unlisted:
		return Target{}, changed("the last snapshot or search has no element with that number")
	case r.after.URL == "":
		return Target{}, changed("the page could not be read when the snapshot was taken")
	case r.entry.Ref == "" && cached && !r.present:
		return Target{}, changed("the last snapshot has no element with that number, or it is gone")
	case r.after.FrameID != r.now.FrameID:
		return Target{}, changed("the snapshot was taken in another frame")
	case !samePath(r.before.URL, r.after.URL):
		return Target{}, errLeft
	case r.unchanged() && r.box.Shown() && r.resembles(r.liveName()) && !r.precise:
		return r.pin(), nil
	}
	if target, err := r.followNavigation(ctx); !errors.Is(err, errGone) {
		return target, err
	}
	if r.left() {
		return Target{}, errLeft
	}
	if r.placeholderRotated() {
		target := r.pin()
		target.Renamed = true
		return target, nil
	}
	if target, err := r.locate(ctx, r.entry.Role, r.name, r.byListing); !errors.Is(err, errUnplaced) {
		return target, err
	}
	target, err := r.fromNode(ctx)
	if live := r.liveName(); live != "" && live != r.name {
		target.Renamed = len(live) > len(r.name) || !r.unchanged()
	}
	return target, err
}

// left reports whether the tab's address has changed too much for the ref to mean anything.
func (r *resolver) left() bool {
	if r.after.URL == r.now.URL {
		return false
	}
	return !samePath(r.after.URL, r.now.URL) || !r.history.explainsQuery(r.ref, r.after.URL, r.now.URL) && !r.sameText(equal)
}

// addressParts finds an address's path, and the route that a single-page app keeps in the fragment.
var addressParts = regexp.MustCompile(`^([^?#]*)[^#]*(#!?/[^?]*)?`)

func samePath(a, b string) bool {
	return a == b || slices.Equal(addressParts.FindStringSubmatch(a)[1:], addressParts.FindStringSubmatch(b)[1:])
}

// lookup takes a control's own text, which filter=all lists after it, for the control.
func (s *Snapshot) lookup(ref string) (string, entry) {
	i := slices.IndexFunc(s.entries, func(e entry) bool { return e.Ref == ref })
	if i < 0 {
		return ref, entry{}
	}
	if i > 0 && s.ordered && s.entries[i].Role == "StaticText" {
		owner := s.entries[i-1]
		if owner.Name == s.entries[i].Name && (owner.Role == "button" || owner.Role == "link") {
			return owner.Ref, owner
		}
	}
	return ref, s.entries[i]
}

// look reads the page and the node at once, since each read is a round trip to Chrome.
func (r *resolver) look(ctx context.Context, cached bool) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		r.now, err = r.tab.Document(ctx)
		return err
	})
	if cached {
		reads.Go(func() (err error) {
			r.box, err = r.tab.Box(ctx, pinchtab.Pin(r.ref))
			return unlessNoElement(err)
		})
		reads.Go(func() error {
			markup, err := r.tab.Markup(ctx, pinchtab.Pin(r.ref))
			r.present, r.live, r.liveURL, r.liveFrame = err == nil, dom.ParseElement(markup.HTML), markup.URL, markup.InFrame
			return unlessNoElement(err)
		})
	}
	return reads.Wait()
}

func unlessNoElement(err error) error {
	if pinchtab.NoElement(err) {
		return nil
	}
	return err
}

// page gives an empty page for one that is over the budget.
func (r *resolver) page(doc pinchtab.Document) *dom.Page {
	if r.pages[doc.HTML] == nil && r.overBudget == nil {
		r.pages[doc.HTML], r.overBudget = dom.Parse(doc.HTML)
	}
	if r.overBudget != nil {
		return &dom.Page{}
	}
	return r.pages[doc.HTML]
}

func (r *resolver) candidates(doc pinchtab.Document, role, name string) candidates {
	found, err := r.page(doc).Candidates(role, name)
	if err != nil {
		r.overBudget = err
	}
	return found
}

// advance makes a later copy the current one, and lets go of the one before.
func (r *resolver) advance(doc pinchtab.Document) {
	if doc.HTML != r.now.HTML {
		delete(r.pages, r.now.HTML)
	}
	r.now, r.watched = doc, true
}

// unchanged reports that not a byte of the page has changed.
func (r *resolver) unchanged() bool { return r.now == r.after && r.before == r.after }

func equal(a, b string) bool { return a == b }

// sameText reports that the page reads as it did, under a way of comparing words.
func (r *resolver) sameText(same func(a, b string) bool) bool {
	if r.unchanged() {
		return true
	}
	now := r.page(r.now).Words
	return slices.EqualFunc(r.page(r.before).Words, now, same) && slices.EqualFunc(r.page(r.after).Words, now, same)
}

// pin aims at the ref's own node.
func (r *resolver) pin() Target {
	return Target{
		Selector: pinchtab.Pin(r.ref), Role: r.entry.Role, Name: r.entry.Name, URL: r.liveURL, Element: r.live.Describe(),
		Place: fmt.Sprintf("%d/%s", r.serial, r.ref), InFrame: r.liveFrame,
		InTopFrame: r.precise && r.liveFrame.ID == "" && r.now.FrameID == "" && r.liveURL == r.now.URL && (slices.Contains(r.topFields, r.ref) || !r.page(r.now).HasFrames()),
	}
}
