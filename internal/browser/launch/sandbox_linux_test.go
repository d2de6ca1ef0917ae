package launch

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPlanSandbox_GivesUpTheSandboxOnlyWhereItIsTheCause(t *testing.T) {
	const needsTheFlag = `[ "$1" = --no-sandbox ]`
	for name, c := range map[string]struct {
		browser                  string
		inContainer, keep, fatal bool
		logged                   string
	}{
		"a container that allows it": {browser: "true", inContainer: true, keep: true},
		"one that does not":          {browser: needsTheFlag, inContainer: true, logged: "seccomp profile"},
		"a browser that is broken":   {browser: "false", inContainer: true, keep: true},
		"a first start that is slow": {browser: needsTheFlag + " || exec sleep 60", inContainer: true, keep: true},
		"a desktop that does not":    {browser: needsTheFlag, fatal: true},
	} {
		t.Run(name, func(t *testing.T) {
			opts := fake(t, "")
			t.Setenv("CHROME_BIN", write(t, filepath.Join(t.TempDir(), "chrome"), "#!/bin/sh\n"+c.browser))
			p, logged := prepare(t, opts), ""
			p.root, p.inContainer, p.opts.Log = false, c.inContainer, func(msg string) { logged += msg }
			if strings.Contains(c.browser, "sleep") {
				p.trialTimeout = time.Second
			}
			if err := p.planSandbox(t.Context()); err != nil {
				t.Fatal(err)
			}
			if p.browser.Sandbox != c.keep || !strings.Contains(logged, c.logged) || (logged == "") != (c.logged == "") {
				t.Errorf("overrules PinchTab: %t, logged %q", p.browser.Sandbox, logged)
			}
			p.opts.RequireSandbox = true
			if err := p.planSandbox(t.Context()); (err != nil) != (c.logged != "") {
				t.Errorf("where the sandbox is required: %v", err)
			}
			if fault := p.TrySandbox(t.Context()); (fault != nil && fault.Fatal) != c.fatal {
				t.Errorf("the fault is %+v", fault)
			}
		})
	}
}
