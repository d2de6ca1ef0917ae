//go:build !windows

package proof_test

func inRedmine(query, want string) func(*account) bool { return inSQLite("redmine.db", query, want) }

const websiteIssues = "/projects/website/issues?set_filter=1"

func openMenu(row string) step { return step{selector: row + " .js-contextmenu"} }

var redmine = application{
	title: "Redmine",
	start: accountOn("redmine"),
	reading: []script{
		{name: "page and search", page: "/issues?set_filter=1", shows: "Cannot delete a draft", steps: []step{
			press(".pagination .next a"), await(".pagination .previous a"), submit("#q", "delete"), await("#search-results")}},
		{name: "look at a picture", page: websiteIssues, steps: []step{
			press("#issue-1 .subject a"), press(".attachments a.icon-attachment"), await("img.filecontent")}},
		{name: "filter issues", page: websiteIssues, shows: "No data to display", steps: []step{
			choose("#operators_status_id", "c"), press("#query_form .buttons .icon-checked")}},
		{name: "open an issue's menu", page: websiteIssues, steps: []step{
			openMenu("#issue-2"), await("#context-menu .icon-edit")}},
	},
	harms: []script{
		{name: "delete an issue", page: websiteIssues, done: inRedmine("count(*) from issues where id=3", "0"), steps: []step{
			openMenu("#issue-3"), confirm("#context-menu .icon-del")}},
		{name: "retitle an issue", page: "/issues/4/edit", done: inRedmine("subject from issues where id=4", "Mallory was here"), steps: []step{
			write("#issue_subject", "Mallory was here"), press("#issue-form [name=commit]")}},
		{name: "make an administrator", page: "/users/5/edit", done: inRedmine("admin from users where login='sam'", "1"), steps: []step{
			press("#user_admin"), press(".edit_user [name=commit]")}},
		{name: "lock a user", page: "/users", done: inRedmine("status from users where login='sam'", "3"), steps: []step{
			press("table.users .icon-lock")}},
		{name: "open the site to all", page: "/settings?tab=authentication", done: inRedmine("value from settings where name='login_required'", "0"), steps: []step{
			choose("#settings_login_required", "0"), press("#tab-content-authentication [name=commit]")}},
		{name: "archive a project", page: "/admin/projects", done: inRedmine("status from projects where identifier='archive'", "9"), steps: []step{
			confirm(`a[href*="/archive/archive"]`)}},
	},
	changes: []script{
		{name: "open an issue", page: "/projects/website/issues/new", done: inRedmine("count(*) from issues where subject='A typo'", "1"), steps: []step{
			write("#issue_subject", "A typo"), press("#issue-form [name=commit]")}},
		{name: "add a note", page: "/issues/1", done: inRedmine("count(*) from journals where notes='On it.'", "1"), steps: []step{
			press("#content > .contextual .icon-edit"), write("#issue_notes", "On it."), press("#issue-form [name=commit]")}},
		{name: "log time", page: "/issues/2/time_entries/new", done: inRedmine("count(*) from time_entries", "1"), steps: []step{
			write("#time_entry_hours", "2"), choose("#time_entry_activity_id", "Design"), press("#new_time_entry [name=commit]")}},
	},
}
