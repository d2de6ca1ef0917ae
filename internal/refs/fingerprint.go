package refs

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
)

// maxTickers bounds a fingerprint at 32 KiB. Numbers beyond so many must stand still.
const maxTickers = 8192

// Fingerprint is what a page says, and what its forms would send, in a form that keeps none of it.
type Fingerprint struct {
	fixed uint64
	// tickers are the words that could be clocks.
	tickers []uint32
}

var seed = maphash.MakeSeed()

// FingerprintOf reads a page's HTML.
func FingerprintOf(source string) (f Fingerprint) {
	p := parsePage(source)
	var fixed maphash.Hash
	fixed.SetSeed(seed)
	for i, word := range slices.Concat(p.words, p.forms) {
		if i < len(p.words) && len(f.tickers) < maxTickers && numeric(word) && !amount(p.words, i) {
			f.tickers, word = append(f.tickers, uint32(maphash.String(seed, word))), ""
		}
		_, _ = fixed.WriteString(word) // a hash does not fail
		_ = fixed.WriteByte(0)
	}
	return Fingerprint{fixed.Sum64(), slices.Clone(f.tickers)}
}

// amount reports whether a word looks like money. A live bid or quote ticks too, and is no clock.
func amount(words []string, i int) bool {
	if digits(words[i]) != "" && strings.ContainsAny(words[i], ".,:") {
		return !strings.Contains(words[i], ":")
	}
	return slices.ContainsFunc(words[max(i-1, 0):min(i+2, len(words))], func(word string) bool {
		_, err := currency.ParseISO(shape(word))
		return err == nil || strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
	})
}

// Holds reports whether the tab, which now reads as now, still shows the page
// of f. Numbers other than amounts do not count as a change if they are seen to tick.
func (f Fingerprint) Holds(ctx context.Context, tab Tab, now Fingerprint) (bool, error) {
	versions := [][]uint32{f.tickers}
	for round := 0; ; round++ {
		if now.fixed != f.fixed || len(now.tickers) != len(f.tickers) {
			return false, nil
		}
		if versions = append(versions, now.tickers); ticks(versions, 0) || round == watchRounds {
			return ticks(versions, 0), nil
		}
		doc, err := reread(ctx, tab)
		if err != nil {
			return false, err
		}
		now = FingerprintOf(doc.HTML)
	}
}
