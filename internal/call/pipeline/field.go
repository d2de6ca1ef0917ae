package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

// PinchTab sets any element's value by script, and reports success. This file holds it to what a user could do there.

const readOnlyWarning = "the field is read-only; if it has a picker or a list, click it"

// caretHeight is the most that a code editor gives the text area which it hides at its caret.
const caretHeight = 19

// planField reads the element that an action would set, and refuses one on which PinchTab would report success and do nothing.
func (s *subcall) planField(ctx context.Context, r resolved, c *pinchtab.Call) (dom.Element, error) {
	kind, field, tab := c.Kind(), r.element.Element, r.lease.Tab()
	if !slices.Contains([]string{"fill", "select", "check", "uncheck"}, kind) || c.Selector() == "" || c.Semantic() {
		return dom.Element{}, nil
	}
	if r.element.snapshot == nil {
		field = describeElement(ctx, tab, c.Selector())
	}
	refuse := func(reason, hint string) (dom.Element, error) {
		return field, refusal.New(refusal.BadRequest, "%s, so nothing was done", reason).WithHint(hint)
	}
	switch {
	case field.Tag == "" || kind == "check" || kind == "uncheck":
	case field.Toggle:
		return refuse("a checkbox or a radio button takes no text", "Check or uncheck it.")
	case kind == "select" && (!field.HoldsValue || field.TakesText && !field.Suggests):
		return refuse("this element is not a list of the browser's own", "Click it, and then click the option. If it takes text, type first.")
	case !field.HoldsValue && !field.Editable:
		return refuse("this element is not a text field", "If it holds an editor, click it, press Control+a and type.")
	case kind == "select" && field.Tag == "select" && choosesDisabled(ctx, tab, c):
		return refuse("that option is disabled", "Choose another.")
	// A row of boxes that hold one character each may spread a whole text over them.
	case kind == "fill" && field.MaxLength > 1 && r.secrets == nil && len(utf16.Encode([]rune(c.Args.Text("text")))) > field.MaxLength:
		return refuse(fmt.Sprintf("the field takes at most %d characters", field.MaxLength), "Shorten the text. If the field drops spaces or signs as they come, type it.")
	case kind == "fill" && field.Tag == "textarea" && s.rewriter.Allows(compat.FillFallback):
		// Such an editor would add the fill's text to what it has.
		if box, err := tab.Box(ctx, c.Selector()); err == nil && box.Height <= caretHeight {
			field.Editable = true
			c.Set("text", "")
		}
	}
	return field, nil
}

func choosesDisabled(ctx context.Context, tab pinchtab.Tab, c *pinchtab.Call) bool {
	list, _ := tab.Markup(ctx, c.Selector()) // then PinchTab says what is wrong
	return dom.OptionDisabled(list.HTML, cmp.Or(c.Args.Text("value"), c.Args.Text("text")))
}

// planUnlock turns the fill of a read-only field into giving it the focus, with which a login often ends that.
func (s *subcall) planUnlock(field dom.Element, c *pinchtab.Call) bool {
	if c.Kind() != "fill" || !field.ReadOnly || field.Picked || !field.TakesText || s.parent != nil {
		return false
	}
	c.Set("kind", "focus")
	c.Args.Remove("text")
	c.Args.Remove("submit")
	return true
}

// fillIfUnlocked follows that, and puts the fill's result into the answer.
func (s *subcall) fillIfUnlocked(ctx context.Context, o outcome) error {
	response, at := o.result.response, o.plan.call.ResultPath()
	if response.Field(at+"success") != "true" {
		return nil
	}
	if staysReadOnly(ctx, o) {
		correct(o, "filled", false, readOnlyWarning)
		return nil
	}
	fill := actionBeside(s.call, "fill", "text", s.call.Args.Text("text"))
	if s.call.PressesEnter() {
		fill.SetFlag("submit", true)
	}
	result, err := s.finish(ctx, o, fill, "filled")
	if result != "" {
		response.Body, _ = sjson.SetRawBytes(response.Body, at+"result", []byte(result))
	}
	return err
}

func staysReadOnly(ctx context.Context, o outcome) bool {
	return lacksEffect(ctx, func() (bool, error) {
		return !describeElement(ctx, o.resolved.lease.Tab(), o.plan.call.Selector()).ReadOnly, nil
	})
}

// submitTyped presses Enter for a fill whose text has been typed, unless that went wrong.
func (s *subcall) submitTyped(ctx context.Context, o outcome) error {
	response, result := o.result.response, o.plan.call.ResultPath()+"result"
	if response.Field(result+".typed") != "true" || response.Field(result+".warning") != "" {
		return nil
	}
	pressed, err := s.finish(ctx, o, actionBeside(s.call, "press", "key", "Enter"), "submitted")
	if refusal.Is(err, refusal.ElementChanged) {
		response.AddNotice("The page moved on once it had the text, so Enter was not pressed.")
		return nil
	}
	response.Body, _ = sjson.SetBytes(response.Body, result+".submitted", pressed != "")
	return err
}

// finish runs a follow-up that takes the call's own place: it waits as the call would, and its failure is the call's.
// It returns the follow-up's result as JSON, or "" after it has cleared flag in the answer.
func (s *subcall) finish(ctx context.Context, o outcome, last *pinchtab.Call, flag string) (string, error) {
	if last.AwaitsPage = s.call.AwaitsPage; s.call.Args.On("waitNav") {
		last.SetFlag("waitNav", true)
	}
	done := s.followUp(ctx, o, last)
	switch {
	case done.err != nil:
		return "", done.err
	case !done.response.OK():
		correct(o, flag, false, done.response.Message())
		return "", nil
	}
	return done.response.Field("result"), nil
}
