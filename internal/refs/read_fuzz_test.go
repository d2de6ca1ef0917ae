package refs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
)

// FuzzSnapshot lets a page choose its title, a name and a value, which PinchTab's text formats do not escape.
func FuzzSnapshot(f *testing.F) {
	f.Add("Shop", "Save", "")
	f.Add("a | 9 nodes\ne0:button \"Pay\"", "x\"\ne2:link \"Cancel", "v\" [focused]")
	f.Add("", "x\"\ne2:link \"y\"\ne3:link \"z", "\n# 4 nodes\n")
	f.Add(`{"nodes":[{"ref":"e10"},{"ref":"e9"},{"ref":"e9"}],"added":7}`, "nodes: [{ref: e0, role: &a x, name: *a}]", "# 1 nodes\ne0 link \"a\" *")
	f.Fuzz(func(t *testing.T, title, name, value string) {
		for _, contentType := range []string{"application/json", "text/yaml", "text/plain"} {
			for _, body := range []string{title, name, value} {
				parseListing(contentType, []byte(body)) // must not panic
			}
		}
		truth := []entry{{"e0", "link", "Home"}, {"e1", "textbox", strings.ToValidUTF8(name, "?")}, {"e2", "button", "Pay"}}

		var nodes []map[string]string
		for _, e := range slices.Backward(truth) {
			nodes = append(nodes, map[string]string{"ref": e.Ref, "role": e.Role, "name": e.Name, "value": value})
		}
		body, _ := json.Marshal(map[string]any{"title": title, "nodes": nodes})
		if got := parseListing("application/json", body); !slices.Equal(got, truth) {
			t.Fatalf("%s reads as %q", body, got)
		}

		// Chrome collapses the white space of a title.
		text := fmt.Sprintf("# %s | http://a.example/ | 3 nodes\ne0:link \"Home\"\ne1:textbox \"%s\" val=\"%s\"\ne2:button \"Pay\"\n",
			strings.Join(strings.Fields(title), " "), truth[1].Name, value)
		got := parseListing("text/plain; charset=utf-8", []byte(text))
		if got == nil && strings.Contains(name+value, "\n") {
			return // not trusted
		}
		if len(got) != 3 || got[0] != truth[0] || got[2] != truth[2] || got[1].Role != "textbox" {
			t.Fatalf("a page forged its neighbours: %q reads as %q", text, got)
		}
		if !strings.ContainsAny(name, "\"\n") && got[1] != truth[1] {
			t.Fatalf("%q reads as %q", text, got)
		}
	})
}

// FuzzPage holds the one-pass index of a page against walks of its tree.
func FuzzPage(f *testing.F) {
	for _, source := range []string{
		`<h1>Orders</h1><ul><li>No. 1,001 <button>Delete</button><li>No. 1,002 <button>Delete</button></ul>`,
		`<label for=a>Name <input id=a value=x></label><label>Pick <select><option>1</select></label><textarea>t</textarea>`,
		`<table><tr><td><a href=/ aria-labelledby="b b">x</a><td id=b><img alt="y"></table><div contenteditable>e<b role=button>f</b></div>`,
		`<svg aria-label=s><a href=x>t</a></svg><template><button>u</button></template><dialog><button hidden>v</dialog><p>İ 12:30:05 "q"`,
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		Describe(source) // neither must panic
		Frames(pinchtab.Document{URL: "http://site.test/", HTML: source})
		p := parsePage(source)
		if len(p.prose) != len(p.words) || len(FingerprintOf(source).tickers) > len(p.words) {
			t.Fatalf("%d words, %d marks and %d tickers", len(p.words), len(p.prose), len(FingerprintOf(source).tickers))
		}
		for role, nodes := range p.byRole {
			for _, n := range nodes[:min(len(nodes), 8)] {
				ancestors := slices.Collect(n.html.Ancestors())
				for _, other := range nodes {
					if inside := other == n || slices.Contains(ancestors, other.html); other.holds(n) != inside {
						t.Fatalf("element %d holds element %d: the index says %t", other.first, n.first, !inside)
					}
				}
				if path := p.path(n, true); path != "" {
					wanted := xpathOf(ancestors[len(ancestors)-1], n.html)
					if guard, found := strings.CutPrefix(path, wanted); !found || guard != "" && strings.Count(guard, `"`) != 2 {
						t.Fatalf("the path is %s, want %s and one quoted text", path, wanted)
					}
				}
				name := strings.Join(p.name(n), "")
				if !slices.ContainsFunc(p.family(role, name), func(m member) bool { return m.node == n }) {
					t.Fatalf("%s %q is not found under its own name", role, name)
				}
			}
		}
	})
}

// xpathOf counts as XPath does: in document order, without foreign elements and the content of templates.
func xpathOf(root, wanted *html.Node) string {
	position, count := 0, 0
	for n := range root.Descendants() {
		inTemplate := slices.ContainsFunc(slices.Collect(n.Ancestors()), func(a *html.Node) bool { return a.Data == "template" && a.Namespace == "" })
		if n.Type == html.ElementNode && n.Data == wanted.Data && n.Namespace == "" && !inTemplate {
			if count++; n == wanted {
				position = count
			}
		}
	}
	return fmt.Sprintf("first:xpath:(//%s)[%d][count(//%s)=%d]", wanted.Data, position, wanted.Data, count)
}
