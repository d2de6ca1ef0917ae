package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/natefinch/atomic"
)

// A runID names one start of PinchTab. Its processes inherit it in their
// environment, which identifies them safely where a saved pid would not.
type runID string

var runIDPattern = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

func (r runID) valid() bool { return runIDPattern.MatchString(string(r)) }

func (r runID) mark() string { return "LAUNCHED_BY_PINCHGATE=" + string(r) }

// tempDir is private because PinchTab clears the shared one of other
// PinchTabs' profiles. It is not in the state folder because Chrome puts a
// socket in it, and a socket's path must be short.
func (r runID) tempDir() string { return filepath.Join(os.TempDir(), "gate-"+string(r[:10])) }

// newRun saves the ID before any process has it, so that none can be lost.
func (p *PinchTab) newRun() (runID, error) {
	run := runID(rand.Text())
	if err := atomic.WriteFile(p.path("run"), strings.NewReader(string(run))); err != nil {
		return "", fmt.Errorf("note PinchTab's start: %w", err)
	}
	if err := os.Mkdir(run.tempDir(), 0o700); err != nil {
		return "", fmt.Errorf("make PinchTab's temporary folder: %w", err)
	}
	return run, nil
}

// endLastRun ends what a killed gate left. The folder's lock shows that the gate is gone.
func (p *PinchTab) endLastRun(ctx context.Context) error {
	data, err := os.ReadFile(p.path("run"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read PinchTab's last start: %w", err)
	}
	last := runID(data)
	if !last.valid() {
		return nil
	}
	if err := endOrphans(ctx, last); err != nil {
		return err
	}
	p.tidy(last)
	return nil
}

// runKeeper waits for its input to end, which happens when the gate dies in
// any way at all, and then ends the run's processes.
func runKeeper(run runID) error {
	if !run.valid() {
		return fmt.Errorf("%s holds no run ID", keeperVar)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return errors.Join(endOrphans(context.Background(), run), os.RemoveAll(run.tempDir()))
}
