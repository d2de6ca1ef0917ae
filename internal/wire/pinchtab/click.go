package pinchtab

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// PinchTab's click on an element can press twice. It clicks again by script if the page takes over
// 250 ms, and always if the element is a link. Its click on a point presses once, however long that takes.

// Point is a place in the viewport, in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// ClicksElement reports whether the call is a click, or double click, with the pointer on an element that it names.
func (c *Call) ClicksElement() bool {
	mode := fold(strings.TrimSpace(c.Args.Text("mode")))
	return c.MayOpenPopup() && c.NamesElement() && (mode == "" || mode == "default")
}

// NamesElement reports whether an action has a selector, a ref or a node id.
func (c *Call) NamesElement() bool { return c.Selector() != "" || c.Args.Number("nodeId") != 0 }

// At returns the action aimed at a point, in place of its element.
func (c *Call) At(p Point) *Call {
	aimed := c.Clone()
	for _, field := range []string{"ref", "selector", "nodeId", "frameW", "frameH", "submit"} {
		aimed.Args.Remove(field)
	}
	aimed.set(Arg{Name: "x", Text: strconv.FormatFloat(p.X, 'f', -1, 64), literal: true})
	aimed.set(Arg{Name: "y", Text: strconv.FormatFloat(p.Y, 'f', -1, 64), literal: true})
	return aimed
}

// AtFocus returns an action on keys, aimed at the focus in place of its element.
func (c *Call) AtFocus() *Call {
	aimed := c.Clone()
	for _, field := range []string{"ref", "selector", "nodeId"} {
		aimed.Args.Remove(field)
	}
	if c.Kind() == "type" {
		aimed.Set("kind", "keyboard-type")
	}
	aimed.SetFlag("humanize", false) // it would want an element
	return aimed
}

// Beside makes an action of another kind on the same element, under the same lock.
func (c *Call) Beside(kind string) *Call {
	other := New(http.MethodPost, "/action")
	other.Tab, other.Frame, other.Owner = c.Tab, c.Frame, c.Owner
	other.Set("kind", kind)
	if selector := c.Selector(); selector != "" {
		other.Aim(selector)
	} else if c.Args.Has("nodeId") {
		other.SetNumber("nodeId", int(c.Args.Number("nodeId")))
	}
	for _, from := range []*Call{c.Batch, c} {
		if from != nil && from.Args.Has("owner") {
			other.Set("owner", from.Args.Text("owner"))
		}
	}
	return other
}

// Sender has PinchTab carry out a call.
type Sender func(context.Context, *Call) (*Response, error)

// clickOnce brings the element into view, checks that nothing covers it, and clicks where it is.
func clickOnce(ctx context.Context, tab Tab, c *Call, send Sender) (*Response, error) {
	wraps := c.Kind() == "click" && !c.usesRightButton() && tab.wraps(ctx, c.Selector())
	point, obstacle, err := pointAt(ctx, c, send)
	if point != nil && c.Args.On("humanize") {
		Approach(ctx, c, *point, send)
		point, obstacle, err = pointAt(ctx, c, send) // the element may have moved meanwhile
	}
	switch {
	case err != nil:
		return nil, err
	case obstacle != "":
		return c.NotDone(obstacle)
	case point != nil && !wraps:
		return ClickAt(ctx, c, *point, send)
	}
	// A humanized click and one by script press once too. If there is no such element, PinchTab says so in its own words.
	if point == nil && c.Args.On("humanize") {
		return send(ctx, c)
	}
	scripted := c.Clone()
	scripted.Set("mode", "dispatch")
	scripted.Args.Remove("submit")      // a way of clicking too
	scripted.SetFlag("humanize", false) // as PinchTab's default, it would take no mode
	return send(ctx, scripted)
}

// ClickAt carries out a click whose element is at a point.
func ClickAt(ctx context.Context, c *Call, p Point, send Sender) (*Response, error) {
	if c.usesRightButton() { // PinchTab's click ignores the button
		for _, kind := range []string{"mouse-down", "mouse-up"} {
			half := c.Beside(kind).At(p)
			half.Set("button", "right")
			response, err := send(ctx, half)
			if response.Close(); err != nil {
				return nil, err
			}
		}
		return c.Done(Result{Clicked: true}), nil
	}
	aimed := c.At(p)
	aimed.SetFlag("humanize", false) // as PinchTab's default, it would take no point
	return send(ctx, aimed)
}

func (c *Call) usesRightButton() bool {
	return fold(strings.TrimSpace(c.Args.Text("button"))) == "right"
}

var aimFailure = regexp.MustCompile(`(?s)^action (?:hover|mouse-move): (.*)`)

// pointAt moves the pointer onto the call's element. It returns where that is, or
// why the element cannot be clicked, or neither if PinchTab has not come so far.
func pointAt(ctx context.Context, c *Call, send Sender) (_ *Point, obstacle string, _ error) {
	// Only the first step looks for what covers the element, and only the second tells the point.
	hover, move := c.Beside("hover"), c.Beside("mouse-move")
	batch := New(http.MethodPost, "/actions")
	batch.Tab, batch.Owner = c.Tab, c.Owner
	batch.SetFlag("stopOnError", true)
	batch.set(Arg{Name: "actions", Text: "[" + string(hover.body(false)) + "," + string(move.body(false)) + "]", literal: true})
	if hover.Args.Has("owner") {
		batch.Set("owner", hover.Args.Text("owner"))
	}
	response, err := send(ctx, batch)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Response.Fault() == Final {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	if err := response.Buffer(); err != nil {
		return nil, "", &TransportError{err}
	}
	for _, step := range gjson.GetBytes(response.Body, "results").Array() {
		if match := aimFailure.FindStringSubmatch(step.Get("error").Str); match != nil {
			return nil, match[1], nil
		}
	}
	var point Point
	if response.Field("results.1.result.x") == "" || json.Unmarshal([]byte(response.Field("results.1.result")), &point) != nil {
		return nil, "", nil
	}
	return &point, "", nil
}

// wraps reports whether an element is text that runs over several lines. The middle of its box may then lie beside it.
func (t Tab) wraps(ctx context.Context, selector string) bool {
	if selector == "" {
		return false
	}
	computed, err := inspect[struct{ Styles map[string]string }](ctx, t, "/styles", selector)
	if err != nil || computed.Styles["display"] != "inline" {
		return false
	}
	fontSize, _ := strconv.ParseFloat(strings.TrimSuffix(computed.Styles["font-size"], "px"), 64)
	box, err := t.Box(ctx, selector)
	return err == nil && box.Height > 2*fontSize
}

// Result is what an action that the gate has carried out says of itself, in PinchTab's keys.
type Result struct {
	Clicked   bool   `json:"clicked,omitempty"`
	Hovered   bool   `json:"hovered,omitempty"`
	Dragged   bool   `json:"dragged,omitempty"`
	Filled    bool   `json:"filled,omitempty"`
	Submitted bool   `json:"submitted,omitempty"`
	Typed     bool   `json:"typed,omitempty"`
	Selected  string `json:"selected,omitempty"`
	Checked   *bool  `json:"checked,omitempty"`
	Scrolled  *bool  `json:"scrolled,omitempty"`
	Warning   string `json:"warning,omitempty"`
}

type stepAnswer struct {
	Success   bool    `json:"success"`
	Result    *Result `json:"result,omitempty"`
	Error     string  `json:"error,omitempty"`
	Code      string  `json:"code,omitempty"`
	Retryable bool    `json:"retryable,omitempty"`
}

func (c *Call) answer(status int, step stepAnswer) *Response {
	if c.Batch == nil {
		return JSONResponse(status, step)
	}
	batch := struct {
		Results    []stepAnswer `json:"results"`
		Successful int          `json:"successful"`
	}{Results: []stepAnswer{step}}
	if step.Success {
		batch.Successful = 1
	}
	return JSONResponse(http.StatusOK, batch)
}

// Done is the answer to an action that the gate has carried out.
func (c *Call) Done(result Result) *Response {
	return c.answer(http.StatusOK, stepAnswer{Success: true, Result: &result})
}

// NotDone is the answer to an action that did not reach its element, as Link.Send would give it.
func (c *Call) NotDone(reason string) (*Response, error) {
	response := c.answer(http.StatusInternalServerError, stepAnswer{Error: "action " + c.Kind() + ": " + reason, Code: "action_failed", Retryable: true})
	if response.notRun = true; !response.OK() {
		return nil, &Failure{response}
	}
	return response, nil
}

// failedWith reports whether err is an answer of PinchTab's with that code.
func failedWith(err error, code string) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Response.Field("code") == code
}
