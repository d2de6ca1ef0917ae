package driver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chromedp/cdproto/cdp"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// Chrome runs a frame of another site in another process, and calls it remote. PinchTab
// does not see into one, and in any frame it aims the pointer as if that were the page.

// childFrame returns the frame that a listed element of parent holds.
func (t *tab) childFrame(ctx context.Context, parent *frame, ref string) (*frame, error) {
	child := &frame{tab: parent.tab, parent: parent, owner: refTarget(ref)}
	owner, err := parent.global().get(ctx, "find", child.owner)
	if err != nil {
		return nil, err
	}
	defer owner.release()
	described, err := owner.describe(ctx)
	if child.id = described.FrameID; child.id == "" {
		return nil, cmp.Or(err, errNoMatch)
	}
	if described.ContentDocument == nil {
		child.tab, err = t.attachRemote(ctx, child.id)
	}
	return child, err
}

// attachRemote keeps a frame's session from one listing to the next, since its refs end with it.
func (t *tab) attachRemote(ctx context.Context, id cdp.FrameID) (remote *tab, err error) {
	t.locking(func() {
		if i := slices.IndexFunc(t.remotes, func(r *tab) bool { return r.id == string(id) && r.alive() }); i >= 0 {
			remote = t.remotes[i]
			t.remotes = slices.Delete(t.remotes, i, i+1)
		}
	})
	if remote == nil {
		if remote, err = attachTab(ctx, t.browsers, string(id), t); err != nil {
			return nil, err
		}
	}
	t.locking(func() {
		if t.remotes = append(t.remotes, remote); len(t.remotes) > maxFrames {
			t.remotes[0].session.Close()
			t.remotes = slices.Delete(t.remotes, 0, 1)
		}
	})
	return remote, nil
}

// frameByID takes a frame that the latest listing did not show for one of the tab's own process.
func (t *tab) frameByID(id cdp.FrameID) *frame {
	found := &frame{tab: t, id: id}
	t.locking(func() {
		for _, f := range t.frames {
			if f.id == id {
				found = f
			}
		}
	})
	return found
}

// focusedFrame gives the top frame's id if it finds no other.
func (t *tab) focusedFrame(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a remote frame may hang
	defer cancel()
	var listed []*frame
	t.locking(func() { listed = slices.Collect(maps.Values(t.frames)) })
	for _, f := range listed {
		if node, err := f.global().get(ctx, "find", target{CSS: ":focus"}); err == nil {
			node.release()
			return string(f.id)
		}
	}
	return t.id
}

func (a action) framed() bool { return a.node.id != "" && a.node.frame.id != cdp.FrameID(a.tab.id) }

// inFrame carries out an action without naming its element to PinchTab: by script, at the focus or at a point.
func (a action) inFrame(ctx context.Context) (*pinchtab.Response, error) {
	text := a.Args.Text("text")
	switch kind := a.Kind(); {
	case kind == "fill" && a.PressesEnter():
		return a.byScript(ctx, func() (*pinchtab.Response, error) {
			enter := a.Beside("press").AtFocus()
			enter.Set("key", "Enter")
			response, err := a.next(ctx, enter)
			if response.Close(); err != nil {
				return nil, err
			}
			return a.Done(pinchtab.Result{Filled: true, Submitted: true}), nil
		}, "fill", text)
	case kind == "fill":
		return a.byScript(ctx, a.done(pinchtab.Result{Filled: true}), "fill", text)
	case kind == "type" && a.HasSecret:
		return a.byScript(ctx, a.done(pinchtab.Result{Typed: true}), "insert", text)
	case kind == "focus" || a.Enters() || kind == "press":
		return a.byScript(ctx, func() (*pinchtab.Response, error) { return a.next(ctx, a.AtFocus()) }, "focus")
	}
	point, err := a.aim(ctx)
	switch kind := a.Kind(); {
	case err != nil:
		return a.notDone(ctx, err)
	case kind == "scroll" || kind == "scrollintoview":
		return a.Done(pinchtab.Result{Scrolled: new(true)}), nil
	}
	return a.next(ctx, a.At(point))
}

func (a action) done(result pinchtab.Result) func() (*pinchtab.Response, error) {
	return func() (*pinchtab.Response, error) { return a.Done(result), nil }
}

// byScript goes on if nothing kept a function from its work.
func (a action) byScript(ctx context.Context, then func() (*pinchtab.Response, error), function string, args ...any) (*pinchtab.Response, error) {
	problem, err := a.change(ctx, function, args...)
	switch {
	case err != nil:
		return nil, err
	case problem != "":
		return a.notDone(ctx, errors.New("element "+problem))
	}
	return then()
}
