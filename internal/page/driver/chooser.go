package driver

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// chooser is a file chooser that a page has asked for, and the field that it is for.
type chooser struct {
	frame *frame
	field cdp.BackendNodeID
}

// catchingChooser keeps a file chooser from opening while send runs, and says in the answer that the page wants one.
func (t *tab) catchingChooser(c *pinchtab.Call, send func() (*pinchtab.Response, error)) (*pinchtab.Response, error) {
	if !c.Activates() && c.Kind() != "press" {
		return send()
	}
	var remotes []*tab
	t.locking(func() { remotes = slices.Clone(t.remotes) })
	for _, each := range append(remotes, t) {
		devtools.Send(each.session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
		defer devtools.Send(each.session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{})
	}
	before := t.chooser.Load()
	response, err := send()
	if after := t.chooser.Load(); err == nil && after != before && after != nil {
		response.AddNotice("The page has opened a file chooser. Answer it with an upload that names no element.")
	}
	return response, err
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
