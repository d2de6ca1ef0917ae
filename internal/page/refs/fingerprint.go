package refs

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"

	"github.com/pinchgate/pinchgate/internal/page/dom"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// maxNumbers bounds a fingerprint at 32 KiB. Numbers beyond so many must stand still.
const maxNumbers = 8192

// Fingerprint is what a page says, and what its forms would send, in a form that keeps none of it.
type Fingerprint struct {
	fixed uint64
	// numbers are the words that could be clocks.
	numbers []uint32
}

var seed = maphash.MakeSeed()

// FingerprintOf reads a page's HTML. A page that is too complex to read must stay the same to the byte.
func FingerprintOf(source string) Fingerprint {
	page, err := dom.Parse(source)
	if err != nil {
		return Fingerprint{fixed: maphash.String(seed, source)}
	}
	var fixed maphash.Hash
	var numbers []uint32
	fixed.SetSeed(seed)
	write := func(text string) {
		_, _ = fixed.WriteString(text) // a hash does not fail
		_ = fixed.WriteByte(0)
	}
	for i, word := range page.Words {
		if len(numbers) < maxNumbers && dom.IsNumeric(word) && !amount(page.Words, i) {
			numbers, word = append(numbers, uint32(maphash.String(seed, word))), ""
		}
		write(word)
	}
	for _, n := range page.Nodes {
		switch n.Tag {
		case "form":
			write(n.Attr("action"))
		case "input":
			write(n.Attr("value"))
		}
	}
	return Fingerprint{fixed.Sum64(), slices.Clone(numbers)}
}

// amount reports whether a word looks like money. A live bid or quote ticks too, and is no clock.
func amount(words []string, i int) bool {
	if dom.Digits(words[i]) != "" && strings.ContainsAny(words[i], ".,:") {
		return !strings.Contains(words[i], ":")
	}
	return slices.ContainsFunc(words[max(i-1, 0):min(i+2, len(words))], func(word string) bool {
		_, err := currency.ParseISO(dom.WithoutNumbers(word))
		return err == nil || strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
	})
}

// Holds reports whether the tab, which now reads as now, still shows the page
// of f. Numbers other than amounts do not count as a change if they are seen to tick.
func (f Fingerprint) Holds(ctx context.Context, tab Tab, now Fingerprint) (bool, error) {
	versions := [][]uint32{f.numbers}
	for round := 0; ; round++ {
		if now.fixed != f.fixed || len(now.numbers) != len(f.numbers) {
			return false, nil
		}
		if versions = append(versions, now.numbers); onlyClocksDiffer(versions) || round == watchRounds {
			return onlyClocksDiffer(versions), nil
		}
		doc, err := reread(ctx, tab)
		if err != nil {
			return false, err
		}
		now = FingerprintOf(doc.HTML)
	}
}

// onlyClocksDiffer reports whether each number has changed either never or more than once.
func onlyClocksDiffer(versions [][]uint32) bool {
	for i := range versions[0] {
		changes := 0
		for v := 1; v < len(versions); v++ {
			if versions[v][i] != versions[v-1][i] {
				changes++
			}
		}
		if changes == 1 {
			return false
		}
	}
	return true
}

// Gained reports whether a page has come to show the words of text. In doubt it has.
func Gained(was, now pinchtab.Document, text string) bool {
	earlier, errEarlier := dom.Parse(was.HTML)
	later, errLater := dom.Parse(now.HTML)
	if errEarlier != nil || errLater != nil {
		return true
	}
	words := withoutSymbols(slices.Collect(dom.Words(text)))
	return len(words) > 0 && len(without(words, without(later.Words, earlier.Words))) == 0
}
