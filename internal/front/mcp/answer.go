package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/internal/wire/termsafe"
)

const (
	// untrustedTag is PinchTab's own, so a prompt that warns of it serves for both.
	untrustedTag = "untrusted_web_content"
	// maxPart bounds a list of controls, a page of text or a script's result.
	maxPart = 12 << 10
	// maxSentence bounds a refusal's text, a notice or an address.
	maxSentence = 2 << 10
)

// answer is what a tool tells the model. The gate's words go through say, and a page's through quote.
type answer struct {
	lines   []string
	notices []string
	media   []sdk.Content
	failed  bool
	// code is that of the error, if there is one.
	code string
}

func (a *answer) say(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

var tagLike = regexp.MustCompile(`(?i)<([\s/]*` + untrustedTag + `)`)

func (a *answer) quote(text string) {
	a.say("<%s>\n%s\n</%[1]s>", untrustedTag, tagLike.ReplaceAllString(text, "&lt;$1"))
}

// note keeps what the pipeline or PinchTab has added to an answer at some paths, where no page can write.
func (a *answer) note(label string, response *pinchtab.Response, paths ...string) {
	if !response.IsJSON() {
		return
	}
	for _, added := range gjson.GetManyBytes(response.Body, paths...) {
		for _, notice := range added.Array() {
			if line := label + oneLine(notice.String(), maxSentence); !slices.Contains(a.notices, line) {
				a.notices = append(a.notices, line)
			}
		}
	}
}

func (a *answer) result() *sdk.CallToolResult {
	result := &sdk.CallToolResult{IsError: a.failed, Content: a.media}
	if text := strings.Join(slices.Concat(a.lines, a.notices), "\n"); text != "" {
		result.Content = append(result.Content, &sdk.TextContent{Text: text})
	}
	return result
}

// fail makes the answer an error. Its text begins with the code.
func (a *answer) fail(err error) {
	a.failed, a.code = true, codeOf(err)
	a.explain(err)
}

// failure is the answer to a call that got no further than an error.
func failure(err error) *sdk.CallToolResult {
	var a answer
	a.fail(err)
	return a.result()
}

// nextSteps take the place of hints that name PinchTab's routes, which a model with tools cannot call.
var nextSteps = map[string]string{
	refusal.DialogOpen:      "Answer it with the dialog tool.",
	refusal.TabForbidden:    "Call tabs to list your own, or navigate.",
	pinchtab.DialogBlocking: "It ran, and has opened a dialog. Answer that with the dialog tool.",
	refusal.TabPaused:       "Call handoff without a reason to wait until the person is done.",
	refusal.NoCurrentTab:    "Call navigate, or select a tab with tabs.",
}

var aboutRoutes = regexp.MustCompile(`[^.]*(\b(GET|POST) /|\btabId\b)[^.]*\.`)

// elementFaults are errors that have no code or hint of their own.
var elementFaults = []struct {
	words *regexp.Regexp
	hint  string
}{
	{regexp.MustCompile(`selector matched no element|no element matches selector`), "Give a ref from the latest list, a CSS selector, or an element's words as in text:Save."},
	{regexp.MustCompile(`element is hidden|is outside viewport|does not have a layout object`), "Set a checkbox or a dropdown with fill. For anything else, first open or hover over what holds it."},
	{regexp.MustCompile(`element is occluded`), "Close or finish what lies over it, such as a banner, a menu or a dialog. If nothing does, press Enter on it."},
}

// nextStep is an error's hint, in the terms of the tools.
func nextStep(code string, body *pinchtab.Response) string {
	hint := aboutRoutes.ReplaceAllString(oneLine(body.Field("details.hint"), maxSentence), "")
	if code == pinchtab.DialogBlocking {
		hint = "" // PinchTab's own names its command line
	}
	hint = strings.TrimSpace(hint + " " + nextSteps[code])
	for _, fault := range elementFaults {
		if hint == "" && fault.words.MatchString(body.Message()) {
			return fault.hint
		}
	}
	return hint
}

func (a *answer) explain(err error) {
	body := bodyOf(err)
	field := func(path string) string { return oneLine(body.Field(path), maxSentence) }
	code := codeOf(err)
	if body.Field("status") != "error" || code == refusal.DialogOpen {
		// These quote a page: a dialog's text, or in PinchTab's own errors a script's exception.
		a.say("%s: the browser says:", code)
		a.quote(termsafe.Shorten(body.Message(), maxSentence))
	} else {
		a.say("%s: %s", code, field("error"))
	}
	if hint := nextStep(code, body); hint != "" {
		a.say("Hint: %s", hint)
	}
	if remedy := field("details.remedy"); remedy != "" {
		a.say("For the operator: %s", remedy)
	}
	if after := body.Header.Get("Retry-After"); after != "" {
		a.say("Retry after %s s.", oneLine(after, maxName))
	}
}

// bodyOf gives a tool's error, which is an answer from the pipeline or a refusal, in the form of the first.
func bodyOf(err error) *pinchtab.Response {
	if failed, answered := errors.AsType[*pinchtab.Failure](err); answered {
		return failed.Response
	}
	e := refusal.As(err)
	return pinchtab.JSONResponse(e.Status(), e.Body(""))
}

func codeOf(err error) string {
	return cmp.Or(oneLine(bodyOf(err).Field("code"), maxName), "error")
}

// oneLine keeps a text from passing for several lines of an answer.
func oneLine(text string, limit int) string {
	return termsafe.Text(termsafe.Shorten(strings.Join(strings.Fields(termsafe.Shorten(text, 4*limit)), " "), limit))
}
