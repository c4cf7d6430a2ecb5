// Package outline gives formatted text as a tree, from which a page builds elements without
// parsing anything.
package outline

import (
	"html"
	"regexp"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
)

// Node is an element or, without a tag, literal text.
type Node struct {
	Tag      string `json:"tag,omitempty" doc:"The name of an HTML element."`
	Text     string `json:"text,omitempty"`
	Href     string `json:"href,omitempty" doc:"A link's address: http, https or mailto."`
	Start    string `json:"start,omitempty" doc:"A list's first number."`
	Children []Node `json:"children,omitempty"`
}

var everyStyle = []manifest.Style{
	manifest.Bold, manifest.Italic, manifest.Strike, manifest.Code, manifest.Pre, manifest.Link, manifest.Quote,
	manifest.NestedQuote, manifest.QuotedPre, manifest.Heading, manifest.List, manifest.Table, manifest.Rule,
}

// OfMarkdown outlines a model's text.
func OfMarkdown(source string, stage markdown.Stage) []Node {
	return fromHTML(toHTML(source, everyStyle, stage))
}

func toHTML(source string, styles []manifest.Style, stage markdown.Stage) string {
	return markdown.Render(source, manifest.Format{Markup: manifest.Markup{Kind: manifest.HTML, Styles: styles}}, stage).Text
}

var (
	// The host escapes every other "<" in the HTML that it writes.
	tagPattern  = regexp.MustCompile(`<(/?)(\w+)(?: (\w+)="([^"]*)")?>`)
	safeAddress = regexp.MustCompile(`^(?i:https?://|mailto:)`)
)

// fromHTML reads HTML that the host wrote, which may stop with elements open.
func fromHTML(source string) []Node {
	open := []*Node{{}}
	add := func(n Node) *Node {
		parent := open[len(open)-1]
		parent.Children = append(parent.Children, n)
		return &parent.Children[len(parent.Children)-1]
	}
	for source != "" {
		text, tag := source, tagPattern.FindStringSubmatch(source)
		if source = ""; tag != nil {
			text, source, _ = strings.Cut(text, tag[0])
		}
		if text != "" {
			add(Node{Text: html.UnescapeString(text)})
		}
		switch {
		case tag == nil:
		case tag[1] == "/":
			open = open[:max(1, len(open)-1)]
		case tag[2] == "br" || tag[2] == "hr":
			add(Node{Tag: tag[2]})
		default:
			open = append(open, add(element(tag[2], html.UnescapeString(tag[4]))))
		}
	}
	return open[0].Children
}

// element takes the value of a tag's one attribute.
func element(tag, value string) Node {
	switch {
	case tag == "a" && safeAddress.MatchString(value):
		return Node{Tag: tag, Href: value}
	case tag == "a":
		return Node{Tag: "span"}
	case tag == "ol":
		return Node{Tag: tag, Start: value}
	default:
		return Node{Tag: tag}
	}
}
