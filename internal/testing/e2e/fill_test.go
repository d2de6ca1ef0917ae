//go:build !windows

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// fillForm is a page that is filled through the gate and read behind its back.
type fillForm struct {
	agent, direct rig.Client
	url, tab      string
}

func newFillForm(t *testing.T, url string) *fillForm {
	rig.Binary(t)
	pinchtab := rig.PinchTab(t)
	gate := clientGate(t, pinchtab, "policy: {allowedDomains: [127.0.0.1]}")
	return &fillForm{agent: rig.Client{Base: gate.URL, Token: pinchtab.Token}, direct: pinchtab.Client(), url: url}
}

// load opens the page afresh and returns the ref of the field with that label.
func (f *fillForm) load(t *testing.T, label string) string {
	t.Helper()
	f.tab = f.agent.Post(t, "/navigate", fmt.Sprintf(`{"url":%q}`, f.url)).Field("tabId")
	snapshot := f.agent.Get(t, "/snapshot?filter=interactive")
	ref := snapshot.Field(fmt.Sprintf(`nodes.#(name==%q).ref`, label))
	if ref == "" {
		t.Fatalf("no field %s in %s", label, snapshot.Body)
	}
	return ref
}

func (f *fillForm) fill(t *testing.T, selector, text string) rig.Reply {
	t.Helper()
	return f.agent.Post(t, "/action", fmt.Sprintf(`{"kind":"fill","selector":%q,"text":%q}`, selector, text))
}

// read returns what a field shows, and the title, which tells what the page's script believes.
func (f *fillForm) read(t *testing.T, id string) (shown, title string) {
	t.Helper()
	script := fmt.Sprintf(`(e => [e.value ?? e.innerText.trim(), document.title])(document.getElementById(%q))`, id)
	result := f.direct.Post(t, "/tabs/"+f.tab+"/evaluate", fmt.Sprintf(`{"expression":%q}`, script)).Field("result")
	return gjson.Get(result, "0").Str, gjson.Get(result, "1").Str
}

func TestFill_LeavesEachKindOfFieldHoldingTheTextOnce(t *testing.T) {
	clientPath(t, "PINCHTAB_BIN", "a pinchtab binary")
	form := newFillForm(t, rig.Site(t).URL("127.0.0.1", "/form.html"))
	for _, test := range []struct {
		id, label, text, shown string
		// typed says that the gate fell back, and unheard that the page's script learned nothing.
		typed, unheard, fails bool
	}{
		{id: "plain", label: "Plain", text: "new", shown: "new"},
		{id: "plain", label: "Plain"},
		{id: "tracked", label: "Tracked", text: "new", shown: "new"},
		{id: "keys", label: "Keys only", text: "new", shown: "new", typed: true},
		{id: "keys", label: "Keys only", text: "Zoë 東京", shown: "Zoë 東京", typed: true},
		{id: "keys", label: "Keys only", typed: true},
		// Such a field gives no sign of having ignored the fill.
		{id: "silent", label: "Keys only, no revert", text: "new", shown: "new", unheard: true},
		{id: "mask", label: "Mask", text: "new", shown: "NEW", typed: true},
		{id: "num", label: "Number", text: "42", shown: "42"},
		// PinchTab's fill writes over it.
		{id: "ro", label: "Readonly", text: "new", shown: "new"},
		{id: "off", label: "Disabled", text: "new", shown: "old", unheard: true, fails: true},
		{id: "pw", label: "Password", text: "new", shown: "new"},
		{id: "area", label: "Area", text: "one\ntwo", shown: "one\ntwo"},
		{id: "rich", label: "Rich", text: "new", shown: "new", typed: true},
		{id: "rich", label: "Rich", typed: true},
		{id: "inert", label: "Not focusable", text: "new", shown: "old", unheard: true, fails: true},
	} {
		for _, by := range []string{"ref", "selector"} {
			t.Run(fmt.Sprintf("%s %q by %s", test.id, test.text, by), func(t *testing.T) {
				selector := form.load(t, test.label)
				if by == "selector" {
					selector = "#" + test.id
				}
				reply := form.fill(t, selector, test.text)
				if (reply.Status != http.StatusOK) != test.fails || (reply.Field("result.typed") == "true") != test.typed || reply.Field("result.warning") != "" {
					t.Errorf("response: %d %s", reply.Status, reply.Body)
				}
				want := test.id + "=" + strings.Join(strings.Fields(test.shown), " ")
				if shown, title := form.read(t, test.id); shown != test.shown || (title == want) == test.unheard {
					t.Errorf("the field shows %q and the page believes %q; want %q", shown, title, test.shown)
				}
			})
		}
	}
}

func TestFill_DoesNotTypeWhatThePageHasTakenAlready(t *testing.T) {
	clientPath(t, "PINCHTAB_BIN", "a pinchtab binary")
	site := rig.Site(t)
	site.Page("/taken.html", `<!doctype html><title></title><p id="added"></p>
		<input id="tags" aria-label="Tags" oninput="if (value.endsWith(',')) { added.append(value + ' '); document.title += 'x'; value = '' }">
		<input id="code" aria-label="Code" oninput="if (value.length == 6) { fetch('/verify', {method: 'POST', body: 'c=' + value}); document.title += 'x'; value = '' }">
		<input id="amount" aria-label="Amount" type="number" value="5"><div id="rich" role="textbox" aria-label="Rich" contenteditable>old</div>`)
	form := newFillForm(t, site.URL("127.0.0.1", "/taken.html"))
	for _, c := range []struct{ label, id, text, title string }{{"Tags", "tags", "red,", "x"}, {"Code", "code", "135790", "x"}, {"Amount", "amount", "abc", ""}} {
		reply := form.fill(t, form.load(t, c.label), c.text)
		if shown, title := form.read(t, c.id); shown != "" || title != c.title || reply.Field("result.warning") == "" {
			t.Errorf("%s shows %q and was taken %d times; the response, which should warn: %s", c.label, shown, len(title), reply.Body)
		}
	}
	form.fill(t, "role:textbox Rich", "new")
	if shown, _ := form.read(t, "rich"); shown != "new" {
		t.Errorf("a contenteditable named by its role shows %q", shown)
	}
}

// fillReactPage has a controlled input, one that takes only real keystrokes, and a contenteditable.
const fillReactPage = `<!doctype html><div id="app"></div>
<script src="/modules/react/umd/react.production.min.js"></script>
<script src="/modules/react-dom/umd/react-dom.production.min.js"></script>
<script>
function Field({id}) {
  const [text, setText] = React.useState('old');
  React.useLayoutEffect(() => { document.title = id + '=' + text; }, [text]);
  const props = {id, 'aria-label': id};
  if (id === 'editable') {
    return React.createElement('div', {...props, role: 'textbox', contentEditable: true, onInput: e => setText(e.target.textContent)}, 'old');
  }
  return React.createElement('input', {...props, value: text, onChange: e => (id === 'controlled' || e.isTrusted) && setText(e.target.value)});
}
const fields = ['controlled', 'wary', 'editable'].map(id => React.createElement(Field, {id, key: id}));
ReactDOM.flushSync(() => ReactDOM.createRoot(document.getElementById('app')).render(fields));
</script>`

func TestFill_ReachesReactsState(t *testing.T) {
	modules := clientPath(t, "MCP_SDK_DIR", "the folder in which .ci/run installs npm packages") + "/node_modules"
	clientPath(t, "PINCHTAB_BIN", "a pinchtab binary")
	site := rig.Site(t)
	site.Page("/react.html", fillReactPage)
	site.Handle("/modules/", http.StripPrefix("/modules/", http.FileServer(http.Dir(modules))))
	form := newFillForm(t, site.URL("127.0.0.1", "/react.html"))
	for _, id := range []string{"controlled", "wary", "editable"} {
		ref := form.load(t, id)
		for _, text := range []string{"first", "second", ""} {
			reply := form.fill(t, ref, text)
			if shown, title := form.read(t, id); shown != text || title != id+"="+text {
				t.Errorf("%s filled with %q shows %q, and React has %q; response: %s", id, text, shown, title, reply.Body)
			}
		}
	}
}
