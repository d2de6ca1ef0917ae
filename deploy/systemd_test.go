//go:build linux

package deploy_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestSystemd_TheUnitIsValidAndHardened(t *testing.T) {
	analyze := need(t, "systemd-analyze")
	unit := write(t, t.TempDir(), "pinchgate.service", recipe(t, "systemd/pinchgate.service", "/usr/local/bin/pinchgate", need(t, "true"), "/bin/kill", need(t, "true")))
	must(t, os.Chmod(unit, 0o644))
	// An unknown key is only complained of, with an exit status of 0.
	if out, err := exec.CommandContext(t.Context(), analyze, "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(out), "pinchgate.service") {
		t.Errorf("verify: %v\n%s", err, out)
	}
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit)
}
