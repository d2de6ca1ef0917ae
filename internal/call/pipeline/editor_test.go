package pipeline

import (
	"testing"

	"github.com/pinchgate/pinchgate/internal/page/dom"
)

func TestAnEditorHasTakenTextThatItShows(t *testing.T) {
	own := func(text string) editorView { return editorView{text, text, text} }
	drawn := func(html string) editorView {
		html = "<style>p{width:250px}</style>" + html
		return editorView{"", dom.TextOf(html), html}
	}
	for name, c := range map[string]struct {
		before, after editorView
		text          string
		took          bool
	}{
		"a word is changed":             {own("Pay 100 now"), own("Pay 250 now"), "Pay 250 now", true},
		"a word is taken out":           {own("Pay 100 now"), own("Pay now"), "Pay now", true},
		"the same text again":           {own("Pay now"), own("Pay now"), "Pay now", true},
		"only the last lines are drawn": {drawn("old"), drawn("<i>wid</i><i>th</i> end"), "first\nwidth\nend", true},

		"a word has not changed":      {own("Pay 100 now"), own("Pay 100 now"), "Pay 250 now", false},
		"a word has stayed":           {own("Pay 100 now"), own("Pay 100 now"), "Pay now", false},
		"a style sheet has the word":  {drawn("Pay 100 now"), drawn("Pay 100 now <p>Read-only"), "Pay 250 now", false},
		"the end of the text is lost": {own(""), own("Pay 250"), "Pay 250 now", false},
	} {
		if got := c.after.took(c.before, c.text); got != c.took {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
