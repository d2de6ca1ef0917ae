//go:build !windows

package doctor

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

func TestSites_APagePassesOnlyWhereAnAgentMayGo(t *testing.T) {
	site := rig.Site(t)
	site.Page("/", "<title>Here</title>")
	for host, level := range map[string]Level{"app.localhost": OK, "sso.localhost": Fail} {
		_, report := examine(t, Options{Sites: true}, func(c *clinic) {
			c.flags["policy.allowedDomains"], c.flags["policy.resourceDomains"] = fmt.Sprint("app.localhost:", site.Port), "sso.localhost"
			c.proxied, c.answers["navigate"] = false, answer{body: fmt.Sprintf(`{"url":%q}`, site.URL(host, "/"))}
		})
		expect(t, report, level, "sites", host)
	}
}

func TestReal_ACompanysCAIsNamedAsTheCauseAndThenTrusted(t *testing.T) {
	binary, authority, plain := rig.NeedPinchTab(t), rig.NewAuthority(t), rig.Site(t)
	port := authority.Serve(t, "127.0.0.1:0", "corp.localhost", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<title>Intranet</title>")
	}))
	plain.Page("/", "<title>Plain</title>")
	away := rig.Site(t)
	away.Handle("/", http.RedirectHandler(plain.URL("sso.localhost", "/?secret"), http.StatusFound))
	away.Handle("down.localhost/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "The proxy could not reach the site.", http.StatusServiceUnavailable)
	}))
	status := func(host string, code int, body string) string {
		return fmt.Sprint(host, ":", authority.Serve(t, "127.0.0.1:0", host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", `Basic realm="staff"`)
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		})))
	}
	locked, empty, barred := status("locked.localhost", 401, ""), status("empty.localhost", 404, ""), status("barred.localhost", 403, "Blocked")
	foreign := rig.NewAuthority(t).Serve(t, "127.0.0.1:0", "foreign.localhost", http.NotFoundHandler())
	corp, misnamed, closed := fmt.Sprint("corp.localhost:", port), fmt.Sprint("misnamed.localhost:", port), fmt.Sprint("closed.localhost:", rig.FreePort(t))
	config := fmt.Sprintf(`
policy: {writes: ask, allowDownloads: true, resourceDomains: [sso.localhost], allowedDomains: [%q, %q, %[3]q, "*.under.%[3]s", "away.localhost:%[4]d", "down.localhost:%[4]d", %[7]q, %[8]q, %[9]q]}
agents:
  qa: {token: a-token-of-the-agents-own}
  other: {token: a-token-of-another-agent, policy: {allowedDomains: ["plain.localhost:%[5]d", "foreign.localhost:%[6]d"]}}
`, corp, misnamed, closed, away.Port, plain.Port, foreign, locked, empty, barred)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(caFile, []byte(authority.PEM()), 0o600))
	rig.BinaryIfReal(t)
	rig.Lock(t)
	gate := rig.ServeEnv(t, []string{"PINCHTAB_BIN=" + binary, "CHROME_BIN=" + rig.Browser(t)}, config+"egress: {caFile: "+caFile+"}", "--launch")
	agent := rig.Client{Base: gate.URL, Token: "a-token-of-the-agents-own"}
	holds := func(reply rig.Reply, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if !strings.Contains(reply.Body, text) {
				t.Errorf("no %q in %s", text, reply.Body)
			}
		}
	}
	navigate := func(site string) rig.Reply { return agent.Post(t, "/navigate", `{"url":"https://`+site+`/"}`) }

	holds(navigate(corp), "Intranet")
	holds(agent.Get(t, "/download?raw=true&url=https://"+corp+"/"), "Intranet")
	holds(navigate(misnamed), "page_load_failed", "ERR_CERT_COMMON_NAME_INVALID")
	report := command(t, gate, "--sites")
	expect(t, report, OK, "sites", "https://"+corp+"/ loads")
	expect(t, report, Warn, "sites", fmt.Sprintf("http://plain.localhost:%d/ answers", plain.Port))
	expect(t, report, Fail, "sites", misnamed+"/ does not load: its certificate is not valid")
	expect(t, report, Fail, "sites", closed+"/ does not load: dial tcp")
	expect(t, report, Fail, "sites", "connection refused")
	expect(t, report, Skip, "sites", "*.under."+closed)
	expect(t, report, Warn, "sites", "status 503")
	expect(t, report, Fail, "sites", fmt.Sprintf("foreign.localhost:%d/ does not load: the browser does not trust the issuer", foreign))
	expect(t, report, Fail, "sites", "leads to http://sso.localhost")
	expect(t, report, Fail, "sites", "sso.localhost is not an allowed domain Add it to policy.allowedDomains")

	expect(t, report, Warn, "sites", "https://"+locked+"/ answers, and asks for HTTP authentication")
	expect(t, report, Fail, "sites", "https://"+empty+"/ does not load: the site, or a proxy on the way, answers with status 404")
	expect(t, report, Warn, "sites", "https://"+barred+"/ may show an error page")

	// The profile must not go on trusting a CA that has left the config.
	gate.Stop()
	gate.Rewrite(config + "  free: {token: a-token-that-goes-anywhere, policy: {allowedDomains: ['*']}}")
	gate.Start()
	holds(navigate(corp), "page_load_failed", "certificate", "egress.caFile")
	holds(agent.Get(t, "/download?raw=true&url=https://"+corp+"/"), "certificate", "egress.caFile")
	agent.Token = "a-token-that-goes-anywhere"
	holds(navigate(corp), "page_load_failed", "certificate", "egress.caFile")
	expect(t, command(t, gate, "--sites", "--allowed-domains", corp), Fail, "sites", `"CN=Test CA" Put the certificate of the site's CA in egress.caFile`)
}
