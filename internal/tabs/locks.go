// Package tabs holds what the gate remembers of tabs while it runs.
package tabs

import (
	"context"
	"sync"
)

// Locks lets one call at a time work on a tab. It holds an entry only while a call wants it.
type Locks struct {
	mu    sync.Mutex
	locks map[string]*lock
}

type lock struct {
	held  chan struct{}
	users int
}

// Lock waits for a tab. Unless it fails, Unlock must follow.
func (l *Locks) Lock(ctx context.Context, tab string) error {
	l.mu.Lock()
	entry := l.locks[tab]
	if entry == nil {
		if l.locks == nil {
			l.locks = map[string]*lock{}
		}
		entry = &lock{held: make(chan struct{}, 1)}
		l.locks[tab] = entry
	}
	entry.users++
	l.mu.Unlock()

	select {
	case entry.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		l.leave(tab)
		return context.Cause(ctx)
	}
}

// Unlock lets the next call in.
func (l *Locks) Unlock(tab string) { <-l.leave(tab).held }

func (l *Locks) leave(tab string) *lock {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.locks[tab]
	if entry.users--; entry.users == 0 {
		delete(l.locks, tab)
	}
	return entry
}
