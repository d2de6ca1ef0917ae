package driver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxRead is how much a read of one element gives.
const maxRead = 1 << 20

// frameGone is Chrome's refusal to look into a frame that no longer exists.
var frameGone = regexp.MustCompile(`No frame|Session with given id not found`)

// inspected are the reads of one element that the scripts answer.
var inspected = []string{"html", "text", "value", "attr", "checked", "visible", "box"}

// read serves a call that may name an element by a ref which PinchTab does not know.
func (t *tab) read(ctx context.Context, c *pinchtab.Call, next pinchtab.Sender) (*pinchtab.Response, error) {
	if c.Frame == pinchtab.FocusedFrame {
		c = c.Clone()
		c.Frame = t.focusedFrame(ctx)
	}
	f, at, err := t.locate(c)
	switch op := c.Route.Op; {
	case err != nil:
		return nil, failure(ctx, err)
	case f == nil || at.Ref == 0 && at.Field == "" && (at.XPath == "" || op != "box"): // two boxes are compared, so both must be measured alike
		return next(ctx, c)
	case slices.Contains(inspected, op):
		limit := int(c.Args.Number("maxChars"))
		if limit <= 0 || limit > maxRead {
			limit = maxRead
		}
		inspect := func() (string, error) {
			return call[string](ctx, f.global(), "inspect", at, op, c.Args.Text("name"), limit, f.id)
		}
		facts, err := inspect()
		if err != nil { // the document may just have been replaced
			facts, err = inspect()
		}
		if err == nil && facts == "" || err != nil && frameGone.MatchString(err.Error()) {
			err = errNoMatch
		}
		if err != nil {
			return nil, failure(ctx, err)
		}
		return pinchtab.JSONResponse(http.StatusOK, json.RawMessage(facts)), nil
	}
	node, err := t.find(ctx, c)
	if err != nil {
		return nil, failure(ctx, err)
	}
	defer node.release()
	position, err := call[string](ctx, node, "position")
	if err == nil && position == "" {
		err = errors.New("this call cannot reach an element in a frame or a shadow root; make it for the whole page")
	}
	if err != nil {
		return nil, failure(ctx, err)
	}
	aimed := c.Clone()
	aimed.Aim(position)
	return next(ctx, aimed)
}

// maxDocument is the most characters of HTML that are sure to fit a DevTools message.
const maxDocument = devtools.MaxMessage / 8

// readDocument answers the gate's most frequent look-ups in one round trip. It returns nil to leave one to PinchTab.
func (t *tab) readDocument(ctx context.Context, c *pinchtab.Call) *pinchtab.Response {
	top := c.Args.Text("frameId") == t.id
	if c.Selector() != "" || c.Args.Has("maxChars") || !top && (t.scoped.Load() || c.Args.Has("frameId")) {
		return nil
	}
	limit := 0
	if c.Route.Op == "html" {
		limit = maxDocument
	}
	asking, cancel := t.untilDialog(ctx, listTimeout)
	defer cancel()
	doc, err := call[*documentAnswer](asking, t.top().global(), "whereabouts", limit)
	if err != nil || doc == nil {
		return nil
	}
	doc.TabID = t.id
	response := pinchtab.JSONResponse(http.StatusOK, doc)
	response.Header.Set(pinchtab.TabHeader, t.id)
	return response
}

// documentAnswer has the keys of PinchTab's answer to a navigation, and to a read of the address or the HTML.
type documentAnswer struct {
	TabID string `json:"tabId"`
	URL   string `json:"url"`
	Title string `json:"title"`
	HTML  string `json:"html,omitempty"`
}
