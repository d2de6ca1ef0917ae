package pinchtab

import (
	"context"
	"fmt"
)

// PinchTab selects an option by setting its list's value, and so takes the first of those that share one.

// OptionPlace tells an option from the earlier ones that have its value. It counts from 1.
type OptionPlace struct {
	// Position is among all of a list's options. Row is among those at which the arrow keys stop, or 0 if that is not known.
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
	// Neither is found in a frame.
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
	if c.Option.Row == 0 {
		return false, nil
	}
	// A scroll shuts the list, and the focus would begin one. The move waits for a frame.
	opened, err := sendSteps(ctx, send, c.Beside("scrollintoview"), c.Beside("mouse-move"), pressing(c.Beside("press"), " "))
	if err != nil || opened.Field("failed") != "0" {
		return false, err
	}
	if _, err := tab.Markup(ctx, "last:css:select:focus-within:not(:focus:open)"); err == nil {
		return false, nil
	}
	moves := []*Call{pressing(c.Beside("press").AtFocus(), "Home")}
	for len(moves) < c.Option.Row {
		moves = append(moves, pressing(c.Beside("press").AtFocus(), "ArrowDown"))
	}
	moved, err := sendSteps(ctx, send, moves...)
	return err == nil && moved.Field("failed") == "0", err
}

// pressing turns an action into the press of a key.
func pressing(c *Call, key string) *Call {
	c.Set("kind", "press")
	c.Set("key", key)
	return c
}
