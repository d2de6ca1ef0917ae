// Package pipeline is the one way from an agent to PinchTab and back. A front
// hands Do a RawCall, and cannot leave out a check, the masking or the audit line.
//
// This file takes a call up to the point where PinchTab is needed.
// attempt.go has the stages that follow.
package pipeline

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/approval/card"
	"github.com/pinchgate/pinchgate/internal/browser/egress"
	"github.com/pinchgate/pinchgate/internal/browser/guard"
	"github.com/pinchgate/pinchgate/internal/call/agents"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/call/boot"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/internal/record/marks"
	"github.com/pinchgate/pinchgate/internal/record/metrics"
	"github.com/pinchgate/pinchgate/internal/record/state"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/compat"
	"github.com/pinchgate/pinchgate/internal/wire/connlimit"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/token"
	"github.com/pinchgate/pinchgate/policy"
)

// Settings is what follows from one configuration. A reload replaces it whole.
type Settings struct {
	Config      *config.Config
	UpstreamURL string
	Client      *pinchtab.Client
	Agents      *agents.Registry
	Vault       *secrets.Vault
	Directions  approval.Directions
	// Blocked reports whether the egress listener keeps a host from loading. It is nil without one.
	Blocked func(policy.Target) bool
	// AddressRefusal tells why it has lately refused the address of a host that the lists allow. It is nil without one.
	AddressRefusal func(policy.Target) (policy.Decision, bool)
}

// Pipeline is safe for concurrent use once its fields are set.
type Pipeline struct {
	// Settings returns those now in force.
	Settings  func() *Settings
	Store     *state.Store
	Tabs      *tabs.Registry
	Marks     *marks.Registry
	Sessions  *agents.Sessions
	Boot      *boot.Waiter
	Approvals *approval.Queue
	// Asked is told of each new card that a person should be called to.
	Asked  func(approval.Card)
	Camera card.Camera
	// HandedOver is told of each handoff that an agent begins.
	HandedOver func(agent, tab string)
	// Guard and Requests are nil unless the gate has launched the browsers.
	Requests *attribution.Tracker
	Guard    *guard.Guard
	Audit    *audit.Log
	Metrics  *metrics.Metrics
	Memory   *budget.Budget
	Log      *zap.SugaredLogger

	// TooOld reports whether PinchTab lacks what an action on a ref needs.
	TooOld func() bool
	// RenewToken reloads the settings if PinchTab has written a new token. stranger says that an unknown caller prompts it.
	RenewToken func(stranger bool)
	// StartProfile starts a browser profile, unless it is on its way. It is nil if the gate does not run PinchTab.
	StartProfile func(ctx context.Context, name string) (started bool, err error)
	// Egress is nil without the egress listener.
	Egress *egress.Proxy
	// FilesDir is where PinchTab saves files. It is empty if the gate does not run PinchTab.
	FilesDir string
	// Downloads is the folder beneath which a launched browser saves downloads. It is empty if it saves none.
	Downloads string

	inFlight inFlight
	// shown is the tab that was last brought to the front.
	shown atomic.Pointer[string]
}

// RawCall is a call before it is decoded, in the terms of PinchTab's HTTP API.
type RawCall struct {
	// Token alone says who the caller is. Scope tells apart one agent's current tabs.
	Token, Scope string
	// Client, Traceparent and Tool are for the audit log.
	Client, Traceparent, Tool string
	// OnApproval, if set, is told of each approval that the call begins to wait for. It must not block.
	OnApproval func(id string)
	// AwaitsPage asks for the answer only once the page has done what the call set off. It needs Drives.
	AwaitsPage bool
	// Followed is set for an action after which the caller has lined up others.
	Followed bool
	// WaitsEnd, if set, ends every wait for a person or for PinchTab's start.
	WaitsEnd time.Time
	// Invalid, if set, is why the front could not make a call of what it was sent. It is answered and recorded as any refusal.
	Invalid error
	// Path is still escaped.
	Method, Path, Query string
	Header              http.Header
	// HeaderSize and BodySize say how much memory to set aside before Body is called. BodySize is -1 if unknown.
	HeaderSize, BodySize int
	// Body is called at most once, and only for a known caller and route.
	Body func(*pinchtab.Route) ([]byte, error)
}

// activeCall is a call on its way. Nothing in it decides whether a call may pass.
type activeCall struct {
	*Pipeline
	RawCall
	id     string
	start  time.Time
	caller caller
	// cancel ends the call with a cause, which becomes its answer.
	cancel context.CancelCauseFunc
	// account pays for what the call buffers, and cost is the part that it needs to the end.
	account *budget.Account
	cost    int
	// rewriter translates for the caller's client, and lists what it has done.
	rewriter *compat.Rewriter
	decoded  compat.Decoded

	subcalls int
	// waited and upstream are the parts of the call's time that were not the gate's own work.
	waited, upstream time.Duration
}

// Do carries out a call and calls reply once, with PinchTab's answer or a
// refusal. The call counts as in flight until reply returns. A streamed answer
// must be read within reply, whose context ends if the agent is stopped.
func (p *Pipeline) Do(ctx context.Context, given RawCall, reply func(context.Context, *pinchtab.Response)) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &activeCall{Pipeline: p, RawCall: given, id: token.Random(8), start: time.Now(), cancel: cancel}

	var out outcome
	agent, err := r.identify()
	if err == nil {
		err = agent.Enter()
	}
	if out.err = err; err == nil {
		defer agent.Leave()
		connlimit.Protect(ctx)
		r.account = p.Memory.Open(agent.Name)
		defer r.account.Close()
		p.inFlight.add(r)
		defer p.inFlight.remove(r)
		out = r.handle(ctx)
	}
	r.respond(ctx, out, reply)
}

func (r *activeCall) handle(ctx context.Context) outcome {
	// From here on a stop finds the call in flight, so this check cannot miss one.
	settings, agent, err := r.entitled(r.caller)
	if err != nil {
		return outcome{permit: r.nameRefused(), err: err}
	} else if r.Invalid != nil {
		return outcome{err: r.Invalid}
	}
	early, err := r.decode(ctx, agent)
	if err == nil {
		early, err = r.precheck(settings, agent)
	}
	if err == nil {
		r.decoded.Call.AwaitsPage, r.decoded.Call.Followed = r.AwaitsPage, r.Followed
		err = r.loadFiles(ctx, settings.Config.UploadDir, r.decoded.Call)
	}
	if err != nil {
		return outcome{permit: early, err: err}
	}

	var out outcome
	switch call := r.decoded.Call; {
	case call.Steps != nil:
		return r.runBatch(ctx, agent, call)
	case isSessionCall(call):
		out = r.own().answerSession(early)
	case call.Route.Op == pinchtab.OpWait:
		out = r.runWait(ctx, call)
	default:
		out = r.own().run(ctx)
	}
	if out.permit.facts.Agent == "" {
		out.permit = early
	}
	return out
}

// AnswersProbe reports whether GET /health is answered without a token, and counts that use.
func (p *Pipeline) AnswersProbe() bool {
	on := p.Settings().Agents.Compat.Allows(compat.AnonymousHealth)
	if on {
		p.Metrics.Translations.WithLabelValues(compat.AnonymousHealth).Inc()
	}
	return on
}
