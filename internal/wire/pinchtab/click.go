package pinchtab

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/sjson"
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

// sendSteps runs actions in the first one's tab, as a batch that ends at a failure.
func sendSteps(ctx context.Context, send Sender, steps ...*Call) (*Response, error) {
	batch, first := New(http.MethodPost, "/actions"), steps[0]
	batch.Tab, batch.Owner = first.Tab, first.Owner
	batch.SetFlag("stopOnError", true)
	bodies := make([]string, len(steps))
	for i, step := range steps {
		bodies[i] = string(step.body(false))
	}
	batch.set(Arg{Name: "actions", Text: "[" + strings.Join(bodies, ",") + "]", literal: true})
	if first.Args.Has("owner") {
		batch.Set("owner", first.Args.Text("owner"))
	}
	return buffered(send(ctx, batch))
}

// ClickAt carries out a click whose element is at a point, and reads all of its answer.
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
	response, err := buffered(send(ctx, aimed))
	if err == nil && c.Args.On("humanize") && response.Field(c.ResultPath()+"success") == "true" {
		response.Body, _ = sjson.SetBytes(response.Body, c.ResultPath()+"result.human", true)
	}
	return response, err
}

func (c *Call) usesRightButton() bool {
	return fold(strings.TrimSpace(c.Args.Text("button"))) == "right"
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
