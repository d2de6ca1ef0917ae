package mcp

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	maxEntries = 30_000
	// maxIssued keeps a ref within refForm.
	maxIssued = 1e8
	// documentRole is that of a document's root.
	documentRole = "RootWebArea"
	maxName      = 200
)

// page is PinchTab's snapshot.
type page struct {
	URL            string   `json:"url"`
	Title          string   `json:"title"`
	Nodes          []node   `json:"nodes"`
	Truncated      bool     `json:"truncated"`
	UnlistedFrames []string `json:"unlistedFrames"`
	By             string   `json:"by"`
	UnlistedFields bool     `json:"unlistedFields"`
	AtAnchor       bool     `json:"atAnchor"`
}

type node struct {
	Ref      string `json:"ref"`
	Role     string `json:"role"`
	Name     string `json:"name"`
	Value    string `json:"value"`
	Disabled bool   `json:"disabled"`
	Hidden   bool   `json:"hidden"`
	NodeID   int64  `json:"nodeId"`
	Depth    int    `json:"depth"`
	Tag      string `json:"tag"`
	FrameID  string `json:"frameId"`
	FrameURL string `json:"frameUrl"`
	Checked  string `json:"checked"`

	// The rest is in the gate's own listing.
	Type      string `json:"type"`
	ReadOnly  bool   `json:"readOnly"`
	Invalid   string `json:"invalid"`
	Hint      string `json:"hint"`
	MenuHref  string `json:"menuHref"`
	Text      string `json:"text"`
	Truncated bool   `json:"truncated"`
}

// view is what a session has been shown of a page. It keeps hashes, not the page.
//
// PinchTab's refs are positions, which each snapshot gives to other elements, and here a
// snapshot follows every action. So the model gets refs of its own. One stays with its
// element and is never given to another: the second of two calls written together still
// means what it meant. Whether the element has changed since the last snapshot is the pipeline's to judge.
type view struct {
	tab    string
	place  uint64
	all    bool
	issued int
	byKey  map[uint64]element
	// byRef is nil while the latest snapshot may not be the one that it was made from.
	byRef map[int]element
	// menu holds the refs of the links in the page's menus.
	menu map[uint64]int
	// text holds the lines of the page's text.
	text map[uint64]bool
	// wholeText is set if the gate has listed the whole text of the page, and framed if that has frames too.
	wholeText, framed bool
	// unseen is set if the model may have missed an answer.
	unseen bool
}

type element struct {
	ref int
	// position is PinchTab's ref in the latest snapshot.
	position string
	line     uint64
	// index is its place in the list.
	index int
	role  string
	frame string
	// input is set for HTML's own control, and not for one that a page has built.
	input bool
}

func (e element) checkable() bool {
	return slices.Contains([]string{"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"}, e.role)
}

func (e element) holdsValue() bool {
	return slices.Contains([]string{"textbox", "searchbox", "combobox", "spinbutton", "slider"}, e.role) || slices.Contains(pickerRoles, e.role)
}

// pickerRoles are Chrome's own, for fields that ARIA has no role for.
var pickerRoles = []string{"Date", "DateTime", "InputTime", "ColorWell"}

var refForm = regexp.MustCompile(`^(?i)@?e(\d{1,9})$`)

// find looks up one of the model's refs.
func (v *view) find(ref string) (e element, listed bool) {
	if match := refForm.FindStringSubmatch(strings.TrimSpace(ref)); match != nil {
		number, _ := strconv.Atoi(match[1])
		e, listed = v.byRef[number]
	}
	return e, listed
}

// dropped reports whether a ref was once listed, and the latest snapshot lacks it.
func (v *view) dropped(ref string) bool {
	number, _ := strconv.Atoi(strings.TrimLeft(strings.TrimSpace(ref), "@eE")) // 0 is none
	_, listed := v.byRef[number]
	return v.byRef != nil && !listed && 0 < number && number <= v.issued
}

// update is what a new snapshot has to show.
type update struct {
	// every has a line for each element. lines leaves out the options of long lists, and brief a menu that the model knows too.
	every, lines, brief []string
	// changes is the same in fewer words, unless anew is set.
	changes []string
	anew    bool
	// cut is set if the page has more than maxEntries.
	cut bool
}

func (u update) changed() bool { return u.anew || len(u.changes) > 0 }

var seed = maphash.MakeSeed()

func hash[T comparable](value T) uint64 { return maphash.Comparable(seed, value) }

// take replaces the view with a new snapshot. all says that it holds text as well as controls.
func (v *view) take(tab string, p page, all bool) (u update) {
	nodes := worthListing(p.Nodes)
	nodes, u.cut = nodes[:min(len(nodes), maxEntries)], p.Truncated || len(nodes) > maxEntries
	old, place := v.byKey, hash([2]string{tab, p.address()})
	if place != v.place {
		old = nil
	}
	u.anew = old == nil || all != v.all || v.unseen
	v.tab, v.place, v.all, v.unseen, v.wholeText = tab, place, all, false, p.hasWholeText()
	v.framed = v.wholeText && slices.ContainsFunc(p.Nodes, func(n node) bool { return n.FrameID != "" })
	v.byKey, v.byRef = make(map[uint64]element, len(nodes)), make(map[int]element, len(nodes))

	links, extra := menuKeys(tab, nodes), extraOptions(nodes)
	var repeated map[uint64]int
	if old == nil {
		repeated = v.menu
	}
	folds := countRepeated(links, repeated) >= minRepeated
	v.menu = map[uint64]int{}
	var kept []int
	lastIndex := 0
	for i, id := range identify(nodes) {
		n, key := nodes[i], hash(id)
		e, known := old[key]
		if delete(old, key); known {
			// A list of changes cannot show that the order has changed.
			u.anew, lastIndex = u.anew || e.index < lastIndex, e.index
		}
		if e.ref = cmp.Or(e.ref, repeated[links[i]]); e.ref == 0 {
			v.issued++
			e.ref = v.issued
			// Out of its place in the list, it could not be told from the others of its name.
			u.anew = u.anew || id.alike > 0 && extra[i] == 0
		}
		line := "e" + strconv.Itoa(e.ref) + " " + n.String() + p.frameOf(n)
		u.every = append(u.every, line)
		switch {
		case extra[i] > 0 && extra[i-1] == 0:
			u.lines, u.brief = append(u.lines, moreOptions(extra[i])), append(u.brief, moreOptions(extra[i]))
			if !known {
				u.changes = append(u.changes, moreOptions(extra[i]))
			}
		case extra[i] > 0:
		case folds && repeated[links[i]] > 0:
			u.lines, kept = append(u.lines, line), append(kept, e.ref)
		default:
			if u.lines, u.brief = append(u.lines, line), append(u.brief, line); !known {
				u.changes = append(u.changes, "+ "+line)
			} else if e.line != hash(line) {
				u.changes = append(u.changes, "~ "+line)
			}
		}
		e.position, e.index, e.line, e.role, e.input = n.Ref, i, hash(line), n.Role, n.Tag == "input"
		e.frame = n.FrameID
		if v.byKey[key], v.byRef[e.ref] = e, e; links[i] != 0 {
			v.menu[links[i]] = e.ref
		}
	}
	if kept != nil {
		u.brief = slices.Insert(u.brief, 0, sameMenu(kept))
	}
	if len(old) > 0 {
		u.changes = append(u.changes, "- "+listRefs(old))
	}
	u.anew = u.anew || size(u.changes) > min(size(u.lines), maxPart)
	return u
}

// worthListing leaves out what is no control and says nothing new, such as the cell around a link.
func worthListing(nodes []node) (kept []node) {
	for i, n := range nodes {
		repeats := i > 0 && nodes[i-1].Name == n.Name || i+1 < len(nodes) && nodes[i+1].Name == n.Name && pinchtab.IsControl(nodes[i+1].Role)
		if pinchtab.IsControl(n.Role) || n.Value != "" || n.Hint != "" || n.Type != "" || n.Role == "scrollable" || strings.TrimSpace(n.Name) != "" && !repeats {
			kept = append(kept, n)
		}
	}
	return kept
}

// identity is what must stay the same for an element to keep its ref.
type identity struct {
	frame string
	node  int64
	// gateRef stays with its node, in a listing that has no node ids.
	gateRef string
	label
	heading string
	// A page may reuse the node of one "Delete" button for another row's. So same-name elements also have
	// the last unique name before them, and the number of those that share it.
	after        string
	alike, index int
}

type label struct{ role, name string }

func identify(nodes []node) []identity {
	named, grouped := map[label]int{}, map[identity]int{}
	for _, n := range nodes {
		named[label{n.Role, n.Name}]++
	}
	ids, unique := make([]identity, len(nodes)), ""
	for i, n := range nodes {
		if ids[i].label = (label{n.Role, n.Name}); named[ids[i].label] == 1 {
			unique = cmp.Or(n.Name, unique)
			continue
		}
		ids[i].after = unique
		grouped[ids[i]]++
		ids[i].index = grouped[ids[i]]
	}
	var heading string
	for i, n := range nodes {
		if n.Role == "heading" {
			heading = n.Name
		}
		ids[i].alike = grouped[identity{label: ids[i].label, after: ids[i].after}]
		ids[i].frame, ids[i].node, ids[i].heading = n.FrameID, n.NodeID, heading
		if n.NodeID == 0 && pinchtab.IsGateRef(n.Ref) {
			ids[i].gateRef = n.Ref
		}
	}
	return ids
}

func (n node) String() string {
	text := oneLine(n.Role, maxName)
	if n.Name != "" {
		text += " " + quoted(n.Name)
	}
	if n.Hint != "" {
		text += " hint=" + quoted(n.Hint)
	}
	if n.Type == "file" || n.Role == "DateTime" && n.Type != "" {
		text += " type=" + oneLine(n.Type, maxName)
	}
	if n.Value != "" {
		text += " = " + quoted(n.Value)
	}
	if n.Checked == "true" || n.Checked == "mixed" {
		text += " " + strings.Replace(n.Checked, "true", "checked", 1)
	}
	if n.Disabled {
		text += " disabled"
	}
	if n.ReadOnly {
		text += " read-only"
	}
	if n.Invalid != "" {
		text += " invalid=" + quoted(n.Invalid)
	}
	if n.Hidden {
		text += " hidden"
	}
	return text
}

// address leaves out a fragment that leads to no other page.
func (p page) address() string {
	if address, fragment, _ := strings.Cut(p.URL, "#"); fragment == "" || p.AtAnchor {
		return address
	}
	return p.URL
}

// frameOf names the frame of a text box, if it is in one. With PinchTab's listing a secret is refused there,
// and the refusal points to this address.
func (p page) frameOf(n node) string {
	pageURL, _, _ := strings.Cut(p.URL, "#")
	frameURL, _, _ := strings.Cut(n.FrameURL, "#")
	if n.Role != "textbox" || p.By == "gate" || frameURL == pageURL || !strings.HasPrefix(frameURL, "http") {
		return ""
	}
	return " frameUrl=" + oneLine(frameURL, maxSentence)
}

func quoted(text string) string {
	return `"` + strings.ReplaceAll(oneLine(text, maxName), `"`, `\"`) + `"`
}

func listRefs(elements map[uint64]element) string {
	var refs []int
	for _, e := range elements {
		refs = append(refs, e.ref)
	}
	slices.Sort(refs)
	var text strings.Builder
	for _, ref := range refs {
		fmt.Fprintf(&text, "e%d ", ref)
	}
	return strings.TrimSpace(text.String())
}

func size(lines []string) (bytes int) {
	for _, line := range lines {
		bytes += len(line) + 1
	}
	return bytes
}

// newText remembers a page's text, and returns the lines that neither the text before it nor a listed name has.
func (v *view) newText(text string, p page) (lines []string) {
	names := map[string]bool{}
	for _, n := range p.Nodes {
		names[singleSpaced(n.Name)] = true
	}
	old := v.text
	v.text = map[uint64]bool{}
	for line := range strings.Lines(text) {
		line = singleSpaced(line)
		if key := hash(line); line != "" && !v.text[key] && len(v.text) < maxEntries {
			if v.text[key] = true; !old[key] && !names[line] {
				lines = append(lines, oneLine(line, maxNewText/2))
			}
		}
	}
	return lines
}
