//go:build !windows

package compat_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/internal/testing/gatetest"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
)

// marks are the headers by which the clients differ.
var marks = map[string]http.Header{
	"OpenClaw":               {"User-Agent": {"node"}, "X-Openclaw-Agent-Id": {"main"}},
	"OpenClaw without an id": {"User-Agent": {"node"}},
	"SMCP":                   {"User-Agent": {"Python-urllib/3.11"}, "Accept": {"application/json"}, "Content-Type": {"application/json"}},
	"pinchtab-mcp":           {"User-Agent": {"node"}, "Content-Type": {"application/json"}},
	"CLI":                    {"X-Pinchtab-Source": {"client"}},
	"pinchtab mcp":           {"X-Pinchtab-Source": {"mcp"}, "X-Agent-Id": {"mcp"}},
	"a Python script":        {"User-Agent": {"Python-urllib/3.11"}},
}

// page gives Save the ref e0 and Notes e1.
const page = `<button>Save</button><input id="notes" aria-label="Notes" value="old"><input id="keys" value="old" data-keys-only><p>Done</p>`

// An effect tells whether a translation did its work.
type effect func(*gatetest.Gate, rig.Reply) bool

// sent looks for a request to PinchTab that holds every part.
func sent(parts ...string) effect {
	return func(g *gatetest.Gate, _ rig.Reply) bool {
		for _, r := range g.Reached() {
			whole := r.Method + " " + r.Target + " " + r.Body
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(whole, part) }) {
				return true
			}
		}
		return false
	}
}

func answered(field, part string) effect {
	return func(_ *gatetest.Gate, reply rig.Reply) bool {
		return strings.HasPrefix(reply.Body, "{") && strings.Contains(reply.Field(field), part)
	}
}

func holds(id, value string) effect {
	return func(g *gatetest.Gate, _ rig.Reply) bool { return g.Upstream.Value("T1", id) == value }
}

func clickedSave(g *gatetest.Gate, _ rig.Reply) bool {
	return slices.Equal(g.Upstream.Hits(), []string{"Save"})
}

type example struct {
	// request is a method, a target and perhaps a body.
	request string
	effect  effect
	// only is the one client that the translation is for, if it is not for all.
	only      string
	config    string
	anonymous bool
	arrange   func(*testing.T, *gatetest.Gate)
}

var examples = map[string]example{
	"anonymous-health": {request: "GET /health", anonymous: true, effect: answered("status", "ok")},
	"base-url-slash":   {request: "GET //text", effect: answered("text", "Done")},
	"instance-path":    {request: "GET /instances/inst_1/text", effect: answered("text", "Done")},
	"instance-health":  {request: "GET /instances/inst_1/health", effect: answered("[status,id]", `["ok","inst_1"]`)},
	"tab-id-place": {request: `POST /reload {"tabId":"T2"}`, effect: sent("/reload", "T2"),
		arrange: func(_ *testing.T, g *gatetest.Gate) { g.Upstream.OpenTab("T2", "http://shop.test/") }},
	"tab-close":        {request: `POST /tab {"action":"close"}`, effect: sent("/close", "T1")},
	"ref-spelling":     {request: `POST /action {"kind":"click","selector":"[ref=e0]"}`, effect: clickedSave},
	"human-kinds":      {request: `POST /action {"kind":"humanType","ref":"e1","text":"new"}`, effect: sent(`"kind":"type"`, `"humanize":true`)},
	"key-chord":        {request: `POST /action {"kind":"press","key":"Control+a"}`, effect: sent(`"key":"a"`, `"modifiers":2`)},
	"scroll-direction": {request: `POST /action {"kind":"scroll","direction":"up","amount":500}`, effect: sent(`"scrollY":-500`)},
	"fill-value":       {request: `POST /action {"kind":"fill","ref":"e1","value":"new"}`, effect: holds("notes", "new")},
	"fill-fallback":    {request: `POST /action {"kind":"fill","selector":"#keys","text":"new"}`, effect: holds("keys", "new")},
	"described-click":  {request: `POST /action {"kind":"click","selector":"find:save button"}`, effect: sent(`"waitNav":true`)},
	"wait-load":        {request: `POST /wait {"load":"domcontentloaded"}`, effect: sent(`"load":"content-loaded"`)},
	"wait-detached":    {request: `POST /wait {"selector":".never","state":"detached","timeout":20}`, effect: answered("waited", "true")},
	"wait-url":         {request: `POST /wait {"url":"**/sh?p.*/","timeout":20}`, effect: answered("waited", "true")},
	"wait-ref":         {request: `POST /wait {"selector":"e0","timeout":20}`, effect: answered("waited", "true")},
	"long-wait":        {request: `POST /wait {"text":"Done","timeout":120000}`, effect: answered("waited", "true"), arrange: timeOutOnce},
	"selector-probe":   {request: `POST /evaluate {"expression":"!!document.querySelector(\"p\")"}`, effect: answered("result", "true")},
	"export-format":    {request: "GET /network/export?format=json", effect: sent("format=har")},
	"capture-inline":   {request: "GET /capture", effect: sent("/capture", "output=inline")},
	"screenshot-bytes": {request: "GET /screenshot?quality=80", only: "OpenClaw",
		effect: func(_ *gatetest.Gate, reply rig.Reply) bool { return strings.HasPrefix(reply.Body, "\xff\xd8") }},
	"binary-as-json": {request: "GET /pdf?raw=true", only: "SMCP", effect: answered("base64", "JVBERi")},
	"snapshot-defaults": {request: "GET /snapshot", config: "defaults: {snapshotFormat: compact, snapshotFilter: interactive}",
		effect: sent("format=compact", "filter=interactive")},
	"screenshot-defaults": {request: "GET /screenshot", config: "defaults: {screenshotFormat: png, screenshotQuality: 55}",
		effect: sent("format=png", "quality=55")},
	"text-as-json": {request: "GET /snapshot?format=compact", only: "SMCP", effect: answered("text", `button "Save"`)},
	"error-status": {request: `POST /action {"kind":"click","selector":"#absent"}`, only: "SMCP", effect: answered("status", "error")},
	"tabs-fallback": {request: "GET /tabs", effect: answered("tabs.0.url", "shop.test"), arrange: func(t *testing.T, g *gatetest.Gate) {
		g.Upstream.AddInstance("inst_2", "staging")
		rig.Client{Base: g.Server.URL, Token: gatetest.Token}.Post(t, "/instances/inst_2/tab", `{"action":"new","url":"http://shop.test/"}`)
		g.Upstream.CloseTab("T1")
	}},
}

// timeOutOnce has the first wait end as PinchTab's does at its limit.
func timeOutOnce(_ *testing.T, g *gatetest.Gate) {
	g.Upstream.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/wait") {
			return false
		}
		g.Upstream.Intercept(nil)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"waited":false,"elapsed":30000,"error":"timeout after 30000ms waiting for text"}`)
		return true
	})
}

// play makes the example's request as a client, on a page of which it has a snapshot.
func (e example) play(t *testing.T, client, config string) (*gatetest.Gate, rig.Reply) {
	t.Helper()
	g := gatetest.Start(t, e.config+"\n"+config)
	g.Upstream.AddPage("http://shop.test/", page)
	g.Upstream.OpenTab("T1", "http://shop.test/")
	g.Get(t, "/snapshot?filter=interactive&format=json")
	if e.arrange != nil {
		e.arrange(t, g)
	}
	g.Upstream.Reset()
	caller := rig.Client{Base: g.URL(), Token: gatetest.Token, Header: marks[client]}
	if e.anonymous {
		caller.Token = ""
	}
	method, rest, _ := strings.Cut(e.request, " ")
	target, body, _ := strings.Cut(rest, " ")
	return g, caller.Do(t, method, target, body)
}

// expect checks that the effect, the audit log and the metrics agree on whether a translation was applied.
func (e example) expect(t *testing.T, name string, applied bool, client, config string) {
	t.Helper()
	g, reply := e.play(t, client, config)
	if e.effect(g, reply) != applied {
		t.Errorf("applied should be %t; answer: %d %.300q\nPinchTab got: %v", applied, reply.Status, reply.Body, g.Reached())
	}
	// A probe without a token is no call, and has no line.
	logged := slices.ContainsFunc(g.Audit(), func(r audit.Record) bool { return slices.Contains(r.Rewrites, name) })
	if logged != (applied && !e.anonymous) {
		t.Errorf("named in the audit log: %t\n%s", logged, g.AuditText())
	}
	series := fmt.Sprintf("pinchgate_translations_total{name=%q} 1\n", name)
	if counted := strings.Contains(g.Admin.Get(t, "/metrics").Body, series); counted != applied {
		t.Errorf("counted once in the metrics: %t", counted)
	}
}

func TestTable_EachTranslationWorksIsRecordedAndCanBeSwitchedOff(t *testing.T) {
	if len(examples) != len(compat.Table()) {
		t.Errorf("%d examples for %d translations", len(examples), len(compat.Table()))
	}
	for _, translation := range compat.Table() {
		name := translation.Name
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, found := examples[name]
			if !found {
				t.Fatal("it has no example")
			}
			if only, single := strings.CutSuffix(translation.Clients, " only"); single != (e.only != "") || single && only != e.only {
				t.Errorf("the table says it is for %q, the example for %q", translation.Clients, e.only)
			}
			t.Run("on", func(t *testing.T) { e.expect(t, name, true, e.only, "") })
			t.Run("off", func(t *testing.T) { e.expect(t, name, false, e.only, "translations: {"+name+": false}") })
			for client := range marks {
				if e.only != "" && client != e.only {
					t.Run(client, func(t *testing.T) { e.expect(t, name, strings.HasPrefix(client, e.only), client, "") })
				}
			}
		})
	}
}

func TestTable_MatchesTheDocs(t *testing.T) {
	want := "| Name | For | Why |\n|---|---|---|\n"
	for _, translation := range compat.Table() {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", translation.Name, translation.Clients, translation.Reason)
	}
	docs, err := os.ReadFile("../../../docs/reference/clients.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(strings.ReplaceAll(string(docs), "\r", ""), want+"\n") {
		t.Errorf("docs/reference/clients.md should have this table:\n%s", want)
	}
}

func TestAFailedStepMakesABatchAnErrorForSMCP(t *testing.T) {
	for selector, want := range map[string]string{"#absent": "error", "button": ""} {
		_, reply := example{request: `POST /actions {"actions":[{"kind":"hover","selector":"` + selector + `"}]}`}.play(t, "SMCP", "")
		if reply.Field("status") != want {
			t.Errorf("%s: got %s", selector, reply.Body)
		}
	}
}
