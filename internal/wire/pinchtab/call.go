package pinchtab

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pinchgate/pinchgate/policy"
)

// Call is what an agent asks for, parsed. Policy judges it and Message is built from it, so
// nothing reaches PinchTab that was not judged.
type Call struct {
	Route *Route
	// Tab, Instance and ID are the tab, the instance and the other wildcard of the path.
	Tab, Instance, ID string
	// StrayTab is a tab id given where PinchTab does not look for it.
	StrayTab string
	// Profile is a profile that the caller asked for.
	Profile string
	// Owner is the name under which the caller holds PinchTab's tab lock.
	Owner string
	// Args are the route's fields. Extra are the others, which are not sent.
	Args, Extra Args
	// Steps are the actions of a batch, and Batch leads back from each of them.
	Steps []*Call
	Batch *Call
	// Followed is set for an action after which the caller has lined up others.
	Followed bool
	// AwaitsPage asks for the answer only once the page has done what the call set off. It takes a Driver.
	AwaitsPage bool
	// ShowsFrame, if set, tells a Driver which frames it may list, by their addresses.
	ShowsFrame func(address string) bool
	// Frame has a Driver look for the call's form field in that frame.
	Frame string
	// Option is set if a select means an option whose value an earlier one has too.
	Option OptionPlace
	// OfChooser has a Driver give the address of the document that has opened a file chooser.
	OfChooser bool
	// ChooserAt is that address as policy has judged it. A Driver gives the files to no other frame's chooser.
	ChooserAt string
	// HasSecret keeps a Driver from typing into a frame by keys, which the page around it could catch.
	HasSecret bool

	passed       Args
	destinations []policy.Target
}

// New starts a call to a route of the table.
func New(method, pattern string) *Call {
	return &Call{Route: routes[routeKey{method, pattern}]}
}

// Clone returns a copy whose fields can be changed.
func (c *Call) Clone() *Call {
	clone := *c
	clone.Args = slices.Clone(c.Args)
	return &clone
}

// WithSteps returns the call, followed by its steps if it is a batch.
func (c *Call) WithSteps() []*Call { return append([]*Call{c}, c.Steps...) }

// Reroute turns the call into one to another route, with the fields that it shares.
func (c *Call) Reroute(method, pattern string) {
	c.Route = routes[routeKey{method, pattern}]
	c.Args = slices.DeleteFunc(c.Args, func(arg Arg) bool { return !c.Route.has(arg.Name) })
}

// Set gives a text field a value. It reports false if the route has no such field.
func (c *Call) Set(name, text string) bool { return c.set(Arg{Name: name, Text: text}) }

// SetNumber is Set for a number.
func (c *Call) SetNumber(name string, number int) bool {
	return c.set(Arg{Name: name, Text: strconv.Itoa(number), literal: true})
}

// SetFlag is Set for a boolean.
func (c *Call) SetFlag(name string, on bool) bool {
	return c.set(Arg{Name: name, Text: strconv.FormatBool(on), literal: true})
}

func (c *Call) set(arg Arg) bool {
	if !c.Route.has(arg.Name) {
		return false
	}
	c.Args.put(arg)
	return true
}

// Settle sends on the extra fields that pass lists, and returns the names of
// those that it drops. A field that the gate judges on any route never passes.
func (c *Call) Settle(pass []string) (dropped []string) {
	for _, arg := range c.Extra {
		if slices.Contains(pass, arg.Name) && !KnownField(arg.Name) {
			c.passed = append(c.passed, arg)
		} else {
			dropped = append(dropped, arg.Name)
			if arg.Text == "" {
				dropped[len(dropped)-1] = "?" // in a query such as ?hunter2 the name is really a value
			}
		}
	}
	if c.StrayTab != "" {
		dropped = append(dropped, "tabId")
	}
	c.Extra, c.StrayTab = nil, ""
	return dropped
}

// KnownField reports whether some route of the table has a field of that name, in any case.
func KnownField(name string) bool {
	same := Arg{Name: name}.is
	for _, route := range routes {
		if slices.ContainsFunc(route.query, same) || slices.ContainsFunc(route.body, same) {
			return true
		}
	}
	return same("tabId")
}

func (c *Call) slot(segment string) *string {
	switch segment {
	case "{tab}":
		return &c.Tab
	case "{instance}":
		return &c.Instance
	case "{id}":
		return &c.ID
	}
	return nil
}

// routedBodyLimit is the largest body in which PinchTab's server looks for a tab id.
const routedBodyLimit = 64 << 10

// Message builds what is sent. A step goes as a batch of one, so that
// PinchTab applies its own gate and words the result.
func (c *Call) Message() Message {
	if c.Batch != nil {
		batch := c.Batch.Clone()
		batch.Tab = c.Tab
		batch.Args.put(Arg{Name: batch.stepsField(), Text: "[" + string(c.body(false)) + "]", literal: true})
		r := batch.Message()
		r.call = c
		return r
	}
	r := Message{Method: c.Route.Method, Target: c.path(), Owner: c.Owner, call: c}
	namesTab := c.Tab != "" && !c.Route.NamesTab()
	tabInBody := namesTab && c.Route.Is(TabInBody)
	if r.Method != http.MethodGet {
		r.Body = c.body(tabInBody)
	}
	if query := c.query(namesTab && (!tabInBody || len(r.Body) > routedBodyLimit)); query != "" {
		r.Target += "?" + query
	}
	return r
}

func (c *Call) path() string {
	if !strings.Contains(c.Route.Pattern, "{") {
		return c.Route.Pattern
	}
	var path strings.Builder
	for _, segment := range c.Route.segments {
		if slot := c.slot(segment); slot != nil {
			segment = *slot
		}
		path.WriteString("/" + segment)
	}
	return path.String()
}

func (c *Call) query(withTab bool) string {
	var pairs []string
	if withTab {
		pairs = append(pairs, "tabId="+c.Tab)
	}
	for _, arg := range c.Args {
		if slices.Contains(c.Route.query, arg.Name) {
			pairs = append(pairs, arg.Name+"="+url.QueryEscape(arg.Text))
		}
	}
	for _, arg := range c.passed {
		if arg.inQuery {
			pairs = append(pairs, url.QueryEscape(arg.Name)+"="+url.QueryEscape(arg.Text))
		}
	}
	return strings.Join(pairs, "&")
}

func (c *Call) body(withTab bool) []byte {
	object := append(make([]byte, 0, 128), '{')
	if withTab {
		object = Arg{Name: "tabId", Text: c.Tab}.appendMember(object)
	}
	for _, arg := range c.Args {
		if slices.Contains(c.Route.body, arg.Name) {
			object = arg.appendMember(object)
		}
	}
	for _, arg := range c.passed {
		if !arg.inQuery {
			object = arg.appendMember(object)
		}
	}
	return append(object, '}')
}
