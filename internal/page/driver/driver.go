// Package driver carries out, over DevTools, what PinchTab does badly: it lists a page's controls, aims
// clicks, scrolls panes, attaches files, and waits for what a page does in place of a fixed time.
//
// It sits below the pipeline, in PinchTab's place, so it decides nothing. Presses and keys still go through
// PinchTab, which keeps popups and dialogs in order. Its scripts run in a world of their own, out of the page's reach.
package driver

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxTabs bounds the sessions that are kept. A tab that loses its own gets another with its next call.
const maxTabs = 128

// Driver is a pinchtab.Driver for the browsers that the gate has launched.
type Driver struct {
	browsers devtools.Tabs
	// documents counts those that have been given refs.
	documents atomic.Int64

	mu   sync.Mutex
	tabs *simplelru.LRU[string, *tab]
}

// New makes a Driver, which must be closed.
func New(browsers devtools.Tabs) *Driver {
	d := &Driver{browsers: browsers}
	d.tabs, _ = simplelru.NewLRU(maxTabs, func(_ string, t *tab) { t.close() }) // fails only for a size of 0
	return d
}

// Close lets go of every tab.
func (d *Driver) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tabs.Purge()
}

// Send implements pinchtab.Driver.
func (d *Driver) Send(ctx context.Context, c *pinchtab.Call, next pinchtab.Sender) (*pinchtab.Response, error) {
	if c.Route.Op == pinchtab.OpNavigate && c.OpensTab() {
		return d.navigateNewTab(ctx, c, next)
	}
	var t *tab
	if c.Tab != "" && !c.OpensTab() && c.Route.NeedsTab() && c.Route.Op != pinchtab.OpClose {
		t = d.attach(ctx, c.Tab)
	}
	var response *pinchtab.Response
	var err error
	if t == nil {
		response, err = next(ctx, c) // PinchTab says what has become of the tab
	} else if response, err = d.drive(ctx, t, c, next); err == nil && (c.Route.Op == pinchtab.OpAction || c.ListsByGate()) {
		t.tellOfChooser(response)
	}
	if err != nil || !c.OpensTab() && !c.MayOpenPopup() && c.Route.Op != pinchtab.OpClose {
		return response, err
	}
	if err := response.Buffer(); err != nil {
		return nil, &pinchtab.TransportError{Err: err}
	}
	switch {
	case c.Route.Op == pinchtab.OpClose:
		d.forget(c.Tab)
	case c.OpensTab():
		d.attach(ctx, response.Field("tabId"))
	default:
		d.attach(ctx, c.Popup(response))
	}
	return response, nil
}

func (d *Driver) drive(ctx context.Context, t *tab, c *pinchtab.Call, next pinchtab.Sender) (*pinchtab.Response, error) {
	if c.Changes() || c.ListsByGate() {
		t.show(true)
	}
	if c.Changes() || c.Route.Op == pinchtab.OpWait {
		defer t.draw()()
	}
	switch c.Route.Op {
	case pinchtab.OpHandoffStatus: // as which a handoff comes here. With a person, the page may know whether it is seen.
		t.show(false)
	case pinchtab.OpLock:
		t.locked.Store(true)
	case pinchtab.OpFrameSet:
		t.scoped.Store(true)
	case pinchtab.OpNavigate:
		return t.settling(ctx, c, func() (*pinchtab.Response, error) { return t.navigate(ctx, c, next) })
	case pinchtab.OpAction:
		if c.Activates() || c.Kind() == "press" {
			defer t.catchChoosers()()
		}
		watched := t
		if f, _, _ := t.locate(c); f != nil { // the tab's session hears nothing of what a remote frame does
			watched = f.tab
		}
		return watched.settling(ctx, c, func() (*pinchtab.Response, error) { return t.act(ctx, c, next) })
	case pinchtab.OpUpload:
		return t.settling(ctx, c, func() (*pinchtab.Response, error) { return t.upload(ctx, c, next) })
	case pinchtab.OpDialog, pinchtab.OpBack, pinchtab.OpForward, pinchtab.OpReload:
		return t.settling(ctx, c, func() (*pinchtab.Response, error) { return next(ctx, c) })
	case "url", "html":
		if c.OfChooser {
			return t.chooserAddress(ctx)
		}
		if response := t.readDocument(ctx, c); response != nil {
			return response, nil
		}
	case pinchtab.OpSnapshot:
		if c.ListsByGate() {
			return d.snapshot(ctx, t, c)
		}
	}
	return t.read(ctx, c, next)
}

// attach returns nil if no browser has the tab.
func (d *Driver) attach(ctx context.Context, id string) *tab {
	if !pinchtab.ValidID(id) {
		return nil
	}
	d.mu.Lock()
	t, known := d.tabs.Get(id)
	d.mu.Unlock()
	if known && t.alive() {
		return t
	}
	fresh, err := attachTab(ctx, d.browsers, id, nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, other := range d.tabs.Values() {
		if !other.alive() {
			d.tabs.Remove(other.id)
		}
	}
	if err != nil {
		return nil
	}
	if t, known = d.tabs.Get(id); known { // another call was quicker
		fresh.session.Close()
		return t
	}
	d.tabs.Add(fresh.id, fresh)
	return fresh
}

func (d *Driver) forget(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tabs.Remove(id)
}

// errNoMatch has PinchTab's words, by which the gate tells a missing element from one that cannot be read.
var errNoMatch = errors.New("selector matched no element")

// failure gives an error of the driver's as PinchTab's client would.
func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &pinchtab.TransportError{Err: context.Cause(ctx)}
	}
	status := http.StatusInternalServerError
	if errors.Is(err, errNoMatch) {
		status = http.StatusNotFound
	}
	return &pinchtab.Failure{Response: pinchtab.JSONResponse(status, pinchtab.ErrorBody{Code: "error", Error: err.Error()})}
}
