package pinchtab

import "context"

// PinchTab selects an option by setting its list's value, and so takes the first of those that share one.

// OptionPlace tells an option from the earlier ones that have its value. It counts from 1.
type OptionPlace struct {
	// Position is among all of a list's options, and Row among those at which the arrow keys stop.
	Position, Row int
}

// chooseByKeys opens a dropdown and goes down to the option. While it is open, the page hears of none on the way.
func chooseByKeys(ctx context.Context, tab Tab, c *Call, send Sender) (*Response, error) {
	press := func(at *Call, key string) *Call {
		at.Set("kind", "press")
		at.Set("key", key)
		return at
	}
	// A scroll shuts the list, and the focus would begin one.
	opened, err := sendSteps(ctx, send, c.Beside("scrollintoview"), c.Beside("mouse-move"), press(c.Beside("press"), " "))
	if err != nil {
		return nil, err
	}
	if _, err := tab.Markup(ctx, "last:css:select:focus:not(:open)"); err == nil || opened.Field("failed") != "0" {
		return c.NotDone("the list did not open, and an earlier option has the same value; select the option above it and press ArrowDown")
	}
	moves := []*Call{press(c.Beside("press").AtFocus(), "Home")}
	for len(moves) < c.Option.Row {
		moves = append(moves, press(c.Beside("press").AtFocus(), "ArrowDown"))
	}
	if moved, err := sendSteps(ctx, send, moves...); err != nil {
		return nil, err
	} else if moved.Field("failed") != "0" {
		return c.NotDone("the list stopped taking keys")
	}
	// Enter would send the form if the list had been shut.
	if response, err := send.whole(ctx, press(c.AtFocus(), "Tab")); err != nil || response.Field(c.ResultPath()+"success") != "true" {
		return response, err
	}
	return c.Done(Result{Selected: c.Args.Text("value")}), nil
}
