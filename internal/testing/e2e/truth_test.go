//go:build !windows

package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/testing/mcptest"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

func TestAnActionHappensOnceAndIsAnsweredAsWhatItWas(t *testing.T) {
	inBothModes(t, func(t *testing.T, d *desk, launched bool) {
		t.Run("a slow handler", func(t *testing.T) {
			p := openPage(t, d.agent, d.serve(`<script>
const slow = (ms, event) => { tell(ms + ' ' + event.isTrusted); for (const end = Date.now() + ms; Date.now() < end;); }</script>
<button onclick="slow(300, event)">Short</button><button onclick="slow(900, event)">Long</button>
<a href="#" onclick="slow(0, event); return false">Link</a>`))
			snapshot := p.snapshot()
			mustOK(t, p.click(refOf(t, snapshot, "button", "Short", 0)))
			mustOK(t, p.click(refOf(t, snapshot, "button", "Long", 0)))
			mustOK(t, p.click(refOf(t, snapshot, "link", "Link", 0)))
			mustSay(t, mustOK(t, p.post("/actions", `{"actions":[{"kind":"click","selector":"button"}]}`)).Body, `"successful":1`)
			d.expect(t, "300 true", "900 true", "0 true", "300 true")
			page := d.ok(t, `tabs {"select":%q}`, p.id)
			d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Short`))
			d.ok(t, `click {"ref":%q}`, page.Ref(t, `link "Link`))
			d.expect(t, "300 true", "0 true")
		})
		t.Run("a link over two lines, and a covered button", func(t *testing.T) {
			page := d.open(t, `<p style="width:300px;font:16px monospace">aaaaaaaaaaaaaaaaaaaaaaaaaa <a href="#" onclick="tell('link')">ab cd</a></p>
<div style="position:relative"><button onclick="tell('under')">Under</button><div style="position:absolute;inset:0" onclick="tell('cover')"></div></div>`)
			d.ok(t, `click {"ref":%q}`, page.Ref(t, `link "ab`))
			covered := d.call(t, `click {"ref":%q}`, page.Ref(t, `button "Under`)).Refused(t, "action_failed")
			mustSay(t, covered.Text, "occluded", "what lies over it")
			mustLack(t, covered.Text, "may have taken effect")
			d.expect(t, "link")
		})
		t.Run("a button in a shadow root, and a box that its label stands for", func(t *testing.T) {
			const host = `<div><template shadowrootmode=open><button onclick="tell('button ' + event.isTrusted)">Go</button></template></div>`
			page := d.open(t, host+`<p style="height:2000px"></p><style>input{position:absolute;margin:0;opacity:0}</style>
<label><input type=checkbox style="width:0;height:0" onchange="tell('tiny')">Tiny</label>
<p><input type=checkbox id=c style="z-index:-1" onchange="tell('covered')"><label for=c>Covered</label>`)
			for _, human := range []bool{false, true} {
				for _, name := range []string{"Go", "Tiny", "Covered"} {
					d.ok(t, `click {"ref":%q,"human":%t}`, refNamed(t, page.Text, name), human)
				}
				d.expect(t, "button true", "tiny", "covered")
			}
			page = d.open(t, `<label><input type=checkbox style="z-index:-1;position:absolute" onchange="tell('box')"><a href=# onclick="tell('link')">Terms</a> accepted</label>
<div role=button aria-label=Card style="display:grid;place-items:center;height:99px" onclick="tell(event.target.localName)"><button>Delete</button></div>
<div><template shadowrootmode=open><div role=tab aria-label=Tab onclick="tell('tab')"><div>Tab</div></div></template></div>`)
			for _, line := range []string{"checkbox", `button "Card`, `button "Delete`, "tab"} {
				d.ok(t, `click {"ref":%q}`, page.Ref(t, line))
			}
			d.expect(t, "box", "div", "button", "tab")
			page = d.open(t, host+`<div style="position:fixed;inset:0"><button style="margin:8px" onclick="tell('cover')">Go</button></div>`)
			d.call(t, `click {"ref":%q}`, page.Refs(`button "Go`)[0]).Refused(t, "action_failed")
			d.expect(t)
		})
		t.Run("a list that has grown at its top, and is drawn anew", func(t *testing.T) {
			for _, format := range []string{"json", "compact"} {
				p := openPage(t, d.agent, d.serve(`<ul id=list></ul><script>
const row = (id) => '<li>Order ' + id + ' <button onclick="tell(' + id + ')">Delete</button> <label><input type=checkbox onclick="tell(\'paid ' + id + '\')">Paid</label></li>';
list.innerHTML = row(1001) + row(1002);
const steps = [() => list.insertAdjacentHTML('afterbegin', row(2000)), () => list.innerHTML += ''];
onkeydown = () => steps.shift()()</script>`))
				mustOK(t, p.get("/snapshot?filter=interactive&format="+format))
				p.escape()
				snapshot := mustOK(t, p.get("/snapshot?filter=interactive&format="+format)).Body
				p.escape()
				mustOK(t, p.click(refOf(t, snapshot, "button", "Delete", 1)))
				mustOK(t, p.click(refOf(t, snapshot, "checkbox", "Paid", 1)))
				d.expect(t, "1001", "paid 1001")
			}
		})
		t.Run("a confirm", func(t *testing.T) {
			page := d.open(t, `<button onclick="tell(confirm('Sure?'))">Ask</button>`)
			d.call(t, `click {"ref":%q}`, page.Ref(t, `button "Ask`)).Refused(t, "dialog_blocking")
			d.call(t, `navigate {"url":%q}`, d.serve("<h1>Elsewhere</h1>")).Refused(t, "dialog_open")
			d.call(t, "snapshot").Refused(t, "dialog_open")
			d.ok(t, `dialog {"accept":true}`)
			mustSay(t, d.ok(t, "snapshot").Text, `button "Ask"`)
			d.expect(t, "true")
		})
		t.Run("what has no effect is not done", func(t *testing.T) {
			page := d.open(t, `<label><input type=checkbox> Gift</label><label><input type=checkbox onclick="return false"> Stuck</label>
<input aria-label=Name onkeydown="tell(event.key)"><input type=password aria-label=Password>
<div style="height:80px;overflow:auto" onscrollend="tell('pane')"><button>Top</button><div style="height:900px"></div></div>`)
			mustLack(t, page.Text, "••")
			d.call(t, `fill {"fields":[{"ref":%q,"text":"true"}]}`, page.Ref(t, `checkbox "Gift`)).Refused(t, "bad_request")
			if !d.call(t, `fill {"fields":[{"ref":%q,"checked":true}]}`, page.Ref(t, `checkbox "Stuck`)).IsError { // the code differs by PinchTab's version
				t.Error("a box that stays empty is said to be checked")
			}
			d.call(t, `press {"key":"Bogus","ref":%q}`, page.Ref(t, `textbox "Name`)).Refused(t, "bad_request")
			d.ok(t, `press {"key":"Esc","ref":%q}`, page.Ref(t, `textbox "Name`))
			d.expect(t, "Escape")
			mustSay(t, d.ok(t, `fill {"fields":[{"ref":%q,"text":"hunter2"}]}`, page.Ref(t, `textbox "Password`)).Text, "••")
			mustLack(t, d.ok(t, `fill {"fields":[{"ref":%q,"text":""}]}`, page.Ref(t, `textbox "Password`)).Text, "••")
			if launched {
				d.ok(t, `scroll {"down":200}`)
				d.expect(t, "pane")
				d.call(t, `scroll {"ref":%q,"right":200}`, page.Ref(t, `button "Top`)).Refused(t, "no_effect")
			} else {
				d.call(t, `scroll {"down":200}`).Refused(t, "no_effect")
			}
		})
		t.Run("a field takes only what a user could put there", func(t *testing.T) {
			page := d.open(t, `<form method=post action=/got><input name=a aria-label=Total value=9 readonly><input name=b aria-label=Code maxlength=4>
<input name=c aria-label=User readonly onfocus="readOnly = false"><input name=d aria-label=Day readonly class=datepicker>
<select name=e aria-label=Size><option>Small<option disabled>Large<optgroup disabled><option>Huge</optgroup><option disabled value=x>Large plus<option value=y>Large plus</select>
<input type=date readonly><input value=keep aria-label=Kept oninput="value = 'keep'"><button>Send</button></form>`)
			set := func(name, key, text string) mcptest.Result {
				return d.call(t, `fill {"fields":[{"ref":%q,%q:%q}]}`, refNamed(t, page.Text, name), key, text)
			}
			mustSay(t, set("Total", "text", "1").Refused(t, "no_effect").Text, "read-only")
			mustSay(t, set("Code", "text", "12345").Refused(t, "bad_request").Text, "at most 4")
			d.call(t, `fill {"fields":[{"ref":"[type=date]","text":"2026-12-31"}]}`).Refused(t, "no_effect")
			set("Kept", "text", "new").Refused(t, "no_effect")
			set("Size", "text", "small").Refused(t, "bad_request")
			set("Size", "option", "large").Refused(t, "bad_request")
			set("Size", "option", "Huge").Refused(t, "bad_request")
			set("Code", "text", "äöüß").OK(t)
			set("User", "text", "ann").OK(t)
			set("Day", "text", "2026-12-31").OK(t)
			set("Size", "option", "plus").OK(t)
			d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Send"))
			if got := d.take(1); len(got) != 1 || !regexp.MustCompile(`^a=9&b=[^&]+&c=ann&d=2026-12-31&e=y$`).MatchString(got[0]) {
				t.Errorf("the site got %q", got)
			}
		})
		t.Run("a choice that the page undoes", func(t *testing.T) {
			page := d.open(t, `<select aria-label=Plan onchange="value = 'Free'"><option>Free<option>Paid</select>
<select aria-label=Add onchange="tell(value); selectedIndex = 0"><option>Choose...<option>Filter</select><button onclick="tell('saved')">Save</button>`)
			const choose = `fill {"fields":[{"ref":%q,"option":%q}],"submit":%q}`
			save := refNamed(t, page.Text, "Save")
			d.call(t, choose, refNamed(t, page.Text, "Plan"), "Paid", save).Refused(t, "no_effect")
			mustSay(t, d.call(t, choose, refNamed(t, page.Text, "Add"), "Filter", save).Refused(t, "no_effect").Text, "no choice again")
			mustSay(t, d.ok(t, choose, refNamed(t, page.Text, "Add"), "Filter", "").Text, "no choice again")
			d.expect(t, "Filter", "Filter")
		})
		t.Run("a click at a person's pace lands on its element", func(t *testing.T) {
			page := d.open(t, `<body onclick="tell(event.target.ariaLabel ?? 'miss')"><script>let moves = 0; onmousemove = () => moves++</script>
<button aria-label=Tiny style="all:unset;display:block;width:3px;height:3px;background:red"></button>
<p style="width:300px"><span style="display:inline-block;width:260px"></span><a href=# aria-label=Wrapped>two words</a></p>
<button aria-label=Counted onclick="if (moves < 10) tell('jumped')" onmouseenter="style.marginLeft = '300px'">Counted</button><p style="height:3000px"></p>`)
			for _, name := range []string{"Tiny", "Tiny", "Tiny", "Wrapped", "Counted"} {
				d.ok(t, `click {"ref":%q,"human":true}`, refNamed(t, page.Text, name))
				d.expect(t, name)
			}
			p := openPage(t, d.agent, d.serve(`<button onclick="tell('once')">Go</button>`))
			mustSay(t, mustOK(t, p.post("/action", `{"kind":"click","selector":"button","humanize":true}`)).Body, `"human":true`)
			d.expect(t, "once")
		})
		t.Run("a click at a person's pace passes over no other row", func(t *testing.T) {
			page := d.open(t, `<body style="margin:200px"><script>let row; const bin = Object.assign(document.createElement('button'), {textContent: 'Delete', onclick: () => tell(row)})</script>
<style>div{height:40px;width:300px;position:relative} button{position:absolute;right:0;top:-14px;height:24px}</style>
<div onmouseenter="row = 'Ann'; this.append(bin)"><a href=#>Ann</a></div><div onmouseenter="row = 'Bo'; this.append(bin)"><a href=#>Bo</a></div>`)
			d.ok(t, `hover {"ref":%q}`, refNamed(t, page.Text, "Bo"))
			for range 6 {
				d.ok(t, `click {"ref":"button","human":true}`)
				d.expect(t, "Bo")
			}
		})
		t.Run("every kind of click reaches text that wraps, and none a disabled button", func(t *testing.T) {
			for _, style := range []string{"", "direction:rtl", "text-align:center"} {
				page := d.open(t, `<p style="width:300px;line-height:2;`+style+`"><span style="display:inline-block;width:260px"></span><a href=#
ondblclick="tell('double')" oncontextmenu="tell('right'); return false">two words</a></p><button disabled>Off</button>`)
				for _, kind := range []string{"double", "right"} {
					d.ok(t, `click {"ref":%q,%q:true}`, refNamed(t, page.Text, "two words"), kind)
					d.expect(t, kind)
				}
			}
			mustSay(t, d.call(t, `click {"ref":"button"}`).Refused(t, "action_failed").Text, "disabled")
		})
		t.Run("a choice that is undone late, or by drawing the list anew", func(t *testing.T) {
			for _, undo := range []string{"setTimeout(() => value = 'Free', 30)", "outerHTML = outerHTML"} {
				page := d.open(t, `<select name=plan aria-label=Plan onchange="`+undo+`"><option>Free<option>Paid</select>`)
				d.call(t, `fill {"fields":[{"ref":%q,"option":"Paid"}]}`, refNamed(t, page.Text, "Plan")).Refused(t, "no_effect")
			}
		})
		t.Run("a choice is not judged by another list", func(t *testing.T) {
			for _, page := range []string{
				`<select name=state aria-label=First onchange="tell(value); this.remove()"><option>open<option>done</select><select name=state><option>open<option>done</select>`,
				`<select name=answer aria-label=First onchange="tell(value); outerHTML = '<select name=answer><option>red</select>'"><option>open<option>done</select>`,
				`<select aria-label=First onchange="tell(value); selectedIndex = 0"><option value=0>Jump to<option>done</select>`,
			} {
				d.ok(t, `fill {"fields":[{"ref":%q,"option":"done"}]}`, refNamed(t, d.open(t, page).Text, "First"))
				d.expect(t, "done")
			}
		})
		t.Run("typed lines stay apart", func(t *testing.T) {
			page := d.open(t, `<iframe srcdoc="<textarea aria-label=Framed></textarea>"></iframe>
<textarea aria-label=Notes onfocus="tell(frames[0].document.querySelector('textarea').value)" onchange="tell(value)"></textarea><form onsubmit="tell(q.value); return false"><input id=q></form>`)
			d.ok(t, `type {"ref":%q,"text":"a\nb"}`, refNamed(t, page.Text, "Framed"))
			d.ok(t, `hover {"ref":%q,"focus":true}`, refNamed(t, page.Text, "Notes"))
			d.expect(t, "a\nb")
			d.ok(t, `type {"text":"c\nd"}`)
			d.ok(t, `hover {"ref":"#q","focus":true}`)
			d.expect(t, "c\nd")
			d.ok(t, `type {"text":"figs\n"}`)
			d.expect(t, "figs")
		})
		t.Run("options that share a value", func(t *testing.T) {
			const options = `<option value=33>France<option disabled>--<optgroup label=America><option value=1>Canada</optgroup><option hidden>Gone<option data-gone>Gone too
<option value=44 class=flag>Jersey<option value=1>United States<option value=44>Wales</select>`
			const choose = `fill {"fields":[{"ref":%q,"option":%q}]}`
			url := d.serve(`<style>html{scroll-behavior:smooth} [data-gone]{display:none}</style><p style="height:3000px"></p>
<form onsubmit="tell('sent')"><select aria-label=Code onchange="tell(selectedOptions[0].text.trim())">` + options +
				`<select size=9 aria-label=Rows onchange="tell(selectedOptions[0].text)">` + options + `<button>Send</button></form>`)
			page := d.ok(t, `navigate {"url":%q}`, url)
			for _, label := range []string{"Wales", "United States", "Canada", "United States"} {
				d.ok(t, choose, refNamed(t, page.Text, "Code"), label)
				d.expect(t, label)
			}
			if rows := d.call(t, choose, refNamed(t, page.Text, "Rows"), "Wales"); !launched {
				mustSay(t, rows.Refused(t, "no_effect").Text, "same value")
				d.ok(t, `press {"key":"ArrowDown"}`)
				d.ok(t, `press {"key":"ArrowDown"}`)
				d.expect(t, "Jersey", "United States", "Wales")
			} else {
				d.expect(t, "Wales")
			}
			reply := openPage(t, d.agent, url).post("/actions", `{"actions":[{"kind":"select","selector":"select","value":"United States"}]}`)
			mustSay(t, reply.Body, `"successful":1`, `"selected":"1"`)
			d.expect(t, "United States")
		})
		t.Run("options that share a value, in a list that the keys cannot walk", func(t *testing.T) {
			for _, list := range []string{
				`onkeypress="return false">`, `style="opacity:0">`, `style="appearance:base-select"><style>::picker(select){appearance:base-select}</style>`,
				`><optgroup class=gone><option value=9>Gone</optgroup>`,
			} {
				page := d.open(t, `<style>.gone{display:none}</style><button onclick="tell(code.value + code.selectedOptions[0].text)">Save</button>
<select id=code aria-label=Code `+list+`<option value=1>Canada<option value=1>Jamaica<option value=1>Mexico</select>`)
				save := refNamed(t, page.Text, "Save")
				if answer := d.call(t, `fill {"fields":[{"ref":"#code","option":"Jamaica"}],"submit":%q}`, save); launched {
					d.expect(t, "1Jamaica")
				} else {
					mustSay(t, answer.Refused(t, "no_effect").Text, "same value")
					d.expect(t)
				}
			}
			page := d.open(t, `<iframe srcdoc="<style>[data-gone]{display:none}</style><select aria-label=Framed onchange='top.chosen = selectedOptions[0].text'>
<option data-gone>Gone<option value=1>Canada<option value=1>Jamaica<option value=1>Mexico</select>"></iframe><button onclick="tell(chosen)">Save</button>`)
			if answer := d.call(t, `fill {"fields":[{"ref":%q,"option":"Jamaica"}],"submit":%q}`, refNamed(t, page.Text, "Framed"), refNamed(t, page.Text, "Save")); launched {
				d.expect(t, "Jamaica")
			} else {
				mustSay(t, answer.Refused(t, "no_effect").Text, "same value")
			}
		})
		t.Run("an editor that keeps a text much like the new one", func(t *testing.T) {
			d.open(t, `<p id=clock></p><script>setInterval(() => clock.textContent += '.', 50)</script>
<div role=textbox aria-label=Terms contenteditable onbeforeinput="return false">Pay 100 euros and a fee next month</div>`)
			for _, text := range []string{"Pay 250 euros and a fee next month", "Pay 100 euros next month"} {
				d.call(t, `fill {"fields":[{"ref":"div","text":%q}]}`, text).Refused(t, "no_effect")
			}
		})
		t.Run("a number typed at a person's pace loses no digit", func(t *testing.T) {
			page := d.open(t, `<input aria-label=Card oninput="value = value.replace(/\D/g, '')" onchange="tell(value)">`)
			number := strings.Repeat("0123456789", 20) // PinchTab slips on one key in 33
			d.ok(t, `type {"ref":%q,"text":%q,"human":true,"enter":true}`, refNamed(t, page.Text, "Card"), number+"x")
			d.expect(t, number)
		})
		t.Run("an option is chosen by the label that is listed", func(t *testing.T) {
			page := d.open(t, `<select aria-label=Page onchange="tell(value)"><option value=0>1<option value=3>2<option value=6>3<option label=Last value=9>x<option>&nbsp;All&nbsp;rows</select>`)
			for _, label := range []string{"3", "Last", "All rows"} {
				d.ok(t, `fill {"fields":[{"ref":%q,"option":%q}]}`, refNamed(t, page.Text, "Page"), label)
			}
			d.expect(t, "6", "9", "\u00a0All\u00a0rows")
		})
		t.Run("a choice that has the form drawn anew", func(t *testing.T) {
			url := d.serve(`<select aria-label=Kind onchange="const was = note.value; fetch('/form').then(() => setTimeout(() => note.value = was, 150))"><option>Bug<option>Task</select>
<input id=note aria-label=Note><button onclick="setTimeout(() => tell(note.value), 300)">Save</button>`)
			page := d.ok(t, `navigate {"url":%q}`, url)
			d.ok(t, `fill {"fields":[{"ref":%q,"option":"Task"},{"ref":%q,"text":"kept"}],"submit":%q}`, refNamed(t, page.Text, "Kind"), refNamed(t, page.Text, "Note"), refNamed(t, page.Text, "Save"))
			d.expect(t, "kept")
			mustOK(t, openPage(t, d.agent, url).post("/actions", `{"actions":[{"kind":"select","selector":"select","value":"Task"},
{"kind":"fill","selector":"#note","text":"kept too"},{"kind":"click","selector":"button"}]}`))
			d.expect(t, "kept too")
		})
		t.Run("a field that makes a chip of its text gets it once", func(t *testing.T) {
			page := d.open(t, `<p id=chips>cy@example.test</p><input aria-label=To onchange="chips.textContent = value; tell(value); value += ','" oninput="if (event.isTrusted) tell('typed')">`)
			mustSay(t, d.ok(t, `fill {"fields":[{"ref":%q,"text":"bo@example.test"}]}`, refNamed(t, page.Text, "To")).Text, "do not enter it again")
			d.expect(t, "bo@example.test")
		})
		t.Run("an editor that keeps line breaks only from a paste", func(t *testing.T) {
			page := d.open(t, `<pre id=code role=textbox contenteditable aria-label=Code onpaste="textContent = event.clipboardData.getData('text/plain'); return false"
oninput="if (event.inputType) setTimeout(() => textContent = textContent.replaceAll('\n', ''), 80)">old</pre><button onclick="tell(code.textContent)">Save</button>`)
			answer := d.call(t, `fill {"fields":[{"ref":%q,"text":"a {\n  b\n}"}],"submit":%q}`, refNamed(t, page.Text, "Code"), refNamed(t, page.Text, "Save"))
			if launched {
				d.expect(t, "a {\n  b\n}")
			} else {
				mustSay(t, answer.Refused(t, "no_effect").Text, "line breaks")
			}
		})
		t.Run("an editor whose page changes as it gets the focus", func(t *testing.T) {
			page := d.open(t, `<ul><li><span id=hint>Click to write</span><div role=textbox contenteditable aria-label=Post onfocus="hint.textContent = 'Draft 4711'" onblur="tell(textContent)">old</div></ul><button>Leave</button>`)
			d.ok(t, `fill {"fields":[{"ref":%q,"text":"new"}],"submit":"button"}`, refNamed(t, page.Text, "Post"))
			d.expect(t, "new")
		})
		t.Run("a batch stops at a step that had no effect", func(t *testing.T) {
			p := openPage(t, d.agent, d.serve(`<input id=day type=date><button onclick="tell('sent')">Send</button>`))
			reply := p.post("/actions", `{"stopOnError":true,"actions":[{"kind":"fill","selector":"#day","text":"soon"},{"kind":"click","selector":"button"}]}`)
			mustSay(t, reply.Body, `"successful":0`, "write a date")
			p = openPage(t, d.agent, d.serve(`<input id=q oninput="value = ''"><button onclick="tell('sent')">Send</button>`))
			reply = p.post("/actions", `{"stopOnError":true,"actions":[{"kind":"fill","selector":"#q","text":"lost"},{"kind":"click","selector":"button"}]}`)
			mustSay(t, reply.Body, `"successful":0`, "is empty")
			d.expect(t)
			p = openPage(t, d.agent, d.serve(`<select onchange="setTimeout(() => selectedIndex = 0, 30)"><option value="">Plan<option>Paid</select><button onclick="tell('sent')">Send</button>`))
			const choose = `{"kind":"select","selector":"select","value":"Paid"}`
			mustSay(t, p.post("/actions", `{"stopOnError":true,"actions":[`+choose+`,{"kind":"click","selector":"button"}]}`).Body, `"successful":0`, "no choice again")
			mustSay(t, p.post("/actions", `{"actions":[`+choose+`]}`).Body, `"successful":1`, "no choice again")
			d.expect(t)
		})
		t.Run("a text that is still in a frame is not gone", func(t *testing.T) {
			d.open(t, `<iframe srcdoc=Working></iframe>`)
			mustSay(t, d.call(t, `wait {"text":"Working","gone":true,"seconds":0.1}`).Text, "wait_timeout")
			d.call(t, `wait {"ref":"e999999","gone":true}`).Refused(t, "element_changed")
		})
		t.Run("a fill is submitted once, after its text", func(t *testing.T) {
			p := openPage(t, d.agent, d.serve(`<div id=chat contenteditable onkeydown="if (event.key === 'Enter') { tell(textContent); return false }">old</div>
<form onsubmit="tell(q.value); return false"><input id=q></form><div id=shut contenteditable onbeforeinput="return false" onkeydown="if (event.key === 'Enter') tell('early')">old</div>`))
			for _, field := range []string{"#chat", "#q"} {
				mustSay(t, mustOK(t, p.post("/action", `{"kind":"fill","selector":"`+field+`","text":"hello","submit":true}`)).Body, `"submitted":true`)
				d.expect(t, "hello")
			}
			mustSay(t, p.post("/action", `{"kind":"fill","selector":"#shut","text":"not the old","submit":true}`).Body, `"submitted":false`)
			d.expect(t)
		})
		t.Run("a new tab is shown", func(t *testing.T) {
			const menu = `<button onclick="requestAnimationFrame(() => tell(document.visibilityState))">Menu</button>`
			first, second := openPage(t, d.agent, d.serve(menu)), openPage(t, d.agent, d.serve(menu))
			for _, p := range []page{second, first} {
				mustOK(t, p.press("button"))
				d.expect(t, "visible")
			}
		})
		t.Run("a frame of another site is listed, or named", func(t *testing.T) {
			inner := strings.Replace(d.serve(`<button>Inner</button>`), "127.0.0.1", "other.localhost", 1)
			want := "navigate to " + inner
			if launched {
				want = `button "Inner"`
			}
			mustSay(t, d.open(t, fmt.Sprintf(`<iframe src=%q></iframe>`, inner)).Text, want)
		})
		t.Run("a failed load has a cause", func(t *testing.T) {
			closed := fmt.Sprintf("http://127.0.0.1:%d/", rig.FreePort(t))
			mustSay(t, d.call(t, `navigate {"url":%q}`, closed).Refused(t, "page_load_failed").Text, "the connection was refused")
			d.site.Handle("/hangs-up", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
			mustSay(t, d.call(t, `navigate {"url":%q}`, d.site.URL("127.0.0.1", "/hangs-up")).Refused(t, "page_load_failed").Text, "hung up")
		})
		t.Run("a tall picture", func(t *testing.T) {
			d.open(t, `<div style="height:20000px;width:100px;background:linear-gradient(red,blue)"></div>`)
			mustSay(t, d.ok(t, `screenshot {"fullPage":true}`).Text, "scaled down")
		})
		t.Run("the right button, and keys at the focus", func(t *testing.T) {
			page := d.open(t, `<button onclick="tell('left')" oncontextmenu="tell('right'); field.focus(); return false">Item</button><input id=field onchange="tell(value)">`)
			const astray = "No field was seen to have the focus"
			mustSay(t, d.ok(t, `type {"text":"lost"}`).Text, astray)
			d.ok(t, `click {"ref":%q,"right":true}`, page.Ref(t, `button "Item`))
			mustLack(t, d.ok(t, `type {"text":"new name","enter":true}`).Text, astray)
			d.expect(t, "right", "new name")
		})
		t.Run("text at the focus presses nothing", func(t *testing.T) {
			const astray, button = "No field was seen to have the focus", `<button onclick="top.pressed()">Go</button>`
			const list = `<select onkeydown="top.pressed()"><option>x<option>a b</select>`
			focusOn := func(html string) {
				d.open(t, `<script>pressed = () => tell('pressed'); typed = (text) => tell(text)</script>`+html)
				d.ok(t, `press {"key":"Tab"}`)
			}
			shadow := func(mode, html string) string {
				return `<div><template shadowrootmode=` + mode + `>` + html + `</template></div>`
			}
			frame := func(html string) string { return `<iframe srcdoc='` + html + `'></iframe>` }
			for _, control := range []string{
				button, shadow("open", button), `<input readonly>`, `<input type=submit onclick="pressed()">`, `<input type=checkbox onclick="pressed()">`,
				list, `<div role=switch tabindex=0 onkeydown="pressed()">On</div>`,
				frame(button), frame(list), shadow("closed", button), `<x-go tabindex=0 onkeydown="pressed()">Go</x-go>`,
			} {
				focusOn(control)
				d.call(t, `type {"text":"a b"}`).Refused(t, "bad_request")
				d.call(t, `type {"text":"a"}`).Refused(t, "bad_request")
			}
			d.expect(t)
			const field = `<form onsubmit="top.typed(q.value); return false"><input name=q aria-label=Inner></form>`
			focusOn(shadow("open", field))
			mustLack(t, d.ok(t, `type {"text":"a b\n"}`).Text, astray)
			d.expect(t, "a b")
			focusOn(frame(field))
			if answer := d.call(t, `type {"text":"a b\n"}`); launched {
				mustLack(t, answer.OK(t).Text, astray)
			} else {
				mustSay(t, answer.Refused(t, "bad_request").Text, "Give the ref")
				d.ok(t, `type {"ref":%q,"text":"a b","enter":true}`, refNamed(t, d.ok(t, "snapshot").Text, "Inner"))
			}
			d.expect(t, "a b")
			for _, reader := range []string{`<canvas tabindex=0></canvas>`, ``} {
				focusOn(reader + `<script>onkeydown = (event) => event.key === 'b' && typed('key')</script>`)
				d.ok(t, `type {"text":"a b"}`)
				d.expect(t, "key")
			}
		})
	})
}
