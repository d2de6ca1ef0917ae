//go:build !windows

package e2e_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

const guardedSites = "allowedDomains: [app.localhost], resourceDomains: [stats.localhost]"

func TestGuard_TellsTheAgentWhatWasNotSent(t *testing.T) {
	g := newGuarded(t, `policy: {`+guardedSites+`, writes: deny, requests: [{name: stay-in, request: "GET app.localhost/do/logout", effect: deny}]}`)

	t.Run("a refused form leaves the page as it was", func(t *testing.T) {
		p := g.open(t, "/form")
		snapshot := p.snapshot()
		mustOK(t, p.fill(refOf(t, snapshot, "textbox", "Note", 0), "my words"))
		reply := p.click(refOf(t, snapshot, "button", "Save", 0))
		mustRefuse(t, reply, "request_denied")
		mustSay(t, reply.Field("error"), "POST app.localhost:", "/do/form")
		mustSay(t, p.snapshot(), "my words")

		line := g.lines("/do/form")[0]
		if line.Get("requestId").Str != reply.Field("details.requestId") || line.Get("name").Str != "Save" || line.Get("request.fields").Raw != `["note","pw"]` {
			t.Errorf("the log has %s", line)
		}
		if log := g.gate.Audit(); strings.Contains(log, "my words") || strings.Contains(log, "hunter2") {
			t.Error("the log holds a value")
		}
	})
	t.Run("however it was caused", func(t *testing.T) {
		p := g.open(t, "/form")
		reply := p.press("#fetch")
		mustRefuse(t, reply, "request_denied")
		mustSay(t, reply.Field("details.hint"), "If the page goes on waiting for it, reload")
		mustRefuse(t, p.press("#out"), "request_denied")
		mustRefuse(t, p.post("/action", `{"kind":"press","key":"Enter","selector":"[name=note]"}`), "request_denied")
		mustRefuse(t, p.post("/actions", `{"actions":[{"kind":"hover","selector":"#menu"},{"kind":"click","selector":"#form"}]}`), "request_denied")
		mustRefuse(t, p.post("/action", `{"kind":"click","selector":"#confirm","dialogAction":"accept"}`), "request_denied")
		mustRefuse(t, p.post("/action", `{"kind":"click","selector":"#form","waitNav":true}`), "request_denied")
		logout := `{"newTab":true,"url":` + quoted(g.site.URL("app.localhost", "/do/logout")) + `}`
		mustRefuse(t, p.post("/navigate", logout), "request_denied")
		mustRefuse(t, g.agent.Post(t, "/navigate", logout), "request_denied")
	})
	t.Run("a later one comes with the next answer, and again with the page", func(t *testing.T) {
		p := g.open(t, "/form")
		mustOK(t, p.press("#later"))
		poll.Until(t, "it is refused", func() bool { return len(g.lines("/do/later")) > 0 })
		mustSay(t, mustOK(t, p.get("/title")).Field("notices.0"), "request_denied", "/do/later")
		mustSay(t, mustOK(t, p.get("/text")).Field("text"), "request_denied", "/do/later")
		if again := p.snapshot(); strings.Contains(again, "request_denied") {
			t.Errorf("it is told a third time: %s", again)
		}
	})
	t.Run("telemetry fails no click, and links work", func(t *testing.T) {
		p := g.open(t, "/form")
		mustSay(t, mustOK(t, p.press("#menu")).Body, "/do/beacon", "/do/stats")
		mustSay(t, p.snapshot(), "# pinchgate: request_denied")
		mustOK(t, p.post("/action", `{"kind":"click","selector":"#link","waitNav":true}`))
	})
	t.Run("the operator's tab is free, and an agent's handoff is not", func(t *testing.T) {
		for handoff, want := range map[string][]string{"pause": {"/do/later"}, "handoff": nil} {
			t.Run(handoff, func(t *testing.T) {
				p, before := g.open(t, "/form", want...), len(g.lines("/do/later"))
				mustOK(t, p.press("#later"))
				if handoff == "pause" {
					mustOK(t, g.admin.Post(t, "/tabs/"+p.id+"/pause", ""))
				} else {
					mustOK(t, p.post("/handoff", "{}"))
				}
				poll.Until(t, "it is on the record", func() bool { return len(g.lines("/do/later")) > before })
				if rule := g.lines("/do/later")[before].Get("rule").Str; (rule == "operator") != (handoff == "pause") {
					t.Errorf("the rule is %q", rule)
				}
				mustOK(t, g.admin.Post(t, "/tabs/"+p.id+"/resume", ""))
			})
		}
	})
	t.Run("a page is not loaded ahead, where the guard would not see it", func(t *testing.T) {
		g.site.Page("/ahead", `<script type=speculationrules>{"prefetch": [{"urls": ["/do/logout"]}], "prerender": [{"urls": ["/do/logout?2"]}]}</script>`)
		g.open(t, "/ahead")
		if poll.Holds(2*time.Second, func() bool { return len(g.arrived()) > 0 }) {
			t.Errorf("the site got %q", g.arrived())
		}
	})
	t.Run("an extra header cannot make a write of an image", func(t *testing.T) {
		p := g.open(t, "/form")
		mustRefuse(t, p.post("/emulation/headers", `{"HEADERS":{"x-http-method-override":"DELETE"}}`), "request_denied")
		mustOK(t, p.post("/emulation/headers", `{"headers":{"Accept-Language":"de"}}`))
	})
	t.Run("what it cannot pause is turned off", func(t *testing.T) {
		g.site.Page("/features", `<script>document.title = ['ServiceWorker', 'BackgroundFetchManager', 'PaymentRequest', 'IdentityCredential'].filter(name => name in window)</script>`)
		if there := g.open(t, "/features").title(); there != "ServiceWorker" {
			t.Errorf("the page has %s", there)
		}
	})
	t.Run("the doctor proves that it is on", func(t *testing.T) {
		out, _ := g.gate.Run("doctor")
		mustSay(t, out, "ok    guard     it stopped a test POST")
	})
	t.Run("report mode sends and records", func(t *testing.T) {
		g.gate.Rewrite(`policy: {` + guardedSites + `, writes: deny, mode: report}`)
		poll.Until(t, "the gate has reloaded", func() bool { return strings.Contains(g.gate.Output(), "was reloaded") })
		mustOK(t, g.open(t, "/form", "/do/fetch/42").press("#fetch"))
		if lines := g.lines("/do/fetch/42"); lines[len(lines)-1].Get("verdict").Str != "report" {
			t.Errorf("the log has %s", lines)
		}
	})
}

func TestGuard_AsksOnceAboutTheRealRequest(t *testing.T) {
	g := newGuarded(t, "approvals: {wait: 1s}\npolicy: {"+guardedSites+", writes: ask}")

	t.Run("a form is held, joined and sent once", func(t *testing.T) {
		p := g.open(t, "/form", "/do/form")
		save := refOf(t, p.snapshot(), "button", "Save", 0)
		first := p.click(save)
		mustRefuse(t, first, "approval_pending")
		mustRefuse(t, p.click(save), "approval_pending")
		mustRefuse(t, p.get("/snapshot"), "approval_pending")

		card := g.card(t)
		mustSay(t, card.Raw, first.Field("details.approvalId"), `"name":"Save"`, `/form"`, `"method":"POST"`, `"name":"pw"`, `/do/form\", exactly: {`)
		listed, _ := g.gate.Run("approvals", "list")
		if mustSay(t, listed, "POST http://app.localhost", "note"); strings.Contains(card.Raw+listed, "hunter2") || len(g.arrived()) > 0 {
			t.Errorf("the card is %s, and the site has %q", card, g.arrived())
		}
		g.answer(t, card, "approve")
		mustSay(t, mustOK(t, p.click(save)).Body, "has been sent once")
		poll.Until(t, "the page has moved on", func() bool { return p.get("/title").Field("title") == "done" })
	})
	t.Run("a fill whose Enter is held is not sent twice", func(t *testing.T) {
		g.site.Page("/chat", `<div id=chat contenteditable onkeydown="if (event.key === 'Enter') { fetch('/do/chat', {method: 'POST'}); return false }"></div>`)
		p := g.open(t, "/chat", "/do/chat")
		const send = `{"kind":"fill","selector":"#chat","text":"hello","submit":true}`
		mustRefuse(t, p.post("/action", send), "approval_pending")
		g.answer(t, g.card(t), "approve")
		mustSay(t, mustOK(t, p.post("/action", send)).Body, "has been sent once")
	})
	t.Run("an approval within the wait lets the call end well", func(t *testing.T) {
		p := g.open(t, "/form", "/do/fetch/42")
		done := make(chan rig.Reply)
		go func() { done <- p.press("#fetch") }()
		g.answer(t, g.card(t), "approve")
		mustOK(t, <-done)
	})
	t.Run("another way of pressing makes no second request", func(t *testing.T) {
		p := g.open(t, "/form", "/do/fetch/42")
		mustRefuse(t, p.press("#fetch"), "approval_pending")
		mustRefuse(t, p.click(refOf(t, p.snapshot(), "button", "Remove", 0)), "approval_pending")
		g.answer(t, g.card(t), "approve")
		poll.Until(t, "it has arrived", func() bool { return len(g.arrived()) > 0 })
		mustSay(t, p.snapshot(), "has been sent once")
	})
	t.Run("a denial sends nothing, and stands", func(t *testing.T) {
		p := g.open(t, "/form")
		mustRefuse(t, p.press("#form"), "approval_pending")
		g.answer(t, g.card(t), "deny")
		mustRefuse(t, p.press("#form"), "approval_denied")
		mustRefuse(t, p.press("#form"), "approval_denied")
		if p.title() != "form" {
			t.Error("the page has changed")
		}
	})
	t.Run("leaving the page withdraws the card", func(t *testing.T) {
		p := g.open(t, "/form")
		for _, button := range []string{"#form", "#fetch"} {
			mustRefuse(t, p.press(button), "approval_pending")
			p.goTo(g.site.URL("app.localhost", "/form"))
			poll.Until(t, "the card is gone", func() bool { return len(g.cards(t)) == 0 })
		}
	})
	t.Run("a form in a frame, or behind a service worker, is held alike", func(t *testing.T) {
		g.site.Handle("/app/worker.js", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, `onactivate = () => clients.claim(); onfetch = e => e.respondWith(fetch(e.request))`)
		}))
		g.site.Page("/app/", strings.ReplaceAll(formPage, "/do/form", "/app/save")+
			`<script>navigator.serviceWorker.oncontrollerchange = () => document.title = 'ready'; navigator.serviceWorker.register('worker.js')</script>`)
		g.site.Handle("/app/save", http.RedirectHandler("/do/form", http.StatusSeeOther))
		g.site.Page("/framed", `<title>ready</title><iframe name=f></iframe><form target=f method=post action=/do/form><button id=form>Save</button></form>`)
		for _, path := range []string{"/framed", "/app/"} {
			t.Run(path, func(t *testing.T) {
				p := g.open(t, path, "/do/form")
				poll.Until(t, "the page is ready", func() bool { return p.title() == "ready" })
				began := time.Now()
				mustRefuse(t, p.press("#form"), "approval_pending")
				p.get("/snapshot")
				if took := time.Since(began); took > 25*time.Second {
					t.Errorf("PinchTab's own timeout was waited out: %s", took)
				}
				g.answer(t, g.card(t), "approve")
				poll.Until(t, "it has arrived", func() bool { return len(g.arrived()) > 0 })
			})
		}
	})
	t.Run("polling and previews make a card each, and hold up nothing", func(t *testing.T) {
		g.site.Page("/chatty", formPage+`<script>setInterval(()=>fetch('/do/poll',{method:'POST',body:Math.random()}),20)</script>`)
		p := g.open(t, "/chatty", "/do/preview")
		mustOK(t, p.post("/action", `{"kind":"type","selector":"#draft","text":"hello"}`))
		mustOK(t, p.press("#draft"))
		cards := g.cards(t)
		if len(cards) != 2 || !cards[0].Get("request.background").Bool() {
			t.Fatalf("the cards are %s", cards)
		}
		preview := cards[slices.IndexFunc(cards, func(card gjson.Result) bool { return strings.Contains(card.Raw, "/do/preview") })]
		mustSay(t, preview.Raw, `"value":"hello"`)
		g.answer(t, preview, "approve")
		poll.Until(t, "it has arrived", func() bool { return len(g.arrived()) > 0 })
	})
	t.Run("an hour's allowance covers its kind alone, and ends with a stop", func(t *testing.T) {
		p := g.open(t, "/form", "/do/fetch/42", "/do/fetch/42")
		mustRefuse(t, p.press("#fetch"), "approval_pending")
		if out, err := g.gate.Run("approvals", "allow", g.card(t).Get("id").Str); err != nil {
			t.Fatal(out)
		}
		mustOK(t, p.press("#fetch")) // this joins the first
		mustOK(t, p.press("#fetch"))
		mustRefuse(t, p.press("#form"), "approval_pending")
		mustOK(t, g.admin.Post(t, "/stop", ""))
		mustOK(t, g.admin.Post(t, "/resume", ""))
		mustRefuse(t, p.press("#form"), "stopped")
		mustRefuse(t, p.press("#fetch"), "approval_pending")
	})
	t.Run("expiry sends nothing", func(t *testing.T) {
		g.gate.Rewrite("approvals: {wait: 1s, ttl: 2s}\npolicy: {" + guardedSites + ", writes: ask}")
		poll.Until(t, "the gate has reloaded", func() bool { return strings.Contains(g.gate.Output(), "was reloaded") })
		p := g.open(t, "/form")
		mustRefuse(t, p.press("#form"), "approval_pending")
		poll.Until(t, "the card is gone", func() bool { return len(g.cards(t)) == 0 })
		reply := p.press("#form")
		mustRefuse(t, reply, "request_denied")
		mustSay(t, reply.Body, "nobody approved it in time")
	})
}

func TestGuard_HoldsEachTabToItsOwnersPolicy(t *testing.T) {
	const annToken, bobToken, cyToken = "ann-0123456789abcdef0123456789", "bob-0123456789abcdef0123456789", "cy-00123456789abcdef0123456789"
	g := newGuarded(t, `
agents:
  ann: {token: `+annToken+`, policy: {allowedDomains: [a.localhost], writes: allow}}
  bob: {token: `+bobToken+`, policy: {allowedDomains: [b.localhost], writes: deny}}
  cy: {token: `+cyToken+`, profile: own, policy: {allowedDomains: [c.localhost], writes: deny}}`)
	as := func(token string) rig.Client { return rig.Client{Base: g.gate.URL, Token: token} }
	other := g.site.URL("b.localhost", "/do/")
	g.site.Page("/nosy", `<img src="`+other+`image"><iframe src="`+other+`frame"></iframe><iframe src="/inner"></iframe>`)
	g.site.Page("/inner", `<script>onload = () => fetch('/do/inner', {method: 'POST'})</script>`)
	g.site.Handle("/away", http.RedirectHandler(other+"redirect", http.StatusFound))

	bob := openPage(t, as(bobToken), g.site.URL("b.localhost", "/form"))
	ann := openPage(t, as(annToken), g.site.URL("a.localhost", "/nosy"))
	g.expect(t, "/do/inner")
	mustRefuse(t, ann.post("/navigate", `{"url":`+quoted(g.site.URL("a.localhost", "/away"))+`}`), "domain_blocked")
	mustRefuse(t, bob.press("#fetch"), "request_denied")
	mustRefuse(t, openPage(t, as(cyToken), g.site.URL("c.localhost", "/form")).press("#form"), "request_denied")
	ann.goTo(g.site.URL("a.localhost", "/form"))
	mustOK(t, ann.press("#popup"))
	g.expect(t, "/do/inner")
}
