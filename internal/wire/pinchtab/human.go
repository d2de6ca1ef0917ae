package pinchtab

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"
)

// With humanize, PinchTab presses up to five pixels off the middle of the element's box, as that was before the
// pointer set out. That misses a small element, one that wraps and one that moves. So the gate moves the pointer.

const (
	approachSteps = 14
	approachPause = 12 * time.Millisecond
)

// Approach brings the pointer to a point along a curve, slowly at both ends, as a hand does.
// It gives up at the first failure, which the aiming after it meets too.
func Approach(ctx context.Context, c *Call, to Point, send Sender) {
	around := func(radius float64) Point {
		sin, cos := math.Sincos(2 * math.Pi * rand.Float64()) //nolint:gosec // no secret
		return Point{math.Abs(to.X + radius*cos), math.Abs(to.Y + radius*sin)}
	}
	from, bend := around(120), around(40)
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
// with humanize. A field for a number or a code drops that letter, and would lose a digit in its place.
func (c *Call) withoutTypos() *Call {
	if kind := c.Kind(); kind != "type" && kind != "keyboard-type" || !c.Args.On("humanize") || strings.ContainsFunc(c.Args.Text("text"), unicode.IsLower) {
		return c
	}
	exact := c.Clone()
	exact.SetFlag("humanize", false)
	return exact
}
