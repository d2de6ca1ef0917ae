package approval_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinchgate/pinchgate/internal/approval"
	"github.com/pinchgate/pinchgate/internal/refs"
)

func ask(t *testing.T, desk *approval.Desk, agent, what string) *approval.Ticket {
	t.Helper()
	ticket, _, err := desk.Ask(approval.KeyOf(agent, what), approval.Request{Agent: agent, Tab: "T1"}, refs.Fingerprint{}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

func recorded(approval.Request) error { return nil }

func TestAnApprovalIsSpentOnce(t *testing.T) {
	desk := new(approval.Desk)
	ticket := ask(t, desk, "ann", "pay")
	if desk.Spend(ticket) || desk.Decide(ticket.ID, true, recorded) != nil || !desk.Spend(ticket) || desk.Spend(ticket) {
		t.Error("it must pass only between the approval and its first use")
	}
}

func TestRequestsAndApprovalsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk := new(approval.Desk)
		approved, waiting := ask(t, desk, "ann", "pay"), ask(t, desk, "ann", "delete")
		if err := desk.Decide(approved.ID, true, recorded); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if desk.Spend(approved) || !errors.Is(desk.Decide(waiting.ID, true, recorded), approval.ErrUnknown) || waiting.Wait(t.Context()) != nil {
			t.Error("a ticket outlives its time")
		}
	})
}

func TestADecisionThatCannotBeRecordedDoesNotCount(t *testing.T) {
	desk := new(approval.Desk)
	ticket := ask(t, desk, "ann", "pay")
	if desk.Decide(ticket.ID, true, func(approval.Request) error { return errors.New("disk full") }) == nil || desk.State(ticket) != approval.Pending {
		t.Error("the approval took effect")
	}
}

func TestADenialOutlastsAChangeOfTheTabAndASecondWord(t *testing.T) {
	desk := new(approval.Desk)
	denied, waiting := ask(t, desk, "ann", "pay"), ask(t, desk, "ann", "delete")
	_ = desk.Decide(denied.ID, false, recorded)
	desk.TabChanged("T1")
	if desk.Decide(denied.ID, true, recorded) == nil || desk.State(ask(t, desk, "ann", "pay")) != approval.Denied || desk.State(waiting) != approval.Void {
		t.Errorf("the states are %v and %v", desk.State(denied), desk.State(waiting))
	}
}

func TestOneAgentCannotFillTheDesk(t *testing.T) {
	desk := new(approval.Desk)
	for i := range 2000 {
		_, _, _ = desk.Ask(approval.KeyOf(fmt.Sprint(i)), approval.Request{Agent: "ann"}, refs.Fingerprint{}, time.Minute)
	}
	if ask(t, desk, "bob", "pay"); len(desk.Pending()) > 20 {
		t.Errorf("%d requests wait", len(desk.Pending()))
	}
}

func TestKeysTellWhereOnePartEnds(t *testing.T) {
	if approval.KeyOf("ab", "c") == approval.KeyOf("a", "bc") || approval.KeyOf("a", "") == approval.KeyOf("a") {
		t.Error("two lists share a key")
	}
}
