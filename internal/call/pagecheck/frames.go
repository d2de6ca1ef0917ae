package pagecheck

import (
	"context"
	"errors"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// Frames is what was found of a page's frames.
type Frames struct {
	// Document is the page in which they were looked for, if they were.
	Document pinchtab.Document
	// Addresses are those of the document and its frames.
	Addresses []string
	// Forbidden is a frame that the call would read and the agent may not, or nil.
	Forbidden *policy.Target
}

// Frames looks for a forbidden host's frame, before a call that reads frames along with the page.
// If required, it lists the frames before any other call too.
func (c *Checker) Frames(ctx context.Context, page Page, required bool) (Frames, error) {
	judged := c.Lease.Agent.EnforcesSites() && c.Lease.Call.SpansFrames()
	if page.Target == nil || !judged && !required {
		return Frames{}, nil
	}
	frames, err := c.findFrames(ctx, page)
	if !judged {
		frames.Forbidden = nil
	}
	return frames, err
}

func (c *Checker) findFrames(ctx context.Context, page Page) (Frames, error) {
	doc, err := c.Lease.Tab().Document(ctx)
	var addresses []string
	if err == nil {
		addresses, err = dom.Frames(doc.URL, doc.HTML)
	}
	if errors.Is(err, pinchtab.ErrTooLarge) || errors.Is(err, dom.ErrTooComplex) {
		return Frames{}, refusal.New(refusal.UpstreamUnreadable, "the page is too large for the gate to check its frames").
			WithHint("Read a part of it with /text and a selector, and act by CSS selector.")
	} else if err != nil {
		return Frames{}, err
	}
	frames := Frames{Document: doc, Addresses: append(addresses, doc.URL)}
	for _, address := range addresses {
		// PinchTab sees into a frame only if it is of the page's own site.
		frame := policy.ParseLocation(address)
		if c.Lease.Agent.EnforcesSites() && (c.Blocked == nil || !c.Blocked(frame)) && policy.SameSite(frame.Host, page.Target.Host) && c.Frame(address) != nil {
			frames.Forbidden = &frame
			break
		}
	}
	return frames, nil
}

// Ref refuses a ref into a forbidden frame. PinchTab numbers such nodes, although the agent is not shown them.
func (c *Checker) Ref(ctx context.Context, page Page, ref string) error {
	if page.Target == nil || !c.Lease.Agent.EnforcesSites() {
		return nil
	}
	markup, err := c.Lease.Tab().Markup(ctx, pinchtab.Pin(ref))
	switch {
	case err == nil && (markup.URL == page.Location || policy.ParseLocation(markup.URL).Web()):
		return c.Frame(markup.URL)
	case err != nil && !pinchtab.NoElement(err):
		return err
	}
	// It is gone, or does not tell whose it is: it is no element, or in a frame such as about:srcdoc.
	frames, err := c.findFrames(ctx, page)
	if frames.Forbidden != nil {
		return refusal.New(refusal.ElementChanged, "that number names no element that you may read").WithHint("Take a new snapshot.")
	}
	return err
}

// ForbiddenFrame refuses a call from whose answer a frame cannot be left out.
func ForbiddenFrame(frame policy.Target) error {
	e := refusal.New(refusal.DomainBlocked, "the page has a frame from %s, which is not an allowed domain", frame.Authority()).
		WithHint("Use /snapshot, /text or a plain screenshot instead.").
		WithRemedy("Add it to policy.resourceDomains.")
	e.Rule = "resourceDomains"
	return e
}

// Frame judges the address of one frame.
func (c *Checker) Frame(location string) error {
	agent, frame := c.Lease.Agent, policy.ParseLocation(location)
	if agent.ShowsFrame(location) {
		return nil
	}
	return c.enforce(agent.Policy.Decide(policy.Call{Agent: agent.Name, Page: &frame}))
}

func (c *Checker) checkFrameScope(ctx context.Context, s Sent) error {
	err := c.Frame(s.Response.Field("frame.frameUrl"))
	if err != nil {
		reset := s.Call.Clone()
		reset.Set("target", "main")
		_, _ = c.Lease.Link.Fetch(context.WithoutCancel(ctx), reset.Message()) // reads of the frame are refused in any case
	}
	return err
}
