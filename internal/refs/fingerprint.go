package refs

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
)

// Fingerprint is what a page says, and what its forms would send, in a form that keeps none of it.
type Fingerprint []uint32

var seed = maphash.MakeSeed()

// FingerprintOf reads a page's HTML.
func FingerprintOf(source string) Fingerprint {
	p := parsePage(source)
	f := make(Fingerprint, 0, len(p.words)+len(p.forms))
	for i, word := range slices.Concat(p.words, p.forms) {
		// The lowest bit says whether the word could be a clock.
		hash := uint32(maphash.String(seed, word)>>33) << 1
		if i < len(p.words) && numeric(word) && !amount(p.words, i) {
			hash |= 1
		}
		f = append(f, hash)
	}
	return f
}

// amount reports whether a word looks like money. A live bid or quote ticks too, and is no clock.
func amount(words []string, i int) bool {
	if strings.ContainsAny(words[i], ".,") && digits(words[i]) != "" && !strings.Contains(words[i], ":") {
		return true
	}
	return slices.ContainsFunc(words[max(i-1, 0):min(i+2, len(words))], func(word string) bool {
		_, err := currency.ParseISO(shape(word))
		return err == nil || strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
	})
}

// Holds reports whether the tab, which now reads as now, still shows the page
// of f. Numbers other than amounts do not count as a change if they are seen to tick.
func (f Fingerprint) Holds(ctx context.Context, tab Tab, now Fingerprint) (bool, error) {
	versions := [][]uint32{f}
	for round := 0; ; round++ {
		if len(now) != len(f) || slices.ContainsFunc(changes(f, now), func(i int) bool { return f[i]&now[i]&1 == 0 }) {
			return false, nil
		}
		if versions = append(versions, now); ticks(versions, 0) || round == watchRounds {
			return ticks(versions, 0), nil
		}
		doc, err := reread(ctx, tab)
		if err != nil {
			return false, err
		}
		now = FingerprintOf(doc.HTML)
	}
}
