package dom

import (
	"slices"
	"strings"
)

// OptionDisabled reports whether the option that PinchTab would choose in a select is one that no user can.
// PinchTab goes by an option's value, then by its text, and last by a part of that.
func OptionDisabled(markup, wanted string) bool {
	page, err := Parse(markup)
	if err != nil {
		return false
	}
	options, trimmed := page.ByRole("option"), strings.TrimSpace(wanted)
	for _, fits := range []func(*Node) bool{
		func(n *Node) bool { return n.Has("value") && n.Attr("value") == wanted },
		func(n *Node) bool { return oneLine(n.TextContent()) == trimmed },
		func(n *Node) bool { return strings.EqualFold(oneLine(n.TextContent()), trimmed) },
		func(n *Node) bool {
			return strings.Contains(strings.ToLower(oneLine(n.TextContent())), strings.ToLower(trimmed))
		},
	} {
		if i := slices.IndexFunc(options, fits); i >= 0 {
			return options[i].Has("disabled") || options[i].parent.Tag == "optgroup" && options[i].parent.Has("disabled")
		}
	}
	return false
}
