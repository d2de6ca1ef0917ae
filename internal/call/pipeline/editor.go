package pipeline

import (
	"context"
	"regexp"
	"strings"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// checkEditor looks for the text's last word in the page, since a code editor draws only the lines near its caret.
func checkEditor(ctx context.Context, o outcome, selector, text string) {
	words := wordsOf(text)
	if len(words) == 0 || o.resolved.secrets != nil {
		return
	}
	tab, last := o.resolved.lease.Tab(), words[len(words)-1]
	showsText := func() (bool, error) {
		own, err := tab.Markup(ctx, selector)
		if value, _ := tab.Value(ctx, selector); err != nil || strings.Contains(own.HTML+value, last) {
			return true, err
		}
		page, err := tab.Document(ctx)
		return strings.Contains(page.HTML, last), err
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
