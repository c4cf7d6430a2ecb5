package markdown

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// A stock parser stands in for the platform: it must see in the payload the text that Plain promises.
func TestAStockParserReadsMarkdownPayloadsAsPlainSays(t *testing.T) {
	platform := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough))
	rapid.Check(t, func(t *rapid.T) {
		text := anyText(t)
		r := Render(text, commonMark, Complete)
		var page strings.Builder
		if err := platform.Convert([]byte(r.Text), &page); err != nil {
			t.Fatal(err)
		}
		seen := html.UnescapeString(htmlTag.ReplaceAllString(page.String(), ""))
		letters := func(text string) string { return strings.Map(withoutLayout, text) }
		if letters(seen) != letters(r.Plain) || strings.Contains(page.String(), "<img") {
			t.Fatalf("source %q\npayload %q\n shows %q\n not %q", text, r.Text, seen, r.Plain)
		}
	})
}

// withoutLayout drops what a platform draws by itself: spacing, list markers, borders and rules.
func withoutLayout(r rune) rune {
	if oneOf(r, " \t\n\u200b•◦|─0123456789.)") {
		return -1
	}
	return r
}
