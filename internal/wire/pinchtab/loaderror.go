package pinchtab

import (
	"cmp"
	"context"
	"regexp"
	"strings"
)

// A LoadError is Chrome's name for why a page did not load.
type LoadError string

// UnknownIssuer is what a site gets whose CA the browser does not trust.
const UnknownIssuer LoadError = "ERR_CERT_AUTHORITY_INVALID"

// NeedsSignIn is what a site gets that asks for HTTP authentication.
const NeedsSignIn LoadError = "ERR_INVALID_AUTH_CREDENTIALS"

// signInPage is the error page behind the window in which Chrome would ask for a password. Every other one names its error.
const signInPage = "<html><head></head><body></body></html>"

// OfCertificate reports whether the site's certificate is the cause.
func (e LoadError) OfCertificate() bool { return strings.HasPrefix(string(e), "ERR_CERT") }

var loadErrorName = regexp.MustCompile(`\b(?:ERR|DNS)_[A-Z0-9_]{1,60}|HTTP ERROR \d{3}`)

// LoadError reads Chrome's error page, which the tab must show. If that gives no name, it is ERR_FAILED.
func (t Tab) LoadError(ctx context.Context) LoadError {
	if doc, _ := t.Document(ctx); doc.HTML == signInPage {
		return NeedsSignIn
	}
	element, _ := t.Markup(ctx, ".error-code") // the rest of the page quotes the address
	return LoadError(cmp.Or(loadErrorName.FindString(element.HTML), "ERR_FAILED"))
}
