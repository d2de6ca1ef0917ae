package config_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/policy"
)

// inHome runs the test in an empty folder that is also the home folder, with these files in it.
func inHome(t *testing.T, files map[string]string) config.Source {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, text := range files {
		putFile(t, name, text)
	}
	return config.Source{Environ: []string{"HOME=" + dir, "XDG_STATE_HOME=" + dir}}
}

func putFile(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func loadText(t *testing.T, text string, environ ...string) (*config.Config, error) {
	t.Helper()
	source := inHome(t, map[string]string{"pinchgate.yaml": text})
	source.Environ = append(source.Environ, environ...)
	return config.Load(source)
}

func loaded(t *testing.T, text string, environ ...string) *config.Config {
	t.Helper()
	cfg, err := loadText(t, text, environ...)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestWithNothingSetTheGateIsOnLoopbackWithEverySwitchOff(t *testing.T) {
	cfg, err := config.Load(inHome(t, nil))
	if err != nil {
		t.Fatal(err)
	}
	p := cfg.PolicyOf(config.DefaultAgent)
	got := fmt.Sprintln(cfg.Listen, cfg.Admin.Listen, cfg.Egress.Listen == "", cfg.Upstream.URL, cfg.Upstream.BootWait, cfg.Approvals.Wait, p.Switches, p.Report, cfg.Warnings())
	if want := "127.0.0.1:9860 127.0.0.1:9861 true http://127.0.0.1:9867 25s 20s 0 false []\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if cfg.Audit.Path != filepath.Join(cfg.StateDir, "audit.jsonl") {
		t.Errorf("the audit log is %s", cfg.Audit.Path)
	}
}

func TestEachLayerWinsOverThoseBeforeIt(t *testing.T) {
	source := inHome(t, nil)
	for _, layer := range []struct {
		add        func()
		url, token string
	}{
		{func() {
			putFile(t, ".pinchtab/config.json", `{"server":{"port":"1","bind":"0.0.0.0","token":"home"}}`)
		}, "http://127.0.0.1:1", "home"},
		{func() {
			putFile(t, "named.json", `{"server":{"port":2,"bind":"::1","token":"named"}}`)
			source.Environ = append(source.Environ, "PINCHTAB_CONFIG=named.json")
		}, "http://[::1]:2", "named"},
		{func() {
			putFile(t, "token", "file\r\n")
			putFile(t, "pinchgate.yaml", "upstream: {url: 'http://localhost:3/', tokenFile: token}")
		}, "http://localhost:3", "file"},
		{func() { source.Environ = append(source.Environ, "PINCHTAB_TOKEN=theirs") }, "http://localhost:3", "theirs"},
		{func() {
			source.Environ = append(source.Environ, "PINCHGATE_UPSTREAM_TOKEN=ours", "PINCHGATE_UPSTREAM_URL=http://localhost:4")
		}, "http://localhost:4", "ours"},
		{func() { source.Flags = map[string]string{"upstream.url": "http://localhost:5"} }, "http://localhost:5", "ours"},
	} {
		layer.add()
		cfg, err := config.Load(source)
		if err != nil {
			t.Fatal(err)
		}
		if cfg.Upstream.URL != layer.url || cfg.Upstream.Token != layer.token {
			t.Errorf("got %s with %s, want %s with %s", cfg.Upstream.URL, cfg.Upstream.Token, layer.url, layer.token)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const text = "policy:\n  allowedDomains:\n    - bücher.example\n"
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.ByteOrder) string {
		out, _ := binary.Append(nil, order, utf16.Encode([]rune(windows)))
		return string(out)
	}
	for name, saved := range map[string]string{
		"CRLF": windows[len("\ufeff"):], "BOM": windows, "UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
		"JSON": "{\n\t\"policy\": {\"allowedDomains\": [\"b\\u00fccher.example\"]}\n}", "markers": "---\n" + text + "...\n",
		"JSON with escaped slashes": `{"policy": {"allowedDomains": ["https:\/\/bücher.example\/"]}}`,
	} {
		if cfg, err := loadText(t, saved); err != nil || cfg.PolicyOf("").Allowed.String() != "xn--bcher-kva.example" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAListInTheEnvironmentReplacesTheFiles(t *testing.T) {
	for _, list := range []string{"a.example,*.b.example", "a.example, *.b.example,", "a.example *.b.example", "a.example;*.b.example", `["a.example","*.b.example"]`} {
		cfg := loaded(t, "policy: {allowedDomains: [c.example, d.example, e.example]}", "PINCHGATE_POLICY_ALLOWED_DOMAINS="+list)
		if got := cfg.PolicyOf("").Allowed.String(); got != "a.example, *.b.example" {
			t.Errorf("%s gives %s", list, got)
		}
	}
}

func TestValuesAreKeptAsWritten(t *testing.T) {
	cfg := loaded(t, "agents:\n  a.b:\n    token: 0123\n  c:\n    token: ${C}\n  d:\n    token: $${C}", "C={x:[#${D}", "PINCHGATE_SERVICE_HOST=10.0.0.1")
	for name, want := range map[string]string{"a.b": "0123", "c": "{x:[#${D}", "d": "${C}"} {
		if got := cfg.Agents[name].Token; got != want {
			t.Errorf("the token of %s is %q, want %q", name, got, want)
		}
	}
}

func TestAConfigOfVersion1StillLoads(t *testing.T) {
	cfg, err := config.Load(config.Source{File: "testdata/version1.yaml", Environ: []string{"RESEARCH_TOKEN=research-token-0123", "SHOP_PASSWORD=correct horse"}})
	if err != nil {
		t.Fatal(err)
	}
	research := cfg.PolicyOf("research")
	for address, want := range map[string]bool{"https://en.wikipedia.org": true, "https://de.wikipedia.org": false, "https://a.example": false} {
		if research.Loads(policy.ParseLocation(address)) != want {
			t.Errorf("%s is allowed: %t", address, !want)
		}
	}
	if !research.HasRules() || cfg.Secrets["shop_password"].Value != "correct horse" || cfg.StateDir != filepath.Join("testdata", "state") {
		t.Errorf("got %+v", cfg)
	}
}

func TestTheWatcherWaitsUntilAFileStandsStill(t *testing.T) {
	watcher := loaded(t, "version: 1").Watch()
	putFile(t, "pinchgate.yaml", "policy: {mode: report}")
	if first, second := watcher.Settled(), watcher.Settled(); first || !second {
		t.Errorf("settled at the first look: %t, at the second: %t", first, second)
	}
	if cfg, err := watcher.Reload(); err != nil || !cfg.PolicyOf("").Report || watcher.Settled() {
		t.Errorf("the change is not taken once: %v", err)
	}
}

func TestSettingsThatProtectLessThanTheySeemGetAWarning(t *testing.T) {
	const ann, bob = "ann: {token: ann-token-0123456789", "bob: {token: bob-token-0123456789"
	for text, want := range map[string]string{
		"egress: {listen: '127.0.0.1:9862'}":                                        "anywhere",
		"egress: {listen: '127.0.0.1:9862'}\npolicy: {allowedDomains: [a.example]}": "",
		"agents: {" + ann + "}, " + bob + "}}":                                      "ann, bob share",
		"agents: {" + ann + ", profile: a}, " + bob + ", profile: b}}":              "",
		"agents: {ann: {token: short}}":                                             "pinchgate token",
		"approvals: {wait: 30s}":                                                    "give up",
	} {
		if got := strings.Join(loaded(t, text).Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
