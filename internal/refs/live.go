package refs

import (
	"context"
	"slices"
	"strings"
	"unicode"
)

// followLive follows the very same node while the text around it changes its
// length, as a status, a log or a streamed answer does. Either that text keeps
// growing, or each word that came has to go again: one that stays names another record.
func (r *resolver) followLive(ctx context.Context, s search) (Target, error) {
	was, now := s.then[s.index], r.page(r.now).family(s.role, s.name)
	found := s.then.followLoosely(s.index, now)
	if !r.box.Shown() {
		return Target{}, errGone
	} else if found < 0 {
		return r.followRetitled(ctx, s, now)
	}
	first, seen := spoken(was.context), spoken(now[found].context)
	came, grew := without(seen, first), feeds(first, seen)
	// Beside a lone control, words that come and go are a carousel's. Nothing ties it to what the agent saw.
	passing := len(s.then) > 1 || len(now) > 1 || all(came, numeric) && all(without(first, seen), numeric)
	if !grew && !passing {
		return Target{}, errGone
	}
	for range watchRounds {
		doc, err := reread(ctx, r.tab)
		if err != nil {
			return Target{}, err
		}
		later := r.page(doc).family(s.role, s.name)
		next := s.then.followLoosely(s.index, later)
		if next < 0 || !samePath(doc.URL, r.now.URL) {
			break
		}
		r.now, r.watched = doc, true
		words := spoken(later[next].context)
		came = without(came, without(seen, words))
		if !later[next].is(now[found]) && (passing && len(came) == 0 || grew && len(without(words, seen)) > 0 && feeds(seen, words)) {
			return r.sameNodeOnly(ctx, later[next].node)
		}
	}
	return Target{}, errGone
}

// followRetitled follows the very same node under a distant heading that has gained words, or keeps changing.
func (r *resolver) followRetitled(ctx context.Context, s search, now family) (Target, error) {
	was := s.then[s.index]
	found := now.only(was.isNearby)
	if found < 0 || s.then.only(was.isNearby) != s.index {
		return Target{}, errGone
	}
	target, err := r.sameNodeOnly(ctx, now[found].node)
	if err != nil || len(without(was.titles, now[found].titles)) == 0 {
		return target, err
	}
	for range watchRounds {
		doc, err := reread(ctx, r.tab)
		if err != nil {
			return Target{}, err
		}
		later := r.page(doc).family(s.role, s.name)
		if next := later.only(was.isNearby); next < 0 || doc.URL != r.now.URL {
			break
		} else if !later[next].is(now[found]) && all(without(later[next].titles, now[found].titles), func(word string) bool { return !numeric(word) }) {
			return target, nil
		}
	}
	return Target{}, errGone
}

// isNearby is like is, without the distant headings.
func (m member) isNearby(other member) bool {
	return m.name == other.name && slices.Equal(m.context, other.context) && slices.Equal(m.titles[:m.near], other.titles[:other.near])
}

// followLoosely is follow for contexts of any length. It takes the member that has
// kept most of the words, or else the one in the same place, if the kept words
// single it out both then and now.
func (f family) followLoosely(i int, later family) int {
	was := f[i]
	alike := func(m member) bool { return m.name == was.name && slices.Equal(m.titles, was.titles) }
	best, least := -1, len(was.context)+1
	for j, m := range later {
		if missing := len(without(was.context, m.context)); missing < least && alike(m) {
			best, least = j, missing
		}
	}
	for _, j := range [...]int{best, i} {
		if j < 0 || j >= len(later) {
			break
		}
		kept := without(was.context, without(was.context, later[j].context))
		anchored := func(m member) bool { return alike(m) && len(without(kept, m.context)) == 0 }
		if f.only(anchored) == i && later.only(anchored) == j {
			return j
		}
	}
	return -1
}

// spoken leaves out symbols, such as a spinner's dots and a progress bar.
func spoken(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	})
}

// feeds reports whether a text has only grown, or scrolled by at most half.
func feeds(was, now []string) bool {
	for len(was) > 0 && len(now) > 0 && was[len(was)-1] == now[len(now)-1] {
		was, now = was[:len(was)-1], now[:len(now)-1]
	}
	for len(was) > 0 && len(now) > 0 && was[0] == now[0] {
		was, now = was[1:], now[1:]
	}
	if len(was) == 0 || len(was) == 1 && len(now) > 0 && !numeric(was[0]) && strings.HasPrefix(now[0], was[0]) {
		return true
	}
	for scrolled := 1; scrolled <= len(was)/2 && len(was) <= maxDriftWords; scrolled++ {
		if rest := was[scrolled:]; len(rest) <= len(now) && slices.Equal(rest, now[:len(rest)]) {
			return true
		}
	}
	return false
}

// hintRotated reports that the node, a field named by its placeholder alone, is as it was but for that.
func (r *resolver) hintRotated() bool {
	if r.live == nil || !has(r.live, "placeholder") || !r.box.Shown() || r.liveURL != r.now.URL {
		return false
	}
	sameField := func(n *node) bool {
		return !slices.ContainsFunc([]string{"type", "id", "name"}, func(key string) bool { return attr(n.html, key) != attr(r.live, key) })
	}
	find := func(p *page) (member, bool) {
		fields := slices.DeleteFunc(slices.Clone(p.byRole[roleOf(r.live)]), func(n *node) bool { return !sameField(n) })
		if len(fields) != 1 {
			return member{}, false
		}
		m := member{node: fields[0], words: p.name(fields[0]), titles: p.text(fields[0].heading), context: p.nearbyProse(fields[0])}
		return m, len(m.words) > 0 && slices.Equal(m.words, appendWords(nil, attr(m.html, "placeholder")))
	}
	was, known := find(r.page(r.after))
	now, found := find(r.page(r.now))
	// After the agent's own action it may be the next question, unless it starts as before.
	return known && found && squeeze(r.entry.Name) != strings.Join(now.words, "") && (was.words[0] == now.words[0] || !r.doings.changed) &&
		slices.Equal(was.titles, now.titles) && slices.Equal(was.context, now.context)
}
