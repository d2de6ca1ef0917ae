package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/pinchgate/pinchgate/internal/browser/proctree"
)

const (
	firstDelay = 500 * time.Millisecond
	maxDelay   = 30 * time.Second
	// stableAfter is how long PinchTab must have run for the delay to start over.
	stableAfter = time.Minute
	// PinchTab is frozen once it has missed maxMissed health checks in a row.
	checkPeriod = 30 * time.Second
	maxMissed   = 3
)

var errFrozen = errors.New("it no longer answers")

// Run runs PinchTab, and starts it again whenever it exits or freezes. It returns nil once
// ctx is done and every process is gone. It returns early, with an error, if
// PinchTab cannot be started the first time or a process cannot be ended.
func (p *PinchTab) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, p.lock.Unlock()) }()
	if err := p.endLastRun(); err != nil {
		return err
	}
	log, err := openLog(p.LogPath, maxLogSize)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	announcements, err := p.hearBrowsers()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, announcements.Close()) }()
	if err := p.planSandbox(ctx); err != nil {
		return err
	}

	for delay, first := firstDelay, true; ctx.Err() == nil; delay, first = min(2*delay, maxDelay), false {
		began := time.Now()
		id := proctree.NewID()
		cmd := p.command(id.TempDir(), p.opts.Binary, "server", "--verbose") // or it logs nothing
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, p.browser.variable()), log, log
		tree, cause := p.start(cmd, id)
		if cause == nil {
			frozen := p.watch(ctx, tree)
			if err := p.end(tree); err != nil {
				return err
			}
			cause = cmp.Or(frozen, errors.New(cmd.ProcessState.String()))
		} else if first {
			return cause
		}
		if ctx.Err() != nil {
			break
		}
		if time.Since(began) > stableAfter {
			delay = firstDelay
		}
		p.opts.Log(fmt.Sprintf("PinchTab stopped (%v); starting it again in %s; its output is in %s", cause, delay, p.LogPath))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return nil
}

// watch returns nil once PinchTab has exited or ctx is done, and otherwise errFrozen.
func (p *PinchTab) watch(ctx context.Context, tree *proctree.Tree) error {
	for missed := 0; missed < maxMissed; {
		select {
		case <-tree.Exited():
			return nil
		case <-ctx.Done():
			return nil
		case <-time.After(p.checkPeriod):
		}
		if missed++; p.answers(ctx) {
			missed = 0
		}
	}
	return errFrozen
}

// answers takes any status, since a PinchTab that reports a fault is not frozen.
func (p *PinchTab) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, p.checkPeriod/3)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+"/health", nil) // the address is the gate's own
	req.Header.Set("Authorization", "Bearer "+p.Token)
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err == nil {
		_ = res.Body.Close()
	}
	return err == nil
}

func (p *PinchTab) start(cmd *exec.Cmd, id proctree.ID) (*proctree.Tree, error) {
	// A wrapper would start without it, and then exit over and over.
	if _, err := program(p.opts.Binary); err != nil {
		return nil, fmt.Errorf("start PinchTab: %w", err)
	}
	// Written anew, in case PinchTab has changed it.
	if err := p.writeConfig(); err != nil {
		return nil, err
	}
	// Saved before any process has it, so that the next gate can find them all.
	if err := atomic.WriteFile(p.path("run"), strings.NewReader(string(id))); err != nil {
		return nil, fmt.Errorf("note PinchTab's start: %w", err)
	}
	tree, err := proctree.Start(cmd, id)
	if err != nil {
		return nil, fmt.Errorf("start PinchTab: %w", err)
	}
	return tree, nil
}

// endLastRun ends what a killed gate left. Holding the folder's lock shows that the gate is gone.
func (p *PinchTab) endLastRun() error {
	data, err := os.ReadFile(p.path("run"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read PinchTab's last start: %w", err)
	}
	if last := proctree.ID(data); last.Valid() {
		return p.end(proctree.Find(last))
	}
	p.cleanProfiles() // they may come from a PinchTab that no gate ran
	return nil
}

func (p *PinchTab) end(tree *proctree.Tree) error {
	if err := tree.Shutdown(); err != nil {
		return fmt.Errorf("stop PinchTab: %w", err)
	}
	p.cleanProfiles()
	return nil
}

// cleanProfiles removes the temporary profiles and locks of a PinchTab that has ended.
func (p *PinchTab) cleanProfiles() {
	var errs []error
	entries, _ := os.ReadDir(p.profiles) // there may be none yet
	for _, entry := range entries {
		profile := filepath.Join(p.profiles, entry.Name())
		if temporary, _ := filepath.Match("instance-[0-9]*-*", entry.Name()); temporary {
			errs = append(errs, os.RemoveAll(profile))
		} else if entry.IsDir() {
			// If the id in this file is still some PinchTab's, even an unreaped one's, PinchTab quietly uses an empty profile.
			errs = append(errs, os.RemoveAll(filepath.Join(profile, "pinchtab.pid")))
		}
	}
	if err := errors.Join(errs...); err != nil {
		p.opts.Log("some of PinchTab's temporary files are left: " + err.Error())
	}
}
