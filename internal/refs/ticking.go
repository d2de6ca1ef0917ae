package refs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// A word that has changed once may name another record: order 1001 became order
// 1002. One that goes on changing by itself is a clock, and names nothing.
const (
	changesOfAClock = 2
	// The watch outlasts one tick of a clock that shows seconds.
	watchPause  = 250 * time.Millisecond
	watchRounds = 5

	maxDrifts     = 16
	maxDriftWords = 512
	maxVersions   = 6
)

// drifts keeps the versions seen of a few elements from one snapshot to the next,
// so that a clock too slow for the watch is refused only once.
type drifts map[string][][]string

func driftKey(role, name string) string { return role + " " + shape(name) }

// ticks reports whether every position that differs among versions[from:] has
// changed often enough over all of them.
func ticks[T comparable](versions [][]T, from int) bool {
	for _, version := range versions[from+1:] {
		for _, i := range changes(versions[from], version) {
			count := 0
			for v := 1; v < len(versions); v++ {
				if versions[v][i] != versions[v-1][i] {
					count++
				}
			}
			if count < changesOfAClock {
				return false
			}
		}
	}
	return true
}

var errReshaped = errors.New("the text has changed its length")

// watch rereads the page until the element's changed words have shown themselves
// to be clocks. It returns the element in the last copy, which becomes r.now.
func (r *resolver) watch(ctx context.Context, s search, found int) (*node, error) {
	was, now, key := s.then[s.index].identity(), s.now[found].identity(), driftKey(s.role, s.name)
	earlier := r.drifts[key]
	if slices.ContainsFunc(earlier, func(words []string) bool { return len(words) != len(was) || !agreesWhereStable(words, was, now) }) {
		earlier = nil // of another row
	}
	// What the same snapshot has seen already must not be counted twice.
	from, seen := len(earlier), s.seen
	if at := slices.IndexFunc(earlier, func(words []string) bool { return slices.Equal(words, seen[0]) }); at >= 0 {
		if from = at; len(seen) == 2 {
			seen = seen[1:]
		} else {
			earlier = earlier[:at]
		}
	}
	versions := slices.Concat(earlier, seen)
	defer func() { r.remember(key, versions) }()

	for round := 0; !ticks(versions, from); round++ {
		if round == watchRounds {
			return nil, errGone
		}
		doc, err := reread(ctx, r.tab)
		if err != nil {
			return nil, err
		}
		later := r.page(doc).family(s.role, s.name)
		if !samePath(doc.URL, r.now.URL) {
			return nil, errGone
		}
		if found = s.now.follow(found, later); found < 0 {
			return nil, errReshaped
		}
		r.now, s.now, r.watched = doc, later, true
		versions = append(versions, later[found].identity())
	}
	return s.now[found].node, nil
}

func (r *resolver) remember(key string, versions [][]string) {
	if len(versions[0]) > maxDriftWords {
		return
	}
	if len(r.drifts) >= maxDrifts || r.drifts == nil {
		r.drifts = drifts{}
	}
	versions = slices.CompactFunc(versions, slices.Equal)
	versions = versions[max(len(versions)-maxVersions, 0):]
	for _, words := range versions {
		for i, word := range words {
			words[i] = strings.Clone(word) // lets go of the page's text
		}
	}
	r.drifts[key] = versions
}

func reread(ctx context.Context, tab Tab) (pinchtab.Document, error) {
	select {
	case <-time.After(watchPause):
		return tab.Document(ctx)
	case <-ctx.Done():
		return pinchtab.Document{}, context.Cause(ctx)
	}
}
