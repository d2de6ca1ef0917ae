package dom

import "slices"

const (
	// maxCardWords is the most text that still reads as one card around a control.
	maxCardWords    = 60
	maxHeadingWords = 32
	// maxSteps bounds the words and ancestors that one search for candidates may visit.
	maxSteps = 2 << 20
)

var fieldRoles = slices.Concat(namedByLabel, []string{"checkbox", "radio", "switch", "Date", "InputTime", "DateTime"})

// Identity is an element with what tells it from others: its name and the text around it.
type Identity struct {
	*Node
	// Name is NameWords in the form that Normalize gives.
	Name      string
	NameWords []string
	// Card is its row, card or dialog, or else the smallest part of the page with prose beside it. It may be nil.
	Card *Node
	// Context is the text of that row, card or dialog. Without one, it is its nearest heading and that prose.
	Context []string
	// Headings are the words of all headings over it, from the nearest up.
	Headings []string
	// InRow is set if the context is a table row, a list item or an article, and so stands for a record.
	InRow bool
}

// Equal compares the words of two identities.
func (id Identity) Equal(other Identity) bool {
	return slices.Equal(id.NameWords, other.NameWords) && slices.Equal(id.Context, other.Context) && slices.Equal(id.Headings, other.Headings)
}

// Words lists all the words of an identity.
func (id Identity) Words() []string { return slices.Concat(id.NameWords, id.Headings, id.Context) }

// Lead is the prose that opens the element's card, before the first field of its form or card. That is
// where a page names a record, whereas a hint, an error or a summary follows the fields that it is about.
func (id Identity) Lead() []string {
	if id.Card == nil {
		return nil
	}
	end, form := id.Card.to, id.Form()
	for _, n := range id.page.Nodes {
		if slices.Contains(fieldRoles, n.Role) && !n.Hidden() && (id.Card.Holds(n) || form != nil && n.Form() == form) {
			end = min(end, n.from)
			break
		}
	}
	return id.page.proseIn(id.Card.from, end)
}

// InSameCard returns now, a later copy of the element, with the part of its page for a Card that id has.
func (id Identity) InSameCard(now Identity) Identity {
	if id.Card != nil {
		now.Card = now.Node
		for n := id.Node; n != id.Card && now.Card.parent != nil; n = n.parent {
			now.Card = now.Card.parent
		}
	}
	return now
}

// Prose is the text of the element's card outside its controls.
func (id Identity) Prose() []string {
	if id.Card == nil {
		return nil
	}
	return id.page.proseIn(id.Card.from, id.Card.to)
}

func (p *Page) proseIn(from, to int) (prose []string) {
	for i := from; i < to; i++ {
		if p.prose[i] {
			prose = append(prose, p.Words[i])
		}
	}
	return prose
}

// Candidates lists the elements that could be taken for one another: those with
// a role, and with a normalized name but for its numbers. It fails only with ErrTooComplex.
func (p *Page) Candidates(role, name string) ([]Identity, error) {
	var matches []*Node
	s, wanted := search{}, WithoutNumbers(name)
	for _, n := range p.byRole[role] {
		words := n.nameWords()
		joined := join(words)
		if s.steps += len(words) + len(joined)/16; s.steps > maxSteps {
			return nil, ErrTooComplex
		}
		if WithoutNumbers(joined) == wanted {
			matches = append(matches, n)
		}
	}
	s.found = make([]Identity, len(matches))
	for i, n := range matches {
		words := n.nameWords()
		s.found[i] = Identity{Node: n, Name: join(words), NameWords: words}
	}
	for i := range s.found {
		if s.complete(i); s.steps > maxSteps {
			return nil, ErrTooComplex
		}
	}
	return s.found, nil
}

// Identity gives the element's own identity. It has no surroundings if the
// element has no role or is hidden. It fails only with ErrTooComplex.
func (n *Node) Identity() (Identity, error) {
	found, err := n.page.Candidates(n.Role, n.Name())
	if i := slices.IndexFunc(found, func(id Identity) bool { return id.Node == n }); i >= 0 {
		return found[i], nil
	}
	return Identity{Node: n, Name: n.Name(), NameWords: n.nameWords()}, err
}

// Heading gives the nearest heading of a part of the page that holds the element, or nil.
func (n *Node) Heading() *Node {
	heading := n.heading
	for heading != nil && !heading.parent.Holds(n) {
		heading = heading.above
	}
	return heading
}

// search is one run of Candidates. Each element that it found is a rival of the others.
type search struct {
	found []Identity
	steps int
}

// complete gives a candidate its surroundings.
func (s *search) complete(i int) {
	id := &s.found[i]
	card := s.card(i)
	if card != nil {
		id.Card, id.Context, id.InRow = card, card.words(), slices.Contains(rowRoles, card.Role)
	} else if id.Context = s.headingWords(id.heading); len(s.found) == 1 {
		var prose []string
		id.Card, prose = id.nearbyProse()
		id.Context = slices.Concat(id.Context, prose)
	}
	for heading := id.heading; heading != nil; heading = heading.above {
		if card == nil && heading == id.heading || s.isOver(heading, i) {
			id.Headings = append(id.Headings, s.headingWords(heading)...)
		}
	}
}

// card gives the nearest row or dialog that says more than the element does. Failing
// that, an element with rivals gets the largest part of the page that holds none of them.
func (s *search) card(i int) *Node {
	n := s.found[i].Node
	holdsRival := func(part *Node) bool {
		return i > 0 && part.Holds(s.found[i-1].Node) || i+1 < len(s.found) && part.Holds(s.found[i+1].Node)
	}
	saysMore := func(part *Node) bool { return len(part.words()) > len(n.words()) }
	largest := n
	for part := n.parent; part.parent != nil && !holdsRival(part); part = part.parent {
		if part.IsContainer() && saysMore(part) {
			return part
		}
		largest = part
	}
	if len(s.found) > 1 && saysMore(largest) {
		return largest
	}
	return nil
}

// isOver is false for a heading in a rival's card, and for a minor one in a sidebar or another row.
func (s *search) isOver(heading *Node, i int) bool {
	for part := heading.parent; part.parent != nil && !part.Holds(s.found[i].Node); part = part.parent {
		s.steps++
		aside := part.Tag == "aside" || part.Tag == "nav" || part.IsContainer()
		if aside && heading.level > 1 || i > 0 && part.Holds(s.found[i-1].Node) {
			return false
		}
	}
	return true
}

// headingWords leaves out a count in brackets, as in "Open (3)".
func (s *search) headingWords(heading *Node) []string {
	words := heading.words()
	if end := len(words); end > 3 && words[end-3] == "(" && IsCount(words[end-2]) && words[end-1] == ")" {
		words = words[:end-3]
	}
	words = words[:min(len(words), maxHeadingWords)]
	s.steps += len(words)
	return words
}

// nearbyProse gives the smallest card around n that has text outside its controls, and that text.
func (n *Node) nearbyProse() (card *Node, prose []string) {
	for card = n.parent; card.parent != nil && card.Tag != "body" && card.Tag != "main" && len(card.words()) <= maxCardWords; card = card.parent {
		if prose = n.page.proseIn(card.from, card.to); prose != nil {
			return card, prose
		}
	}
	return nil, nil
}
