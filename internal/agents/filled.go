package agents

import (
	"maps"
	"slices"
	"time"
)

const (
	maxFilledFields = 12
	// maxFilledTabs is far above what PinchTab keeps open, so the tab that makes room is long gone.
	maxFilledTabs = 1024
)

// FilledField is a field into which a secret was typed.
type FilledField struct {
	Selector string `json:"selector"`
	// ByPlace is set for a selector that means another field on another page.
	ByPlace bool   `json:"byPlace,omitempty"`
	Host    string `json:"host"`
	// Page is a hash of the address, which may hold private data.
	Page string    `json:"page"`
	At   time.Time `json:"at"`
}

// Fill records that fields of a tab are given a secret.
func (l *Ledger) Fill(tab string, fields ...FilledField) error {
	return l.change(func() bool {
		if l.Filled[tab] == nil && len(l.Filled) >= maxFilledTabs {
			byAge := func(a, b string) int { return l.Filled[a][0].At.Compare(l.Filled[b][0].At) }
			delete(l.Filled, slices.MinFunc(slices.Collect(maps.Keys(l.Filled)), byAge))
		}
		for _, field := range fields {
			others := slices.DeleteFunc(slices.Clone(l.Filled[tab]), func(old FilledField) bool {
				return old.Selector == field.Selector && old.Host == field.Host
			})
			l.Filled[tab] = append([]FilledField{field}, others[:min(len(others), maxFilledFields-1)]...)
		}
		return true
	})
}

// FilledFields returns a tab's, newest first. The caller must not change them.
func (l *Ledger) FilledFields(tab string) []FilledField {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.Filled[tab]
}
