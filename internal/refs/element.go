package refs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attr(n *html.Node, name string) string {
	value, _ := lookup(n, name)
	return value
}

func has(n *html.Node, name string) bool {
	_, found := lookup(n, name)
	return found
}

func lookup(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func inputType(n *html.Node) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(attr(n, "type"))), "text")
}

var (
	tagRoles = map[atom.Atom]string{
		atom.Button: "button", atom.Textarea: "textbox", atom.Option: "option", atom.Img: "image", atom.Td: "cell",
		atom.H1: "heading", atom.H2: "heading", atom.H3: "heading", atom.H4: "heading", atom.H5: "heading", atom.H6: "heading",
		atom.Tr: "row", atom.Li: "listitem", atom.Article: "article", atom.Dialog: "dialog", atom.Summary: "DisclosureTriangle",
	}
	inputRoles = map[string]string{
		"button": "button", "submit": "button", "reset": "button", "image": "button", "file": "button",
		"checkbox": "checkbox", "radio": "radio", "range": "slider", "number": "spinbutton", "search": "searchbox",
		"date": "Date", "time": "InputTime", "color": "ColorWell", "hidden": "",
	}
	rowRoles = []string{"row", "listitem", "article", "dialog", "alertdialog"}
	// namedByLabel are the roles whose content is their value, not their name.
	namedByLabel = []string{"textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider"}
)

// roleOf gives the role under which Chrome lists an element, or "".
func roleOf(n *html.Node) string {
	if explicit := strings.Fields(strings.ToLower(attr(n, "role"))); len(explicit) > 0 {
		return strings.Replace(explicit[0], "img", "image", 1)
	}
	switch n.DataAtom {
	case atom.A:
		if has(n, "href") {
			return "link"
		}
	case atom.Select:
		if has(n, "multiple") {
			return "listbox"
		}
		return "combobox"
	case atom.Input:
		if has(n, "list") {
			return "combobox"
		}
		if role, special := inputRoles[inputType(n)]; special {
			return role
		}
		return "textbox"
	}
	return tagRoles[n.DataAtom]
}

// level is a heading's, from 1 to 6. One by role alone has level 2.
func level(heading *html.Node) int {
	for _, text := range []string{attr(heading, "aria-level"), strings.TrimPrefix(heading.Data, "h")} {
		if n, err := strconv.Atoi(text); err == nil {
			return min(max(n, 1), 6)
		}
	}
	return 2
}

var hidingStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)

// hidden knows only what the markup says: a style sheet can hide more.
func hidden(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Datalist:
		return true
	case atom.Dialog:
		return !has(n, "open")
	}
	style := attr(n, "style")
	return has(n, "hidden") || attr(n, "aria-hidden") == "true" || style != "" && hidingStyle.MatchString(style)
}

// Element is what the gate needs to know of a target's markup.
type Element struct {
	// Password is set for a password input, and TakesText for anything that can be typed into.
	Password, TakesText bool
	// Editable is set for a contenteditable element, which ignores a fill.
	Editable bool
	// Locator finds the element by its id or name, if it has a plain one.
	Locator string
}

var (
	textTypes  = []string{"text", "search", "email", "url", "tel", "password", "number"}
	plainValue = regexp.MustCompile(`^[\w:.\[\]-]+$`)
)

func describe(n *html.Node) Element {
	editable, marked := lookup(n, "contenteditable")
	field := n.DataAtom == atom.Textarea || n.DataAtom == atom.Input
	e := Element{
		Password: n.DataAtom == atom.Input && inputType(n) == "password",
		Editable: marked && !field && !strings.EqualFold(editable, "false"),
	}
	e.TakesText = e.Editable || n.DataAtom == atom.Textarea || field && slices.Contains(textTypes, inputType(n))
	for _, key := range []string{"name", "id"} {
		if value := attr(n, key); n.DataAtom != 0 && plainValue.MatchString(value) {
			e.Locator = fmt.Sprintf("%s[%s=%q]", n.Data, key, value)
		}
	}
	return e
}

// Describe reads the outer HTML of one element.
func Describe(markup string) Element {
	if n := parseElement(markup); n != nil {
		return describe(n)
	}
	return Element{}
}

// parseElement parses as inside a template, where even a lone table cell may stand.
func parseElement(markup string) *html.Node {
	nodes, err := html.ParseFragment(strings.NewReader(markup), &html.Node{Type: html.ElementNode, Data: "template", DataAtom: atom.Template})
	if err != nil || len(nodes) == 0 || nodes[0].Type != html.ElementNode {
		return nil
	}
	return nodes[0]
}

func textContent(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

func sameMarkup(a, b *html.Node) bool {
	return a.Data == b.Data && slices.Equal(a.Attr, b.Attr) && textContent(a) == textContent(b)
}
