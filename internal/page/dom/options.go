package dom

import (
	"slices"
	"strings"
)

// An Option is one of a select's.
type Option struct {
	Value    string
	Disabled bool
	// Shadowed is set if PinchTab, asked in the same words, would choose a disabled one before it.
	Shadowed bool
}

// FindOption goes, as PinchTab does, by an option's value, then by its text, and last by a part of that.
// Of those that fit equally well, it prefers one that is enabled.
func FindOption(markup, wanted string) (_ Option, found bool) {
	page, err := Parse(markup)
	if err != nil {
		return Option{}, false
	}
	trimmed := strings.TrimSpace(wanted)
	for _, fits := range []func(*Node) bool{
		func(n *Node) bool { return n.optionValue() == wanted },
		func(n *Node) bool { return oneLine(n.TextContent()) == trimmed },
		func(n *Node) bool { return strings.EqualFold(oneLine(n.TextContent()), trimmed) },
		func(n *Node) bool {
			return trimmed != "" && strings.Contains(strings.ToLower(oneLine(n.TextContent())), strings.ToLower(trimmed))
		},
	} {
		fitting := slices.DeleteFunc(slices.Clone(page.Nodes), func(n *Node) bool { return n.Tag != "option" || !fits(n) })
		if len(fitting) > 0 {
			enabled := slices.IndexFunc(fitting, func(n *Node) bool { return !n.Has("disabled") && !n.parent.Has("disabled") })
			return Option{fitting[max(enabled, 0)].optionValue(), enabled < 0, enabled > 0}, true
		}
	}
	return Option{}, false
}

func (n *Node) optionValue() string {
	if n.Has("value") {
		return n.Attr("value")
	}
	return oneLine(n.TextContent())
}
