package pinchtab

import (
	"maps"
	"slices"
	"strings"

	"github.com/pinchgate/pinchgate/policy"
)

// Bits of an action's modifiers field.
const (
	Alt     = 1
	Control = 2
	Meta    = 4
	Shift   = 8
)

// kinds are PinchTab's 21 input kinds. A kind that is not here is refused.
var kinds = map[string]struct {
	action policy.Action
	// aimless kinds go to whatever has the focus or lies under the pointer, whatever they name.
	aimless bool
}{
	"click": {action: policy.Click}, "dblclick": {action: policy.Click},
	"check": {action: policy.Click}, "uncheck": {action: policy.Click},
	"mouse-down": {action: policy.Click}, "mouse-up": {action: policy.Click},
	"drag": {action: policy.Click, aimless: true},

	"type": {action: policy.Type}, "fill": {action: policy.Type}, "press": {action: policy.Type},
	"keyboard-type": {action: policy.Type, aimless: true}, "keyboard-inserttext": {action: policy.Type, aimless: true},
	"keydown": {action: policy.Type, aimless: true}, "keyup": {action: policy.Type, aimless: true},

	"select": {action: policy.Select},
	"hover":  {action: policy.Hover}, "focus": {action: policy.Hover}, "mouse-move": {action: policy.Hover},
	"scroll": {action: policy.Scroll}, "scrollintoview": {action: policy.Scroll}, "mouse-wheel": {action: policy.Scroll},
}

// Kind is an action's kind, or "" for any other call.
func (c *Call) Kind() string { return c.Args.Text("kind") }

// Activates reports whether the call is a click or one of its kin.
func (c *Call) Activates() bool { return kinds[c.Kind()].action == policy.Click }

// MayOpenPopup reports whether PinchTab keeps a tab that the call opens. It closes any other popup.
func (c *Call) MayOpenPopup() bool { return c.Kind() == "click" || c.Kind() == "dblclick" }

// Points reports whether the call only hovers, focuses or scrolls.
func (c *Call) Points() bool {
	action := kinds[c.Kind()].action
	return action == policy.Hover || action == policy.Scroll
}

// ScrollsByPixels reports whether the call scrolls by a distance, and not to an element.
func (c *Call) ScrollsByPixels() bool {
	return c.Kind() == "scroll" && (!c.NamesElement() || c.Args.Number("scrollX") != 0 || c.Args.Number("scrollY") != 0)
}

// Enters reports whether the call puts a value into a form.
func (c *Call) Enters() bool {
	action := kinds[c.Kind()].action
	return action == policy.Type || action == policy.Select
}

// AimsAtPoint reports whether the call goes by coordinates.
func (c *Call) AimsAtPoint() bool { return c.Args.Has("x") || c.Args.Has("y") || c.Args.On("hasXY") }

// AimsAtFocus reports whether the call sends keys to whatever has the focus.
func (c *Call) AimsAtFocus() bool {
	kind := kinds[c.Kind()]
	return kind.action == policy.Type && (kind.aimless || c.Selector() == "" && c.Args.Number("nodeId") == 0)
}

// PressesEnter reports whether that key is among those that the call sends.
func (c *Call) PressesEnter() bool { return strings.ContainsAny(c.keystrokes(), "\r\n") }

// TypesLines reports whether the call types a text that goes on after a line break.
func (c *Call) TypesLines() bool {
	return (c.Kind() == "type" || c.Kind() == "keyboard-type") && strings.Contains(strings.TrimRight(c.Args.Text("text"), "\r\n"), "\n")
}

// withLineBreaks keeps PinchTab from sending a line feed at the focus as a key, which the browser drops.
func (c *Call) withLineBreaks() *Call {
	text := c.Args.Text("text")
	if c.Kind() != "keyboard-type" || !strings.Contains(text, "\n") {
		return c
	}
	kept := c.Clone()
	if c.TypesLines() {
		kept.Set("kind", "keyboard-inserttext")
	} else {
		kept.Set("text", strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text))
	}
	return kept
}

// Chooses reports whether the call picks an option, or ticks or clears a box.
func (c *Call) Chooses() bool {
	return slices.Contains([]string{"select", "check", "uncheck"}, c.Kind())
}

// WantsPageSettled reports whether a Driver should wait for what the call sets off. A choice often has the rest of its form drawn anew.
func (c *Call) WantsPageSettled() bool {
	return c.AwaitsPage || c.Args.On("waitNav") || c.Followed && c.Chooses()
}

// MovesFocus reports whether the call sends keys after a Tab, and so to another element.
func (c *Call) MovesFocus() bool {
	_, afterTab, _ := strings.Cut(c.keystrokes(), "\t")
	return afterTab != ""
}

func (c *Call) checkAction() error {
	if _, known := kinds[c.Kind()]; !known {
		refused := badRequest("unknown action kind %.40q", c.Kind())
		if c.Kind() == "" {
			refused = badRequest("the action has no kind")
		}
		return refused.WithHint("The kinds are " + strings.Join(slices.Sorted(maps.Keys(kinds)), ", ") + ".")
	}
	if c.Args.Number("nodeId") != 0 && c.Selector() != "" {
		return badRequest("the action names its target twice").WithHint("Send nodeId alone, or leave it out.")
	}
	return nil
}

func (c *Call) usesClipboard() bool {
	if c.Kind() == "mouse-down" || c.Kind() == "mouse-up" {
		return fold(strings.TrimSpace(c.Args.Text("button"))) == "middle" // pastes the selection on Linux
	}
	if kinds[c.Kind()].action != policy.Type {
		return false
	}
	modifiers := int(c.Args.Number("modifiers"))
	switch fold(c.Args.Text("key")) {
	case "c", "v", "x":
		return modifiers&(Control|Meta) != 0
	case "insert":
		return modifiers&(Control|Meta|Shift) != 0
	case "delete":
		return modifiers&Shift != 0
	case "copy", "cut", "paste":
		return true
	}
	return c.Kind() != "keyboard-type" && strings.ContainsAny(c.keystrokes(), clipboardKeys)
}

// clipboardKeys are the runes that PinchTab's key library sends as the Copy, Cut and Paste keys.
const clipboardKeys = "\u0402\u0404\u0408"

// keystrokes is what the call sends as key events, with Enter and Tab as the
// characters that stand for them in text. A key that PinchTab does not know is typed.
func (c *Call) keystrokes() string {
	switch c.Kind() {
	case "type", "keyboard-type":
		return c.Args.Text("text")
	case "fill":
		if c.Args.On("submit") {
			return "\n"
		}
	case "keyboard-inserttext":
		return strings.Repeat("\n", strings.Count(c.Args.Text("text"), "\n"))
	case "press", "keydown", "keyup":
		key := c.Args.Text("key")
		if stands, named := namedKeys[fold(key)]; named {
			return stands
		}
		return key
	}
	return ""
}

var namedKeys = map[string]string{"enter": "\n", "return": "\n", "numpadenter": "\n", "space": " ", "spacebar": " "}

func (c *Call) inputActs(scene Scene) []policy.Act {
	kind, target := kinds[c.Kind()], scene.Element
	if kind.aimless || c.AimsAtPoint() {
		target, scene.Field = nil, false
	}
	// A click on a cell or a picture lands on whatever control lies there.
	if target != nil && !IsControl(target.Role) {
		target = nil
	}
	acts := []policy.Act{{Action: kind.action, Element: target}}
	click := func(e *policy.Element) { acts = append(acts, policy.Act{Action: policy.Click, Element: e}) }

	keys := c.keystrokes()
	if c.MovesFocus() {
		target, scene.Field = nil, false
		acts = append(acts, policy.Act{Action: policy.Type})
	}
	pressable := target != nil && (target.Role == "button" || target.Role == "link")
	switch {
	case keys != "" && int(c.Args.Number("modifiers"))&Alt != 0:
		click(nil) // an access key
	case c.PressesEnter() && (!pressable || len(keys) > 1):
		click(nil) // Enter in a form presses its default button
	case c.PressesEnter(), strings.Contains(keys, " ") && !scene.Field:
		click(target)
	}
	if c.Args.On("dismissBanners") || fold(strings.TrimSpace(c.Args.Text("dialogAction"))) == "accept" {
		click(nil)
	}
	if c.Args.Text("dialogText") != "" {
		acts = append(acts, policy.Act{Action: policy.Type})
	}
	for i := range acts {
		acts[i].Site = scene.Page
	}
	return acts
}

// MayPressSpace reports whether the call's effect turns on its target being a text field.
func (c *Call) MayPressSpace() bool { return strings.Contains(c.keystrokes(), " ") }

var controlRoles = []string{
	"button", "link", "textbox", "searchbox", "combobox", "listbox", "option", "checkbox", "radio", "switch",
	"slider", "spinbutton", "menuitem", "menuitemcheckbox", "menuitemradio", "tab", "treeitem",
}

// IsControl reports whether an accessibility role is one that takes input.
func IsControl(role string) bool { return slices.Contains(controlRoles, role) }

// ControlRoles lists the roles for which IsControl holds.
func ControlRoles() []string { return slices.Clone(controlRoles) }
