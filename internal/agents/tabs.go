package agents

import (
	"maps"
	"slices"
	"time"
)

const (
	maxLostPerAgent = 32
	// tabRetry is the Retry-After of a refusal that only closing a tab can cure.
	tabRetry = 5 * time.Second
)

// Title is an agent's claim to a tab.
type Title struct {
	Agent string `json:"agent"`
	// Instance is empty if PinchTab chose it.
	Instance string `json:"instance,omitempty"`
	// Given is set if an operator handed the tab over.
	Given bool `json:"given,omitempty"`
}

type slot struct{ instance, agent string }

// Title returns who owns a tab.
func (l *Ledger) Title(tab string) (Title, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	title, owned := l.Tabs[tab]
	return title, owned
}

// Titles returns all owned tabs.
func (l *Ledger) Titles() map[string]Title {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return maps.Clone(l.Tabs)
}

// WasOwn reports whether a tab that is gone was the agent's.
func (l *Ledger) WasOwn(agent, tab string) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Contains(l.Lost[agent], tab)
}

// Own records a tab's owner. Only an operator's gift takes a tab from another agent.
func (l *Ledger) Own(tab string, title Title) error {
	return l.change(func() bool {
		if _, owned := l.Tabs[tab]; owned && !title.Given {
			return false
		}
		l.Tabs[tab] = title
		return true
	})
}

// Forget records that tabs are gone.
func (l *Ledger) Forget(tabs ...string) error {
	return l.change(func() (changed bool) {
		for _, tab := range tabs {
			title, owned := l.Tabs[tab]
			_, paused := l.Handoffs[tab]
			if owned {
				lost := l.Lost[title.Agent]
				l.Lost[title.Agent] = append(lost[max(len(lost)+1-maxLostPerAgent, 0):], tab)
			}
			changed = changed || owned || paused || l.Filled[tab] != nil
			delete(l.Tabs, tab)
			delete(l.Handoffs, tab)
			delete(l.Filled, tab)
		}
		return changed
	})
}

// Retain takes the tabs from agents that no longer exist.
func (l *Ledger) Retain(exists func(agent string) bool) error {
	return l.change(func() bool {
		before := len(l.Tabs) + len(l.Lost)
		maps.DeleteFunc(l.Tabs, func(_ string, title Title) bool { return !exists(title.Agent) })
		maps.DeleteFunc(l.Lost, func(agent string, _ []string) bool { return !exists(agent) })
		return len(l.Tabs)+len(l.Lost) != before
	})
}

// Reserve holds a place for one more tab of the agent's in an instance.
// release must be called once the tab is owned, or was not opened.
func (l *Ledger) Reserve(agent *Agent, instance string) (release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var own, ownHere int
	perInstance := map[string]int{}
	count := func(s slot, n int) {
		perInstance[s.instance] += n
		if s.agent == agent.Name {
			own += n
			if s.instance == instance || s.instance == "" || instance == "" {
				ownHere += n
			}
		}
	}
	for _, title := range l.Tabs {
		count(slot{title.Instance, title.Agent}, 1)
	}
	for s, n := range l.opening {
		count(s, n)
	}
	switch {
	case own >= agent.limits.tabs:
		return nil, limited(tabRetry, "maxTabs", "you have %d tabs open already", own).WithHint("Close a tab, or navigate in one that you have.")
	case overShare(ownHere, sharing(perInstance, instance), agent.limits.sharedTabs):
		return nil, limited(tabRetry, "upstream.maxTabs", "you have your share of the browser's tabs").WithHint("Close a tab, or navigate in one that you have.")
	}
	held := slot{instance, agent.Name}
	l.opening[held]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.opening[held]--; l.opening[held] == 0 {
			delete(l.opening, held)
		}
	}, nil
}

// sharing counts the tabs that may be in one browser. Those whose instance is not known may be in any.
func sharing(perInstance map[string]int, instance string) int {
	unplaced := perInstance[""]
	if instance != "" {
		return unplaced + perInstance[instance]
	}
	fullest := 0
	for other, count := range perInstance {
		if other != "" {
			fullest = max(fullest, count)
		}
	}
	return unplaced + fullest
}
