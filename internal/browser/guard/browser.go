package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/webrequest"
	"github.com/pinchgate/pinchgate/policy"
)

const (
	startTimeout   = time.Minute
	dialEvery      = 10 * time.Millisecond
	commandTimeout = 20 * time.Second
)

// A browser is guarded at most once. After its link has dropped there is no
// telling what it has let go of, so it stays shut in and is told to quit.
type browser struct {
	devtools.Browser
	guard *Guard
	life  context.Context
	end   context.CancelFunc
	// started is closed once link is set, or never will be. link is nil unless the browser is guarded.
	started chan struct{}
	link    atomic.Pointer[devtools.Conn]
	// patterns are what it pauses. The guard's rechecking lock covers them.
	patterns []*fetch.RequestPattern

	listeners []*lockedListener
	// withheld counts the requests that the browser would send if the link dropped, and must not.
	withheld   atomic.Int32
	deliveries deliveries

	// mu covers the rest, and is held while a request is judged.
	mu sync.Mutex
	frames
	// held are in the order in which they came.
	held    []*paused
	sockets sockets
}

func (g *Guard) newBrowser(starting devtools.Browser) *browser {
	b := &browser{Browser: starting, guard: g, started: make(chan struct{}), frames: newFrames(), sockets: newSockets()}
	b.life, b.end = context.WithCancel(g.life)
	return b
}

func (b *browser) run() {
	link, err := b.connect()
	close(b.started)
	if err == nil {
		select {
		case <-link.Done():
		case <-b.life.Done():
		}
		err = link.Err()
	}
	b.end()
	b.link.Store(nil) // before the link is let go
	if link != nil {
		link.Close()
	}
	b.giveUp()
	b.dismiss(err)
	for _, l := range b.listeners {
		_ = l.server.Close()
	}
}

// connect returns the link even with an error, if there is one to close.
func (b *browser) connect() (*devtools.Conn, error) {
	ctx, cancel := context.WithTimeout(b.life, startTimeout)
	defer cancel()
	g := b.guard
	link, err := b.Dial(ctx, b.handle)
	for pause := dialEvery; err != nil; link, err = b.Dial(ctx, b.handle) {
		select {
		case <-time.After(pause):
			pause += time.Millisecond
		case <-ctx.Done():
			if b.life.Err() == nil {
				g.opts.Warn(fmt.Sprintf("the gate could not reach a new browser over DevTools: %q", err))
			}
			return nil, err
		}
	}
	root := link.Session("")
	downloads := cdpbrowser.SetDownloadBehaviorParams{Behavior: "default", EventsEnabled: new(true)}
	if g.opts.DenyDownloads {
		downloads.Behavior = "deny"
	}
	devtools.Send(root, cdpbrowser.SetDownloadBehavior, downloads)
	g.rechecking.Lock()
	defer g.rechecking.Unlock()
	if err := b.setPatterns(ctx, link, g.patterns(g.opened)); err != nil {
		return link, err
	}
	if _, err := devtools.Call(ctx, root, target.SetAutoAttach, b.autoAttach("page", "shared_worker", "service_worker")); err != nil {
		return link, err
	}
	if b.patterns != nil {
		b.renewAllLoaders(ctx, link)
	}
	if ctx.Err() == nil {
		b.link.Store(link)
	}
	return link, ctx.Err()
}

// sending are the types of request that can have a body or another method than GET.
var sending = []network.ResourceType{
	network.ResourceTypeDocument, network.ResourceTypeXHR, network.ResourceTypeFetch,
	network.ResourceTypePing, network.ResourceTypeCSPViolationReport, network.ResourceTypeOther,
}

// patterns leave out plain images, scripts and the like, if the egress listener alone can judge them.
func (g *Guard) patterns(openedSites []string) (patterns []*fetch.RequestPattern) {
	for _, site := range openedSites {
		patterns = append(patterns, &fetch.RequestPattern{URLPattern: "*" + policy.ParseLocation("http://"+site).Host + "*"})
	}
	if !g.opts.Judge {
		return patterns
	}
	var first *policy.Policy
	for _, p := range g.opts.Settings().Policies {
		first = cmp.Or(first, p)
		sameLists := p.Allowed == first.Allowed && p.Resources == first.Resources && slices.Equal(p.Blocked, first.Blocked) && p.Report == first.Report
		if !sameLists || p.JudgesReads() {
			return []*fetch.RequestPattern{{URLPattern: "*"}}
		}
	}
	patterns = append(patterns, &fetch.RequestPattern{URLPattern: `*\?*`}) // a query can override the method, or show a sign of change
	for _, pattern := range webrequest.SignPatterns() {
		patterns = append(patterns, &fetch.RequestPattern{URLPattern: pattern})
	}
	for _, kind := range sending {
		patterns = append(patterns, &fetch.RequestPattern{URLPattern: "*", ResourceType: kind})
	}
	return patterns
}

// pause gives up a browser that does not take the patterns.
func (b *browser) pause(patterns []*fetch.RequestPattern) {
	ctx, cancel := context.WithTimeout(b.life, commandTimeout)
	defer cancel()
	if link := b.link.Load(); link != nil && b.setPatterns(ctx, link, patterns) != nil {
		b.end()
	}
}

func (b *browser) setPatterns(ctx context.Context, link *devtools.Conn, patterns []*fetch.RequestPattern) (err error) {
	before, root := b.patterns, link.Session("")
	switch b.patterns = patterns; {
	case slices.EqualFunc(before, patterns, func(a, b *fetch.RequestPattern) bool { return *a == *b }):
	case patterns == nil:
		_, err = devtools.Call(ctx, root, fetch.Disable, cdp.Empty{})
	default:
		if _, err = devtools.Call(ctx, root, fetch.Enable, fetch.EnableParams{Patterns: patterns}); err == nil && before == nil {
			// A target that is busy takes its new loaders before it does anything else.
			soon, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			b.renewAllLoaders(soon, link)
		}
	}
	return err
}

// dismiss returns once the browser is gone. Until then its ports must not become another's.
func (b *browser) dismiss(cause error) {
	for warned := false; b.guard.life.Err() == nil; {
		ctx, cancel := context.WithTimeout(b.guard.life, commandTimeout)
		link, err := b.Dial(ctx, func(*devtools.Conn, devtools.Event) {})
		if err == nil {
			if !warned {
				b.guard.opts.Warn(fmt.Sprintf("a browser has lost its request guard, so it is shut in and will be restarted: %q", cause))
			}
			warned = true
			devtools.Send(link.Session(""), cdpbrowser.Close, cdp.Empty{})
			select {
			case <-link.Done():
			case <-ctx.Done():
			}
			link.Close()
		}
		gone := err != nil && ctx.Err() == nil
		if cancel(); gone {
			return
		}
	}
}
