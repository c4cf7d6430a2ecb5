package redact

import (
	"html"
	"strings"
)

const (
	// markers can stand inside a secret in Markdown source and vanish when it is rendered.
	markers = "\\*_~`[]!\r"
	// These bound what one character of a secret can be spread over.
	maxMarkers = 8
	maxEntity  = 34
	maxTarget  = 2048
	// Whoever can have text repeated sees what is held back or masked. If that showed whether the
	// next byte is right, they could guess a secret a byte at a time. So a word that shares a secret's
	// opening is held whatever follows, and a start is masked by itself only if it is telling, and
	// half of the secret or more.
	opening = 4
	telling = 8
	// wordJoiner keeps a Mask from being read as the label of a link.
	wordJoiner = "\u2060"
)

// Filter masks secrets in Markdown that arrives in parts. It holds back text that may turn out to
// be a secret, so no growing prefix of one is shown, and it sees through the escapes, entities, links and
// emphasis that rendering would remove. Its output does not depend on how the text is divided.
type Filter struct {
	set    *Set
	held   string // may be the start of a secret
	passed int    // how much of held Flush has already answered for
	masked bool   // the last thing written was a Mask
}

// Filter returns a new filter for the set's secrets.
func (s *Set) Filter() Filter { return Filter{set: s} }

// Markdown returns a whole text as a Filter would pass it on.
func (s *Set) Markdown(text string) string {
	f := s.Filter()
	return f.Write(text) + f.Flush()
}

// Write takes more text and returns what is now safe to show.
func (f *Filter) Write(text string) string {
	if f.set == nil {
		return text
	}
	return f.scan(f.held+text, false)
}

// Flush returns what was held back, masked if it is enough of a secret to tell. Writing may go on:
// if the secret is then completed, its rest is masked.
func (f *Filter) Flush() string {
	held := f.held
	out := f.scan(held, true)
	f.held, f.passed, f.masked = held, len(held), false
	return out
}

func (f *Filter) scan(text string, flush bool) string {
	var out []byte
	at, from := 0, f.passed // text[from:at] is safe, and not yet in out
	for at < len(text) {
		if !f.set.starts[text[at]] {
			at++
			continue
		}
		size, unsure := f.set.find(text[at:], flush)
		if unsure {
			break
		}
		if size == 0 {
			at++
			continue
		}
		if at+size > from {
			out = append(out, f.afterMask(text[min(from, at):at])...)
			out = append(out, Mask...)
			from, f.masked = at+size, true
		}
		at += size
	}
	f.held, f.passed = text[at:], max(from-at, 0)
	return string(out) + f.afterMask(text[min(from, at):at])
}

// afterMask returns safe text, kept apart from a Mask with which it would form a link.
func (f *Filter) afterMask(text string) string {
	if !f.masked || text == "" {
		return text
	}
	f.masked = false
	if strings.IndexByte("([:", text[0]) >= 0 {
		return wordJoiner + text
	}
	return text
}

// find returns the size of the secret at the start of text, or 0. It is unsure if text ends before
// that can be known; when flushing it decides anyway.
func (s *Set) find(text string, flush bool) (size int, unsure bool) {
	candidates := s.byFirst[text[0]]
	if text[0] == '&' {
		candidates = s.secrets
	}
	for _, secret := range candidates {
		read, matched, agrees := spells(text, secret)
		switch {
		case matched == len(secret) && agrees:
			return read, false
		case matched >= len(secret) || read < len(text):
		case !flush:
			return 0, true
		case agrees && len(strings.TrimSpace(secret[:matched])) >= max(telling, len(secret)/2):
			return read, false
		}
	}
	return 0, false
}

// spells reads text for as long as it agrees with the secret or, past the opening, until the word
// ends. It returns how far it came in each.
func spells(text, secret string) (read, matched int, agrees bool) {
	if n := min(len(text), len(secret)); text[:n] == secret[:n] {
		return n, n, true
	}
	agrees = true
	for skipped := 0; read < len(text) && matched < len(secret); {
		size, char := entity(text[read:])
		switch hidden := vanishing(text[read:]); {
		case size > 0 && char == "":
			return len(text), matched, agrees
		case size > 0 && strings.HasPrefix(secret[matched:], char):
			read, matched, skipped = read+size, matched+len(char), 0
		case text[read] == secret[matched]:
			read, matched, skipped = read+1, matched+1, 0
		case skipped < maxMarkers && hidden > 0:
			read, skipped = read+hidden, skipped+1
		case matched >= opening && text[read] > ' ':
			read, matched, skipped, agrees = read+max(size, 1), matched+max(len(char), 1), 0, false
		default:
			return read, matched, agrees
		}
	}
	return read, matched, agrees
}

// vanishing returns the size of the markup at the start of text that rendering may remove, or 0.
// Markup that the end of text cuts short takes all of it.
func vanishing(text string) int {
	switch {
	case strings.HasPrefix(text, "]("):
		return enclosed(text, '(', ')')
	case strings.HasPrefix(text, "]["):
		return enclosed(text, '[', ']')
	case strings.IndexByte(markers, text[0]) >= 0:
		return 1
	case strings.HasPrefix(text, wordJoiner), strings.HasPrefix(wordJoiner, text):
		return min(len(text), len(wordJoiner))
	}
	return 0
}

// enclosed measures the bracket that ends a link's label, with the target after it if there is one.
func enclosed(text string, opener, closer byte) int {
	depth := 0
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || i >= maxTarget:
			return 1
		case c == '\\':
			i++
		case c == opener:
			depth++
		case c == closer && depth == 1:
			return i + 1
		case c == closer:
			depth--
		}
	}
	return len(text)
}

// entity returns the size and meaning of the HTML entity at the start of text, or 0.
// One that the end of text cuts short has a size and no meaning.
func entity(text string) (size int, char string) {
	if text[0] != '&' {
		return 0, ""
	}
	for i := 1; i < min(len(text), maxEntity); i++ {
		switch c := text[i]; {
		case c == ';':
			return i + 1, html.UnescapeString(text[:i+1])
		case c != '#' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z'):
			return 0, ""
		}
	}
	if len(text) < maxEntity {
		return len(text), ""
	}
	return 0, ""
}
