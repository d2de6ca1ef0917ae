//go:build !windows

package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/testing/mcptest"
)

// widget is a page built with one library. Its Send button tells the site the value of the script in value.
type widget struct {
	name, files, html, value string
	use                      func(t *testing.T, d *desk, page mcptest.Result)
	want                     string
}

func fills(line, text string) func(*testing.T, *desk, mcptest.Result) {
	return func(t *testing.T, d *desk, page mcptest.Result) {
		d.ok(t, `fill {"fields":[{"ref":%q,"text":%q}]}`, page.Ref(t, line), text)
	}
}

// clicks finds each element in the answer before, or else in the first.
func clicks(lines ...string) func(*testing.T, *desk, mcptest.Result) {
	return func(t *testing.T, d *desk, page mcptest.Result) {
		last := page
		for _, line := range lines {
			if last.Refs(line) == nil {
				last = page
			}
			last = d.ok(t, `click {"ref":%q}`, last.Ref(t, line))
		}
	}
}

const fruit = `<select id=field name=fruit><option>Apple<option>Pear<option>Plum</select>`

const indented = "def f(x):\n    if x:\n        return [1]\n    return 2\n"

func monaco(editContext bool) string {
	return fmt.Sprintf(`<div id=field style="height:200px"></div><script>let editor
require.config({paths: {vs: '/lib/monaco-editor/min/vs'}})
require(['vs/editor/editor.main'], () => editor = monaco.editor.create(field, {value: 'old', language: 'python', editContext: %t}))</script>`, editContext)
}

func fillsMonaco(t *testing.T, d *desk, _ mcptest.Result) {
	d.ok(t, `wait {"text":"old","seconds":30}`)
	fills(`textbox "Editor`, indented)(t, d, d.ok(t, "snapshot"))
}

var gallery = []widget{
	{"TinyMCE", "tinymce/tinymce.min.js", `<textarea id=field>old</textarea><script>tinymce.init({selector: '#field', license_key: 'gpl', promotion: false})</script>`,
		`tinymce.activeEditor.getContent()`, func(t *testing.T, d *desk, _ mcptest.Result) {
			d.ok(t, `wait {"ref":"iframe"}`)
			fills(`textbox "Rich Text`, "New words")(t, d, d.ok(t, "snapshot"))
		}, "<p>New words</p>"},
	{"CodeMirror", "codemirror/lib/codemirror.js codemirror/lib/codemirror.css codemirror/addon/edit/closebrackets.js",
		`<script>const editor = CodeMirror(document.body, {value: 'old', autoCloseBrackets: true})</script>`,
		`editor.getValue()`, func(t *testing.T, d *desk, page mcptest.Result) {
			fills("textbox", "f(1) {\n  two\n}")(t, d, page)
			mustLack(t, d.ok(t, "snapshot").Text, "old")
		}, "f(1) {\n  two\n}"},
	{"Ace", "ace-builds/src-min/ace.js", `<div id=field style="height:99px">old</div><script>const editor = ace.edit('field')</script>`,
		`editor.getValue()`, fills("textbox", indented), indented},
	{"Monaco", "monaco-editor/min/vs/loader.js", monaco(true), `editor.getValue()`, fillsMonaco, indented},
	{"Monaco with a text area", "monaco-editor/min/vs/loader.js", monaco(false), `editor.getValue()`, fillsMonaco, indented},
	{"Quill", "quill/dist/quill.js quill/dist/quill.snow.css", `<div id=field>old</div><script>const editor = new Quill('#field', {theme: 'snow'})</script>`,
		`editor.getText().trim()`, fills("textbox", "New words"), "New words"},
	{"Trix", "trix/dist/trix.umd.min.js trix/dist/trix.css", `<input type=hidden id=field value=old><trix-editor input=field></trix-editor>`,
		`field.value`, fills("textbox", "New words"), "<div>New words</div>"},
	{"Select2", "jquery/dist/jquery.min.js select2/dist/js/select2.min.js select2/dist/css/select2.min.css", fruit + `<script>$('#field').select2({width: 200})</script>`,
		`field.value`, clicks("combobox", `option "Plum`), "Plum"},
	{"Tom Select", "tom-select/dist/js/tom-select.complete.min.js tom-select/dist/css/tom-select.css", fruit + `<script>new TomSelect('#field')</script>`,
		`field.value`, func(t *testing.T, d *desk, page mcptest.Result) {
			boxes := page.Refs("combobox")
			plums := d.ok(t, `type {"ref":%q,"text":"Plu"}`, boxes[len(boxes)-1]).Refs(`option "Plum`)
			d.ok(t, `click {"ref":%q}`, plums[len(plums)-1])
		}, "Plum"},
	{"Choices", "choices.js/public/assets/scripts/choices.min.js choices.js/public/assets/styles/choices.min.css", fruit + `<script>new Choices('#field')</script>`,
		`field.value`, clicks("combobox", `option "Plum`), "Plum"},
	{"flatpickr", "flatpickr/dist/flatpickr.min.js flatpickr/dist/flatpickr.min.css", `<input id=field value=2026-03-01><script>flatpickr('#field')</script>`,
		`field.value`, clicks("textbox", `clickable "March 17, 2026`), "2026-03-17"},
	{"noUiSlider", "nouislider/dist/nouislider.min.js nouislider/dist/nouislider.min.css",
		`<div id=field style="width:400px;margin:30px"></div><script>noUiSlider.create(field, {start: 0, step: 1, range: {min: 0, max: 4}})</script>`,
		`field.noUiSlider.get()`, func(t *testing.T, d *desk, page mcptest.Result) {
			d.ok(t, `drag {"ref":%q,"right":200}`, page.Ref(t, "slider"))
		}, "2.00"},
	{"SortableJS", "sortablejs/Sortable.min.js", `<style>li{padding:20px;cursor:move}</style><ul id=field><li>A<li>B<li>C</ul><script>Sortable.create(field)</script>`,
		`field.textContent`, func(t *testing.T, d *desk, page mcptest.Result) {
			mustSay(t, d.ok(t, `drag {"ref":%q,"to":%q}`, page.Ref(t, `clickable "A"`), page.Ref(t, `clickable "C"`)).Text, `clickable "B"`)
		}, "BCA"},
	{"Clusterize", "clusterize.js/clusterize.min.js clusterize.js/clusterize.css", `<div id=pane class=clusterize-scroll><div id=rows></div></div><script>let picked
new Clusterize({scrollId: 'pane', contentId: 'rows', rows_in_block: 10, rows: Array.from({length: 5000}, (_, i) => '<div style="height:30px"><button onclick="picked=' + i + '">Row ' + i + '</button></div>')})</script>`,
		`picked`, func(t *testing.T, d *desk, page mcptest.Result) {
			clicks(`button "Row 3002"`)(t, d, d.ok(t, `scroll {"ref":%q,"down":90000}`, page.Ref(t, "scrollable")))
		}, "3002"},
	{"Dropzone", "dropzone/dist/min/dropzone.min.js dropzone/dist/min/dropzone.min.css",
		`<div id=field class=dropzone></div><script>Dropzone.autoDiscover = false; const zone = new Dropzone('#field', {url: '/', autoProcessQueue: false})</script>`,
		`zone.files[0].name + zone.files[0].size`, func(t *testing.T, d *desk, page mcptest.Result) {
			clicks(`button "Drop files`)(t, d, page)
			d.ok(t, `upload {"files":["note.txt"]}`)
		}, "note.txt6"},
	{"Bootstrap", "bootstrap/dist/js/bootstrap.bundle.min.js bootstrap/dist/css/bootstrap.min.css", `<button data-bs-toggle=modal data-bs-target=#box>Open</button>
<div id=box class="modal fade"><div class=modal-dialog><div class=modal-content>
<input type=checkbox class=btn-check id=field><label class=btn for=field>Gift</label><button data-bs-dismiss=modal>Close</button></div></div></div>`,
		`field.checked`, func(t *testing.T, d *desk, page mcptest.Result) {
			box := d.ok(t, `click {"ref":%q}`, page.Ref(t, `button "Open`))
			clicks(`checkbox "Gift`, `button "Close`)(t, d, box)
		}, "true"},
}

func TestEveryStandardControlCanBeSetByItsRef(t *testing.T) {
	inBothModes(t, func(t *testing.T, d *desk, launched bool) {
		values := [][2]string{
			{"text", "a"}, {"search", "b"}, {"email", "c"}, {"url", "d"}, {"tel", "1"}, {"password", "e"}, {"number", "2"}, {"range", "30"}, {"color", "#00ff00"},
			{"date", "2026-12-31"}, {"time", "13:45"}, {"datetime-local", "2026-12-31T13:45"}, {"month", "2026-12"}, {"week", "2026-W50"},
		}
		var form, want string
		for _, v := range values {
			form += fmt.Sprintf(`<label>a %[1]s. <input type=%[1]s name=%[1]s></label>`, v[0])
			want += v[0] + "=" + v[1] + "\r\n"
		}
		page := d.open(t, `<form method=post action=/got enctype=text/plain novalidate>`+form+`<label>Box <input type=checkbox name=box></label>
<label>Dot <input type=radio name=dot></label><select name=one aria-label=One><option>x<option>y</select>
<select name=many multiple aria-label=Many><option>p<option>q<option>r</select><textarea name=area aria-label=Area></textarea>
<details><summary>More</summary><button>Send</button></details></form>`)
		var fields string
		for _, v := range values {
			fields += fmt.Sprintf(`{"ref":%q,"text":%q},`, refNamed(t, page.Text, "a "+v[0]+"."), v[1])
		}
		ref := func(name string) string { return refNamed(t, page.Text, name) }
		d.call(t, `fill {"fields":[{"ref":%q,"text":"31 December"}]}`, ref("a date.")).Refused(t, "no_effect")
		if several := d.call(t, `fill {"fields":[{"ref":%q,"checked":true},{"ref":%q,"checked":true}]}`, ref("p"), ref("r")); !launched {
			mustSay(t, several.Refused(t, "bad_request").Text, "Control+ArrowDown")
			d.ok(t, `fill {"fields":[{"ref":%q,"option":"p"}]}`, ref("Many"))
			for _, key := range []string{"ArrowDown", "ArrowDown", "Space"} {
				d.ok(t, `press {"key":"Control+%s"}`, key)
			}
		}
		more := d.ok(t, `fill {"fields":[%s{"ref":%q,"checked":true},{"ref":%q,"checked":true},{"ref":%q,"option":"y"},{"ref":%q,"text":"f"}],"submit":%q}`,
			fields, ref("Box"), ref("Dot"), ref("One"), ref("Area"), ref("More"))
		mustSay(t, d.ok(t, `click {"ref":%q}`, more.Ref(t, `button "Send`)).Text, "Saved.")
		d.expect(t, want+"box=on\r\ndot=on\r\none=y\r\nmany=p\r\nmany=r\r\narea=f\r\n")

		p := openPage(t, d.agent, d.serve(`<form method=post action=/got><input type=date name=day><button>Send</button></form>`))
		snapshot := mustOK(t, p.get("/snapshot?filter=interactive&format=json")).Body
		mustOK(t, p.post("/action", `{"kind":"type","text":"12312026","ref":"`+gjson.Get(snapshot, `nodes.#(role=="spinbutton").ref`).Str+`"}`))
		mustOK(t, p.post("/action", `{"kind":"click","waitNav":true,"selector":"button"}`))
		d.expect(t, "day=2026-12-31")
	})
}

func newLibraryDesk(t *testing.T, launch bool) *desk {
	t.Helper()
	modules := filepath.Join(os.Getenv("MCP_SDK_DIR"), "node_modules")
	if _, err := os.Stat(filepath.Join(modules, "tinymce")); err != nil {
		t.Skip("needs MCP_SDK_DIR set to a folder where npm has installed the libraries that .ci/run names")
	}
	d := newDesk(t, launch, deskPolicy)
	d.site.Handle("/lib/", http.StripPrefix("/lib/", http.FileServer(http.Dir(modules))))
	return d
}

func TestAnEditorThatIndentsAFillIsFoundOut(t *testing.T) {
	d := newLibraryDesk(t, false)
	d.open(t, `<meta charset=utf-8><script src=/lib/monaco-editor/min/vs/loader.js></script>`+monaco(false))
	d.ok(t, `wait {"text":"old","seconds":30}`)
	const fill = `fill {"fields":[{"ref":"textarea","text":%q}]}`
	d.ok(t, fill, "a = 1\nb = 2\n")
	mustSay(t, d.call(t, fill, indented).Refused(t, "no_effect").Text, "indentation")
}

func TestTheWidgetsOfCommonLibrariesCanBeSet(t *testing.T) {
	d := newLibraryDesk(t, true)
	for _, w := range gallery {
		t.Run(w.name, func(t *testing.T) {
			head := `<meta charset=utf-8>`
			for file := range strings.FieldsSeq(w.files) {
				if strings.HasSuffix(file, ".css") {
					head += `<link rel=stylesheet href="/lib/` + file + `">`
				} else {
					head += `<script src="/lib/` + file + `"></script>`
				}
			}
			w.use(t, d, d.open(t, head+`<p><button id=send onclick="tell(`+w.value+`)">Send</button></p>`+w.html))
			d.ok(t, `click {"ref":"#send"}`)
			d.expect(t, w.want)
		})
	}
}
