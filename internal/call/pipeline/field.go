package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

// PinchTab sets any element's value by script, and reports success. This file holds it to what a user could do there.

const readOnlyWarning = "the field is read-only; if it has a picker or a list, click it"

// The text area that a code editor hides at its caret is as low or as narrow as this.
const caretHeight, caretWidth = 19, 2

// planField reads the element that an action would set, and refuses one on which PinchTab would report success and do nothing.
func (s *subcall) planField(ctx context.Context, r resolved, c *pinchtab.Call) (dom.Element, error) {
	kind, field, tab := c.Kind(), r.element.Element, r.lease.Tab()
	if kind != "fill" && !c.Chooses() || c.Selector() == "" || c.Semantic() {
		return dom.Element{}, nil
	}
	if r.element.snapshot == nil {
		field = describeElement(ctx, tab, c.Selector())
	}
	refuse := func(reason, hint string) (dom.Element, error) {
		return field, refusal.New(refusal.BadRequest, "%s, so nothing was done", reason).WithHint(hint)
	}
	switch {
	case field.Tag == "option" && kind != "fill" && kind != "select" && !s.Drives():
		return refuse("this browser cannot check an option", "Select it in its list. To add others, press Control+ArrowDown to each, and Control+Space.")
	case field.Tag == "" || kind == "check" || kind == "uncheck":
	case field.Toggle:
		return refuse("a checkbox or a radio button takes no text", "Check or uncheck it.")
	case kind == "select" && (!field.HoldsValue || field.TakesText && !field.Suggests):
		return refuse("this element is not a list of the browser's own", "Click it, and then click the option. If it takes text, type first.")
	case !field.HoldsValue && !field.Editable:
		return refuse("this element is not a text field", "If it holds an editor, click it, press Control+a and type.")
	case field.Disabled:
		return refuse("the field is disabled", "See what the page wants done first.")
	// A row of boxes that hold one character each may spread a whole text over them.
	case kind == "fill" && field.MaxLength > 1 && r.secrets == nil && len(utf16.Encode([]rune(c.Args.Text("text")))) > field.MaxLength:
		return refuse(fmt.Sprintf("the field takes at most %d characters", field.MaxLength), "Shorten the text. If the field drops spaces or signs as they come, type it.")
	case kind == "fill" && field.Tag == "textarea" && s.rewriter.Allows(compat.FillFallback):
		// Such an editor would add the fill's text to what it has.
		if box, err := tab.Box(ctx, c.Selector()); err == nil && (box.Height <= caretHeight || box.Width <= caretWidth) {
			field.Editable = true
			c.Set("text", "")
		}
	}
	return field, nil
}

// planOption keeps a list from being set to what it does not offer. A fill goes by the value alone, and empties the list if none fits.
func (s *subcall) planOption(ctx context.Context, tab pinchtab.Tab, field dom.Element, c *pinchtab.Call) (dom.List, error) {
	if field.Tag != "select" || c.Kind() != "select" && c.Kind() != "fill" {
		return dom.List{}, nil
	}
	markup, _ := tab.Markup(ctx, c.Selector()) // then PinchTab says what is wrong
	list, wanted := dom.ParseList(markup.HTML), wantedOption(c)
	switch option, found := list.Find(wanted, s.Tool != ""); { // a model sees only labels
	case c.Kind() == "fill" && strings.HasSuffix(markup.HTML, "</select>") && (!found || option.Value != wanted):
		return list, refusal.New(refusal.BadRequest, "a list takes no text, so nothing was done").WithHint("Select the option, by its words.")
	case option.Disabled:
		return list, refusal.New(refusal.BadRequest, "that option is disabled, so nothing was done").WithHint("Choose another.")
	case c.Kind() == "select" && (s.Tool != "" || option.Shadowed || option.Position > 0):
		c.Set("value", cmp.Or(option.Value, wanted))
		c.Option = pinchtab.OptionPlace{Position: option.Position, Row: option.Row}
	}
	return list, nil
}

func wantedOption(c *pinchtab.Call) string { return cmp.Or(c.Args.Text("value"), c.Args.Text("text")) }

// pressedByKeys are the roles of controls that act on a space or a letter.
var pressedByKeys = []string{
	"button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "DisclosureTriangle",
}

// planTyping keeps a tool's text from a control that would take its keys for commands, and
// reports whether no field is seen to have the focus.
func (s *subcall) planTyping(ctx context.Context, tab pinchtab.Tab, c *pinchtab.Call) (unfocused bool, err error) {
	if s.Tool == "" || c.Kind() != "keyboard-type" {
		return false, nil
	}
	const byRef = "Give the ref of the element to type into, or press single keys."
	refuse := func(where, hint string) (bool, error) {
		return false, refusal.New(refusal.BadRequest, "the focus %s, so nothing was typed", where).WithHint(hint)
	}
	focusedFrame := tab
	if s.Drives() {
		focusedFrame.Frame = pinchtab.FocusedFrame
	}
	switch focused := describeElement(ctx, focusedFrame, "last::focus"); { // the last is the one inside a shadow root
	case focused.ReadOnly:
		return refuse("is on a read-only field", "If it has a picker or a list, click it.")
	case focused.TakesText || focused.Tag == "input" && focused.HoldsValue:
		return false, nil
	case slices.Contains([]string{"a", "button", "input", "select"}, focused.Tag) || slices.Contains(pressedByKeys, focused.Role):
		return refuse("is on a control that takes no text", byRef)
	case focused.ReadsKeys, focused.Tag == "" && describeElement(ctx, tab, "last:css:iframe,frame").Tag == "":
		return true, nil
	}
	return refuse("may be on a button in a frame or a component, where it cannot be seen", byRef)
}

// planUnlock turns the fill of a read-only field into giving it the focus, with which a login often ends that.
// That is for a model's tools. A program that calls PinchTab's own fill may count on its writing over such a field.
func (s *subcall) planUnlock(field dom.Element, c *pinchtab.Call) bool {
	if c.Kind() != "fill" || !field.ReadOnly || field.Picked || s.Tool == "" || s.parent != nil {
		return false
	}
	c.Set("kind", "focus")
	c.Args.Remove("text")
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
	result, err := s.finish(ctx, o, actionBeside(s.call, "fill", "text", s.call.Args.Text("text")), "filled")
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

// submit presses a fill's Enter where PinchTab has not: 0.15 never does, and the text may have been typed afterwards.
func (s *subcall) submit(ctx context.Context, o outcome) error {
	response, result := o.result.response, o.plan.call.ResultPath()+"result"
	if response.Field(result+".filled") == "" || response.Field(result+".submitted") != "" {
		return nil
	}
	if response.Field(result+".warning") != "" {
		response.Body, _ = sjson.SetBytes(response.Body, result+".submitted", false)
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

// tellOfField says what the answer does not show of a call's element.
func tellOfField(o outcome) {
	c, field, response := o.plan.call, o.plan.field, o.result.response
	switch {
	case !response.OK():
	case o.plan.unfocused:
		response.AddNotice("No field was seen to have the focus, so look whether the text has arrived. If not, name a field.")
	case c.Kind() == "fill" && field.ReadOnly && !field.Picked:
		response.AddNotice("The field was read-only, so the page may ignore its new text. If it has a picker or a list, click it.")
	case c.Activates() && o.resolved.element.TakesFiles && o.resolved.settings.Client.Driver == nil:
		response.AddNotice("That is a file field. Answer its chooser with an upload that names it.")
	}
}

// unlistedField finds the standard controls that PinchTab lists only with filter=all.
var unlistedField = regexp.MustCompile(`<summary[ >]|<input [^>]*type="(?i:date|time|datetime-local|month|week|color)"`)

// flagUnlistedFields tells a tool that a list of PinchTab's lacks some controls.
func (s *subcall) flagUnlistedFields(o outcome, response *pinchtab.Response) {
	c := o.plan.call
	if s.Tool != "" && c.Route.Op == pinchtab.OpSnapshot && !c.ListsByGate() && c.Args.Text("filter") == "interactive" &&
		response.OK() && unlistedField.MatchString(o.plan.before.HTML) {
		response.Body, _ = sjson.SetBytes(response.Body, "unlistedFields", true)
	}
}
