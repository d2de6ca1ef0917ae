package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/call/agents"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

// batchResponse has the keys of PinchTab's, in its order.
type batchResponse struct {
	Failed     int               `json:"failed"`
	Kind       string            `json:"kind,omitempty"`
	Results    []json.RawMessage `json:"results"`
	Route      json.RawMessage   `json:"route,omitempty"`
	Successful int               `json:"successful"`
	Total      int               `json:"total"`
}

type failedStep struct {
	Index   int    `json:"index"`
	Success bool   `json:"success"`
	Error   string `json:"error"`
	Code    string `json:"code,omitempty"`
	Hint    string `json:"hint,omitempty"`
}

// runBatch runs /actions or /macro a step at a time: one step may change the page that the next acts on.
func (r *activeCall) runBatch(ctx context.Context, agent *agents.Agent, batch *pinchtab.Call) (out outcome) {
	whole := batchResponse{Total: len(batch.Steps)}
	if batch.Route.Op == pinchtab.OpMacro {
		whole.Kind = "macro"
	}
	header, tab := http.Header{}, batch.Tab
	for i, call := range batch.Steps {
		call.Tab, call.Instance, call.Profile = cmp.Or(call.Tab, tab), batch.Instance, batch.Profile
		call.Followed = i < len(batch.Steps)-1
		var step outcome
		if step.err = agent.WithinShare(time.Now()); step.err == nil || i == 0 {
			step = r.derive(call).runDerived(ctx)
		}
		tab, out.tab = cmp.Or(step.tab, tab), cmp.Or(batch.Tab, out.tab, step.tab)
		out.reported = cmp.Or(step.report(), out.reported)
		if step.err == nil && !step.response.OK() {
			step.err = &pinchtab.Failure{Response: step.response}
		}

		var result json.RawMessage
		var stop bool
		if step.err == nil {
			result, header = whole.take(step.response, i), step.response.Header
			tab = cmp.Or(call.Popup(step.response), tab)
		} else if result, stop, out.err = whole.fail(step.err, i); out.err != nil {
			return out
		}
		if whole.Results = append(whole.Results, result); stop || whole.Successful <= i && batch.Args.On("stopOnError") {
			break
		}
	}
	whole.Failed = whole.Total - whole.Successful
	out.response = &pinchtab.Response{Status: http.StatusOK, Header: header}
	out.response.SetJSON(whole)
	return out
}

// take adds the answer to a batch of one.
func (b *batchResponse) take(response *pinchtab.Response, index int) json.RawMessage {
	var one batchResponse
	if json.Unmarshal(response.Body, &one) != nil || len(one.Results) != 1 {
		return failed(failedStep{Index: index, Error: "PinchTab's answer has an unknown shape; the step may have run"})
	}
	b.Route, b.Successful = one.Route, b.Successful+min(one.Successful, 1)
	result, _ := sjson.SetBytes(one.Results[0], "index", index)
	return result
}

// fail turns an error into a step's result where PinchTab would. A refusal of
// policy ends the batch as a refusal, since clients take any 200 for success.
func (b *batchResponse) fail(err error, index int) (result json.RawMessage, stop bool, final error) {
	if failure, ok := errors.AsType[*pinchtab.Failure](err); ok {
		if index == 0 {
			return nil, true, err
		}
		goesOn := failure.Response.Fault() == pinchtab.TabGone || failure.Response.Status == http.StatusLocked
		return failed(failedStep{Index: index, Error: failure.Response.Message(), Code: failure.Response.Field("code")}), !goesOn, nil
	}
	e := refusal.As(err) // a step's other errors are all refusals
	if e.Code == refusal.ElementChanged {
		return failed(failedStep{Index: index, Error: e.Code + ": " + e.Reason, Code: e.Code, Hint: e.Hint}), false, nil
	}
	if e.Results = b.Results; index > 0 {
		e.Ran = true
		if e.Code == refusal.ApprovalPending {
			e.Hint = "Leave the tab as it is, wait, and send the steps from that one on."
		}
		e.Hint = fmt.Sprintf("The batch ended at index %d. The steps before it have run, so do not send them again. As for that step: %s", index, e.Hint)
	}
	return nil, true, e
}

func failed(step failedStep) json.RawMessage {
	result, _ := json.Marshal(step)
	return result
}
