package pipeline

import (
	"bytes"
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// PinchTab says "checked" or "scrolled" whatever the page did. This file looks, and corrects the answer.

const (
	// effectTries and effectPause give a page time to show an effect. One that shows at once costs no wait.
	effectTries = 4
	effectPause = 100 * time.Millisecond
	// choicePause lets a page draw its form anew after a choice, where the gate cannot wait for that.
	choicePause = 700 * time.Millisecond
	// maxPasswordFields bounds the look-ups for one snapshot.
	maxPasswordFields = 8
	// passwordMask is the value that PinchTab lists for a password field, even an empty one.
	passwordMask = "••••••••"
	wholePage    = "css:html"
)

// lacksEffect reports whether the page is seen to lack an effect. One that cannot be read any more has moved on.
func lacksEffect(ctx context.Context, shows func() (bool, error)) bool {
	for try := 1; ; try++ {
		if shown, err := shows(); shown || err != nil {
			return false
		}
		if try == effectTries {
			return true
		}
		if !sleep(ctx, effectPause) {
			return false
		}
	}
}

// sleep reports whether the time has passed before ctx ended.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// correct sets a flag in an action's result, and says why.
func correct(o outcome, flag string, value bool, warning string) {
	response, result := o.result.response, o.plan.call.ResultPath()+"result."
	response.Body, _ = sjson.SetBytes(response.Body, result+flag, value)
	response.Body, _ = sjson.SetBytes(response.Body, result+"warning", warning)
}

// failStep fails a batch's step that has not set its field, since the steps after it count on that.
func (s *subcall) failStep(o outcome) {
	c, response := o.plan.call, o.result.response
	if c.Batch == nil || !c.Chooses() && (!c.Enters() || !s.rewriter.Allows(compat.FillFallback)) {
		return
	}
	if warning := response.Field("results.0.result.warning"); warning != "" && response.Field("results.0.result.taken") != "true" {
		response.Body, _ = sjson.SetBytes(response.Body, "results.0.success", false)
		response.Body, _ = sjson.SetBytes(response.Body, "results.0.error", warning)
		response.Body, _ = sjson.SetBytes(response.Body, "successful", 0)
	}
}

func checkTick(ctx context.Context, o outcome) {
	c, want := o.plan.call, o.plan.call.Kind() == "check"
	claimed := o.result.response.Field(c.ResultPath()+"result.checked") == strconv.FormatBool(want)
	if !claimed || !o.plan.field.Toggle {
		return
	}
	if lacksEffect(ctx, func() (bool, error) {
		checked, err := o.resolved.lease.Tab().Checked(ctx, c.Selector())
		return checked == want, err
	}) {
		correct(o, "checked", !want, "the box did not change; it may be disabled, and a radio button is cleared only by checking another")
	}
}

// awaitChoice keeps the next step from a field that the page is about to replace.
func awaitChoice(ctx context.Context, o outcome) {
	if c := o.plan.call; c.Followed && c.Kind() == "select" && o.resolved.settings.Client.Driver == nil {
		sleep(ctx, choicePause) // the next step sees that the call was cancelled
	}
}

// checkChoice looks whether a list has kept its option.
func checkChoice(ctx context.Context, o outcome) {
	c, list := o.plan.call, o.plan.list
	wanted, found := list.Find(wantedOption(c), false)
	if c.Kind() != "select" || !found || list.Multiple || o.result.response.Field(c.ResultPath()+"success") != "true" {
		return
	}
	var value string
	settled := o.resolved.settings.Client.Driver != nil && c.WantsPageSettled() // otherwise a second look must agree
	undone := lacksEffect(ctx, func() (shown bool, err error) {
		value, err = chosenValue(ctx, o)
		shown, settled = settled && value == wanted.Value, true
		return shown, err
	})
	const emptied = "the list shows no choice again. A menu does that once it has acted, and a form if it rejects the option, so see what the page says"
	now, _ := list.Find(value, false)
	switch noChoice := value == "" || now.Placeholder; {
	case !undone:
	case noChoice && c.Followed: // the steps after it may count on the choice
		correct(o, "kept", false, emptied)
	case noChoice:
		correct(o, "taken", true, emptied)
	default:
		correct(o, "kept", false, "the list shows another option; see what the page says, and whether it has acted on yours, before you go on")
	}
}

// chosenValue asks the list that has taken the field's place, if the page has drawn it anew. The old one still answers its ref.
func chosenValue(ctx context.Context, o outcome) (string, error) {
	tab, list, page := o.resolved.lease.Tab(), o.plan.list, o.resolved.element.Page.HTML
	value, err := tab.Value(ctx, o.plan.call.Selector())
	if err != nil || !list.IsNamedOnceIn(page) {
		return value, err
	}
	successor := `first:xpath://select[@name="` + list.Name + `"]`
	if markup, err := tab.Markup(ctx, successor); err != nil || !list.OffersSame(dom.ParseList(markup.HTML)) {
		return value, nil //nolint:nilerr // it has none
	}
	return tab.Value(ctx, successor)
}

// checkTyping looks again at a field that was read-only, since some pages end that once it has the focus.
func checkTyping(ctx context.Context, o outcome) {
	c := o.plan.call
	typed := c.Kind() == "type" && o.result.response.Field(c.ResultPath()+"result.typed") == "true"
	if typed && o.resolved.element.ReadOnly && staysReadOnly(ctx, o) {
		correct(o, "typed", false, readOnlyWarning)
	}
}

// planScroll notes where the page stands before PinchTab scrolls it by pixels, and otherwise returns nil.
func (s *subcall) planScroll(ctx context.Context, r resolved) *pinchtab.Box {
	if !r.lease.Call.ScrollsByPixels() || r.settings.Client.Driver != nil {
		return nil
	}
	box, err := r.lease.Tab().Box(ctx, wholePage)
	if err != nil {
		return nil
	}
	return &box
}

func checkScroll(ctx context.Context, o outcome) {
	c := o.plan.call
	if o.plan.scrolledFrom == nil || o.result.response.Field(c.ResultPath()+"result.scrolled") != "true" {
		return
	}
	const onlyThePage = "this browser scrolls only the whole page by pixels. To move a pane, scroll to an element in it, without pixels"
	if c.NamesElement() {
		correct(o, "scrolled", false, "the element was only brought into view: "+onlyThePage)
	} else if lacksEffect(ctx, func() (bool, error) {
		box, err := o.resolved.lease.Tab().Box(ctx, wholePage)
		return box != *o.plan.scrolledFrom, err
	}) {
		correct(o, "scrolled", false, "the page did not move. It is at its end, or its content is in a pane: "+onlyThePage)
	}
}

var maskedLine = regexp.MustCompile(`(?m)^ *(e\d+)[: ].*( val="` + passwordMask + `")`)

// unmaskEmptyPasswords takes the mask off the password fields of a snapshot that hold nothing.
func unmaskEmptyPasswords(ctx context.Context, tab pinchtab.Tab, response *pinchtab.Response) {
	if !response.OK() || !bytes.Contains(response.Body, []byte(passwordMask)) {
		return
	}
	looks := 0
	isEmpty := func(ref string) bool {
		if looks++; looks > maxPasswordFields {
			return false
		}
		value, err := tab.Value(ctx, pinchtab.Pin(ref))
		return err == nil && value == ""
	}
	if !response.IsJSON() {
		response.Body = maskedLine.ReplaceAllFunc(response.Body, func(line []byte) []byte {
			if parts := maskedLine.FindSubmatch(line); isEmpty(string(parts[1])) {
				return bytes.TrimSuffix(line, parts[2])
			}
			return line
		})
		return
	}
	for i, node := range gjson.GetBytes(response.Body, "nodes").Array() {
		if node.Get("value").Str == passwordMask && isEmpty(node.Get("ref").Str) {
			response.Body, _ = sjson.DeleteBytes(response.Body, "nodes."+strconv.Itoa(i)+".value")
		}
	}
}
