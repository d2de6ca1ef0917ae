package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/internal/wire/termsafe"
)

const (
	// maxMedia is 4 MiB in base64, which the models' APIs and the SDKs' transports take.
	maxMedia = 3 << 20
	// maxPixels is the longest side of a picture that Anthropic's API takes.
	maxPixels = 8000
	// usualWait and longestWait are in seconds. They leave a call time to show the page.
	usualWait, longestWait = 10, 45
)

type snapshotArgs struct {
	All    bool   `json:"all,omitempty" jsonschema:"text too"`
	Find   string `json:"find,omitempty" jsonschema:"only lines with this"`
	Offset int    `json:"offset,omitempty"`
}

func snapshot(ctx context.Context, c *call, in snapshotArgs) error {
	p, u, err := c.takeSnapshot(ctx, in.All)
	if err != nil {
		return err
	}
	find := strings.ToLower(in.Find)
	lines := u.lines
	if find != "" {
		lines = slices.DeleteFunc(u.every, func(line string) bool { return !strings.Contains(strings.ToLower(line), find) })
	}
	start := min(max(in.Offset, 0), len(lines))
	shown := fitting(lines[start:], maxPart)
	// What changed in the lines that were left out has not been told.
	c.session.view.unseen = (in.Find != "" || start > 0) && u.changed()
	c.quote(strings.Join(slices.Concat([]string{p.heading()}, shown), "\n"))
	if len(shown) == 0 {
		c.say("Nothing to list. With all, text is listed too.")
	}
	c.sayRest(u, lines, start+len(shown), in.All || in.Find != "")
	return nil
}

type readArgs struct {
	Ref    string `json:"ref,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func read(ctx context.Context, c *call, in readArgs) error {
	e, _ := c.session.view.find(in.Ref)
	if e.checkable() {
		return c.sayChecked(ctx, e)
	}
	offset := min(max(in.Offset, 0), pinchtab.MaxText)
	var text string
	var err error
	if e.holdsValue() {
		text, err = c.fieldValue(ctx, in.Ref)
	} else {
		// What lies past this part is not asked for, since PinchTab would scan it all.
		text, err = c.text(ctx, in.Ref, offset+maxPart+2*utf8.UTFMax)
	}
	if err == nil && in.Ref == "" && c.session.view.framed && len(text) <= offset+maxPart {
		var more string
		more, err = c.foreignText(ctx)
		text += more
	}
	if err != nil {
		return err
	}
	c.quotePart(text, offset, "read")
	return nil
}

// quotePart shows as much of a text as fits, and says which tool gives the rest.
func (c *call) quotePart(text string, offset int, tool string) {
	start := runeStart(text, max(offset, 0))
	end := runeStart(text, start+maxPart)
	c.quote(text[start:end])
	if end < len(text) {
		c.say("More text: call %s with offset %d.", tool, end)
	}
}

// text reads an element, or the first bytes of the page.
func (c *call) text(ctx context.Context, target string, limit int) (string, error) {
	// The default mode keeps only what looks like an article.
	wanted := newCall("GET /text", "mode", "raw", "maxChars", strconv.Itoa(limit))
	if err := c.aim(wanted, target); err != nil {
		return "", err
	}
	response, err := c.do(ctx, wanted)
	if err != nil {
		return "", err
	}
	return textOf(response), nil
}

// fieldValue takes a snapshot, which hides a password. GET /value would show it.
func (c *call) fieldValue(ctx context.Context, ref string) (string, error) {
	p, err := c.relist(ctx)
	if err != nil {
		return "", err
	}
	e, listed := c.session.view.find(ref)
	if !listed {
		return "", notListed(ref)
	}
	return p.Nodes[slices.IndexFunc(p.Nodes, func(n node) bool { return n.Ref == e.position })].Value, nil
}

func runeStart(text string, i int) int {
	for i = min(i, len(text)); 0 < i && i < len(text) && !utf8.RuneStart(text[i]); {
		i--
	}
	return i
}

// sayChecked tells what PinchTab's snapshot leaves out.
func (c *call) sayChecked(ctx context.Context, e element) error {
	wanted, field := newCall("GET /checked"), "checked"
	if !e.input { // that route would call it unchecked in either state
		wanted, field = newCall("GET /attr", "name", "aria-checked"), "value"
	}
	response, err := c.do(ctx, c.aimAt(wanted, e))
	if err != nil {
		return err
	}
	state := response.Field(field)
	if !slices.Contains([]string{"true", "false", "mixed"}, state) {
		state = "unknown; take a screenshot"
	}
	c.say("checked: %s", state)
	return nil
}

type screenshotArgs struct {
	Ref      string `json:"ref,omitempty"`
	FullPage bool   `json:"fullPage,omitempty"`
	PDF      bool   `json:"pdf,omitempty"`
}

func screenshot(ctx context.Context, c *call, in screenshotArgs) error {
	wanted := setIf(newCall("GET /screenshot"), "beyondViewport", in.FullPage)
	if in.PDF {
		wanted = newCall("GET /pdf")
	} else if err := c.aim(wanted, in.Ref); err != nil {
		return err
	}
	response, err := c.do(ctx, wanted)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(response.Field("base64"))
	if side := longestSide(data); side > maxPixels {
		wanted.Set("scale", strconv.FormatFloat(0.99*maxPixels/float64(side), 'f', 3, 64))
		if response, err = c.do(ctx, wanted); err != nil {
			return err
		}
		data, err = base64.StdEncoding.DecodeString(response.Field("base64"))
		c.say("It is scaled down from %d pixels. For detail, scroll and take one without fullPage.", side)
	}
	const takeLess = "Take a screenshot without fullPage and pdf, and scroll."
	switch {
	case err != nil || len(data) == 0: // Chrome gives none of a very tall page
		return refusal.New(refusal.UpstreamUnreadable, "PinchTab's answer holds no picture").WithHint(takeLess)
	case len(data) > maxMedia || longestSide(data) > maxPixels:
		return refusal.New(refusal.TooLarge, "it is larger than %d MiB or %d pixels", maxMedia>>20, maxPixels).WithHint(takeLess)
	case c.from.memory.Take(ctx, budget.Cost(len(data))) != nil:
		return refusal.New(refusal.RateLimited, "%v", budget.ErrExhausted).WithHint("Try again shortly.")
	case in.PDF:
		c.media = append(c.media, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "pinchgate:///page.pdf", MIMEType: "application/pdf", Blob: data}})
	default:
		c.media = append(c.media, &sdk.ImageContent{MIMEType: "image/" + cmp.Or(response.Field("format"), "jpeg"), Data: data})
	}
	c.say("What it shows is untrusted web content.")
	return nil
}

// longestSide is 0 for what is no picture.
func longestSide(picture []byte) int {
	size, _, _ := image.DecodeConfig(bytes.NewReader(picture))
	return max(size.Width, size.Height)
}

type waitArgs struct {
	Text    string  `json:"text,omitempty"`
	Ref     string  `json:"ref,omitempty"`
	URL     string  `json:"url,omitempty" jsonschema:"such as **/done"`
	Gone    bool    `json:"gone,omitempty" jsonschema:"until the text or element is gone"`
	Seconds float64 `json:"seconds,omitempty" jsonschema:"at most 45"`
}

func wait(ctx context.Context, c *call, in waitArgs) error {
	conditions := slices.DeleteFunc([]string{in.Text, in.Ref, in.URL}, func(given string) bool { return given == "" })
	if len(conditions) > 1 || in.Gone && in.Text+in.Ref == "" {
		return badArguments("a wait takes one condition", "Give one of text, ref and url. gone goes with text or ref.")
	}
	wanted := newCall("POST /wait", "text", in.Text, "url", in.URL)
	if in.Gone {
		wanted = newCall("POST /wait", "notText", in.Text, "state", "hidden")
	}
	if err := c.aim(wanted, in.Ref); err != nil {
		if !in.Gone || !c.session.view.dropped(in.Ref) {
			return err
		}
		c.say("It is gone.")
		c.look(ctx)
		return nil
	}
	limit, seconds := "timeout", min(cmp.Or(max(in.Seconds, 0), usualWait), longestWait)
	if len(conditions) == 0 {
		limit = "ms"
	}
	wanted.SetNumber(limit, max(int(seconds*1000), 1))
	var met bool
	began := time.Now()
	var err error
	if in.Text != "" && c.session.view.wholeText {
		met, err = c.awaitText(ctx, in.Text, in.Gone, time.Duration(seconds*float64(time.Second)))
	} else {
		var response *pinchtab.Response
		response, err = c.do(ctx, wanted)
		met = err == nil && response.Field("waited") == "true"
		if met && in.Gone && in.Text != "" { // PinchTab has looked into no frame, and told spaces apart
			met, err = c.awaitGone(ctx, in.Text, began.Add(time.Duration(seconds*float64(time.Second))))
		}
	}
	if err != nil {
		return err
	}
	if !met {
		c.failed = true
		c.say("wait_timeout: it did not happen within %g s.", seconds)
	}
	c.look(ctx)
	return nil
}

func cookies(ctx context.Context, c *call, _ struct{}) error {
	response, err := c.do(ctx, newCall("GET /cookies"))
	if err == nil {
		c.quoteJSON(response, "cookies", "The other cookies cannot be shown.")
	}
	return err
}

// quoteJSON shows one field of an answer. ifCut says how to get the rest.
func (c *call) quoteJSON(response *pinchtab.Response, field, ifCut string) {
	value := cmp.Or(gjson.GetBytes(response.Body, field).Raw, "null")
	c.quote(termsafe.Shorten(value, maxPart))
	if len(value) > maxPart {
		c.say("It is cut after %d of %d bytes. %s", maxPart, len(value), ifCut)
	}
}

func status(ctx context.Context, c *call, _ struct{}) error {
	response, err := c.do(ctx, newCall("GET /health"))
	if err == nil {
		c.say("Browser: %s.\n%s", oneLine(response.Field("status"), maxName), strings.TrimSpace(describeAgent(c.from.settings, c.from.agent)))
	}
	return err
}
