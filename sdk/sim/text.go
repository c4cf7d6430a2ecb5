package sim

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

var (
	invisible  = strings.NewReplacer("\u200b", "", "\u2060", "", "\ufeff", "", "\u00ad", "")
	webAddress = regexp.MustCompile(`https?://\S`)
	code       = regexp.MustCompile("(?s)```.*?```|``.+?``|`[^`]+`")
	markdown   = goldmark.New(
		goldmark.WithParser(withoutHTML()),
		goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(goldmarkhtml.WithHardWraps()),
	)
)

func withoutHTML() parser.Parser {
	readsHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	return parser.NewParser(
		parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), readsHTML)...),
		parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), readsHTML)...),
	)
}

// visible drops the characters that take no space.
func visible(text string) string { return invisible.Replace(text) }

// HasLink reports whether text holds a web address.
func HasLink(text string) bool { return webAddress.MatchString(text) }

// OutsideCode returns Markdown-like text without its code spans and blocks.
func OutsideCode(source string) string { return code.ReplaceAllString(source, " ") }

// UTF16 returns text's UTF-16 code units.
func UTF16(text string) []uint16 { return utf16.Encode([]rune(text)) }

// ReadMarkdown returns what a reader sees of CommonMark with tables, where HTML shows as it is typed.
func ReadMarkdown(source string) string {
	var page bytes.Buffer
	_ = markdown.Convert([]byte(source), &page) // a buffer takes every write
	text, _ := ReadHTML(page.String())          // without a list of tags, nothing is refused
	return text
}

// breaks is the white space that stands around the elements that are not inline.
var breaks = map[string]string{
	"p": "\n\n", "pre": "\n\n", "blockquote": "\n\n", "table": "\n\n", "hr": "\n\n",
	"h1": "\n\n", "h2": "\n\n", "h3": "\n\n", "h4": "\n\n", "h5": "\n\n", "h6": "\n\n",
	"ul": "\n", "ol": "\n", "li": "\n", "tr": "\n", "br": "\n", "td": " ", "th": " ",
}

// ReadHTML returns what a reader sees of HTML. Given tags, it refuses any other, and any left open.
func ReadHTML(source string, tags ...string) (string, error) {
	var page page
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken {
			page.write(token.Data)
			continue
		}
		matched := page.tag(token)
		if len(tags) > 0 && (!matched || !slices.Contains(tags, token.Data)) {
			return "", fmt.Errorf("unexpected tag %s", token)
		}
	}
	if len(tags) > 0 && len(page.open) > 0 {
		return "", fmt.Errorf("tag <%s> is not closed", page.open[0])
	}
	return strings.TrimRight(page.text.String(), "\n"), nil
}

// page lays text out as a browser would: outside pre, white space collapses.
type page struct {
	text strings.Builder
	open []string
	gap  string // what separates the next word from the last
}

// tag opens or closes an element, and reports whether that keeps the elements nested.
func (p *page) tag(token html.Token) bool {
	p.widen(breaks[token.Data])
	switch {
	case token.Type == html.EndTagToken:
		if len(p.open) == 0 || p.open[len(p.open)-1] != token.Data {
			return false
		}
		p.open = p.open[:len(p.open)-1]
	case token.Type == html.StartTagToken && token.Data != "br" && token.Data != "hr":
		p.open = append(p.open, token.Data)
	}
	return true
}

func (p *page) widen(gap string) {
	if p.gap == "" || strings.Count(gap, "\n") > strings.Count(p.gap, "\n") {
		p.gap = gap
	}
}

func (p *page) write(text string) {
	preformatted := slices.Contains(p.open, "pre")
	for _, r := range text {
		if !preformatted && strings.ContainsRune(" \t\r\n", r) {
			p.widen(" ")
			continue
		}
		if p.text.Len() > 0 {
			p.text.WriteString(p.gap)
		}
		p.gap = ""
		p.text.WriteRune(r)
	}
}
