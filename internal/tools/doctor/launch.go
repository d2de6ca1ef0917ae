package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/pinchgate/pinchgate/internal/browser/launch"
)

func (e *checker) checkLaunch(ctx context.Context) {
	binary, fault, err := rehearseLaunch(ctx)
	if err != nil {
		e.report.add(Fail, "launch", err.Error(), "")
		return
	}
	e.report.add(OK, "launch", "found "+binary+", a browser and free ports", "")
	if fault != nil {
		e.reportSandbox(fault)
	}
}

// rehearseLaunch does all that --launch does short of starting PinchTab, in a scratch folder.
func rehearseLaunch(ctx context.Context) (binary string, fault *launch.SandboxFault, err error) {
	if binary, err = launch.Find(); err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "pinchgate-doctor")
	if err != nil {
		return "", nil, err
	}
	prepared, err := launch.Prepare(launch.Options{Binary: binary, StateDir: dir, Proxy: "127.0.0.1:9862"})
	if err == nil {
		fault = prepared.TrySandbox(ctx)
		ended, end := context.WithCancel(ctx)
		end()
		err = prepared.Run(ended) // starts nothing, and lets go of the folder
	}
	return binary, fault, errors.Join(err, os.RemoveAll(dir))
}

func (e *checker) reportSandbox(fault *launch.SandboxFault) {
	level := Warn
	if fault.Fatal || e.cfg.Upstream.RequireSandbox {
		level = Fail
	}
	e.report.add(level, "sandbox", fault.Problem, fault.Remedy)
}

// checkSandbox goes by the browsers that run, and tries one of its own only to find the cause.
func (e *checker) checkSandbox(ctx context.Context) {
	if !e.status.Launched || runtime.GOOS != "linux" {
		return
	}
	sandboxed, unsandboxed := launch.CountBrowsers(e.cfg.StateDir)
	if sandboxed > 0 && unsandboxed == 0 {
		e.report.add(OK, "sandbox", "Chrome runs with its sandbox", "")
		return
	}
	switch _, fault, _ := rehearseLaunch(ctx); {
	case fault != nil:
		e.reportSandbox(fault)
	case unsandboxed > 0:
		e.reportSandbox(&launch.SandboxFault{Problem: "Chrome runs without its sandbox", Remedy: "Remove --no-sandbox from the script that starts Chrome, and restart the gate."})
	default:
		e.report.add(Warn, "sandbox", "not checked: the doctor sees no browser of the gate's", "Run it as the gate's user, in the gate's container.")
	}
}

// checkProfiles matters because PinchTab has Chrome encrypt cookies with a fixed key.
func (e *checker) checkProfiles() {
	dir := e.upstream.profiles
	if dir == "" || runtime.GOOS == "windows" { // a mode says nothing there
		return
	}
	switch info, err := os.Stat(dir); {
	case err != nil:
		e.report.add(Warn, "profiles", "not checked: "+err.Error(), "")
	case info.Mode().Perm()&0o077 != 0:
		e.report.add(Warn, "profiles", fmt.Sprintf("%s is open to other users (mode %o), and a copy of it is every login", dir, info.Mode().Perm()),
			"Give the folder to the gate's user, and run `chmod 700` on it.")
	default:
		e.report.add(OK, "profiles", "only its owner can open "+dir, "")
	}
}
