package refs

import (
	"context"
	"errors"
	"slices"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// families returns an element's family in each copy of the page.
func (r *resolver) families(role, name string) (before, after, now family) {
	return r.page(r.before).family(role, name), r.page(r.after).family(role, name), r.page(r.now).family(role, name)
}

// ordinal says that the ref is the k-th of n entries with its role and a name that fits.
func (r *resolver) ordinal(fits func(name string) bool) (k, n int) {
	for _, e := range r.entries {
		if e.Role == r.entry.Role && fits(squeeze(e.Name)) {
			if e.Ref == r.ref {
				k = n
			}
			n++
		}
	}
	return k, n
}

// A placer says which member of each kept family the ref stood for, or -1.
type placer func(before, after family) (i, j int)

// byListing takes the k-th of n namesakes, if the page has exactly n too.
func (r *resolver) byListing(before, after family) (i, j int) {
	if r.entry.Ref == "" || r.present && !samePath(r.liveURL, r.now.URL) {
		return -1, -1
	}
	name := squeeze(r.entry.Name)
	k, n := r.ordinal(func(other string) bool { return other == name })
	if n > 1 && !r.unlisted {
		return -1, -1 // a search reads a list that may be older than the kept copies
	}
	named := func(m member) bool { return m.name == name }
	if i, j = before.nth(k, n, named), after.nth(k, n, named); i >= 0 || j >= 0 {
		return i, j
	}
	// A name that ticks may have shown the snapshot a value that neither copy has.
	k, n = r.ordinal(func(other string) bool { return shape(other) == shape(name) })
	if len(before) == n && len(after) == n && before[k].name != after[k].name {
		return k, k
	}
	return -1, -1
}

func (r *resolver) byMarkup(before, after family) (i, j int) {
	same := func(m member) bool { return sameMarkup(m.html, r.live) }
	return before.only(same), after.only(same)
}

// search is what is known of one element across the copies of the page.
type search struct {
	role, name string
	// then[index] is the element in the latest copy that shows it, and seen is its identity in each.
	then  family
	index int
	seen  [][]string
	now   family
}

// locate finds the element by its identity. placed is false if the kept copies
// do not show which element the ref stood for.
func (r *resolver) locate(ctx context.Context, role, name string, place placer) (target Target, placed bool, err error) {
	before, after, now := r.families(role, name)
	i, j := place(before, after)
	s := search{role: role, name: name, then: after, index: j, now: now}
	switch {
	case i < 0 && j < 0:
		return Target{}, false, nil
	case j < 0:
		s.then, s.index = before, i
	case i >= 0 && !before[i].is(after[j]):
		if before.follow(i, after) != j {
			if before.followLoosely(i, after) != j {
				return Target{}, true, changed("the page was changing while the snapshot was taken")
			}
			s.then, s.index = before, i
			target, err = r.followLive(ctx, s)
			return target, true, err
		}
		s.seen = append(s.seen, before[i].identity())
	}
	was := s.then[s.index]
	s.seen = append(s.seen, was.identity())

	found := now.only(was.is)
	steady := len(s.seen) == 1 && s.then.equal(now)
	switch {
	case steady && found < 0 && (r.box.Shown() || r.still()):
		found = s.index // identical rows, none of which has moved
	case len(s.seen) > 1 || found < 0 || s.then.only(was.is) < 0:
		target, err = r.followDrift(ctx, s)
		return target, true, err
	}
	delete(r.drifts, driftKey(role, name))
	same := steady && r.box.Shown() && !r.precise && r.resembles(r.liveName())
	if target, err = r.aim(ctx, now[found].node, same, true); !steady && len(now) > 1 && target.Path != "" {
		target.Selector = target.Path // namesakes that lie on one another cannot be told apart by their box
	}
	return target, true, err
}

// aim pins the ref if n is its very node, which no change of the page can then
// redirect. Otherwise it goes by n's place.
func (r *resolver) aim(ctx context.Context, n *node, same, steadyText bool) (Target, error) {
	path := r.page(r.now).path(n, steadyText)
	var box pinchtab.Box
	if !same && path != "" {
		var err error
		if box, err = r.tab.Box(ctx, path); pinchtab.NoElement(err) {
			path = "" // the page has moved on, or its DOM is not what its HTML parses to
		} else if err != nil {
			return Target{}, err
		}
		if r.watched && box != r.box && r.box.Shown() {
			// Live text moves what stands beside it.
			if r.box, err = r.tab.Box(ctx, pinchtab.Pin(r.ref)); unlessNoElement(err) != nil {
				return Target{}, err
			}
		}
		// Stacked cards share a box, so the markup must agree too, as far as it stands still.
		same = r.box.Shown() && box == r.box && r.live != nil && slices.Equal(n.html.Attr, r.live.Attr) && (!steadyText || sameMarkup(n.html, r.live))
	}
	target := r.pin()
	switch {
	case same:
	case path == "" && r.still() && r.resembles(r.liveName()):
		return target, nil
	case path == "":
		return Target{}, errGone
	case r.now.URL != r.after.URL:
		// With another query the same words may be about another record.
		return Target{}, changed("the tab has left the page of the snapshot")
	default:
		target.Selector, target.Recovered, target.Element = path, box.Shown() || !r.still(), describe(n.html)
	}
	if path != "" {
		target.Path, target.Place, target.URL, target.InTopFrame = path, r.page(r.now).path(n, false), r.now.URL, r.now.FrameID == ""
	}
	return target, nil
}

// followDrift accepts an element whose words have changed, if that is the agent's
// own doing or if each changed word is seen to keep changing, as a clock does.
func (r *resolver) followDrift(ctx context.Context, s search) (Target, error) {
	was, alone := s.then[s.index], len(s.then) == 1 && len(s.now) == 1
	found := s.then.follow(s.index, s.now)
	own := found
	if own < 0 {
		own = s.then.followLoosely(s.index, s.now)
	}
	if alone {
		own = 0
	}
	if own >= 0 && r.box.Shown() && len(s.seen) == 1 && r.doings.explain(r.ref, was, s.now[own], alone) {
		if target, err := r.sameNodeOnly(ctx, s.now[own].node); err == nil {
			return target, nil
		}
	}
	if found < 0 {
		return r.followLive(ctx, s)
	}
	words := was.identity()
	s.seen = append(s.seen, s.now[found].identity())
	numbersOnly := !slices.ContainsFunc(s.seen, func(seen []string) bool {
		return slices.ContainsFunc(changes(seen, words), func(i int) bool { return !numeric(words[i]) || !numeric(seen[i]) })
	})
	if !numbersOnly && alone {
		return r.followLive(ctx, s)
	}
	n, err := r.watch(ctx, s, found)
	switch {
	case errors.Is(err, errReshaped):
		return r.followLive(ctx, s)
	case err != nil:
		return Target{}, err
	case !numbersOnly:
		return r.sameNodeOnly(ctx, n)
	}
	return r.aim(ctx, n, false, false)
}

func (r *resolver) sameNodeOnly(ctx context.Context, n *node) (Target, error) {
	target, err := r.aim(ctx, n, false, false)
	if err == nil && target.Selector != pinchtab.Pin(r.ref) {
		return Target{}, errGone
	}
	return target, err
}
