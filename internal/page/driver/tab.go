package driver

import (
	"cmp"
	"context"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
)

// How long each thing that a page has begun is waited for.
const (
	loadWait    = 5 * time.Second
	requestWait = 2 * time.Second
	// startWait is for a load that was asked for and may never begin, as that of a mailto: link.
	startWait = time.Second
	// bodyWait is for the rest of a response, which the page may never read.
	bodyWait   = 300 * time.Millisecond
	maxPending = 256
	// drawAfter lets what a call has set moving come to rest.
	drawAfter = 2 * time.Second
)

// tab is a session with one tab, or with a remote frame of one, and what its events have told.
type tab struct {
	id       string
	browsers devtools.Tabs
	session  devtools.Session
	// locked and scoped are set once PinchTab may hold a lock on it, or apply selectors to one of its frames.
	locked, scoped  atomic.Bool
	shown, detached atomic.Bool
	// root is the session with the tab itself. Only that one has a chooser, from whichever frame.
	root    *tab
	chooser atomic.Pointer[chooser]

	mu sync.Mutex
	// frames are those of the latest listing, by their first ref.
	frames map[int64]*frame
	// remotes are the sessions with its remote frames, the newest last.
	remotes []*tab
	// world is the global object of the top frame's isolated world, once the scripts are there.
	world runtime.RemoteObjectID
	// pending has the loads and requests under way, each with the end of its wait. begun counts all there have been.
	pending map[string]time.Time
	begun   int
	// load is the latest load of a page in the top frame.
	load load
	// drawing counts the calls for which the tab is filmed, and catching those for which a file chooser is kept shut.
	drawing, catching int
	dialog            bool
	login             *login
	// changed is closed, and replaced, with each event.
	changed chan struct{}
}

type load struct {
	url               string
	committed, parsed bool
	// inDocument is set for a jump within the page.
	inDocument bool
	// dropped is set if it has ended without a page, as when it is refused or is a download.
	dropped bool
}

func attachTab(ctx context.Context, browsers devtools.Tabs, id string, root *tab) (t *tab, err error) {
	t = &tab{id: strings.Clone(id), browsers: browsers, pending: map[string]time.Time{}, changed: make(chan struct{})}
	t.root = cmp.Or(root, t)
	if t.session, err = browsers.Attach(ctx, id, t.handle); err != nil {
		return nil, err
	}
	t.show(true)
	devtools.Send(t.session, page.Enable, page.EnableParams{})
	return t, nil
}

// show has the page take itself for visible and focused. A tab behind another is hidden, and gets no animation frames.
func (t *tab) show(on bool) {
	if t.shown.Swap(on) != on {
		devtools.Send(t.session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: on})
	}
}

// draw keeps a tab at its full frame rate until a moment after done. Behind another tab it gets one frame a second,
// and every move of the pointer waits for one. Filming it ends that, and takes the front from nobody.
func (t *tab) draw() (done func()) {
	t.locking(func() {
		if t.drawing++; t.drawing == 1 {
			devtools.Send(t.session, page.StartScreencast, page.StartScreencastParams{MaxWidth: 1, MaxHeight: 1, EveryNthFrame: math.MaxInt32})
		}
	})
	stop := func() {
		if t.drawing--; t.drawing == 0 {
			devtools.Send(t.session, page.StopScreencast, cdp.Empty{})
		}
	}
	return func() { time.AfterFunc(drawAfter, func() { t.locking(stop) }) }
}

func (t *tab) close() {
	t.session.Close()
	t.locking(t.dropFrames)
}

// dropFrames is for a page that is gone. Chrome may keep its frames for going back, and they answer nothing meanwhile.
func (t *tab) dropFrames() {
	for _, remote := range t.remotes {
		remote.session.Close()
	}
	t.frames, t.remotes = nil, nil
}

func (t *tab) alive() bool { return !t.detached.Load() && t.session.Conn().Err() == nil }

func (t *tab) top() *frame { return &frame{tab: t, id: cdp.FrameID(t.id)} }

func (t *tab) handle(conn *devtools.Conn, e devtools.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The few fields that matter here, of all the kinds of event.
	p, _ := devtools.As(e, cdp.Event[struct {
		FrameID, RequestID, Type, Disposition, URL, NavigationType string
		Frame                                                      struct{ ID string }
		AuthChallenge                                              fetch.AuthChallenge
	}]{Method: e.Method})
	switch e.Method {
	case fetch.RequestPaused.Method: // it is still the guard's to judge
		devtools.Send(conn.Session(e.Session), fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: fetch.RequestID(p.RequestID)})
	case fetch.AuthRequired.Method:
		t.answerChallenge(conn.Session(e.Session), p.RequestID, p.AuthChallenge)
	case inspector.Detached.Method:
		t.detached.Store(true)
	case page.JavascriptDialogOpening.Method, page.JavascriptDialogClosed.Method:
		t.dialog = e.Method == page.JavascriptDialogOpening.Method
	case page.FileChooserOpened.Method:
		if opened, ok := devtools.As(e, page.FileChooserOpened); ok {
			t.root.chooser.Store(&chooser{frame: &frame{tab: t, id: opened.FrameID}, field: opened.BackendNodeID})
		}
	case page.FrameRequestedNavigation.Method:
		if p.Disposition == "currentTab" {
			t.begin(p.FrameID, startWait)
		}
	case page.FrameStartedLoading.Method:
		if t.begin(p.FrameID, requestWait); p.FrameID == t.id {
			t.begin(p.FrameID, loadWait)
		}
	case page.FrameNavigated.Method:
		if p.Frame.ID == t.id {
			clear(t.pending)
			t.dropFrames()
			t.begin(t.id, loadWait)
			t.chooser.Store(nil)
			t.load.committed, t.world = true, ""
		}
	case page.FrameStartedNavigating.Method:
		if p.FrameID == t.id {
			t.load = load{url: p.URL, inDocument: p.NavigationType == "sameDocument" || p.NavigationType == "historySameDocument"}
		}
	case page.DomContentEventFired.Method:
		t.load.parsed = t.load.committed
		delete(t.pending, t.id)
	case page.FrameStoppedLoading.Method, page.FrameDetached.Method, page.NavigatedWithinDocument.Method:
		delete(t.pending, p.FrameID)
		if e.Method == page.FrameStoppedLoading.Method && p.FrameID == t.id {
			t.load.dropped = t.load.url != "" && !t.load.committed && !t.load.inDocument
		}
	case network.RequestWillBeSent.Method:
		if p.Type == "XHR" || p.Type == "Fetch" || p.Type == "Script" || p.Type == "Stylesheet" {
			t.begin(p.RequestID, requestWait)
		}
	case network.ResponseReceived.Method:
		if _, awaited := t.pending[p.RequestID]; awaited {
			t.pending[p.RequestID] = time.Now().Add(bodyWait)
		}
	case network.LoadingFinished.Method, network.LoadingFailed.Method:
		delete(t.pending, p.RequestID)
	default:
		return
	}
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *tab) begin(key string, wait time.Duration) {
	if len(t.pending) < maxPending {
		t.pending[key], t.begun = time.Now().Add(wait), t.begun+1
	}
}

// locking runs f under the tab's lock, and returns a channel that is closed by the next event.
func (t *tab) locking(f func()) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
	return t.changed
}

// untilDialog gives a context that ends when a dialog is open, since no script answers then.
func (t *tab) untilDialog(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	go func() {
		defer cancel()
		for open := false; ; {
			changed := t.locking(func() { open = t.dialog })
			if open {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}
