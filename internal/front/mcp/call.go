package mcp

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pinchgate/pinchgate/internal/call/pipeline"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

// call is one use of a tool.
type call struct {
	answer
	pipeline *pipeline.Pipeline
	from     *caller
	session  *session
	tool     string
	progress *progress
	// waitsEnd leaves time to answer, and to show the page, before the call is cut off.
	waitsEnd time.Time
	// recorded is set once the audit log has a line for it.
	recorded bool
}

// longestCall ends a call before its client gives up on it, which is commonly after a minute.
const longestCall = 50 * time.Second

// issuedKey carries, between a gate and a relay, the highest ref that the model has been given.
const issuedKey = "pinchgate/issued"

func (s *Server) run(ctx context.Context, request *sdk.CallToolRequest, tool func(context.Context, *call) error) *sdk.CallToolResult {
	c := &call{pipeline: s.pipeline, from: callerOf(request), session: s.sessions.find(request.Session.ID()), tool: request.Params.Name}
	// No stream is ever resumed, so a caller that hangs up could not learn what its call did.
	ctx, cancel := context.WithTimeoutCause(ctx, longestCall, errTooLong)
	c.waitsEnd = time.Now().Add(longestCall - longestCall/10)
	defer cancel()
	defer context.AfterFunc(c.from.connected, cancel)()
	c.progress = startProgress(ctx, request)
	defer c.progress.stop()

	issued, relayed := request.Params.Meta[issuedKey].(float64)
	err := c.inTurn(ctx, func(ctx context.Context, c *call) error {
		v := &c.session.view
		v.issued = max(v.issued, int(min(issued, maxIssued)))
		defer func() { issued = float64(v.issued) }()
		return tool(ctx, c)
	})
	if err != nil {
		c.fail(err)
	}
	if c.failed && !c.recorded {
		c.recordRefusal(ctx)
	}
	result := c.result()
	if relayed {
		result.Meta = sdk.Meta{issuedKey: issued}
	}
	return result
}

// recordRefusal leaves out the reason, which may quote what the agent meant to type.
func (c *call) recordRefusal(ctx context.Context) {
	raw := c.from.raw
	raw.Tool, raw.Invalid = c.tool, refusal.New(c.code, "the tool did not take the call")
	c.pipeline.Do(ctx, raw, func(context.Context, *pinchtab.Response) {})
}

func (c *call) inTurn(ctx context.Context, tool func(context.Context, *call) error) error {
	if c.session == nil {
		return refusal.New(refusal.NotFound, "the session has ended").WithHint("Connect again.")
	}
	defer c.session.calls.Add(-1)
	if c.session.calls.Add(1) > maxCallsPerSession {
		return errTooManyCalls
	}
	select {
	case c.session.turn <- struct{}{}:
		defer func() { <-c.session.turn }()
	case <-ctx.Done():
		return cutShort(ctx)
	}
	err := tool(ctx, c)
	if ctx.Err() != nil {
		c.session.view.unseen = true
	}
	return err
}

var (
	errCancelled    = refusal.New(refusal.ClientGone, "the call was cancelled")
	errTooLong      = refusal.New(refusal.UpstreamTimeout, "the browser took too long").WithHint("Call snapshot to see where the tab is. If that fails too, close the tab.")
	errTooManyCalls = refusal.New(refusal.RateLimited, "%d calls of this session are under way", maxCallsPerSession).WithHint("Wait for their answers.")
)

// commonFalseAlarm is what PinchTab's scan says of one harmless page in three. A model that often hears it stops listening.
const commonFalseAlarm = "jailbreak pattern detected"

// do is the only way from a tool to the browser. An answer other than 2xx comes as a *pinchtab.Failure.
func (c *call) do(ctx context.Context, wanted *pinchtab.Call) (*pinchtab.Response, error) {
	wire, raw := wanted.Message(), c.from.raw
	raw.Scope, raw.Tool, raw.Method = c.session.scope, c.tool, wire.Method
	raw.Path, raw.Query, _ = strings.Cut(wire.Target, "?")
	raw.AwaitsPage, raw.Followed = wanted.AwaitsPage, wanted.Followed
	raw.WaitsEnd, c.recorded = c.waitsEnd, true
	raw.HeaderSize, raw.BodySize = len(wire.Target), len(wire.Body)
	raw.Body = func(*pinchtab.Route) ([]byte, error) { return wire.Body, nil }
	// The client's other headers would pick translations that are meant for other programs.
	raw.Header = http.Header{"Traceparent": raw.Header["Traceparent"], "Tracestate": raw.Header["Tracestate"]}
	var awaited atomic.Value
	awaited.Store("")
	raw.OnApproval = func(id string) {
		awaited.Store(id)
		c.progress.tell("Waiting for a person to decide at " + c.pipeline.Settings().Directions.CardURL(id))
	}

	var response *pinchtab.Response
	var err error
	c.pipeline.Do(ctx, raw, func(_ context.Context, given *pinchtab.Response) { response, err = given, given.Buffer() })
	if ctx.Err() != nil && wanted.Changes() {
		c.pipeline.Withdraw(response, awaited.Load().(string))
	}
	if err != nil {
		e := refusal.New(refusal.UpstreamUnreadable, "the answer could not be read: %v", err).WithHint("Ask for less.")
		e.Ran = wanted.Changes()
		return nil, e
	}
	c.note("Note: ", response, "notices", "recovery.note")
	if response.Field("idpiWarning") != commonFalseAlarm {
		c.note("PinchTab's scan of the page for prompt injection: ", response, "idpiWarning")
	}
	if wanted.Route.Op != pinchtab.OpEvaluate {
		c.note("Note: ", response, "result.sent")
	}
	if !response.OK() {
		return nil, &pinchtab.Failure{Response: response}
	}
	return response, nil
}

// currentTab is the session's, or "".
func (c *call) currentTab() string {
	return c.pipeline.CurrentTab(c.session.agent, c.session.scope)
}

// newCall takes a route, as in "GET /text", and its texts in pairs of name and value. Empty ones are left out.
func newCall(route string, texts ...string) *pinchtab.Call {
	method, pattern, _ := strings.Cut(route, " ")
	c := pinchtab.New(method, pattern)
	for i := 0; i < len(texts); i += 2 {
		if texts[i+1] != "" {
			c.Set(texts[i], texts[i+1])
		}
	}
	return c
}

func newAction(kind string, texts ...string) *pinchtab.Call {
	return newCall("POST /action", append(texts, "kind", kind)...)
}

func setIf(c *pinchtab.Call, flag string, on bool) *pinchtab.Call {
	if on {
		c.SetFlag(flag, true)
	}
	return c
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return cutShort(ctx)
	}
}

func cutShort(ctx context.Context) error {
	return cmp.Or(refusal.As(context.Cause(ctx)), errCancelled)
}
