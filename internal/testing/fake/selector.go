package fake

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const quoted = `("[^"]*"|'[^']*')`

var (
	refSyntax       = regexp.MustCompile(`^(?:ref:)?(e\d+)$`)
	cssSyntax       = regexp.MustCompile(`^([\w-]*)(?:#([\w-]+)|\[([\w-]+)=(` + quoted + `|[\w-]+)\])?$`)
	xpathSyntax     = regexp.MustCompile(`(?s)^\(//([\w*-]+)\)\[(\d+)\](.*)$`)
	predicateSyntax = regexp.MustCompile(`^\[(?:count\(//([\w*-]+)\)=(\d+)|normalize-space\(\.\)=` + quoted + `)\]`)
)

// refIn returns the ref that a selector is, or "".
func refIn(selector string) string {
	if m := refSyntax.FindStringSubmatch(strings.TrimSpace(selector)); m != nil {
		return m[1]
	}
	return ""
}

// query returns the node that a selector names. Syntax beyond the patterns above matches nothing.
func (t *tab) query(selector string) (node, error) {
	selector = strings.TrimPrefix(strings.TrimSpace(selector), "first:")
	if ref := refIn(selector); ref != "" {
		if i := slices.IndexFunc(t.refs, func(e entry) bool { return e.Ref == ref }); i >= 0 {
			return t.refs[i].node, nil
		}
		return node{}, fmt.Errorf("ref %s not in snapshot cache: selector matched no element", ref)
	}
	language, match := "css", matchCSS
	if strings.HasPrefix(selector, "xpath:") {
		language, match = "xpath", matchXPath
	}
	expression := strings.TrimPrefix(selector, language+":")
	if n := match(t.page.root, expression); n != nil {
		return node{n, t.page}, nil
	}
	return node{}, fmt.Errorf("%s %q: selector matched no element", language, expression)
}

// cssItem is one selector of a list. A comma between quotes or parentheses parts nothing.
var cssItem = regexp.MustCompile(`(?:` + quoted + `|\([^)]*\)|[^,])+`)

// matchCSS returns the first element, in document order, that any selector of the list matches.
func matchCSS(root *html.Node, list string) *html.Node {
	var selectors [][]string
	for _, selector := range cssItem.FindAllString(list, -1) {
		if m := cssSyntax.FindStringSubmatch(strings.TrimSpace(selector)); m != nil && m[0] != "" {
			selectors = append(selectors, m)
		}
	}
	return first(root, func(n *html.Node) bool {
		return slices.ContainsFunc(selectors, func(m []string) bool {
			tag, name, want := strings.ToLower(m[1]), m[3], unquote(m[4])
			if m[2] != "" {
				name, want = "id", m[2]
			}
			return (tag == "" || n.Data == tag) && (name == "" || has(n, name) && attr(n, name) == want)
		})
	})
}

func matchXPath(root *html.Node, expression string) *html.Node {
	all := func(tag string) []*html.Node {
		return slices.Collect(elements(root, func(n *html.Node) bool { return tag == "*" || n.Data == tag }))
	}
	m := xpathSyntax.FindStringSubmatch(expression)
	if m == nil {
		return nil
	}
	candidates := all(m[1])
	position, err := strconv.Atoi(m[2])
	if err != nil || position < 1 || position > len(candidates) {
		return nil
	}
	n := candidates[position-1]
	for rest := m[3]; rest != ""; {
		p := predicateSyntax.FindStringSubmatch(rest)
		switch {
		case p == nil,
			p[1] != "" && strconv.Itoa(len(all(p[1]))) != p[2],
			p[3] != "" && squeeze(textContent(n)) != unquote(p[3]):
			return nil
		}
		rest = rest[len(p[0]):]
	}
	return n
}

func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}
