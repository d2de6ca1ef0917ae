package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

const (
	maxFields = 50
	// noEffect is the code for an action whose effect was looked for and not seen.
	noEffect = "no_effect"
)

// settle is how long a page gets to respond to Enter or to a dialog's answer. After a click PinchTab waits.
// A gate that drives the browser waits for the page instead.
var settle = 700 * time.Millisecond

// step is one action of a tool. done says what it did, for the answer.
type step struct {
	call         *pinchtab.Call
	target, done string
}

func clickStep(kind, target string) step {
	// Without waitNav, PinchTab reports a click that leaves the page as a failure.
	return step{setIf(newAction(kind), "waitNav", true), target, "clicked " + target}
}

func pressStep(key, target string) step {
	return step{newAction("press", "key", key), target, "pressed " + key}
}

// act runs steps until one fails, and then shows the page. None runs if one names an unknown ref.
func (c *call) act(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		if err := c.aim(s.call, s.target); err != nil {
			c.fail(err)
			// Before the first list, the ref is from an earlier session. Listing the page
			// now would make the other refs of that session name elements of this one.
			if c.session.view.tab != "" {
				c.session.view.unseen = true
				c.look(ctx)
			}
			return nil
		}
	}
	var done []string
	last := steps[len(steps)-1]
	for _, s := range steps {
		s.call.AwaitsPage, s.call.Followed = s == last, s != last
		response, err := c.do(ctx, s.call)
		if err == nil && response.Field("result.taken") == "true" {
			c.note("Note: ", response, "result.warning")
		} else if err == nil && response.Field("result.warning") != "" {
			e := refusal.New(noEffect, "%s", response.Field("result.warning"))
			err, e.Ran = e, true
		}
		if err != nil {
			c.stopAt(ctx, s, done, err)
			return nil
		}
		done = append(done, oneLine(s.done, maxName))
	}
	c.say("Done: %s.", strings.Join(done, ", "))
	if !c.pipeline.Drives() && (last.call.PressesEnter() || last.call.Route.Op == pinchtab.OpDialog) {
		_ = pause(ctx, settle) // look sees that the call was cancelled
	}
	// No snapshot shows a tick, so the model would take the click for lost and undo it with another.
	if e, _ := c.session.view.find(last.target); e.checkable() && slices.Contains([]string{"click", "dblclick", "press"}, last.call.Kind()) {
		_ = c.sayChecked(ctx, e) // the click may have left the page
	}
	c.look(ctx)
	return nil
}

func (c *call) stopAt(ctx context.Context, s step, done []string, err error) {
	body, code := bodyOf(err), codeOf(err)
	if position := s.call.Ref(); position != "" {
		body.Body = regexp.MustCompile(`\b`+position+`\b`).ReplaceAllLiteral(body.Body, []byte(strings.TrimSpace(s.target)))
	}
	c.fail(err)
	if len(done) > 0 {
		c.say("Already done: %s. The error is about the next step. If you repeat the call, leave out what is done: use click or press if only that is left.", strings.Join(done, ", "))
	}
	switch code {
	case refusal.ElementChanged:
		// The page has changed unseen. Calls written before the model knows that must not pass on a new snapshot.
		c.session.view.byKey = nil
		c.look(ctx)
	case refusal.ApprovalPending, refusal.DialogOpen, pinchtab.DialogBlocking, refusal.DomainBlocked, refusal.TabPaused, refusal.Stopped:
		// The page is held, or is not the agent's to read.
	default:
		if len(done) > 0 || body.Field("details.ran") == "true" {
			c.look(ctx)
		}
	}
}

// needTarget keeps an empty ref from sending an action to wherever the pointer or the focus is.
func needTarget(targets ...string) error {
	for _, target := range targets {
		if strings.TrimSpace(target) == "" {
			return badArguments("ref is empty", "Give a ref such as e5, or a CSS selector.")
		}
	}
	return nil
}

func badArguments(reason, hint string) error {
	return refusal.New(refusal.BadRequest, "%s", reason).WithHint(hint)
}

// loadSeconds leaves the rest of a call for showing the page.
const loadSeconds = 30

type navigateArgs struct {
	URL      string `json:"url"`
	NewTab   bool   `json:"newTab,omitempty"`
	Username string `json:"username,omitempty" jsonschema:"for HTTP authentication"`
	Password string `json:"password,omitempty" jsonschema:"a secret"`
}

func navigate(ctx context.Context, c *call, in navigateArgs) error {
	wanted := setIf(newCall("POST /navigate", "url", in.URL, "username", in.Username, "password", in.Password), "newTab", in.NewTab)
	if in.URL == "back" || in.URL == "forward" || in.URL == "reload" {
		wanted = newCall("POST /" + in.URL)
	}
	if wanted.AwaitsPage = true; !c.pipeline.Drives() {
		wanted.SetNumber("timeout", loadSeconds)
	}
	if _, err := c.do(ctx, wanted); err != nil {
		// PinchTab waits in vain for a page that lacks one script, though the rest is there.
		if !strings.HasSuffix(bodyOf(err).Message(), "context deadline exceeded") {
			return err
		}
		c.say("The page has not finished loading after %d s. This is what the tab shows.", loadSeconds)
	}
	c.session.view.unseen = true
	c.look(ctx)
	return nil
}

type clickArgs struct {
	Ref    string `json:"ref"`
	Double bool   `json:"double,omitempty"`
	Right  bool   `json:"right,omitempty"`
	Human  bool   `json:"human,omitempty" jsonschema:"move as a person does"`
}

func click(ctx context.Context, c *call, in clickArgs) error {
	if err := needTarget(in.Ref); err != nil {
		return err
	}
	s := clickStep("click", in.Ref)
	if in.Double {
		s = clickStep("dblclick", in.Ref)
	}
	if setIf(s.call, "humanize", in.Human); in.Right {
		s.call.Set("button", "right")
	}
	return c.act(ctx, s)
}

type fillArgs struct {
	Fields []field `json:"fields"`
	Submit string  `json:"submit,omitempty" jsonschema:"a button's ref"`
}

type field struct {
	Ref     string  `json:"ref"`
	Text    *string `json:"text,omitempty"`
	Option  *string `json:"option,omitempty" jsonschema:"for a dropdown"`
	Checked *bool   `json:"checked,omitempty"`
}

func fill(ctx context.Context, c *call, in fillArgs) error {
	if len(in.Fields) == 0 || len(in.Fields) > maxFields {
		return refusal.New(refusal.BadRequest, "fields has %d entries", len(in.Fields)).WithHint("Give from 1 to 50 in one call.")
	}
	var steps []step
	for _, f := range in.Fields {
		ways := f.steps()
		if len(ways) != 1 {
			return badArguments("a field needs exactly one of text, option and checked", "Nothing was done.")
		}
		if err := needTarget(f.Ref); err != nil {
			return err
		}
		steps = append(steps, ways[0])
	}
	if strings.TrimSpace(in.Submit) != "" {
		steps = append(steps, clickStep("click", in.Submit))
	}
	return c.act(ctx, steps...)
}

func (f field) steps() (ways []step) {
	if f.Text != nil {
		fill := newAction("fill")
		fill.Set("text", *f.Text) // even an empty one, which PinchTab after 0.15 wants to see
		ways = append(ways, step{fill, f.Ref, "filled " + f.Ref})
	}
	if f.Option != nil {
		ways = append(ways, step{newAction("select", "value", *f.Option), f.Ref, "selected in " + f.Ref})
	}
	if f.Checked != nil {
		kind := "uncheck"
		if *f.Checked {
			kind = "check"
		}
		ways = append(ways, step{newAction(kind), f.Ref, kind + "ed " + f.Ref})
	}
	return ways
}

type typeArgs struct {
	Ref   *string `json:"ref,omitempty"`
	Text  string  `json:"text"`
	Enter bool    `json:"enter,omitempty" jsonschema:"then press Enter"`
	Human bool    `json:"human,omitempty" jsonschema:"at a person's pace"`
}

func typeText(ctx context.Context, c *call, in typeArgs) error {
	typing := step{call: newAction("keyboard-type", "text", in.Text), done: "typed at the focus"}
	if in.Ref != nil {
		if err := needTarget(*in.Ref); err != nil {
			return err
		}
		typing = step{setIf(newAction("type", "text", in.Text), "humanize", in.Human), *in.Ref, "typed into " + *in.Ref}
	}
	steps := []step{typing}
	if in.Enter {
		steps = append(steps, pressStep("Enter", typing.target))
	}
	return c.act(ctx, steps...)
}

type pressArgs struct {
	Key string `json:"key"`
	Ref string `json:"ref,omitempty"`
}

func press(ctx context.Context, c *call, in pressArgs) error {
	return c.act(ctx, pressStep(in.Key, in.Ref))
}

type hoverArgs struct {
	Ref   string `json:"ref"`
	Focus bool   `json:"focus,omitempty"`
}

func hover(ctx context.Context, c *call, in hoverArgs) error {
	if err := needTarget(in.Ref); err != nil {
		return err
	}
	if in.Focus {
		return c.act(ctx, step{newAction("focus"), in.Ref, "focused " + in.Ref})
	}
	return c.act(ctx, step{newAction("hover"), in.Ref, "hovered over " + in.Ref})
}

type scrollArgs struct {
	Down  int    `json:"down,omitempty" jsonschema:"negative for up"`
	Right int    `json:"right,omitempty"`
	Ref   string `json:"ref,omitempty"`
}

func scroll(ctx context.Context, c *call, in scrollArgs) error {
	const usual = 600
	if in.Ref != "" && (in.Down != 0 || in.Right != 0) && !c.pipeline.Drives() {
		return badArguments("this browser cannot scroll inside an element", "Give the ref of something in it alone, or pixels alone.")
	}
	wanted := newAction("scroll")
	if in.Right != 0 {
		wanted.SetNumber("scrollX", in.Right)
		wanted.SetNumber("scrollY", in.Down)
	} else if in.Ref == "" || in.Down != 0 {
		wanted.SetNumber("scrollY", cmp.Or(in.Down, usual))
	}
	return c.act(ctx, step{wanted, in.Ref, "scrolled"})
}

type dragArgs struct {
	Ref   string `json:"ref"`
	To    string `json:"to,omitempty"`
	Down  int    `json:"down,omitempty"`
	Right int    `json:"right,omitempty"`
}

func drag(ctx context.Context, c *call, in dragArgs) error {
	if err := needTarget(in.Ref); err != nil {
		return err
	}
	right, down := float64(in.Right), float64(in.Down)
	if in.To != "" {
		// The gate measures a box within its own frame.
		from, _ := c.session.view.find(in.Ref)
		if to, _ := c.session.view.find(in.To); c.pipeline.Drives() && from.frame != to.frame {
			return badArguments("ref and to are not listed in the same frame", "Nothing was done. Give two refs of one frame, or take a screenshot and drag by pixels.")
		}
		// Measured after that, the distance holds: the drag has nothing left to scroll.
		reveal := newAction("scrollintoview")
		if err := c.aim(reveal, in.Ref); err != nil {
			return err
		}
		if _, err := c.do(ctx, reveal); err != nil {
			return err
		}
		for sign, target := range map[float64]string{-1: in.Ref, 1: in.To} {
			middle, err := c.middleOf(ctx, target)
			if err != nil {
				return err
			}
			right, down = right+sign*middle.X, down+sign*middle.Y
		}
	}
	wanted := newAction("drag")
	wanted.SetNumber("dragX", int(right))
	wanted.SetNumber("dragY", int(down))
	return c.act(ctx, step{wanted, in.Ref, "dragged " + in.Ref})
}

func (c *call) middleOf(ctx context.Context, target string) (pinchtab.Point, error) {
	wanted := newCall("GET /box")
	if err := c.aim(wanted, target); err != nil {
		return pinchtab.Point{}, err
	}
	response, err := c.do(ctx, wanted)
	if err != nil {
		return pinchtab.Point{}, err
	}
	var measured struct{ Box pinchtab.Box }
	if json.Unmarshal(response.Body, &measured) != nil || !measured.Box.Shown() {
		return pinchtab.Point{}, notListed(target)
	}
	return pinchtab.Point{X: measured.Box.X + measured.Box.Width/2, Y: measured.Box.Y + measured.Box.Height/2}, nil
}

type dialogArgs struct {
	Accept bool   `json:"accept"`
	Text   string `json:"text,omitempty" jsonschema:"for a prompt"`
}

func dialog(ctx context.Context, c *call, in dialogArgs) error {
	action := "dismiss"
	if in.Accept {
		action = "accept"
	}
	return c.act(ctx, step{call: newCall("POST /dialog", "action", action, "text", in.Text), done: action + "ed the dialog"})
}

type evaluateArgs struct {
	Expression string `json:"expression"`
}

func evaluate(ctx context.Context, c *call, in evaluateArgs) error {
	response, err := c.do(ctx, setIf(newCall("POST /evaluate", "expression", in.Expression), "awaitPromise", true))
	if err != nil {
		return err
	}
	c.quoteJSON(response, "result", "Return a part of it.")
	return nil
}
