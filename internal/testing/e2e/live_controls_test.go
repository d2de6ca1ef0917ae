//go:build !windows

package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"

	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/testing/gatetest"
	"github.com/pinchgate/pinchgate/internal/testing/livetest"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// Each control of addressPage fills a tenth of the window's height. The frame is of another site, and so in another process.
const (
	addressPage = `<!doctype html><meta charset=utf-8><title>Address</title><style>
body { margin: 0; font: 20px sans-serif } body > * { display: block; box-sizing: border-box; width: 100%%; height: 10vh; border-width: 1px; font: inherit; text-align: center }
</style><script>const saw = what => fetch('/saw?' + encodeURIComponent(what))</script>
<select onchange="saw('country ' + value)"><option value="">Choose<optgroup label=Europe><option value=fr>France<option value=de>Germany<option disabled>Atlantis</optgroup></select>
<button onclick="saw('deleted')">Delete account</button>
<input name=postcode placeholder=Postcode><input id=city placeholder=City onchange="saw('city ' + value)">
<input id=street placeholder=Street onchange="saw('street ' + value)" oninput="for (const end = Date.now() + 40; Date.now() < end;);"><iframe src=%q></iframe>`
	addressFrame = `<body style=margin:0><select style="width:100vw;height:100vh" onchange="fetch('/saw?month ' + value)"><option>January<option>February</select>`
)

const (
	rowCountry = iota
	rowDelete
	rowPostcode
	rowCity
	rowStreet
	rowMonth
)

const controlsPolicy = liveAgents + "policy: {allowedDomains: [shop.localhost, pay.localhost]"

func TestTakeover_Controls(t *testing.T) {
	t.Run("launched", func(t *testing.T) { testControls(t, launchForOperator(t, controlsPolicy+", writes: deny}"), true) })
	t.Run("beside", func(t *testing.T) { testControls(t, signInTo(t, newScene(t, controlsPolicy+"}").gate), false) })
}

func (b browser) takeOver(tab string) {
	b.t.Helper()
	b.open("tabs/" + tab + "/live")
	b.press("#turn button")
	b.until(`!$('#keys').disabled && $('#trouble').hidden && $('#turn').innerText == 'Give it back'`)
}

func (b browser) chooseOption(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll('#list button')].find(e => e.innerText == %q).click(); true`, text))
	b.until(`$('#list').hidden`)
}

func testControls(t *testing.T, c console, launched bool) {
	site := newRecordingSite(t)
	site.Page("/address", fmt.Sprintf(addressPage, site.URL("pay.localhost", "/month")))
	site.Page("/month", addressFrame)
	site.Page("/news", "<p>Germany, SW1A 1AA and February</p>")
	p, b := openPage(t, c.agent, site.URL("shop.localhost", "/address")), openBrowser(t, c)
	b.resize("light", 1360, 900)
	b.takeOver(p.id)

	t.Log("a select shows its list, and a click that was meant for it presses nothing beneath")
	b.clickRow(rowCountry)
	b.clickRow(rowDelete)
	b.until(`$('#list').hidden`)
	b.clickRow(rowPostcode)
	b.typeKeys("SW1A 1AA")
	b.clickRow(rowCountry)
	b.until(`$('#list').innerText.replace(/\s+/g, ' ') == 'Choose Europe France Germany Atlantis' && $('#list :disabled').innerText == 'Atlantis'`)
	b.shoot("list")
	b.chooseOption("France")
	site.await(t, "country fr")
	b.clickRow(rowCountry)
	b.until(`!$('#list').hidden`)
	b.typeKeys("Germany" + kb.Enter)
	site.await(t, "country de")
	b.until(`$('#list').hidden`)
	if launched {
		b.clickRow(rowMonth)
		b.chooseOption("February")
		site.await(t, "month February")
	}

	t.Log("a word that is being composed stays in its field")
	b.clickRow(rowCity)
	call(b, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "Köln", SelectionStart: 4, SelectionEnd: 4})
	b.clickRow(rowStreet)
	site.await(t, "city Köln")

	t.Log("on a phone the page can be read, and a tap on a field asks for the keyboard")
	b.resize("dark", 390, 800)
	call(b, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: true})
	b.open("tabs/" + p.id + "/live")
	b.until(`!$('#keys').disabled && $('#trouble').hidden && $('#screen').clientWidth > 0.6 * $('#screen').width && $('#pan').scrollLeft > 0`)
	b.shoot("address-phone")
	b.touch(b.at(0.5, rowCountry))
	b.until(`!$('#list').hidden && $('#keys').inputMode == 'none'`)
	b.shoot("list-phone")
	b.chooseOption("France")
	b.until(`$('#pan').scrollTop = 0.3 * $('#screen').clientHeight; true`) // PinchTab's window may be a large one
	b.touch(b.at(0.5, rowStreet))
	b.until(`document.activeElement.id == 'keys' && $('#keys').inputMode == 'text'`)

	t.Log("giving the tab back waits for the keys")
	street := strings.Repeat("Long Lane ", 3) + "7"
	b.typeKeys(street)
	b.press("#turn button")
	b.until(`$('#turn').innerText == 'Take over'`)
	mustOK(t, p.post("/action", `{"kind":"click","selector":"#city"}`))
	site.await(t, "street "+street)
	gatetest.Lacks(t, site.seen(), "deleted")

	for _, token := range []string{c.agent.Token, "other-token-for-tests"} {
		news := openPage(t, rig.Client{Base: c.gate.URL, Token: token}, site.URL("shop.localhost", "/news")).get("/text").Body
		gatetest.Has(t, news, "Germany, SW1A 1AA and February")
		gatetest.Lacks(t, news, secrets.Mask)
	}
}

func TestTakeover_AnHTTPPassword(t *testing.T) {
	const policy = controlsPolicy + ", allowNetworkSecrets: true"
	t.Run("launched", func(t *testing.T) { testHTTPPassword(t, launchForOperator(t, policy+", writes: deny}"), "Staff only") })
	t.Run("beside", func(t *testing.T) { testHTTPPassword(t, signInTo(t, newScene(t, policy+"}").gate), "") })
}

func testHTTPPassword(t *testing.T, c console, realm string) {
	site := rig.Site(t)
	site.Handle("/staff", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); password == "open-sesame" {
			fmt.Fprintf(w, "<title>Hello %s</title>%s", user, r.Header.Get("Authorization"))
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="Staff only"`)
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	}))
	tab, b := c.session(t).OpenFor(t, "shopper", site.URL("shop.localhost", "/staff")), openBrowser(t, c)
	b.resize("light", 390, 800)
	b.open("tabs/" + tab + "/live")
	for _, password := range []string{"a-wrong-one", "open-sesame"} {
		b.until(`!$('#dialog').hidden && $('#dialog').innerText.includes('` + realm + `') && $('#dialog').innerText.includes('http://shop.localhost') && document.activeElement.id == 'dialog-user'`)
		b.save("password-phone")
		b.until(`$('#dialog-user').value = 'ann'; $('#dialog-answer').focus(); $('#dialog-answer').type == 'password'`)
		b.until(`$('#dialog-user').addEventListener('focus', () => window.askedAgain = true); window.askedAgain = false; true`)
		b.typeKeys(password + kb.Enter)
		b.until(`askedAgain || $('#screen').ariaLabel.endsWith('Hello ann')`)
	}
	b.until(`$('#screen').ariaLabel.endsWith('Hello ann')`)
	b.press("#turn button")
	b.until(`$('#turn').innerText == 'Take over'`)
	for _, route := range []string{"/text", "/network", "/back", "/back"} {
		reply := page{t, c.agent, tab}.get(route)
		if route == "/back" {
			reply = page{t, c.agent, tab}.post(route, "{}")
		}
		gatetest.Lacks(t, reply.Body+c.agent.Get(t, "/tabs").Body+c.api.Get(t, "/tabs").Body, "open-sesame", "a-wrong-one")
	}
	p := openPage(t, c.agent, site.URL("shop.localhost", "/staff"))
	holds(t, p.get("/text"), http.StatusOK, "Basic "+secrets.Mask)
	gatetest.Lacks(t, c.gate.Audit()+c.gate.Output(), "open-sesame")
}

func TestTakeover_WhileTheAgentsFormIsHeld(t *testing.T) {
	c, site := launchForOperator(t, "approvals: {wait: 0s}\n"+controlsPolicy+", writes: ask}"), newRecordingSite(t)
	site.Page("/form", `<title>Form</title><form method=post action=/login/form><input type=hidden name=by value=anyone><button style="width:100vw;height:100vh">Sign in</button></form>`)
	operator := c.session(t)
	for name, handsOff := range map[string]bool{"taken over": false, "handed off": true} {
		t.Run(name, func(t *testing.T) {
			p := openPage(t, c.agent, site.URL("shop.localhost", "/form"))
			sent := strings.Count(site.seen(), "anyone")
			pending := operatorExpect(t, p.post("/action", `{"kind":"click","selector":"button"}`), "approval_pending")
			gatetest.Has(t, pending.Field("details.cardUrl"), c.gate.AdminURL+"/cards/ap_")
			if handsOff {
				holds(t, p.post("/handoff", `{"reason":"Please sign in."}`), http.StatusOK, "/cards/handoff-")
				holds(t, p.get("/handoff"), http.StatusOK, "paused_handoff")
			}
			operator.Post(t, "tabs/"+p.id+"/take")
			view := operator.Watch(t, p.id)
			view.AwaitView(t, "title", "Form")
			if strings.Count(site.seen(), "anyone") != sent || c.api.Get(t, "/approvals").Field("approvals.#") != "0" {
				t.Errorf("the agent's form was sent, or still waits: %s", site.seen())
			}
			view.Send(t, livetest.Input{Type: "click", X: 0.5, Y: 0.5})
			view.AwaitView(t, "url", "/login/form")
			operator.Post(t, "tabs/"+p.id+"/resume")
			if got := strings.Count(site.seen(), "anyone") - sent; got != 1 || view.Seen().Notice != "" {
				t.Errorf("the form was sent %d times, and the view says %q", got, view.Seen().Notice)
			}
			mustOK(t, p.get("/text"))
		})
	}
	gatetest.Has(t, c.gate.Audit(), `"rule":"operator"`)
}
