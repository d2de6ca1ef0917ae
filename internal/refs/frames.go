package refs

import (
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/html"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// frameSources gives the attribute that holds a frame's address, by tag.
var frameSources = map[string]string{"iframe": "src", "frame": "src", "embed": "src", "object": "data"}

// Frames lists the addresses of the frames that a document's HTML shows.
func Frames(doc pinchtab.Document) (addresses []string) {
	tokens := html.NewTokenizer(strings.NewReader(doc.HTML))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		tag, more := tokens.TagName()
		for wanted := frameSources[string(tag)]; wanted != "" && more; {
			var key, value []byte
			if key, value, more = tokens.TagAttr(); string(key) != wanted {
				continue
			}
			if address, err := whatwg.ParseRef(doc.URL, string(value)); err == nil {
				addresses = append(addresses, address.String())
			}
		}
	}
	return addresses
}
