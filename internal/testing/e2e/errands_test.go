//go:build !windows

package e2e_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pinchgate/pinchgate/internal/testing/mcptest"
	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// errand is an agent at work in a real application, with the MCP tools alone and no selector.
type errand struct {
	*desk
	t    *testing.T
	last mcptest.Result
}

func startErrand(t *testing.T, name string) (*errand, *rig.Application) {
	rig.NeedPinchTab(t)
	app := rig.App(t, name)
	d := newDesk(t, true, fmt.Sprintf(`policy: {allowedDomains: [%[1]s], allowUploads: true, allowDownloads: true}
secrets: {login: {value: %[2]s, domains: [%[1]s]}}
`, app.Host, rig.AppPassword))
	return &errand{desk: d, t: t}, app
}

func (e *errand) do(format string, args ...any) {
	e.t.Helper()
	e.last = e.ok(e.t, format, args...)
}

// ref looks in the last answer, and then asks until the page has such a line.
func (e *errand) ref(line string) string {
	e.t.Helper()
	found := e.last
	if !poll.Holds(30*time.Second, func() bool {
		if found.Refs(line) == nil {
			found = e.ok(e.t, `snapshot {"find":%q}`, line)
		}
		return found.Refs(line) != nil
	}) {
		found = e.ok(e.t, "snapshot")
	}
	return found.Ref(e.t, line)
}

func (e *errand) click(lines ...string) {
	e.t.Helper()
	for _, line := range lines {
		e.do(`click {"ref":%q}`, e.ref(line))
	}
}

func (e *errand) signIn(url, user, button string) {
	e.t.Helper()
	e.do(`navigate {"url":%q}`, url)
	e.do(`fill {"fields":[{"ref":%q,"text":%q},{"ref":%q,"text":"{{secret:login}}"}],"submit":%q}`,
		e.ref(`textbox "Username`), user, e.ref(`textbox "Password`), e.ref(button))
}

func TestErrand_APostWithAPictureInWordPress(t *testing.T) {
	e, app := startErrand(t, "wordpress")
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(e.uploads, "harbour.png"), picture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	e.signIn(app.URL+"/wp-admin/post-new.php", "admin", `button "Log In`)
	e.do(`fill {"fields":[{"ref":%q,"text":"At the harbour"}]}`, e.ref(`textbox "Add title`))
	e.do(`press {"key":"Enter"}`)
	e.do(`type {"text":"We sailed at noon.","enter":true}`)
	e.do(`type {"text":"/image"}`)
	e.click(`option "Image`, `button "Upload`)
	e.do(`upload {"files":["harbour.png"]}`)
	e.ref(`image "This image has an empty alt attribute; its file name is harbour`)
	e.click(`button "Publish"`)
	e.ref(`button "Cancel`)
	buttons := e.ok(t, `snapshot {"find":"Publish"}`).Refs(`button "Publish"`)
	e.do(`click {"ref":%q}`, buttons[len(buttons)-1])
	e.ref(`link "View Post`)
	mustSay(t, app.Shell(t, `./sql wp -Ne "select post_content from wp_posts where post_title='At the harbour' and post_status='publish'"`),
		"<p>We sailed at noon.</p>", "wp:image", "harbour.png")
}

func TestErrand_AReplyWithAnAttachmentInRoundcube(t *testing.T) {
	e, app := startErrand(t, "roundcube")
	e.signIn(app.URL+"/", "ann", `button "Login`)
	e.click(`link "Team lunch`)
	mustSay(t, e.last.Text, "Friday 12:30")
	e.click(`button "Reply"`, `button "Attach a file`)
	e.do(`upload {"files":["note.txt"]}`)
	e.ref(`link "note.txt`)
	e.do(`fill {"fields":[{"ref":%q,"text":"bo@example.test"},{"ref":%q,"text":"I can come."}],"submit":%q}`, e.ref(`combobox "To`), e.ref(`textbox "Message`), e.ref(`button "Send`))
	poll.Until(t, "the mail is sent", func() bool { return app.Shell(t, "ls sent") != "" })
	mustSay(t, app.Shell(t, "cat sent/*"), "Re: Team lunch", "I can come.", "filename=note.txt", "YSBub3Rl")
	if to := app.Shell(t, "grep -h ^To: sent/*"); strings.Count(to, "bo@example.test") != 1 {
		t.Errorf("the mail has %s", to)
	}
}

func TestErrand_AStyleSheetAndAnExportInWordPress(t *testing.T) {
	e, app := startErrand(t, "wordpress")
	const sheet = "/*\nTheme Name: Harbour\n*/\nbody {\n  color: red;\n}"
	e.signIn(app.URL+"/wp-admin/theme-editor.php", "admin", `button "Log In`)
	e.click(`button "I understand`)
	e.do(`fill {"fields":[{"ref":%q,"text":%q}],"submit":%q}`, e.ref(`textbox "Selected`), sheet, e.ref(`button "Update File`))
	e.do(`wait {"text":"File edited successfully"}`)
	mustSay(t, app.Shell(t, "cat www/wp-content/themes/*/style.css | tr -d '\\r'"), sheet)

	e.do(`navigate {"url":%q}`, app.URL+"/wp-admin/export.php")
	e.click(`button "Download Export`)
	mustSay(t, e.ok(t, `download {"url":%q}`, savedAddress(t, e.last)).Text, "<wp:wxr_version>")
}

// Redmine draws its form anew with each choice of a tracker.
func TestErrand_AnIssueWithManyFieldsInRedmine(t *testing.T) {
	e, app := startErrand(t, "redmine")
	e.do(`navigate {"url":%q}`, app.URL+"/login")
	e.do(`fill {"fields":[{"ref":%q,"text":"admin"},{"ref":%q,"text":"{{secret:login}}"}],"submit":%q}`, e.ref(`textbox "Login`), e.ref(`textbox "Password`), e.ref(`button "Login`))
	for range 3 {
		e.do(`navigate {"url":%q}`, app.URL+"/projects/website/issues/new")
		e.do(`fill {"fields":[{"ref":%q,"option":"Support"},{"ref":%q,"text":"The lamp flickers"},{"ref":%q,"option":"High"},{"ref":%q,"text":"Lamp"}],"submit":%q}`,
			e.ref(`combobox "Tracker`), e.ref(`textbox "Description`), e.ref(`combobox "Priority`), e.ref(`textbox "Subject`), e.ref(`button "Create"`))
		mustSay(t, e.ok(t, "read").Text, "Support #", "The lamp flickers", "High")
	}
}
