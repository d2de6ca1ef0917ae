//go:build !windows

package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/pquerna/otp/totp"

	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

const (
	loginSeed     = "JBSWY3DPEHPK3PXP"
	loginPassword = "Grüße-aus-Köln1"
	loginUser     = "ann@git.example"
)

func loginConfig(password, seed string) string {
	return fmt.Sprintf(`
policy: {allowedDomains: [127.0.0.1, %[4]s]}
secrets:
  user: {value: %[1]q, domains: [127.0.0.1, %[4]s], anyField: true}
  pw: {value: %[2]q, domains: [127.0.0.1, %[4]s]}
  otp: {totp: %[3]s, domains: [127.0.0.1, %[4]s], anyField: true}
`, loginUser, password, seed, rig.GiteaHost)
}

// ref takes a snapshot and finds an element in it.
func (p page) ref(role, name string) string {
	p.t.Helper()
	return refOf(p.t, p.snapshot(), role, name, 0)
}

// enter gives a secret to the text box of that name.
func (p page) enter(kind, name, secret string) rig.Reply {
	p.t.Helper()
	return p.post("/action", fmt.Sprintf(`{"kind":%q,"ref":%q,"text":"{{secret:%s}}"}`, kind, p.ref("textbox", name), secret))
}

// readsWithout wants each way of reading the page to show a text, and nothing that matches hidden.
func (p page) readsWithout(shown, hidden string) {
	p.t.Helper()
	poll.Until(p.t, "the page says "+shown, func() bool { return strings.Contains(mustOK(p.t, p.get("/text?mode=raw")).Body, shown) })
	for _, route := range []string{"/text?mode=raw&format=text", "/html?selector=main", "/snapshot?filter=all&format=json",
		"/snapshot?filter=all&format=compact", "/snapshot?filter=all&format=text", "/snapshot?filter=all&format=yaml"} {
		reply := mustOK(p.t, p.get(route))
		text := reply.Body + reply.Field("html")
		if leak := regexp.MustCompile(hidden).FindString(text); leak != "" || !strings.Contains(text, shown) {
			p.t.Errorf("%s should show %q, and shows %q:\n%.3000s", route, shown, leak, text)
		}
	}
}

// codePage sends the code as soon as it is whole, and keeps it on show. Its title lists what it has sent.
const codePage = `<!doctype html><title></title><main>%s<p role="alert" id="said"></p></main><script>
const boxes = [...document.querySelectorAll('input')];
function send() {
  const code = boxes.map(box => box.value).join('');
  if (code.length == 6 && boxes.every(box => box.value)) { document.title += code + ';'; said.textContent = 'Wrong code' }
}
boxes.forEach((box, i) => { const next = () => boxes[i + 1]?.focus(); %s });
</script>`

func TestLogin_ACodeIsDeliveredOnceAndThePageStaysReadable(t *testing.T) {
	s := newScene(t, loginConfig(loginPassword, loginSeed))
	six := func(attributes string) string { return strings.Repeat(`<input aria-label="Digit" `+attributes+`>`, 6) }
	for name, c := range map[string][2]string{
		"boxes":             {six(`maxlength="1" name="d[]"`), `box.oninput = () => { if (box.value.length == 1) next(); send() }`},
		"boxes on keyup":    {six(`maxlength="1"`), `box.onkeyup = e => { if (/^\d$/.test(e.key)) { next(); send() } }`},
		"boxes that trim":   {six(`type="tel"`), `box.oninput = () => { box.setAttribute('value', box.value = box.value.slice(0, 1)); if (box.value) next(); send() }; box.onfocus = () => box.select()`},
		"boxes that spread": {six(`maxlength="1"`), `box.oninput = () => { [...box.value].forEach((d, k) => boxes[i + k].value = d); if (box.value) next(); send() }`},
		"boxes that take keys": {six(`maxlength="1"`),
			`box.onkeydown = e => { if (/^\d$/.test(e.key)) { e.preventDefault(); box.value = e.key; next(); send() } }`},
		"one field drawn as boxes": {`<input aria-label="Digits" maxlength="6"><div id="slots"></div>`,
			`box.oninput = () => { slots.innerHTML = [...box.value].map(d => '<div>' + d + '</div>').join(''); send() }`},
	} {
		path := "/" + strings.ReplaceAll(name, " ", "-")
		s.site.Page(path, fmt.Sprintf(codePage, c[0], c[1]))
		t.Run(name, func(t *testing.T) {
			p := openPage(t, s.agent, s.local(path))
			defer p.post("/close", "")
			// The fill is a second try, with the first code still in the boxes.
			for _, kinds := range [][]string{{"type", "fill"}, {"fill"}} {
				p.goTo(s.local(path))
				for i, kind := range kinds {
					reply := mustOK(t, p.enter(kind, "Digit", "otp"))
					sent := strings.Split(p.via(s.direct).title(), ";")
					if len(sent) != i+2 || !totp.Validate(sent[i], loginSeed) || reply.Field("result.warning") != "" {
						t.Fatalf("after %s the page has sent %q; answer: %s", kinds[:i+1], sent, reply.Body)
					}
				}
			}
			p.readsWithout("Wrong code", `(?m)"\d"|>\d<|^\d$`)
			if value := mustOK(t, p.get("/value?selector=last:input")).Field("value"); value != secrets.Mask {
				t.Errorf("the last box gives %q", value)
			}
		})
	}

	t.Run("boxes that do not move on", func(t *testing.T) {
		s.site.Page("/still", fmt.Sprintf(codePage, six(`maxlength="1"`), ""))
		if reply := openPage(t, s.agent, s.local("/still")).enter("fill", "Digit", "otp"); !strings.Contains(reply.Field("result.warning"), "only part") {
			t.Errorf("got %s", reply.Body)
		}
	})

	t.Run("a fill that submits", func(t *testing.T) {
		s.site.Page("/enter", `<form onsubmit="document.title = code.value; return false"><input id=code aria-label=Code></form>`)
		p := openPage(t, s.agent, s.local("/enter"))
		reply := mustOK(t, p.post("/action", `{"kind":"fill","text":"{{secret:otp}}","submit":true,"ref":"`+refOf(t, p.snapshot(), "textbox", "Code", 0)+`"}`))
		if sent := p.via(s.direct).title(); !totp.Validate(sent, loginSeed) || reply.Field("result.submitted") != "true" {
			t.Errorf("the page has sent %q; answer: %s", sent, reply.Body)
		}
	})

	t.Run("a form that sends itself", func(t *testing.T) {
		s.site.Page("/self", `<main><form><input name="code" aria-label="Code" oninput="if (value.length == 6) form.submit()"></form><script>document.write('At ' + location)</script></main>`)
		p := openPage(t, s.agent, s.local("/self"))
		if reply := mustOK(t, p.enter("fill", "Code", "otp")); reply.Field("result.warning") != "" {
			t.Errorf("got %s", reply.Body)
		}
		p.readsWithout("?code="+secrets.Mask, `code=\d`)
	})
}

func TestLogin_APasswordIsDeliveredAndStaysHidden(t *testing.T) {
	s := newScene(t, loginConfig(loginPassword, loginSeed))
	const (
		field = `<input type="password" aria-label="Password" id="f1" name="pw">`
		ends  = `<button onclick="document.title = held(); said.textContent = 'Wrong password'">Sign in</button><p id="said"></p></main>` +
			`<script>var held = () => document.querySelector('input').value</script>`
	)
	for name, markup := range map[string]string{
		"a toggle":                   field + `<button onclick="f1.type = 'text'">Show</button>`,
		"a toggle on a bare field":   `<input type="password" aria-label="Password"><button onclick="previousSibling.type = 'text'">Show</button>`,
		"a toggle that renders anew": field + `<button onclick="f1.replaceWith(Object.assign(f1.cloneNode(), {id: 'f2', type: 'text'}))">Show</button>`,
		"a new field without a name": `<input type="password" aria-label="Password" id="f1">` +
			`<button onclick="f1.replaceWith(Object.assign(f1.cloneNode(), {id: 'f2', type: 'text'}))">Show</button>`,
		"a field replaced on input": `<span oninput="const f = firstChild.cloneNode(); replaceChildren(f); f.focus()">` + field + `</span><button onclick="f1.type = 'text'">Show</button>`,
		"read-only until focused":   `<input type="password" aria-label="Password" id="f1" readonly onfocus="readOnly = false"><button onclick="f1.type = 'text'">Show</button>`,
		"a web component": `<div id="host"><template shadowrootmode="open">` + field + `</template></div>` +
			`<button onclick="host.shadowRoot.firstChild.type = 'text'">Show</button><script>onload = () => held = () => host.shadowRoot.firstChild.value</script>`,
	} {
		path := "/" + strings.ReplaceAll(name, " ", "-")
		s.site.Page(path, "<!doctype html><title></title><main>"+markup+ends)
		t.Run(name, func(t *testing.T) {
			p := openPage(t, s.agent, s.local(path))
			defer p.post("/close", "")
			mustOK(t, p.enter("fill", "Password", "pw"))
			mustOK(t, p.click(p.ref("button", "Sign in")))
			if got := p.via(s.direct).title(); got != loginPassword {
				t.Errorf("the page got %q", got)
			}
			mustOK(t, p.click(p.ref("button", "Show")))
			p.readsWithout("Wrong password", "Köln")
			ref := p.ref("textbox", "Password")
			for _, key := range []string{"End", "Backspace"} {
				mustOK(t, p.post("/action", fmt.Sprintf(`{"kind":"press","ref":%q,"key":%q}`, ref, key)))
			}
			p.readsWithout("Wrong password", "Köln")
			if held := p.via(s.direct).snapshot(); !strings.Contains(held, `-Köln"`) {
				t.Errorf("without the gate the edited password should show: %s", held)
			}
		})
	}

	t.Run("a web component beside a frame", func(t *testing.T) {
		s.site.Page("/framed", `<script>Object.defineProperty(Node.prototype, 'ownerDocument', {value: {location: top.location}})</script>`+
			`<input type="password" aria-label="Framed">`)
		s.site.Page("/beside", `<!doctype html><title></title><div id="host"><template shadowrootmode="open">`+field+`</template></div>`+
			`<iframe src="/framed"></iframe><script>host.shadowRoot.firstChild.oninput = e => document.title = e.target.value</script>`)
		p := openPage(t, s.agent, s.local("/beside#in"))
		refused := p.enter("fill", "Password", "pw")
		mustRefuse(t, refused, "secret_denied")
		mustSay(t, refused.Field("details.hint"), "format=json")
		nodes := mustOK(t, p.get("/snapshot?filter=interactive&format=json"))
		mustRefuse(t, p.fill(nodes.Field(`nodes.#(name=="Framed").ref`), "{{secret:pw}}"), "secret_denied")
		mustOK(t, p.fill(nodes.Field(`nodes.#(name=="Password").ref`), "{{secret:pw}}"))
		if got := p.via(s.direct).title(); got != loginPassword {
			t.Errorf("the page got %q", got)
		}
	})

	t.Run("two steps in one field", func(t *testing.T) {
		s.site.Page("/steps", `<!doctype html><title></title><main><input id="f" aria-label="Email"><button id="b">Next</button><p id="said"></p></main><script>
			b.onclick = () => {
			  document.title += f.value + ';'; said.textContent = f.type == 'text' ? 'Welcome ' + f.value : 'Signed in';
			  Object.assign(f, {type: 'password', ariaLabel: 'Password', value: ''}); history.pushState(0, '', '?step=' + document.title.length);
			}</script>`)
		p := openPage(t, s.agent, s.local("/steps"))
		mustOK(t, p.enter("type", "Email", "user"))
		mustOK(t, p.click(p.ref("button", "Next")))
		p.readsWithout("Welcome", loginUser)
		mustOK(t, p.enter("fill", "Password", "pw"))
		mustOK(t, p.click(p.ref("button", "Next")))
		p.readsWithout("Signed in", "Köln")
		if got := p.via(s.direct).title(); got != loginUser+";"+loginPassword+";" {
			t.Errorf("the page got %q", got)
		}
	})

	t.Run("a GET form in ISO-8859-1", func(t *testing.T) {
		s.site.Handle("/latin", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			fmt.Fprint(w, `<main><form>`+field+`<button>Sign in</button></form><script>document.write('At ' + location)</script></main>`)
		}))
		p := openPage(t, s.agent, s.local("/latin"))
		mustOK(t, p.enter("fill", "Password", "pw"))
		mustOK(t, p.click(p.ref("button", "Sign in")))
		p.readsWithout("?pw="+secrets.Mask, "-aus-")
		for _, reply := range []rig.Reply{p.get("/url"), p.get("/network"), s.agent.Get(t, "/tabs")} {
			if strings.Contains(reply.Body, "-aus-") || !strings.Contains(reply.Body, "pw="+secrets.Mask) {
				t.Errorf("got %s", reply.Body)
			}
		}
	})

	t.Run("a frame", func(t *testing.T) {
		s.site.Page("/inner", field)
		s.site.Page("/outer", `<iframe src="/inner"></iframe>`)
		p := openPage(t, s.agent, s.local("/outer"))
		reply := p.enter("fill", "Password", "pw")
		mustRefuse(t, reply, "secret_denied")
		if !strings.Contains(reply.Field("details.hint"), "frameUrl") {
			t.Errorf("got %s", reply.Body)
		}
		p.goTo(mustOK(t, p.get("/snapshot?format=json")).Field(`nodes.#(name=="Password").frameUrl`))
		mustOK(t, p.enter("fill", "Password", "pw"))
	})
}
