package markdown

import (
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
)

func styles(names string) []manifest.Style {
	var list []manifest.Style
	for name := range strings.FieldsSeq(names) {
		list = append(list, manifest.Style(name))
	}
	return list
}

const allStyles = "bold italic strike code pre language link quote nestedQuote quotedPre heading list table rule"

// One format of each family that platforms have.
var (
	plainText = manifest.Format{Markup: manifest.Markup{Kind: manifest.Ranges}}

	entities = manifest.Format{Limit: 4096, Unit: manifest.UTF16, Markup: manifest.Markup{
		Kind: manifest.Ranges, Styles: styles("bold italic strike code pre language link quote quotedPre"),
		MaxSpans: 100, LinksNames: true,
	}}
	fewRanges = manifest.Format{Limit: 2000, Unit: manifest.Bytes, Markup: manifest.Markup{
		Kind: manifest.Ranges, Styles: styles("bold italic strike code"),
	}}
	chatMarkdown = manifest.Format{Limit: 2000, Unit: manifest.CodePoints, Markup: manifest.Markup{
		Kind: manifest.Markdown, Styles: styles("bold italic strike code pre language link quote quotedPre heading list"),
		Backslash: "\\*_~`|[]<>#-.", Small: "-# ", MaxHeading: 3, Defuse: []string{"@everyone", "@here"},
	}}
	mrkdwn = manifest.Format{Limit: 4000, Unit: manifest.Bytes, Markup: manifest.Markup{
		Kind: manifest.Markdown, Styles: styles("bold italic strike code pre link quote"),
		Markers: map[manifest.Style]string{manifest.Bold: "*", manifest.Italic: "_", manifest.Strike: "~"},
		Link:    "<{url}|{label}>", Entities: "&<>",
	}}
	commonMark = manifest.Format{Limit: 12000, Unit: manifest.JSONBytes, Markup: manifest.Markup{
		Kind: manifest.Markdown, Styles: styles(allStyles), Backslash: "\\`*_{}[]()#+-.!&~|<>$=", LongFences: true,
		MaxTables: 3, MaxColumns: 20, MaxBlocks: 500, Defuse: []string{"<at ", "@all"},
	}}
	htmlSubset = manifest.Format{Limit: 14000, Unit: manifest.JSONBytes, Markup: manifest.Markup{
		Kind: manifest.HTML, Styles: styles(allStyles), Defuse: []string{"@room"},
	}}

	allFormats = []manifest.Format{plainText, entities, fewRanges, chatMarkdown, mrkdwn, commonMark, htmlSubset, Unstyled(chatMarkdown)}
)

func limited(format manifest.Format, limit int, unit manifest.Unit) manifest.Format {
	format.Limit, format.Unit = limit, unit
	return format
}

func fitting(format manifest.Format) []*Renderer { return []*Renderer{NewRenderer(format)} }

func drain(c *Cutter) []Piece {
	var pieces []Piece
	for piece, ok := c.Next(); ok; piece, ok = c.Next() {
		pieces = append(pieces, piece)
	}
	return pieces
}

// stream cuts a text that arrives in deltas of so many bytes, taking pieces as soon as it can.
func stream(text string, rules Rules, delta int) []Piece {
	c := NewCutter(rules)
	var pieces []Piece
	for ; text != ""; text = text[min(delta, len(text)):] {
		c.Write(text[:min(delta, len(text))])
		pieces = append(pieces, drain(c)...)
	}
	c.Flush()
	return append(pieces, drain(c)...)
}
