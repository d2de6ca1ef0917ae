package refs

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// appendWords splits text into lower-case words and single symbols. A time or
// an amount such as 12:30:05 is one word.
func appendWords(words []string, text string) []string {
	text = strings.ToLower(text)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if inWord(r) {
			size = wordLength(text)
		}
		if !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) {
			words = append(words, text[:size])
		}
		text = text[size:]
	}
	return words
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func wordLength(text string) int {
	for i, r := range text {
		joinsDigits := strings.ContainsRune(".,:", r) && isDigit(text[i-1]) && i+1 < len(text) && isDigit(text[i+1])
		if !inWord(r) && !joinsDigits {
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// numeric reports whether a word is of the kind that clocks, counters and spinners show.
func numeric(word string) bool {
	return strings.ContainsFunc(word, unicode.IsDigit) || !strings.ContainsFunc(word, unicode.IsLetter)
}

// squeeze gives a name in a form that ignores case and spacing.
func squeeze(name string) string { return strings.Join(appendWords(nil, name), "") }

// shape is a squeezed name without its numbers.
func shape(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) || strings.ContainsRune(".,:", r) {
			return -1
		}
		return r
	}, name)
}

func digits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
}

// within reports whether one sequence is the other with items left out.
func within[T comparable](a, b []T) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, item := range b {
		if len(a) > 0 && a[0] == item {
			a = a[1:]
		}
	}
	return len(a) == 0
}

// isCount tells a quantity or an amount from an id, which has four or more digits in a row and no cents.
func isCount(word string) bool {
	if end := len(word) - len(".00"); end > 0 && strings.ContainsAny(word[end:end+1], ".,") {
		return true
	}
	run := 0
	for i := range len(word) {
		if run++; !isDigit(word[i]) {
			run = 0
		} else if run == 4 {
			return false
		}
	}
	return numeric(word)
}

// without returns the words of a that b lacks, counting repeats.
func without(a, b []string) (rest []string) {
	counts := make(map[string]int, len(b))
	for _, word := range b {
		counts[word]++
	}
	for _, word := range a {
		if counts[word]--; counts[word] < 0 {
			rest = append(rest, word)
		}
	}
	return rest
}

func all(words []string, fits func(string) bool) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !fits(word) })
}
