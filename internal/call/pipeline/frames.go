package pipeline

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/call/pagecheck"
	"github.com/pinchgate/pinchgate/internal/call/redact"
	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// This file gives an agent a page without the frames that it may not read.

// maxMatches bounds the look-ups for one search.
const maxMatches = 10

// checkRefs keeps a call that is no action from reaching into such a frame by a ref.
// An action's element is judged once its ref has been followed.
func checkRefs(ctx context.Context, r resolved) error {
	c := r.lease.Call
	if c.Route.Op == pinchtab.OpAction {
		return nil
	}
	for _, field := range [...]string{"ref", "selector"} {
		if ref := pinchtab.RefIn(c.Args.Text(field)); ref != "" {
			if err := r.checker.Ref(ctx, r.page, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// rendering is the form in which the caller asked for a snapshot that the gate fetches as JSON.
type rendering struct {
	format    string
	maxTokens int
}

var describes = regexp.MustCompile(`(?i)^\s*(?:find|semantic):`)

// avoidFrames changes a call so that a forbidden frame can be left out of what it reads.
func avoidFrames(ctx context.Context, r resolved, c *pinchtab.Call) (rendering, error) {
	if agent := r.lease.Agent; agent.EnforcesSites() {
		c.ShowsFrame = agent.ShowsFrame
	}
	frame, format := r.frames.Forbidden, c.Args.Text("format")
	if frame == nil {
		return rendering{}, nil
	}
	if c.Semantic() {
		if err := searchOutsideFrames(ctx, r, c); err != nil {
			return rendering{}, err
		}
	}
	switch op := c.Route.Op; {
	case op == pinchtab.OpText && c.Selector() == "" && r.frames.Document.FrameID == "":
		c.Set("frameId", c.Tab) // the top frame alone
	case op == pinchtab.OpSnapshot && !c.WritesFile() && (format == "compact" || format == "text" || format == "yaml"):
		// Only JSON says which frame a node is in.
		maxTokens, _ := strconv.Atoi(c.Args.Text("maxTokens"))
		if c.Set("format", "json"); format != "yaml" {
			c.Args.Remove("maxTokens")
			c.Args.Remove("diff")
		}
		return rendering{format, maxTokens}, nil
	case c.Renumbers() && (c.WritesFile() || op != pinchtab.OpSnapshot && op != pinchtab.OpCapture), op == pinchtab.OpText && c.Selector() == "":
		return rendering{}, pagecheck.ForbiddenFrame(*frame)
	}
	return rendering{}, nil
}

// searchOutsideFrames aims a call that describes its element at the best match that the agent may see.
func searchOutsideFrames(ctx context.Context, r resolved, c *pinchtab.Call) error {
	find := pinchtab.New(http.MethodPost, "/find")
	find.Tab = c.Tab
	find.Set("query", describes.ReplaceAllString(c.Selector(), ""))
	find.SetNumber("topK", maxMatches)
	found, err := r.lease.Link.Fetch(ctx, find.Message())
	if err != nil {
		return err
	}
	if leaveOutMatches(ctx, r, found); found.Field("best_ref") == "" {
		return refusal.New(refusal.NotFound, "no element that you may use fits that description").WithHint("Take a snapshot, and use the element's number.")
	}
	c.Aim(pinchtab.Pin(found.Field("best_ref")))
	return nil
}

// leaveOutFrames goes by the answer itself, which also names frames that are redirected, nested or in a shadow root.
func leaveOutFrames(ctx context.Context, r resolved, response *pinchtab.Response) {
	switch c, agent := r.lease.Call, r.lease.Agent; {
	case !agent.EnforcesSites() || !response.OK() || !response.IsJSON():
	case c.Renumbers():
		response.Body = redact.Frames(response.Body, agent.ShowsFrame)
	case c.Route.Op == pinchtab.OpFind && r.frames.Forbidden != nil:
		leaveOutMatches(ctx, r, response)
	}
}

func leaveOutMatches(ctx context.Context, r resolved, response *pinchtab.Response) {
	checked := 0
	response.Body = redact.Matches(response.Body, func(ref string) bool {
		checked++
		return checked <= maxMatches && r.checker.Ref(ctx, r.page, ref) == nil
	})
}

// maxUnlistedFrames bounds those that one snapshot names.
const maxUnlistedFrames = 8

// nameUnlistedFrames tells of the allowed frames that a snapshot has not seen into. PinchTab's sees into none of another site.
func nameUnlistedFrames(o outcome, response *pinchtab.Response) {
	page := o.plan.before
	if o.plan.call.Route.Op != pinchtab.OpSnapshot || !response.OK() || !strings.Contains(page.HTML, "frame") {
		return
	}
	var addresses []string
	if response.Field("by") != "gate" {
		addresses, _ = dom.Frames(page.URL, page.HTML) // then none is named
	} else {
		for _, owner := range gjson.GetBytes(response.Body, `nodes.#(role=="Iframe")#`).Array() {
			if !owner.Get("childFrameId").Exists() {
				addresses = append(addresses, owner.Get("childFrameUrl").Str)
			}
		}
	}
	top, agent := policy.ParseLocation(page.URL), o.resolved.lease.Agent
	addresses = slices.DeleteFunc(slices.Compact(addresses), func(address string) bool {
		frame := policy.ParseLocation(address)
		return !frame.Web() || policy.SameSite(frame.Host, top.Host) || !agent.MayRead(frame) || len(address) > 2048
	})
	for _, address := range addresses[:min(len(addresses), maxUnlistedFrames)] {
		if response.IsJSON() {
			response.Body, _ = sjson.SetBytes(response.Body, "unlistedFrames.-1", address) // the path is valid
		} else {
			addNotices(response, []string{"A frame of another site is not listed. To use it, navigate to " + address})
		}
	}
}
