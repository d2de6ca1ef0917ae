package agents_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pinchgate/pinchgate/internal/agents"
)

func openState(t *testing.T, text string) (*agents.Ledger, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return agents.OpenLedger(dir)
}

func TestAStateFileOfVersion1StillOpens(t *testing.T) {
	sample, _ := os.ReadFile("testdata/state-version1.json")
	ledger, err := openState(t, string(sample))
	if err != nil {
		t.Fatal(err)
	}
	title, _ := ledger.Title("T1")
	handoff, paused := ledger.Paused("T1")
	if title != (agents.Title{Agent: "ann", Given: true}) || !paused || handoff.Reason != "captcha" ||
		!ledger.WasOwn("bob", "T2") || !ledger.IsStopped("bob") || ledger.IsStopped("ann") || len(ledger.FilledFields("T1")) != 1 {
		t.Errorf("read as %+v", ledger)
	}
}

func TestAStateFileThatCannotBeReadIsNoFreshStart(t *testing.T) {
	for _, text := range []string{"", `{"version":1,"stopped":{"ann"`, "null", "{}", `{"version":2}`} {
		if _, err := openState(t, text); err == nil || !strings.Contains(err.Error(), "state.json") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheStateFileIsWholeAtEveryMoment(t *testing.T) {
	dir := t.TempDir()
	ledger, err := agents.OpenLedger(dir)
	if err != nil || ledger.Stop("ann") != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() { _ = ledger.Own(fmt.Sprint("T", i), agents.Title{Agent: "ann"}) })
	}
	for range 200 {
		if text, _ := os.ReadFile(filepath.Join(dir, "state.json")); !json.Valid(text) {
			t.Errorf("a crash now would leave %q", text)
		}
	}
	writers.Wait()
	if again, err := agents.OpenLedger(dir); err != nil || len(again.Titles()) != 20 {
		t.Errorf("not all owners were saved: %v", err)
	}
}

func TestAChangeThatCannotBeSavedHoldsAndIsSavedLater(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not-yet")
	ledger, _ := agents.OpenLedger(dir)
	if ledger.Stop("ann") == nil || !ledger.IsStopped("ann") {
		t.Error("the stop must hold, and the failure be told")
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), ledger.Flush()); err != nil {
		t.Fatal(err)
	}
	if again, err := agents.OpenLedger(dir); err != nil || !again.IsStopped("ann") {
		t.Errorf("the stop was lost: %v", err)
	}
}

func TestOnlyAGiftTakesATabFromItsOwner(t *testing.T) {
	ledger, _ := agents.OpenLedger(t.TempDir())
	for _, c := range []struct {
		claim agents.Title
		owner string
	}{{agents.Title{Agent: "ann"}, "ann"}, {agents.Title{Agent: "bob"}, "ann"}, {agents.Title{Agent: "bob", Given: true}, "bob"}} {
		err := ledger.Own("T1", c.claim)
		if title, _ := ledger.Title("T1"); err != nil || title.Agent != c.owner {
			t.Errorf("after %+v the owner is %s (%v)", c.claim, title.Agent, err)
		}
	}
}
