package driver

import (
	"context"
	"net/http"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// noField is the scripts' word for an element that is no file field, and neither labels nor holds one.
const noField = "no field"

// upload attaches files under their own names, which PinchTab 0.15 replaces. It tries the element
// that the call names, then the field whose file chooser was opened last, then the page's only one.
func (t *tab) upload(ctx context.Context, c *pinchtab.Call, next pinchtab.Sender) (*pinchtab.Response, error) {
	files := c.Files()
	node, err := t.find(ctx, c)
	switch {
	case err != nil:
	case files == nil || c.Selector() != "" && node.id == "":
		node.release()
		return t.read(ctx, c, next)
	case c.Selector() == "":
		if node, err = t.chooserField(ctx); err == nil && node.id == "" {
			node, err = t.top().global().get(ctx, "find", target{CSS: ":root"})
		}
	}
	if err != nil {
		return nil, failure(ctx, err)
	}
	defer node.release()
	problem, err := action{Call: c, tab: t, node: node, next: next}.change(ctx, "attach", files, c.Selector() == "", c.ChooserAt)
	if problem == noField {
		problem = "no file field was found there; name one, or click the button that opens the file chooser and upload without naming an element"
	}
	if problem == "" {
		t.chooser.Store(nil)
	}
	if err != nil {
		return nil, err
	} else if problem != "" {
		return nil, &pinchtab.Failure{Response: pinchtab.JSONResponse(http.StatusBadRequest, pinchtab.ErrorBody{Code: "error", Error: problem})}
	}
	return pinchtab.JSONResponse(http.StatusOK, struct {
		Files  int    `json:"files"`
		Status string `json:"status"`
	}{len(files), "ok"}), nil
}
