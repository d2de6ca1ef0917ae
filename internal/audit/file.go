package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// maxLine is well above the longest line that the gate writes.
const maxLine = 1 << 20

// stamp sorts rotated files by age.
const stamp = "2006-01-02T15-04-05.000000000"

// file is the log on disk. It appends whole lines or nothing, which the rotation
// libraries do not: they leave half a line behind when the disk fills.
type file struct {
	path    string
	maxSize int64
	keep    int

	lock *flock.Flock
	out  *os.File
	size int64
	// torn is set while a failed write may have left part of a line.
	torn bool
}

func openFile(path string, maxSize int64, keep int) (*file, error) {
	f := &file{path: path, maxSize: maxSize, keep: keep}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := f.open(); err != nil {
		return nil, err
	}
	if !f.regular() {
		return f, nil
	}
	f.lock = flock.New(path + ".lock")
	if locked, err := f.lock.TryLock(); !locked {
		f.close()
		return nil, errors.Join(fmt.Errorf("another gate writes to %s; give each gate its own stateDir and audit.path", path), err)
	}
	return f, nil
}

func (f *file) open() error {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := out.Stat()
	if err != nil {
		return errors.Join(err, out.Close())
	}
	f.out, f.size, f.torn = out, info.Size(), false
	return nil
}

func (f *file) regular() bool {
	info, err := os.Stat(f.path)
	return err == nil && info.Mode().IsRegular()
}

func (f *file) Write(line []byte) (int, error) {
	if err := f.mend(); err != nil {
		return 0, err
	}
	n, err := f.out.Write(line)
	if err != nil {
		f.torn = n > 0 && f.regular()
		return 0, errors.Join(err, f.mend())
	}
	f.size += int64(n)
	return n, nil
}

func (f *file) mend() error {
	if !f.torn {
		return nil
	}
	err := os.Truncate(f.path, f.size)
	f.torn = err != nil
	return err
}

// prepare rotates a full file and opens a closed one. It reports whether the file is empty.
func (f *file) prepare() (empty bool, err error) {
	if f.out != nil && f.size >= f.maxSize && f.regular() {
		f.release()
		extension := filepath.Ext(f.path)
		if err := os.Rename(f.path, strings.TrimSuffix(f.path, extension)+"-"+time.Now().UTC().Format(stamp)+extension); err != nil {
			return false, err
		}
		if old := Rotated(f.path); f.keep > 0 && len(old) > f.keep {
			for _, name := range old[:len(old)-f.keep] {
				_ = os.Remove(name) // tried again at the next rotation
			}
		}
	}
	if f.out == nil {
		err = f.open()
	}
	return f.size == 0, err
}

// follow lets go of a file that another program has moved, removed or cut short.
func (f *file) follow() {
	if f.out == nil {
		return
	}
	held, err1 := f.out.Stat()
	named, err2 := os.Stat(f.path)
	if err1 != nil || err2 != nil || !os.SameFile(held, named) || named.Mode().IsRegular() && named.Size() < f.size {
		f.release()
	}
}

func (f *file) release() {
	if f.out != nil {
		_ = f.out.Sync()
		_ = f.out.Close()
		f.out = nil
	}
}

func (f *file) close() {
	f.release()
	if f.lock != nil {
		_ = f.lock.Unlock()
	}
}

// Rotated lists the earlier files of the log at path, oldest first.
func Rotated(path string) []string {
	extension := filepath.Ext(path)
	prefix := strings.TrimSuffix(filepath.Base(path), extension) + "-"
	entries, _ := os.ReadDir(filepath.Dir(path))
	var names []string
	for _, entry := range entries {
		when, ours := strings.CutPrefix(strings.TrimSuffix(entry.Name(), extension), prefix)
		if _, err := time.Parse(stamp, when); ours && err == nil {
			names = append(names, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	slices.Sort(names)
	return names
}

// resume finds where the chain stopped. note says what was amiss, if anything.
func (f *file) resume() (last link, note string, err error) {
	if !f.regular() {
		return origin(), "", nil
	}
	line, fragment, err := lastLine(f.path)
	if err != nil {
		return last, "", err
	}
	if len(fragment) > 0 {
		if line, note, err = f.settle(line, fragment); err != nil {
			return last, "", err
		}
	}
	if old := Rotated(f.path); f.size == 0 && len(old) > 0 {
		if line, _, err = lastLine(old[len(old)-1]); err != nil {
			return last, "", err
		}
	}
	last, sealed := origin(), false
	if _, found, ok := unseal(line); ok {
		last, sealed = found, true
	}
	if !sealed && f.size > 0 {
		note = "the line before this one is not part of a chain, so a new chain starts here"
	}
	return last, note, nil
}

// settle deals with text after the last line break. A whole line gets its break
// back. Half a line, as a power cut leaves it, is moved to a file beside the log.
func (f *file) settle(line, fragment []byte) (last []byte, note string, err error) {
	if _, _, whole := unseal(fragment); whole {
		_, err := f.Write([]byte("\n"))
		return fragment, "", err
	}
	aside, err := os.OpenFile(f.path+".torn", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, "", err
	}
	_, err = aside.Write(append(slices.Clip(fragment), '\n'))
	if err = errors.Join(err, aside.Close()); err != nil {
		return nil, "", err
	}
	f.size, f.torn = f.size-int64(len(fragment)), true
	return line, fmt.Sprintf("%d bytes of an unfinished line were moved to %s.torn", len(fragment), filepath.Base(f.path)), f.mend()
}

// lastLine returns the last line that is whole and not blank, and what follows the last line break.
func lastLine(path string) (line, fragment []byte, err error) {
	in, err := os.Open(path) // the operator names the file
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = in.Close() }()
	size, err := in.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, nil, err
	}
	tail := make([]byte, min(size, 2*maxLine))
	if _, err := in.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, nil, err
	}
	end := bytes.LastIndexByte(tail, '\n') + 1
	whole := bytes.TrimSpace(tail[:end])
	return whole[bytes.LastIndexByte(whole, '\n')+1:], tail[end:], nil
}
