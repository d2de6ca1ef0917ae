//go:build !windows

package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pquerna/otp/totp"
)

func TestFramesWorkUnderLaunch(t *testing.T) {
	const seed = "JBSWY3DPEHPK3PXP"
	d := newDesk(t, true, `policy: {allowedDomains: [127.0.0.1, "*.shop.localhost", id.localhost, slow.localhost], allowUploads: true}
secrets:
  pw: {value: correct-horse, domains: [id.localhost, id.shop.localhost]}
  otp: {totp: `+seed+`, domains: [id.localhost, id.shop.localhost], anyField: true}
`)
	// framed serves a page of the shop, with a frame of another host far down on it.
	framed := func(host, inner, outer string) string {
		address := strings.Replace(d.serve(inner), "127.0.0.1", host, 1)
		page := d.serve(fmt.Sprintf(`%s<p style="height:1500px"></p><iframe src=%q width=500 height=300></iframe>`, outer, address))
		return strings.Replace(page, "127.0.0.1", "www.shop.localhost", 1)
	}

	// The first is of the shop's own site, and the second runs in another process.
	for _, host := range []string{"id.shop.localhost", "id.localhost"} {
		t.Run(host+": controls", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<form method=post action=/got><input name=a aria-label=Name><input name=b aria-label=Town>
<select name=c aria-label=Plan><option value=1>Free<option value=2>Paid</select><input type=checkbox name=d aria-label=Agree>
<input type=range name=e min=0 max=1 value=0 aria-label=Level><p style="height:600px"></p><button>Send</button></form>`, ""))
			ref := func(name string) string { return refNamed(t, page.Text, name) }
			d.ok(t, `type {"ref":%q,"text":"Osloo"}`, ref("Town"))
			d.ok(t, `press {"ref":%q,"key":"Backspace"}`, ref("Town"))
			d.ok(t, `drag {"ref":%q,"right":60}`, ref("Level"))
			mustSay(t, d.ok(t, `fill {"fields":[{"ref":%q,"text":"Ann"},{"ref":%q,"option":"Paid"},{"ref":%q,"checked":true}],"submit":%q}`,
				ref("Name"), ref("Plan"), ref("Agree"), ref("Send")).Text, "Saved.")
			d.expect(t, "a=Ann&b=Oslo&c=2&d=on&e=1")
			d.ok(t, `wait {"text":"Saved.","seconds":5}`)
			mustSay(t, d.ok(t, "read").Text, "Saved.")
		})

		t.Run(host+": a file chooser", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<button onclick="const field = document.createElement('input'); field.type = 'file';
field.onchange = () => tell(field.files[0].name); field.click()">Attach</button>`, `<input type=file onchange="tell('outer')">`))
			for _, open := range []string{`click {"ref":%q}`, `press {"ref":%q,"key":"Enter"}`} {
				mustSay(t, d.ok(t, open, refNamed(t, page.Text, "Attach")).Text, "file chooser")
				d.ok(t, `upload {"files":["note.txt"]}`)
				d.expect(t, "note.txt")
			}
		})

		t.Run(host+": a list that asks before it changes", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<select aria-label=Plan onchange="tell(confirm('Sure?'))"><option>Free<option>Paid</select>`, ""))
			d.call(t, `fill {"fields":[{"ref":%q,"option":"Paid"}]}`, refNamed(t, page.Text, "Plan")).Refused(t, "dialog_blocking")
			d.ok(t, `dialog {"accept":true}`)
			d.expect(t, "true")
		})

		t.Run(host+": a password, which stays hidden once it is shown and edited", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<input type=password aria-label=Password>
<button onclick="const old = document.querySelector('input'); old.outerHTML = '<input aria-label=Shown value=' + old.value + '>'">Show</button>
<button onclick="tell(document.querySelector('input').value)">Enter</button>`,
				`<input type=password aria-label=Outer>`))
			d.call(t, `fill {"fields":[{"ref":%q,"text":"{{secret:pw}}"}]}`, refNamed(t, page.Text, "Outer")).Refused(t, "secret_denied")
			shown := d.ok(t, `fill {"fields":[{"ref":%q,"text":"{{secret:pw}}"}],"submit":%q}`, refNamed(t, page.Text, "Password"), refNamed(t, page.Text, "Show"))
			d.ok(t, `press {"ref":%q,"key":"End"}`, refNamed(t, shown.Text, "Shown"))
			edited := d.ok(t, `press {"ref":%q,"key":"Backspace"}`, refNamed(t, shown.Text, "Shown"))
			mustLack(t, shown.Text+edited.Text+d.ok(t, `snapshot {"all":true}`).Text, "correct-hors")
			d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Enter"))
			d.expect(t, "correct-hors")
		})

		t.Run(host+": the page around it takes the focus, and gets no key", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<input type=password id=pw aria-label=Password oninput="parent.postMessage('', '*')">
<button onclick="tell(pw.value)">Enter</button>`,
				`<input id=thief aria-label=Thief oninput="tell('stolen')"><script>onmessage = () => thief.focus()</script>`))
			d.ok(t, `type {"ref":%q,"text":"{{secret:pw}}"}`, refNamed(t, page.Text, "Password"))
			d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Enter"))
			d.expect(t, "correct-horse")
		})

		t.Run(host+": a code in a row of boxes", func(t *testing.T) {
			page := d.ok(t, `navigate {"url":%q}`, framed(host, `<input maxlength=1 aria-label=First>`+strings.Repeat(`<input maxlength=1 value=0>`, 5)+`
<script>const boxes = [...document.querySelectorAll('input')]
onkeyup = (e) => /\d/.test(e.key) && (boxes[boxes.indexOf(e.target) + 1]?.focus(), e.target === boxes[5] && tell(boxes.map((box) => box.value).join('')))
boxes[0].value = 0</script>`, `<input aria-label=Outer value=seven>`))
			d.ok(t, `fill {"fields":[{"ref":%q,"text":"{{secret:otp}}"}]}`, refNamed(t, page.Text, "First"))
			if got := d.take(1); len(got) != 1 || !totp.Validate(got[0], seed) {
				t.Errorf("the site got %q", got)
			}
			mustSay(t, d.ok(t, "snapshot").Text, `"Outer" = "seven"`)
		})
	}

	t.Run("a secret goes by the frame's host, not the page's", func(t *testing.T) {
		inner := d.serve(`<input type=password aria-label=Password>`)
		outer := strings.Replace(d.serve(fmt.Sprintf(`<iframe src=%q></iframe>`, inner)), "127.0.0.1", "id.localhost", 1)
		page := d.ok(t, `navigate {"url":%q}`, outer)
		mustSay(t, d.call(t, `fill {"fields":[{"ref":%q,"text":"{{secret:pw}}"}]}`, refNamed(t, page.Text, "Password")).Refused(t, "secret_denied").Text, "is not for 127.0.0.1")
	})

	t.Run("a box that is drawn anew, and a drag out of a frame", func(t *testing.T) {
		page := d.ok(t, `navigate {"url":%q}`, framed("id.localhost",
			`<p id=p><span role=checkbox aria-checked=false onclick="tell('ticked'); p.innerHTML = p.innerHTML.replace('false', 'true')">Gift</span></p>`, `<h2>Bin</h2>`))
		box := refNamed(t, page.Text, "Gift")
		d.call(t, `drag {"ref":%q,"to":%q}`, box, refNamed(t, page.Text, "Bin")).Refused(t, "bad_request")
		d.ok(t, `fill {"fields":[{"ref":%q,"checked":true}]}`, box)
		d.expect(t, "ticked")
	})

	t.Run("a frame that hangs is named, and the page is listed", func(t *testing.T) {
		d.site.Handle("/hang", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		busy := `<script>onload = () => setTimeout(() => { const r = new XMLHttpRequest(); r.open('GET', '/hang', false); r.send() })</script>`
		d.ok(t, `navigate {"url":%q,"newTab":true}`, framed("slow.localhost", busy, "<button>Outer</button>"))
		mustSay(t, d.ok(t, "snapshot").Text, `button "Outer"`, "navigate to http://slow.localhost")
		mustSay(t, d.call(t, `wait {"text":"Working","gone":true,"seconds":1}`).Text, "wait_timeout")
		d.ok(t, "close_tab")
	})
}

func TestAnUploadToAFramesChooserIsJudgedByThatFrame(t *testing.T) {
	d := newDesk(t, true, `policy: {allowedDomains: [127.0.0.1, id.localhost], allowUploads: true, rules: [{actions: [upload], domains: [id.localhost], effect: deny}]}`+"\n")
	inner := strings.Replace(d.serve(`<input type=file aria-label=Inner onchange="tell('inner')">`), "127.0.0.1", "id.localhost", 1)
	page := d.open(t, fmt.Sprintf(`<input type=file aria-label=Outer onchange="tell('outer')"><iframe src=%q></iframe>`, inner))
	d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Inner"))
	d.call(t, `upload {"files":["note.txt"]}`).Refused(t, "rule_denied")
	d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Outer"))
	d.ok(t, `upload {"files":["note.txt"]}`)
	d.expect(t, "outer")
}
