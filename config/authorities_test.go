//go:build !windows

package config_test

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/internal/testing/gatetest"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

func TestLoad_TheCAFileHoldsCAs(t *testing.T) {
	authority, dir := rig.NewAuthority(t), t.TempDir()
	gatetest.WriteCertificate(t, filepath.Join(dir, "site.pem"))
	site, _ := os.ReadFile(filepath.Join(dir, "site.pem"))
	for name, c := range map[string]struct{ text, problem string }{
		"a CA":                  {text: authority.PEM()},
		"a chain with its key":  {text: string(site) + authority.PEM()},
		"a file from Windows":   {text: "\ufeff" + strings.ReplaceAll(authority.PEM(), "\n", "\r\n")},
		"an indented paste":     {text: "  " + strings.ReplaceAll(authority.PEM(), "\n", "\n  ")},
		"two that are joined":   {text: strings.TrimSpace(string(site)) + authority.PEM()},
		"a second that is cut":  {authority.PEM() + authority.PEM()[:200], "certificate 2 in"},
		"an empty file":         {"", "holds no PEM certificate"},
		"a file in DER":         {string(authority.Certificate.Raw), "openssl x509"},
		"a site's certificate":  {string(site), "the CA that issued it"},
		"too many certificates": {strings.Repeat(authority.PEM(), 501), "more than 500"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "ca.pem")
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			cfg, err := config.Load(config.Source{Environ: []string{"PINCHGATE_STATE_DIR=" + dir, "PINCHGATE_EGRESS_CA_FILE=" + path}})
			if err != nil || c.problem != "" {
				if err == nil || c.problem == "" || !strings.Contains(err.Error(), c.problem) {
					t.Errorf("got %v, want %q", err, c.problem)
				}
				return
			}
			if _, err := authority.Certificate.Verify(x509.VerifyOptions{Roots: cfg.Egress.Roots()}); err != nil || len(cfg.Egress.Authorities()) != 1 {
				t.Errorf("%d CAs, and verifying gives %v", len(cfg.Egress.Authorities()), err)
			}
		})
	}
}
