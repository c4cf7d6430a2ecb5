package reply

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxSpanAhead is how far past a tag the end of a code span is looked for.
	maxSpanAhead = 512
	maxTag       = 128
)

var thinkTag = regexp.MustCompile(`(?i)^</?think(?:ing)?(?: +[\w-]+=(?:"[^"]*"|'[^']*'|\w+))* *>$`)

// verdict is the answer to a question about text that is still arriving.
type verdict int

const (
	no verdict = iota
	yes
	tooEarly
)

// tagSplitter parts the thinking that a model writes between <think> tags from its other text.
// The tags themselves go nowhere, except in code, where they are ordinary text.
type tagSplitter struct {
	held          string // starts with what may be a tag
	place         place
	prose, inside codeScanner
}

// place says where a text has come to among its tags.
type place int

const (
	beforeTags place = iota
	inThought
	// afterLoneCloser follows a first tag that closes. Some models start in a thought, since their prompt
	// opens it. Others put a stray tag after the answer, so only more text shows that it was thinking.
	afterLoneCloser
	inProse
)

// listener receives the parts of a text.
type listener struct {
	text, thought func(string)
	retract       func() // all the text so far was thinking
}

// write hands on the parts of text that are certain. With last, nothing is held back.
func (s *tagSplitter) write(text string, last bool, to listener) {
	text, s.held = s.held+text, ""
	for text != "" {
		code, emit := &s.prose, to.text
		if s.place == inThought {
			code, emit = &s.inside, to.thought
		}
		tag, found := s.tagAt(text, last)
		switch found {
		case tooEarly:
			s.held = text
			return
		case yes:
			s.place, s.inside = s.placeAfter(tag), codeScanner{}
			text = text[len(tag):]
		case no:
			end := len(text)
			if i := strings.IndexByte(text[1:], '<'); i >= 0 {
				end = 1 + i
			}
			part := text[:end]
			if s.place == afterLoneCloser && !isBlank(part) {
				s.place, s.prose, part = inProse, codeScanner{}, strings.TrimLeftFunc(part, unicode.IsSpace)
				to.retract()
			}
			code.write(part)
			emit(part)
			text = text[end:]
		}
	}
}

func (s *tagSplitter) placeAfter(tag string) place {
	switch {
	case tag[1] != '/':
		return inThought
	case s.place != beforeTags:
		return inProse
	}
	// In the middle of a sentence, a tag is being talked about.
	last, size := utf8.DecodeLastRune(bytes.TrimSpace(s.prose.line))
	if size == 0 || unicode.Is(unicode.Sentence_Terminal, last) {
		return afterLoneCloser
	}
	return inProse
}

// tagAt says whether text starts with a tag that counts.
func (s *tagSplitter) tagAt(text string, last bool) (string, verdict) {
	if text[0] != '<' {
		return "", no
	}
	name := strings.TrimPrefix(text[1:], "/")
	if n := min(len(name), len("think")); !strings.EqualFold(name[:n], "think"[:n]) {
		return "", no
	}
	end := strings.IndexAny(text[:min(len(text), maxTag)], ">\n") + 1
	switch {
	case end == 0 && len(text) < maxTag && !last:
		return "", tooEarly
	case !thinkTag.MatchString(text[:end]):
		return "", no
	}
	return text[:end], s.outsideCode(text[end:], last)
}

// outsideCode says whether a tag that is followed by rest stands outside code.
func (s *tagSplitter) outsideCode(rest string, last bool) verdict {
	if s.place == inThought {
		// Thinking is often careless Markdown, and code left open in it must not swallow the answer.
		switch {
		case s.inside.openSpan() == 0:
			return yes
		case rest == "" && !last:
			return tooEarly
		case strings.HasPrefix(rest, "`"):
			return no
		}
		return yes
	}
	if s.prose.inBlock() {
		return no
	}
	if ticks := s.prose.openSpan(); ticks > 0 {
		return staysOpen(ticks, rest, last)
	}
	return yes
}

// staysOpen says whether a paragraph goes on as rest without closing its code span, whose
// backticks are then ordinary text.
func staysOpen(ticks int, rest string, last bool) verdict {
	run, blank := 0, false
	for _, c := range []byte(rest[:min(len(rest), maxSpanAhead)]) {
		switch {
		case c == '`':
			run, blank = run+1, false
		case run == ticks:
			return no
		case c == '\n' && blank:
			return yes
		default:
			run, blank = 0, c == '\n' || blank && (c == ' ' || c == '\r')
		}
	}
	switch {
	case len(rest) >= maxSpanAhead:
		return yes
	case !last:
		return tooEarly
	case run == ticks:
		return no
	}
	return yes
}
