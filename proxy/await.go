package proxy

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/pinchgate/pinchgate/internal/boot"
	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/internal/refusal"
)

// What ends an attempt before anything is sent, to be waited out.
var (
	errProbeFirst       = errors.New("PinchTab must be probed before this call")
	errInstanceStarting = errors.New("the profile's instance is starting")
)

const (
	maxRereads = 2
	// noticeable is the wait from which a call counts as held, not just preceded by a probe.
	noticeable = 100 * time.Millisecond
)

// retries bounds each way of trying again. Waits are bounded by time.
type retries struct {
	probed, held, last bool
	newToken, started  bool
	rereads, newTabs   int
	// asked is when the step first waited for a person.
	asked time.Time
}

// await returns nil if the step is to be tried again, and otherwise the error to answer with.
func (s *step) await(ctx context.Context, err error) error {
	fault := pinchtab.FaultOf(err)
	if fault == pinchtab.TabGone && s.replaceBlankTab(ctx) {
		return nil
	}
	if fault == pinchtab.TabGone && s.call.Tab != "" && (!s.call.Route.NamesInstance() || s.gate.tabs.Notes(s.call.Tab).Instance == s.instance) {
		s.loseTab(ctx, s.agent.Name, s.call.Tab)
	}
	if s.ran || ctx.Err() != nil {
		return s.explain(ctx, err)
	}
	if pending, ok := errors.AsType[*pendingApproval](err); ok {
		return s.awaitPerson(ctx, pending)
	}
	if errors.Is(err, errProbeFirst) {
		s.retries.probed = true
		return s.hold(ctx, boot.Browser, fault)
	}
	switch r := &s.retries; {
	case fault == pinchtab.TabGone && s.implicit && s.given.Route.Op != pinchtab.OpNavigate && s.given.Changes():
		return noCurrentTab() // it was meant for the lost tab, and must not land on another
	case fault == pinchtab.TabGone && s.implicit && r.newTabs < maxRereads:
		r.newTabs++
	case fault == pinchtab.Unauthorized && !r.newToken && s.gate.findNewToken(s.client):
		r.newToken = true
	case r.last:
		return s.explain(ctx, err)
	case fault == pinchtab.Cut && r.rereads < maxRereads:
		r.rereads++ // nothing has run: it was a read, or a look-up
		fallthrough
	case fault == pinchtab.Down, fault == pinchtab.Booting, fault == pinchtab.NoInstance, errors.Is(err, errInstanceStarting):
		s.gate.boot.Shake()
		if err := s.hold(ctx, s.need(), fault); err != nil {
			return err
		}
	default:
		return s.explain(ctx, err)
	}
	s.line.Retries++
	return nil
}

// need keeps the prober from launching a default browser for a call that wants none, or another.
func (s *step) need() boot.Need {
	route := s.given.Route
	if wanted, _ := s.wantedProfile(); wanted.Name != "" || wanted.InstanceID != "" || !route.NeedsTab() && !route.Is(pinchtab.OnBrowser) {
		return boot.Server
	}
	return boot.Browser
}

// deadline is when a wait of at most limit must end. All the waits of a request share it.
func (s *step) deadline(limit time.Duration) time.Time { return s.start.Add(limit - s.waitedBefore) }

func (s *step) hold(ctx context.Context, need boot.Need, met pinchtab.Fault) error {
	held, cancel := context.WithDeadline(ctx, s.deadline(s.cfg.Upstream.BootWait))
	defer cancel()
	began := time.Now()
	state, err := s.gate.boot.Wait(held, need)
	waited := time.Since(began)
	if s.waited += waited; waited >= noticeable && !s.retries.held {
		s.retries.held = true
		s.gate.metrics.Holds.Inc()
	}
	switch {
	case ctx.Err() != nil:
		return s.explain(ctx, err)
	case errors.Is(err, boot.ErrFull):
		e := refusal.New(refusal.UpstreamNotReady, "%v", err).WithHint("Try again shortly.")
		e.RetryAfter = time.Second
		return e
	case err != nil && met == pinchtab.Down && state != boot.Starting:
		return s.notUp(boot.Down) // no probe may have run since
	case err != nil:
		return s.notUp(state)
	}
	// For a fault that will not pass, one more try fetches PinchTab's own words.
	s.retries.last = state == boot.Broken || state == boot.Idle && need == boot.Browser
	return nil
}

func (s *step) notUp(state boot.State) error {
	up := s.cfg.Upstream
	e := refusal.New(refusal.UpstreamNotReady, "PinchTab at %s was not ready after %s; if it stays so, check its browser with `pinchtab doctor` and start it again with `pinchtab server`", s.upstreamURL, up.BootWait)
	if state == boot.Down {
		e = refusal.New(refusal.UpstreamUnreachable, "PinchTab at %s could not be reached for %s; start it with `pinchtab server`", s.upstreamURL, up.BootWait)
	}
	e.RetryAfter = time.Second
	return e.WithHint("Nothing was done. Try again later.").WithRemedy("Start PinchTab, or set upstream.url to its address.")
}

// explain gives a final error as a refusal, or as a *Failure with PinchTab's own answer.
func (s *step) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	e, isRefusal := errors.AsType[*refusal.Error](err)
	_, answered := errors.AsType[*pinchtab.Failure](err)
	_, unreadable := errors.AsType[*pinchtab.UnreadableError](err)
	switch {
	case isRefusal:
		e = new(*e)
	case ctx.Err() != nil:
		e = refusal.New(refusal.ClientGone, "the caller hung up")
	case pinchtab.FaultOf(err) == pinchtab.Unauthorized:
		e = refusal.New(refusal.UpstreamUnauthorized, "PinchTab at %s does not accept the gate's token", s.upstreamURL).
			WithHint("Tell the user.").WithRemedy("Set upstream.token or PINCHTAB_TOKEN to server.token from PinchTab's config.")
	case answered && !s.ran:
		return err
	case answered:
		e = refusal.New(refusal.AddressUnknown, "the gate cannot learn which page the tab now shows: %v", err)
	case errors.Is(err, pinchtab.ErrTooLarge):
		e = refusal.New(refusal.UpstreamUnreadable, "PinchTab's answer is over %d MiB, which is more than the gate can inspect", pinchtab.MaxText>>20).
			WithHint("Ask for less, with a selector or maxChars.")
	case unreadable:
		e = refusal.New(refusal.UpstreamUnreadable, "%v", err).WithRemedy("Check that upstream.url is a PinchTab; `pinchgate doctor` tells.")
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, pinchtab.ErrSilent), errors.Is(err, context.DeadlineExceeded):
		e = refusal.New(refusal.UpstreamTimeout, "PinchTab did not answer in time").WithRemedy("Look at PinchTab's log, or raise upstream.timeout.")
	case errors.Is(err, errInstanceStarting), errors.Is(err, errProbeFirst):
		return s.notUp(boot.Starting)
	default:
		e = refusal.New(refusal.UpstreamUnreachable, "the connection to PinchTab at %s failed: %v", s.upstreamURL, err).WithRemedy("Look at PinchTab's log.")
	}
	if e.Ran = e.Ran || s.ran; s.ran && !s.call.Navigates() {
		e.Hint = "The call reached the browser and may have taken effect, so do not simply repeat it. " + e.Hint
	}
	return e
}
