//go:build !windows

package admin_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pinchgate/pinchgate/internal/gatetest"
)

// newCertificate returns the environment that turns TLS on, for a name that the gate is not dialled by.
func newCertificate(t *testing.T) []string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"gate.example"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	path := filepath.Join(t.TempDir(), "pair.pem")
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(path, pair, 0o600))
	return []string{"PINCHGATE_TLS_CERT_FILE=" + path, "PINCHGATE_TLS_KEY_FILE=" + path}
}

func TestTheClientTrustsTheConfiguredCertificateAlone(t *testing.T) {
	served := newCertificate(t)
	g := gatetest.Start(t, "", served...)
	if status, err := clientFor(t, g.AdminURL(), served...).Status(t.Context()); err != nil || status.Version != "test" {
		t.Errorf("with the gate's certificate: %+v, %v", status, err)
	}
	if _, err := clientFor(t, g.AdminURL(), newCertificate(t)...).Status(t.Context()); err == nil || !strings.Contains(err.Error(), "tls.certFile") {
		t.Errorf("with another: %v", err)
	}
}
