package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	maxText     = 4096
	maxRichText = 32768
)

// content is what a reader sees of a message, and the markup that it came in.
type content struct{ text, markup string }

var htmlTags = strings.Fields("b strong i em u ins s strike del span tg-spoiler tg-emoji a code pre blockquote")

// readContent reads each kind of markup that a bot here sends, and refuses what Telegram would.
func readContent(p params) (shown content, err error) {
	source, limit := p["text"].Str, maxText
	switch rich, mode := p["rich_message"], p["parse_mode"].Str; {
	case rich.Get("markdown").Exists():
		shown, limit = content{sim.ReadMarkdown(rich.Get("markdown").Str), rich.Raw}, maxRichText
	case rich.Exists():
		err = errors.New("only markdown is read of a rich message")
	case mode == "":
		shown, err = content{source, p["entities"].Raw}, checkEntities(source, p["entities"])
	case mode == "HTML":
		shown.markup = source
		shown.text, err = sim.ReadHTML("<pre>"+source+"</pre>", htmlTags...) // white space counts as it is written
	case mode == "MarkdownV2":
		shown.markup = source
		shown.text, err = readMarkdownV2(source)
	default:
		err = fmt.Errorf("unsupported parse_mode %q", mode)
	}
	if err != nil {
		return shown, fmt.Errorf("can't parse entities: %w", err)
	}
	if utf8.RuneCountInString(shown.text) > limit {
		return shown, errors.New("message is too long")
	}
	return shown, nil
}

func checkEntities(text string, entities gjson.Result) (err error) {
	if !entities.Exists() {
		return nil
	}
	var units int64
	for _, r := range text {
		units += int64(utf16.RuneLen(r))
	}
	entities.ForEach(func(_, entity gjson.Result) bool {
		if start, length := entity.Get("offset").Int(), entity.Get("length").Int(); start < 0 || length < 1 || start+length > units {
			err = fmt.Errorf("entity beginning at UTF-16 offset %d does not fit the text", start)
		}
		return err == nil
	})
	return err
}

var (
	// A token of MarkdownV2 is an escape, a block, code, the end of a link, a quote's mark, a marker or text.
	markdownToken = regexp.MustCompile(`(?sm)\\(.)|` + "```(?:\\w*\n)?((?:\\\\.|[^`\\\\])*)```|`((?:\\\\.|[^`\\\\])+)`" +
		`|\](?:\((?:\\.|[^)\\])*\))?|^>|__|\|\||[^\\` + "`" + `_*\[\]()~>#+\-=|{}.!]+|.`)
	markdownEscape = regexp.MustCompile(`(?s)\\(.)`)
)

func readMarkdownV2(source string) (string, error) {
	var text strings.Builder
	var open []string
	for _, at := range markdownToken.FindAllStringSubmatchIndex(source, -1) {
		token, innermost := source[at[0]:at[1]], ""
		if len(open) > 0 {
			innermost = open[len(open)-1]
		}
		group := func(n int) string { return source[max(at[2*n], 0):max(at[2*n+1], 0)] }
		switch {
		case len(token) > 1 && (token[0] == '\\' || token[0] == '`'):
			text.WriteString(cmp.Or(group(1), markdownEscape.ReplaceAllString(group(2)+group(3), "$1")))
		case token == innermost && token != "[" || token[0] == ']' && innermost == "[":
			open = open[:len(open)-1]
		case slices.Contains([]string{"*", "_", "__", "~", "||", "["}, token):
			open = append(open, token)
		case token == ">" && (at[0] == 0 || source[at[0]-1] == '\n'):
		case strings.ContainsAny(token[:1], "`]()>#+-=|{}.!"):
			return "", fmt.Errorf("character '%s' is reserved and must be escaped with the preceding '\\'", token[:1])
		default:
			text.WriteString(token)
		}
	}
	if len(open) > 0 {
		return "", fmt.Errorf("can't find end of the entity that %s begins", open[0])
	}
	return text.String(), nil
}
