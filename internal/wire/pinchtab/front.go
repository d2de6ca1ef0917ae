package pinchtab

import (
	"context"
	"net/http"
)

// MayTakeFront reports whether a call may bring a tab to the front of its window. PinchTab
// does that for every picture, and a click or a key lets a page open a popup.
func (c *Call) MayTakeFront() bool {
	switch c.Route.Op {
	case OpTab, OpScreenshot, OpCapture, OpTiming, OpRecordStart, OpScreencast, OpCrawl, OpSolve:
		return true
	case OpAction:
		return !c.Points() && c.Kind() != "fill" && (c.Kind() != "select" || c.Option.Row > 0)
	}
	return c.OpensTab() || c.runsScript() || c.Args.On("dismissBanners")
}

// Headless reports whether a bridge's browser is known to have no window.
func (l *Link) Headless(ctx context.Context) bool {
	status, err := l.Fetch(ctx, Message{Method: http.MethodGet, Target: "/stealth/status"})
	return err == nil && status.Field("headless") == "true"
}
