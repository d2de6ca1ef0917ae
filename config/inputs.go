package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// input is a file that a configuration depends on, as it was just before it was read.
type input struct {
	path     string
	size     int64
	modified time.Time
}

func stat(path string) input {
	info, err := os.Stat(path)
	if err != nil {
		return input{path: path, size: -1}
	}
	return input{path, info.Size(), info.ModTime()}
}

func (l *loader) read(path string) ([]byte, error) {
	l.cfg.inputs = append(l.cfg.inputs, stat(path))
	return os.ReadFile(path) // the operator names the file
}

// readText reads a file that an editor or PowerShell may have given a byte-order mark.
func (l *loader) readText(path string) (string, error) {
	raw, err := l.read(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return string(text), err
}

// Watcher follows the files behind a configuration: the config file, token
// files, certificates and PinchTab's config. It is not safe for concurrent use.
type Watcher struct {
	current      *Config
	read, polled []input
}

// Watch starts from c.
func (c *Config) Watch() *Watcher { return &Watcher{current: c, read: c.inputs, polled: c.inputs} }

// TokenChanged reports whether files have changed that may hold PinchTab's
// token, and the config file, which may be half written, has not.
func (w *Watcher) TokenChanged() bool {
	changed := false
	for i, now := range w.look() {
		if now != w.read[i] && now.path == cmp.Or(w.current.file, defaultFile) {
			return false
		}
		changed = changed || now != w.read[i]
	}
	return changed
}

// Settled is for a caller that polls. It reports a change once the files have
// stood still from one call to the next, since half a policy may be a valid one.
func (w *Watcher) Settled() bool {
	now := w.look()
	still := slices.Equal(now, w.polled)
	w.polled = now
	return still && !slices.Equal(now, w.read)
}

func (w *Watcher) look() []input {
	now := make([]input, len(w.read))
	for i, in := range w.read {
		now[i] = stat(in.path)
	}
	return now
}

// Reload loads the configuration again. A file that has vanished or been emptied
// is an error: it is far more likely a save under way than a wish for no policy.
func (w *Watcher) Reload() (*Config, error) {
	source := w.current.source
	source.File = w.current.file
	next, err := load(source)
	w.read = next.inputs
	if err == nil && next.blank && !w.current.blank && w.current.file != "" {
		err = fmt.Errorf("%s is empty; to drop every setting, write \"version: %d\" in it", next.file, formatVersion)
	}
	if err != nil {
		return nil, err
	}
	w.current = next
	return next, nil
}
