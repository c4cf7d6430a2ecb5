package channel

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

var spanStyles = map[abi.Span_Style]manifest.Style{
	abi.Span_STYLE_BOLD:   manifest.Bold,
	abi.Span_STYLE_ITALIC: manifest.Italic,
	abi.Span_STYLE_STRIKE: manifest.Strike,
	abi.Span_STYLE_CODE:   manifest.Code,
	abi.Span_STYLE_PRE:    manifest.Pre,
	abi.Span_STYLE_LINK:   manifest.Link,
	abi.Span_STYLE_QUOTE:  manifest.Quote,
}

// takeSpans writes an action's spans by the manifest's templates, and returns the action as the
// plugin may see it. Spans hold the text's links, so they pass the plugin by as the text does.
func takeSpans(m *manifest.Manifest, action *abi.Action) (*abi.Action, string) {
	spans := action.GetContent().GetSpans()
	if len(spans) == 0 {
		return action, ""
	}
	templates := m.Formats[action.Content.Format].Markup.Spans
	var written strings.Builder
	written.Grow(48 * len(spans))
	for _, span := range spans {
		template := templates[spanStyles[span.Style]]
		if template != "" && written.Len() > 0 {
			written.WriteByte(',')
		}
		writeSpan(&written, template, span)
	}
	if m.ReadsText {
		return action, written.String()
	}
	bare, content := *action, *action.Content
	bare.Content, content.Spans = &content, nil
	return &bare, written.String()
}

func writeSpan(out *strings.Builder, template string, span *abi.Span) {
	var digits [10]byte
	for {
		literal, rest, found := strings.Cut(template, "{")
		if out.WriteString(literal); !found {
			return
		}
		name, after, _ := strings.Cut(rest, "}")
		switch template = after; name {
		case "start":
			out.Write(strconv.AppendUint(digits[:0], uint64(span.Start), 10))
		case "length":
			out.Write(strconv.AppendUint(digits[:0], uint64(span.Length), 10))
		case "value":
			quoted, _ := json.Marshal(span.Value) // a string always encodes
			out.Write(quoted[1 : len(quoted)-1])
		default: // a brace of the template's own
			out.WriteByte('{')
			template = rest
		}
	}
}
