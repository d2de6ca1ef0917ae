package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"os"
	"path/filepath"
	"slices"

	"github.com/pinchgate/pinchgate/internal/call/agents"
	"github.com/pinchgate/pinchgate/internal/call/attribution"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// savedFiles reads what the browser has saved: an export that a form or a script makes cannot be fetched again.
type savedFiles struct {
	downloader
	tracker *attribution.Tracker
	home    string
	agent   *agents.Agent
}

// limitsPlaces reports whether a rule is about where downloads come from.
func limitsPlaces(rule policy.Rule) bool {
	return slices.Contains(rule.Actions, policy.Download) && (rule.Domains != nil || rule.Paths != nil)
}

func (s savedFiles) open(ctx context.Context, address string) (download, error) {
	if err := s.Check(address); err != nil {
		return download{}, err
	}
	if slices.ContainsFunc(slices.Concat(s.agent.Policy.Rules...), limitsPlaces) {
		return download{}, refusal.New(refusal.RuleDenied, "rules limit where downloads may come from, and the browser does not say which addresses led to this file").
			WithHint("If a link gave the file, download the link's own address. Otherwise tell the user.")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	path, err := s.tracker.SavedFile(ctx, address)
	if err != nil {
		return download{}, err
	}
	// The path is the browser's word, so it must not lead to a file that is hidden from the browser.
	unreadable := errors.New("the browser has saved the file where the gate cannot read it; tell the user")
	root, err := os.OpenRoot(s.home)
	if err != nil {
		return download{}, unreadable
	}
	defer func() { _ = root.Close() }()
	name, _ := filepath.Rel(s.home, path) // then it is empty
	info, err := root.Stat(name)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return download{}, unreadable
	case info.Size() > maxDownload:
		return download{}, errDownloadTooLarge
	}
	if err := s.Reserve(int(info.Size())); err != nil {
		return download{}, err
	}
	saved, err := root.Open(name)
	if err != nil {
		return download{}, unreadable
	}
	defer func() { _ = saved.Close() }()
	body, err := io.ReadAll(io.LimitReader(saved, info.Size()))
	mediaType, _, _ := mime.ParseMediaType(mime.TypeByExtension(filepath.Ext(name)))
	return download{body, cmp.Or(mediaType, "application/octet-stream")}, err
}
