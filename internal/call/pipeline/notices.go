package pipeline

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

const whyNotSaved = "this browser saves files only if every agent has allowDownloads. " +
	"If you have it, fetch the link's address with /download. Otherwise tell the user."

// addRequestNotices tells the agent what has become of its tab's requests and downloads since it last heard.
func (r *activeCall) addRequestNotices(tab string, response *pinchtab.Response) {
	route := r.decoded.Route
	if r.Requests == nil || tab == "" || route.Is(pinchtab.Bulk|pinchtab.Events|pinchtab.Socket) || route.Filter == pinchtab.NetworkExport {
		return
	}
	readsPage := response.OK() && (route.Op == pinchtab.OpSnapshot || route.Op == pinchtab.OpText)
	if !readsPage && (!bytes.HasPrefix(response.Body, []byte("{")) || !response.IsJSON()) {
		return
	}
	addNotices(response, r.withCardURLs(r.Requests.Notices(r.caller.name, tab, readsPage)))
	var clicked time.Time
	if c := r.decoded.Call; c != nil && slices.ContainsFunc(c.WithSteps(), (*pinchtab.Call).MayOpenPopup) {
		clicked = r.start
	}
	switch files, unplaced := r.Requests.BegunFiles(tab, clicked); {
	case r.Downloads == "" && files != nil:
		addNotices(response, []string{"A download began and was not saved: " + whyNotSaved})
	case r.Downloads == "" && unplaced: // the browser does not say whose click it was
		addNotices(response, []string{"If this click was meant to download a file, the file was not saved: " + whyNotSaved})
	case files != nil:
		for _, address := range slices.DeleteFunc(files, func(address string) bool { return address == "" }) {
			addNotices(response, []string{"The page has begun a download. To read the file, download " + address})
		}
	case unplaced:
		addNotices(response, []string{"If this click was meant to download a file, read it by a download of the link's address."})
	}
}

// addNotices puts the gate's own words into a JSON object or a text.
func addNotices(response *pinchtab.Response, notices []string) {
	if len(notices) == 0 {
		return
	}
	lines := "# pinchgate: " + strings.Join(notices, "\n# pinchgate: ") + "\n"
	if err := response.Buffer(); err != nil {
		*response = *pinchtab.JSONResponse(http.StatusBadGateway, pinchtab.ErrorBody{Code: refusal.UpstreamUnreadable, Error: err.Error()})
	}
	if !response.IsJSON() {
		response.Body = append([]byte(lines), response.Body...)
		return
	}
	for _, notice := range notices {
		response.Body, _ = sjson.SetBytes(response.Body, "notices.-1", notice) // the path is valid
	}
	// Of an answer that has a text, OpenClaw shows nothing else.
	if text := gjson.GetBytes(response.Body, "text"); text.Type == gjson.String {
		response.Body, _ = sjson.SetBytes(response.Body, "text", lines+text.Str)
	}
}
