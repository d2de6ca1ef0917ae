package refs_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/page/refs"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// An act is something that the agent did since the snapshot. ref is the element that it now aims at.
type act func(s *refs.Snapshot, ref string)

func nothing(*refs.Snapshot, string)            {}
func hovered(s *refs.Snapshot, ref string)      { s.Acted(ref, refs.Points) }
func pressedIt(s *refs.Snapshot, ref string)    { s.Acted(ref, refs.Presses) }
func pressedAnother(s *refs.Snapshot, _ string) { s.Acted("e99", refs.Presses) }

func typed(text string) act {
	return func(s *refs.Snapshot, _ string) { s.Acted("e99", refs.Edits, text) }
}

func both(first, second act) act {
	return func(s *refs.Snapshot, ref string) {
		first(s, ref)
		second(s, ref)
	}
}

// lone is a card with one button.
func lone(text string) string {
	return `<div><p>` + text + `</p><button data-id="Ann">Send</button></div>`
}

// belowField is a card whose text follows a field, as feedback does, and aboveField one whose text opens it.
func belowField(text string) string {
	return `<div><input aria-label="Note"><p>` + text + `</p><button data-id="Ann">Send</button></div>`
}

func aboveField(text string) string {
	return `<div><p>` + text + `</p><input aria-label="Note"><button data-id="Ann">Send</button></div>`
}

func titledCard(heading string) string { return "<h1>" + heading + "</h1>" + lone("") }

func TestTheAgentsOwnActionExplainsFeedbackButNotAnotherRecord(t *testing.T) {
	dialog := func(text string) string { return "<dialog open>Choose a new password" + belowField(text) + "</dialog>" }
	// The button's data-id stays, so that only the row's text can tell.
	row := func(text string) string {
		return `<ul><li>` + text + ` <button data-id="Ann">Delete</button></li></ul>`
	}
	field := func(text string) string {
		return `<div><input data-id="Ann" aria-label="User"><p>` + text + `</p></div>`
	}
	form := func(text string) string { return `<form><input aria-label="User">` + lone(text) + "</form>" }
	second := `<ul><li>Bo Ray Oslo open <button>Delete</button></li></ul>`
	for name, c := range map[string]struct {
		before, after string
		act           act
		hit           bool
	}{
		"a count in one of several rows":    {rows(item, "Ann 1", "Bo 1"), rows(item, "Ann 2", "Bo 1"), pressedIt, true},
		"a count in a lone row":             {row("Ann 1"), row("Ann 2"), pressedIt, true},
		"a count and its plural":            {lone("1 guest"), lone("2 guests"), pressedIt, true},
		"a plural in a row":                 {rows(item, "Ann 1 item", "Bo 1 item"), rows(item, "Ann 2 items", "Bo 1 item"), pressedIt, true},
		"a count in the heading":            {"<h2>2 items</h2>" + row("Ann") + second, "<h2>1 item</h2>" + row("Ann"), pressedAnother, true},
		"a large amount":                    {lone("$1000.00"), lone("$1020.00"), pressedIt, true},
		"a price without cents":             {lone("Total $1200"), lone("Total $2400"), typed("2"), true},
		"a row gains a word":                {rows(item, "Ann", "Bo"), rows(item, "Ann selected", "Bo"), typed(""), true},
		"a row's status":                    {row("Ann Lee Rome open") + second, row("Ann Lee Rome paid") + second, pressedAnother, true},
		"a tooltip after a hover":           {row("Ann") + second, row("Ann cannot be undone") + second, hovered, true},
		"a message comes":                   {lone("Note"), lone("Note is too short"), typed("x"), true},
		"a message is replaced":             {belowField("Too short"), belowField("Looks good"), typed("x"), true},
		"a message at the foot of a form":   {form("Too short"), form("Looks good"), typed("x"), true},
		"a message goes":                    {aboveField("Note is missing"), aboveField("Note"), typed("x"), true},
		"a dialog's message is replaced":    {dialog("Weak"), dialog("Strong"), typed("x"), true},
		"a status line":                     {belowField("Ready"), belowField("Copied"), pressedAnother, true},
		"sent, corrected and sent again":    {belowField("Too short"), belowField("Looks good"), both(pressedIt, typed("x")), true},
		"a summary mirrors the fields":      {lone("nobody, 10115, small, no"), lone("Ann, 20095, large, yes"), both(typed("Ann"), typed("20095")), true},
		"Enter in a field brings a message": {field("Choose a name"), field("That is taken"), pressedIt, true},
		"typing renames the page":           {titledCard("Untitled"), titledCard("My notes"), typed("My notes"), true},

		"a card changes with no action":          {lone("Refund Ann"), lone("Refund Bo"), nothing, false},
		"a card changes after a hover":           {lone("Refund Ann"), lone("Refund Bo"), hovered, false},
		"a card changes after typing elsewhere":  {lone("Refund Ann"), lone("Refund Bo"), typed("ok"), false},
		"a card changes after typing in it":      {aboveField("Refund Ann"), aboveField("Refund Bo"), typed("ok"), false},
		"a new card shares a word with the note": {aboveField("Refund Ann"), aboveField("Refund Bo for the lamp"), typed("by the book"), false},
		"Skip brought another card":              {lone("Refund Ann"), lone("Refund Bo"), pressedAnother, false},
		"a dialog is about someone else":         {"<dialog open>" + aboveField("Ban Ann") + "</dialog>", "<dialog open>" + aboveField("Ban Bo") + "</dialog>", typed("spam"), false},
		"a count changes after a hover":          {rows(item, "Ann 1", "Bo 1"), rows(item, "Ann 2", "Bo 1"), hovered, false},
		"the same button brought another card":   {lone("Refund Ann"), lone("Refund Bo"), both(typed("ok"), pressedIt), false},
		"the same button brought another step":   {titledCard("Step 1"), titledCard("Step 2"), pressedIt, false},
		"Skip brought another heading":           {titledCard("Invoice for Ann"), titledCard("Invoice for Bo"), pressedAnother, false},
		"Skip brought another id":                {lone("Order 1001"), lone("Order 1002"), pressedAnother, false},
		"another heading came while typing":      {titledCard("Invoice for Ann"), titledCard("Invoice for Bo"), typed("ok"), false},
		"another id came while typing":           {lone("Order 1001"), lone("Order 1002"), typed("ok"), false},
		"the card is loading":                    {lone("Order 1001"), lone("Loading"), pressedAnother, false},
		"the node names another record":          {belowField("Ready"), strings.Replace(belowField("Copied"), "Ann", "Bo", 1), pressedAnother, false},
		"an id in one of several rows":           {rows(item, "Ann 1001", "Bo"), rows(item, "Ann 1002", "Bo"), typed("x"), false},
		"a filter puts another name in the row":  {row("Ann"), row("Cy"), typed("Cy"), false},
		"a filter puts another id in the row":    {row("Ann Lee Rome 1001"), row("Ann Lee Rome 1002"), typed("1002"), false},
		"the next page in the same nodes":        {row("Ann Lee Oslo open") + second, row("Cy Lee Oslo open") + second, pressedAnother, false},
		"rows differ only by a short number":     {row("Order 12") + strings.Replace(row("Order 13"), "Ann", "Bo", 1), row("Order 14"), pressedAnother, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBrowser(t, c.before)
			snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
			c.act(snapshot, ref)
			b.Mutate("T1", c.after)
			if got := b.click(snapshot, ref); (got != "refused") != c.hit || c.hit && got != "Ann" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTheWordsThatOpenACardMayBeReplacedOnlyWhileAnEditRuns(t *testing.T) {
	for during, want := range map[string]string{"Unsaved changes": "Ann", "All changes saved": "refused"} {
		b := newBrowser(t, lone("All changes saved"))
		snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
		before, _ := b.tab.Document(t.Context())
		typed("x")(snapshot, ref)
		b.Mutate("T1", lone(during))
		snapshot.Edited(t.Context(), b.tab, before)
		b.Mutate("T1", lone("Unsaved changes"))
		if got := b.click(snapshot, ref); got != want {
			t.Errorf("with %q just after the edit: got %s", during, got)
		}
	}
}

// moved is a tab whose page has changed its address and kept its nodes, as pushState does.
type moved struct {
	pinchtab.Tab
	url string
}

func (m moved) Document(ctx context.Context) (pinchtab.Document, error) {
	doc, err := m.Tab.Document(ctx)
	doc.URL = m.url
	return doc, err
}

func (m moved) Markup(ctx context.Context, selector string) (pinchtab.Document, error) {
	doc, err := m.Tab.Markup(ctx, selector)
	doc.URL = m.url
	return doc, err
}

// followsNode reports whether the ref of the element with data-id Ann still reaches its node after a move.
func followsNode(t *testing.T, from, before, to, after string, act act) bool {
	t.Helper()
	b := newBrowser(t, before)
	doc, _ := moved{b.tab, "http://site.test" + from}.Document(t.Context())
	snapshot, ref := refs.NewSnapshot(b.fetch("GET", "/snapshot?filter=interactive&format=compact", ""), doc, doc), b.ref("Ann")
	act(snapshot, ref)
	b.Mutate("T1", after)
	target, err := snapshot.Resolve(t.Context(), moved{b.tab, "http://site.test" + to}, ref, true, true)
	if _, changed := errors.AsType[*refs.ChangedError](err); changed {
		return false
	} else if err != nil || target.Selector != pinchtab.Pin(ref) || target.Path == "" {
		t.Fatalf("got %+v, %v", target, err)
	}
	return true
}

func TestAnotherQueryIsAnotherRecordUnlessTheAgentLedThere(t *testing.T) {
	page := func(name string) string { return "<p>" + name + `</p><button data-id="Ann">Delete</button>` }
	for name, c := range map[string]struct {
		from, to string
		act      act
		want     bool
	}{
		"by itself":              {"/p", "/p?id=2", nothing, false},
		"while the agent typed":  {"/p?id=1", "/p?id=2", typed("ok"), false},
		"by the same button":     {"/p?id=1", "/p?id=2", pressedIt, false},
		"another route":          {"/p#/users/1", "/p#/users/2", pressedAnother, false},
		"another path":           {"/users/1", "/users/2", pressedAnother, false},
		"a filter is added":      {"/p", "/p?open=1", typed(""), true},
		"the agent's own search": {"/p?q=rome", "/p?q=k%C3%B6ln+s%C3%BCd", typed("Köln Süd"), true},
		"a click sorts":          {"/p?sort=name", "/p?sort=date", pressedAnother, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := followsNode(t, c.from, page("Ann"), c.to, page("Bo"), c.act); got != c.want {
				t.Errorf("followed: %t", got)
			}
		})
	}
}

func TestAControlThatOnlyNavigatesNeedsOnlyItsNodeAndName(t *testing.T) {
	const here, there = "/users/1/", "/users/2/"
	// TEXT is "March 2026" in the snapshot, and "January 2027" afterwards.
	for name, c := range map[string]struct {
		page, to string
		want     bool
	}{
		"a menu link":                 {`<h1>TEXT</h1><nav><a href="/about" data-id="Ann">About</a></nav>`, there, true},
		"a menu link and the footer":  {`<h1>TEXT</h1><nav><a href="/about" data-id="Ann">About</a></nav><a href="/about">About</a>`, there, true},
		"a menu without nav":          {`<h1>TEXT</h1><ul><li><a href="/about" data-id="Ann">About</a></li></ul>`, there, true},
		"a menu with counts":          {`<h1>TEXT</h1><ul><li><a href="/inbox" data-id="Ann">Inbox</a> 3</li></ul>`, there, true},
		"a menu link with a script":   {`<h1>TEXT</h1><nav><a href="#" data-id="Ann">About</a></nav>`, there, true},
		"a tab":                       {`<h1>TEXT</h1><div role="tablist"><button role="tab" data-id="Ann">Files</button></div>`, here, true},
		"Next month":                  {`<div><h2>TEXT</h2><button data-id="Ann">Next month</button></div>`, here, true},
		"an arrow in a calendar":      {`<table><tr><td>TEXT</td><td><button data-id="Ann">›</button></td></tr></table>`, here, true},
		"a date picker in a form":     {`<form>TEXT<button type="button" data-id="Ann" aria-label="Go to the previous month"></button></form>`, here, true},
		"Mois suivant":                {`<div>TEXT<button data-id="Ann">Mois suivant</button></div>`, here, true},
		"Next submits a form":         {`<form><h2>TEXT</h2><button data-id="Ann">Next</button></form>`, here, false},
		"Approve and next":            {`<div><h2>TEXT</h2><button data-id="Ann">Approve and next</button></div>`, here, false},
		"a button in a toolbar":       {`<h1>TEXT</h1><nav><button data-id="Ann">Delete</button></nav>`, there, false},
		"a relative link":             {`<h1>TEXT</h1><nav><a href="delete" data-id="Ann">Delete</a></nav>`, there, false},
		"a link that leads elsewhere": {`<nav><a href="/delete/TEXT" data-id="Ann">Delete</a></nav>`, there, false},
		"a link with a script":        {`<h1>TEXT</h1><a href="#" data-id="Ann">Delete</a>`, there, false},
		"a link on a card":            {`<h1>TEXT</h1><a href="/approve" data-id="Ann">Approve</a>`, here, false},
		"a link in a row":             {`<ul><li>TEXT <a href="/delete" data-id="Ann">Delete</a></li></ul>`, there, false},
		"a script in a menu's row":    {`<nav><ul><li>TEXT <a href="#" data-id="Ann">Delete</a></li></ul></nav>`, here, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before, after := strings.ReplaceAll(c.page, "TEXT", "March 2026"), strings.ReplaceAll(c.page, "TEXT", "January 2027")
			if got := followsNode(t, here, before, c.to, after, pressedIt); got != c.want {
				t.Errorf("followed: %t", got)
			}
		})
	}
}

func TestAMenuOfButtonsOutlastsTheRouteThatTheAgentChoseInIt(t *testing.T) {
	// e0 is the first control.
	pressedFirst := func(s *refs.Snapshot, _ string) { s.Acted("e0", refs.Presses) }
	for page, want := range map[string]bool{
		`<nav><button>Orders</button><button data-id="Ann">Reports</button></nav>`:                              true,
		`<ul role="menubar"><li role="menuitem">Orders</li><li role="menuitem" data-id="Ann">Reports</li></ul>`: true,
		`<nav><button>Next</button><button data-id="Ann">Delete</button></nav>`:                                 false,
		`<button>Open</button><nav><button data-id="Ann">Delete</button></nav>`:                                 false,
		`<nav><button>Orders</button><form><button data-id="Ann">Send</button></form></nav>`:                    false,
	} {
		if got := followsNode(t, "/#/home", page+"<h1>Home</h1>", "/#/orders", page+"<h1>Orders</h1>", pressedFirst); got != want {
			t.Errorf("%s: followed: %t", page, got)
		}
	}
}

func TestARefusalGivesTheNodesNewName(t *testing.T) {
	for after, want := range map[string]string{
		`<button class="red" data-id="Ann"><span>Close with Comment</span></button>`: "Close with Comment",
		`<button class="red" data-id="Ann"><span>Close Issue now</span></button>`:    "Close Issue now",
		`<p>Closed</p>`: "",
	} {
		b := newBrowser(t, `<button class="red" data-id="Ann"><span>Close Issue</span></button>`)
		snapshot, ref := b.snapshot(refs.NewStore()), b.ref("Ann")
		typed("Fixed")(snapshot, ref)
		b.Mutate("T1", after)
		_, err := snapshot.Resolve(t.Context(), b.tab, ref, true, false)
		if changed, ok := errors.AsType[*refs.ChangedError](err); !ok || changed.Name != "Close Issue" || changed.NewName != want {
			t.Errorf("%s: got %#v, want the new name %q", after, err, want)
		}
	}
}

func TestARefOfAListingInAnUnknownFormIsStillChecked(t *testing.T) {
	b := newBrowser(t, rows(item, "Ann", "Bo"))
	b.snapshot(refs.NewStore())
	doc, _ := b.tab.Document(t.Context())
	snapshot, ref := refs.NewSnapshot(pinchtab.JSONResponse(http.StatusOK, struct{ Tree string }{"?"}), doc, doc), b.ref("Ann")
	if got := b.click(snapshot, ref); got != "Ann" {
		t.Errorf("on the same page: got %s", got)
	}
	b.Mutate("T1", rows(item, "Cy", "Bo"))
	if got := b.click(snapshot, ref); got != "refused" {
		t.Errorf("with another record in its row: got %s", got)
	}
}

func TestWordsThatComeLateAreFeedbackAfterAnEditOrBesideAField(t *testing.T) {
	field := func(text string) string {
		return `<div><input data-id="Ann" aria-label="Title"><p>` + text + `</p></div>`
	}
	led := func(text string) string {
		return `<div><a href="#a">Ann</a> <a href="#b">Bo</a><p>` + text + `</p><input data-id="Ann" aria-label="Title"></div>`
	}
	team := func(name, text string) string { return "<section>" + name + belowField(text) + "</section>" }
	for name, c := range map[string]struct {
		before, after string
		earlier       act
		hit           bool
	}{
		"a field's page is still being drawn": {field("Visibility"), field("Visibility Author"), nothing, true},
		"suggestions come nearer":             {team("Team", ""), team("Team", "mallory"), typed("mal"), true},

		"a recipient goes":                  {field("To Ann, Bo"), field("To Bo"), nothing, false},
		"a record's id goes":                {field("Order 1001"), field("Order"), nothing, false},
		"more names beside a button":        {lone("Remove Ann"), lone("Remove Ann and Bo"), nothing, false},
		"the same after a press":            {lone("Remove Ann"), lone("Remove Ann and Bo"), pressedAnother, false},
		"the same after an edit":            {lone("Delete Ann"), lone("Delete Ann and 250 others"), typed("x"), false},
		"a name that a link has too":        {led("Message to Ann"), led("Message to Bo"), nothing, false},
		"names change places":               {field("From Ann to Bo"), field("From Bo to Ann"), nothing, false},
		"the next record names the last":    {led("Ticket 12"), led("Ticket 13, previous 12"), nothing, false},
		"a name comes before a field":       {led(""), led("Reply to Bo"), nothing, false},
		"a fee":                             {lone("Total"), lone("Total $120.00"), typed("x"), false},
		"a record's id":                     {field("Order"), field("Order 1002"), nothing, false},
		"a heading":                         {titledCard(""), titledCard("Invoice for Bo"), typed("x"), false},
		"the name goes as other words come": {team("Ann", ""), team("", "Bo"), typed("x"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, store := newBrowser(t, c.before), refs.NewStore()
			c.earlier(b.snapshot(store), "")
			snapshot, ref := b.snapshot(store), b.ref("Ann")
			b.Mutate("T1", c.after)
			if got := b.click(snapshot, ref); (got != "refused") != c.hit {
				t.Errorf("got %s", got)
			}
		})
	}
}
