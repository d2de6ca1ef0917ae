//go:build linux || darwin

package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// browserGrace is the time a browser has to write its cookies and exit.
	browserGrace = 3 * time.Second
	killWait     = 10 * time.Second
	pollEvery    = 50 * time.Millisecond
)

// A process is a live process whose arguments and environment may be unreadable.
type process struct {
	pid, session int
	args         string
	marked       bool
}

// A family is the processes of one run. PinchTab starts in a session of its
// own, so a session that holds a marked process holds only its descendants.
// That finds Chrome's, which overwrite their environment, and the instances,
// which leave the process group.
type family struct {
	run      runID
	sessions []int
	keeper   *exec.Cmd
	// lifeline is the keeper's input, and must stay open.
	lifeline io.Closer
}

func startFamily(cmd *exec.Cmd, run runID, self string) (*family, error) {
	f := &family{run: run, keeper: exec.Command(self)}
	f.keeper.Env = []string{keeperVar + "=" + string(run), "TMPDIR=" + os.TempDir()}
	f.keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if f.lifeline, err = f.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := f.keeper.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		f.dismissKeeper()
		return nil, err
	}
	f.sessions = []int{cmd.Process.Pid}
	return f, nil
}

func (f *family) dismissKeeper() {
	if f.keeper != nil {
		_ = f.keeper.Process.Kill() // it may have been killed already
		_ = f.keeper.Wait()
	}
}

func endOrphans(ctx context.Context, run runID) error { return (&family{run: run}).end(ctx) }

// end closes the browsers and kills the rest. PinchTab is never asked to stop:
// on SIGTERM it kills the browsers of every PinchTab that this user runs.
func (f *family) end(ctx context.Context) error {
	defer f.dismissKeeper()
	f.freezePinchTab()
	_ = f.signalUntilGone(ctx, browserGrace, syscall.SIGINT, isBrowser) // one that stays is killed next
	return f.signalUntilGone(ctx, killWait, syscall.SIGKILL, func(process) bool { return true })
}

// freezePinchTab keeps an instance from killing its browser as soon as that
// hangs up, which is before the cookies are written.
func (f *family) freezePinchTab() {
	members, _ := f.members() // the kill that follows reports a failure
	for _, p := range members {
		if !isBrowser(p) && !isBrowserChild(p) {
			_ = syscall.Kill(p.pid, syscall.SIGSTOP)
		}
	}
}

func isBrowser(p process) bool { return strings.Contains(p.args, userDataFlag) && !isBrowserChild(p) }

func isBrowserChild(p process) bool { return strings.Contains(p.args, "--type=") }

func (f *family) signalUntilGone(ctx context.Context, limit time.Duration, sig syscall.Signal, chosen func(process) bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	told := map[int]bool{} // a second SIGINT would cut Chrome's exit short
	for {
		members, err := f.members()
		if err != nil {
			return err
		}
		members = slices.DeleteFunc(members, func(p process) bool { return !chosen(p) })
		if len(members) == 0 {
			return nil
		}
		for _, p := range members {
			if !told[p.pid] {
				told[p.pid] = true
				_ = syscall.Kill(p.pid, sig) // it may have just exited
			}
		}
		if !sleep(ctx, pollEvery) {
			return fmt.Errorf("%d of PinchTab's processes could not be ended, among them pid %d", len(members), members[0].pid)
		}
	}
}

// members also forgets the sessions that have emptied, whose IDs may be reused.
func (f *family) members() ([]process, error) {
	all, err := processes(f.run.mark())
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var sessions []int
	for _, p := range all {
		if (p.marked || slices.Contains(f.sessions, p.session)) && p.session > 1 && !slices.Contains(sessions, p.session) {
			sessions = append(sessions, p.session)
		}
	}
	f.sessions = sessions
	return slices.DeleteFunc(all, func(p process) bool { return !slices.Contains(sessions, p.session) }), nil
}

// become replaces this process, so that PinchTab's child is the browser itself.
func become(binary string, args []string) error {
	return fmt.Errorf("run %s: %w", binary, syscall.Exec(binary, append([]string{binary}, args...), os.Environ()))
}
