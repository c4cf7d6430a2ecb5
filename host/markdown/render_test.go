package markdown

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/openclawd/openclawd/abi/manifest"
)

// expect checks renderings, given as pairs of source and payload. In a payload, "¦" stands for a
// zero-width space, and ranges follow the text as " STYLE(text)".
func expect(t *testing.T, format manifest.Format, stage Stage, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		r := Render(pairs[i], format, stage)
		got := strings.ReplaceAll(r.Text, string(invisible), "¦")
		text := utf16.Encode([]rune(r.Text))
		for _, s := range r.Spans {
			name := strings.TrimPrefix(s.Style.String(), "STYLE_")
			got += fmt.Sprintf(" %s(%s)%s", name, string(utf16.Decode(text[s.Start:s.Start+s.Length])), s.Value)
		}
		if got != pairs[i+1] {
			t.Errorf("%q\n got %q\nwant %q", pairs[i], got, pairs[i+1])
		}
	}
}

func TestTextThatOnlyLooksLikeMarkupArrivesAsWritten(t *testing.T) {
	for _, text := range []string{
		"2*3*4 and 5 * 6 * 7", "2**8 + x**n + y**n", "(a)*(b)*(c)", "f(*args, **kwargs) or g(*a, **b)", `"*" or "*"`,
		"*.csv, *.tsv and src/**/*.go or lib/**/*.go", "max_bed_count", "__init__ and __name__ == '__main__'", "~5 to ~6",
		`C:\beds\new`, "<div>a<b && c>d</div>", "<desk@example.com>", "m[i][j] and [1][2]", "R&D; AT&T", "42.", "-",
		"a stray ` tick, an open **marker and a [half link](./b", "[Note]: see below", "ls | grep x",
		"__FILE__ and __LINE__", "*.* files", "ширина*высота*длина", "int *p = n*(a + b)", "handlers[i](event)", ">5 beds\n>= 3 rows",
		"A sentence.\n===",
	} {
		expect(t, entities, Complete, text, text)
	}
}

func TestEmphasis(t *testing.T) {
	expect(t, htmlSubset, Complete,
		"*a* _b_ **c** __d e__ ~~f~~", "<em>a</em> <em>b</em> <strong>c</strong> <strong>d e</strong> <del>f</del>",
		"***a** b* and ***c***", "<em><strong>a</strong> b</em> and <strong><em>c</em></strong>",
		"**use *args**", "<strong>use *args</strong>",
		"un**believ**able, **Note:**text", "un<strong>believ</strong>able, <strong>Note:</strong>text",
		"> **a\n> b**", "<blockquote><strong>a</strong><br><strong>b</strong></blockquote>",
	)
}

func TestBoldNextToCJKPunctuationIsBold(t *testing.T) {
	const source = "放在**「阴凉」**处"
	expect(t, entities, Complete, source, "放在「阴凉」处 BOLD(「阴凉」)")
	expect(t, commonMark, Complete, source, "放在**¦「阴凉」¦**处", "是**很好**的", "是**很好**的")
	expect(t, mrkdwn, Complete, source, "放在「阴凉」处")
}

func TestRanges(t *testing.T) {
	expect(t, entities, Complete,
		"🌱 **a `b` c**", "🌱 a b c BOLD(a) CODE(b) BOLD(c)",
		"[`a` b](https://x.io)", "a b LINK(a b)https://x.io",
		"> a\n> > b\n\nc", "a\nb\n\nc QUOTE(a\nb)",
		"> ```go\n> x\n> ```", "x QUOTE(x) PRE(x)go",
		"# Title\n- a\n  - b\n\n---", "Title\n• a\n  ◦ b\n\n────────── BOLD(Title)",
		"1. Run:\n   ```\n   make\n   ```", "1. Run:\nmake PRE(make)",
	)
	expect(t, fewRanges, Complete,
		"> [a](https://x.io)\n```\nb\n```", "> a (https://x.io)\n\nb CODE(b)",
	)
}

func TestOnlyPublicAddressesAreLinks(t *testing.T) {
	expect(t, entities, Complete,
		"[a](./plan.txt) [b](tg://user?id=1) [c](javascript:x()) [d](http://localhost) [e]()", "a b c d (http://localhost) e",
		"[a](www.x.io)", "a LINK(a)https://www.x.io",
		"[a](mailto:a@x.io)", "a LINK(a)mailto:a@x.io",
		`![alt](https://x.io/a_(1).png "title")`, "alt LINK(alt)https://x.io/a_(1).png",
		"![](https://x.io/a.png) <https://x.io/*a*b>", "https://x.io/a.png https://x.io/*a*b",
		"[![](https://x.io)](https://y.io)", "https://x.io LINK(https://x.io)https://y.io",
		"[![badge](https://x.io/b.svg)](https://y.io)", "badge LINK(badge)https://y.io",
	)
}

func TestReferences(t *testing.T) {
	expect(t, chatMarkdown, Complete,
		"[a][R] and [r][]\n\n[r]: https://x.io", "[a](https://x.io) and [r](https://x.io)",
		"Fact [1].\n\n[1]: https://x.io", "Fact \\[1\\].\n\n\\[1\\]: https://x.io",
		"[r]: https://x.io\n\nSee [r].", "See [r](https://x.io).",
	)
}

func TestFileNamesDoNotBecomeLinks(t *testing.T) {
	const source = "Edit src/main.py, not a.txt, x.com or https://x.io/a.py."
	expect(t, entities, Complete, source, source+" CODE(src/main.py)")
	expect(t, Unstyled(entities), Complete, "Edit main.py.", "Edit main.¦py.")
}

func TestTextCannotPing(t *testing.T) {
	expect(t, chatMarkdown, Complete,
		"@EveryOne, &#64;here, `@here`", "@¦EveryOne, @¦here, `@here`",
		"https://x.io/@here [a](https://x.io/@here)", "https://x.io/%40here [a](https://x.io/%40here)",
	)
	expect(t, Unstyled(chatMarkdown), Complete, "@**every**one `@here`\n```\n@here\n```", "@¦everyone @¦here\n@¦here")
	expect(t, mrkdwn, Complete, "<!channel> `<@U1>`", "&lt;!channel&gt; `&lt;@U1&gt;`")
}

func TestMarkdownWithEscapes(t *testing.T) {
	expect(t, commonMark, Complete,
		`2*3*4, a_b, __init__, <b>, $x$ - 1.`, `2\*3\*4, a_b, \_\_init\_\_, \<b>, \$x\$ - 1.`,
		`\# a`+"\n"+`1\. b &amp;lt;`, `\# a`+"\n"+`1\. b \&lt;`,
		`\![a](https://x.io) !\[b](c)`, `\![a](https://x.io) \!\[b\]\(c)`,
		"https://x.io/a_b https://x.io/$a$b", "https://x.io/a_b <https://x.io/$a$b>",
		"`` a`b ``", "`` a`b ``",
		`~~a\~~~`, `~~a\~¦~~`,
		"````md\n```sh\nx\n```\n````", "````md\n```sh\nx\n```\n````",
		"1. a\n  - b\n\n    c", "1. a\n   - b\n\n     c",
		"3. a\n2. b\n1. c", "3. a\n2. b\n1. c",
	)
	expect(t, chatMarkdown, Complete,
		"### a\n#### b", "### a\n**b**",
		"````\n```sh\n````", "```\n`¦``sh\n```",
		Small("2 *calls*"), "-# 2 *calls*",
	)
}

func TestMarkupWithoutEscapes(t *testing.T) {
	expect(t, mrkdwn, Complete,
		"**a** *b* ~~c~~ [d & e](https://x.io/?a=1&b=2|3)", "*a* _b_ ~c~ <https://x.io/?a=1&amp;b=2%7C3|d &amp; e>",
		"2*3*4, a_b_c, *.csv or *.tsv, ~5", "2*3*4, a_b_c, *.csv or *.tsv, ~5",
		`\*a\* and \_b\_`, "¦*¦a* and ¦_¦b_",
		"> a\n> ```go\n> b\n> ```", "> a\n```\nb\n```",
		Small("a"), "a",
	)
}

func TestHTML(t *testing.T) {
	expect(t, htmlSubset, Complete,
		"<script>&lt;\n\nb\nc", "&lt;script&gt;&lt;<br><br>b<br>c",
		"## a\n7. b\n   - c\n8. d\n---", `<h2>a</h2><ol start="7"><li>b<ul><li>c</li></ul></li><li>d</li></ol><hr>`,
		`[a](https://x.io/"onclick='b) https://y.io`, `<a href="https://x.io/%22onclick=&#39;b">a</a> <a href="https://y.io">https://y.io</a>`,
		"```\"><b>\n<i>\n```", "<pre><code>&lt;i&gt;</code></pre>",
	)
	expect(t, Unstyled(htmlSubset), Complete, "**a** < b\n- c", "a < b\n• c")
}

func TestTablesAreNativeOrAGridOrAList(t *testing.T) {
	const narrow = "| Crop | kg |\n|---|--:|\n| 豆 🌧️ | 1 |\n| `a|b` | 2 \\| 3 |"
	expect(t, commonMark, Complete, narrow, "| Crop | kg |\n|---|--:|\n| 豆 🌧️ | 1 |\n| `a\\|b` | 2 \\| 3 |")
	expect(t, htmlSubset, Complete, "a | b\n-|-\n1 | 2 | 3",
		"<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2 | 3</td></tr></table>")
	expect(t, chatMarkdown, Complete,
		narrow, "```\nCrop  |    kg\n------+------\n豆 🌧️ |     1\na|b   | 2 | 3\n```",
		"| Crop | Guide |\n|---|---|\n| pea | [a](https://x.io) |", "**Crop · Guide**\n- **pea**: [a](https://x.io)",
		"| Crop | Sun | Care |\n|---|---|---|\n| pea | full | Tie the shoots to canes, and pick the pods often |\n| kale | any | None |",
		"**Crop · Sun · Care**\n- **pea**\n  Sun: full\n  Care: Tie the shoots to canes, and pick the pods often\n"+
			"- **kale** · Sun: any · Care: None",
	)
}

func TestHealedTextShowsNoHalfWrittenMarkup(t *testing.T) {
	expect(t, chatMarkdown, Healed,
		"a **", "a", "a **b *c", "a **b *c***", "a **b*", "a **b**", "a `b", "a `b`", `a\`, "a",
		"a [b", "a b", "a [b](https://x.i", "a b", "a [b][r] c", "a b c", "a https://x.i", "a", "m[0", `m\[0`,
		"a\n``", "a", "a\n```g", "a", "```go\nx\n``", "```go\nx\n```", "a\n##", "a", "a\n\n1.", "a",
		"a\n| b | c", "a", "a\n| b | c |\n|--", "a", "a\n\n[r]: https://x", "a", "好"[:2], "",
	)
}

func TestSettledTextFlowsByWordsAndByLinesOfCode(t *testing.T) {
	expect(t, commonMark, Settled,
		"one two thr", "one two", "one two ", "one two", "天气很好，今天我们一起去花园里给豌豆浇水", "天气很好，今天我们一起去花园里给豌豆浇水",
		"one **two three ", "one", "one **two** ", "one **two**", "one [two][r] three ", "one", "see m[i][j] now ", `see m\[i\]\[j\] now`,
		"ping @al", "ping", "ping <at <at ", "ping", "ping <at id ", `ping \<¦at id`,
		"```go\na\nb", "```go\na", "```go\na\n```\n", "```go\na\n```",
		"| a |\n|---|\n| 1 |\n| 2 |\n", "| a |\n|---|\n| 1 |",
	)
}

func TestNestingPastTheBoundIsText(t *testing.T) {
	expect(t, plainText, Complete, strings.Repeat(">", maxDepth+2)+"a", strings.Repeat("> ", maxDepth)+">>a")
}

func TestLength(t *testing.T) {
	for unit, want := range map[manifest.Unit]int{manifest.CodePoints: 4, manifest.UTF16: 5, manifest.Bytes: 8, manifest.JSONBytes: 14} {
		if got := Length("é🌱\n<", unit); got != want {
			t.Errorf("%s: got %d, want %d", unit, got, want)
		}
	}
}

func TestALimitCanCountThePlainText(t *testing.T) {
	format := limited(htmlSubset, 4, manifest.UTF16)
	r := Render("**bold**", format, Complete)
	if r.Fits(format) {
		t.Error("the tags were not counted")
	}
	if format.CountsPlain = true; !r.Fits(format) {
		t.Error("the tags were counted")
	}
}

func TestTruncateCutsAtAWordOrElseBetweenClusters(t *testing.T) {
	for literal, want := range map[string]string{
		"fits\n  here":        "fits here",
		"reading the manual":  "reading the…",
		"cat /very/long/path": "cat /very/l…",
		"👩🏽‍🌾👩🏽‍🌾":            "👩🏽‍🌾…",
	} {
		if got := Truncate(literal, 12); got != want {
			t.Errorf("%q: got %q, want %q", literal, got, want)
		}
	}
}

func TestLaterLinesShapeEarlierOnesUnlessTheMessageOnlyGrows(t *testing.T) {
	const (
		table     = "Crop name | Days\n--- | ---\npea | 60"
		title     = "Title\n===\nPart one\n---\nText."
		reference = "[Peas]\n\n[peas]: https://x.io"
	)
	expect(t, commonMark, Complete,
		table, "| Crop name | Days |\n|---|---|\n| pea | 60 |",
		title, "# Title\n## Part one\nText.",
		reference, "[Peas](https://x.io)",
		"The end.\n---", "The end.\n\n---",
		"one\ntwo\n---", "one\ntwo\n\n---",
		"- item\n---", "- item\n\n---",
	)
	expect(t, commonMark, Healed, "Title\n==", "Title")
	for _, text := range []string{table, title, reference} {
		checkSettled(t, text, commonMark, 1)
	}
}

func TestFormulasPathsAndPatternsKeepEveryCharacter(t *testing.T) {
	for _, text := range []string{
		`\(a_1 \, b\) and $a^*b^*$, $\{x\}_{i} + \bar{y}_{j}$`, "\\[\nx \\\\ y\n\\]", "$$\n\\sum_i a\n- b\n+ c\n$$",
		`C:\Users\_me\.config\*.txt`, `\d+\.\d+`, `C:\a\_b and c_`,
	} {
		expect(t, entities, Complete, text, text)
		checkSettled(t, text+" and on", commonMark, 1)
	}
	expect(t, entities, Complete,
		"$5 for *a_b* or $6", "$5 for a_b or $6 ITALIC(a_b)",
		"$MY_DIR is *set*, $PWD too", "$MY_DIR is set, $PWD too ITALIC(set)",
		"($$) _Mario_'s **menu** ($$)", "($$) Mario's menu ($$) ITALIC(Mario) BOLD(menu)",
		`\[1\] **C:\dir\** \_`, `[1] C:\dir\ _ BOLD(C:\dir\)`,
		"$$\na_1\n$$\n- b", "$$\na_1\n$$\n• b",
	)
}

func TestABreakTagEndsALineOnlyInsideACell(t *testing.T) {
	const narrow = "| a | b |\n|---|---|\n| x<br>y <BR /> z | <br> |"
	expect(t, commonMark, Complete, narrow, "| a | b |\n|---|---|\n| x / y / z | \\<br> |")
	expect(t, plainText, Complete,
		"| Crop | Sun | Care |\n|-|-|-|\n| pea | full | Tie up.<br>Pick often. |",
		"Crop · Sun · Care\n• pea\n  Sun: full\n  Care: Tie up.\n  Pick often.",
		"a<br>b", "a<br>b",
	)
}
