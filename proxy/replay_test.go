//go:build !windows

package proxy_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/testing/fake"
	"github.com/pinchgate/pinchgate/internal/testing/gatetest"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// The fixed ids of the recording.
const (
	clientRecordedTab      = "0123456789ABCDEF0123456789ABCDEF"
	clientRecordedInstance = "inst_0a1b2c3d"
)

// clientRecordedPage has the elements that the recorded requests name, by ref or by selector.
const clientRecordedPage = `<title>Form</title><main><h1>Form</h1>
<input id="name" aria-label="Name"><input id="city" aria-label="City"><select id="color" aria-label="Color"><option>red</option></select>
<input id="agree" type="checkbox" aria-label="Agree"><input id="file" aria-label="File">
<button>Six</button><button>Seven</button><button>Eight</button><button id="save">Save</button><button id="later">Later</button>
<button id="peek">Peek</button><button>Twelve</button><a href="second.html">Next</a><button>Pane</button><button>Last</button>
<p id="done" class="done">Welcome back</p></main>`

const clientAllOpen = `
policy: {allowEvaluate: true, allowDownloads: true, allowUploads: true, allowCookies: true, allowNetworkIntercept: true,
  allowScreencast: true, allowCrawl: true, allowFileWrites: true, allowManage: true, allowResume: true}`

func TestReplay_ServesEveryRecordedRequestAndRewritesIt(t *testing.T) {
	recording, err := os.ReadFile("../internal/wire/pinchtab/testdata/client-requests.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	// The fake knows no class, text or plain-language selectors. The real clients' runs cover those.
	selectors := strings.NewReplacer(`".done"`, `"#done"`, `"text:Welcome back"`, `"#done"`, `"find:save button"`, `"#save"`)
	for line := range strings.Lines(selectors.Replace(string(recording))) {
		recorded := gjson.Parse(line)
		t.Run(recorded.Get("client").Str+"/"+recorded.Get("call").Str, func(t *testing.T) {
			t.Parallel()
			g, caller := clientScene(t, recorded)
			method, target, body := recorded.Get("method").Str, recorded.Get("target").Str, ""
			if given := recorded.Get("body"); given.IsObject() {
				body = given.Raw
			}
			reply := caller.Do(t, method, target, body)
			if reply.Status/100 != 2 || reply.Field("waited") == "false" || reply.Field("failed") > "0" {
				t.Fatalf("%s %s %s: %d %s", method, target, body, reply.Status, reply.Body)
			}
			for _, record := range g.Audit() {
				// OpenClaw adds its last tab to every request, and an instance's route for new tabs knows no options.
				expected := func(name string) bool {
					return name == "tabId" || name == "blockImages" && strings.HasSuffix(recorded.Get("mend.target").Str, "/tab")
				}
				if dropped := slices.DeleteFunc(record.Dropped, expected); len(dropped) > 0 {
					t.Errorf("the gate dropped %v", dropped)
				}
			}
			if mend := recorded.Get("mend"); mend.Exists() {
				clientCheckRewrittenRequest(t, mend, g.Reached())
				clientCheckRewrittenAnswer(t, mend.Get("response").Str, reply)
			}
		})
	}
}

// clientScene puts a client where it was when the request was recorded: on the form, with a snapshot of it.
func clientScene(t *testing.T, recorded gjson.Result) (*gatetest.Gate, rig.Client) {
	t.Helper()
	g := gatetest.Start(t, clientAllOpen)
	g.Upstream.StopInstance("inst_1")
	g.Upstream.AddInstance(clientRecordedInstance, "default")
	g.Upstream.AddPage("http://fixture.test/index.html", clientRecordedPage)
	g.Upstream.AddPage("http://fixture.test/second.html", "<h1>Second</h1>")
	g.Upstream.OpenTab("SPARE", "http://fixture.test/second.html")
	g.Upstream.OpenTab(clientRecordedTab, "http://fixture.test/index.html")
	g.Upstream.AddNetworkEntry(clientRecordedTab, fake.NetworkEntry{RequestID: "REQUEST_ID", URL: "http://fixture.test/index.html"})

	session := g.Post(t, "/sessions", `{"agentId":"main"}`).Field("sessionToken")
	tokens := strings.NewReplacer("ses_SESSION_TOKEN", session, "TOKEN", gatetest.Token)
	caller := rig.Client{Base: g.URL(), Header: http.Header{}}
	for name, value := range recorded.Get("headers").Map() {
		caller.Header.Set(name, tokens.Replace(value.Str))
	}
	snapshot := "/snapshot?tabId=" + clientRecordedTab + "&filter=interactive"
	if call := recorded.Get("call").Str; strings.HasPrefix(call, "instance:") && call != "instance: navigate" {
		snapshot = "/instances/" + clientRecordedInstance + snapshot
	}
	caller.Get(t, snapshot)
	if recorded.Get("target").Str == "/dialog" {
		g.Upstream.Render(clientRecordedTab, `<button data-confirm="Sure?">Ask</button>`)
		caller.Post(t, "/action", `{"kind":"click","selector":"button"}`)
	}
	g.Upstream.Reset()
	return g, caller
}

// clientPlainForm takes a request apart so that the ways to name a tab, a ref or a selector compare equal.
func clientPlainForm(method, target, body string) (route string, fields map[string]string) {
	path, rawQuery, _ := strings.Cut(target, "?")
	query, _ := url.ParseQuery(rawQuery) // what is lost here fails the comparison
	fields = map[string]string{}
	for name := range query {
		fields[name] = query.Get(name)
	}
	for name, value := range gjson.Parse(body).Map() {
		fields[name] = value.String()
	}
	if rest, found := strings.CutPrefix(path, "/tabs/"); found {
		fields["tabId"], path, _ = strings.Cut(rest, "/")
		path = "/" + path
	}
	for _, name := range []string{"ref", "nodeId", "selector", "x"} {
		if fields[name] != "" && path == "/action" {
			delete(fields, name)
			fields["element"] = "named"
		}
	}
	return method + " " + path, fields
}

func clientCheckRewrittenRequest(t *testing.T, mend gjson.Result, reached []fake.Request) {
	t.Helper()
	if !mend.Get("target").Exists() {
		if len(reached) > 0 {
			t.Errorf("the gate should answer this itself, but PinchTab got %v", reached)
		}
		return
	}
	route, want := clientPlainForm(mend.Get("method").Str, mend.Get("target").Str, mend.Get("body").Raw)
	delete(want, "actions") // the gate sends a batch a step at a time
	moves := slices.DeleteFunc(slices.Clone(reached), func(r fake.Request) bool { return gjson.Get(r.Body, "kind").Str != "mouse-move" })
	if want["kind"] == "click" && len(moves) > 1 {
		delete(want, "humanize") // the gate has moved the pointer itself
	}
	var seen []string
	for _, request := range reached {
		gotRoute, got := clientPlainForm(request.Method, request.Target, request.Body)
		seen = append(seen, fmt.Sprint(gotRoute, got))
		same := gotRoute == route && got["raw"] == want["raw"] && got["value"] == want["value"]
		for name, value := range want {
			same = same && got[name] == value
		}
		if same {
			return
		}
	}
	t.Errorf("PinchTab should get %s %v, but got %q", route, want, seen)
}

func clientCheckRewrittenAnswer(t *testing.T, instruction string, reply rig.Reply) {
	t.Helper()
	if instruction == "" {
		return
	}
	for words, met := range map[string]bool{
		"poll until":      reply.Field("waited") == "true" && reply.Field("match") == "**/index.html",
		"wrap the plain":  gjson.Valid(reply.Body) && strings.Contains(reply.Field("text"), "Peek"),
		`"ok"`:            reply.Field("status") == "ok",
		"returned tabId":  reply.Field("tabId") != "",
		`answer {"result`: reply.Field("result") == "true",
	} {
		if strings.Contains(instruction, words) {
			if !met {
				t.Errorf("%s; got %s", instruction, reply.Body)
			}
			return
		}
	}
	t.Errorf("no check for: %s", instruction)
}
