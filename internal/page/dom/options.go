package dom

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Option is one of a select's.
type Option struct {
	Value    string
	Disabled bool
	// Shadowed is set if PinchTab, asked in the same words, would choose a disabled one before it.
	Shadowed bool
	// Placeholder is set for one that stands for no choice.
	Placeholder bool
	// Position and Row count from 1, and are set only if an earlier option has the same value.
	// Row is among the enabled ones, and is set only in a dropdown.
	Position, Row int
}

// placeholderLabel fits "Move to…", "With selected:" and "-- Choose --".
var placeholderLabel = regexp.MustCompile(`(…|\.\.\.|:)$|^(--|[—–-] )`)

// A List is a select with its options.
type List struct {
	Name      string
	Multiple  bool
	dropsDown bool
	startTag  string
	options   []*Node
}

// ParseList reads a select's markup. One that cannot be read has no options.
func ParseList(markup string) (list List) {
	page, err := Parse(markup)
	if err != nil {
		return list
	}
	for _, n := range page.Nodes {
		switch n.Tag {
		case "select":
			list.Name, list.Multiple, list.startTag = n.Attr("name"), n.Has("multiple"), n.StartTag
			rows, _ := strconv.Atoi(strings.TrimSpace(n.Attr("size"))) // the browser ignores a bad one too
			list.dropsDown = !list.Multiple && rows <= 1
		case "option":
			list.options = append(list.options, n)
		}
	}
	return list
}

// IsNamedOnceIn reports whether a page's HTML holds the list, and no other field of its name.
func (l List) IsNamedOnceIn(page string) bool {
	return l.Name != "" && strings.Contains(page, l.startTag) && strings.Count(page, ` name="`+l.Name+`"`) == 1
}

// OffersSame reports whether two lists have the same options.
func (l List) OffersSame(other List) bool {
	return slices.EqualFunc(l.options, other.options, func(a, b *Node) bool { return a.optionLabel() == b.optionLabel() })
}

// Find goes, as PinchTab does, by an option's value, then by its label, and last by a part of that.
// With byLabel the label comes first. Of those that fit equally well, it prefers one that is enabled.
func (l List) Find(wanted string, byLabel bool) (_ Option, found bool) {
	label := oneLine(wanted)
	for _, fits := range []func(*Node) bool{
		func(n *Node) bool { return byLabel && n.optionLabel() == label },
		func(n *Node) bool { return n.optionValue() == wanted },
		func(n *Node) bool { return n.optionLabel() == label },
		func(n *Node) bool { return strings.EqualFold(n.optionLabel(), label) },
		func(n *Node) bool {
			return label != "" && strings.Contains(strings.ToLower(n.optionLabel()), strings.ToLower(label))
		},
	} {
		fitting := slices.DeleteFunc(slices.Clone(l.options), func(n *Node) bool { return !fits(n) })
		if len(fitting) > 0 {
			enabled := slices.IndexFunc(fitting, (*Node).optionEnabled)
			n := fitting[max(enabled, 0)]
			value := n.optionValue()
			option := Option{Value: value, Disabled: enabled < 0, Shadowed: enabled > 0}
			option.Placeholder = value == "" || value == "-1" || value == "0" && n == l.options[0] && Digits(n.optionLabel()) == "" ||
				placeholderLabel.MatchString(n.optionLabel())
			if i := slices.Index(l.options, n); slices.ContainsFunc(l.options[:i], func(other *Node) bool { return other.optionValue() == value }) {
				option.Position, option.Row = i+1, l.rowOf(i)
			}
			return option, true
		}
	}
	return Option{}, false
}

func (l List) rowOf(index int) int {
	if !l.dropsDown {
		return 0
	}
	return len(slices.DeleteFunc(slices.Clone(l.options[:index+1]), func(n *Node) bool { return !n.optionEnabled() }))
}

func (n *Node) optionEnabled() bool { return !n.Has("disabled") && !n.parent.Has("disabled") }

func (n *Node) optionLabel() string { return oneLine(cmp.Or(n.Attr("label"), n.TextContent())) }

func (n *Node) optionValue() string {
	if n.Has("value") {
		return n.Attr("value")
	}
	return strings.Join(strings.FieldsFunc(n.TextContent(), func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) }), " ")
}
