package pagecheck

import (
	"cmp"
	"context"
	"regexp"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
	"github.com/pinchgate/pinchgate/policy"
)

// causes explain Chrome's names for a failed load. The first whose pattern matches applies.
var causes = []struct {
	name         *regexp.Regexp
	reason, hint string
}{
	{regexp.MustCompile(`NAME_NOT_RESOLVED|DNS_`), "its name is not in the DNS", "Check how the address is spelt. If it is right, tell the user."},
	{regexp.MustCompile(`CONNECTION_REFUSED`), "the connection was refused", "Check the port, and http against https. Otherwise the site is down, so tell the user."},
	{regexp.MustCompile(`CONNECTION_(?:CLOSED|RESET)|EMPTY_RESPONSE`), "the site hung up without an answer", "Check http against https. Otherwise tell the user."},
	{regexp.MustCompile(`TIMED_OUT`), "the site is too slow, or out of reach", "Try again later, or tell the user."},
	{regexp.MustCompile(`AUTH_CREDENTIALS|ERROR 401`), "the site wants you to sign in with HTTP authentication",
		"If you have a secret for it, navigate there with username, and the placeholder as password. Otherwise hand the tab to the user."},
	{regexp.MustCompile(`SSL_`), "no secure connection could be made", "Check http against https. Otherwise tell the user."},
	{regexp.MustCompile(`TOO_MANY_REDIRECTS`), "it redirects in a circle", "Tell the user, or navigate elsewhere."},
	{regexp.MustCompile(`ERROR 5`), "the site answered with an error", "Try again later, or tell the user."},
}

// loadFailed refuses a tab that shows Chrome's error page, and names the cause.
func (c *Checker) loadFailed(ctx context.Context, tab pinchtab.Tab, page policy.Target) *refusal.Error {
	name := string(tab.LoadError(ctx))
	if c.DialFailure != nil {
		name = cmp.Or(c.DialFailure(page), name)
	}
	reason, hint := "the tab shows Chrome's error page", "Check the address, then reload or navigate elsewhere."
	for _, cause := range causes {
		if cause.name.MatchString(name) {
			reason, hint = cause.reason, cause.hint
			break
		}
	}
	return refusal.New(refusal.PageLoadFailed, "the page at %s could not be loaded: %s (%s)", page.Authority(), reason, name).WithHint(hint)
}
