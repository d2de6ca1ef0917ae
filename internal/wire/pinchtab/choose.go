package pinchtab

import (
	"context"
	"fmt"
)

// PinchTab selects an option by setting its list's value, and so takes the first of those that share one.

// maxRow bounds the look-ups and the keys for one choice.
const maxRow = 400

// OptionPlace tells an option from the earlier ones that have its value. It counts from 1.
type OptionPlace struct {
	// Position is among all of a list's options. Row is among the enabled ones of a dropdown, and 0 in any other list.
	Position, Row int
}

// chooseExactly goes by the keyboard if it can, and else sets the value. It warns if the list then shows another option.
func chooseExactly(ctx context.Context, tab Tab, c *Call, send Sender) (*Response, error) {
	commit := c
	reached, err := goToOption(ctx, tab, c, send)
	if err != nil {
		return nil, err
	} else if reached {
		commit = pressing(c.AtFocus(), "Tab") // Enter would send the form if the list had been shut
	}
	if response, err := buffered(send(ctx, commit)); err != nil || response.Field(c.ResultPath()+"success") != "true" {
		return response, err
	}
	shown, _ := tab.Markup(ctx, "last:css:select:focus option:checked")
	meant, _ := tab.Markup(ctx, fmt.Sprintf("nth:%d:css:select:focus option", c.Option.Position-1))
	result := Result{Selected: c.Args.Text("value")}
	if !reached || shown.HTML != meant.HTML {
		result.Warning = "the list shows another option of the same value, and its form sends the same for both. If that will not do, move on with ArrowDown or ArrowUp"
	}
	return c.Done(result), nil
}

// goToOption opens a dropdown and goes down to the option. While it is open, the page hears of none on the way.
func goToOption(ctx context.Context, tab Tab, c *Call, send Sender) (reached bool, err error) {
	if c.Option.Row == 0 || c.Option.Row > maxRow {
		return false, nil
	}
	// A scroll shuts the list, and the focus would begin one. The move waits for a frame.
	focused, err := sendSteps(ctx, send, c.Beside("scrollintoview"), c.Beside("mouse-move"), c.Beside("focus"))
	if err != nil || focused.Field("failed") != "0" {
		return false, err
	}
	above, known := tab.shownAbove(ctx, c.Option.Row)
	if !known {
		return false, nil
	}
	if _, err := sendSteps(ctx, send, pressing(c.Beside("press"), " ")); err != nil {
		return false, err
	}
	if _, err := tab.Markup(ctx, "last:css:select:focus:open"); err != nil {
		return false, nil //nolint:nilerr // it has stayed shut
	}
	moves := []*Call{pressing(c.Beside("press").AtFocus(), "Home")}
	for range above {
		moves = append(moves, pressing(c.Beside("press").AtFocus(), "ArrowDown"))
	}
	moved, err := sendSteps(ctx, send, moves...)
	return err == nil && moved.Field("failed") == "0", err
}

// shownAbove counts the options that the arrow keys pass on the way to a row of the focused list. A style sheet may hide any.
func (t Tab) shownAbove(ctx context.Context, row int) (count int, known bool) {
	display := func(part string, index int) string {
		return t.styles(ctx, fmt.Sprintf("nth:%d:css:select:focus %s", index, part))["display"]
	}
	for i := range maxRow {
		if group := display("optgroup", i); group == "none" {
			return 0, false
		} else if group == "" {
			break
		}
	}
	for i := range row {
		switch shown := display("option:enabled", i); {
		case shown == "" || shown == "none" && i == row-1:
			return 0, false
		case shown != "none":
			count++
		}
	}
	return count - 1, true
}

// pressing turns an action into the press of a key.
func pressing(c *Call, key string) *Call {
	c.Set("kind", "press")
	c.Set("key", key)
	return c
}
