package driver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/chromedp/cdproto/cdp"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	maxFrames = 32
	// maxNodes bounds a listing over all its frames.
	maxNodes = 30_000
	// maxSize is the number of bytes past which no further frame is listed.
	maxSize = 4 << 20
	// maxText is how much of each document's text comes with its listing.
	maxText = 64 << 10
	// parseWait is what a document that is still arriving gets, before it is listed as it stands.
	parseWait = 2 * time.Second
	// frameWait is what all frames together get, since one of another site may hang while the page does not.
	frameWait = 3 * time.Second
	// listTimeout is PinchTab's own for a snapshot.
	listTimeout = 30 * time.Second
)

// node has the keys of one in PinchTab's snapshot, and a few more.
type node struct {
	Ref      string `json:"ref"`
	Role     string `json:"role"`
	Name     string `json:"name"`
	Tag      string `json:"tag,omitempty"`
	Type     string `json:"type,omitempty"`
	Value    string `json:"value,omitempty"`
	Checked  string `json:"checked,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
	// Invalid is why the browser will not send a field.
	Invalid string `json:"invalid,omitempty"`
	// Hint is what the markup calls a control that has no name.
	Hint string `json:"hint,omitempty"`
	// MenuHref is where a link in the site's menus leads.
	MenuHref string `json:"menuHref,omitempty"`
	// Text is that of a whole document, on its root. Truncated is set there, or on a frame that could not be read.
	Text      string `json:"text,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`

	FrameID       cdp.FrameID `json:"frameId,omitempty"`
	FrameURL      string      `json:"frameUrl,omitempty"`
	ChildFrameID  cdp.FrameID `json:"childFrameId,omitempty"`
	ChildFrameURL string      `json:"childFrameUrl,omitempty"`
}

type listing struct {
	URL       string `json:"url"`
	Title     string `json:"title"`
	By        string `json:"by"`
	Nodes     []node `json:"nodes"`
	Count     int    `json:"count"`
	Truncated bool   `json:"truncated,omitempty"`
	// AtAnchor is set if the address's fragment only names a place in the page.
	AtAnchor bool `json:"atAnchor,omitempty"`
	// Untrusted is PinchTab's own mark on a snapshot.
	Untrusted bool `json:"untrustedContent"`
}

// lister makes one listing of a tab.
type lister struct {
	listing
	driver *Driver
	tab    *tab
	call   *pinchtab.Call
	frames map[int64]*frame
	// tried counts the frames that were looked into, and size the bytes that they gave.
	tried, size int
	waited      time.Duration
}

func (d *Driver) snapshot(ctx context.Context, t *tab, c *pinchtab.Call) (*pinchtab.Response, error) {
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var l lister
	var err error
	for range 3 { // the page may be replaced meanwhile
		l = lister{driver: d, tab: t, call: c, frames: map[int64]*frame{}}
		if err = l.listFrame(limited, t.top()); err == nil {
			break
		}
	}
	if err != nil {
		return nil, failure(ctx, err)
	}
	t.locking(func() { t.frames = l.frames })
	l.By, l.Count, l.Untrusted = "gate", len(l.Nodes), true
	response := pinchtab.JSONResponse(http.StatusOK, l.listing)
	response.Header.Set(pinchtab.TabHeader, t.id)
	return response, nil
}

// errNotShown is for a frame that the caller may not see.
var errNotShown = errors.New("the frame is left out")

// listFrame adds a frame's nodes, and those of each frame that it shows in that frame's place.
func (l *lister) listFrame(ctx context.Context, f *frame) error {
	doc, err := l.listDocument(ctx, f)
	if err != nil {
		return err
	} else if f.parent != nil && l.call.ShowsFrame != nil && !l.call.ShowsFrame(doc.URL) {
		return errNotShown
	}
	l.size += doc.size
	if l.frames[doc.FirstRef], l.Truncated = f, l.Truncated || doc.Truncated; f.parent == nil {
		l.URL, l.Title, l.AtAnchor = doc.URL, doc.Title, doc.AtAnchor
	}
	for _, n := range doc.Nodes {
		if len(l.Nodes) >= maxNodes {
			l.Truncated = true
			break
		}
		// The address is read in the same turn as the nodes, in a world where the page cannot forge it.
		if f.parent != nil {
			n.FrameID, n.FrameURL = f.id, doc.URL
		} else if n.Role == "textbox" {
			n.FrameURL = doc.URL
		}
		if l.Nodes = append(l.Nodes, n); n.Role == "Iframe" {
			l.listChild(ctx, f, len(l.Nodes)-1)
		}
	}
	return context.Cause(ctx)
}

// listChild adds the nodes of the frame that a node holds. One that is gone, hangs or is too many stays named by its address.
func (l *lister) listChild(ctx context.Context, parent *frame, owner int) {
	if l.tried++; l.tried > maxFrames || l.size > maxSize {
		l.Truncated = true
		return
	}
	began, waited := time.Now(), l.waited
	ctx, cancel := context.WithTimeout(ctx, max(frameWait-waited, frameWait/10))
	defer cancel()
	child, err := l.tab.childFrame(ctx, parent, l.Nodes[owner].Ref)
	if err == nil {
		err = l.listFrame(ctx, child)
	}
	l.Nodes[owner].Truncated = err != nil && !errors.Is(err, errNotShown) && !errors.Is(err, errNoMatch)
	if l.waited = waited + time.Since(began); len(l.Nodes) > owner+1 {
		root := l.Nodes[owner+1]
		l.Nodes[owner].ChildFrameID, l.Nodes[owner].ChildFrameURL = root.FrameID, root.FrameURL
	}
}

type document struct {
	listing
	FirstRef int64
	// Hosts counts the elements that may have a closed shadow root.
	Hosts int
	size  int
}

func (l *lister) listDocument(ctx context.Context, f *frame) (doc document, err error) {
	all := l.call.Args.Text("filter") != "interactive"
	wait := parseWait
	if f.parent != nil {
		wait = 0
	}
	for round := 0; ; round, wait = round+1, 0 {
		encoded, err := call[string](ctx, f.global(), "list", l.driver.documents.Add(1)*pinchtab.GateRefs, pinchtab.GateRefs, all, maxText, wait.Milliseconds())
		if doc = (document{size: len(encoded)}); err == nil {
			err = json.Unmarshal([]byte(encoded), &doc)
		}
		if err != nil || round == 2 || !f.openRoots(ctx, doc.Hosts) {
			return doc, err
		}
	}
}

func (f *frame) adoptRoot(ctx context.Context, id cdp.BackendNodeID) bool {
	root, err := f.resolve(ctx, id)
	if err != nil {
		return false
	}
	defer root.release()
	_, err = call[struct{}](ctx, root, "adoptRoot")
	return err == nil
}

// openRoots hands the scripts the closed shadow roots, and reports whether there were any.
func (f *frame) openRoots(ctx context.Context, hosts int) (found bool) {
	for range hosts {
		host, err := f.global().get(ctx, "nextHost")
		if err != nil {
			break
		}
		described, _ := host.describe(ctx) // then it has none
		host.release()
		for _, root := range described.ShadowRoots {
			found = root.ShadowRootType == "closed" && f.adoptRoot(ctx, root.BackendNodeID) || found
		}
	}
	return found
}
