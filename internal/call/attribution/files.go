package attribution

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"

	"github.com/pinchgate/pinchgate/internal/wire/devtools"
	"github.com/pinchgate/pinchgate/policy"
)

const (
	maxFiles = 256
	// maxUntoldFiles bounds those that one answer names.
	maxUntoldFiles = 8
	// savedMark makes an address stand for a file that the browser has saved.
	savedMark = "#saved-"
)

// A file is a download that a page has begun.
type file struct {
	// address is the file's own with a mark, so that policy judges it as any download from there. It cannot be guessed.
	address string
	// path is set, if it was saved, before ended is closed.
	path  string
	ended chan struct{}
}

// beginFile needs the lock.
func (tr *Tracker) beginFile(t *tab, e devtools.Event) {
	for held := t; held != nil; held = held.opener {
		if tr.opts.HandedOver(held.id) { // the file is a person's
			return
		}
	}
	if t.opener == nil && t.created.After(tr.lastFile) {
		tr.lastFile = t.created
	}
	began, _ := devtools.As(e, browser.DownloadWillBegin)
	site := policy.ParseLocation(began.URL)
	if !site.Web() { // a data: address
		site = t.page
	}
	f := &file{ended: make(chan struct{})}
	if site.Web() {
		f.address = site.String() + savedMark + began.GUID
		tr.files.Add(began.GUID, f)
	}
	for _, told := range slices.Compact([]*tab{t, cmp.Or(t.opener, t)}) {
		told.files = append(told.files[max(len(told.files)-maxUntoldFiles+1, 0):], f.address)
	}
}

// endFile needs the lock.
func (tr *Tracker) endFile(e devtools.Event) {
	progress, _ := devtools.As(e, browser.DownloadProgress)
	f, known := tr.files.Peek(progress.GUID)
	if !known || progress.State == browser.DownloadProgressStateInProgress {
		return
	}
	select {
	case <-f.ended:
	default:
		f.path = progress.FilePath
		close(f.ended)
	}
}

// BegunFiles lists, once, the downloads that a tab has begun, each by an address for SavedFile or by "". PinchTab follows
// a link for a new window in a tab with no opener, so elsewhere reports one in any tab that is newer than clicked.
func (tr *Tracker) BegunFiles(id string, clicked time.Time) (addresses []string, elsewhere bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if t := tr.tabs[id]; t != nil {
		addresses, t.files = t.files, nil
	}
	return addresses, !clicked.IsZero() && tr.lastFile.After(clicked)
}

// NamesSavedFile reports whether an address has the form that BegunFiles gives.
func NamesSavedFile(address string) bool { return strings.Contains(address, savedMark) }

// SavedFile waits for a download to end, and returns where the browser says that it has put it.
func (tr *Tracker) SavedFile(ctx context.Context, address string) (string, error) {
	_, guid, _ := strings.Cut(address, savedMark)
	tr.mu.Lock()
	f, known := tr.files.Peek(guid)
	tr.mu.Unlock()
	if !known || f.address != address {
		return "", errors.New("the browser knows no such file; have the page make it again")
	}
	select {
	case <-f.ended:
	case <-ctx.Done():
		return "", errors.New("the file is still arriving; try again shortly")
	}
	if f.path == "" {
		return "", errors.New("the browser has not saved the file; tell the user")
	}
	return f.path, nil
}
