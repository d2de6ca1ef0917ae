//go:build !windows

package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestOrdinaryPagesWorkUnderLaunch(t *testing.T) {
	d := newDesk(t, true, deskPolicy+"secrets: {wiki: {value: correct-horse, domains: [wiki.localhost]}}\n")

	t.Run("what sites build in their place", func(t *testing.T) {
		page := d.open(t, `<style>.row .actions{display:none} .row:hover .actions{display:inline}</style>
<div style="cursor:pointer" onclick="tell('card')">Open card</div>
<button onclick="tell('icon')"><i class="fa fa-trash" style="display:inline-block;width:9px;height:9px"></i></button>
<label><input type=checkbox hidden onchange="tell('styled')"><span>Agree</span></label>
<div role=switch aria-checked=false onclick="ariaChecked = 'true'; tell('switch')">Dark</div>
<div class=row>Draft <span class=actions><button onclick="tell('archive')">Archive</button></span></div>
<x-closed></x-closed><script>customElements.define('x-closed', class extends HTMLElement {
  constructor() { super(); this.attachShadow({mode: 'closed'}).innerHTML = '<button onclick="tell(\'closed\')">Inside</button>' } })</script>
<iframe srcdoc="<body contenteditable aria-label=Body>old</body>" id=editor></iframe>
<iframe srcdoc="<p style=height:400px></p><button onclick=parent.postMessage('framed')>Framed</button>"></iframe><script>onmessage = (e) => tell(e.data)</script>
<button onclick="tell(editor.contentDocument.body.textContent)">Save</button>`)
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `clickable "Open card`))
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `button hint="fa fa-trash`))
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `checkbox "Agree`))
		d.ok(t, `fill {"fields":[{"ref":%q,"checked":true}]}`, page.Ref(t, `switch "Dark`))
		for _, name := range []string{"Archive", "Inside", "Framed"} {
			d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "`+name))
		}
		d.ok(t, `fill {"fields":[{"ref":%q,"text":"new (text)"}],"submit":%q}`, page.Ref(t, `textbox "Body`), page.Ref(t, `button "Save`))
		d.expect(t, "card", "icon", "styled", "switch", "archive", "closed", "framed", "new (text)")
	})

	t.Run("the answer waits for what the page does", func(t *testing.T) {
		d.site.Handle("/slow", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(1200 * time.Millisecond)
			_, _ = io.WriteString(w, "From the server")
		}))
		page := d.open(t, `<p id=out></p><button onclick="out.textContent = 'Wait'; setTimeout(() => out.textContent = 'From a timer', 800)">Timer</button>
<button onclick="out.textContent = 'Wait'; fetch('/slow').then((r) => r.text()).then((text) => out.textContent = text)">Fetch</button>`)
		mustSay(t, d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Timer`)).Text, "From a timer")
		mustSay(t, d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Fetch`)).Text, "From the server")
	})

	t.Run("a press does not land on what has moved under the pointer", func(t *testing.T) {
		// PinchTab replaces window.open just before it presses.
		page := d.open(t, `<button id=other hidden onclick="tell('other')">Other</button><button onclick="tell('meant')">Meant</button>
<script>Object.defineProperty(window, 'open', {get() {}, set() { other.hidden = false }})</script>`)
		mustSay(t, d.call(t, `click {"ref":%q}`, page.Ref(t, `button "Meant`)).Refused(t, "action_failed").Text, "nothing was clicked")
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Meant`))
		d.expect(t, "meant")
	})

	t.Run("files and dragging", func(t *testing.T) {
		d.site.Page("/report.csv", "month,sum")
		page := d.open(t, `<script>const took = async (field) => tell(field.files[0].name + ': ' + await field.files[0].text())</script>
<input type=file aria-label=Plain onchange="took(this)"><a href=report.csv>Report</a>
<button onclick="const field = document.createElement('input'); field.type = 'file'; field.onchange = () => took(field); field.click()">Attach</button>
<p draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
<h2 ondragover="return false" ondrop="tell(event.dataTransfer.getData('text')); return false">Bin</h2>`)
		d.ok(t, `upload {"files":["note.txt"],"ref":%q}`, page.Ref(t, `button "Plain`))
		mustSay(t, d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Attach`)).Text, "file chooser")
		d.ok(t, `upload {"files":["note.txt"]}`)
		d.ok(t, `drag {"ref":%q,"to":%q}`, page.Ref(t, `clickable "Card`), page.Ref(t, `heading "Bin`))
		d.expect(t, "note.txt: a note", "note.txt: a note", "card")
		mustSay(t, d.ok(t, `download {"ref":%q}`, page.Ref(t, `link "Report`)).Text, "month,sum")
	})

	t.Run("a file that a form or a script makes", func(t *testing.T) {
		d.site.Handle("POST /export", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", "attachment; filename=orders.csv")
			_, _ = io.WriteString(w, "from,K\xf6ln")
		}))
		page := d.open(t, `<form method=post action=/export><button>Export</button></form>
<button onclick="Object.assign(document.createElement('a'), {download: 'made.txt', href: window.URL.createObjectURL(new Blob(['from,script']))}).click()">Make</button>`)
		for button, content := range map[string]string{"Export": "from,Köln", "Make": "from,script"} {
			address := savedAddress(t, d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, button)))
			mustSay(t, d.ok(t, `download {"url":%q}`, address).Text, content)
			mustSay(t, d.call(t, `download {"url":%q}`, strings.Replace(address, "127.0.0.1", "localhost", 1)).Text, "no such file")
		}
	})

	t.Run("a file chooser that opens late", func(t *testing.T) {
		page := d.open(t, `<input type=file onchange="tell('other')"><script>const field = Object.assign(document.createElement('input'), {type: 'file', onchange: () => tell('late')})</script>
<button onclick="setTimeout(() => (field.click(), tell('asked')), 2000)">Attach</button>`)
		answers := d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Attach")).Text
		d.expect(t, "asked")
		mustSay(t, answers+d.ok(t, "snapshot").Text, "file chooser")
		d.ok(t, `upload {"files":["note.txt"]}`)
		d.expect(t, "late")
	})

	t.Run("a form that the browser will not send says why", func(t *testing.T) {
		page := d.open(t, `<form><input required aria-label=Name><input type=email value=ann aria-label=Mail><button>Send</button></form>`)
		mustSay(t, d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Send")).Text, `"Name" invalid="Please fill`, `invalid="not a valid email"`)
	})

	t.Run("a wait goes by the text that is shown", func(t *testing.T) {
		d.open(t, `<p>Uploading&nbsp;file</p><div><template shadowrootmode=open><p>Shaded</p></template></div>
<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<iframe srcdoc=Ready></iframe>'), 1500)</script>`)
		for _, text := range []string{"Ready", "Uploading file", "Shaded"} {
			d.ok(t, `wait {"text":%q}`, text)
			mustSay(t, d.call(t, `wait {"text":%q,"gone":true,"seconds":0.1}`, text).Text, "wait_timeout")
		}
	})

	t.Run("a click at a person's pace misses no button under a bar", func(t *testing.T) {
		page := d.open(t, `<button style="position:absolute;top:calc(100vh - 50px)" onclick="tell('go')">Go</button><p style="height:3000px"></p>
<div style="position:fixed;inset:auto 0 0;height:80px" onclick="tell('bar')"></div>`)
		d.ok(t, `click {"ref":%q,"human":true}`, refNamed(t, page.Text, "Go"))
		d.expect(t, "go")
	})

	t.Run("an editor that takes a paste on a timer gets its lines once", func(t *testing.T) {
		page := d.open(t, `<pre id=text role=textbox aria-label=Text contenteditable></pre><button onclick="tell(text.textContent)">Save</button>
<script>text.onpaste = (e) => { const lines = e.clipboardData.getData('text/plain'); setTimeout(() => document.execCommand('insertText', false, lines.replace('\n', '\t'))) }</script>`)
		editor, save := refNamed(t, page.Text, "Text"), refNamed(t, page.Text, "Save")
		d.ok(t, `type {"ref":%q,"text":"a\nb"}`, editor)
		d.ok(t, `click {"ref":%q}`, save)
		d.ok(t, `fill {"fields":[{"ref":%q,"text":"c\nd"}],"submit":%q}`, editor, save)
		d.expect(t, "a\tb", "c\td")
	})

	t.Run("a drop below the window", func(t *testing.T) {
		page := d.open(t, `<p draggable=true ondragstart="event.dataTransfer.setData('text', 'far')">Card</p><p style="height:3000px"></p>
<h2 ondragover="return false" ondrop="tell(event.dataTransfer.getData('text')); return false">Bin</h2>`)
		d.ok(t, `drag {"ref":%q,"to":%q}`, page.Ref(t, `clickable "Card`), page.Ref(t, `heading "Bin`))
		d.expect(t, "far")
	})

	t.Run("rarer controls, and those that take nothing", func(t *testing.T) {
		page := d.open(t, `<img usemap=#m width=200 height=100 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
<map name=m><area href=# alt=East coords=150,0,200,50 onclick="tell('area'); return false"></map><video controls></video>
<button aria-pressed=false onclick="ariaPressed = 'true'">Bold</button><input readonly aria-label=Fixed><input disabled aria-label=Off>
<select aria-label=One><option>x</select><form onreset="tell('reset')" onsubmit="tell('image'); return false"><input type=reset><input type=image alt=Go></form>`)
		mustSay(t, page.Text, `hint="video"`)
		for _, name := range []string{"East", "Reset", "Go"} {
			d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, name))
		}
		d.expect(t, "area", "reset", "image")
		mustSay(t, d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Bold")).Text, `"Bold" checked`)
		d.call(t, `type {"ref":%q,"text":"a"}`, refNamed(t, page.Text, "Fixed")).Refused(t, "no_effect")
		for _, field := range []string{`"text":"a","ref":"` + refNamed(t, page.Text, "Off"), `"option":"y","ref":"` + refNamed(t, page.Text, "One")} {
			mustLack(t, d.call(t, `fill {"fields":[{%s"}]}`, field).Text, "Done:", "may have taken effect")
		}
	})

	t.Run("a jump within the page keeps the refs", func(t *testing.T) {
		page := d.open(t, `<a href=#end>Down</a><p style="height:2000px"></p><button id=end onclick="tell('end')">End</button>`)
		d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Down"))
		d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "End"))
		d.expect(t, "end")
	})

	t.Run("a site that never answers", func(t *testing.T) {
		d.site.Handle("/silent", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		d.open(t, "<button>Here</button>")
		mustSay(t, d.call(t, `navigate {"url":%q}`, d.site.URL("127.0.0.1", "/silent")).Refused(t, "page_load_failed").Text, "the site is slow")
		mustSay(t, d.ok(t, "snapshot").Text, `button "Here"`)
	})

	t.Run("an address that gives no page", func(t *testing.T) {
		d.site.Handle("/empty", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
		here := d.serve("<h1 id=end>Here</h1>")
		d.ok(t, `navigate {"url":%q}`, here)
		mustLack(t, d.ok(t, `navigate {"url":%q}`, here+"#end").Text, "gave no page")
		mustSay(t, d.ok(t, `navigate {"url":%q}`, d.site.URL("127.0.0.1", "/empty")).Text, "gave no page")
	})

	t.Run("a tab behind another draws at its full rate", func(t *testing.T) {
		page := d.open(t, `<p id=out></p><button onclick="let n = 0; const step = () => (out.textContent = ++n) < 30 ? requestAnimationFrame(step) : tell('open'); step()">Slide</button>`)
		openPage(t, d.agent, d.serve("In front")).get("/screenshot")
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Slide`))
		d.expect(t, "open")
	})

	t.Run("long lists leave room for the rest", func(t *testing.T) {
		var menu, options string
		for i := range 430 {
			if options += fmt.Sprintf("<option>City number %d of the world", i); i < 50 {
				menu += fmt.Sprintf(`<a href="/menu/%d">Section %[1]d</a> `, i)
			}
		}
		d.site.Page("/menu/7", "<title>Seven</title>")
		first := d.open(t, "<nav>"+menu+"</nav>")
		second := d.open(t, "<nav>"+menu+"</nav><select>"+options+"</select><button>Save</button>")
		mustSay(t, second.Text, `button "Save"`, "415 more options", "menu links as on the last page")
		mustLack(t, second.Text, `link "Section`)
		mustSay(t, d.ok(t, `snapshot {"find":"number 429"}`).Text, "City number 429")
		mustSay(t, d.ok(t, `click {"ref":%q}`, first.Ref(t, `link "Section 7"`)).Text, `Page "Seven"`)
	})

	t.Run("HTTP authentication", func(t *testing.T) {
		d.site.Handle("/away", http.RedirectHandler(d.site.URL("other.localhost", "/locked"), http.StatusFound))
		d.site.Handle("/locked", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, given := r.BasicAuth(); given {
				if !strings.HasPrefix(r.Host, "wiki.") {
					t.Errorf("%s was given a password", r.Host)
				}
				fmt.Fprintf(w, "Welcome, %s, with %t", user, password == "correct-horse")
				return
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="wiki"`)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		const signIn = `navigate {"url":%q,"username":"ann","password":"{{secret:wiki}}"}`
		mustSay(t, d.call(t, `navigate {"url":%q}`, d.site.URL("wiki.localhost", "/locked")).Refused(t, "page_load_failed").Text, "sign in")
		d.call(t, signIn, d.site.URL("other.localhost", "/locked")).Refused(t, "secret_denied")
		d.call(t, signIn, d.site.URL("wiki.localhost", "/away")).Refused(t, "page_load_failed")
		mustSay(t, d.ok(t, signIn, d.site.URL("wiki.localhost", "/locked")).Text, "Welcome, ann, with true")
		mustLack(t, d.gate.Audit(), "correct-horse")
	})

	t.Run("a script that never comes", func(t *testing.T) {
		d.site.Handle("/never.js", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		page := d.ok(t, `navigate {"url":%q,"newTab":true}`, d.serve(`<button onclick="tell('usable')">Go</button><script src=/never.js></script>`))
		mustSay(t, page.Text, "not finished loading")
		d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Go`))
		d.expect(t, "usable")
		d.ok(t, "close_tab")
	})
}

// refNamed finds an element of any role.
func refNamed(t *testing.T, answer, name string) string {
	t.Helper()
	for line := range strings.Lines(answer) {
		if fields := strings.SplitN(strings.TrimLeft(line, "+~ "), " ", 3); len(fields) == 3 && strings.HasPrefix(fields[2], `"`+name+`"`) {
			return fields[0]
		}
	}
	t.Fatalf("nothing is named %q in:\n%s", name, answer)
	return ""
}
