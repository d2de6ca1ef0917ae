package pinchtab

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"
)

const (
	// shortTimeout is how long a read of the page may take before a dialog is suspected.
	shortTimeout = 400 * time.Millisecond
	// longTimeout is how long a busy page gets.
	longTimeout = 10 * time.Second
	// maxMarkup is how much is read of one element's HTML.
	maxMarkup = 64 << 10
	// settleTries and settlePause outlast the moment in a navigation when there is no document.
	settleTries = 4
	settlePause = 50 * time.Millisecond
)

// tabUnresponsive is how PinchTab after 0.15 gives up on a page that is busy for two seconds, before it does anything.
const tabUnresponsive = "tab_unresponsive"

// Missing reports whether err says that PinchTab has no such route, as a bridge has none for instances.
func Missing(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Response.RouteMissing()
}

// Tab reads facts about one tab. None of its reads touches PinchTab's refs.
type Tab struct {
	Link *Link
	ID   string
	// Frame, if set, is the one in which a form field is looked for. It takes a Driver.
	Frame string
}

// FocusedFrame is the Frame that stands for whichever listed one has the focus.
const FocusedFrame = "focused"

// State is what the browser, not the page, says of a tab.
type State struct {
	// URL may be one that is still loading, or one that failed to.
	URL           string `json:"url"`
	DialogPresent bool   `json:"dialogPresent"`
	Dialog        struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"dialog"`
	Load struct {
		// ReadyState is empty if the page did not answer.
		ReadyState string `json:"readyState"`
	} `json:"load"`
}

// State answers while a dialog is open, though only after two seconds.
func (t Tab) State(ctx context.Context) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	return get[State](ctx, t.Link, "/tabs/"+t.ID+"/state")
}

// DialogError means that the page cannot be read because a dialog holds it.
type DialogError struct{ State State }

func (*DialogError) Error() string { return "a dialog is open" }

// ErrSilent means that the page did not answer in time.
var ErrSilent = errors.New("the page does not answer")

// Document is the answer to /url or /html.
type Document struct {
	URL  string `json:"url"`
	HTML string `json:"html"`
	// FrameID is set while /frame scopes the tab to one of its frames.
	FrameID string `json:"frameId"`
	// InFrame is set by a Driver, for an element in a frame. URL is then one that the page cannot forge.
	InFrame FramePlace `json:"inFrame"`
}

// FramePlace is a frame, and the selector for a place in it if there is one.
type FramePlace struct{ ID, Path string }

// Document returns the HTML of the frame that selectors apply to.
func (t Tab) Document(ctx context.Context) (Document, error) {
	return t.read(ctx, t.get("/html"))
}

// Chooser returns the address of the document whose file chooser is open, or "". It takes a Driver.
func (t Tab) Chooser(ctx context.Context) (string, error) {
	c := t.get("/url")
	c.OfChooser = true
	doc, err := fetchJSON[Document](ctx, t.Link, c.Message())
	return doc.URL, err
}

func (t Tab) get(route string) *Call {
	c := New(http.MethodGet, route)
	c.Tab = t.ID
	return c
}

// read runs script in the page, which hangs for as long as a dialog is open.
func (t Tab) read(ctx context.Context, target *Call) (Document, error) {
	doc, err := t.readWithin(ctx, shortTimeout, target)
	if !errors.Is(err, ErrSilent) {
		return doc, t.nameDialog(ctx, err)
	}
	// A page that is merely busy should not wait for the slow answer about dialogs.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if state, err := t.State(ctx); err == nil && state.DialogPresent {
			cancel(&DialogError{state})
		}
	}()
	doc, err = t.readWithin(ctx, longTimeout, target)
	if dialog, open := errors.AsType[*DialogError](context.Cause(ctx)); open && err != nil {
		return Document{}, dialog
	}
	return doc, t.nameDialog(ctx, err)
}

func (t Tab) readWithin(ctx context.Context, limit time.Duration, target *Call) (Document, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrSilent)
	defer cancel()
	for try := 1; ; try++ {
		doc, err := fetchJSON[Document](ctx, t.Link, target.Message())
		if err != nil && errors.Is(context.Cause(ctx), ErrSilent) {
			return doc, ErrSilent
		}
		failure, failed := errors.AsType[*Failure](err)
		passes := failed && (failure.Response.Status == http.StatusInternalServerError || failedWith(err, tabUnresponsive))
		if !passes || try == settleTries {
			return doc, err
		}
		select {
		case <-time.After(settlePause):
		case <-ctx.Done():
		}
	}
}

func inspect[T any](ctx context.Context, t Tab, route, selector string) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longTimeout, ErrSilent)
	defer cancel()
	c := t.get(route)
	c.Frame = t.Frame
	c.Aim(selector)
	c.SetNumber("maxChars", maxMarkup) // only /html has it
	value, err := fetchJSON[T](ctx, t.Link, c.Message())
	return value, t.nameDialog(ctx, err)
}

// Markup returns the start of an element's HTML and the address of its
// document. A node that has left the page still answers.
func (t Tab) Markup(ctx context.Context, selector string) (Document, error) {
	return inspect[Document](ctx, t, "/html", selector)
}

// Box is an element's place in the viewport.
type Box struct{ X, Y, Width, Height float64 }

// Shown reports whether the box has a size. A node that has left the page has none.
func (b Box) Shown() bool { return b.Width > 0 || b.Height > 0 }

// Box returns an element's box.
func (t Tab) Box(ctx context.Context, selector string) (Box, error) {
	response, err := inspect[struct{ Box Box }](ctx, t, "/box", selector)
	return response.Box, err
}

// Value returns what a form field holds.
func (t Tab) Value(ctx context.Context, selector string) (string, error) {
	response, err := inspect[struct{ Value string }](ctx, t, "/value", selector)
	return response.Value, err
}

// Checked reports whether a checkbox or a radio button is ticked.
func (t Tab) Checked(ctx context.Context, selector string) (bool, error) {
	response, err := inspect[struct{ Checked bool }](ctx, t, "/checked", selector)
	return response.Checked, err
}

// PageRequest is a request that a page has made. PostData is in base64.
type PageRequest struct {
	URL, PostData, ResourceType string
	StartTime                   time.Time
}

// Requests lists the tab's latest requests.
func (t Tab) Requests(ctx context.Context) ([]PageRequest, error) {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	response, err := get[struct{ Entries []PageRequest }](ctx, t.Link, "/network?tabId="+t.ID)
	return response.Entries, err
}

// NoElement reports whether err, from Markup, Box or Value, is about the
// element alone: it is unknown, or belongs to a page that is gone.
func NoElement(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	if !ok || failure.Response.Fault() != Final || Missing(err) {
		return false
	}
	status := failure.Response.Status
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusInternalServerError
}

// noMatch lists PinchTab's words for a selector that matches nothing, and Chrome's for a node that is gone.
var noMatch = regexp.MustCompile(`(?i)selector matched no element$|^element not found|^ref not found|no node (with|found for) given|could not find node|node with given id`)

// NoMatch is a stricter NoElement: err says that there is no such element, and not only that it could not be read.
func NoMatch(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && noMatch.MatchString(failure.Response.Message())
}

// Exists asks whether the tab is still open. In doubt it is.
func (t Tab) Exists(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	_, err := t.Link.Fetch(ctx, Message{Method: http.MethodGet, Target: "/tabs/" + t.ID + "/handoff"})
	return FaultOf(err) != TabGone
}

// ClearLogs empties the tab's console, error and network buffers.
func (t Tab) ClearLogs(ctx context.Context) error {
	for _, buffer := range []string{"/console", "/errors", "/network"} {
		clearing := Message{Method: http.MethodPost, Target: buffer + "/clear?tabId=" + t.ID}
		if _, err := t.Link.Fetch(ctx, clearing); err != nil {
			return err
		}
	}
	return nil
}
