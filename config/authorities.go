package config

import (
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// maxAuthorities bounds what is written into each browser profile. A system's whole bundle fits.
const maxAuthorities = 500

// certificateBlock finds those too that are indented, cut short or joined to the next, which encoding/pem skips without a word.
var certificateBlock = regexp.MustCompile(`-----BEGIN CERTIFICATE-----([^-]*)`)

// Authorities returns the certificates in CAFile.
func (e Egress) Authorities() []*x509.Certificate { return e.authorities }

// Roots returns the system's roots and those in CAFile, or nil for the system's alone.
func (e Egress) Roots() *x509.CertPool {
	if len(e.authorities) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, authority := range e.authorities {
		roots.AddCert(authority)
	}
	return roots
}

func (l *loader) loadAuthorities() {
	const key = "egress.caFile"
	e := &l.cfg.Egress
	if e.CAFile == "" {
		return
	}
	text := l.readFor(key, e.CAFile)
	if text == nil {
		return
	}
	var found []*x509.Certificate
	for i, match := range certificateBlock.FindAllSubmatch(text, -1) {
		der, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(match[1])), "")) // what is left of it does not parse
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			l.fail(key, "certificate %d in %s cannot be read: %v", i+1, e.CAFile, err)
			return
		}
		found = append(found, certificate)
	}
	// Chrome takes no site's own certificate as a root. The first version of X.509 does not say which it is.
	e.authorities = slices.DeleteFunc(slices.Clone(found), func(c *x509.Certificate) bool { return !c.IsCA && c.Version > 1 })
	switch {
	case len(found) == 0:
		l.fail(key, "%s holds no PEM certificate; `openssl x509 -in FILE` converts other forms, and `openssl pkcs7 -print_certs` a .p7b", e.CAFile)
	case len(e.authorities) == 0:
		l.fail(key, "%s holds a site's own certificate; give that of the CA that issued it", e.CAFile)
	case len(e.authorities) > maxAuthorities:
		l.fail(key, "%s holds more than %d certificates; give only those that the system lacks", e.CAFile, maxAuthorities)
	}
}
