package policy

// Switch is a set of gated effects.
type Switch uint32

// The switches, each named after its config key.
const (
	AllowEvaluate Switch = 1 << iota
	AllowDownloads
	AllowUploads
	AllowCookies
	AllowStorage
	AllowClipboard
	AllowNetworkIntercept
	AllowNetworkSecrets
	AllowSolve
	AllowScreencast
	AllowCrawl
	AllowFileWrites
	AllowManage
	AllowAdmin
	AllowResume
)

// firmSwitches guard the machine or a person at work, so report mode leaves them in force.
const firmSwitches = AllowFileWrites | AllowManage | AllowAdmin | AllowResume

var switches = []struct {
	bit                      Switch
	key, code, subject, hint string
}{
	{AllowEvaluate, "allowEvaluate", "evaluate_disabled", "running script", "Read the page with a snapshot or its text, and wait by selector or text."},
	{AllowDownloads, "allowDownloads", "download_disabled", "downloading", "Open the page and read its text."},
	{AllowUploads, "allowUploads", "upload_disabled", "uploading", ""},
	{AllowCookies, "allowCookies", "cookies_disabled", "access to cookies and credentials", ""},
	{AllowStorage, "allowStorage", "state_export_disabled", "access to web storage", ""},
	{AllowClipboard, "allowClipboard", "clipboard_disabled", "use of the clipboard", "Read the text and type it."},
	{AllowNetworkIntercept, "allowNetworkIntercept", "network_intercept_disabled", "network interception", ""},
	{AllowNetworkSecrets, "allowNetworkSecrets", "network_secrets_disabled", "unredacted network data", "Use the network list, detail or export without body=true or redact=false."},
	{AllowSolve, "allowSolve", "solve_disabled", "solving challenges", "Hand the tab to a person with POST /tabs/{id}/handoff."},
	{AllowScreencast, "allowScreencast", "screencast_disabled", "screencast and recording", "Take a screenshot."},
	{AllowCrawl, "allowCrawl", "crawl_disabled", "crawling", "Navigate to each page and read it."},
	{AllowFileWrites, "allowFileWrites", "file_write_disabled", "writing files on the browser's machine", "Leave out output=file to get the data in the answer."},
	{AllowManage, "allowManage", "manage_disabled", "managing instances, profiles and browsers", ""},
	{AllowAdmin, "allowAdmin", "admin_disabled", "administering PinchTab", ""},
	{AllowResume, "allowResume", "resume_disabled", "ending a handoff", "Wait until GET /tabs/{id}/handoff says active."},
}

// Keys returns the config keys of the switches in s.
func (s Switch) Keys() []string {
	var keys []string
	for _, known := range switches {
		if s&known.bit != 0 {
			keys = append(keys, known.key)
		}
	}
	return keys
}

// SwitchByKey returns the switch with that config key, or 0.
func SwitchByKey(key string) Switch {
	for _, known := range switches {
		if known.key == key {
			return known.bit
		}
	}
	return 0
}

// refusal names the first switch in s.
func (s Switch) refusal() Decision {
	for _, known := range switches {
		if s&known.bit == 0 {
			continue
		}
		d := Decision{
			Verdict: Deny, Code: known.code, Rule: known.key,
			Reason: known.subject + " is turned off", Hint: known.hint,
			Remedy: "Set policy." + known.key + " to true.",
		}
		if d.Hint == "" {
			d.Hint = "Go on without it, or ask the operator."
		}
		return d
	}
	return Decision{Verdict: Deny, Code: "route_unknown", Reason: "the call has an effect that the gate does not know"}
}
