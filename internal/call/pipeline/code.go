package pipeline

import (
	"context"
	"fmt"

	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/page/secrets"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxInputs is how far into a page the boxes of a one-time code are looked for.
const maxInputs = 40

// codePlan turns the fill of a one-time code into an empty fill, followed by typing.
// A page that has a box for each digit counts on keystrokes, and no fill shows whether
// it took. Trying both would send the code twice, and a site takes it only once.
type codePlan struct {
	// staleBoxes hold an earlier code. A page that sends the code once all are full would send a mix.
	staleBoxes []string
}

// planCode changes c if it is such a fill, and returns nil otherwise.
func planCode(ctx context.Context, r resolved, c *pinchtab.Call) *codePlan {
	if c.Kind() != "fill" || r.secrets == nil || !r.settings.Vault.GivesCode(c.Args.Text("text")) {
		return nil
	}
	c.Set("text", "")
	boxes, _ := fullBoxes(ctx, r, c.Selector())
	return &codePlan{boxes}
}

// typeCode follows the empty fill.
func (s *subcall) typeCode(ctx context.Context, o outcome) {
	c, response := o.plan.call, o.result.response
	result := c.ResultPath() + "result"
	if response.Field(result+".filled") != "true" {
		return
	}
	for _, box := range o.plan.code.staleBoxes {
		empty := actionBeside(s.call, "fill", "text", "")
		empty.Aim(box)
		empty.Frame = o.resolved.element.InFrame.ID
		s.followUp(ctx, o, empty) // typing is worth a try even if a box stays full
	}
	if !s.retype(ctx, o) {
		return
	}
	if boxes, isBox := fullBoxes(ctx, o.resolved, c.Selector()); isBox && boxes == nil {
		response.Body, _ = sjson.SetBytes(response.Body, result+".warning",
			"only part of the code went in; if this is the first box, the page does not move on to the next, and the user has to enter the code")
	}
}

// fullBoxes reports whether a field holds one digit. If so, it returns the
// selectors of the page's first row of such fields that is long enough for a code.
func fullBoxes(ctx context.Context, r resolved, field string) (row []string, isBox bool) {
	tab := r.lease.Tab()
	tab.Frame = r.element.InFrame.ID
	holdsDigit := func(selector string) (bool, error) {
		value, err := tab.Value(ctx, selector)
		return len(value) == 1 && value >= "0" && value <= "9", err
	}
	if isBox, _ = holdsDigit(field); !isBox {
		return nil, false
	}
	for i := range maxInputs {
		selector := fmt.Sprintf("nth:%d:input:not([type=hidden])", i)
		full, err := holdsDigit(selector)
		if full {
			row = append(row, selector)
			continue
		}
		if err != nil || len(row) >= secrets.CodeLength {
			break
		}
		row = nil
	}
	if len(row) < secrets.CodeLength {
		return nil, true
	}
	return row, true
}
