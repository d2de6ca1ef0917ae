package driver

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

const (
	// aimWait is what an element gets to come to rest, or out from under a spinner.
	aimWait  = 1500 * time.Millisecond
	aimPause = 30 * time.Millisecond
	// tickWait is what a page gets to show a box as checked.
	tickWait = 500 * time.Millisecond
	// actTimeout is PinchTab's own for an action.
	actTimeout = 30 * time.Second
	// notch is how far PinchTab scrolls if it is not told.
	notch = 120
)

// action is one that is being carried out. node has no id if PinchTab is left to find the element.
type action struct {
	*pinchtab.Call
	tab  *tab
	node object
	next pinchtab.Sender
}

func (t *tab) act(ctx context.Context, c *pinchtab.Call, next pinchtab.Sender) (_ *pinchtab.Response, err error) {
	a := action{Call: c, tab: t, next: next}
	finding, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	if a.node, err = t.find(finding, c); err == nil && a.node.id == "" && c.Option.Position > 0 {
		a.node, err = a.findByFocus(finding)
	}
	if err != nil {
		return a.notDone(ctx, err)
	}
	defer a.node.release()
	switch kind := c.Kind(); {
	case c.ScrollsByPixels():
		return a.scroll(ctx)
	case a.node.id == "":
		return next(ctx, c)
	case c.ClicksElement() || c.MayOpenPopup() && a.framed() || kind == "check" || kind == "uncheck":
		return a.press(ctx)
	case kind == "select" && (a.framed() || c.Option.Position > 0):
		value := cmp.Or(c.Args.Text("value"), c.Args.Text("text"))
		return a.byScript(ctx, a.done(pinchtab.Result{Selected: value}), "select", value, c.Option.Position)
	case kind == "hover":
		if _, err := a.aim(ctx); err != nil {
			return a.notDone(ctx, err)
		}
		return c.Done(pinchtab.Result{Hovered: true}), nil
	case kind == "drag" && (c.Args.Number("dragX") != 0 || c.Args.Number("dragY") != 0) && c.Args.Text("button") == "":
		return a.drag(ctx)
	case kind == "keyboard-inserttext" || kind == "type" && c.TypesLines() && !c.HasSecret:
		if problem, err := a.change(ctx, "paste", c.Args.Text("text"), kind == "type"); err != nil {
			return nil, err
		} else if problem == "" {
			return c.Done(pinchtab.Result{Typed: true}), nil
		}
	}
	if a.framed() {
		return a.inFrame(ctx)
	}
	return a.byNodeID(ctx)
}

// findByFocus has PinchTab point out the element of a selector that is its to read.
func (a action) findByFocus(ctx context.Context) (object, error) {
	response, err := a.next(ctx, a.Beside("focus"))
	if response.Close(); err != nil {
		return object{}, err
	}
	return a.tab.frameByID(cdp.FrameID(a.tab.focusedFrame(ctx))).global().get(ctx, "find", target{Field: "last::focus"})
}

// notDone answers an action that failed before it touched the page.
func (a action) notDone(ctx context.Context, err error) (*pinchtab.Response, error) {
	if _, answered := errors.AsType[*pinchtab.Failure](err); answered || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return a.NotDone(err.Error())
}

func (a action) byNodeID(ctx context.Context) (*pinchtab.Response, error) {
	if !pinchtab.IsGateRef(a.Ref()) {
		return a.next(ctx, a.Call)
	}
	described, err := a.node.describe(ctx)
	if err != nil {
		return a.notDone(ctx, err)
	}
	c := a.Clone()
	c.Args.Remove("ref")
	c.Args.Remove("selector")
	c.SetNumber("nodeId", int(described.BackendNodeID))
	return a.next(ctx, c)
}

// checkLock has PinchTab refuse a tab that another owner has locked, before the driver acts in its place.
func (t *tab) checkLock(ctx context.Context, c *pinchtab.Call, next pinchtab.Sender) error {
	if !t.locked.Load() {
		return nil
	}
	nothing := c.Beside("focus") // without an element it does nothing
	nothing.Args.Remove("selector")
	nothing.Args.Remove("nodeId")
	response, err := next(ctx, nothing)
	response.Close()
	return err
}

// change runs a function that changes the node, and returns what kept it from that. Its errors are answers.
func (a action) change(ctx context.Context, function string, args ...any) (problem string, err error) {
	if err := a.tab.checkLock(ctx, a.Call, a.next); err != nil {
		return "", err
	}
	running, cancel := a.tab.untilDialog(ctx, actTimeout)
	defer cancel()
	if problem, err = call[string](running, a.node, function, args...); err == nil {
		return problem, nil
	}
	var dialog bool
	if a.tab.locking(func() { dialog = a.tab.dialog }); dialog {
		return "", pinchtab.OpenedDialog()
	}
	return "", failure(ctx, err)
}

type aimed struct {
	Point, Near *pinchtab.Point
	// Room is how far the element reaches from Point.
	Room           pinchtab.Point
	Problem        string
	Final, Hovered bool
}

// aim moves the pointer onto the node, and returns once the node has stayed under it.
func (a action) aim(ctx context.Context) (pinchtab.Point, error) {
	if err := a.tab.checkLock(ctx, a.Call, a.next); err != nil {
		return pinchtab.Point{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()
	var pointer *pinchtab.Point
	for deadline := time.Now().Add(aimWait); ; {
		found, err := a.measure(ctx)
		late := pointer != nil && time.Now().After(deadline)
		// The browser sends the pointer to a remote frame by what it has last drawn, which lags behind a scroll.
		arrived := found.Hovered || a.node.tab == a.tab
		switch to := cmp.Or(found.Point, found.Near); {
		case err != nil:
			return pinchtab.Point{}, err
		case found.Point != nil && pointer != nil && (*found.Point == *pointer && arrived || late):
			return *found.Point, nil
		case found.Final || late:
			return pinchtab.Point{}, errors.New("element " + found.Problem)
		case to != nil && (pointer == nil || *to != *pointer):
			pointer = to
			_, err = devtools.Call(ctx, a.tab.session, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: to.X, Y: to.Y})
		default:
			if pointer == nil || !arrived {
				pointer = &pinchtab.Point{X: -1}
			}
			err = pause(ctx, aimPause)
		}
		if err != nil {
			return pinchtab.Point{}, err
		}
	}
}

// measure gives its points in the top frame.
func (a action) measure(ctx context.Context) (aimed, error) {
	found, err := call[aimed](ctx, a.node, "aim", a.Activates())
	for f := a.node.frame; err == nil && f.parent != nil && cmp.Or(found.Point, found.Near) != nil; f = f.parent {
		var outer aimed
		if outer, err = call[aimed](ctx, f.parent.global(), "fromFrame", f.owner, cmp.Or(found.Point, found.Near)); found.Point == nil {
			outer = aimed{Near: outer.Point, Problem: found.Problem}
		}
		outer.Hovered, outer.Room = found.Hovered, found.Room
		found = outer
	}
	return found, err
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// control is what kind of control a node is, and whether it is checked.
type control struct {
	Option, Native bool
	Checked        string
}

// press clicks, checks or unchecks.
func (a action) press(ctx context.Context) (*pinchtab.Response, error) {
	state, err := call[control](ctx, a.node, "stateOf")
	want := a.Kind() != "uncheck"
	done := pinchtab.Result{Clicked: true}
	if !a.MayOpenPopup() {
		done = pinchtab.Result{Checked: &want}
	}
	switch {
	case err != nil:
		return a.notDone(ctx, err)
	case state.Option:
		return a.byScript(ctx, a.done(done), "choose", want)
	case a.MayOpenPopup():
		return a.click(ctx, a.Call)
	case a.framed() && state.Checked == "":
		return a.notDone(ctx, errors.New("element is not a checkbox or a radio button"))
	case !a.framed() && (state.Native || state.Checked == ""):
		return a.byNodeID(ctx)
	case state.Checked == strconv.FormatBool(want):
		return a.Done(done), nil
	}
	click := a.Clone()
	click.Set("kind", "click")
	click.SetFlag("autoSwitch", false) // the pipeline expects no popup of a check
	response, err := a.click(ctx, click)
	if err != nil || response.Field(a.ResultPath()+"success") != "true" {
		return response, err
	}
	for deadline := time.Now().Add(tickWait); ; {
		// A box that the page has drawn anew keeps its old state, which tells nothing.
		if state, err = call[control](ctx, a.node, "stateOf"); err != nil || state.Checked == strconv.FormatBool(want) || state.Checked == "" {
			return a.Done(done), nil
		}
		if time.Now().After(deadline) || pause(ctx, aimPause) != nil {
			return a.Done(pinchtab.Result{Checked: new(!want), Warning: "the box was clicked and did not change"}), nil
		}
	}
}

// click returns a buffered answer.
func (a action) click(ctx context.Context, c *pinchtab.Call) (*pinchtab.Response, error) {
	point, err := a.aim(ctx)
	if err == nil && c.Args.On("humanize") {
		found, _ := a.measure(ctx) // then the pointer only rests, and the next aiming says what is wrong
		pinchtab.Approach(ctx, c, point, found.Room, a.next)
		point, err = a.aim(ctx)
	}
	if err == nil {
		_, err = call[struct{}](ctx, a.node, "fence") // it fails if the page has been replaced
	}
	if err != nil {
		return a.notDone(ctx, err)
	}
	response, err := pinchtab.ClickAt(ctx, c, point, a.next)
	// A page that does not answer has had the click: it shows a dialog, or is leaving.
	asking, cancel := a.tab.untilDialog(ctx, time.Second)
	defer cancel()
	if missed, _ := call[bool](asking, a.node, "unfence"); missed && err == nil {
		return a.notDone(ctx, errors.New("element moved away from under the pointer, so nothing was clicked"))
	}
	return response, err
}

func (a action) scroll(ctx context.Context) (*pinchtab.Response, error) {
	if err := a.tab.checkLock(ctx, a.Call, a.next); err != nil {
		return nil, err
	}
	dx, dy := a.Args.Number("scrollX"), a.Args.Number("scrollY")
	if dx == 0 && dy == 0 {
		dy = notch
	}
	around, point := a.node, (*pinchtab.Point)(nil)
	switch {
	case around.id != "":
	case a.NamesElement():
		moved, err := a.next(ctx, a.Beside("mouse-move")) // its answer tells where the element is
		if err == nil {
			err = moved.Buffer()
		}
		if err != nil {
			return a.notDone(ctx, err)
		}
		x, _ := strconv.ParseFloat(moved.Field("result.x"), 64)
		y, _ := strconv.ParseFloat(moved.Field("result.y"), 64)
		around, point = a.tab.top().global(), &pinchtab.Point{X: x, Y: y}
	case a.AimsAtPoint():
		around, point = a.tab.top().global(), &pinchtab.Point{X: a.Args.Number("x"), Y: a.Args.Number("y")}
	default:
		around = a.tab.top().global()
	}
	moved, err := call[bool](ctx, around, "scrollPane", dx, dy, point)
	if err != nil {
		return a.notDone(ctx, err)
	}
	result := pinchtab.Result{Scrolled: &moved}
	if !moved {
		result.Warning = "nothing moved: it is at its end, or does not scroll. To move a pane, name an element in it"
	}
	return a.Done(result), nil
}
