package mcp

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/policy"
)

// PinchTab reads no frame of another site, and waits for a text in no frame at all. The gate's own listing has their text.

const textPollPause = 300 * time.Millisecond

// hasWholeText reports whether the gate has listed the page, with all of its text.
func (p page) hasWholeText() bool { return p.By == "gate" && len(p.Nodes) > 0 && !p.Nodes[0].Truncated }

// relist takes a snapshot that the model is not shown.
func (c *call) relist(ctx context.Context) (page, error) {
	p, u, err := c.takeSnapshot(ctx, c.session.view.all)
	c.session.view.unseen = u.changed() || err != nil
	return p, err
}

// foreignText is that of the frames of other sites.
func (c *call) foreignText(ctx context.Context) (text string, err error) {
	p, err := c.relist(ctx)
	site := policy.ParseLocation(p.URL).Host
	for _, n := range p.Nodes {
		if frame := policy.ParseLocation(n.FrameURL); n.Role == documentRole && frame.Web() && !policy.SameSite(frame.Host, site) {
			text += "\n" + n.Text
		}
	}
	return text, err
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// awaitText reports whether a text has come to the page or its frames, or has gone from them all.
func (c *call) awaitText(ctx context.Context, text string, gone bool, limit time.Duration) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		p, err := c.relist(ctx)
		if err != nil {
			return false, err
		}
		// What could not be read may still hold the text.
		shown := gone && p.Truncated || slices.ContainsFunc(p.Nodes, func(n node) bool {
			return strings.Contains(singleSpaced(n.Text), singleSpaced(text)) || gone && n.Truncated
		})
		if shown != gone || time.Now().After(deadline) {
			return shown != gone, nil
		}
		if err := pause(ctx, textPollPause); err != nil {
			return false, err
		}
	}
}

// awaitGone goes by the text that read gives.
func (c *call) awaitGone(ctx context.Context, text string, deadline time.Time) (bool, error) {
	for {
		shown, err := c.text(ctx, "", maxComparedText)
		if gone := !strings.Contains(singleSpaced(shown), singleSpaced(text)); err != nil || gone || time.Now().After(deadline) {
			return gone, err
		}
		if err := pause(ctx, textPollPause); err != nil {
			return false, err
		}
	}
}
