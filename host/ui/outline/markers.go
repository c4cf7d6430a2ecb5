package outline

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/replay"
)

// inlineMarkers are Markdown's, each before any that it starts with.
var inlineMarkers = []struct {
	style  manifest.Style
	marker string
}{{manifest.Bold, "**"}, {manifest.Italic, "*"}, {manifest.Strike, "~~"}, {manifest.Code, "`"}}

// marked finds the styles in markup that has markers of its own, by comparing a payload with the
// text that its reader sees: what only the payload has is markup. So it needs no grammar, and it
// cannot change the text.
type marked struct {
	manifest.Markup
	link *regexp.Regexp

	unread   string // of the reader's text
	position int    // in UTF-16 units
	spans    []replay.Span
	open     map[manifest.Style]int // indexes of spans
}

func fromMarkers(payload, plain string, markup manifest.Markup) []Node {
	const fence, quote = "```", "> "
	m := &marked{Markup: markup, link: linkPattern(markup.Link), unread: plain, open: map[manifest.Style]int{}}
	var started, inCode, opensCode bool
	for line := range strings.SplitSeq(payload, "\n") {
		if m.has(manifest.Pre) && strings.HasPrefix(line, fence) {
			inCode, opensCode = !inCode, !inCode
			m.set(manifest.Pre, false)
			continue
		}
		quoted := m.has(manifest.Quote) && !inCode && strings.HasPrefix(line+" ", quote)
		if !quoted {
			m.set(manifest.Quote, false)
		}
		if started {
			m.read("\n")
		}
		if opensCode {
			m.set(manifest.Pre, true)
		}
		if started, opensCode = true, false; quoted {
			m.set(manifest.Quote, true)
			line = line[min(len(quote), len(line)):]
		}
		m.read(line)
		for _, inline := range inlineMarkers {
			m.set(inline.style, false)
		}
	}
	m.set(manifest.Quote, false)
	m.set(manifest.Pre, false)
	return fromRanges(plain, m.spans)
}

func linkPattern(form string) *regexp.Regexp {
	if !strings.Contains(form, "{url}") || !strings.Contains(form, "{label}") {
		form = "[{label}]({url})"
	}
	slots := strings.NewReplacer(`\{url\}`, `(?P<url>\S+?)`, `\{label\}`, `(?P<label>.+?)`)
	return regexp.MustCompile("^" + slots.Replace(regexp.QuoteMeta(form)))
}

func (m *marked) has(style manifest.Style) bool { return slices.Contains(m.Styles, style) }

func (m *marked) read(payload string) {
	for payload != "" {
		next, size := utf8.DecodeRuneInString(m.unread)
		spelled := m.unread[:size]
		if strings.ContainsRune(m.Entities, next) {
			spelled = html.EscapeString(spelled)
		}
		if rest, same := strings.CutPrefix(payload, spelled); same && size > 0 {
			payload, m.unread = rest, m.unread[size:]
			m.position += utf16.RuneLen(next)
		} else {
			payload = payload[m.markup(payload):]
		}
	}
}

// markup reads what a payload starts with and the reader does not see, and returns its size.
func (m *marked) markup(payload string) int {
	for _, inline := range inlineMarkers {
		if marker := cmp.Or(m.Markers[inline.style], inline.marker); strings.HasPrefix(payload, marker) {
			_, isOpen := m.open[inline.style]
			m.set(inline.style, !isOpen)
			return len(marker)
		}
	}
	if found := m.link.FindStringSubmatch(payload); found != nil {
		m.set(manifest.Link, true)
		m.spans[len(m.spans)-1].Value = html.UnescapeString(found[m.link.SubexpIndex("url")])
		m.read(found[m.link.SubexpIndex("label")])
		m.set(manifest.Link, false)
		return len(found[0])
	}
	_, size := utf8.DecodeRuneInString(payload)
	return size
}

// set starts or ends a style here, unless it is as wanted already.
func (m *marked) set(style manifest.Style, on bool) {
	switch index, isOpen := m.open[style]; {
	case on && !isOpen:
		m.open[style] = len(m.spans)
		m.spans = append(m.spans, replay.Span{Style: string(style), Start: m.position})
	case isOpen && !on:
		m.spans[index].Length = m.position - m.spans[index].Start
		delete(m.open, style)
	}
}
