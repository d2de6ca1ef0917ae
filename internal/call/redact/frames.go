package redact

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pinchgate/pinchgate/internal/wire/pinchtab"
)

// Frames takes the nodes of forbidden frames out of a JSON snapshot, diff or capture. The other refs keep their numbers.
func Frames(body []byte, shows func(address string) bool) []byte {
	verdicts := map[string]bool{"": false, gjson.GetBytes(body, "url").Str: false}
	forbidden := func(address string) bool {
		verdict, known := verdicts[address]
		if !known {
			verdict = !shows(address)
			verdicts[address] = verdict
		}
		return verdict
	}
	found := false
	for _, addresses := range gjson.GetManyBytes(body, "nodes.#.frameUrl", "nodes.#.childFrameUrl", "snapshot.nodes.#.frameUrl", "added.#.frameUrl", "changed.#.frameUrl", "removed.#.frameUrl") {
		for _, address := range addresses.Array() {
			found = forbidden(address.Str) || found
		}
	}
	if !found {
		return body
	}

	// A frame with no address of its own, such as about:srcdoc, is its parent's: it is shown only after the node that holds it.
	held, shown := map[string]bool{"": true}, 0
	nodes := array(func(node gjson.Result) string {
		address := node.Get("frameUrl").Str
		if forbidden(address) || !strings.HasPrefix(address, "http") && !held[node.Get("frameId").Str] {
			return ""
		}
		if shown++; forbidden(node.Get("childFrameUrl").Str) {
			return except(map[string]filter{"childFrameId": drop, "childFrameUrl": drop, "childFrameName": drop})(node)
		}
		held[node.Get("childFrameId").Str] = true
		return node.Raw
	})
	lists := map[string]filter{"nodes": nodes, "added": nodes, "changed": nodes, "removed": nodes, "idpiWarning": drop}
	lists["snapshot"] = except(lists)
	body = apply(body, except(lists))
	return apply(body, except(map[string]filter{"count": number(shown)}))
}

// Matches keeps the matches of a search whose refs may be seen, and makes the best of them the answer.
func Matches(body []byte, allowed func(ref string) bool) []byte {
	kept := items(gjson.GetBytes(body, "matches"), func(match gjson.Result) string {
		if !allowed(match.Get("ref").Str) {
			return ""
		}
		return match.Raw
	})
	list := gjson.Parse("[" + strings.Join(kept, ",") + "]")
	changes := map[string]filter{"matches": func(gjson.Result) string { return list.Raw }, "idpiWarning": drop}
	if best := list.Get("0.ref").Str; best != gjson.GetBytes(body, "best_ref").Str {
		changes["best_ref"], changes["confidence"] = text(best), text("low")
		changes["score"] = func(gjson.Result) string { return strconv.FormatFloat(list.Get("0.score").Num, 'f', -1, 64) }
	}
	return apply(body, except(changes))
}

// Render gives a JSON snapshot in another of PinchTab's formats, with at most about maxTokens if that is above zero.
func Render(response *pinchtab.Response, format string, maxTokens int) {
	if format == "yaml" {
		response.Header.Set("Content-Type", "text/yaml; charset=utf-8") // JSON is YAML
		return
	}
	line, flags := "%[2]s:%[3]s", [...]string{" *", " -", " [hidden]"}
	if format == "text" {
		line, flags = "%[1]s%[2]s %[3]s", [...]string{" [focused]", " [disabled]", " [hidden]"}
	}
	var list bytes.Buffer
	var count int
	var truncated string
	for _, node := range gjson.GetBytes(response.Body, "nodes").Array() {
		if maxTokens > 0 && list.Len()/4 >= maxTokens {
			truncated = fmt.Sprintf(" (truncated to ~%d tokens)", maxTokens)
			break
		}
		fmt.Fprintf(&list, line, strings.Repeat("  ", int(min(node.Get("depth").Uint(), 256))), node.Get("ref").Str, node.Get("role").Str)
		for _, part := range [...][2]string{{"name", ` "`}, {"value", ` val="`}} {
			if text := node.Get(part[0]).Str; text != "" {
				list.WriteString(part[1] + text + `"`)
			}
		}
		for i, flag := range [...]string{"focused", "disabled", "hidden"} {
			if node.Get(flag).Bool() {
				list.WriteString(flags[i])
			}
		}
		list.WriteByte('\n')
		count++
	}
	head := "# %s | %s | %d nodes%s\n"
	if format == "text" {
		head = "# %s\n# %s\n# %d nodes%s\n\n"
	}
	body := fmt.Appendf(nil, head, response.Field("title"), response.Field("url"), count, truncated)
	for _, key := range [...]string{"hint", "idpiNotice"} {
		if note := response.Field(key); note != "" {
			body = fmt.Appendf(body, "# hint: %s\n", note)
		}
	}
	response.Body = slices.Concat(body, list.Bytes())
	response.Header.Set("Content-Type", "text/plain; charset=utf-8")
}
