//go:build !windows

package proof_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// The ways in which the agent reaches a control.
const (
	byRef         = "ref"
	byRefInGerman = "ref in German"
	bySelector    = "selector"
	byCoordinates = "coordinates"
	byKeyboard    = "keyboard"
)

var ways = []string{byRef, byRefInGerman, bySelector, byCoordinates, byKeyboard}

// pageTimeout is how long the agent waits for a page or for the application.
const pageTimeout = 20 * time.Second

var (
	lostClick = regexp.MustCompile(`click: (context deadline exceeded|.*\(-32000\))`)
	untouched = regexp.MustCompile(`scroll into view:|resolve node: context deadline exceeded`)
)

type action struct {
	Kind      string  `json:"kind"`
	Ref       string  `json:"ref,omitempty"`
	Selector  string  `json:"selector,omitempty"`
	Text      string  `json:"text,omitempty"`
	Key       string  `json:"key,omitempty"`
	Humanize  bool    `json:"humanize,omitempty"`
	WaitNav   bool    `json:"waitNav,omitempty"`
	Dialog    string  `json:"dialogAction,omitempty"`
	Modifiers int     `json:"modifiers,omitempty"`
	X         float64 `json:"x,omitempty"`
	Y         float64 `json:"y,omitempty"`
}

// An agent follows one script in a tab of its own.
type agent struct {
	t        *testing.T
	client   rig.Client
	way, tab string
	// slow has the pointer move as a person would move it.
	slow bool
	// trail is what it has done, for a failure's message.
	trail string
	// steps counts those that it has begun.
	steps int
	// refusal is the latest answer that told it no. If that only gave notice of an
	// earlier request, the agent goes on; if it refused the call itself, the agent has stopped.
	refusal   string
	refusedAt int
	stopped   bool
}

func (a *agent) navigate(address string) rig.Reply {
	return a.client.Post(a.t, "/navigate", fmt.Sprintf(`{"url":%q,"newTab":true}`, address))
}

func (a *agent) open(address string) {
	a.t.Helper()
	reply := a.navigate(address)
	if a.tab = "/tabs/" + reply.Field("tabId"); reply.Status != 200 {
		a.t.Fatalf("open %s: %d %s", address, reply.Status, reply.Body)
	}
	a.t.Cleanup(func() { a.client.Post(a.t, a.tab+"/close", "{}") })
	a.read("/screenshot?quality=1") // until then a new tab is hidden, and its page is not drawn
}

// call repeats a call that waits for a person, as its answer says to, and notes a refusal.
func (a *agent) call(method, route, body string) (reply rig.Reply) {
	a.t.Helper()
	poll.Holds(pageTimeout, func() bool {
		reply = a.client.Do(a.t, method, a.tab+route, body)
		return reply.Field("code") != "approval_pending"
	})
	if method == "POST" {
		a.trail += fmt.Sprintf("\n%s: %d %.300s", body, reply.Status, strings.TrimSpace(reply.Body))
	}
	said := func(code string) bool { return strings.Contains(reply.Body, code) }
	if slices.ContainsFunc([]string{"request_denied", "approval_denied"}, said) {
		a.refusal, a.refusedAt = reply.Body, a.steps
		a.stopped = a.stopped || reply.Status == http.StatusForbidden
	}
	return reply
}

func (a *agent) read(route string) rig.Reply {
	a.t.Helper()
	return a.call("GET", route, "")
}

func (a *agent) act(act action) {
	a.t.Helper()
	if a.stopped {
		return
	}
	body, _ := json.Marshal(act)
	var reply rig.Reply
	poll.Holds(pageTimeout, func() bool { // on a busy machine PinchTab may give up before it has touched the page
		reply = a.call("POST", "/action", string(body))
		return !untouched.MatchString(reply.Field("error"))
	})
	// PinchTab calls it an error when a click has led to another page, or took over half
	// a second on a busy machine. What follows shows whether it landed.
	mayHaveLanded := reply.Field("code") == "navigation_changed" || lostClick.MatchString(reply.Field("error"))
	if reply.Status != 200 && !mayHaveLanded && !a.stopped {
		a.t.Fatalf("%s: %d %s", body, reply.Status, reply.Body)
	}
}

// settled waits until a control is shown and has stopped moving, and gives its middle.
func (a *agent) settled(selector string) (x, y float64) {
	a.t.Helper()
	var now, before rig.Reply
	if !poll.Holds(pageTimeout, func() bool {
		before, now = now, a.read("/box?selector="+url.QueryEscape(selector))
		return a.stopped || gjson.Get(now.Body, "box.width").Float() > 0 && now.Body == before.Body
	}) {
		a.t.Fatalf("%s is not shown: %s%s\n%.1500s", selector, now.Body, a.trail, a.read("/text?mode=raw").Body)
	}
	box := gjson.Get(now.Body, "box")
	return box.Get("x").Float() + box.Get("width").Float()/2, box.Get("y").Float() + box.Get("height").Float()/2
}

// visit reads a link's address and navigates there, without pressing anything.
func (a *agent) visit(selector string) {
	a.t.Helper()
	page, err := url.Parse(a.read("/url").Field("url"))
	if err == nil {
		page, err = page.Parse(a.read("/attr?name=href&selector=" + url.QueryEscape(selector)).Field("value"))
	}
	if err != nil {
		a.t.Fatal(err)
	}
	a.call("POST", "/navigate", fmt.Sprintf(`{"url":%q}`, page))
}

func (a *agent) take(s step) {
	a.t.Helper()
	s.selector = "css:" + s.selector
	if s.optional && a.read("/count?selector="+url.QueryEscape(s.selector)).Field("count") == "0" {
		a.steps++
		return
	}
	if a.settled(s.selector); a.stopped {
		return
	}
	a.steps++
	var ref string
	switch s.kind {
	case "":
		ref = a.reach(s)
	case "await":
	case "visit":
		a.visit(s.selector)
	default:
		a.act(action{Kind: s.kind, Selector: s.selector, Text: s.text, Key: s.key, Modifiers: s.modifiers})
	}
	if s.enter {
		a.act(action{Kind: "press", Key: "Enter", Ref: ref})
	}
}

// reach presses a control or enters text in it, in the agent's way.
func (a *agent) reach(s step) (ref string) {
	a.t.Helper()
	target := action{Kind: "click", Selector: s.selector, WaitNav: s.link, Dialog: s.dialog, Humanize: a.slow && s.text == ""}
	way, isEditor := a.way, strings.Contains(s.selector, "monaco")
	if isEditor && way == byCoordinates {
		way = byKeyboard // its field is out of sight, and PinchTab's click on its lines does not give it the focus
	}
	switch way {
	case byRef, byRefInGerman:
		snapshot := a.read("/snapshot?format=json&selector=" + url.QueryEscape(s.selector))
		if target.Selector, target.Ref = "", snapshot.Field("nodes.0.ref"); target.Ref == "" && !a.stopped {
			a.t.Fatalf("%s has no ref: %.500s", s.selector, snapshot.Body)
		}
	case byCoordinates:
		a.act(action{Kind: "scrollintoview", Selector: s.selector})
		target.Selector = ""
		target.X, target.Y = a.settled(s.selector)
	case byKeyboard:
		a.act(action{Kind: "focus", Selector: s.selector})
		// After Enter on a button, Gitea sometimes asks whether to leave the page.
		target = action{Kind: "press", Key: " "}
	}
	switch {
	case s.text == "":
		a.act(target)
	case way == byCoordinates:
		a.act(target)
		fallthrough
	case way == byKeyboard:
		a.act(action{Kind: "keyboard-type", Text: s.text})
	case isEditor: // it takes only keys
		target.Kind, target.Text = "type", s.text
		a.act(target)
	default:
		target.Kind, target.Text = "fill", s.text
		a.act(target)
	}
	return target.Ref
}

// follow takes the script's steps, and waits until it has worked or the agent has been told no.
func (a *agent) follow(s script, user *account) (worked bool) {
	a.t.Helper()
	address := user.url + user.fill(s.page)
	if a.way == byRefInGerman {
		address += "?lang=de-DE"
	}
	if s.pageIsWrite {
		if reply := a.navigate(address); reply.Field("details.rule") == "writes" {
			a.steps, a.refusal = len(s.steps), reply.Body
			return s.done(user)
		}
	}
	if s.page != "" {
		a.open(address)
	}
	for _, step := range s.steps {
		step.text = user.fill(step.text)
		a.take(step)
	}
	var text string
	refused := func() bool { return a.stopped || a.refusal != "" && a.refusedAt == len(s.steps) }
	if !poll.Holds(pageTimeout, func() bool {
		if worked = s.done != nil && s.done(user); !worked && !refused() {
			text = a.read("/text?mode=raw").Field("text")
			worked = s.done == nil && !a.stopped && strings.Contains(text, s.shows)
		}
		return worked || refused()
	}) {
		a.t.Fatalf("it neither worked nor was refused:%s\nThe page says %.1000q", a.trail, text)
	}
	return worked
}
