package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// A step is the body of /action, or one action of a batch.
type step struct {
	// Submit is known only after 0.15.
	Submit             bool
	TabID, Kind        string
	Ref, Selector      string
	NodeID             int
	Text, Value, Key   string
	Modifiers          int
	X, Y               *float64
	ScrollY            int
	WaitNav            bool
	Mode, DialogAction string
}

const actionFailed = "action_failed"

// failed is an error from the browser. PinchTab calls every one retryable.
func failed(format string, args ...any) *failure {
	f := refuse(http.StatusInternalServerError, format, args...).as(actionFailed)
	f.Retryable = true
	return f
}

// naming puts the action's kind before an error from the browser, as /action and /actions do and /macro does not.
func (f *failure) naming(kind string) *failure {
	if f.Code == actionFailed {
		f.Message = fmt.Sprintf("action %s: %s", kind, f.Message)
	}
	return f
}

func (s *Server) action(c *call) (any, *failure) {
	var st step
	if err := c.decode(&st); err != nil {
		return nil, err
	}
	if _, known := kinds[st.Kind]; !known && st.Kind != "" {
		return nil, refuse(http.StatusBadRequest, "unknown action kind: %s", st.Kind)
	}
	t, err := s.tabFor(c)
	if err != nil {
		return nil, err
	}
	if st.Kind != "" && t.status() == active {
		c.announce(t)
	}
	result, err := s.perform(c, t, st)
	if err != nil {
		return nil, err.naming(st.Kind)
	}
	if result.SwitchedToTab != "" {
		c.announce(s.tabByID(result.SwitchedToTab))
	}
	return struct {
		Result  outcome         `json:"result"`
		Route   json.RawMessage `json:"route"`
		Success bool            `json:"success"`
	}{result, viaChrome, true}, nil
}

func (s *Server) perform(c *call, t *tab, st step) (outcome, *failure) {
	kind, known := kinds[st.Kind]
	switch {
	case st.Kind == "":
		return outcome{}, refuse(http.StatusBadRequest, "missing required field 'kind'")
	case !known:
		return outcome{}, failed("unknown action: %s", st.Kind)
	case t.status() != active:
		return outcome{}, t.refusePaused()
	}
	n, err := t.target(st)
	if err != nil {
		return outcome{}, err
	}
	if err := kind.reach(st, n); err != nil {
		return outcome{}, err
	}
	if n.Node != nil && kind.focuses && n.focusable() {
		t.page.focus = n.Node
	}
	if n.Node == nil && kind.keyboard {
		n = node{t.page.focus, t.page}
	}
	if kind.do == nil {
		return kind.result, nil
	}
	return kind.do(act{st, s, c, t, n})
}

// target returns the node that a step names, or the zero node if it names none.
func (t *tab) target(st step) (node, *failure) {
	selector := strings.TrimSpace(cmp.Or(st.Selector, st.Ref))
	switch {
	case st.NodeID != 0 && selector != "":
		return node{}, failed("element not found: %s", selector)
	case st.NodeID != 0:
		if n, ok := t.nodeByID(st.NodeID); ok {
			return n, nil
		}
		return node{}, failed("element reference is stale: scroll into view: No node found for given backend id (-32000)")
	case selector == "" && st.X != nil && st.Y != nil && *st.X == t.page.pointer.x && *st.Y == t.page.pointer.y:
		return t.page.pointer.over, nil
	case selector == "":
		return node{}, nil
	}
	n, miss := t.query(selector)
	switch ref := refIn(selector); {
	case miss == nil:
		return n, nil
	case ref != "":
		return n, failed("ref %[1]s not found and recovery failed: recovery: no cached intent for ref %[1]s", ref)
	case strings.HasPrefix(selector, "first:"):
		return n, refuse(http.StatusBadRequest, "selector in current frame: %v", miss)
	case strings.HasPrefix(selector, "xpath:"):
		return n, refuse(http.StatusBadRequest, "xpath selector in current frame: %v", miss)
	}
	return n, refuse(http.StatusBadRequest, "css selector in current frame: %v", miss)
}

// reach returns the error that Chrome gives when an action of this kind cannot get at n.
func (k kind) reach(st step, n node) *failure {
	switch {
	case n.Node == nil && (k.anywhere || !k.keyboard && st.X != nil && st.Y != nil):
		return nil
	case n.Node == nil && k.keyboard:
		return failed("need selector or ref")
	case n.Node == nil:
		return failed("need selector, ref, nodeId, or x/y coordinates")
	case n.page.left && !n.page.reloaded:
		return failed("element reference is stale: %s", notInDocument)
	case k.keyboard && !n.focusable():
		return failed("Element is not focusable (-32000)")
	case n.shown(), !n.page.left && (st.Mode == "dom" || st.Mode == "dispatch"):
		return nil
	case n.page.left || n.alive():
		return failed("scroll into view: Node does not have a layout object (-32000)")
	}
	return failed("scroll into view: Node is detached from document (-32000)")
}

type batch struct {
	Actions, Steps []step
	StopOnError    bool
}

func (s *Server) actions(c *call) (any, *failure) {
	var req batch
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if len(req.Actions) == 0 {
		return nil, refuse(http.StatusBadRequest, "actions array is empty")
	}
	return s.runBatch(c, "", req.Actions, req.StopOnError)
}

func (s *Server) macro(c *call) (any, *failure) {
	var req batch
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if len(req.Steps) == 0 {
		return nil, refuse(http.StatusBadRequest, "steps array is empty").as("bad_request")
	}
	return s.runBatch(c, "macro", req.Steps, req.StopOnError)
}

func (s *Server) runBatch(c *call, batchKind string, steps []step, stopOnError bool) (any, *failure) {
	type row struct {
		Index   int     `json:"index"`
		Success bool    `json:"success"`
		Result  outcome `json:"result,omitzero"`
		Error   string  `json:"error,omitempty"`
	}
	t, err := s.tabFor(c)
	if err != nil {
		return nil, err
	}
	var rows []row
	successful := 0
	for i, st := range steps {
		var result outcome
		if named := s.tabByID(st.TabID); st.TabID != "" && named == nil {
			err = refuse(http.StatusNotFound, "tab not found: tab %s not found", st.TabID)
		} else {
			t = cmp.Or(named, t)
			result, err = s.perform(c, t, st)
		}
		if err == nil {
			successful++
			rows = append(rows, row{Index: i, Success: true, Result: result})
			t = cmp.Or(s.tabByID(result.SwitchedToTab), t)
			continue
		}
		if batchKind != "macro" {
			err = err.naming(st.Kind)
		}
		if rows = append(rows, row{Index: i, Error: err.Message}); stopOnError {
			break
		}
	}
	return struct {
		Failed     int             `json:"failed"` // steps that never ran count too
		Kind       string          `json:"kind,omitempty"`
		Results    []row           `json:"results"`
		Route      json.RawMessage `json:"route"`
		Successful int             `json:"successful"`
		Total      int             `json:"total"`
	}{len(steps) - successful, batchKind, rows, viaChrome, successful, len(steps)}, nil
}
