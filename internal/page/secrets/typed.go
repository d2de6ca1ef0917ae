package secrets

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// minTyped is the fewest characters that are worth masking in a log.
const minTyped = 4

var query = regexp.MustCompile(`[?#][^\s"<>]+`)

// Typed remembers, in memory alone, the latest texts that the operator typed into pages.
type Typed struct {
	// secret holds those of the texts that went into a password, a code or a field that the gate cannot see.
	texts, secret Issued
	unfinished    atomic.Value // of string
}

// Continue notes a text that is still being typed.
func (t *Typed) Continue(text string) { t.unfinished.Store(text) }

// Add remembers a text. If it is secret and as long as a code, the Masker of vault, unless that is nil, hides it too.
func (t *Typed) Add(text string, secret bool, vault *Vault) {
	defer t.Continue("")
	text = strings.TrimSpace(text)
	length := utf8.RuneCountInString(text)
	if length >= minTyped {
		t.texts.add(text)
	}
	if secret && length >= minTyped {
		t.secret.add(text)
	}
	if secret && length >= CodeLength && vault != nil {
		vault.issued.add(text)
	}
}

// Masker hides the texts. It is nil if there are none.
func (t *Typed) Masker() *Masker { return t.texts.masker.Load() }

// Cut masks a path from where a text begins in it. Whole texts would not do: a page may send each key as it comes.
func (t *Typed) Cut(path string) string {
	path = t.Masker().Text(path) // it knows more spellings
	unfinished, _ := t.unfinished.Load().(string)
	t.texts.mu.Lock()
	defer t.texts.mu.Unlock()
	end := len(path)
	for _, text := range append(slices.Clip(t.texts.values), strings.TrimSpace(unfinished)) {
		runes := []rune(text)
		for length := 1; length <= min(len(runes), minTyped); length++ {
			start := string(runes[:length])
			for _, spelling := range []string{start, url.PathEscape(start), url.QueryEscape(start), (&url.URL{Path: start}).EscapedPath()} {
				// A request for the first keys may come here after the next ones have been typed.
				if i := strings.Index(path+"/", "/"+spelling+"/"); i >= 0 {
					end = min(end, i+1)
				}
				if length < min(len(runes), minTyped) {
					continue
				}
				if i := strings.Index(path, spelling); i >= 0 {
					end = min(end, i)
				}
			}
		}
	}
	if end == len(path) {
		return path
	}
	return path[:end] + Mask
}

// Page masks the secret texts all over an answer, and the others only in the queries and fragments of its addresses.
func (t *Typed) Page(body []byte) []byte {
	all, secret := t.Masker(), t.secret.masker.Load()
	return maskBody(body, func(text string) string { return query.ReplaceAllStringFunc(secret.Text(text), all.Text) }, false)
}
