//go:build !windows

package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/testing/poll"
)

func serveFile(d *desk, path string) {
	d.site.Handle(path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", "attachment; filename=all.csv")
		_, _ = io.WriteString(w, "name,sum")
	}))
}

func TestASavedFileIsJudgedAsADownload(t *testing.T) {
	withRule := func(t *testing.T, rule string) *desk {
		d := newDesk(t, true, "policy: {allowedDomains: [127.0.0.1], allowDownloads: true, rules: ["+rule+"]}\n")
		serveFile(d, "/payroll/all.csv")
		serveFile(d, "/files/7")
		d.site.Handle("/payroll/latest", http.RedirectHandler("/files/7", http.StatusFound))
		return d
	}
	save := func(t *testing.T, d *desk, path string) string {
		page := d.open(t, "<a href="+path+">Export</a>")
		return savedAddress(t, d.ok(t, `click {"ref":%q}`, refNamed(t, page.Text, "Export")))
	}
	t.Run("by its own path", func(t *testing.T) {
		d := withRule(t, "{paths: [/payroll], effect: deny}")
		d.call(t, `download {"url":%q}`, save(t, d, "/payroll/all.csv")).Refused(t, "rule_denied")
		mustSay(t, d.ok(t, `download {"url":%q}`, save(t, d, "/files/7")).Text, "name,sum")
	})
	t.Run("behind a redirect", func(t *testing.T) {
		d := withRule(t, "{actions: [download], paths: [/payroll], effect: deny}")
		d.call(t, `download {"url":%q}`, save(t, d, "/payroll/latest")).Refused(t, "rule_denied")
		mustSay(t, d.ok(t, `download {"url":%q}`, d.site.URL("127.0.0.1", "/files/7")).Text, "name,sum")
	})
}

func TestAnAgentIsToldOfEachFileButAPersons(t *testing.T) {
	g := newGuarded(t, "policy: {"+guardedSites+", allowDownloads: true}")
	g.site.Page("/save", `<script>
const save = (download) => Object.assign(document.createElement('a'), {download, href: 'data:,' + download}).click();
const whenReady = async () => (await fetch('/ready')).ok ? (save('mine'), setTimeout(fetch, 500, '/do/saved')) : setTimeout(whenReady, 100);
</script><button id=now onclick="save('one')">Now</button><button id=later onclick="whenReady()">Later</button>`)

	p := g.open(t, "/save")
	answers := mustOK(t, p.post("/actions", `{"actions":[{"kind":"click","selector":"#now"},{"kind":"click","selector":"#now"}]}`)).Body
	poll.Until(t, "both files are named", func() bool {
		answers += p.snapshot()
		return strings.Count(answers, "#saved-") == 2
	})

	p = g.open(t, "/save", "/do/saved")
	mustOK(t, p.press("#later"))
	mustOK(t, p.post("/handoff", "{}"))
	g.site.Page("/ready", "")
	poll.Until(t, "the page has saved its file", func() bool { return len(g.arrived()) > 0 })
	mustOK(t, g.admin.Post(t, "/tabs/"+p.id+"/resume", ""))
	mustLack(t, p.snapshot(), "#saved-")
}
