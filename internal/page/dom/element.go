package dom

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// Node is an element of a Page.
type Node struct {
	// Role is the one under which Chrome lists the element, or "".
	Tag, Role string
	// StartTag is as the page writes it, with all attributes.
	StartTag string
	// InMenu is set inside a navigation bar or a list of tabs.
	InMenu bool

	// mute is set if the text inside it is not among the page's words.
	mute, foreign, inTemplate, inControl bool

	page   *Page
	markup string
	attrs  []html.Attribute
	// parent, label and form are around it, and heading is the last one before it.
	parent, label, form, heading *Node
	// control is, for a label, the element inside it that it names.
	control *Node
	// above is, for a heading, the last one of a higher level before it.
	above *Node
	level int
	// start is its offset in the source, and position its number among the elements of its tag, from 1.
	start, position int
	// from and to are its range of the page's words.
	from, to int
}

var (
	readAttrs = []string{
		"action", "alt", "aria-hidden", "aria-label", "aria-labelledby", "aria-level", "class", "contenteditable", "disabled", "for",
		"form", "formaction", "formmethod", "hidden", "href", "label", "list", "maxlength", "method", "multiple", "name", "open", "placeholder",
		"pseudo", "readonly", "role", "size", "style", "tabindex", "title", "type", "value",
	}
	voidTags = []string{
		"area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input", "keygen", "link", "meta", "param", "source", "track", "wbr",
	}
	inlineTags = []string{"a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "time", "u"}
	tagRoles   = map[string]string{
		"button": "button", "textarea": "textbox", "option": "option", "img": "image", "td": "cell", "nav": "navigation",
		"h1": "heading", "h2": "heading", "h3": "heading", "h4": "heading", "h5": "heading", "h6": "heading",
		"tr": "row", "li": "listitem", "article": "article", "dialog": "dialog", "summary": "DisclosureTriangle",
	}
	inputRoles = map[string]string{
		"button": "button", "submit": "button", "reset": "button", "image": "button", "file": "button",
		"checkbox": "checkbox", "radio": "radio", "range": "slider", "number": "spinbutton", "search": "searchbox",
		"date": "Date", "time": "InputTime", "datetime-local": "DateTime", "month": "DateTime", "week": "DateTime",
		"color": "ColorWell", "hidden": "",
	}
	rowRoles    = []string{"row", "listitem", "article"}
	dialogRoles = []string{"dialog", "alertdialog"}
	menuRoles   = []string{"navigation", "tablist", "menubar"}
	// namedByLabel are the roles whose content is their value, not their name.
	namedByLabel = []string{"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider"}
	textTypes    = []string{"text", "search", "email", "url", "tel", "password", "number"}

	hidingStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
	pickerClass = regexp.MustCompile(`(?i)picke?r`)
	plainValue  = regexp.MustCompile(`^[\w:.\[\]-]+$`)
)

// isRead reports whether a Node keeps an attribute.
func isRead(key []byte) bool {
	return bytes.HasSuffix(key, []byte("id")) || slices.Contains(readAttrs, string(key))
}

// Attr returns an attribute's value, or "". Only ids and those in readAttrs are known.
func (n *Node) Attr(key string) string {
	if i := n.attrIndex(key); i >= 0 {
		return n.attrs[i].Val
	}
	return ""
}

// Has reports whether the element has an attribute, even an empty one.
func (n *Node) Has(key string) bool { return n.attrIndex(key) >= 0 }

func (n *Node) attrIndex(key string) int {
	return slices.IndexFunc(n.attrs, func(a html.Attribute) bool { return a.Key == key })
}

// IDs lists the attributes that can name a record, such as id and data-order-id, with their values.
func (n *Node) IDs() (ids []string) {
	for _, a := range n.attrs {
		if a.Key == "id" || strings.HasPrefix(a.Key, "data-") && strings.HasSuffix(a.Key, "-id") {
			ids = append(ids, a.Key+"="+a.Val)
		}
	}
	return ids
}

// IsContainer reports whether the element is a row or a dialog.
func (n *Node) IsContainer() bool {
	return slices.Contains(rowRoles, n.Role) || slices.Contains(dialogRoles, n.Role)
}

// HasChildren reports whether there are elements inside it.
func (n *Node) HasChildren() bool { return strings.Count(n.markup[len(n.StartTag):], "<") > 1 }

// LooksLike reports whether two elements, of any copies of a page, have the same start tag and text.
func (n *Node) LooksLike(other *Node) bool {
	return n.StartTag == other.StartTag && slices.Equal(clip(n.words()), clip(other.words()))
}

// Holds reports whether other is the element or lies inside it.
func (n *Node) Holds(other *Node) bool {
	return n.start <= other.start && other.start < n.start+len(n.markup)
}

// InputType is the type attribute in lower case, or "text" without one.
func (n *Node) InputType() string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(n.Attr("type"))), "text")
}

func (n *Node) role() string {
	for explicit := range strings.FieldsSeq(strings.ToLower(n.Attr("role"))) {
		return strings.Replace(explicit, "img", "image", 1)
	}
	switch {
	case n.Tag == "a" && n.Has("href"):
		return "link"
	case n.Tag == "select" && n.Has("multiple"):
		return "listbox"
	case n.Tag == "select", n.Tag == "input" && n.Has("list"):
		return "combobox"
	case n.Tag == "input":
		if role, special := inputRoles[n.InputType()]; special {
			return role
		}
		return "textbox"
	}
	return tagRoles[n.Tag]
}

// headingLevel is from 1 to 6. A heading by role alone has level 2.
func (n *Node) headingLevel() int {
	for _, text := range []string{n.Attr("aria-level"), strings.TrimPrefix(n.Tag, "h")} {
		if level, err := strconv.Atoi(text); err == nil {
			return min(max(level, 1), 6)
		}
	}
	return 2
}

// Hidden reports whether the element's own markup hides it. A style sheet can hide more.
func (n *Node) Hidden() bool {
	switch n.Tag {
	case "head", "script", "style", "noscript", "datalist", "template":
		return true
	case "dialog":
		return !n.Has("open")
	}
	style := n.Attr("style")
	return n.Has("hidden") || n.Attr("aria-hidden") == "true" || style != "" && hidingStyle.MatchString(style)
}

func (n *Node) editable() bool {
	return n.Has("contenteditable") && n.Tag != "textarea" && n.Tag != "input" && !strings.EqualFold(n.Attr("contenteditable"), "false")
}

// Element is what the gate needs to know of a target's markup.
type Element struct {
	// Tag is empty if the markup could not be read.
	Tag, Role string
	// Toggle is set for HTML's checkbox and radio button, and HoldsValue for its other fields and for custom elements.
	Toggle, HoldsValue bool
	// Suggests is set for an input with a datalist.
	Suggests, TakesFiles, Disabled bool
	// Password is set for a password input, and TakesText for anything that can be typed into.
	Password, TakesText bool
	// Editable is set for an editor that is no form field, and so ignores a fill.
	Editable bool
	// ReadOnly is set for a field that takes no keys, and Picked if that is only to show a picker, whose choice its form sends.
	ReadOnly, Picked bool
	// ReadsKeys is set for a widget that a page has given a tabindex, such as a grid or a canvas.
	ReadsKeys bool
	// MaxLength is the most UTF-16 units that can be typed into it, or 0.
	MaxLength int
	// Locator finds the element by its id or name, if it has a plain one.
	Locator string
}

// Describe gives the zero Element for a nil Node.
func (n *Node) Describe() (e Element) {
	if n == nil {
		return e
	}
	e.Password, e.Editable = n.Tag == "input" && n.InputType() == "password", n.editable()
	e.Editable = e.Editable || n.Tag == "div" && n.Attr("role") == "textbox" && n.Has("tabindex")
	e.Tag, e.Suggests, e.TakesFiles = n.Tag, n.Has("list"), n.Tag == "input" && n.InputType() == "file"
	e.Disabled = n.Has("disabled") && n.isField()
	e.ReadOnly = n.Has("readonly") && (n.Tag == "textarea" || n.Tag == "input" && n.InputType() != "range" && n.InputType() != "color")
	e.Toggle = n.Tag == "input" && (n.InputType() == "checkbox" || n.InputType() == "radio")
	e.HoldsValue = n.isField() && !e.Toggle && (n.Tag != "input" || inputRoles[n.InputType()] != "button") || strings.Contains(n.Tag, "-")
	e.TakesText = e.Editable || n.Tag == "textarea" || n.Tag == "input" && slices.Contains(textTypes, n.InputType())
	e.Role, e.ReadsKeys = n.Role, n.Has("tabindex") && !e.HoldsValue
	e.Picked = e.ReadOnly && n.Has("name") && pickerClass.MatchString(n.Attr("class"))
	if e.TakesText && !e.Editable && n.InputType() != "number" {
		e.MaxLength, _ = strconv.Atoi(strings.TrimSpace(n.Attr("maxlength"))) // the browser ignores a bad one too
	}
	for _, key := range []string{"name", "id"} {
		if value := n.Attr(key); plainTag.MatchString(n.Tag) && plainValue.MatchString(value) {
			e.Locator = fmt.Sprintf("%s[%s=%q]", n.Tag, key, value)
		}
	}
	return e
}

// Describe reads the outer HTML of one element.
func Describe(markup string) Element { return ParseElement(markup).Describe() }
