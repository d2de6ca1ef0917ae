package refs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/sync/errgroup"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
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
	Element

	// The rest is only sure to be set for a precise resolution.

	// Path selects it by its place in the document, if it has one there.
	Path string
	// InTopFrame is set if it is known not to be inside a frame.
	InTopFrame bool
	// Place tells it from every other element while the page stays as it is.
	Place string

	// Page is the copy in which it was found.
	Page pinchtab.Document
}

// ChangedError says why a ref cannot be followed.
type ChangedError struct {
	Reason string
	// Role and Name are as the snapshot gave them.
	Role, Name string
}

func (e *ChangedError) Error() string { return e.Reason }

func changed(reason string) error { return &ChangedError{Reason: reason} }

var errGone = changed("the element is gone or has changed since the snapshot")

// resolver holds one attempt to follow a ref.
type resolver struct {
	*Snapshot
	tab     Tab
	ref     string
	entry   entry
	precise bool

	now pinchtab.Document
	// present says that PinchTab still has the ref's node, which may have left
	// the page. live is its markup, and box has a size only if it is shown.
	present bool
	live    *html.Node
	liveURL string
	box     pinchtab.Box
	// watched is set once now is a later copy than box.
	watched bool

	pages map[string]*page
}

// Resolve follows a ref. cached is what Store.Find said. A precise resolution
// also works out where the element stands, which costs more.
func (s *Snapshot) Resolve(ctx context.Context, tab Tab, ref string, cached, precise bool) (Target, error) {
	r := &resolver{Snapshot: s, tab: tab, precise: precise, pages: map[string]*page{}}
	r.ref, r.entry = s.lookup(ref)
	target, err := r.resolve(ctx, cached)
	if why, ok := errors.AsType[*ChangedError](err); ok {
		return Target{}, &ChangedError{why.Reason, r.entry.Role, r.entry.Name}
	}
	target.Page = r.now
	return target, err
}

func (r *resolver) resolve(ctx context.Context, cached bool) (Target, error) {
	s := r.Snapshot
	if err := r.look(ctx, cached); err != nil {
		return Target{}, err
	}
	switch {
	case r.entry.Ref == "" && !s.unlisted:
		return Target{}, changed("the last snapshot or search has no element with that number")
	case s.after.URL == "":
		return Target{}, changed("the page could not be read when the snapshot was taken")
	case r.entry.Ref == "" && cached && !r.present:
		return Target{}, changed("the last snapshot has no element with that number, or it is gone")
	case s.after.FrameID != r.now.FrameID:
		return Target{}, changed("the snapshot was taken in another frame")
	case !samePath(s.before.URL, s.after.URL) || !samePath(s.after.URL, r.now.URL),
		s.after.URL != r.now.URL && s.doings.url != r.now.URL && !r.sameText(equal):
		return Target{}, changed("the tab has left the page of the snapshot")
	}
	if r.still() && r.box.Shown() && r.resembles(r.liveName()) && !r.precise {
		return r.pin(), nil
	}
	if r.hintRotated() {
		target := r.pin()
		target.Renamed = true
		return target, nil
	}
	if target, placed, err := r.locate(ctx, r.entry.Role, squeeze(r.entry.Name), r.byListing); placed {
		return target, err
	}
	target, err := r.fromNode(ctx)
	if live := r.liveName(); live != "" && live != squeeze(r.entry.Name) {
		target.Renamed = len(live) > len(squeeze(r.entry.Name)) || !r.still()
	}
	return target, err
}

// lookup takes a control's own text, which filter=all lists after it, for the control.
func (s *Snapshot) lookup(ref string) (string, entry) {
	i := slices.IndexFunc(s.entries, func(e entry) bool { return e.Ref == ref })
	if i < 0 {
		return ref, entry{}
	}
	if number, _ := strconv.Atoi(ref[min(1, len(ref)):]); i > 0 && s.entries[i].Role == "StaticText" {
		owner := s.entries[i-1]
		if owner.Ref == "e"+strconv.Itoa(number-1) && owner.Name == s.entries[i].Name && (owner.Role == "button" || owner.Role == "link") {
			return owner.Ref, owner
		}
	}
	return ref, s.entries[i]
}

func samePath(a, b string) bool {
	cut := func(address string) string {
		if i := strings.IndexAny(address, "?#"); i >= 0 {
			return address[:i]
		}
		return address
	}
	return cut(a) == cut(b)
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
			r.present, r.live, r.liveURL = err == nil, parseElement(markup.HTML), markup.URL
			return unlessNoElement(err)
		})
	}
	err := reads.Wait()
	if _, open := errors.AsType[*pinchtab.DialogError](err); open {
		return changed("a dialog is open; accept or dismiss it first")
	}
	return err
}

func unlessNoElement(err error) error {
	if pinchtab.NoElement(err) {
		return nil
	}
	return err
}

func (r *resolver) page(doc pinchtab.Document) *page {
	if r.pages[doc.HTML] == nil {
		r.pages[doc.HTML] = parsePage(doc.HTML)
	}
	return r.pages[doc.HTML]
}

// still reports that not a byte of the page has changed.
func (r *resolver) still() bool { return r.now == r.after && r.before == r.after }

func equal(a, b string) bool { return a == b }

// sameText reports that the page reads as it did, under a way of comparing words.
func (r *resolver) sameText(same func(a, b string) bool) bool {
	now := r.page(r.now).words
	return r.still() || slices.EqualFunc(r.page(r.before).words, now, same) && slices.EqualFunc(r.page(r.after).words, now, same)
}

// liveName is the node's name as far as its own markup tells.
func (r *resolver) liveName() string {
	if r.live == nil || has(r.live, "aria-labelledby") {
		return ""
	}
	role := roleOf(r.live)
	alone := indexTree(r.live, 0)
	if nodes := alone.byRole[role]; len(nodes) > 0 && (role == "button" || role == "link" || has(r.live, "aria-label")) {
		if r.live.Data != "input" || has(r.live, "value") || has(r.live, "aria-label") {
			return strings.Join(alone.name(nodes[0]), "")
		}
	}
	return ""
}

// resembles reports whether the node can still be the entry, given a name
// worked out from markup. Style sheets can add to a name or hide part of it,
// so a styled node may differ by that much, but never in its numbers.
func (r *resolver) resembles(name string) bool {
	listed := squeeze(r.entry.Name)
	if name == "" || name == listed || r.entry.Ref == "" {
		return r.present
	}
	styled := r.live != nil && (has(r.live, "class") || r.live.FirstChild != r.live.LastChild || r.live.FirstChild != nil && r.live.FirstChild.Type == html.ElementNode)
	return styled && digits(name) == digits(listed) && within([]rune(name), []rune(listed))
}

func (r *resolver) pin() Target {
	t := Target{
		Selector: pinchtab.Pin(r.ref), Role: r.entry.Role, Name: r.entry.Name, URL: r.liveURL,
		Place: fmt.Sprintf("%d/%s", r.serial, r.ref),
	}
	if r.live != nil {
		t.Element = describe(r.live)
	}
	t.InTopFrame = r.precise && r.now.FrameID == "" && !r.page(r.now).hasFrames() && r.liveURL == r.now.URL
	return t
}

// fromNode handles a ref that its name cannot place: namesakes are hidden or
// were left out of the snapshot, or it is in a frame or a shadow root, or it is
// not a control. It can then only vouch for the very same node.
func (r *resolver) fromNode(ctx context.Context) (Target, error) {
	if !r.present {
		return Target{}, errGone
	}
	twin := r.twinInPage()
	if twin == nil {
		if r.outsideIsSame() {
			return r.pin(), nil
		}
		return Target{}, errGone
	}
	name := strings.Join(r.page(r.now).name(twin), "")
	if r.entry.Ref != "" && r.resembles(name) || r.sameText(equal) {
		if target, placed, err := r.locate(ctx, twin.role, name, r.byMarkup); placed {
			return target, err
		}
		if before, after, now := r.families(twin.role, name); before.equal(now) && after.equal(now) {
			return r.pin(), nil
		}
	}
	return Target{}, errGone
}

// twinInPage returns an element that has, or had, the node's markup.
func (r *resolver) twinInPage() *node {
	if r.live == nil || r.liveURL != r.now.URL {
		return nil
	}
	for _, n := range r.page(r.now).byRole[roleOf(r.live)] {
		if !slices.Contains(rowRoles, n.role) && sameMarkup(n.html, r.live) {
			return n
		}
	}
	return nil
}

// outsideIsSame judges a node that the page's HTML does not show as a control.
func (r *resolver) outsideIsSame() bool {
	if pinchtab.IsControl(r.entry.Role) {
		return r.resembles(r.liveName()) && (r.box.Shown() || r.sameText(equal))
	}
	if r.sameText(equal) {
		return true
	}
	if r.live == nil || !r.box.Shown() {
		return false
	}
	text := textContent(r.live)
	if r.entry.Name != "" {
		_, namesakes := r.ordinal(func(name string) bool { return name == squeeze(r.entry.Name) })
		return namesakes == 1 && squeeze(text) == squeeze(r.entry.Name)
	}
	return digits(text) == "" && r.sameText(func(a, b string) bool { return a == b || numeric(a) && numeric(b) })
}
