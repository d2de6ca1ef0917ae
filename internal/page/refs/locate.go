package refs

import (
	"context"
	"errors"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// search is one element across the copies of the page. then[index] is what the agent saw.
type search struct {
	role, name string
	then, now  candidates
	index      int
}

// A placer says which candidate of each kept copy the ref stood for, or -1.
type placer func(before, after candidates) (i, j int)

// errUnplaced means that the kept copies do not show which element a ref stood for.
var errUnplaced = errors.New("the ref has no place in the page")

// locate finds the element by its identity.
func (r *resolver) locate(ctx context.Context, role, name string, place placer) (Target, error) {
	before, after := r.candidates(r.before, role, name), r.candidates(r.after, role, name)
	i, j := place(before, after)
	s := search{role: role, name: name, then: after, index: j, now: r.candidates(r.now, role, name)}
	switch {
	case i < 0 && j < 0:
		return Target{}, errUnplaced
	case j < 0:
		s.then, s.index = before, i
	case i >= 0 && !before[i].Equal(after[j]):
		if before.follow(i, after) != j {
			return Target{}, changed("the page was changing while the snapshot was taken")
		}
		s.then, s.index = before, i // the agent may have seen either, so every change since the first counts
	}

	was, steady := s.then[s.index], s.then.equal(s.now)
	found := s.now.only(was.Equal)
	switch {
	case steady && r.box.Shown() && !r.precise && r.resembles(r.liveName()):
		return r.pin(), nil
	case steady && (found >= 0 || r.box.Shown() || r.unchanged()):
		return r.aim(ctx, s.now[s.index].Node, true)
	case found >= 0 && s.then.only(was.Equal) >= 0:
		target, err := r.aim(ctx, s.now[found].Node, true)
		if len(s.now) > 1 && target.Path != "" {
			target.Selector = target.Path // elements that lie on one another cannot be told apart by their box
		}
		return target, err
	}
	if target, err := r.followAfterAction(ctx, s); !errors.Is(err, errGone) {
		return target, err
	}
	return r.followVolatile(ctx, s)
}

// followAfterAction accepts the very same node, if the agent's own actions explain what has changed around it.
func (r *resolver) followAfterAction(ctx context.Context, s search) (Target, error) {
	was, found := s.then[s.index], 0
	lone := len(s.then) == 1 && len(s.now) == 1
	if !lone {
		found = s.then.follow(s.index, s.now)
	}
	if found < 0 || !r.box.Shown() || !r.keepsIDs(was) || was.Name != s.now[found].Name {
		return Target{}, errGone
	}
	now := s.now[found]
	if lone && !was.InRow {
		if !r.history.explainsCard(r.ref, was, now) {
			return Target{}, errGone
		}
	} else if !s.then.keepsRow(s.index, now) || !r.history.explainsRow(was, now) {
		return Target{}, errGone
	}
	return r.aimAtSameNode(ctx, now.Node)
}

// keepsIDs reports whether the node still has the id attributes that it had.
func (r *resolver) keepsIDs(was dom.Identity) bool {
	return r.live != nil && len(without(was.IDs(), r.live.IDs())) == 0
}

// byListing takes the k-th of n same-name elements in the snapshot, if the page has exactly n too.
func (r *resolver) byListing(before, after candidates) (i, j int) {
	if r.entry.Ref == "" || r.liveFrame.ID != "" || r.present && !samePath(r.liveURL, r.now.URL) {
		return -1, -1
	}
	k, n := r.ordinal(func(name string) bool { return name == r.name })
	if n > 1 && !r.ordered {
		return -1, -1
	}
	named := func(id dom.Identity) bool { return id.Name == r.name }
	if i, j = before.nth(k, n, named), after.nth(k, n, named); i >= 0 || j >= 0 {
		return i, j
	}
	// A name that counts down may have shown the snapshot a value that neither copy has.
	wanted := dom.WithoutNumbers(r.name)
	k, n = r.ordinal(func(name string) bool { return dom.WithoutNumbers(name) == wanted })
	if (n == 1 || r.ordered) && len(before) == n && len(after) == n && before[k].Name != after[k].Name {
		return k, k
	}
	return -1, -1
}

func (r *resolver) byMarkup(before, after candidates) (i, j int) {
	return before.only(r.looksLikeNode), after.only(r.looksLikeNode)
}

func (r *resolver) looksLikeNode(id dom.Identity) bool { return id.LooksLike(r.live) }

// ordinal says that the ref is the k-th of n entries with its role and a name that fits.
func (r *resolver) ordinal(fits func(name string) bool) (k, n int) {
	for _, e := range r.entries {
		if e.Role == r.entry.Role && fits(dom.Normalize(e.Name)) {
			if e.Ref == r.ref {
				k = n
			}
			n++
		}
	}
	return k, n
}

// aim pins the ref if n is its very node, since no change of the page can redirect
// that. Otherwise it selects n by its position. steadyText says that n's text stands still.
func (r *resolver) aim(ctx context.Context, n *dom.Node, steadyText bool) (Target, error) {
	path := n.Position()
	if steadyText {
		path = n.GuardedPosition()
	}
	var box pinchtab.Box
	var err error
	if path != "" {
		if box, err = r.tab.Box(ctx, path); pinchtab.NoElement(err) {
			path = "" // the page has moved on, or its DOM is not what its HTML says
		} else if err != nil {
			return Target{}, err
		}
	}
	if path != "" && r.watched && box != r.box && r.box.Shown() {
		// Volatile text moves what stands beside it.
		if r.box, err = r.tab.Box(ctx, pinchtab.Pin(r.ref)); unlessNoElement(err) != nil {
			return Target{}, err
		}
	}
	target := r.pin()
	switch {
	case path == "" && r.unchanged() && r.resembles(r.liveName()):
		return target, nil
	case path == "":
		return Target{}, errGone
	case r.box.Shown() && box == r.box && r.live != nil && n.StartTag == r.live.StartTag && (!steadyText || n.LooksLike(r.live)):
		// The very same node. Stacked cards share a box, which is why the markup must agree too.
	case r.now.URL != r.after.URL:
		return Target{}, errGone // at another address the same words may be about another record
	default:
		target.Selector, target.Recovered, target.Element = path, box.Shown() || !r.unchanged(), n.Describe()
	}
	target.Path, target.Place, target.URL, target.InTopFrame = path, n.Position(), r.now.URL, r.now.FrameID == ""
	return target, nil
}

func (r *resolver) aimAtSameNode(ctx context.Context, n *dom.Node) (Target, error) {
	target, err := r.aim(ctx, n, false)
	if err == nil && target.Selector != pinchtab.Pin(r.ref) {
		return Target{}, errGone
	}
	return target, err
}
