package proxy

import (
	"context"
	"net/http"
	"strings"
	"unicode"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/mend"
	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// typeIfNotFilled selects all and types, once, if a fill did not take. A field
// that takes only real keystrokes gives a warning; a contenteditable gives no sign.
func (s *step) typeIfNotFilled(ctx context.Context, answer *pinchtab.Answer) error {
	result := s.outcome() + "result"
	if s.call.Kind() != "fill" || answer.Field(result+".filled") != "true" || !s.mender.Allows(mend.FillFallback) {
		return nil
	}
	warned, field := answer.Field(result+".warning") != "", s.describeTarget(ctx)
	unseen := s.call.Selector() == "" || s.call.Semantic()
	if field.TakesText && s.given.Args.Text("text") == "" {
		// PinchTab does not check a fill that should empty the field.
		left, _ := s.tab().Value(ctx, s.call.Selector())
		warned = left != ""
	}
	if !field.Editable && (!warned || !field.TakesText && !unseen) {
		return nil
	}
	s.mender.Use(mend.FillFallback)
	for _, call := range s.retyping() {
		typed, err := s.followWith(ctx, call)
		if err != nil || !typed.OK() {
			answer.Body, _ = sjson.SetBytes(answer.Body, result+".warning", "the field did not take the fill, and typing into it failed; check what it holds")
			return nil
		}
	}
	answer.Body, _ = sjson.DeleteBytes(answer.Body, result+".warning")
	answer.Body, _ = sjson.SetBytes(answer.Body, result+".typed", true)
	return nil
}

func (s *step) retyping() []*pinchtab.Call {
	action := func(kind, field, value string) *pinchtab.Call {
		c := pinchtab.New(http.MethodPost, "/action")
		c.Tab = s.call.Tab
		c.Set("kind", kind)
		c.Set(field, value)
		if selector := s.given.Selector(); selector != "" {
			c.Aim(selector)
		} else {
			c.SetNumber("nodeId", int(s.given.Args.Number("nodeId")))
		}
		for _, from := range []*pinchtab.Call{s.given.Batch, s.given} {
			if from != nil && from.Args.Has("owner") {
				c.Set("owner", from.Args.Text("owner"))
			}
		}
		return c
	}
	selectAll := action("press", "key", "a")
	selectAll.SetNumber("modifiers", pinchtab.Control)
	text := s.given.Args.Text("text")
	switch {
	case text == "":
		return []*pinchtab.Call{selectAll, action("press", "key", "Backspace")}
	case s.line.Secrets != nil:
		text = strings.TrimSuffix(text, "\n")
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) }):
		// Typed, a line break would send the form, and PinchTab takes some letters for keys.
		return []*pinchtab.Call{selectAll, action("keyboard-inserttext", "text", text)}
	}
	return []*pinchtab.Call{selectAll, action("type", "text", text)}
}
