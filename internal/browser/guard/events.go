package guard

import (
	"cmp"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/record/audit"
	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/internal/wire/termsafe"
	"github.com/pinchgate/pinchgate/internal/wire/webrequest"
	"github.com/pinchgate/pinchgate/policy"
)

// A Stage is how far a request has come.
type Stage int

// A request may be Held, and is then Sent or Refused. One that was Sent ends in one of the last three.
const (
	Held Stage = iota
	Refused
	// Sent means that it was let go.
	Sent
	Answered
	// Unanswered means that it may have reached the site, and Unsent that it did not.
	Unanswered
	Unsent
)

// A Cause is why a request that could have been sent was not. It completes "was not sent, because".
type Cause string

// The causes.
const (
	Abandoned    Cause = "the page had given it up"
	Expired      Cause = "nobody approved it in time"
	Repeated     Cause = "the page has asked to send the very same again"
	AlreadySent  Cause = "the very same has just been sent"
	Crowded      Cause = "too many requests wait for approval"
	NewOwner     Cause = "its tab has another owner"
	Cancelled    Cause = "the agent cancelled its call"
	ShuttingDown Cause = "the gate is shutting down"
	BrowserGone  Cause = "its browser has stopped"
	Unreachable  Cause = "the site could not be reached"
	Unrecorded   Cause = "the audit log could not take it"
)

// An Event tells of a write, or of another request that is not simply sent.
type Event struct {
	Request
	Stage   Stage
	Verdict Verdict
	// Cause is set for Unsent, and for Refused unless the verdict refuses.
	Cause Cause
	// Status is the site's answer. It is 0 for a WebSocket.
	Status int
}

// Refusal says why the request was not sent.
func (e Event) Refusal() *refusal.Error {
	if e.Cause == "" {
		return refusal.From(e.Verdict.Decision)
	}
	codes := map[Cause]string{BrowserGone: refusal.GuardUnavailable, Unreachable: refusal.RequestFailed, Unrecorded: refusal.AuditUnavailable}
	refused := refusal.New(cmp.Or(codes[e.Cause], refusal.RequestDenied), "%s was not sent, because %s", e.Request, e.Cause)
	refused.Rule = e.Verdict.Rule
	return refused
}

// Origin is what seems to have led to a request, for its audit line.
type Origin struct {
	CallID, Op, Kind, Role, Name, ApprovalID string
	Step                                     int
	// Controls tell what in the request was typed, which stays out of the log.
	Controls []webrequest.Control
}

// An Observer learns what the guard sees and does, in order for each browser. It has no say, and must not block or call the Guard.
type Observer interface {
	Request(Event) Origin
	// Tab tells of a new tab, with the one that opened it or "". Closed tells of its end.
	Tab(id, opener string, in devtools.Browser)
	Closed(id string)
	// Session tells of the one with a tab's page, or with a frame that has a process of its own.
	Session(tab string, top bool, session devtools.Session)
	// Page passes on the events of those sessions, and of downloads, whose progress comes with no tab.
	// An empty Fetch.requestPaused says that the request for a new document has been judged.
	Page(tab string, e devtools.Event)
}

// emit tells the observer and writes the audit line.
func (b *browser) emit(r *paused, e Event) error {
	const maxPath = 300
	e.Request, e.Verdict = r.Request, r.verdict
	o := b.guard.opts
	origin, masked := o.Observer.Request(e), r.Masked(o.Settings().Mask)
	line := audit.Record{
		Event: audit.Request, Agent: r.verdict.Agent, Tab: r.Tab, Host: masked.Target.Authority(), Path: termsafe.Shorten(masked.LoggedPath(), maxPath),
		Request: new(masked.Summary()), QueryLength: r.queryLength, Verdict: r.verdict.Verdict, Code: r.verdict.Code, Rule: r.verdict.Rule,
		RequestID: origin.CallID, Step: origin.Step, Op: origin.Op, Kind: origin.Kind, Role: origin.Role, Name: origin.Name, ApprovalID: origin.ApprovalID,
	}
	if e.Stage <= Sent {
		line.Request = new(masked.SummaryWith(origin.Controls))
	}
	switch e.Stage {
	case Held:
	case Refused:
		if line.Verdict, line.Code, line.Note = policy.Deny, e.Refusal().Code, string(e.Cause); r.verdict.Verdict == policy.Ask {
			line.Note = cmp.Or(line.Note, "not approved")
		}
	case Sent:
		if r.verdict.Verdict == policy.Ask {
			line.Verdict, line.Code = policy.Allow, ""
		}
		line.Note = noteOn(r.verdict.Grants)
	default:
		if e.Stage == Answered && e.Status == 0 {
			return nil // a socket has no answer to record
		}
		line.Event, line.Verdict, line.Code, line.Status = audit.Response, "", "", e.Status
		line.Note = map[Stage]string{Unanswered: audit.NoAnswer, Unsent: audit.NeverSent + ", because " + string(e.Cause)}[e.Stage]
	}
	return o.Audit(&line)
}

// noteOn says why a request passed without a card of its own.
func noteOn(grants approval.Grants) (note string) {
	for _, g := range grants {
		switch {
		case g.Scope.Words != nil:
			note = audit.WordsApproved
		case g.Permanent():
			note = audit.AllowedAlways
		case g.Uses == 0:
			note = audit.AllowedForAnHour
		}
	}
	return note
}
