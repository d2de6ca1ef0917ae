package guard

import (
	"context"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/policy"
)

const maxFrames = 16_384

// frames is one browser's map from what sends to its tab.
type frames struct {
	tabs     map[string]*tab
	byFrame  *simplelru.LRU[cdp.FrameID, *tab]
	attached map[target.SessionID]*attached
	// workers gives the address of each shared and service worker.
	workers map[cdp.FrameID]policy.Target
	// unplaced are the requests whose frame has not been reported yet.
	unplaced []*paused
	// agents are those that have used the browser, the latest first.
	agents []string
}

func newFrames() frames {
	return frames{tabs: map[string]*tab{}, byFrame: budget.NewLRU[cdp.FrameID, *tab](maxFrames), attached: map[target.SessionID]*attached{}, workers: map[cdp.FrameID]policy.Target{}}
}

// attached is a page, a frame in a process of its own, or a worker. tab is nil for a shared or a service worker.
type attached struct {
	id     cdp.FrameID
	tab    *tab
	worker bool
}

// handle gets the browser's events in order.
func (b *browser) handle(link *devtools.Conn, e devtools.Event) {
	if e.Method == fetch.RequestPaused.Method {
		b.requestPaused(link.Session(""), e)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if found, ok := devtools.As(e, target.AttachedToTarget); ok {
		b.attach(link, b.attached[e.Session], found)
	} else if lost, ok := devtools.As(e, target.DetachedFromTarget); ok {
		b.detach(lost.SessionID)
	} else if download, ok := devtools.As(e, cdpbrowser.DownloadWillBegin); ok {
		if t, known := b.byFrame.Get(download.FrameID); known {
			b.guard.opts.Observer.Page(t.id, e)
		}
	} else if e.Method == cdpbrowser.DownloadProgress.Method {
		b.guard.opts.Observer.Page("", e)
	} else if from := b.attached[e.Session]; from != nil {
		b.note(link.Session(e.Session), from, e)
	}
}

// autoAttach has new targets wait, so that none runs a script before the guard's.
func (b *browser) autoAttach(types ...string) target.SetAutoAttachParams {
	params := target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: b.guard.opts.Judge, Flatten: new(true)}
	for _, name := range types {
		params.Filter = append(params.Filter, target.Filter{{Type: name}}...)
	}
	return params
}

func (b *browser) attach(link *devtools.Conn, parent *attached, e target.EventAttachedToTarget) {
	info, session, o := e.TargetInfo, link.Session(e.SessionID), b.guard.opts
	a := &attached{id: cdp.FrameID(info.TargetID), worker: strings.HasSuffix(info.Type, "worker")}
	_, known := b.workers[a.id]
	switch {
	case known || b.tabs[string(a.id)] != nil: // a second session, such as the live view's
		devtools.Send(session, runtime.RunIfWaitingForDebugger, cdp.Empty{})
		return
	case parent != nil:
		a.tab = parent.tab
	case a.worker:
		b.workers[a.id] = policy.ParseLocation(info.URL)
	default:
		a.tab = b.addTab(string(a.id), b.tabs[string(info.OpenerID)], policy.ParseLocation(info.URL))
	}
	b.attached[e.SessionID] = a
	if a.tab != nil {
		b.byFrame.Add(a.id, a.tab)
	}
	// A target that did not wait may be older than the pausing, and has run without the script.
	earlier := o.Judge && !e.WaitingForDebugger && b.link.Load() == nil
	if earlier && a.worker {
		devtools.Send(link.Session(""), target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
	}
	b.prepare(session, a)
	if earlier && !a.worker && policy.ParseLocation(info.URL).Web() {
		devtools.Send(session, page.Reload, page.ReloadParams{}) // it came from the cache, and may have workers
	}
	b.place(false)
}

// prepare has a target report its frames and run the guard's script, and then lets it start.
func (b *browser) prepare(session devtools.Session, a *attached) {
	o := b.guard.opts
	if !a.worker {
		devtools.Send(session, page.Enable, page.EnableParams{})
		devtools.Then(session, page.GetFrameTree, cdp.Empty{}, func(found page.GetFrameTreeResult, err error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if err == nil { // some frames may be older than Page.enable
				b.addFrames(found.FrameTree, a.tab)
			}
		})
	}
	if o.Judge {
		b.sockets.install(session, a.worker)
	}
	if o.Judge && !a.worker {
		o.Observer.Session(a.tab.id, a.tab.id == string(a.id), session)
	}
	devtools.Send(session, target.SetAutoAttach, b.autoAttach("iframe", "worker"))
	devtools.Send(session, runtime.RunIfWaitingForDebugger, cdp.Empty{})
}

// renewLoaders pauses nothing. On a target, unlike on the browser, it gives every frame new loaders.
var renewLoaders = fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "none"}}}

// renewAllLoaders is needed because a page keeps the loaders that it was given, and those from before Fetch.enable are not paused.
func (b *browser) renewAllLoaders(ctx context.Context, link *devtools.Conn) {
	var renewals sync.WaitGroup
	b.mu.Lock()
	for id := range b.attached {
		renewals.Go(func() {
			_, _ = devtools.Call(ctx, link.Session(id), fetch.Enable, renewLoaders)
			devtools.Send(link.Session(id), fetch.Disable, cdp.Empty{})
		})
	}
	b.mu.Unlock()
	renewals.Wait()
}

func (b *browser) addFrames(tree *page.FrameTree, t *tab) {
	b.byFrame.Add(tree.Frame.ID, t)
	for _, child := range tree.ChildFrames {
		b.addFrames(child, t)
	}
	b.place(false)
}

func (b *browser) detach(session target.SessionID) {
	a := b.attached[session]
	if a == nil {
		return
	}
	delete(b.attached, session)
	delete(b.workers, a.id)
	if t := b.tabs[string(a.id)]; t != nil {
		b.drop(Abandoned, func(r *paused) bool { return r.tab == t })
		b.closeTab(t)
	} else if a.worker {
		b.drop(Abandoned, func(r *paused) bool { return r.frame == a.id })
	}
}

func (b *browser) note(session devtools.Session, from *attached, e devtools.Event) {
	t := from.tab
	if called, ok := devtools.As(e, runtime.BindingCalled); ok && called.Name == b.sockets.binding {
		b.socketReport(session, from, called)
		return
	} else if e.Method == inspector.TargetReloadedAfterCrash.Method && from.worker { // a service worker starts again
		b.prepare(session, from)
	}
	if from.worker {
		return
	}
	if added, ok := devtools.As(e, page.FrameAttached); ok {
		b.byFrame.Add(added.FrameID, t)
		b.place(false)
	} else if gone, ok := devtools.As(e, page.FrameDetached); ok && gone.Reason == page.FrameDetachedReasonRemove {
		b.drop(Abandoned, func(r *paused) bool { return r.frame == gone.FrameID })
	} else if e.Method == inspector.TargetCrashed.Method {
		b.drop(Abandoned, func(r *paused) bool { return r.frame == from.id || r.Tab == string(from.id) })
	} else if dialog, ok := devtools.As(e, page.JavascriptDialogOpening); ok {
		t.confirming = dialog.Type == page.DialogTypeConfirm
	} else if dialog, ok := devtools.As(e, page.JavascriptDialogClosed); ok && t.confirming && dialog.Result {
		t.confirmedUntil = time.Now().Add(confirmedFor)
	} else if moved, ok := devtools.As(e, page.NavigatedWithinDocument); ok && string(moved.FrameID) == t.id {
		t.page = policy.ParseLocation(moved.URL)
	} else if navigated, ok := devtools.As(e, page.FrameNavigated); ok {
		frame := navigated.Frame.ID
		if string(frame) == t.id {
			t.page = policy.ParseLocation(navigated.Frame.URL)
		}
		// The frame's own load is spared, which a new document may have begun before the news of it came.
		b.drop(Abandoned, func(r *paused) bool {
			return r.frame == frame && r.Resource != network.ResourceTypeDocument || r.frame != frame && r.Tab == string(frame)
		})
	}
	b.guard.opts.Observer.Page(t.id, e)
}

const (
	// frameWait is how long the news of a frame may lag behind its first request. After it the sender is unknown.
	frameWait   = 500 * time.Millisecond
	maxUnplaced = 64
)

// place judges the requests whose frames are now known, or with all the others too.
func (b *browser) place(all bool) {
	waiting := b.unplaced
	b.unplaced = nil
	for _, r := range waiting {
		t, inTab := b.byFrame.Get(r.frame)
		worker, isWorker := b.workers[r.frame]
		switch {
		case inTab:
			r.tab, r.Tab, r.Page = t, t.id, t.page
			r.LoadsPage = r.Resource == network.ResourceTypeDocument && t.id == string(r.frame)
		case isWorker:
			r.Page = worker
		case r.frame != "" && !all:
			b.unplaced = append(b.unplaced, r)
			continue
		}
		if b.enforce(r); inTab && r.Resource == network.ResourceTypeDocument {
			b.guard.opts.Observer.Page(t.id, devtools.Event{Method: fetch.RequestPaused.Method})
		}
	}
}
