package audit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/pinchgate/pinchgate/policy"
)

const (
	// summaryPeriod is the least time between two lines about calls without a valid token.
	summaryPeriod = time.Minute
	recentSize    = 300
)

// Options say where a log goes.
type Options struct {
	// Path is a file, or "-" for Stdout.
	Path    string
	Stdout  io.Writer
	MaxSize int64
	// Keep is the number of rotated files. Zero keeps all.
	Keep int
	// OnLost is told of each line that could not be written.
	OnLost func(error)
}

// Log is an audit log that is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	core   zapcore.Core
	chain  *chain
	file   *file // nil for standard output
	onLost func(error)
	fields [1]zapcore.Field

	opened bool
	failed error
	lost   int

	anonymous      Record
	lastSummary    time.Time
	calls, refused ring
}

var errClosed = errors.New("the audit log is closed")

// New opens a log and goes on with its chain. A full disk does not stop it:
// calls that change anything are refused until there is room.
func New(o Options) (*Log, error) {
	l := &Log{chain: &chain{out: o.Stdout, last: origin()}, onLost: o.OnLost}
	var note string
	if o.Path != "-" {
		var err error
		if l.file, err = openFile(o.Path, o.MaxSize, o.Keep); err != nil {
			return nil, fmt.Errorf("audit log: %w", err)
		}
		if l.chain.last, note, err = l.file.resume(); err != nil {
			l.file.close()
			return nil, fmt.Errorf("audit log: %w", err)
		}
		l.chain.out = l.file
	}
	// A zap.Logger would swallow write errors. Its core returns them.
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{EncodeTime: zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")})
	l.core = zapcore.NewCore(encoder, l.chain, zapcore.InfoLevel)
	_ = l.Write(&Record{Event: Start, Note: note})
	return l, nil
}

// Write appends a line. When it returns nil, the operating system has the line.
func (l *Log) Write(r *Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.write(r)
}

func (l *Log) write(r *Record) error {
	r.Time = time.Now()
	switch {
	case r.Event == Intent || r.Event == Start:
	case r.Verdict == policy.Deny || r.Verdict == Failed:
		l.refused.add(r)
		fallthrough
	default:
		l.calls.add(r)
	}
	if l.failed = l.catchUp(); l.failed == nil {
		l.failed = l.encode(r)
	}
	if l.failed != nil {
		l.lost++
		if l.onLost != nil {
			l.onLost(l.failed)
		}
	}
	return l.failed
}

// catchUp writes what must precede the next line.
func (l *Log) catchUp() error {
	if l.core == nil {
		return errClosed
	}
	empty := !l.opened
	if l.file != nil {
		var err error
		if empty, err = l.file.prepare(); err != nil {
			return err
		}
	}
	if empty {
		if err := l.encode(&Record{Time: time.Now(), Event: Open, Prev: string(l.chain.last.hash[:])}); err != nil {
			return err
		}
		l.opened = true
	}
	if l.lost > 0 {
		if err := l.encode(&Record{Time: time.Now(), Event: Gap, Count: l.lost}); err != nil {
			return err
		}
		l.lost = 0
	}
	return nil
}

func (l *Log) encode(r *Record) error {
	l.fields[0] = zapcore.Field{Type: zapcore.InlineMarshalerType, Interface: r}
	return l.core.Write(zapcore.Entry{}, l.fields[:])
}

// Anonymous notes a call without a valid token. The first is written at once,
// and the rest are summed up, so that strangers cannot flood the log.
func (l *Log) Anonymous(client, code string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.anonymous = Record{Event: Anonymous, Client: client, Verdict: policy.Deny, Code: code, Status: 401, Count: l.anonymous.Count + 1}
	l.summarise(summaryPeriod)
}

func (l *Log) summarise(period time.Duration) {
	if l.anonymous.Count > 0 && time.Since(l.lastSummary) >= period {
		_ = l.write(&l.anonymous)
		l.anonymous, l.lastSummary = Record{}, time.Now()
	}
}

// Tend is called from time to time. It writes a summary that is due, follows a
// file that was moved away, and tries again after a failure.
func (l *Log) Tend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.file.follow()
	}
	if l.failed != nil {
		l.failed = l.catchUp()
	}
	l.summarise(summaryPeriod)
}

// Err is the reason why the last write failed, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failed
}

// Recent returns the latest records and the latest refusals, newest first.
func (l *Log) Recent() (calls, refused []Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls.newestFirst(), l.refused.newestFirst()
}

// Close writes what is pending and closes the file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summarise(0)
	if l.core = nil; l.file != nil {
		l.file.close()
	}
}

type ring struct {
	records []Record
	next    int
}

func (r *ring) add(record *Record) {
	if len(r.records) < recentSize {
		r.records = append(r.records, Record{})
	}
	r.records[r.next] = *record
	r.records[r.next].Facts = nil
	r.next = (r.next + 1) % recentSize
}

func (r *ring) newestFirst() []Record {
	records := slices.Concat(r.records[r.next:], r.records[:r.next])
	slices.Reverse(records)
	return records
}
