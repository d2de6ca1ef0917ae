package pipeline

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/internal/call/redact"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

const (
	// slowTimeout outlasts PinchTab's quarter of an hour for a scrape.
	slowTimeout = 16 * time.Minute
	// smallResponse is the size up to which reading an answer whole is cheaper than streaming it.
	smallResponse = 16 << 10
)

// The caller's headers that go upstream. All others stay here: Cookie, Upgrade
// and X-PinchTab-* among them, and Accept-Encoding so that answers can be read.
var (
	passedHeaders = []string{"Accept", "User-Agent", "X-Pinchtab-Source", "Last-Event-Id"}
	socketHeaders = []string{"Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Protocol"}
)

// errReloaded ends an attempt that was judged under settings that are no longer in force.
var errReloaded = errors.New("the configuration has been reloaded")

// result is what came of sending.
type result struct {
	response *pinchtab.Response
	at       time.Time
	// ran is set if a call that changes something has, or may have, reached the browser.
	ran bool
}

// send commits the lease and sends the call once. PinchTab's own errors are
// answers like any other, unless they tell of a fault that may pass.
func (s *subcall) send(ctx context.Context, r resolved, permit permit, p plan) (res result, err error) {
	send := func() (err error) {
		// The look-ups took time. The caller may have hung up since, or the policy changed.
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if s.Settings() != r.settings {
			return errReloaded
		}
		if p.call.OpensTab() && r.lease.Agent.Isolated {
			var cancel context.CancelFunc
			ctx, cancel = outlastHangUp(ctx)
			defer cancel()
		}
		if shown := s.shown.Load(); p.call.Kind() != "" && p.call.MayTakeFront() && shown != nil && *shown != p.call.Tab {
			s.show(ctx, r, p.call.Tab)
		}
		s.dropRefs(r)
		res, err = s.forward(ctx, r, permit, p)
		return err
	}
	commit := func() error { return r.lease.Commit(send, s.cancel) }
	if p.call.MayTakeFront() {
		err = s.Tabs.InFront(ctx, r.lease.Link, frontOf(p.call), commit)
	} else {
		err = commit()
	}
	return res, err
}

// show does what a driver would do for all tabs at once. Without one, only the front tab of a window gets animation frames.
func (p *Pipeline) show(ctx context.Context, r resolved, tab string) {
	if r.settings.Client.Driver == nil {
		pinchtab.Tab{Link: r.lease.Link, ID: tab}.Show(ctx)
		p.shown.Store(new(strings.Clone(tab)))
	}
}

// frontOf is the tab that a call may bring to the front, or "" for a new one.
func frontOf(c *pinchtab.Call) string {
	if c.OpensTab() {
		return ""
	}
	return c.Tab
}

func (s *subcall) forward(ctx context.Context, r resolved, permit permit, p plan) (result, error) {
	c, sent := p.call, time.Now()
	var response *pinchtab.Response
	err := r.lease.Tab().WatchDialogs(ctx, c, s.cancel, func() (err error) {
		response, err = s.deliver(ctx, r, withSecrets(c, r, sent))
		return err
	})
	if err == nil && s.mustRead(r, permit, p, response) {
		if err = response.Buffer(); err != nil {
			err = &pinchtab.TransportError{Err: err}
		}
	}
	now := time.Now()
	s.upstream += now.Sub(sent)
	if c.MayOpenPopup() && (err != nil || response.Field(c.ResultPath()+"success") == "false") {
		s.Tabs.NoteUnjudgedPopup() // the click has not said for sure whether it opened a tab
	}

	fault := pinchtab.FaultOf(err)
	failure, answered := errors.AsType[*pinchtab.Failure](err)
	if c.Changes() && answered && c.Route.Method == http.MethodGet && failure.Response.Status == http.StatusBadGateway {
		fault = pinchtab.Cut // PinchTab's server resends a GET by itself, so its refused dial may be the second
	}
	ran := c.Changes() && (fault == pinchtab.Final || fault == pinchtab.Cut) && !errors.Is(err, errReloaded)
	switch {
	case answered && (fault == pinchtab.Final || ran):
		response = failure.Response
	case err != nil && ctx.Err() != nil:
		return result{at: sent, ran: ran}, context.Cause(ctx)
	case err != nil:
		return result{at: sent, ran: ran}, err
	case c.Route.NeedsTab() && !c.Route.NamesInstance() && r.lease.Instance == "":
		s.Boot.Served(now)
	}
	if response.Field("code") == pinchtab.DialogBlocking {
		s.Tabs.Note(c.Tab, func(n *tabs.Notes) { n.Dialog = true })
	}
	if ran && response.Stream == nil {
		c.TellOutcome(response)
	}
	if opened := response.Field("tabId"); c.OpensTab() && response.OK() && pinchtab.ValidID(opened) {
		s.show(ctx, r, opened)
	}
	return result{response, sent, ran}, nil
}

// outlastHangUp lets a call finish although its caller has gone, so that the
// tab that it opens gets an owner. A stop still ends it.
func outlastHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() {
		if reason := refusal.As(context.Cause(ctx)); reason != nil {
			cancel(reason)
		}
	})
	return lasting, func() {
		detach()
		cancel(nil)
	}
}

func (r *activeCall) upstreamMessage(c *pinchtab.Call) pinchtab.Message {
	up := c.Message()
	up.RequestID, up.Endless = r.Header.Get("X-Request-Id"), c.Route.Is(pinchtab.Events|pinchtab.Socket)
	pass := func(names ...string) {
		for _, name := range names {
			if value := r.Header[name]; len(value) > 0 {
				up.Header = append(up.Header, pinchtab.HeaderField{Name: name, Value: value[0]})
			}
		}
	}
	pass(passedHeaders...)
	if r.Traceparent != "" {
		pass("Traceparent", "Tracestate")
	}
	if up.Upgrade = c.Route.Is(pinchtab.Socket) && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"); up.Upgrade {
		pass(socketHeaders...)
	}
	if c.Route.Is(pinchtab.Slow) {
		up.Timeout = slowTimeout
	}
	return up
}

// mustRead reports whether a later stage needs an answer's content. Any other is streamed.
func (s *subcall) mustRead(r resolved, permit permit, p plan, response *pinchtab.Response) bool {
	c, masks := p.call, r.settings.Vault.Masker() != nil || s.showsTyping(p.call)
	switch op := c.Route.Op; {
	case c.Route.Is(pinchtab.Events | pinchtab.Socket):
		return false
	case op == pinchtab.OpAction || op == pinchtab.OpFind || op == pinchtab.OpHandoff || op == pinchtab.OpHandoffStatus:
		return true
	case redact.Viewer{Lease: r.lease, Needs: permit.facts.Needs}.Filters(s.call.Route.Filter), s.rewriter.Reshapes() && response.IsText():
		return true
	case c.Route.Is(pinchtab.Bulk):
		// In a picture's base64 there is nothing to read or to mask.
		return response.IsText() && (c.Renumbers() || (op == pinchtab.OpDownload || c.ReadsLogs()) && masks)
	}
	return response.Length >= 0 && response.Length <= smallResponse || c.Renumbers() || r.page.Target != nil || masks || s.Tabs.FilledFields(c.Tab) != nil
}
