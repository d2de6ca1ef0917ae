package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"unicode/utf16"
)

// unescaped lists, for each way of putting text in a URL, the punctuation that
// it leaves alone: a form, encodeURIComponent, encodeURI, Go and Python,
// Chrome's query and path, and none.
var unescaped = []string{"*-._", "-_.!~*'()", "-_.!~*'();/?:@&=+$,#", "-_.~", "!$%&()*+,-./:;=?@[\\]^_`{|}~", "!$%&'()*+,-./:;=@[]_~", ""}

var (
	domText      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\u00a0", "&nbsp;")
	domAttribute = strings.NewReplacer("&", "&amp;", `"`, "&quot;", "\u00a0", "&nbsp;")
	domStrict    = strings.NewReplacer("&", "&amp;", `"`, "&quot;", "<", "&lt;", ">", "&gt;", "\u00a0", "&nbsp;")
	jsString     = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// spellings are the forms in which a value usually comes back from a page.
func spellings(value string) []string {
	goJSON, _ := json.Marshal(value)
	onWire := []string{value, jsString.Replace(value), asciiJSON(value)}
	for _, keep := range unescaped {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			escaped := percentEncode(value, keep, format)
			onWire = append(onWire, escaped, strings.ReplaceAll(escaped, "%20", "+"))
		}
	}
	forms := []string{
		strings.ToUpper(value), strings.ToLower(value), strings.Join(strings.Fields(value), " "),
		string(goJSON[1 : len(goJSON)-1]), jsString.Replace(jsString.Replace(value)), strings.ReplaceAll(value, "'", "''"),
		html.EscapeString(value), domText.Replace(value), domAttribute.Replace(value), domStrict.Replace(value),
		hex.EncodeToString([]byte(value)), strings.ToUpper(hex.EncodeToString([]byte(value))),
	}
	for _, form := range onWire {
		// PinchTab shows post data in base64, and a URL may sit inside another.
		forms = append(forms, form, strings.NewReplacer("%", "%25", "+", "%2B").Replace(form), url.QueryEscape(form))
		forms = append(forms, base64Forms(form)...)
	}
	return forms
}

func percentEncode(value, keep, format string) string {
	var out strings.Builder
	for _, c := range []byte(value) {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte(keep, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, format, c)
		}
	}
	return out.String()
}

func asciiJSON(value string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(jsString.Replace(value))) {
		if unit < 0x80 {
			out.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// base64Forms gives the characters that value alone decides when it starts at
// each of the three offsets inside a longer base64 text.
func base64Forms(value string) []string {
	var forms []string
	for offset := range 3 {
		padded := append(make([]byte, offset), value...)
		first, end := (offset*8+5)/6, len(padded)*8/6
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			forms = append(forms, encoding.EncodeToString(padded)[first:end])
		}
	}
	return forms
}
