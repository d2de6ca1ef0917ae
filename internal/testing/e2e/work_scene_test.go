//go:build !windows

package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinchgate/pinchgate/internal/testing/mcptest"
	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// desk is a gate with both its fronts, and a site that notes what its pages send to /got.
type desk struct {
	site    *rig.Web
	gate    *rig.Gate
	agent   rig.Client
	tools   *mcptest.Client
	uploads string

	mu    sync.Mutex
	got   []string
	pages int
}

const deskPolicy = `policy: {allowedDomains: [127.0.0.1, localhost, "*.localhost"], allowUploads: true, allowDownloads: true}` + "\n"

// newDesk starts a gate that launches PinchTab, or one in front of a PinchTab of the test's. Its folder for uploads holds note.txt.
func newDesk(t *testing.T, launch bool, configYAML string) *desk {
	t.Helper()
	uploads := t.TempDir()
	if err := os.WriteFile(filepath.Join(uploads, "note.txt"), []byte("a note"), 0o600); err != nil {
		t.Fatal(err)
	}
	d, configYAML := &desk{uploads: uploads}, configYAML+"uploadDir: "+uploads
	if launch {
		g := newGuarded(t, configYAML)
		d.site, d.gate, d.agent = g.site, g.gate, g.agent
	} else {
		s := newScene(t, configYAML)
		d.site, d.gate, d.agent = s.site, s.gate, s.agent
	}
	d.site.Handle("/got", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.got = append(d.got, string(body))
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<title>Thanks</title>Saved.")
	}))
	d.tools = mcptest.Dial(t, d.gate.URL, d.agent.Token)
	return d
}

// inBothModes runs a test with --launch and without.
func inBothModes(t *testing.T, test func(t *testing.T, d *desk, launched bool)) {
	for _, mode := range []string{"launched", "attached"} {
		t.Run(mode, func(t *testing.T) { test(t, newDesk(t, mode == "launched", deskPolicy), mode == "launched") })
	}
}

// serve gives the address of a new page, whose scripts can call tell.
func (d *desk) serve(html string) string {
	d.pages++
	path := fmt.Sprintf("/page%d", d.pages)
	d.site.Page(path, `<!doctype html><title>Page</title><script>const tell = (what) => fetch('/got', {method: 'POST', body: what})</script>`+html)
	return d.site.URL("127.0.0.1", path)
}

func (d *desk) open(t *testing.T, html string) mcptest.Result {
	t.Helper()
	return d.ok(t, `navigate {"url":%q}`, d.serve(html))
}

func (d *desk) call(t *testing.T, format string, args ...any) mcptest.Result {
	t.Helper()
	began := time.Now()
	result := d.tools.Call(t, format, args...)
	t.Logf("%.200s (%d ms)\n%.2500s", fmt.Sprintf(format, args...), time.Since(began).Milliseconds(), result.Text)
	return result
}

func (d *desk) ok(t *testing.T, format string, args ...any) mcptest.Result {
	t.Helper()
	return d.call(t, format, args...).OK(t)
}

// take returns what the site has got since it was last asked, once that is at least so much.
func (d *desk) take(count int) (got []string) {
	poll.Holds(10*time.Second, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(d.got) >= count
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	got, d.got = d.got, nil
	return got
}

func (d *desk) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := d.take(len(want)); !slices.Equal(got, want) {
		t.Errorf("the site got %q, want %q", got, want)
	}
}

func mustLack(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.600s", part, text)
		}
	}
}

// savedAddress is the one that an answer gives for a file that the page has saved.
func savedAddress(t *testing.T, answer mcptest.Result) string {
	t.Helper()
	found := regexp.MustCompile(`download (http\S+)`).FindStringSubmatch(answer.Text)
	if found == nil {
		t.Fatalf("no address of a file is in %s", answer.Text)
	}
	return found[1]
}
