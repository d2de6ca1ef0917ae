package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/policy"
)

// subcall is one call to PinchTab: the call's own, or one that the gate makes for it.
type subcall struct {
	*activeCall
	call *pinchtab.Call
	// number counts from 1 the calls that the gate makes. It is 0 for the call's own.
	number int
	// poll marks the repeated reads of a wait.
	poll bool
	// parent is the lease of the call that this one completes, if it is a follow-up.
	parent *tabs.Lease
	// inherited is the approval of the call that this one repeats or completes.
	inherited grant
	// key tells a repeat of the agent's call. A follow-up has that of the call that it completes.
	key approval.Key

	began time.Time
	// waitedBefore is how much of the call's shared deadline was used before it began.
	waitedBefore time.Duration
}

func (r *activeCall) own() *subcall {
	return &subcall{activeCall: r, call: r.decoded.Call, began: r.start}
}

func (r *activeCall) derive(call *pinchtab.Call) *subcall {
	r.subcalls++
	call.Owner = r.decoded.Call.Owner
	return &subcall{activeCall: r, call: call, number: r.subcalls, began: time.Now(), waitedBefore: r.waited}
}

// outcome collects what each stage of an attempt returned. The audit line is built from it.
type outcome struct {
	resolved resolved
	permit   permit
	plan     plan
	intent   intent
	result   result
	verified verified

	// tab is the one that the call ran in, or was meant for.
	tab string
	// reported is what report mode let pass in a check of the page, or in a step.
	reported policy.Decision
	retries  int

	// Either response or err is set.
	response *pinchtab.Response
	err      error
}

// run carries out a subcall. After each wait, for PinchTab or for a person, it
// starts over: the page, the policy and the caller's rights may have changed.
func (s *subcall) run(ctx context.Context) outcome {
	var h history
	held := s.account.Held()
	for {
		out := s.attempt(ctx, h)
		if out.err != nil {
			if out.err = s.retry(ctx, &h, out); out.err == nil {
				s.account.Keep(held)
				continue
			}
		}
		out.retries = h.retries
		return out
	}
}

// attempt sends the call at most once. Each stage gets what the earlier ones returned
// and changes none of it but PinchTab's response. The first error ends the attempt.
func (s *subcall) attempt(ctx context.Context, h history) (o outcome) {
	o.intent = h.intent
	defer func() {
		if unsaved := s.mark(o); unsaved != nil {
			o.response, o.err = nil, unsaved
		}
		o.resolved.lease.Release()
		o.tab, o.reported = cmp.Or(o.verified.tab, o.resolved.tab()), o.resolved.checker.Reported()
		if o.err != nil {
			o.result.response.Close()
		}
	}()
	if o.resolved, o.err = s.acquire(ctx, h.probed); o.err != nil {
		return o
	}
	ctx, watch := s.watch(ctx, o.resolved)
	defer func() { o.err = watch.Close(o.err) }()
	if o.response, o.err = s.join(ctx, o.resolved, watch); o.response != nil || o.err != nil {
		return o
	}
	if o.resolved, o.err = s.resolve(ctx, o.resolved); o.err != nil {
		o.permit = o.resolved.refused(o.err)
		return o
	}
	if o.permit, o.err = s.authorize(ctx, o.resolved, h); o.err != nil {
		return o
	}
	if o.plan, o.err = s.prepare(ctx, o.resolved); o.err != nil {
		return o
	}
	if o.intent, o.err = s.recordIntent(o); o.err != nil {
		return o
	}
	defer s.tellGuard(watch, o.resolved, o.permit)()
	if o.result, o.err = s.send(ctx, o.resolved, o.permit, o.plan); o.err != nil {
		return o
	}
	// The tabs that the call has opened are checked even if its request was not sent.
	unsent := s.awaitRequests(ctx, watch, o.result)
	o.verified, o.err = s.verify(ctx, o.resolved, o.plan, o.result)
	if o.err = cmp.Or(unsent, o.err); o.err != nil {
		return o
	}
	if o.err = s.complete(ctx, o); o.err != nil {
		return o
	}
	o.response, o.err = s.filter(ctx, o)
	return o
}

// runDerived runs a call that the gate has made, reads its answer whole and puts it on the record.
func (s *subcall) runDerived(ctx context.Context) outcome {
	held := s.account.Held()
	out := s.run(ctx)
	if out.err == nil {
		if err := out.response.Buffer(); err != nil {
			out.response, out.err = nil, s.explain(ctx, out, &pinchtab.TransportError{Err: err})
		}
	}
	if out.err == nil && !s.poll {
		held += budget.Cost(len(out.response.Body))
	}
	s.account.Keep(held) // the look-ups are garbage now
	// A wait's own line stands for its polls, unless they run a script.
	if !s.poll || out.intent.recorded {
		s.recordResult(out)
	}
	return out
}
