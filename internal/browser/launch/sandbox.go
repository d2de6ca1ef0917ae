package launch

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/pinchgate/pinchgate/internal/browser/proctree"
)

const (
	// noSandboxFlag is what PinchTab gives the browser of root, and every browser in a container.
	noSandboxFlag = "--no-sandbox"
	trialTimeout  = 30 * time.Second
)

// A SandboxFault says why Chrome has no sandbox, and how to mend that.
type SandboxFault struct {
	Problem, Remedy string
	// Fatal is set if the browser then does not start at all.
	Fatal bool
}

func (f *SandboxFault) String() string { return f.Problem + ". " + f.Remedy }

var asRoot = &SandboxFault{Problem: "as root, Chrome is left without its sandbox", Remedy: "Run the gate as another user."}

// TrySandbox returns nil unless the sandbox is what keeps the browser from starting. Only
// the browser can tell: an AppArmor profile or a setuid helper may allow it what this program may not do.
func (p *PinchTab) TrySandbox(ctx context.Context) *SandboxFault {
	switch {
	case runtime.GOOS != "linux":
		return nil
	case p.root:
		return asRoot
	// A start that is only slow is no reason to give the sandbox up.
	case !errors.Is(p.tryBrowser(ctx), errCrashed) || p.tryBrowser(ctx, noSandboxFlag) != nil:
		return nil
	case p.inContainer:
		return &SandboxFault{
			Problem: "this container leaves Chrome without its sandbox",
			Remedy: "Give the container the seccomp profile deploy/seccomp/pinchgate.json, on a host that allows unprivileged user namespaces. " +
				"With Compose on Docker, put ENGINE=docker in .env.",
		}
	}
	return &SandboxFault{
		Problem: "Chrome cannot start, because this system does not allow its sandbox", Fatal: true,
		Remedy: "Set CHROME_BIN to a Chrome that was installed as a system package, or allow unprivileged user namespaces.",
	}
}

// planSandbox overrules PinchTab where it would turn off a sandbox that works.
// Elsewhere PinchTab leaves the sandbox on, and a trial would only slow the start.
func (p *PinchTab) planSandbox(ctx context.Context) error {
	if !p.inContainer && !p.root {
		return nil
	}
	fault := p.TrySandbox(ctx)
	p.browser.Sandbox = fault == nil && p.inContainer
	switch {
	case fault == nil:
	case p.opts.RequireSandbox:
		return errors.New(fault.String() + " To start without it, turn off upstream.requireSandbox, or with Compose put REQUIRE_SANDBOX=false in .env")
	case !p.root: // Prepare has said that
		p.opts.Log(fault.String())
	}
	return nil
}

var errCrashed = errors.New("the browser exited with an error")

// tryBrowser has the browser render a blank page, confined as it would be under PinchTab, and with no network.
func (p *PinchTab) tryBrowser(ctx context.Context, flags ...string) error {
	ctx, cancel := context.WithTimeout(ctx, p.trialTimeout)
	defer cancel()
	id := proctree.NewID()
	cmd := p.command(id.TempDir(), p.browser.Binary, append(flags,
		"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--password-store=basic", userDataFlag+id.TempDir(),
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", "about:blank")...)
	tree, err := proctree.Start(cmd, id)
	if err != nil {
		return err
	}
	select {
	case <-tree.Exited():
		if !cmd.ProcessState.Success() {
			err = errCrashed
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	return errors.Join(err, tree.Kill())
}
