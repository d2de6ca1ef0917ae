package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pinchgate/pinchgate/internal/browser/egress"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/policy"
)

const (
	maxSites     = 50
	aborted      = "ERR_ABORTED"
	maxRedirects = 10
	fetchTimeout = 15 * time.Second
	trustIssuer  = "Put the certificate of the site's CA in egress.caFile, and restart the gate."
)

// checkSites opens the first page of each host that an agent's allowedDomains name.
func (e *checker) checkSites(ctx context.Context) {
	var policies []*policy.Policy
	named, wildcards := map[string]int{}, map[string]int{}
	for _, agent := range e.cfg.AgentNames() {
		p := e.cfg.PolicyOf(agent)
		policies = append(policies, p)
		for site := range p.Allowed.Samples() {
			if domain, wild := strings.CutPrefix(site.Authority(), "*"); wild {
				wildcards[strings.TrimPrefix(domain, ".")]++
			} else if !slices.ContainsFunc(p.Blocked, func(list *policy.Domains) bool { return list.Match(site) }) {
				named[site.Authority()]++
			}
		}
	}
	sites, browsers := slices.Sorted(maps.Keys(named)), e.browsers()
	switch {
	case len(sites) == 0:
		e.report.add(Skip, "sites", "allowedDomains names no host", "")
	case len(browsers) == 0:
		e.report.add(Warn, "sites", "not checked: no browser runs", "")
		return
	case len(sites) > maxSites:
		e.report.add(Warn, "sites", fmt.Sprintf("only the first %d of %d are tried", maxSites, len(sites)), "Name the others with --allowed-domains.")
	}
	// A twin of the gate's listener tells what the browser's error page does not.
	rules := &egress.Rules{Hosts: policy.NewUnion(policies...), AllowNetworks: e.cfg.Egress.AllowNetworks, Parent: e.cfg.Egress.ProxyFunc()}
	twin := egress.New(egress.Options{Rules: func() *egress.Rules { return rules }, Roots: e.cfg.Egress.Roots()})
	defer twin.Close()
	for _, site := range sites[:min(len(sites), maxSites)] {
		// The lists do not say which scheme a site speaks.
		finding, answered := e.trySite(ctx, browsers[0], twin, "https://"+site+"/")
		if !answered {
			var plain Finding
			if plain, answered = e.trySite(ctx, browsers[0], twin, "http://"+site+"/"); answered {
				finding = plain
			}
		}
		// A wildcard covers its own domain too, where there need be no site.
		if !answered && finding.Level == Fail && named[site] == wildcards[site] {
			finding = Finding{"sites", Skip, "the hosts under *." + site + " were not tried, and " + finding.Detail, "Name them with --allowed-domains."}
		}
		e.report = append(e.report, finding)
	}
}

func (e *checker) trySite(ctx context.Context, browser instance, twin *egress.Proxy, page string) (finding Finding, answered bool) {
	if err := e.roomForTab(ctx, browser); err != nil {
		return Finding{"sites", Warn, page + " was not tried: " + err.Error(), ""}, false
	}
	address := page
	if e.status.Egress != "" {
		address = twin.Reachable(ctx, page)
	}
	landed, code, err := e.load(ctx, browser, address)
	if at := policy.ParseLocation(landed); !at.Web() || egress.IsOwnHost(at.Host) {
		landed = page
	}
	var cause error
	if e.status.Egress != "" {
		// Without the browser's logins a redirect may lead elsewhere, so it is followed only to explain a failure.
		landed, cause = fetch(ctx, twin, front(landed), code != "")
	}
	if front(landed) != front(page) {
		page, answered = page+", which leads to "+front(landed)+",", true
	}
	fail := func(problem, remedy string) Finding {
		return Finding{"sites", Fail, page + " does not load: " + problem, remedy}
	}
	refusal, refused := errors.AsType[*egress.RefusedError](cause)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](cause)
	if code == aborted && issuer(cause) != "" { // the browser was kept from finding out
		code = pinchtab.UnknownIssuer
	}
	switch barred := e.barsAgents(landed); {
	case barred.Verdict == policy.Deny:
		return fail(barred.Reason, barred.Remedy), true
	case refused:
		return fail(refusal.Reason, cmp.Or(refusal.Remedy, "If agents need that host, add it to allowedDomains.")), true
	case err != nil:
		return fail(err.Error(), "Check the name, and that PinchTab can look it up and allows it."), answered
	case code == pinchtab.UnknownIssuer && !e.status.Launched:
		return fail("the browser does not trust the issuer of its certificate"+issuer(cause),
			"Add the site's CA to the CACertificates policy of PinchTab's Chrome, and for downloads to egress.caFile."), true
	case code == pinchtab.UnknownIssuer:
		return fail("the browser does not trust the issuer of its certificate"+issuer(cause), trustIssuer), true
	case code.OfCertificate():
		return fail(fmt.Sprintf("its certificate is not valid (%s)", code), "Have the site's owner replace it. If the name is the fault, use one that it lists."), true
	case code == pinchtab.NeedsSignIn:
		return Finding{"sites", Warn, page + " answers, and asks for HTTP authentication", "Give agents a secret for it, or sign in yourself."}, true
	case strings.Contains(string(code), "CLIENT_AUTH"):
		return fail(fmt.Sprintf("it asks for a client certificate (%s)", code), "The gate's browser has none to give."), true
	case errors.Is(cause, errStatus) && code != "":
		return fail(cause.Error(), "Check that the site is up, and has a first page."), true
	case errors.Is(cause, errStatus):
		return Finding{"sites", Warn, fmt.Sprintf("%s may show an error page: %v", page, cause), "Check that the site is up, and that no proxy blocks it."}, true
	case code != "" && cause != nil:
		reason, _, _ := strings.Cut(cause.Error(), "\n") // a line for each address
		return fail(reason, "Check the name and the port. Behind a company's proxy, set egress.proxy."), answered
	case code == aborted:
		return Finding{"sites", Warn, page + " answers, but was not seen to load: it gave no page, or only some agents may visit it",
			"Open it as an agent."}, true
	case code != "":
		return fail("Chrome says "+string(code), ""), answered || e.status.Egress != "" || strings.HasPrefix(string(code), "HTTP ERROR")
	case unverified:
		return Finding{"sites", Warn, page + " loads, but a download from it would not: " + cause.Error(), trustIssuer}, true
	}
	return Finding{"sites", OK, page + " loads", ""}, true
}

// barsAgents denies a page that no agent may visit. The listener alone would pass one that is only in resourceDomains.
func (e *checker) barsAgents(page string) (d policy.Decision) {
	for _, agent := range e.cfg.AgentNames() {
		if d = e.cfg.PolicyOf(agent).Decide(policy.Call{Destinations: []policy.Target{policy.ParseLocation(page)}}); d.Verdict != policy.Deny {
			break
		}
	}
	return d
}

// load opens a page in a tab of the doctor's own, and tells where that ended and why, if it did not load.
func (e *checker) load(ctx context.Context, browser instance, page string) (landed string, code pinchtab.LoadError, err error) {
	err = e.link.WithBlankTab(ctx, browser.ID, func(tab pinchtab.Tab) (err error) {
		switch landed, err = tab.Navigate(ctx, page); {
		case landed == pinchtab.Blank: // the guard leaves a tab where it was
			code = aborted
			return err
		case !pinchtab.LoadFailed(landed):
			return err
		}
		code = tab.LoadError(ctx)
		state, err := tab.State(ctx)
		landed = state.URL
		return err
	})
	return landed, code, err
}

// front leaves out the path and the query, which may hold a secret.
func front(page string) string {
	at := policy.ParseLocation(page)
	return at.Scheme + "://" + at.Authority() + "/"
}

var errStatus = errors.New("the site, or a proxy on the way, answers with status")

// fetch sends no cookie, and returns the last address that it tried.
func fetch(ctx context.Context, through http.RoundTripper, page string, follow bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	for hop := 0; ; hop++ {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
		if err != nil {
			return page, err
		}
		res, err := through.RoundTrip(req)
		if err != nil {
			return page, err
		}
		_ = res.Body.Close()
		if res.StatusCode >= http.StatusBadRequest && res.StatusCode != http.StatusUnauthorized { // the browser may be signed in
			return page, fmt.Errorf("%w %d", errStatus, res.StatusCode)
		}
		next, err := req.URL.Parse(res.Header.Get("Location"))
		if !follow || res.StatusCode/100 != 3 || err != nil || hop == maxRedirects {
			return page, nil
		}
		page = next.String()
	}
}

func issuer(err error) string {
	if unknown, found := errors.AsType[x509.UnknownAuthorityError](err); found && unknown.Cert != nil {
		return fmt.Sprintf(", %.100q", unknown.Cert.Issuer)
	}
	return ""
}
