package driver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// activationSpan is how long after a press the browser lets a page open a file chooser.
const activationSpan = 5 * time.Second

// chooser is a file chooser that a page has asked for, and the field that it is for.
type chooser struct {
	frame *frame
	field cdp.BackendNodeID
	told  atomic.Bool
}

// catchChoosers keeps a file chooser from opening, for as long as a press that is sent before done could open one.
func (t *tab) catchChoosers() (done func()) {
	var remotes []*tab
	t.locking(func() { remotes = slices.Clone(t.remotes) })
	count := func(step int) {
		for _, each := range append(remotes, t) {
			each.locking(func() {
				each.catching += step
				devtools.Send(each.session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: each.catching > 0})
			})
		}
	}
	count(1)
	return func() { time.AfterFunc(activationSpan, func() { count(-1) }) }
}

// tellOfChooser says once that the page wants a file.
func (t *tab) tellOfChooser(response *pinchtab.Response) {
	if open := t.chooser.Load(); open != nil && !open.told.Swap(true) {
		response.AddNotice("The page has opened a file chooser. Answer it with an upload that names no element.")
	}
}

var errChooserGone = errors.New("the file chooser has gone with its frame; open it again, or name the file field")

// chooserField returns the open chooser's field, which the caller releases. It has no id if none is open.
func (t *tab) chooserField(ctx context.Context) (object, error) {
	open := t.chooser.Load()
	if open == nil {
		return object{}, nil
	}
	field, err := open.frame.resolve(ctx, open.field)
	if err != nil && ctx.Err() == nil {
		t.chooser.CompareAndSwap(open, nil)
		err = errChooserGone
	}
	return field, err
}

// chooserAddress answers pinchtab.Tab.Chooser.
func (t *tab) chooserAddress(ctx context.Context) (*pinchtab.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, frameWait)
	defer cancel()
	var answer documentAnswer
	field, err := t.chooserField(ctx)
	if field.id != "" {
		defer field.release()
		answer.URL, err = call[string](ctx, field, "address")
	}
	if err != nil {
		return nil, failure(ctx, err)
	}
	return pinchtab.JSONResponse(http.StatusOK, answer), nil
}
