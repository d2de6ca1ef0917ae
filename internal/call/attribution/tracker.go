// Package attribution ties what a browser sends to the call that seems to have caused it. It makes
// the cards, and tells agents what became of their requests. It only listens to the guard, so
// a wrong guess here changes who is told and who waits, and never what is sent.
package attribution

import (
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/browser/guard"
	"github.com/pinchgate/pinchgate/internal/page/controls"
	"github.com/pinchgate/pinchgate/internal/record/state"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/policy"
)

// Options connect a Tracker to the rest of the gate.
type Options struct {
	Queue    *approval.Queue
	Settings func() *guard.Settings
	Marks    func(agent string) []state.Mark
	// HandedOver reports whether a tab is with a person.
	HandedOver func(tab string) bool
	// Asked is told of each new card. It must not block.
	Asked func(approval.Card)
}

// A Tracker is a [guard.Observer], and is safe for concurrent use.
type Tracker struct {
	opts     Options
	controls controls.Tracker

	// mu also covers all that tabs, requests and watches change.
	mu      sync.Mutex
	tabs    map[string]*tab
	watches map[*Watch]bool
	// requests are those that are held or on their way.
	requests map[uint64]*request
	// standing holds the card for each kind of request that an agent's pages send by themselves.
	standing *simplelru.LRU[kind, *approval.Ticket]
	// files are the latest downloads, by Chrome's ids. lastFile is when the latest tab with no opener was made, of those that began one.
	files    *simplelru.LRU[string, *file]
	lastFile time.Time
}

// A tab is what has been seen of one.
type tab struct {
	id      string
	browser devtools.Browser
	session devtools.Session
	// opener is nil unless a page opened the tab.
	opener *tab
	page   policy.Target
	// loaded is when its present document began.
	created, loaded time.Time
	// last is the latest call that was sent to act on the tab, and waiting one that a repeat would join.
	last, waiting *Watch
	// news are the requests of which its agent may not have heard the last.
	news []*request
	// loading is the latest held request for a new page.
	loading *request
	// expected is set while the page has asked for another, of which the browser has not yet told.
	expected   chan struct{}
	expectedAt time.Time
	// routine holds the kinds of request that the tab has sent unprompted.
	routine *simplelru.LRU[string, bool]
	// files are the addresses of the downloads of which its agent has not been told.
	files []string
}

const maxKinds = 256

// New returns a Tracker that has seen nothing yet.
func New(opts Options) *Tracker {
	return &Tracker{
		opts: opts, tabs: map[string]*tab{}, watches: map[*Watch]bool{}, requests: map[uint64]*request{},
		standing: budget.NewLRU[kind, *approval.Ticket](4 * maxKinds), files: budget.NewLRU[string, *file](maxFiles),
	}
}

// Tab implements [guard.Observer].
func (tr *Tracker) Tab(id, opener string, in devtools.Browser) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.tabs[id] = &tab{id: id, browser: in, opener: tr.tabs[opener], created: time.Now(), routine: budget.NewLRU[string, bool](maxKinds)}
}

// Closed implements [guard.Observer].
func (tr *Tracker) Closed(id string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if t := tr.tabs[id]; t != nil {
		t.opener, t.news, t.last, t.waiting = nil, nil, nil, nil
	}
	delete(tr.tabs, id)
	tr.controls.Forget(id)
	tr.opts.Queue.Withdraw("its tab was closed", func(c *approval.Card) bool { return c.Tab == id && c.Web != nil && c.Web.Background })
}

// Session implements [guard.Observer].
func (tr *Tracker) Session(id string, top bool, session devtools.Session) {
	controls.Install(session)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if t := tr.tabs[id]; t != nil && top {
		t.session = session
	}
}

// Page implements [guard.Observer].
func (tr *Tracker) Page(id string, e devtools.Event) {
	tr.controls.Handle(id, e)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if e.Method == browser.DownloadProgress.Method {
		tr.endFile(e)
	}
	t := tr.tabs[id]
	if t == nil {
		return
	}
	switch e.Method {
	case page.FrameRequestedNavigation.Method, page.WindowOpen.Method:
		if t.expectedAt = time.Now(); t.expected == nil {
			t.expected = make(chan struct{})
		}
	case fetch.RequestPaused.Method:
		t.arrived()
	case page.FrameNavigated.Method:
		if navigated, ok := devtools.As(e, page.FrameNavigated); ok && string(navigated.Frame.ID) == t.id {
			t.page, t.loaded = policy.ParseLocation(navigated.Frame.URL), time.Now()
		}
		t.arrived()
	case browser.DownloadWillBegin.Method:
		tr.beginFile(t, e)
	}
}

// arrived ends the wait for a page that t, or its opener, has asked for.
func (t *tab) arrived() {
	for _, t := range []*tab{t, t.opener} {
		if t != nil && t.expected != nil {
			close(t.expected)
			t.expected = nil
		}
	}
}
