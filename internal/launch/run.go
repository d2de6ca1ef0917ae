package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	firstDelay = 500 * time.Millisecond
	maxDelay   = 30 * time.Second
	// stableAfter is how long PinchTab must have run for the delay to start over.
	stableAfter = time.Minute
)

// Run runs PinchTab, and starts it again whenever it exits. It returns nil once
// ctx is done and every process is gone. It returns early, with an error, if
// PinchTab cannot be started the first time or a process cannot be ended.
func (p *PinchTab) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, p.lock.Unlock()) }()
	// Ending processes goes on, within limits of its own, after ctx is done.
	cleanUp := context.WithoutCancel(ctx)
	if err := p.endLastRun(cleanUp); err != nil {
		return err
	}
	log, err := openLog(p.LogPath, maxLogSize)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	for delay, first := firstDelay, true; ctx.Err() == nil; delay, first = min(2*delay, maxDelay), false {
		began := time.Now()
		s, cause := p.start(log)
		if cause == nil {
			cause = s.wait(ctx)
			if err := s.stop(cleanUp); err != nil {
				return err
			}
			p.tidy(s.run)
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
		sleep(ctx, delay)
	}
	return nil
}

// A server is one start of PinchTab, with all that it goes on to start.
type server struct {
	run    runID
	family *family
	exited chan struct{}
	state  *os.ProcessState // set before exited is closed
}

func (p *PinchTab) start(log io.Writer) (*server, error) {
	// Written anew, in case PinchTab has changed it.
	if err := p.writeConfig(); err != nil {
		return nil, err
	}
	run, err := p.newRun()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(p.opts.Binary, "server", "--verbose") // or it logs nothing
	cmd.Dir, cmd.Env = p.path("home"), p.environ(run)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.WaitDelay = time.Second // its children may hold the output open
	f, err := startFamily(cmd, run, p.self)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start PinchTab: %w", err), os.RemoveAll(run.tempDir()))
	}
	s := &server{run: run, family: f, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the state says it all
		s.state = cmd.ProcessState
		close(s.exited)
	}()
	return s, nil
}

// wait returns why the wait ended.
func (s *server) wait(ctx context.Context) error {
	select {
	case <-s.exited:
		return errors.New(s.state.String())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) stop(ctx context.Context) error {
	if err := s.family.end(ctx); err != nil {
		return err
	}
	<-s.exited // within WaitDelay, now that the process is gone
	return nil
}

// tidy removes what PinchTab would have, had it stopped by itself.
func (p *PinchTab) tidy(run runID) {
	errs := []error{os.RemoveAll(run.tempDir())}
	entries, _ := os.ReadDir(p.path("profiles")) // there may be none yet
	for _, entry := range entries {
		profile := filepath.Join(p.path("profiles"), entry.Name())
		if temporary, _ := filepath.Match("instance-[0-9]*-*", entry.Name()); temporary {
			errs = append(errs, os.RemoveAll(profile))
		} else if entry.IsDir() {
			// While the process in this file is unreaped, PinchTab quietly uses an empty profile instead.
			errs = append(errs, os.RemoveAll(filepath.Join(profile, "pinchtab.pid")))
		}
	}
	if err := errors.Join(errs...); err != nil {
		p.opts.Log("some of PinchTab's temporary files are left: " + err.Error())
	}
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
