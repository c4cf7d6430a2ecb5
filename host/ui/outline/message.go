package outline

import (
	"cmp"
	"html"
	"strings"
	"unicode/utf16"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/replay"
)

// OfMessage outlines what a platform shows of the payload that it was sent.
func OfMessage(m *replay.Message, markup manifest.Markup) []Node {
	hasOwnMarkers := cmp.Or(markup.Markers[manifest.Bold], "**") != "**" || markup.Link != ""
	switch {
	case markup.Kind == manifest.Ranges || len(markup.Styles) == 0:
		return fromRanges(m.Text, m.Spans)
	case markup.Kind == manifest.HTML:
		return fromHTML(m.Payload)
	case hasOwnMarkers:
		return fromMarkers(m.Payload, m.Text, markup)
	}
	nodes := fromHTML(toHTML(m.Payload, markup.Styles, markdown.Complete))
	if markup.Entities != "" {
		decodeCode(nodes, false)
	}
	return nodes
}

// decodeCode is for platforms that read entities in code too, which Markdown does not.
func decodeCode(nodes []Node, inCode bool) {
	for i, n := range nodes {
		if inCode {
			nodes[i].Text = html.UnescapeString(n.Text)
		}
		decodeCode(n.Children, inCode || n.Tag == "code")
	}
}

var styleTags = map[manifest.Style]string{
	manifest.Bold: "strong", manifest.Italic: "em", manifest.Strike: "del", manifest.Code: "code",
	manifest.Pre: "pre", manifest.Link: "a", manifest.Quote: "blockquote",
}

// ranged is a text with the spans that are still to be read. They come outer before inner.
type ranged struct {
	text  []uint16
	spans []replay.Span
}

func fromRanges(text string, spans []replay.Span) []Node {
	r := ranged{utf16.Encode([]rune(text)), spans}
	return r.nodes(0, len(r.text))
}

func (r *ranged) nodes(from, to int) (nodes []Node) {
	for len(r.spans) > 0 && r.spans[0].Start < to {
		span := r.spans[0]
		r.spans = r.spans[1:]
		start := max(from, span.Start)
		end := max(start, min(to, span.Start+span.Length))
		node := element(styleTags[manifest.Style(span.Style)], span.Value)
		node.Children = r.nodes(start, end)
		nodes = append(append(nodes, r.lines(from, start)...), node)
		from = end
		if isBlock := node.Tag == "pre" || node.Tag == "blockquote"; isBlock && from < to && r.text[from] == '\n' {
			from++ // a block ends its own line
		}
	}
	return append(nodes, r.lines(from, to)...)
}

// lines makes a node of each line, so that a text which grows keeps its earlier nodes.
func (r *ranged) lines(from, to int) (nodes []Node) {
	for line := range strings.Lines(string(utf16.Decode(r.text[from:to]))) {
		nodes = append(nodes, Node{Text: line})
	}
	return nodes
}
