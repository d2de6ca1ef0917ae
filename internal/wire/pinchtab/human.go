package pinchtab

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
	"unicode"
)

// With humanize, PinchTab presses up to five pixels off the middle of the element's box, as that was before the
// pointer set out. That misses a small element, one that wraps and one that moves. So the gate moves the pointer.

const (
	approachSteps = 14
	approachPause = 12 * time.Millisecond
)

// Approach brings the pointer to a point along a curve, slowly at both ends, as a hand does. room is how far the
// element reaches from there. The curve stays inside, since a way across the page opens menus and moves a row's
// buttons to another row. It gives up at the first failure, which the aiming after it meets too.
func Approach(ctx context.Context, c *Call, to, room Point, send Sender) {
	around := func(share float64) Point {
		sin, cos := math.Sincos(2 * math.Pi * rand.Float64()) //nolint:gosec // no secret
		return Point{to.X + share*room.X*cos, to.Y + share*room.Y*sin}
	}
	from, bend := around(0.6), around(0.4)
	for step := range approachSteps + 1 {
		t := (1 - math.Cos(math.Pi*float64(step)/approachSteps)) / 2
		a, b := (1-t)*(1-t), 2*t*(1-t)
		response, err := send(ctx, c.Beside("mouse-move").At(Point{a*from.X + b*bend.X + t*t*to.X, a*from.Y + b*bend.Y + t*t*to.Y}))
		if response.Close(); err != nil {
			return
		}
		select {
		case <-time.After(approachPause):
		case <-ctx.Done():
			return
		}
	}
}

// withoutTypos keeps PinchTab from typing a wrong letter and deleting it again, as it does now and then
// with humanize. A field for a number drops that letter, and would lose a digit in its place.
func (c *Call) withoutTypos() *Call {
	if c.Kind() != "type" && c.Kind() != "keyboard-type" || !c.Args.On("humanize") || !mostlyDigits(c.Args.Text("text")) {
		return c
	}
	exact := c.Clone()
	exact.SetFlag("humanize", false)
	return exact
}

func mostlyDigits(text string) bool {
	lead := 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			lead++
		} else if unicode.IsLetter(r) {
			lead--
		}
	}
	return lead > 0
}
