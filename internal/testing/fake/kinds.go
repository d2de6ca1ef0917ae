package fake

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// An outcome is an action's result. Only mouse-move gives its coordinates.
type outcome struct {
	Checked       *bool   `json:"checked,omitempty"`
	Clicked       bool    `json:"clicked,omitempty"`
	DoubleClicked bool    `json:"doubleclicked,omitempty"`
	Down          bool    `json:"down,omitempty"`
	Dragged       bool    `json:"dragged,omitempty"`
	Filled        bool    `json:"filled,omitempty"`
	Focused       bool    `json:"focused,omitempty"`
	Hovered       bool    `json:"hovered,omitempty"`
	Inserted      bool    `json:"inserted,omitempty"`
	KeyDown       string  `json:"keydown,omitempty"`
	KeyUp         string  `json:"keyup,omitempty"`
	Len           *int    `json:"len,omitempty"`
	Moved         bool    `json:"moved,omitempty"`
	Submitted     bool    `json:"submitted,omitempty"`
	Pressed       string  `json:"pressed,omitempty"`
	Scrolled      bool    `json:"scrolled,omitempty"`
	Selected      string  `json:"selected,omitempty"`
	SwitchedToTab string  `json:"switchedToTab,omitempty"`
	Typed         bool    `json:"typed,omitempty"`
	Up            bool    `json:"up,omitempty"`
	Warning       string  `json:"warning,omitempty"`
	Wheel         bool    `json:"wheel,omitempty"`
	X             float64 `json:"x,omitempty"`
	Y             float64 `json:"y,omitempty"`
}

type kind struct {
	keyboard bool // its target must take the focus
	focuses  bool
	anywhere bool // it needs no target
	do       func(act) (outcome, *failure)
	result   outcome // if do is nil
}

var kinds = map[string]kind{
	"click":               {focuses: true, do: act.click},
	"dblclick":            {focuses: true, do: act.doubleClick},
	"fill":                {keyboard: true, focuses: true, do: act.fill},
	"type":                {keyboard: true, focuses: true, do: act.typeText},
	"select":              {keyboard: true, focuses: true, do: act.choose},
	"focus":               {keyboard: true, focuses: true, result: outcome{Focused: true}},
	"press":               {keyboard: true, focuses: true, anywhere: true, do: act.press},
	"keyboard-type":       {keyboard: true, anywhere: true, do: act.typeText},
	"keyboard-inserttext": {keyboard: true, anywhere: true, do: act.typeText},
	"keydown":             {keyboard: true, anywhere: true, do: act.press},
	"keyup":               {keyboard: true, anywhere: true, do: act.press},
	"check":               {do: act.tick},
	"uncheck":             {do: act.tick},
	"hover":               {result: outcome{Hovered: true}},
	"drag":                {result: outcome{Dragged: true}},
	"scrollintoview":      {result: outcome{Scrolled: true}},
	"scroll":              {anywhere: true, do: act.scroll},
	"mouse-move":          {do: act.move},
	"mouse-down":          {anywhere: true, result: outcome{Down: true}},
	"mouse-up":            {anywhere: true, result: outcome{Up: true}},
	"mouse-wheel":         {anywhere: true, result: outcome{Wheel: true}},
}

// An act is a step that has reached its target. The node is zero for coordinates, and for keys when nothing has the focus.
type act struct {
	step
	server *Server
	call   *call
	tab    *tab
	node   node
}

func (a act) click() (outcome, *failure) {
	clicked, n := outcome{Clicked: true}, a.node
	if n.Node == nil || !n.alive() || has(n.Node, "disabled") {
		return clicked, nil
	}
	with := func(name string) *html.Node {
		return closest(n.Node, func(up *html.Node) bool { return has(up, name) })
	}
	hit := cmp.Or(n.name(), shownText(n.Node))
	if marked := with("data-id"); marked != nil {
		hit = attr(marked, "data-id")
	}
	a.server.hits = keep(a.server.hits, hit)

	if asker := with("data-confirm"); asker != nil && a.DialogAction == "" {
		n.page.dialog = &dialog{"confirm", attr(asker, "data-confirm")}
		return outcome{}, n.page.dialog.blocking()
	}
	link := with("href")
	if link == nil || strings.HasPrefix(attr(link, "href"), "javascript:") {
		return clicked, nil
	}
	from := n.page.url
	to := resolve(from, attr(link, "href"))
	if attr(link, "target") == "_blank" {
		popup := a.server.open(newTabID(), a.tab.instance, to)
		a.server.point(a.call.agent, popup)
		clicked.SwitchedToTab = popup.id
		return clicked, nil
	}
	if strings.HasPrefix(attr(link, "href"), "#") {
		n.page.url, n.page.address = to, to
		return clicked, nil
	}
	if a.server.visit(a.tab, to); !a.WaitNav && a.tab.page.url != from {
		return outcome{}, refuse(http.StatusConflict, "unexpected page navigation: %s -> %s", from, a.tab.page.url).
			as("navigation_changed")
	}
	return clicked, nil
}

func (a act) move() (outcome, *failure) {
	if a.node.Node == nil {
		return outcome{Moved: true}, nil
	}
	at := box(a.node).Box
	a.tab.page.pointer = pointer{float64(at.X + at.Width/2), float64(at.Y + at.Height/2), a.node}
	return outcome{Moved: true, X: a.tab.page.pointer.x, Y: a.tab.page.pointer.y}, nil
}

// pointer is where the mouse was last moved onto an element.
type pointer struct {
	x, y float64
	over node
}

// tick reports success even for a disabled box, as PinchTab does.
func (a act) tick() (outcome, *failure) {
	if n := a.node; n.Node != nil && !has(n.Node, "disabled") {
		if n.page.ticked == nil {
			n.page.ticked = map[*html.Node]bool{}
		}
		n.page.ticked[n.Node] = a.Kind == "check"
	}
	return outcome{Checked: new(a.Kind == "check")}, nil
}

func (a act) scroll() (outcome, *failure) {
	if a.node.Node == nil {
		a.tab.page.scrolled = max(a.tab.page.scrolled+cmp.Or(a.ScrollY, 120), 0)
	}
	return outcome{Scrolled: true}, nil
}

func (a act) doubleClick() (outcome, *failure) {
	result, err := a.click()
	result.Clicked, result.DoubleClicked = false, true
	return result, err
}

func (a act) fill() (outcome, *failure) {
	result := outcome{Filled: true, Submitted: a.Submit, Len: new(len(a.Text))}
	switch {
	case has(a.node.Node, "data-keys-only"):
		result.Warning = "fill may not have been picked up by the page (e.g. React controlled input); try 'type' instead"
	case is(a.node.Node, "input", "textarea"):
		*a.node.field() = field{before: a.Text}
	}
	return result, nil
}

func (a act) typeText() (outcome, *failure) {
	if a.Text == "" {
		return outcome{}, failed("text required for %s", a.Kind)
	}
	if a.node.Node != nil {
		a.node.insert(a.Text)
	}
	inserted := a.Kind == "keyboard-inserttext"
	return outcome{Typed: !inserted, Inserted: inserted, Len: new(len(a.Text))}, nil
}

func (a act) choose() (outcome, *failure) {
	choice := cmp.Or(a.Value, a.Text)
	if choice == "" {
		return outcome{}, failed("value required for select")
	}
	value := choice
	if option := first(a.node.Node, func(n *html.Node) bool {
		return is(n, "option") && has(n, "value") && squeeze(textContent(n)) == choice
	}); option != nil {
		value = attr(option, "value")
	}
	*a.node.field() = field{before: value}
	return outcome{Selected: choice}, nil
}

const controlOrMeta = 2 | 4

var namedKey = regexp.MustCompile(`^(Enter|Return|Tab|Escape|Insert|Home|End|Page(Up|Down)|Arrow\w+|F\d+)$`)

func (a act) press() (outcome, *failure) {
	switch {
	case a.Key == "":
		return outcome{}, failed("key required for %s", a.Kind)
	case a.Kind == "keydown":
		return outcome{KeyDown: a.Key}, nil
	case a.Kind == "keyup":
		return outcome{KeyUp: a.Key}, nil
	case a.node.Node != nil && a.node.editable():
		a.edit(a.node.field())
	}
	return outcome{Pressed: a.Key}, nil
}

func (a act) edit(f *field) {
	switch {
	case a.Modifiers&controlOrMeta != 0:
		f.selected = f.selected || strings.EqualFold(a.Key, "a")
	case a.Key == "Backspace":
		_, size := utf8.DecodeLastRuneInString(f.before)
		f.before = f.before[:len(f.before)-size]
		a.node.insert("")
	case a.Key == "Delete":
		_, size := utf8.DecodeRuneInString(f.after)
		f.after = f.after[size:]
		a.node.insert("")
	case !namedKey.MatchString(a.Key):
		a.node.insert(a.Key) // PinchTab types any key that it does not know
	}
}
