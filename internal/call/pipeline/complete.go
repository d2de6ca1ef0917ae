package pipeline

import (
	"context"
	"net/http"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// complete makes the follow-up calls that the plan left for later. Each goes through all the stages.
func (s *subcall) complete(ctx context.Context, o outcome) error {
	response := o.result.response
	if wait := o.plan.wait; wait != nil && o.verified.tab != "" {
		waited := s.followUp(ctx, o, wait)
		if waited.err != nil {
			return waited.err
		}
		if waited.response.Field("waited") != "true" {
			response.Status = http.StatusBadRequest
			response.SetJSON(pinchtab.ErrorBody{Code: "bad_wait_for", Error: waited.response.Message()})
		}
	}
	if o.plan.banners && response.OK() {
		s.followUp(ctx, o, bannerDismissal()) // as in PinchTab, a banner that stays fails nothing
	}
	if o.plan.code != nil {
		s.typeCode(ctx, o)
	} else {
		s.typeIfNotFilled(ctx, o)
	}
	if c := o.plan.call; c.Args.Has("fileNames") && response.OK() && o.resolved.settings.Client.Driver == nil {
		response.AddNotice("PinchTab up to 0.15 gives an uploaded file a name of its own, such as upload-0.png.")
	}
	tellOfField(o)
	checkTick(ctx, o)
	awaitChoice(ctx, o)
	checkChoice(ctx, o)
	checkTyping(ctx, o)
	checkScroll(ctx, o)
	defer s.failStep(o)
	switch {
	case o.plan.unlocks:
		return s.fillIfUnlocked(ctx, o)
	case o.plan.submits:
		return s.submit(ctx, o)
	}
	return nil
}

// followUp runs a call in the tab of an attempt that is still under way. It asks no person again.
func (s *subcall) followUp(ctx context.Context, o outcome, call *pinchtab.Call) outcome {
	call.Tab = o.verified.tab
	next := s.derive(call)
	next.parent, next.inherited, next.key = o.resolved.lease, o.permit.grant, s.key
	return next.runDerived(ctx)
}

// bannerDismissal is the most harmless action that can carry the flag.
func bannerDismissal() *pinchtab.Call {
	c := pinchtab.New(http.MethodPost, "/action")
	c.Set("kind", "mouse-move")
	c.SetNumber("x", 0)
	c.SetNumber("y", 0)
	c.SetFlag("waitNav", true)
	c.SetFlag("dismissBanners", true)
	return c
}
