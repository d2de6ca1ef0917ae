package pipeline

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/page/refs"
	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// minTraceable is the length below which a text turns up in calls by chance.
const minTraceable = 4

// typeIfNotFilled selects all and types, once, if a fill did not take. A field
// that takes only real keystrokes gives a warning; a contenteditable gives no sign.
func (s *subcall) typeIfNotFilled(ctx context.Context, o outcome) {
	c, response := o.plan.call, o.result.response
	result := c.ResultPath() + "result"
	if c.Kind() != "fill" || response.Field(result+".filled") != "true" || response.Field(result+".submitted") == "true" || !s.rewriter.Allows(compat.FillFallback) {
		return
	}
	tab, text, selector, field := o.resolved.lease.Tab(), s.call.Args.Text("text"), c.Selector(), o.plan.field
	if selector == "" || c.Semantic() {
		selector = "css::focus" // a fill leaves the focus there, and a description must not be looked up again
		field = describeElement(ctx, tab, selector)
	}
	value := func() string {
		value, _ := tab.Value(ctx, selector)
		return value
	}
	var before editorView
	switch {
	case field.Editable:
		before, _ = viewEditor(ctx, tab, selector) // then any of the text's words will do
	case !field.TakesText:
		if response.Field(result+".warning") != "" && field.Tag == "input" {
			correct(o, "filled", false, "the field holds another value; write a date as 2026-12-31, a time as 13:45, both as 2026-12-31T13:45, and a color as #00ff00")
		}
		return
	case text == "": // PinchTab does not check a fill that should empty the field
		if value() == "" {
			return
		}
	case response.Field(result+".warning") == "":
		return
	case tookText(ctx, o, value()):
		correct(o, "taken", true, "the page has used the text and changed the field, so do not enter it again")
		return
	}
	switch typed := s.retype(ctx, o); {
	case !typed || text == "":
	case field.Editable:
		checkEditor(ctx, o, selector, text, before)
	case value() == "":
		response.Body, _ = sjson.SetBytes(response.Body, result+".warning", "the field is empty after both the fill and typing; check whether the page took the text")
	case o.resolved.secrets == nil && !refs.Resembles(plain(value()), plain(text)):
		correct(o, "filled", false, "the field holds other text after both the fill and typing; check what it holds")
	}
}

// plain leaves out what a field's mask adds or changes.
func plain(text string) string { return strings.ToLower(strings.Join(wordsOf(text), "")) }

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// retype puts the fill's text in by keystrokes, and says in the answer how that went.
func (s *subcall) retype(ctx context.Context, o outcome) (ok bool) {
	response, result := o.result.response, o.plan.call.ResultPath()+"result"
	s.rewriter.Use(compat.FillFallback)
	for _, call := range retyping(s.call, o.resolved.secrets != nil, o.plan.field.Editable) {
		typed := s.followUp(ctx, o, call)
		if typed.err != nil || !typed.response.OK() {
			response.Body, _ = sjson.SetBytes(response.Body, result+".warning", "the field did not take the fill, and typing into it failed; check what it holds")
			return false
		}
		if length := typed.response.Field("result.len"); length != "" {
			response.Body, _ = sjson.SetRawBytes(response.Body, result+".len", []byte(length))
		}
	}
	response.Body, _ = sjson.DeleteBytes(response.Body, result+".warning")
	response.Body, _ = sjson.SetBytes(response.Body, result+".typed", true)
	return true
}

// tookText reports whether a field has changed because the page has used its text, as a field for
// tags, recipients or a one-time code does. Typing would then double it.
func tookText(ctx context.Context, o outcome, value string) bool {
	tab, before, filled := o.resolved.lease.Tab(), o.plan.before, o.result.at
	text := withSecrets(o.plan.call, o.resolved, filled).Args.Text("text")
	if strings.TrimRight(value, ",; ") == text {
		return true
	}
	page, err := tab.Document(ctx)
	if err != nil || page.URL != before.URL || refs.Gained(before, page, text) {
		return true
	}
	if value != "" || len(text) < minTraceable {
		return false
	}
	requests, _ := tab.Requests(ctx)
	spellings := secrets.NewMasker(text)
	return slices.ContainsFunc(requests, func(r pinchtab.PageRequest) bool {
		_, query, _ := strings.Cut(r.URL, "?")
		sent := query + " " + r.PostData
		return !r.StartTime.Before(filled) && (strings.Contains(sent, url.QueryEscape(text)) || spellings.Text(sent) != sent)
	})
}

// retyping gives the calls that put a fill's text into its field by keystrokes.
func retyping(fill *pinchtab.Call, secret, editor bool) []*pinchtab.Call {
	selectAll := actionBeside(fill, "press", "key", "a")
	selectAll.SetNumber("modifiers", pinchtab.Control)
	text := fill.Args.Text("text")
	switch {
	case text == "":
		return []*pinchtab.Call{selectAll, actionBeside(fill, "press", "key", "Backspace")}
	case secret:
		text = strings.TrimSuffix(text, "\n")
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) }),
		editor && strings.ContainsAny(text, "([{<\"'`*_#/@:-"):
		// Typed, a line break would send the form, PinchTab takes some letters for keys, and an editor closes brackets and opens menus.
		return []*pinchtab.Call{selectAll, actionBeside(fill, "keyboard-inserttext", "text", text)}
	}
	return []*pinchtab.Call{selectAll, actionBeside(fill, "type", "text", text)}
}

// actionBeside makes another action on a fill's field.
func actionBeside(fill *pinchtab.Call, kind, field, value string) *pinchtab.Call {
	c := fill.Beside(kind)
	c.Set(field, value)
	return c
}
