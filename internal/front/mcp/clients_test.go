//go:build !windows

package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/front/mcp"
	"github.com/pinchgate/pinchgate/internal/testing/gatetest"
	"github.com/pinchgate/pinchgate/internal/testing/mcptest"
)

func TestEverySchemaHasProperties(t *testing.T) {
	s := enterShop(t, "policy: {allowCookies: true}")
	for tool, err := range s.Tools(t.Context(), nil) {
		if schema, _ := json.Marshal(tool.InputSchema); err != nil || !gjson.GetBytes(schema, "properties").IsObject() {
			t.Errorf("%s has %s, %v", tool.Name, schema, err)
		}
	}
}

func TestArgumentsWhoseMeaningIsPlainAreTaken(t *testing.T) {
	s := enterShop(t, "")
	s.OK(t, `status {"wait_for_previous":true}`)
	s.OK(t, "status null")
	s.OK(t, `snapshot {"all":"False","offset":"1","find":null}`)
	s.OK(t, `fill {"fields":"[{\"ref\":\"#name\",\"text\":42,\"checked\":null}]","submit":null}`)
	if got := s.gate.Upstream.Value(s.tab, "name"); got != "42" {
		t.Errorf("the field holds %q", got)
	}
	for _, call := range []string{`snapshot {"offset":"one"}`, `snapshot {"all":"yes"}`, `snapshot {"ofset":1}`, `click {"ref":null}`} {
		s.Call(t, "%s", call).Refused(t, "bad_request")
	}
}

func TestBadArgumentsAreOnTheRecordWithoutTheirValues(t *testing.T) {
	s := enterShop(t, "")
	for _, call := range []string{`fill {"fields":"hunter2"}`, `fill {"fields":[]}`} {
		before := len(s.gate.Audit())
		s.Call(t, "%s", call).Refused(t, "bad_request")
		if line := s.gate.LastCall(t); len(s.gate.Audit()) != before+1 || line.Tool != "fill" || line.Code != "bad_request" || line.Agent != "ann" {
			t.Errorf("%s is recorded as %+v", call, line)
		}
	}
	gatetest.Lacks(t, s.gate.AuditText(), "hunter2")
}

func TestAnUploadReadsOnlyFromTheOperatorsFolder(t *testing.T) {
	outer := t.TempDir()
	dir, outside := filepath.Join(outer, "uploads"), filepath.Join(outer, "private.txt")
	for _, err := range []error{
		os.Mkdir(dir, 0o700), os.WriteFile(outside, []byte("private"), 0o600), os.Symlink(outside, filepath.Join(dir, "link.txt")),
		os.WriteFile(filepath.Join(dir, "a.png"), []byte("picture"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s := enterShop(t, "policy: {allowUploads: true}\nuploadDir: "+dir)
	for _, name := range []string{"../private.txt", outside, "link.txt", ".", "absent.txt"} {
		gatetest.Has(t, s.Call(t, `upload {"files":[%q]}`, name).Refused(t, "path_forbidden").Text, "a.png")
	}
	s.gate.Upstream.Render(s.tab, `<label>Photo <input type=file></label>`)
	s.Call(t, `upload {"files":["a.png"],"ref":%q}`, s.OK(t, "snapshot").Ref(t, `button "Photo`))
	gatetest.Has(t, s.gate.SentOnce(t, "/upload").Body, "xpath:(//input)[1]", `"fileNames":["a.png"]`, "data:image/png;base64,cGljdHVyZQ==")
}

// relayTo serves a relay whose gate is whichever reach gives.
func relayTo(t *testing.T, transport sdk.Transport, reach func(context.Context) (sdk.Transport, error)) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- (&mcp.Relay{Reach: reach, Accept: func(string) error { return nil }}).Serve(ctx, transport)
	}()
	t.Cleanup(func() { cancel(); <-ended })
}

func dialGate(ctx context.Context, g *gatetest.Gate) (sdk.Transport, error) {
	return mcp.Dial(ctx, &http.Transport{DisableKeepAlives: true}, g.URL(), annToken)
}

func TestTheRelayTellsTheModelWhyNoGateRunsAndNeverReusesARef(t *testing.T) {
	var running atomic.Pointer[gatetest.Gate]
	first, second := start(t, ""), start(t, "")
	near, far := sdk.NewInMemoryTransports()
	relayTo(t, far, func(ctx context.Context) (sdk.Transport, error) {
		if g := running.Load(); g != nil {
			return dialGate(ctx, g)
		}
		return nil, fmt.Errorf("%w: install PinchTab", mcp.ErrNotStarted)
	})
	client := mcptest.Connect(t, near)
	gatetest.Has(t, client.InitializeResult().Instructions, "install PinchTab")
	gatetest.Has(t, strings.Join(client.Names(t), " "), "navigate")
	gatetest.Has(t, client.Call(t, "status").Text, "install PinchTab")

	running.Store(first)
	old := client.OK(t, `navigate {"url":%q}`, shopURL).Ref(t, `button "Pay`)
	running.Store(second)
	first.Stop()
	client.OK(t, `navigate {"url":%q}`, shopURL)
	client.Call(t, `click {"ref":%q}`, old).Refused(t, "element_changed")
	second.WantHits(t)
}

func TestAMalformedLineIsAnsweredAndTheRelayGoesOn(t *testing.T) {
	g := start(t, "")
	stdin, toRelay := io.Pipe()
	fromRelay, stdout := io.Pipe()
	relayTo(t, mcp.Stdio(stdin, stdout), func(ctx context.Context) (sdk.Transport, error) { return dialGate(ctx, g) })
	answers := bufio.NewReader(fromRelay)
	for _, c := range [][2]string{{`{"jsonrpc":`, "-32700"}, {`{"a":1}`, "-32600"}, {`[]`, "-32600"}, {"\n" + `{"jsonrpc":"2.0","id":7,"method":"ping"}`, `"id":7,"result"`}} {
		fmt.Fprintln(toRelay, c[0])
		answer, _ := answers.ReadString('\n')
		gatetest.Has(t, answer, c[1])
	}
}

func TestOnlyTheScansCommonFalseAlarmIsLeftOut(t *testing.T) {
	s := enterShop(t, "")
	for warning, told := range map[string]bool{"jailbreak pattern detected": false, "exfiltration pattern detected": true} {
		s.gate.On("/text", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"url":%q,"text":"Two pears","idpiWarning":%q}`, shopURL, warning)
		})
		if answer := s.OK(t, "read").Text; strings.Contains(answer, warning) != told {
			t.Errorf("with %q the model gets %s", warning, answer)
		}
	}
}
