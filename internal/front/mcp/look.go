package mcp

import (
	"context"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

const (
	// maxNewText is enough for a message such as "Wrong password". The read tool gives the rest.
	maxNewText = 800
	// maxComparedText is how much of a page's text is searched for new lines.
	// PinchTab scans what it returns for prompt injection, which takes about a second for this much.
	maxComparedText = 12 << 10
)

// look adds the page, or what changed in it, to the answer. What came before stands even if this fails.
func (c *call) look(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	if err := c.showChanges(ctx); err != nil {
		c.say("The page could not be read afterwards.")
		c.explain(err)
	}
}

func (c *call) showChanges(ctx context.Context) error {
	// A gate that drives the browser lists the text with the controls. Otherwise it comes
	// first, because for that PinchTab waits until a loading page can be read.
	var text string
	var partial bool
	if !c.pipeline.Drives() {
		response, err := c.do(ctx, newCall("GET /text", "mode", "raw", "maxChars", strconv.Itoa(maxComparedText)))
		if err != nil {
			return err
		}
		text, partial = textOf(response), response.Field("truncated") == "true"
	}
	p, u, err := c.takeSnapshot(ctx, false)
	if err != nil {
		return err
	}
	for _, n := range p.Nodes {
		if n.Role == documentRole {
			text, partial = text+"\n"+n.Text, partial || n.Truncated
		}
	}
	newText := c.session.view.newText(text, p)
	shown, shownText := u.changes, fitting(newText, maxNewText)
	if u.anew {
		shown = slices.Concat([]string{p.heading()}, fitting(u.brief, maxPart))
	}
	if len(shownText) > 0 {
		shown = slices.Concat(shown, []string{"New text:"}, shownText)
	}
	switch {
	case len(shown) > 0:
		c.quote(strings.Join(shown, "\n"))
	case partial:
		c.say("The controls and the start of the text show no change.")
	default:
		c.say("The page shows no change.")
	}
	if u.anew {
		c.sayRest(u, u.lines, len(u.lines)-len(u.brief)+len(fitting(u.brief, maxPart)), false)
	}
	if partial || len(shownText) < len(newText) {
		c.say("More text: call read.")
	}
	return nil
}

func (c *call) takeSnapshot(ctx context.Context, all bool) (p page, u update, err error) {
	c.session.view.byRef = nil // even a snapshot that fails may have renumbered
	p, tab, err := c.list(ctx, all)
	if controls := p.Nodes; err == nil && p.UnlistedFields {
		p, tab, err = c.list(ctx, true)
		p.Nodes = withPickers(controls, p.Nodes)
	}
	if err != nil {
		return p, u, err
	}
	return p, c.session.view.take(tab, p, all), nil
}

func (c *call) list(ctx context.Context, all bool) (p page, tab string, err error) {
	filter := "interactive"
	if all {
		filter = "all"
	}
	wanted := newCall("GET /snapshot", "format", "json", "filter", filter)
	if c.pipeline.Drives() {
		wanted.Set("by", "gate")
	}
	response, err := c.do(ctx, wanted)
	if err != nil {
		return p, "", err
	}
	if err := json.Unmarshal(response.Body, &p); err != nil {
		return p, "", refusal.New(refusal.UpstreamUnreadable, "PinchTab's snapshot has an unknown shape")
	}
	return p, response.Header.Get(pinchtab.TabHeader), nil
}

// withPickers cuts a list of all nodes down to the controls, with each date or color field in place of its parts.
func withPickers(controls, all []node) (kept []node) {
	listed := map[int64]bool{}
	for _, n := range controls {
		listed[n.NodeID] = true
	}
	partsBelow := math.MaxInt
	for _, n := range all {
		if n.Depth > partsBelow {
			continue
		}
		if partsBelow = math.MaxInt; slices.Contains(pickerRoles, n.Role) {
			partsBelow = n.Depth
		}
		if partsBelow == n.Depth || n.Role == "DisclosureTriangle" || pinchtab.IsControl(n.Role) || n.NodeID != 0 && listed[n.NodeID] {
			kept = append(kept, n)
		}
	}
	return kept
}

func (p page) heading() string {
	heading := "Page " + quoted(p.Title) + " " + oneLine(p.URL, maxSentence)
	for _, address := range p.UnlistedFrames {
		heading += "\n(a frame of another site is not listed; to use it, navigate to " + oneLine(address, maxSentence) + ")"
	}
	return heading
}

// sayRest tells how to get the lines from next on. An offset counts the lines that all and find leave.
func (c *call) sayRest(u update, lines []string, next int, filtered bool) {
	advice := ", or with find"
	if filtered {
		advice = " and the same other arguments"
	}
	if next < len(lines) {
		c.say("%d more: call snapshot with offset %d%s.", len(lines)-next, next, advice)
	} else if u.cut {
		c.say("The page has more elements than can be listed. Reach the others by CSS selector.")
	}
}

// fitting returns the first lines, up to a size in bytes.
func fitting(lines []string, limit int) []string {
	for i, line := range lines {
		if limit -= len(line) + 1; limit < 0 {
			return lines[:i]
		}
	}
	return lines
}

// textOf is a page's text alone. The pipeline repeats its notices before it, and PinchTab may have marked it.
func textOf(response *pinchtab.Response) string {
	text := response.Field("text")
	for _, notice := range gjson.GetBytes(response.Body, "notices").Array() {
		text = strings.TrimPrefix(text, "# pinchgate: "+notice.Str+"\n")
	}
	_, text, _ = pinchtab.SplitMarked(text)
	return text
}

// ownForms are PinchTab's kinds of selector that cannot name one of its refs.
var ownForms = regexp.MustCompile(`^(css|xpath|text):`)

// aim points a call at what the model has named: one of its refs, a selector, or with "" nothing.
func (c *call) aim(wanted *pinchtab.Call, target string) error {
	target = strings.TrimSpace(target)
	e, listed := c.session.view.find(target)
	switch {
	case listed:
		c.aimAt(wanted, e)
	case refForm.MatchString(target):
		return notListed(target)
	case ownForms.MatchString(target):
		wanted.Aim(target)
	case target != "":
		wanted.Aim("css:" + target)
	}
	return nil
}

func (c *call) aimAt(wanted *pinchtab.Call, e element) *pinchtab.Call {
	wanted.Tab = c.session.view.tab
	if wanted.Route.Op == pinchtab.OpText {
		wanted.Set("ref", e.position) // this route would take a ref in selector for CSS
	} else {
		wanted.Aim(e.position)
	}
	return wanted
}

func notListed(ref string) error {
	return refusal.New(refusal.ElementChanged, "%s is not on the page as it was last listed", ref).
		WithHint("Nothing was done. Use a ref from the latest list, or call snapshot.")
}
