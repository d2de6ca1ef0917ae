package pinchtab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	closeTimeout = 5 * time.Second
	// blankWait is what PinchTab gets to look up a site and begin its load.
	blankWait = 5 * time.Second
)

// Blank is the address of a tab that has had no page.
const Blank = "about:blank"

// WithBlankTab opens a tab in an instance, or for "" in the default browser, and closes it after use.
func (l *Link) WithBlankTab(ctx context.Context, instance string, use func(Tab) error) error {
	open := "/tab"
	if instance != "" {
		open = "/instances/" + instance + open
	}
	opened, err := l.Fetch(ctx, Message{Method: http.MethodPost, Target: open, Body: []byte(`{"action":"new"}`)})
	if err != nil {
		return err
	}
	id := opened.Field("tabId")
	if !ValidID(id) {
		return &UnreadableError{Target: open}
	}
	err = use(Tab{Link: l, ID: id})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if _, failure := l.Fetch(ctx, Message{Method: http.MethodPost, Target: "/tabs/" + id + "/close", Body: []byte("{}")}); failure != nil {
		return errors.Join(err, fmt.Errorf("the tab %s is still open: %w", id, failure))
	}
	return err
}

// Show brings the tab to the front.
func (t Tab) Show(ctx context.Context) {
	focus := New(http.MethodPost, "/tab")
	focus.Tab = t.ID
	focus.Set("action", "focus")
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_, _ = t.Link.Fetch(ctx, focus.Message()) // most pages work hidden too
}

// Navigate opens a page in a blank tab, and returns the location at which that ended.
func (t Tab) Navigate(ctx context.Context, page string) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(t.staysBlank(ctx)) }()
	body, _ := json.Marshal(map[string]string{"url": page}) // strings
	answer, err := t.Link.Fetch(ctx, Message{Method: http.MethodPost, Target: "/tabs/" + t.ID + "/navigate", Body: body})
	switch {
	case err == nil:
		return answer.Field("url"), nil
	case errors.Is(context.Cause(ctx), errBlank):
		return Blank, nil
	}
	return "", err
}

var errBlank = errors.New("no page has come")

// staysBlank notices a load that has ended without a page, which PinchTab after 0.15 never answers.
// A tab that still waits for a site tells no ready state.
func (t Tab) staysBlank(ctx context.Context) error {
	for {
		select {
		case <-time.After(blankWait):
		case <-ctx.Done():
			return nil
		}
		if state, err := t.State(ctx); err == nil && state.URL == Blank && state.Load.ReadyState != "" {
			return errBlank
		}
	}
}

// Visit opens a page in a tab of its own, and closes that again.
func (l *Link) Visit(ctx context.Context, instance, page string) error {
	return l.WithBlankTab(ctx, instance, func(tab Tab) error {
		_, err := tab.Navigate(ctx, page)
		return err
	})
}
