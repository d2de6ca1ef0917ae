package driver

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	// settleLimit bounds the whole wait, and armTimeout the preparation for it.
	settleLimit = 5 * time.Second
	armTimeout  = time.Second
	// timerWait is for the timers that the page has set in answer to input.
	timerWait = 1100 * time.Millisecond
	// changeWait is for a page that keeps changing, and firstWait for one that has shown nothing of a press.
	changeWait = 400 * time.Millisecond
	firstWait  = 600 * time.Millisecond
	// redrawWait is for a form that is drawn anew a moment after the request for a choice has been answered.
	redrawWait = 250 * time.Millisecond
	// maxRounds is how many times one request may lead to another.
	maxRounds = 4
)

//go:embed timers.js
var timersScript string

// settling sends a call and, if that asks for it, waits until the page has done what the call set off.
func (t *tab) settling(ctx context.Context, c *pinchtab.Call, send func() (*pinchtab.Response, error)) (*pinchtab.Response, error) {
	if !c.WantsPageSettled() {
		return send()
	}
	var begun int
	t.locking(func() {
		clear(t.pending)
		begun = t.begun
	})
	// Only for this while, since every request of the page makes several events.
	none := new(int64(1))
	devtools.Send(t.session, network.Enable, network.EnableParams{MaxTotalBufferSize: none, MaxResourceBufferSize: none, MaxPostDataSize: none})
	defer devtools.Send(t.session, network.Disable, cdp.Empty{})
	var timers object
	if c.Route.Op == pinchtab.OpAction {
		timers = t.arm(ctx)
		defer timers.release()
	}

	response, err := send()
	if err != nil {
		t.awaitTimers(ctx, timers, 0)
		return nil, err
	}
	ctx, cancel := t.untilDialog(ctx, settleLimit)
	defer cancel()
	t.awaitTimers(ctx, timers, timerWait)
	for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
		var first time.Duration
		seen := t.awaitPending(ctx)
		if seen == begun && (c.MayOpenPopup() || c.PressesEnter()) {
			first = firstWait
		} else if seen != begun && round == 0 && c.Chooses() {
			_ = pause(ctx, redrawWait) // the loop sees that the time is up
		}
		_, err := call[struct{}](ctx, t.top().global(), "quiet", first.Milliseconds(), changeWait.Milliseconds())
		if t.locking(func() { seen = t.begun - seen }); err == nil && seen == 0 {
			break
		}
	}
	return response, nil
}

// arm starts to watch the page. If that fails, the wait goes by loads and requests alone.
func (t *tab) arm(ctx context.Context) object {
	ctx, cancel := t.untilDialog(ctx, armTimeout)
	defer cancel()
	_, _ = call[struct{}](ctx, t.top().global(), "watch")
	counter, err := devtools.Call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: timersScript, Silent: new(true)})
	if err != nil || counter.ExceptionDetails != nil || counter.Result == nil {
		return object{}
	}
	return object{t.top(), counter.Result.ObjectID}
}

// awaitTimers also gives the page its own setTimeout back.
func (t *tab) awaitTimers(ctx context.Context, timers object, limit time.Duration) {
	if timers.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, limit+limit/2)
	defer cancel()
	_, _ = devtools.Call(ctx, t.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{ // they go with their page
		FunctionDeclaration: "function () { return this(" + strconv.FormatInt(limit.Milliseconds(), 10) + "); }",
		ObjectID:            timers.id, AwaitPromise: new(true), Silent: new(true), ReturnByValue: new(true),
	})
}

// awaitPending returns, once no load or request is worth waiting for, how many there have been.
func (t *tab) awaitPending(ctx context.Context) (begun int) {
	for {
		var left time.Duration
		changed := t.locking(func() {
			begun = t.begun
			for _, end := range t.pending {
				left = max(left, time.Until(end))
			}
		})
		if left <= 0 {
			return begun
		}
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
			return begun
		}
	}
}
