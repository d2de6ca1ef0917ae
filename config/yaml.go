package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlHints explain the parser's messages for the mistakes that people make.
var yamlHints = []struct{ message, hint string }{
	{"did not find expected alphabetic or numeric character", `a value that starts with * needs quotes, as in "*.example.com"`},
	{"unknown anchor", `a value that starts with * needs quotes, as in "*.example.com"`},
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @, % or a backtick"},
	{"did not find expected ',' or", `inside [ ] or { }, quote a value that holds ${NAME}, a comma or a bracket`},
	{"unknown escape character", "use single quotes around a value with a backslash"},
	{"did not find expected hexdecimal number", "use single quotes around a value with a backslash"},
	{"UTF-8", "save the file as UTF-8"},
	{"control characters", "save the file as UTF-8, without control characters"},
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// parseYAML reads YAML, and so JSON too. An empty text gives an empty node.
func parseYAML(text []byte) (*yaml.Node, error) {
	if json.Valid(text) {
		// YAML lacks two of JSON's escapes: \/ and surrogate pairs. Spelling each string anew keeps the lines.
		text = jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
			var value string
			_ = json.Unmarshal(quoted, &value)
			return strconv.AppendQuote(nil, value)
		})
	}
	var root yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return &root, nil
		case err != nil:
			return nil, explain(err, text)
		case isNull(document.Content[0]):
		case root.Kind != 0:
			return nil, fmt.Errorf("line %d: a second document starts here and would be ignored; remove the ---", document.Line)
		default:
			// Decoding finds repeated keys, and aliases that loop or multiply.
			if err := document.Decode(new(any)); err != nil {
				return nil, explain(err, text)
			}
			root = *document.Content[0]
		}
	}
}

// strayTexts are what pasting leaves behind. The parser stumbles only after them.
var strayTexts = []struct {
	text *regexp.Regexp
	hint string
}{
	{regexp.MustCompile("\u00a0"), "holds a no-break space; type an ordinary one"},
	{regexp.MustCompile("(?m)^\\s*```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)(^|\s)//`), "has a // comment; start comments with #"},
}

func explain(err error, text []byte) error {
	message := strings.Join(strings.Fields(strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())), " ")
	for _, stray := range strayTexts {
		if at := stray.text.FindIndex(text); at != nil {
			message += fmt.Sprintf("; line %d %s", bytes.Count(text[:at[1]], []byte("\n"))+1, stray.hint)
		}
	}
	for _, known := range yamlHints {
		if strings.Contains(message, known.message) {
			return fmt.Errorf("%s; %s", message, known.hint)
		}
	}
	return errors.New(message)
}

func isNull(node *yaml.Node) bool {
	return node.Kind == 0 || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's pairs, those merged in with << first so that its own win.
func entries(mapping *yaml.Node) []entry {
	var merged, own []entry
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], dereference(mapping.Content[i+1])
		switch {
		case key.Tag != "!!merge":
			own = append(own, entry{key, value})
		case value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(entries(dereference(item)), merged...)
			}
		default:
			merged = entries(value)
		}
	}
	return append(merged, own...)
}

func dereference(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
