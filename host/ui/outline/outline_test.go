package outline

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/replay"
)

// written gives nodes as tag(children), or without tags only their text.
func written(nodes []Node, tags bool) string {
	var out strings.Builder
	for _, n := range nodes {
		if inner := n.Text + written(n.Children, tags); n.Tag == "" || !tags {
			out.WriteString(inner)
		} else {
			fmt.Fprintf(&out, "%s(%s)", strings.TrimSpace(n.Tag+" "+n.Href+n.Start), inner)
		}
	}
	return out.String()
}

func TestMarkdownBecomesElementsAndHTMLStaysText(t *testing.T) {
	for source, want := range map[string]string{
		"# A\n**b *c***":                    "h1(A)strong(b em(c))",
		"3. x\n4. y":                        "ol 3(li(x)li(y))",
		"| a |\n|---|\n| `b` |":             "table(tr(th(a))tr(td(code(b))))",
		"```x\"><b\n<i> &amp;\n```":         "pre(code(<i> &amp;))",
		"<script>alert(1)</script>":         "<script>alert(1)</script>",
		"![cat](https://e.com/c?a=1&b=2)":   "a https://e.com/c?a=1&b=2(cat)",
		"[write](mailto:someone@e.com) now": "a mailto:someone@e.com(write) now",
	} {
		if got := written(OfMarkdown(source, markdown.Complete), true); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestOnlyWebAndMailAddressesMakeLinks(t *testing.T) {
	for _, address := range []string{"javascript:alert(1)", "data:text/html,x", "tel:1", "//e.com", "/v1/backup"} {
		if got := written(fromHTML(`<a href="`+address+`">x</a>`), true); got != "span(x)" {
			t.Errorf("%s gives %s", address, got)
		}
	}
}

var (
	common     = []manifest.Style{"bold", "italic", "strike", "code", "pre", "link", "quote"}
	ownMarkers = manifest.Markup{
		Kind: manifest.Markdown, Styles: common, Link: "<{url}|{label}>", Entities: "&<>",
		Markers: map[manifest.Style]string{"bold": "*", "italic": "_", "strike": "~"},
	}
	ranges = manifest.Markup{Kind: manifest.Ranges, Styles: common}
)

func sent(source string, markup manifest.Markup) *replay.Message {
	rendered := markdown.Render(source, manifest.Format{Markup: markup}, markdown.Complete)
	m := &replay.Message{Text: rendered.Plain, Payload: rendered.Text}
	for _, s := range rendered.Spans {
		style := strings.ToLower(strings.TrimPrefix(s.Style.String(), "STYLE_"))
		m.Spans = append(m.Spans, replay.Span{Style: style, Start: int(s.Start), Length: int(s.Length), Value: s.Value})
	}
	return m
}

func TestEveryKindOfMarkupShowsTheSameStyles(t *testing.T) {
	const (
		source = "😀 **a *b* c** 2*3 <x> ~~d~~ `e<` [f](https://e.com/?a&b)\n```\ng < h\n```\n> i"
		want   = "😀 strong(a em(b) c) 2*3 <x> del(d) code(e<) a https://e.com/?a&b(f)pre(g < h)blockquote(i)"
	)
	alike := strings.NewReplacer("\n", "", "\u200b", "", "pre(code(g < h))", "pre(g < h)")
	for _, markup := range []manifest.Markup{
		ranges, ownMarkers,
		{Kind: manifest.HTML, Styles: common},
		{Kind: manifest.Markdown, Styles: common, Backslash: `\*_~`},
		{Kind: manifest.Markdown, Styles: common, Entities: "<*"},
	} {
		if got := alike.Replace(written(OfMessage(sent(source, markup), markup), true)); got != want {
			t.Errorf("%+v gives\n%q, want\n%q", markup, got, want)
		}
	}
}

func TestFindingStylesNeverChangesTheText(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", " ", "\n", "😀", "*", "**", "_", "~~", "`", "```", "> ", "- ", "<", "&", "[l](https://e.com)"})
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(parts, 0, 40).Draw(t, "parts"), "")
		for _, markup := range []manifest.Markup{ranges, ownMarkers} {
			m := sent(source, markup)
			if got := written(OfMessage(m, markup), false); strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(m.Text, "\n", "") {
				t.Fatalf("%q shows as %q, want %q", m.Payload, got, m.Text)
			}
		}
	})
}
