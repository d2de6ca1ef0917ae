package pinchtab

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// This file finds the point to click with PinchTab's own routes, where there is no Driver to do that.

// clickOnce brings the element into view, checks that nothing covers it, and clicks where it is.
func clickOnce(ctx context.Context, tab Tab, c *Call, send Sender) (*Response, error) {
	shape := tab.shapeOf(ctx, c.Selector(), c.Args.On("humanize"))
	point, obstacle, err := pointAt(ctx, tab, c, send)
	if point != nil && c.Args.On("humanize") && !shape.wraps {
		Approach(ctx, c, *point, shape.room, send)
		point, obstacle, err = pointAt(ctx, tab, c, send) // the element may have moved meanwhile
	}
	switch {
	case err != nil:
		return nil, err
	case obstacle != "":
		return c.NotDone(obstacle)
	case point == nil:
	case tab.disabled(ctx, c.Selector()):
		return c.NotDone("element is disabled")
	case !shape.wraps && !tab.pointsAtInnerControl(ctx, c.Selector()):
		return ClickAt(ctx, c, *point, send)
	case c.Kind() != "click" || c.usesRightButton(): // PinchTab has no script for these
		return clickLastLine(ctx, tab, c, *point, shape, send)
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

var aimFailure = regexp.MustCompile(`(?s)^action (?:hover|mouse-move): (.*)`)

// pointAt moves the pointer onto the call's element. It returns where that is, or
// why the element cannot be clicked, or neither if PinchTab has not come so far.
func pointAt(ctx context.Context, tab Tab, c *Call, send Sender) (_ *Point, obstacle string, _ error) {
	// Only the first step looks for what covers the element, and only the second tells the point.
	response, err := sendSteps(ctx, send, c.Beside("hover"), c.Beside("mouse-move"))
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Response.Fault() == Final {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	for _, step := range gjson.GetBytes(response.Body, "results").Array() {
		if match := aimFailure.FindStringSubmatch(step.Get("error").Str); match != nil {
			if point, reached := pointDespite(ctx, tab, c, send); reached {
				return &point, "", nil
			}
			return nil, match[1], nil
		}
	}
	var point Point
	if response.Field("results.1.result.x") == "" || json.Unmarshal([]byte(response.Field("results.1.result")), &point) != nil {
		return nil, "", nil
	}
	return &point, "", nil
}

// A shape is measured from the middle of an element's box.
type shape struct {
	// room is how far the box reaches.
	room Point
	// wraps is set for text that runs over several lines. The middle may then lie beside it.
	wraps    bool
	fontSize float64
}

// shapeOf leaves out the room unless it is wanted, and whatever cannot be looked up.
func (t Tab) shapeOf(ctx context.Context, selector string, wantsRoom bool) (s shape) {
	if selector == "" {
		return s
	}
	styles := t.styles(ctx, selector)
	inline := styles["display"] == "inline"
	if !inline && !wantsRoom {
		return s
	}
	box, _ := t.Box(ctx, selector)
	fontSize, _ := strconv.ParseFloat(strings.TrimSuffix(styles["font-size"], "px"), 64)
	return shape{Point{box.Width / 2, box.Height / 2}, inline && box.Height > 2*fontSize, fontSize}
}

// styles are an element's computed ones, or none if they cannot be looked up.
func (t Tab) styles(ctx context.Context, selector string) map[string]string {
	computed, _ := inspect[struct{ Styles map[string]string }](ctx, t, "/styles", selector)
	return computed.Styles
}

// clickLastLine tries the middle and both ends of wrapped text's last line.
func clickLastLine(ctx context.Context, tab Tab, c *Call, middle Point, s shape, send Sender) (*Response, error) {
	for _, side := range []float64{0, -1, 1} {
		point := Point{middle.X + side*(s.room.X-s.fontSize/2), middle.Y + s.room.Y - s.fontSize/2}
		if reaches(ctx, tab, c, point, send) && !tab.pointsAtInnerControl(ctx, c.Selector()) {
			return ClickAt(ctx, c, point, send)
		}
	}
	return c.NotDone("element has no place that the pointer can reach; give it the focus and use the keyboard")
}

// pointDespite checks PinchTab's objection. To it a shadow root's host covers what is inside, and a label the box that it stands for.
func pointDespite(ctx context.Context, tab Tab, c *Call, send Sender) (_ Point, reached bool) {
	if c.Selector() == "" {
		return Point{}, false
	}
	box, err := tab.Box(ctx, c.Selector())
	point := Point{box.X + max(box.Width/2, 1), box.Y + max(box.Height/2, 1)}
	return point, err == nil && reaches(ctx, tab, c, point, send)
}

var tagAndRole = regexp.MustCompile(`^<([a-z][\w-]*)(?:[^>]* (role="\w+"))?`)

// reaches moves the pointer to a point, and reports whether the browser then takes it to be on the call's element.
func reaches(ctx context.Context, tab Tab, c *Call, point Point, send Sender) bool {
	moved, err := send(ctx, c.Beside("mouse-move").At(point))
	if moved.Close(); err != nil {
		return false
	}
	own, _ := tab.Markup(ctx, c.Selector()) // then it has no tag
	tag := tagAndRole.FindStringSubmatch(own.HTML)
	if tag == nil {
		return false
	}
	hovered := "last:css:" + tag[1] + ":hover"
	if tag[2] != "" {
		hovered += "[" + tag[2] + "]"
	}
	under, _ := tab.Markup(ctx, hovered) // then it is another
	if under.HTML != own.HTML {
		return false
	}
	ownBox, _ := tab.Box(ctx, c.Selector())
	underBox, err := tab.Box(ctx, hovered)
	return err == nil && ownBox == underBox
}

// pointsAtInnerControl reports whether a press would go to a control inside the element or its label, such as a card's Delete button.
func (t Tab) pointsAtInnerControl(ctx context.Context, selector string) bool {
	const control = "a[href], button, [role=button], [role=link]"
	inner, err := t.Markup(ctx, "last:css::is(label, "+control+") :is("+control+"):hover")
	if err != nil || selector == "" {
		return false
	}
	own, err := t.Markup(ctx, selector)
	return err == nil && !strings.Contains(inner.HTML, own.HTML)
}

func (t Tab) disabled(ctx context.Context, selector string) bool {
	if selector == "" {
		return false
	}
	state, err := inspect[struct{ Enabled *bool }](ctx, t, "/enabled", selector)
	return err == nil && state.Enabled != nil && !*state.Enabled
}
