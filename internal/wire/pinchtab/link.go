package pinchtab

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pinchgate/pinchgate/internal/wire/budget"
)

// Link is the way to PinchTab on behalf of one caller.
type Link struct {
	Client *Client
	// AgentID and RequestID go with every call that does not set its own.
	AgentID, RequestID string
	// Meter, if set, is told of each call.
	Meter interface{ Spend() }
	// Account, if set, pays for the responses that are read whole.
	Account *budget.Account
}

// Driver carries out, in a browser that the gate can reach itself, the calls that PinchTab does badly. It leaves the others to next.
type Driver interface {
	Send(ctx context.Context, c *Call, next Sender) (*Response, error)
}

// Send sends a call once. An answer with a status of 400 or more comes
// back as a *Failure, and no answer as a *TransportError.
func (l *Link) Send(ctx context.Context, r Message) (*Response, error) {
	if r.call == nil {
		return l.send(ctx, r)
	}
	asItIs := func(ctx context.Context, c *Call) (*Response, error) {
		if r.Confirm != nil && r.call.MayOpenPopup() && c.Kind() != "mouse-up" { // a button that is down is let go
			if err := r.Confirm(); err != nil {
				return nil, err
			}
		}
		m := r
		if c != r.call {
			built := c.Message()
			m.Method, m.Target, m.Body = built.Method, built.Target, built.Body
		}
		return l.send(ctx, m)
	}
	toPinchTab := func(ctx context.Context, c *Call) (*Response, error) {
		if c.ClicksElement() {
			return clickOnce(ctx, Tab{Link: l, ID: c.Tab}, c, asItIs)
		}
		if c.Option.Position > 0 {
			return chooseExactly(ctx, Tab{Link: l, ID: c.Tab}, c, asItIs)
		}
		return asItIs(ctx, c.withoutTypos().withLineBreaks())
	}
	if l.Client.Driver == nil {
		return toPinchTab(ctx, r.call)
	}
	response, err := l.Client.Driver.Send(ctx, r.call, toPinchTab)
	if err == nil && response.account == nil && response.Stream == nil {
		if err := l.Account.Take(ctx, budget.Cost(len(response.Body))); err != nil {
			return nil, &TransportError{err}
		}
	}
	return response, err
}

func (l *Link) send(ctx context.Context, r Message) (*Response, error) {
	r.AgentID = l.AgentID
	if r.RequestID == "" {
		r.RequestID = l.RequestID
	}
	if l.Meter != nil {
		l.Meter.Spend()
	}
	res, err := l.Client.Do(ctx, r) //nolint:bodyclose // the Response owns it
	if err != nil {
		return nil, &TransportError{err}
	}
	response := &Response{Status: res.StatusCode, Header: res.Header, Stream: res.Body, Length: res.ContentLength, account: l.Account, ctx: ctx}
	if response.Status < http.StatusBadRequest {
		return response, nil
	}
	if err := response.Buffer(); err != nil {
		return nil, &TransportError{err}
	}
	return nil, &Failure{response}
}

// Fetch is Send with the whole answer read.
func (l *Link) Fetch(ctx context.Context, r Message) (*Response, error) {
	return buffered(l.Send(ctx, r))
}

func buffered(response *Response, err error) (*Response, error) {
	if err != nil {
		return nil, err
	}
	if err := response.Buffer(); err != nil {
		return nil, &TransportError{err}
	}
	return response, nil
}

// UnreadableError is an answer that lacks the shape that the gate knows.
type UnreadableError struct{ Target string }

func (e *UnreadableError) Error() string {
	path, _, _ := strings.Cut(e.Target, "?")
	return fmt.Sprintf("PinchTab's answer to %s has an unknown shape", path)
}

func get[T any](ctx context.Context, l *Link, target string) (T, error) {
	return fetchJSON[T](ctx, l, Message{Method: http.MethodGet, Target: target})
}

func fetchJSON[T any](ctx context.Context, l *Link, r Message) (T, error) {
	var value T
	response, err := l.Fetch(ctx, r)
	if err != nil {
		return value, err
	}
	if json.Unmarshal(response.Body, &value) != nil {
		err = &UnreadableError{r.Target}
	}
	l.Account.Give(max(budget.Cost(len(response.Body))-len(response.Body), 0)) // one copy is left, in value
	return value, err
}

// Health is the answer to /health. Only a server fills in more than Status.
type Health struct {
	Status          string    `json:"status"`
	Mode            string    `json:"mode"`
	Version         string    `json:"version"`
	Instances       int       `json:"instances"`
	DefaultInstance *Instance `json:"defaultInstance"`
	Security        *struct {
		AllowedDomains []string `json:"allowedDomains"`
		IDPIEnabled    bool     `json:"idpiEnabled"`
		Enabled        []string `json:"enabledSensitiveEndpoints"`
	} `json:"security"`
}

// Server reports whether PinchTab runs in server mode, not as a bridge.
func (h Health) Server() bool { return h.Mode == "dashboard" }

// Health asks how PinchTab is. On a bridge that starts the browser.
func (l *Link) Health(ctx context.Context) (Health, error) { return get[Health](ctx, l, "/health") }

// Instance is one browser of a server.
type Instance struct {
	ID          string `json:"id"`
	Status      string `json:"status"`
	ProfileName string `json:"profileName"`
	Port        string `json:"port"`
	Headless    bool   `json:"headless"`
}

// The statuses of an instance that matter to the gate.
const (
	Running  = "running"
	Starting = "starting"
)

// Ports are the instance's own and its Chrome's debugging port, which PinchTab takes next.
func (i Instance) Ports() []int {
	port, err := strconv.Atoi(i.Port)
	if err != nil {
		return nil
	}
	return []int{port, port + 1}
}

// Instances lists a server's instances.
func (l *Link) Instances(ctx context.Context) ([]Instance, error) {
	return get[[]Instance](ctx, l, "/instances")
}

// ListedTab is an entry of a list of tabs.
type ListedTab struct {
	ID         string `json:"id"`
	InstanceID string `json:"instanceId"`
	URL        string `json:"url"`
	Title      string `json:"title"`
}

// AllTabs lists the tabs of every instance of a server, or those of a bridge.
func (l *Link) AllTabs(ctx context.Context) ([]ListedTab, error) {
	listed, err := l.InstanceTabs(ctx, "")
	if Missing(err) {
		return l.Tabs(ctx)
	}
	return listed, err
}

// InstanceTabs lists the tabs of one instance, or of all for "". Blank tabs are left out.
func (l *Link) InstanceTabs(ctx context.Context, instance string) ([]ListedTab, error) {
	if instance != "" {
		instance = "/" + instance
	}
	return get[[]ListedTab](ctx, l, "/instances"+instance+"/tabs?fresh=1")
}

// Tabs lists the tabs of the caller's instance, the current one first. Blank tabs are left out.
func (l *Link) Tabs(ctx context.Context) ([]ListedTab, error) {
	list, err := get[struct{ Tabs []ListedTab }](ctx, l, "/tabs")
	return list.Tabs, err
}

// CurrentTab returns the tab that PinchTab would use for a call that names none.
// /frame is the one route that says so at once, even while a dialog is open.
func (l *Link) CurrentTab(ctx context.Context) (string, error) {
	frame, err := get[struct{ TabID string }](ctx, l, "/frame")
	return frame.TabID, err
}
