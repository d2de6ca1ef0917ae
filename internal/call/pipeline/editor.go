package pipeline

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/page/refs"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxSought is how many of a text's last words are looked for in a page whose words have not changed.
const maxSought = 8

// checkEditor looks for the text's end in the page, since a code editor draws only the lines near its caret.
func checkEditor(ctx context.Context, o outcome, selector, text string) {
	words := wordsOf(text)
	if len(words) == 0 || o.resolved.secrets != nil {
		return
	}
	tab := o.resolved.lease.Tab()
	showsText := func() (bool, error) {
		own, err := tab.Markup(ctx, selector)
		if dom.Describe(own.HTML).HoldsValue { // on any other element the value is the one that the fill has left there
			value, _ := tab.Value(ctx, selector)
			own.HTML += value
		}
		sought := words[max(len(words)-maxSought, 0):]
		if err != nil || containsAll(own.HTML, sought) {
			return true, err
		}
		page, err := tab.Document(ctx)
		if !refs.SameWords(o.plan.before, page) {
			sought = sought[len(sought)-1:] // the editor may have made something else of the others
		}
		return containsAll(own.HTML+page.HTML, sought), err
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

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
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
