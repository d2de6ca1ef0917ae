package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/pinchgate/pinchgate/internal/browser/egress"
	"github.com/pinchgate/pinchgate/internal/call/agents"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/call/tabs"
	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/internal/wire/webrequest"
	"github.com/pinchgate/pinchgate/policy"
)

// This file keeps PinchTab's own fetches, which use no proxy, from going round the egress listener.

// deliver has PinchTab carry out a call, unless it is a download behind the egress listener.
func (s *subcall) deliver(ctx context.Context, r resolved, c *pinchtab.Call) (*pinchtab.Response, error) {
	switch page := c.Args.Text("url"); {
	case s.Egress == nil || page == "":
	case c.Route.Op == pinchtab.OpDownload:
		return s.download(ctx, r, c)
	case c.Navigates():
		c = c.Clone()
		c.Set("url", s.Egress.Reachable(ctx, page))
	}
	message := s.upstreamMessage(withoutHandoff(c))
	message.Confirm = func() error {
		if s.Settings() != r.settings {
			return errReloaded
		}
		return nil
	}
	return r.lease.Link.Send(ctx, message)
}

// The keys of PinchTab's answers to /download.
type (
	downloadedFile struct {
		Data        []byte `json:"data"`
		ContentType string `json:"contentType"`
		Size        int    `json:"size"`
		URL         string `json:"url"`
	}
	savedFile struct {
		Status      string `json:"status"`
		Path        string `json:"path"`
		Size        int    `json:"size"`
		ContentType string `json:"contentType"`
	}
)

func (s *subcall) download(ctx context.Context, r resolved, c *pinchtab.Call) (*pinchtab.Response, error) {
	failed := func(status int, code string, err error) (*pinchtab.Response, error) {
		return pinchtab.JSONResponse(status, pinchtab.ErrorBody{Code: code, Error: err.Error()}), nil
	}
	address, saves := c.Args.Text("url"), c.Args.Text("output") == "file"
	if saves && c.Args.Text("path") == "" {
		return failed(http.StatusBadRequest, "error", errors.New("path required when output=file"))
	}
	var lookupErr error
	hops := 0
	from := downloader{
		Transport: s.Egress,
		Reserve:   func(size int) error { return r.lease.Link.Account.Take(ctx, budget.Cost(size)) },
		Check: func(hop string) error {
			hops++
			if err := checkHop(r.lease, hop, hops == 1); err != nil {
				return err
			}
			return s.markSites(r.lease.Agent, []policy.Target{policy.ParseLocation(hop)})
		},
		Cookies: func(ctx context.Context, hop string) (cookies []*http.Cookie, _ error) {
			cookies, lookupErr = cookiesFor(ctx, *r.lease.Link, c.Tab, hop)
			return cookies, lookupErr
		},
	}
	get, status := from.fetch, http.StatusBadGateway
	if s.Downloads != "" && attribution.NamesSavedFile(address) {
		get, status = savedFiles{from, s.Requests, s.Downloads, r.lease.Agent}.open, http.StatusNotFound
	}
	file, err := get(ctx, address)
	switch refused, byListener := errors.AsType[*egress.RefusedError](err); {
	case byListener:
		e := refusal.From(refused.Decision)
		e.Code = refusal.DomainBlocked
		return nil, e
	case lookupErr != nil, refusal.As(err) != nil, errors.Is(err, budget.ErrExhausted), ctx.Err() != nil:
		return nil, cmp.Or(lookupErr, err, context.Cause(ctx))
	case errors.Is(err, errDownloadTooLarge):
		return failed(http.StatusRequestEntityTooLarge, "download_too_large", err)
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return failed(http.StatusBadGateway, "error", fmt.Errorf("download: %w; the operator can add a company's CA with egress.caFile", err))
	case err != nil:
		return failed(status, "error", fmt.Errorf("download: %w", err))
	case saves:
		path, err := file.save(s.FilesDir, c.Args.Text("path"))
		if err != nil {
			return failed(http.StatusInternalServerError, "error", err)
		}
		return pinchtab.JSONResponse(http.StatusOK, savedFile{"saved", path, len(file.Body), file.ContentType}), nil
	case c.Args.Text("raw") == "true":
		return &pinchtab.Response{
			Status: http.StatusOK, Header: http.Header{"Content-Type": {file.ContentType}},
			Stream: io.NopCloser(bytes.NewReader(file.Body)), Length: int64(len(file.Body)),
		}, nil
	}
	return pinchtab.JSONResponse(http.StatusOK, downloadedFile{file.Body, file.ContentType, len(file.Body), address}), nil
}

// decideFetch judges an address that the gate fetches as the guard would the browser's GET.
func decideFetch(agent *agents.Agent, address string) policy.Decision {
	return agent.Policy.DecideRequest(agent.Name, webrequest.Read(webrequest.Raw{Method: http.MethodGet, URL: address}).Request)
}

// checkHop judges an address as if the call had named it, and as a request of the browser's.
func checkHop(lease *tabs.Lease, address string, first bool) error {
	hop := pinchtab.New(http.MethodGet, "/download")
	if hop.Set("url", address); hop.Check() != nil {
		return refusal.New(refusal.DomainBlocked, "the download was redirected to an address that cannot be read")
	}
	agent := lease.Agent
	judge := func(c *pinchtab.Call) policy.Decision {
		return agent.Policy.Decide(c.Facts(agent.Name, pinchtab.Scene{}))
	}
	decision := decideFetch(agent, address)
	if first && decision.Verdict == policy.Ask { // the call has had its approval
		decision = policy.Decision{Verdict: policy.Allow}
	}
	// A rule that asked about the call itself has had its approval.
	if own, asCall := judge(lease.Call), judge(hop); own.Verdict != policy.Ask || asCall.Verdict != policy.Ask || own.Rule != asCall.Rule {
		decision = policy.Stricter(decision, asCall)
	}
	switch decision.Verdict {
	case policy.Deny:
		return refusal.From(decision)
	case policy.Ask:
		e := refusal.New(refusal.RuleDenied, "the download leads to %s, which needs an approval that cannot be asked for on the way", policy.ParseLocation(address).Authority())
		e.Rule = decision.Rule
		return e.WithHint("Tell the user.")
	}
	return nil
}

// cookiesFor asks the browser that holds tab, or the default one.
func cookiesFor(ctx context.Context, link pinchtab.Link, tab, address string) ([]*http.Cookie, error) {
	link.AgentID = "" // any tab will do, and an agent may have none
	target := "/cookies?" + url.Values{"url": {address}, "tabId": {tab}}.Encode()
	response, err := link.Fetch(ctx, pinchtab.Message{Method: http.MethodGet, Target: target})
	if err != nil {
		return nil, err
	}
	var listed struct {
		Cookies []struct{ Name, Value string }
	}
	if json.Unmarshal(response.Body, &listed) != nil {
		return nil, &pinchtab.UnreadableError{Target: target}
	}
	var cookies []*http.Cookie
	for _, cookie := range listed.Cookies {
		cookies = append(cookies, &http.Cookie{Name: cookie.Name, Value: cookie.Value})
	}
	return cookies, nil
}
