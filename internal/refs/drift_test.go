package refs_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/internal/refs"
)

func TestOnlyWhatTheAgentMayHaveCausedIsLetBe(t *testing.T) {
	lone := func(text string) string { return `<div><p>` + text + `</p><button data-id="Ann">Send</button></div>` }
	dialog := func(text string) string { return "<dialog open>Choose a new password" + lone(text) + "</dialog>" }
	for name, c := range map[string]struct {
		before, after string
		effort        refs.Effort
		// during says that the change came before the action was done, not later.
		during bool
		want   string
	}{
		"a count in one of several rows":               {rows(item, "Ann 1", "Bo 1"), rows(item, "Ann 2", "Bo 1"), refs.Presses, false, "Ann"},
		"a count in a lone row":                        {rows(item, "Ann 1"), rows(item, "Ann 2"), refs.Presses, false, "Ann"},
		"a count after a hover":                        {rows(item, "Ann 1", "Bo 1"), rows(item, "Ann 2", "Bo 1"), refs.Points, false, "refused"},
		"an id in one of several rows":                 {rows(item, "Ann 1001", "Bo"), rows(item, "Ann 1002", "Bo"), refs.Edits, false, "refused"},
		"a count and its plural":                       {lone("1 guest"), lone("2 guests"), refs.Presses, false, "Ann"},
		"a plural in one of several rows":              {rows(item, "Ann 1 item", "Bo 1 item"), rows(item, "Ann 2 items", "Bo 1 item"), refs.Presses, false, "Ann"},
		"a large amount":                               {lone("$1000.00"), lone("$1020.00"), refs.Presses, false, "Ann"},
		"typing replaces a dialog's message":           {dialog("Weak"), dialog("Strong"), refs.Edits, true, "Ann"},
		"typing renames the page":                      {"<h1>Untitled</h1>" + lone(""), "<h1>Notes</h1>" + lone(""), refs.Edits, true, "Ann"},
		"a filter puts another record in the lone row": {rows(item, "Ann"), rows(item, "Cy"), refs.Edits, true, "refused"},
		"an id in a lone row":                          {rows(item, "Ann 1001"), rows(item, "Ann 1002"), refs.Presses, true, "refused"},
		"a row gains a word":                           {rows(item, "Ann", "Bo"), rows(item, "Ann selected", "Bo"), refs.Edits, false, "Ann"},
		"the next page in the same nodes":              {rows(item, "Ann", "Bo"), rows(item, "Cy", "Di"), refs.Presses, true, "refused"},
		"a message comes":                              {lone("Note"), lone("Note is too short"), refs.Edits, false, "Ann"},
		"typing replaces a message":                    {lone("Too short"), lone("Looks good"), refs.Edits, true, "Ann"},
		"the card changes later by itself":             {lone("Refund Ann"), lone("Refund Bo"), refs.Edits, false, "refused"},
		"the same button brought another card":         {lone("Refund Ann"), lone("Refund Bo"), refs.Presses, true, "refused"},
		"the same button brought another step":         {"<h1>Step 1</h1>" + lone(""), "<h1>Step 2</h1>" + lone(""), refs.Presses, true, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBrowser(t, c.before)
			snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
			target, err := snapshot.Resolve(t.Context(), b.tab, ref, true, false)
			if err != nil {
				t.Fatal(err)
			}
			if snapshot.Acted(ref, c.effort); c.during {
				b.Mutate("T1", c.after)
			}
			snapshot.Settle(t.Context(), b.tab, target.Page)
			b.Mutate("T1", c.after)
			if got := b.click(snapshot, ref); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestLiveTextOfAnyLength(t *testing.T) {
	stages := []string{"queued", "compiling the code", "linking", "running all of the tests", "upload done"}
	chat := func(tick int) (lines string) {
		for i := range 8 {
			lines += fmt.Sprintf("%c%c says hi ", 'a'+tick+i, 'z'-tick-i)
		}
		return lines
	}
	for name, c := range map[string]struct {
		page func(tick int) string
		want string
	}{
		"dots and seconds": {func(n int) string { return rows(item, fmt.Sprint("Ann running", strings.Repeat(".", n), " ", n), "Bo") }, "Ann"},
		"a lone row's bar": {func(n int) string { return rows(item, fmt.Sprint("Ann ", strings.Repeat("#", n), n, "%")) }, "Ann"},
		"a log line":       {func(n int) string { return rows(item, "Ann "+stages[n%5], "Bo") }, "Ann"},
		"a streamed text":  {func(n int) string { return rows(menu, "Ann"+strings.Repeat(" word", n)) }, "Ann"},
		"a chat":           {func(n int) string { return rows(card, "Ann "+chat(n)) }, "Ann"},
		"a distant heading": {func(n int) string {
			return "<h1>We are " + stages[n%5] + `</h1><h2>Contact</h2><button data-id="Ann">Send</button>`
		}, "Ann"},
		"a carousel": {func(n int) string { return rows(card, "Ann "+stages[n%5]) }, "refused"},
		"another record beside a log line": {func(n int) string {
			return rows(item, fmt.Sprint("Ann ", 1001+min(n, 1), " ", stages[n%5]), "Bo")
		}, "refused"},
		"a rotating placeholder": {func(n int) string { return `<input data-id="Ann" placeholder="Search for ` + stages[n%5] + `">` }, "Ann"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, tick := newBrowser(t, c.page(0)), 0
			snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
			b.Mutate("T1", c.page(1))
			b.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/html" && !r.URL.Query().Has("selector") {
					tick++
					b.Mutate("T1", c.page(tick))
				}
				return false
			})
			if got := b.click(snapshot, ref); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// pushed is a tab whose page has added to its address and kept its nodes, as pushState does.
type pushed struct {
	pinchtab.Tab
	query string
}

func (p pushed) Document(ctx context.Context) (pinchtab.Document, error) {
	doc, err := p.Tab.Document(ctx)
	doc.URL += p.query
	return doc, err
}

func TestAnotherQueryIsAnotherRecordUnlessTheAgentsActionLedThere(t *testing.T) {
	b := newBrowser(t, "")
	page := func(name string) string { return "<p>" + name + `</p><button data-id="Ann">Delete</button>` }
	b.Render("T1", page("Ann"))
	snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
	snapshot.Acted(ref, refs.Edits)
	b.Mutate("T1", page("Bo"))
	moved := pushed{b.tab, "?id=2"}
	snapshot.Settle(t.Context(), moved, pinchtab.Document{}) // the page could not be read before the action
	_, err := snapshot.Resolve(t.Context(), moved, ref, true, false)
	if err == nil || !strings.Contains(err.Error(), "left the page") {
		t.Errorf("got %v", err)
	}
}
