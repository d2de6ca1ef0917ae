package pipeline

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxSought is how many of a text's last words are looked for, since a code editor draws only the lines near its caret.
const maxSought = 40

// An editorView is what can be seen of an editor's text. One that takes its keys by a hidden field draws it elsewhere in the page.
type editorView struct {
	// content is the element's visible text. text holds all of the page's too, and html all markup.
	content, text, html string
}

func viewEditor(ctx context.Context, tab pinchtab.Tab, selector string) (editorView, error) {
	own, err := tab.Markup(ctx, selector)
	if err != nil {
		return editorView{}, err
	}
	content, value := dom.ParseElement(own.HTML).Content(), ""
	if dom.Describe(own.HTML).HoldsValue { // on any other element the value is the one that the fill has left there
		content = ""
		value, _ = tab.Value(ctx, selector)
	}
	page, err := tab.Document(ctx)
	return editorView{content, value + dom.TextOf(own.HTML) + dom.TextOf(page.HTML), value + own.HTML + page.HTML}, err
}

// took reports whether an editor that looked like before has been given text.
func (v editorView) took(before editorView, text string) bool {
	words := wordsOf(text)
	shownIn := func(place string) func(string) bool {
		return func(word string) bool { return strings.Contains(place, word) }
	}
	fresh := slices.DeleteFunc(slices.Clone(words[max(len(words)-maxSought, 0):]), shownIn(before.text))
	keptOld := v.content == before.content && len(slices.DeleteFunc(wordsOf(v.content), shownIn(text))) > 0
	return !keptOld && strings.Contains(v.html, words[len(words)-1]) && (len(fresh) == 0 || slices.ContainsFunc(fresh, shownIn(v.text)))
}

func checkEditor(ctx context.Context, o outcome, selector, text string, before editorView) {
	if len(wordsOf(text)) == 0 || o.resolved.secrets != nil {
		return
	}
	tab := o.resolved.lease.Tab()
	showsText := func() (bool, error) {
		now, err := viewEditor(ctx, tab, selector)
		return now.took(before, text), err
	}
	switch {
	case lacksEffect(ctx, showsText):
		correct(o, "filled", false, "the editor does not show the text; it may be read-only, so check what it holds")
	case joinsLines(ctx, tab, selector, text):
		correct(o, "filled", false, "the editor has dropped the line breaks, so do not save it; fill in the first line, type the others one at a time, and check them")
	case reindents(ctx, tab, selector, text):
		correct(o, "filled", false, "the editor has changed the indentation, so do not save it unless that is harmless; otherwise tell the user")
	}
}

// reindents goes by the lines before the caret, which an editor offers to screen readers.
func reindents(ctx context.Context, tab pinchtab.Tab, selector, text string) bool {
	shown, _ := tab.Value(ctx, selector) // then it is empty
	shown, text = strings.TrimSpace(shown), strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))
	unspaced := func(lines string) string { return strings.Join(strings.Fields(lines), "") }
	return !strings.HasSuffix(text, shown) && strings.HasSuffix(unspaced(text), unspaced(shown))
}

// lineBreak finds one with no space on either side, and what stands there.
var lineBreak = regexp.MustCompile(`(\S{1,20})\n+(\S{1,20})`)

func joinsLines(ctx context.Context, tab pinchtab.Tab, selector, text string) bool {
	around := lineBreak.FindStringSubmatch(text)
	if around == nil || strings.Contains(text, around[1]+around[2]) {
		return false
	}
	return !lacksEffect(ctx, func() (bool, error) { // it may take a moment over the text
		own, _ := tab.Markup(ctx, selector) // then it shows nothing
		return strings.Contains(dom.ParseElement(own.HTML).Content(), around[1]+around[2]), nil
	})
}
