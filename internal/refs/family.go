package refs

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	// maxNearby is the most text that still reads as one card around a control.
	maxNearby = 60
	maxTitle  = 32
)

// member is an element with its identity: its name, the headings over it, and its context.
type member struct {
	*node
	name                   string
	words, titles, context []string
	// near is how many of the titles' words belong to a heading that stands for its context.
	near int
	// loose is set if the context is only prose that stands near it.
	loose bool
}

func (m member) is(other member) bool {
	return slices.Equal(m.words, other.words) && slices.Equal(m.context, other.context) && slices.Equal(m.titles, other.titles)
}

func (m member) identity() []string { return slices.Concat(m.words, m.titles, m.context) }

func (m member) length() int { return len(m.words) + len(m.titles) + len(m.context) }

// family is the elements of a page that could be taken for one another: those
// with the same role, and the same name but for its numbers.
type family []member

// family gives each member what tells it from the others.
func (p *page) family(role, name string) family {
	f, wanted := make(family, 0, len(p.byRole[role])), shape(name)
	for _, n := range p.byRole[role] {
		// Cells can nest a whole page, so a name that is far too long is not even joined.
		if words := p.name(n); len(words) <= 2*len(name)+1 {
			if joined := strings.Join(words, ""); shape(joined) == wanted {
				f = append(f, member{node: n, name: joined, words: words})
			}
		}
	}
	for i := range f {
		m := &f[i]
		m.context = p.context(f, i)
		m.titles, m.near = p.titles(f, i)
		if m.loose = m.context == nil && len(f) == 1; m.loose {
			m.context = p.nearbyProse(m.node)
		}
	}
	return f
}

// context is the text of the nearest row, list item, article or dialog that says
// more than the element does. Failing that it is the largest part of the page without a namesake.
func (p *page) context(f family, i int) []string {
	n := f[i].node
	shared := func(ancestor *node) bool {
		return i > 0 && ancestor.holds(f[i-1].node) || i+1 < len(f) && ancestor.holds(f[i+1].node)
	}
	own := n
	for ancestor := n.parent; ancestor != nil && !shared(ancestor); ancestor = ancestor.parent {
		if slices.Contains(rowRoles, ancestor.role) && ancestor.to-ancestor.from > n.to-n.from {
			return p.text(ancestor)
		}
		own = ancestor
	}
	if len(f) > 1 && own.to-own.from > n.to-n.from {
		return p.text(own)
	}
	return nil
}

// titles are the headings over an element, from the nearest up. One in a
// namesake's card, or a minor one in a sidebar or another row, is not over it, unless
// the element has nothing else to go by. A count in brackets is left out.
func (p *page) titles(f family, i int) (words []string, near int) {
	n := f[i].node
	foreign := func(heading *node) bool {
		for part := heading.parent; part != nil && !part.holds(n); part = part.parent {
			aside := part.html.DataAtom == atom.Aside || part.html.DataAtom == atom.Nav || slices.Contains(rowRoles, part.role)
			if aside && level(heading.html) > 1 || i > 0 && part.holds(f[i-1].node) {
				return true
			}
		}
		return false
	}
	for heading := n.heading; heading != nil; heading = heading.above {
		if own := heading == n.heading && f[i].context == nil; own || !foreign(heading) {
			text := p.text(heading)
			if end := len(text); end > 3 && text[end-3] == "(" && isCount(text[end-2]) && text[end-1] == ")" {
				text = text[:end-3]
			}
			if words = append(words, text[:min(len(text), maxTitle)]...); own {
				near = len(words)
			}
		}
	}
	return words, near
}

func (p *page) nearbyProse(n *node) []string {
	for card := n.parent; card != nil && card.to-card.from <= maxNearby; card = card.parent {
		if tag := card.html.DataAtom; tag == atom.Body || tag == atom.Main {
			break
		}
		var prose []string
		for i := card.from; i < card.to; i++ {
			if p.prose[i] {
				prose = append(prose, p.words[i])
			}
		}
		if len(prose) > 0 {
			return prose
		}
	}
	return nil
}

func (f family) equal(other family) bool { return slices.EqualFunc(f, other, member.is) }

// only returns the index of the one member that fits, or -1.
func (f family) only(fits func(member) bool) int {
	i := slices.IndexFunc(f, fits)
	if i < 0 || slices.ContainsFunc(f[i+1:], fits) {
		return -1
	}
	return i
}

// nth returns the index of the member that is the k-th of exactly n that fit, or -1.
func (f family) nth(k, n int, fits func(member) bool) int {
	found, count := -1, 0
	for i, m := range f {
		if fits(m) {
			if count == k {
				found = i
			}
			count++
		}
	}
	if count != n {
		return -1
	}
	return found
}

// follow finds what f[i] has become in a later family, when some of its words
// have changed: the member that differs least, if the words that stayed single
// it out both then and now. It returns -1 otherwise.
func (f family) follow(i int, later family) int {
	was := f[i].identity()
	best, least := -1, len(was)+1
	for j, m := range later {
		if m.length() != len(was) {
			continue
		}
		if differing := len(changes(was, m.identity())); differing < least {
			best, least = j, differing
		}
	}
	if best < 0 {
		return -1
	}
	now := later[best].identity()
	anchored := func(m member) bool {
		return m.length() == len(was) && agreesWhereStable(m.identity(), was, now)
	}
	if f.only(anchored) != i || later.only(anchored) != best {
		return -1
	}
	return best
}

// changes lists the positions at which two equally long texts differ.
func changes[T comparable](a, b []T) []int {
	var positions []int
	for i := range a {
		if a[i] != b[i] {
			positions = append(positions, i)
		}
	}
	return positions
}

func agreesWhereStable(words, was, now []string) bool {
	for i := range words {
		if was[i] == now[i] && words[i] != was[i] {
			return false
		}
	}
	return true
}
