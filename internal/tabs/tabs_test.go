package tabs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinchgate/pinchgate/internal/tabs"
)

func TestALockHoldsBackOnlyItsOwnTabAndAWaitCanBeGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks tabs.Locks
		lock := func(tab string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return locks.Lock(ctx, tab)
		}
		if first, other, second := lock("T1"), lock("T2"), lock("T1"); first != nil || other != nil || second == nil {
			t.Fatalf("got %v, %v and %v", first, other, second)
		}
		time.AfterFunc(time.Millisecond, func() { locks.Unlock("T1") })
		if err := lock("T1"); err != nil {
			t.Errorf("after the unlock: %v", err)
		}
	})
}

func TestOneAgentsScopesCannotPushOutAnothersCurrentTab(t *testing.T) {
	memory := tabs.NewMemory()
	memory.SetCurrent("bob", "", "T1")
	for i := range 5000 {
		memory.SetCurrent("ann", fmt.Sprint(i), "T2")
	}
	if memory.Current("bob", tabs.Pointer{}) != "T1" || memory.Current("ann", tabs.Pointer{Scope: "0"}) != "" {
		t.Error("the bound is missing, or shared")
	}
	if memory.Release("ann", "T2"); memory.Current("ann", tabs.Pointer{Scope: "4999"}) != "" {
		t.Error("a released tab is still current")
	}
}
