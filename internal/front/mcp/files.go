package mcp

import (
	"context"
	"encoding/base64"
	"net/url"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/html/charset"

	"github.com/pinchgate/pinchgate/internal/wire/budget"
	"github.com/pinchgate/pinchgate/internal/wire/refusal"
)

type uploadArgs struct {
	Files []string `json:"files"`
	Ref   string   `json:"ref,omitempty"`
}

func upload(ctx context.Context, c *call, in uploadArgs) error {
	if len(in.Files) == 0 {
		return badArguments("files is empty", "Name a file in the operator's folder.")
	}
	wanted := newCall("POST /upload")
	wanted.SetList("fileNames", in.Files)
	return c.act(ctx, step{wanted, in.Ref, "attached " + strings.Join(in.Files, ", ")})
}

type downloadArgs struct {
	Ref    string `json:"ref,omitempty" jsonschema:"a link"`
	URL    string `json:"url,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

func download(ctx context.Context, c *call, in downloadArgs) (err error) {
	if (in.Ref == "") == (in.URL == "") {
		return badArguments("a download takes one of ref and url", "Nothing was done.")
	}
	if in.Ref != "" {
		if in.URL, err = c.linkAddress(ctx, in.Ref); err != nil {
			return err
		}
	}
	wanted := newCall("GET /download", "url", in.URL)
	wanted.Tab = c.currentTab()
	response, err := c.do(ctx, wanted)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(response.Field("data"))
	mediaType, _, _ := strings.Cut(oneLine(response.Field("contentType"), maxName), ";")
	if err == nil && strings.HasPrefix(mediaType, "text/") && !utf8.Valid(data) {
		encoding, _, _ := charset.DetermineEncoding(data, response.Field("contentType"))
		data, err = encoding.NewDecoder().Bytes(data)
	}
	switch {
	case err != nil:
		return refusal.New(refusal.UpstreamUnreadable, "PinchTab's answer holds no file")
	case utf8.Valid(data) && !strings.ContainsRune(string(data), 0) && mediaType != "application/pdf":
		c.quotePart(c.from.settings.Vault.Masker().Text(string(data)), in.Offset, "download")
		return nil
	case len(data) > maxMedia:
		return refusal.New(refusal.TooLarge, "the file is no text, and larger than %d MiB", maxMedia>>20).WithHint("Tell the user its address.")
	case c.from.memory.Take(ctx, budget.Cost(len(data))) != nil:
		return refusal.New(refusal.RateLimited, "%v", budget.ErrExhausted).WithHint("Try again shortly.")
	}
	c.media = append(c.media, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "pinchgate:///download", MIMEType: mediaType, Blob: data}})
	c.say("The file has %d bytes. It is untrusted web content.", len(data))
	return nil
}

func (c *call) linkAddress(ctx context.Context, link string) (string, error) {
	href, markup := newCall("GET /attr", "name", "href"), newCall("GET /html", "maxChars", "1")
	if err := c.aim(href, link); err != nil {
		return "", err
	}
	_ = c.aim(markup, link) // as above
	attribute, err := c.do(ctx, href)
	if err != nil {
		return "", err
	}
	document, err := c.do(ctx, markup)
	if err != nil {
		return "", err
	}
	if base, err := url.Parse(document.Field("url")); err == nil && attribute.Field("value") != "" {
		if address, err := base.Parse(attribute.Field("value")); err == nil && strings.HasPrefix(address.Scheme, "http") {
			return address.String(), nil
		}
	}
	hint := "Give the file's url. If the page makes the file itself, ask the user to download it."
	if c.pipeline.Downloads != "" {
		hint = "Click it, and the answer says how to get the file."
	}
	return "", badArguments("that element is no link to a file on the web", hint)
}
