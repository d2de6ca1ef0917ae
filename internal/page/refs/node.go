package refs

import (
	"context"
	"errors"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// fromNode starts from the ref's node, for a ref that its name cannot place. Same-name elements may be
// hidden or missing from the snapshot, or it may be in a frame or a shadow root, or not be a control.
func (r *resolver) fromNode(ctx context.Context) (Target, error) {
	twin := r.twin()
	if twin == nil {
		if r.present && r.unseenNodeIsSame() {
			return r.pin(), nil
		}
		return Target{}, errGone
	}
	name := twin.Name()
	if (r.entry.Ref == "" || !r.resembles(name)) && !r.sameText(equal) {
		return Target{}, errGone
	}
	if target, err := r.locate(ctx, twin.Role, name, r.byMarkup); !errors.Is(err, errUnplaced) {
		return target, err
	}
	before, after, now := r.candidates(r.before, twin.Role, name), r.candidates(r.after, twin.Role, name), r.candidates(r.now, twin.Role, name)
	if before.equal(now) && after.equal(now) {
		return r.pin(), nil
	}
	// The node's markup has changed, as when a form enables its button, so only its position is left to go by.
	if index := now.only(r.looksLikeNode); index >= 0 && len(after) == len(now) {
		return r.followAfterAction(ctx, search{then: after, now: now, index: index})
	}
	return Target{}, errGone
}

// twin returns an element of the page that has the node's markup, or nil.
func (r *resolver) twin() *dom.Node {
	if r.live == nil || r.liveFrame.ID != "" || r.liveURL != r.now.URL || r.live.IsContainer() {
		return nil
	}
	for _, n := range r.page(r.now).ByRole(r.live.Role) {
		if n.LooksLike(r.live) {
			return n
		}
	}
	return nil
}

// unseenNodeIsSame judges a node that the page's HTML does not show as a control.
func (r *resolver) unseenNodeIsSame() bool {
	switch {
	case pinchtab.IsControl(r.entry.Role):
		return r.resembles(r.liveName()) && (r.box.Shown() || r.sameText(equal))
	case r.sameText(equal):
		return true
	case r.live == nil || !r.box.Shown():
		return false
	case r.name != "":
		_, n := r.ordinal(func(name string) bool { return name == r.name })
		return n == 1 && dom.Normalize(r.live.TextContent()) == r.name
	}
	return dom.Digits(r.live.TextContent()) == "" && r.sameText(func(a, b string) bool { return a == b || dom.IsNumeric(a) && dom.IsNumeric(b) })
}

// liveName is the node's name if its own markup tells it, and otherwise "".
func (r *resolver) liveName() string {
	n := r.live
	if n == nil || n.Has("aria-labelledby") || n.Hidden() {
		return ""
	}
	if n.Has("aria-label") || (n.Role == "button" || n.Role == "link") && (n.Tag != "input" || n.Has("value")) {
		return n.Name()
	}
	return ""
}

// newName is what the node is called now, or "" if it is gone or has kept its name.
func (r *resolver) newName() string {
	const maxNewName = 300
	twin := r.twin()
	if twin == nil || !r.box.Shown() || r.entry.Ref == "" || twin.Name() == r.name {
		return ""
	}
	// If the snapshot's name was never in the markup, a style sheet may be all that differs.
	if len(r.candidates(r.after, twin.Role, r.name)) == 0 && r.resembles(twin.Name()) {
		return ""
	}
	if caption := twin.Caption(); len(caption) <= maxNewName {
		return caption
	}
	return "" // cutting it could cut a secret, which would then escape masking
}

// resembles reports whether the node can still be the snapshot's entry, given a name from its markup.
// A style sheet can add to a name or hide part of it, but never changes its numbers. So can the
// browser, for a part of one of its own controls, such as a date's month.
func (r *resolver) resembles(name string) bool {
	if name == "" || name == r.name || r.entry.Ref == "" {
		return r.present
	}
	styled := r.live != nil && (r.live.Has("pseudo") || r.live.Has("class") || r.live.HasChildren())
	return styled && dom.Digits(name) == dom.Digits(r.name) && Resembles(name, r.name)
}

// Resembles reports whether the shorter text is the longer one with characters left out.
func Resembles(one, other string) bool {
	a, b := []rune(one), []rune(other)
	return isSubsequence(a, b) || isSubsequence(b, a)
}

func isSubsequence[T comparable](part, whole []T) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}
