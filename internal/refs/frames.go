package refs

import (
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// frameSources gives the attribute that holds a frame's address.
var frameSources = map[atom.Atom]string{atom.Iframe: "src", atom.Frame: "src", atom.Embed: "src", atom.Object: "data"}

// Frames lists the addresses of the frames in a document's HTML, less templates and drawings.
func Frames(doc pinchtab.Document) (addresses []string) {
	tokens, templates := html.NewTokenizer(strings.NewReader(doc.HTML)), 0
	for tokens.Next() != html.ErrorToken {
		switch tag := tokens.Token(); {
		case tag.DataAtom == atom.Template && tag.Type == html.StartTagToken:
			templates++
		case tag.DataAtom == atom.Template && tag.Type == html.EndTagToken:
			templates--
		case frameSources[tag.DataAtom] != "" && tag.Type != html.EndTagToken && templates <= 0:
			address, err := whatwg.ParseRef(doc.URL, attr(&html.Node{Attr: tag.Attr}, frameSources[tag.DataAtom]))
			if err == nil && !strings.HasSuffix(address.Pathname(), ".svg") {
				addresses = append(addresses, address.String())
			}
		}
	}
	return addresses
}
