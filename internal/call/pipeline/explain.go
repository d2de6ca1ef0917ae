package pipeline

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/pinchgate/pinchgate/internal/call/boot"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

// explain gives a final error as a refusal, or as a *Failure with PinchTab's own answer.
func (r *activeCall) explain(ctx context.Context, o outcome, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	settings, ran := r.Settings(), o.result.ran
	e := refusal.As(err)
	_, answered := errors.AsType[*pinchtab.Failure](err)
	_, unreadable := errors.AsType[*pinchtab.UnreadableError](err)
	dialog, dialogOpen := errors.AsType[*pinchtab.DialogError](err)
	switch {
	case e != nil:
		e = new(*e)
	case dialogOpen && o.resolved.lease != nil:
		if e = r.dialogOpen(o.resolved, dialog.State); ran && o.plan.call.Navigates() && dialog.State.Dialog.Type != "beforeunload" {
			e.Reason = "the navigation has begun, and may go on, but " + e.Reason
		}
	case ctx.Err() != nil, errors.Is(err, context.Canceled):
		e = refusal.New(refusal.ClientGone, "the caller hung up")
	case pinchtab.FaultOf(err) == pinchtab.Unauthorized:
		e = refusal.New(refusal.UpstreamUnauthorized, "PinchTab at %s does not accept the gate's token", settings.UpstreamURL).
			WithHint("Tell the user.").WithRemedy("Set upstream.token or PINCHTAB_TOKEN to server.token from PinchTab's config.")
	case answered && !ran:
		return err
	case answered:
		e = refusal.New(refusal.AddressUnknown, "the gate cannot learn which page the tab now shows: %v", err)
	case errors.Is(err, pinchtab.ErrTooLarge):
		e = refusal.New(refusal.UpstreamUnreadable, "PinchTab's answer is over %d MiB, which is more than the gate can inspect", pinchtab.MaxText>>20).
			WithHint("Ask for less, with a selector or maxChars.")
	case errors.Is(err, budget.ErrExhausted):
		e = refusal.New(refusal.RateLimited, "%v", budget.ErrExhausted).
			WithHint("Read or close your open responses, and make fewer large calls at once.").WithRetry(time.Second)
	case unreadable:
		e = refusal.New(refusal.UpstreamUnreadable, "%v", err).WithRemedy("Check that upstream.url is a PinchTab; `pinchgate doctor` tells.")
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, pinchtab.ErrSilent), errors.Is(err, context.DeadlineExceeded):
		e = refusal.New(refusal.UpstreamTimeout, "PinchTab did not answer in time").WithRemedy("Look at PinchTab's log, or raise upstream.timeout.")
	case errors.Is(err, errReloaded):
		e = refusal.New(refusal.UpstreamNotReady, "the gate's configuration keeps changing").WithHint("Try again shortly.").WithRetry(time.Second)
	case errors.Is(err, tabs.ErrInstanceStarting), errors.Is(err, tabs.ErrProbeFirst):
		return notUp(settings, boot.Starting)
	default:
		e = refusal.New(refusal.UpstreamUnreachable, "the connection to PinchTab at %s failed: %v", settings.UpstreamURL, err).WithRemedy("Look at PinchTab's log.")
	}
	if e.Ran && (e.Code == refusal.RequestDenied || e.Code == refusal.ApprovalDenied) {
		e.Hint += " If the page goes on waiting for it, reload before you do anything else there."
	}
	// A refusal that knows that the call ran has a hint to match.
	warns := ran && !e.Ran && !o.plan.call.Navigates()
	if e.Ran = e.Ran || ran; warns {
		if e.Status() >= http.StatusInternalServerError {
			e.Hint = "Look at the page first." // the usual hint is to try again
		}
		e.Hint, e.RetryAfter = pinchtab.MayHaveRun+" "+e.Hint, 0
	}
	return e
}

func notUp(settings *Settings, state boot.State) error {
	url, wait := settings.UpstreamURL, settings.Config.Upstream.BootWait
	e := refusal.New(refusal.UpstreamNotReady, "PinchTab at %s was not ready after %s; if it stays so, check its browser with `pinchtab doctor` and start it again with `pinchtab server`", url, wait)
	if state == boot.Down {
		e = refusal.New(refusal.UpstreamUnreachable, "PinchTab at %s could not be reached for %s; start it with `pinchtab server`", url, wait)
	}
	return e.WithHint("Nothing was done. Try again later.").WithRemedy("Start PinchTab, or set upstream.url to its address.").WithRetry(time.Second)
}
