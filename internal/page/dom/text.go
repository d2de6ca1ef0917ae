package dom

import (
	"strings"

	"golang.org/x/net/html"
)

// maxMarkup is the most HTML that is read a second time, for one element's text.
const maxMarkup = 64 << 10

// Text is the element's visible text on one line, for a person to read. It is "" for
// a nil Node, and covers only the first 64 KiB of a larger element's HTML.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return visibleText(n.markup)
}

// Content is like Text, but also gives what an editor holds.
func (n *Node) Content() string {
	if n == nil {
		return ""
	}
	return visibleText(n.markup[len(n.StartTag):])
}

func visibleText(markup string) string {
	p := newParser(markup[:min(len(markup), maxMarkup)])
	p.transcript = &strings.Builder{}
	_ = p.run() // so little HTML is within the budget
	return oneLine(strings.ToValidUTF8(p.transcript.String(), ""))
}

// TextContent is all the text inside the element, hidden or not, with its white space.
func (n *Node) TextContent() string { return textIn(n.markup, true) }

// words is the element's part of the page's words, or nothing for a nil Node.
func (n *Node) words() []string {
	if n == nil {
		return nil
	}
	return n.page.Words[n.from:n.to:n.to]
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// TextOf is the text in some HTML, hidden or not, without that of scripts and style sheets.
func TextOf(markup string) string { return textIn(markup, false) }

func textIn(markup string, withCode bool) string {
	var text strings.Builder
	tokens, code := newTokenizer(markup), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken && (withCode || !code) {
			text.Write(tokens.Text())
		}
		name, _ := tokens.TagName()
		code = kind == html.StartTagToken && (string(name) == "script" || string(name) == "style")
	}
	return text.String()
}
