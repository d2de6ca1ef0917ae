package refs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// page is a document's visible text as one list of words, and its elements as
// ranges of that list. Building it takes one pass, whatever the nesting.
type page struct {
	words []string
	// prose marks the words that lie outside every control.
	prose  []bool
	byRole map[string][]*node
	byID   map[string]*node
	labels map[string]*node
	// tags counts elements as XPath does.
	tags map[string]int
	// forms holds what forms would send that no text shows.
	forms []string
}

type node struct {
	html   *html.Node
	parent *node
	role   string
	// position is among the elements of its tag, from 1.
	position int
	// first and last number the elements that it spans, and from and to its words.
	first, last, from, to int
	// heading is the last one before it, and label the one around it.
	heading, label *node
	// above is, for a heading, the last one of a higher level before it.
	above *node
}

// bytesPerWord sizes a page's word list. Grown from nothing, a long list is copied more often than a short one.
const bytesPerWord = 16

// parsePage gives an empty page for HTML that is nested beyond the parser's limit.
func parsePage(source string) *page {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return indexTree(&html.Node{Type: html.TextNode, Data: source}, 0)
	}
	return indexTree(root, len(source)/bytesPerWord)
}

func indexTree(root *html.Node, words int) *page {
	p := &page{
		words: make([]string, 0, words), prose: make([]bool, 0, words),
		byRole: map[string][]*node{}, byID: map[string]*node{}, labels: map[string]*node{}, tags: map[string]int{},
	}
	(&indexer{page: p}).visit(root, nil, true, true)
	return p
}

type indexer struct {
	*page
	count   int
	heading *node
}

func (ix *indexer) say(text string, prose bool) {
	ix.words = appendWords(ix.words, text)
	for len(ix.prose) < len(ix.words) {
		ix.prose = append(ix.prose, prose)
	}
}

func (ix *indexer) visit(h *html.Node, parent *node, shown, prose bool) {
	if h.Type == html.TextNode && shown {
		ix.say(h.Data, prose)
	}
	n := parent
	if h.Type == html.ElementNode {
		shown = shown && !hidden(h)
		n = ix.enter(h, parent, shown)
		prose = prose && !pinchtab.IsControl(n.role)
	}
	// What a field holds is the agent's own doing, and no part of any identity.
	holdsValue := h.Type == html.ElementNode && (h.DataAtom == atom.Textarea || has(h, "contenteditable") && describe(h).Editable)
	spoken := cmp.Or(attr(h, "aria-label"), attr(h, "alt"))
	if shown && spoken != "" && (h.DataAtom == atom.Img || h.DataAtom == atom.Svg) {
		ix.say(spoken, prose)
	}
	if h.DataAtom != atom.Template {
		for child := range h.ChildNodes() {
			if !holdsValue || child.Type != html.TextNode {
				ix.visit(child, n, shown && !holdsValue, prose)
			}
		}
	}
	if n != parent {
		n.last, n.to = ix.count, len(ix.words)
		if shown && n.role == "heading" {
			for n.above = n.heading; n.above != nil && level(n.above.html) >= level(h); {
				n.above = n.above.above
			}
			ix.heading = n
		}
	}
}

func (ix *indexer) enter(h *html.Node, parent *node, shown bool) *node {
	ix.count++
	n := &node{html: h, parent: parent, role: roleOf(h), first: ix.count, from: len(ix.words), heading: ix.heading}
	if parent != nil {
		n.label = parent.label
	}
	if h.Namespace == "" {
		ix.tags[h.Data]++
		n.position = ix.tags[h.Data]
	}
	if id := attr(h, "id"); id != "" && ix.byID[id] == nil {
		ix.byID[id] = n
	}
	switch h.DataAtom {
	case atom.Label:
		n.label, ix.labels[attr(h, "for")] = n, n
	case atom.Form:
		ix.forms = append(ix.forms, attr(h, "action"))
	case atom.Input:
		ix.forms = append(ix.forms, attr(h, "value"))
	}
	if shown && n.role != "" {
		ix.byRole[n.role] = append(ix.byRole[n.role], n)
	}
	return n
}

func (n *node) holds(other *node) bool { return n.first <= other.first && other.first <= n.last }

func (p *page) text(n *node) []string {
	if n == nil {
		return nil
	}
	return p.words[n.from:n.to:n.to]
}

// name follows the order in which Chrome looks for an accessible name.
func (p *page) name(n *node) []string {
	var words []string
	for _, id := range strings.Fields(attr(n.html, "aria-labelledby")) {
		words = append(words, p.text(p.byID[id])...)
	}
	if len(words) == 0 {
		words = appendWords(nil, attr(n.html, "aria-label"))
	}
	if len(words) == 0 {
		words = p.labelText(n)
	}
	if len(words) == 0 && !slices.Contains(namedByLabel, n.role) {
		words = p.text(n)
	}
	if len(words) > 0 {
		return words
	}
	value := ""
	if n.html.DataAtom == atom.Input && n.role == "button" {
		value = cmp.Or(attr(n.html, "value"), attr(n.html, "alt"), inputType(n.html))
	}
	return appendWords(nil, cmp.Or(value, attr(n.html, "title"), attr(n.html, "placeholder")))
}

func (p *page) labelText(n *node) []string {
	switch n.html.DataAtom {
	case atom.Input, atom.Select, atom.Textarea, atom.Button:
	default:
		return nil
	}
	label := n.label
	if id := attr(n.html, "id"); id != "" && p.labels[id] != nil {
		label = p.labels[id]
	}
	if label == nil || !label.holds(n) {
		return p.text(label)
	}
	return slices.Concat(p.words[label.from:n.from], p.words[n.to:label.to])
}

func (p *page) hasFrames() bool {
	return p.tags["iframe"]+p.tags["frame"]+p.tags["object"]+p.tags["embed"] > 0
}

var plainTag = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// path selects n by its position, but only while the number of such elements,
// and with steadyText its text, are still as they were read. It is "" for an
// element that XPath cannot name.
func (p *page) path(n *node, steadyText bool) string {
	const maxGuard = 200
	tag := n.html.Data
	if n.position == 0 || !plainTag.MatchString(tag) {
		return ""
	}
	path := fmt.Sprintf("first:xpath:(//%s)[%d][count(//%s)=%d]", tag, n.position, tag, p.tags[tag])
	text := strings.Join(strings.FieldsFunc(textContent(n.html), func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }), " ")
	if steadyText && text != "" && len(text) <= maxGuard && !strings.Contains(text, `"`) && !slices.Contains(namedByLabel, n.role) {
		path += `[normalize-space(.)="` + text + `"]`
	}
	return path
}
