package reply

import (
	"bytes"
	"regexp"
	"strings"
)

// maxLead bounds the indentation and container marks that are read at the start of a line.
const maxLead = 128

var lineLead = regexp.MustCompile(`^(?:[ \t>]|[-*+] |\d{1,9}[.)] )*`)

// codeScanner follows Markdown just far enough to tell where code is. The gate must know that
// before text reaches the parser, and at a cost proportional to the delta.
type codeScanner struct {
	line    []byte // the current line so far
	counted int    // how much of it has been searched for backticks
	span    int    // the number of backticks that opened a code span which is still open

	fence       string // the marks that opened a code block which is still open
	fenceIndent int
	fenceNested bool // it is in a quote or a list, and ends with that

	inParagraph, inList bool
}

func (s *codeScanner) write(text string) {
	for part := range strings.Lines(text) {
		s.line = append(s.line, part...)
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
}

func (s *codeScanner) endLine() {
	lead := s.lead()
	body := bytes.TrimSpace(s.line[len(lead):])
	item := len(bytes.Trim(lead, " \t>")) > 0
	if s.fenceNested && len(lead) == 0 && len(body) > 0 {
		s.fence = ""
	}
	switch {
	case s.fence != "":
		if !item && len(lead) < s.fenceIndent+4 && len(body) >= len(s.fence) && len(bytes.Trim(body, s.fence[:1])) == 0 {
			s.fence = ""
		}
	case len(body) == 0:
		s.inParagraph, s.span = false, 0
	case !s.inBlock():
		s.inList = item || s.inList && (s.inParagraph || len(lead) > 1)
		s.inParagraph = body[0] != '#'
		s.openSpan()
		if fence := openingFence(body); fence != "" {
			s.fence, s.fenceIndent = fence, len(lead)
			s.fenceNested = len(lead) > 0 && s.inList || bytes.ContainsRune(lead, '>')
			s.inParagraph, s.span = false, 0
		}
	}
	s.line, s.counted = s.line[:0], 0
}

// openingFence returns the marks with which a line opens a code block, if it does.
func openingFence(line []byte) string {
	info := bytes.TrimLeft(line, string(line[:1]))
	marks := line[:len(line)-len(info)]
	if bytes.HasPrefix(marks, []byte("~~~")) || bytes.HasPrefix(marks, []byte("```")) && !bytes.ContainsRune(info, '`') {
		return string(marks)
	}
	return ""
}

// lead is the indentation and the marks of quotes and lists with which the current line starts.
func (s *codeScanner) lead() []byte {
	if len(s.line) == 0 || s.line[0] > '>' || s.line[0] == '\n' { // most lines
		return nil
	}
	return lineLead.Find(s.line[:min(len(s.line), maxLead)])
}

// inBlock reports whether text that comes next is in a code block.
func (s *codeScanner) inBlock() bool {
	if s.fence != "" {
		return !s.fenceNested || len(s.lead()) > 0
	}
	return !s.inParagraph && !s.inList && indented(string(s.lead()))
}

func indented(line string) bool {
	return strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
}

// openSpan returns the number of backticks that would close a code span here, or 0 outside one.
func (s *codeScanner) openSpan() int {
	for s.counted < len(s.line) {
		rest := s.line[s.counted:]
		if rest[0] != '`' && rest[0] != '\\' {
			s.counted++
			continue
		}
		ticks := len(rest) - len(bytes.TrimLeft(rest, "`"))
		switch {
		case rest[0] == '\\' && s.span == 0 && len(rest) > 1:
			s.counted++
		case s.span == 0:
			s.span = ticks
		case s.span == ticks:
			s.span = 0
		}
		s.counted += max(ticks, 1)
	}
	return s.span
}

// paragraphBreak returns what must follow a text for more to start as a paragraph of its own:
// a blank line, after the end of a code block that the text left open.
func paragraphBreak(text string) string {
	var s codeScanner
	s.write(text)
	s.endLine()
	switch {
	case s.fence == "" || s.fenceNested:
		return "\n\n"
	case strings.HasSuffix(text, "\n"):
		return s.fence + "\n\n"
	default:
		return "\n" + s.fence + "\n\n"
	}
}
