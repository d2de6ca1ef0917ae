package pinchtab

import (
	"slices"
	"strings"

	"github.com/pinchgate/pinchgate/policy"
)

// Scene is what is known of the place where a call would act.
type Scene struct {
	// Page is the tab's address and Frame that of the target's frame, if it is in one.
	Page, Frame *policy.Target
	// Element is the target, if it is known to be the one that the agent named.
	Element *policy.Element
	// Field is set when the target is known to take text.
	Field bool
}

// Facts describes a checked call to policy, by its effects.
func (c *Call) Facts(agent string, scene Scene) policy.Call {
	facts := policy.Call{Agent: agent, Needs: c.needs(), Destinations: c.destinations, Acts: c.acts(scene)}
	if scene.Frame != nil { // what is done there is done on its site too
		for _, act := range facts.Acts {
			act.Site = scene.Frame
			facts.Acts = append(facts.Acts, act)
		}
	}
	facts.Wordless, facts.AnyPage = c.wordless(), c.reachesAnyPage(scene.Field)
	if c.OnPage() {
		facts.Page = scene.Page
	}
	return facts
}

// EarlyFacts are the Facts that need no look-up. Whether a typed space could press a button is left for later too.
func (c *Call) EarlyFacts(agent string) policy.Call {
	facts := c.Facts(agent, Scene{Field: true})
	facts.Early = true
	return facts
}

func (c *Call) needs() policy.Switch {
	needs := c.Route.Needs
	add := func(s policy.Switch, wanted bool) {
		if wanted {
			needs |= s
		}
	}
	add(policy.AllowEvaluate, c.runsScript())
	add(policy.AllowFileWrites, c.WritesFile())
	add(policy.AllowClipboard, c.usesClipboard())
	add(policy.AllowCookies, c.Route.Op == OpHeaders && c.setsCredentials())
	add(policy.AllowNetworkSecrets, c.showsNetworkSecrets())
	// In a fingerprint, "browser" is only the name to pose as.
	add(policy.AllowManage, c.Args.Text("browser") != "" && c.Route.Op != OpFingerprint)
	return needs
}

func (c *Call) runsScript() bool {
	return c.Route.Op == OpEvaluate || c.Route.Op == OpWait && c.Args.Text("fn") != ""
}

// WritesFile reports whether the call leaves a file of the caller's choosing on PinchTab's machine.
func (c *Call) WritesFile() bool {
	output := c.Args.Text("output")
	if c.Route.Op == OpCapture {
		return output != "inline" && output != "raw"
	}
	return c.Route.Op == OpNetworkRecord || strings.EqualFold(strings.TrimSpace(output), "file")
}

var credentialHeaders = []string{"cookie", "cookie2", "authorization", "proxy-authorization"}

func (c *Call) setsCredentials() bool {
	var headers map[string]string
	if c.Args.decode("headers", &headers) != nil {
		return true
	}
	for name := range headers {
		if slices.Contains(credentialHeaders, fold(strings.TrimSpace(name))) {
			return true
		}
	}
	return false
}

func (c *Call) showsNetworkSecrets() bool {
	switch c.Route.Op {
	case OpNetworkDetail, OpNetworkExport, OpNetworkRecord:
		return c.Args.On("body") || c.Args.Text("redact") != "" && !c.Args.On("redact")
	}
	return false
}

// ReadsLogs reports whether the call tells what a tab has printed or sent.
func (c *Call) ReadsLogs() bool {
	switch c.Route.Op {
	case OpConsole, OpErrors, OpNetwork, OpNetworkDetail, OpNetworkExport, OpNetworkRecord:
		return true
	}
	return c.Route.Is(Events)
}

// Changes reports whether the call has an effect, and so must not be repeated.
func (c *Call) Changes() bool {
	return c.Route.Is(Changes) || c.runsScript() || c.WritesFile()
}

// OnPage reports whether the call reads or drives the page that its tab shows.
func (c *Call) OnPage() bool {
	switch c.Route.Op {
	case OpDialog:
		return c.Args.Text("action") != "dismiss"
	case OpWait:
		return !c.Args.Has("ms") || c.runsScript()
	}
	return c.Route.Is(OnPage)
}

// OpensTab reports whether the call asks for a new tab.
func (c *Call) OpensTab() bool {
	switch c.Route.Op {
	case OpTabOpen:
		return true
	case OpTab:
		return c.Args.Text("action") == "new"
	case OpNavigate:
		return !c.Route.NamesTab() && (c.Tab == "" || c.Args.On("newTab"))
	}
	return false
}

// Navigates reports whether the answer tells where a tab has gone.
func (c *Call) Navigates() bool {
	switch c.Route.Op {
	case OpNavigate, OpBack, OpForward, OpReload:
		return true
	}
	return c.OpensTab()
}

// SpansFrames reports whether the call reads or searches the page's frames along with the page.
func (c *Call) SpansFrames() bool {
	return c.Renumbers() || c.Route.Op == OpFind || c.Semantic() || c.Route.Op == OpText && c.Selector() == "" && !c.Args.Has("frameId")
}

// Renumbers reports whether the call replaces the tab's refs.
func (c *Call) Renumbers() bool {
	switch c.Route.Op {
	case OpSnapshot, OpCapture:
		return true
	case OpAnnotate:
		return !c.Args.On("clear")
	case OpScreenshot:
		return c.Args.On("annotate")
	}
	return false
}

func (c *Call) acts(scene Scene) []policy.Act {
	var acts []policy.Act
	on := func(site *policy.Target, actions ...policy.Action) {
		for _, action := range actions {
			acts = append(acts, policy.Act{Action: action, Site: site})
		}
	}
	var banners []policy.Action
	if c.Args.On("dismissBanners") {
		banners = []policy.Action{policy.Click}
	}
	switch op := c.Route.Op; {
	case op == OpAction:
		return c.inputActs(scene)
	case op == OpDialog && c.OnPage():
		on(scene.Page, policy.Click)
		if c.Args.Text("text") != "" {
			on(scene.Page, policy.Type)
		}
	case op == OpSolve:
		on(scene.Page, policy.Solve, policy.Click, policy.Type)
	case c.runsScript():
		on(scene.Page, policy.Evaluate, policy.Click, policy.Type, policy.Select, policy.Read)
	case op == OpBack || op == OpForward:
		on(nil, banners...) // where history leads is not known
	case c.OnPage() && c.Route.Action != "":
		on(scene.Page, append(banners, c.Route.Action)...)
	case c.Route.Action != "" && len(c.destinations) == 0:
		if op != OpNavigate && op != OpWait {
			on(nil, c.Route.Action)
		}
	}
	for i := range c.destinations {
		switch site := &c.destinations[i]; {
		case c.Route.Op == OpCrawl:
			on(site, policy.Navigate, policy.Read, policy.Screenshot)
		case c.Navigates():
			on(site, append(banners, policy.Navigate)...)
		case c.Route.Action != "":
			on(site, c.Route.Action)
		}
	}
	return acts
}
