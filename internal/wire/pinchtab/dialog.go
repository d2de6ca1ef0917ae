package pinchtab

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
)

// DialogOpen reports whether err says that a dialog holds the page.
func DialogOpen(err error) bool {
	_, open := errors.AsType[*DialogError](err)
	return open
}

// DialogBlocking is PinchTab's code for an action that has opened a dialog.
const DialogBlocking = "dialog_blocking"

// OpenedDialog is that answer, as Link.Send would give it.
func OpenedDialog() error {
	return &Failure{JSONResponse(http.StatusInternalServerError, ErrorBody{DialogBlocking, "the action has opened a dialog"})}
}

// dialogBlocked takes its place after 0.15. It is also the answer to any call that finds a dialog open, where 0.15 hangs.
const dialogBlocked = "dialog_blocked"

// nameDialog turns that answer to a look-up into a *DialogError.
func (t Tab) nameDialog(ctx context.Context, err error) error {
	if failedWith(err, dialogBlocked) {
		if state, failure := t.State(ctx); failure == nil && state.DialogPresent {
			return &DialogError{state}
		}
	}
	return err
}

// NeedsPage reports whether a call hangs for as long as a dialog is open in its tab.
func (c *Call) NeedsPage() bool {
	switch c.Route.Op {
	case OpDialog, OpTabState, OpConsole, OpErrors, OpNetwork, OpNetworkDetail, OpNetworkExport, OpNetworkStream, OpNetworkRecord:
		return false
	}
	return c.OnPage() || c.Navigates() && !c.OpensTab()
}

// WatchDialogs sends a call and, if a dialog holds its page, calls interrupt with a *DialogError.
// interrupt must end ctx. A call that is answered quickly costs no look-up.
func (t Tab) WatchDialogs(ctx context.Context, c *Call, interrupt context.CancelCauseFunc, send func() error) error {
	if t.ID == "" || !c.NeedsPage() {
		return send()
	}
	var looking sync.Mutex
	var answered atomic.Bool
	timer := time.AfterFunc(shortTimeout, func() {
		for !answered.Load() && ctx.Err() == nil {
			looking.Lock()
			// A page that has told its state was let go again, as when PinchTab answers a dialog itself.
			if state, err := t.State(ctx); err == nil && state.DialogPresent && state.Load.ReadyState == "" && !answered.Load() {
				interrupt(&DialogError{state})
			}
			looking.Unlock()
			select {
			case <-time.After(shortTimeout):
			case <-ctx.Done():
			}
		}
	})
	defer timer.Stop()
	defer answered.Store(true)
	err := send()
	if failure, ok := errors.AsType[*Failure](err); ok && failedWith(err, dialogBlocked) {
		if strings.HasPrefix(failure.Response.Message(), "tab "+t.ID+" is blocked") {
			return t.nameDialog(ctx, err)
		}
		failure.Response.Body, _ = sjson.SetBytes(failure.Response.Body, "code", DialogBlocking)
	}
	// PinchTab may give up on the page just before it tells of the dialog.
	if failure, ok := errors.AsType[*Failure](err); ok && strings.HasSuffix(failure.Response.Message(), "context deadline exceeded") {
		looking.Lock()
		defer looking.Unlock()
	}
	if cause := context.Cause(ctx); err != nil && DialogOpen(cause) {
		return cause
	}
	return err
}
