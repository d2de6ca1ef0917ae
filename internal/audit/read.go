package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// LineError is a fault at one line of a log.
type LineError struct {
	Line    int
	Problem string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// lines reads the lines that are not blank. A copy that passed through Windows reads the same.
type lines struct {
	scanner *bufio.Scanner
	number  int
	text    []byte
}

func newLines(in io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLine)
	return &lines{scanner: scanner}
}

func (l *lines) next() bool {
	for l.scanner.Scan() {
		l.number++
		if l.text = bytes.TrimSpace(l.scanner.Bytes()); len(l.text) > 0 {
			return true
		}
	}
	return false
}

func (l *lines) err() error {
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return &LineError{l.number + 1, "is longer than any that the gate writes"}
	}
	return l.scanner.Err()
}

func (l *lines) fault(format string, args ...any) error {
	return &LineError{l.number, fmt.Sprintf(format, args...)}
}

func (l *lines) record() (Record, error) {
	var r Record
	if err := json.Unmarshal(l.text, &r); err != nil || r.V == 0 {
		return r, l.fault("is not an audit record; it was edited or cut short")
	}
	if r.V > Version {
		return r, l.fault("has format version %d; read it with a newer pinchgate", r.V)
	}
	return r, nil
}

// Read yields a log's records. It stops after the first error.
func Read(in io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		l := newLines(in)
		for l.next() {
			if r, err := l.record(); !yield(r, err) || err != nil {
				return
			}
		}
		if err := l.err(); err != nil {
			yield(Record{}, err)
		}
	}
}

// Verifier checks a chain through one or more files, given oldest first.
type Verifier struct {
	// Lines is the number of lines checked so far.
	Lines int
	last  link
}

// Head is the last line's number in the chain and its hash. Kept somewhere
// safe, it shows later that the log was neither cut short nor rewritten.
func (v *Verifier) Head() (seq uint64, hash string) { return v.last.seq, string(v.last.hash[:]) }

// Verify checks the next file. A broken chain gives a *LineError for the first line that is wrong.
func (v *Verifier) Verify(in io.Reader) error {
	l, first := newLines(in), true
	for ; l.next(); first = false {
		hashed, found, sealed := unseal(l.text)
		if !sealed {
			return l.fault("was edited or cut short: it does not end in a number and a hash")
		}
		if first {
			if err := v.begin(l, found); err != nil {
				return err
			}
		}
		if found.seq != v.last.seq+1 {
			return v.explainJump(l, found.seq)
		}
		if sum(append(v.last.hash[:], hashed...)) != found.hash {
			return l.fault("was edited: its hash does not fit its text")
		}
		v.last = found
		v.Lines++
	}
	if first && l.err() == nil {
		return errors.New("the file is empty")
	}
	return l.err()
}

func (v *Verifier) begin(l *lines, found link) error {
	r, err := l.record()
	switch {
	case err != nil:
		return err
	case r.Event != Open || len(r.Prev) != hashSize:
		return l.fault("is not the line that opens a file: the first lines were removed or reordered")
	case v.Lines > 0 && r.Prev != string(v.last.hash[:]):
		return l.fault("does not follow the file before: that one was cut short, one is missing, or they are not in order")
	}
	v.last.seq = found.seq - 1
	copy(v.last.hash[:], r.Prev)
	return nil
}

// explainJump reads on to tell a line that is gone from one that was moved.
func (v *Verifier) explainJump(l *lines, seq uint64) error {
	at, wanted := l.number, v.last.seq+1
	if seq < wanted {
		return l.fault("is out of order or repeated: it is record %d where %d belongs", seq, wanted)
	}
	for l.next() {
		if _, found, _ := unseal(l.text); found.seq == wanted {
			return &LineError{at, fmt.Sprintf("was reordered: record %d belongs here but stands at line %d", wanted, l.number)}
		}
	}
	return &LineError{at, fmt.Sprintf("a line was removed here: record %d follows record %d", seq, v.last.seq)}
}
