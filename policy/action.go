package policy

import (
	"maps"
	"slices"
)

// Action is a kind of effect that rules can name.
type Action string

// The actions.
const (
	Read       Action = "read"
	Screenshot Action = "screenshot"
	Navigate   Action = "navigate"
	Click      Action = "click"
	Type       Action = "type"
	Select     Action = "select"
	Hover      Action = "hover"
	Scroll     Action = "scroll"
	Upload     Action = "upload"
	Download   Action = "download"
	Evaluate   Action = "evaluate"
	Store      Action = "store"
	Intercept  Action = "intercept"
	Emulate    Action = "emulate"
	Solve      Action = "solve"
)

// actionWords maps each word of a rule to what it covers. PinchTab's kinds
// stand for their whole group: a client that is refused one tries its kin.
var actionWords = map[string][]Action{
	"read":  {Read, Screenshot},
	"write": {Click, Type, Select, Upload, Evaluate, Store, Intercept, Solve},

	"screenshot": {Screenshot}, "navigate": {Navigate}, "select": {Select}, "upload": {Upload},
	"download": {Download}, "evaluate": {Evaluate}, "store": {Store}, "intercept": {Intercept},
	"emulate": {Emulate}, "solve": {Solve},

	"click": {Click}, "dblclick": {Click}, "check": {Click}, "uncheck": {Click}, "drag": {Click},
	"mouse-down": {Click}, "mouse-up": {Click},

	"type": {Type}, "fill": {Type}, "press": {Type}, "keydown": {Type}, "keyup": {Type},
	"keyboard-type": {Type}, "keyboard-inserttext": {Type},

	"hover": {Hover}, "focus": {Hover}, "mouse-move": {Hover},
	"scroll": {Scroll}, "scrollintoview": {Scroll}, "mouse-wheel": {Scroll},
}

// onElements is what a rule covers when it names an element and no action.
var onElements = []Action{Click, Type, Select, Upload}

// ActionWords lists the words that a rule's actions may hold.
func ActionWords() []string {
	return slices.Sorted(maps.Keys(actionWords))
}

// ActionsFor returns what a word of a rule covers, or nil for an unknown word.
func ActionsFor(word string) []Action {
	return slices.Clone(actionWords[word])
}
