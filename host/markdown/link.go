package markdown

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/util"
)

const (
	maxLinkParens = 8
	maxLinkName   = 256
)

func (s *scanner) openBracket(at int) int {
	end := at + 1
	if s.text[at] == '!' {
		if firstRune(s.text[end:]) != '[' {
			return end
		}
		end++
	}
	before := s.before(at)
	s.push(opener{extent{at, end}, '[', isAlnum(before) || before == ']'})
	return end
}

// closeBracket ends a label, and makes a link of it if an address or a reference follows.
func (s *scanner) closeBracket(at int) int {
	i := len(s.openers) - 1
	for i >= 0 && s.openers[i].char != '[' {
		i--
	}
	if i < 0 {
		return at + 1
	}
	o := s.openers[i]
	found, ok := s.inlineLink(o, at)
	if !ok {
		found, ok = s.referenceLink(o, at)
	}
	if !ok {
		s.openers = slices.Delete(s.openers, i, i+1)
		return at + 1
	}
	s.openers = s.openers[:i]
	if isImage := s.text[o.start] == '!'; !isImage && !s.atTip(found) { // a link holds no other link
		s.openers = slices.DeleteFunc(s.openers, func(o opener) bool { return o.char == '[' })
	}
	return found
}

// inlineLink reads `(address "title")` after a label, and returns its end.
func (s *scanner) inlineLink(o opener, labelEnd int) (int, bool) {
	rest, ok := strings.CutPrefix(s.text[labelEnd+1:], "(")
	if !ok {
		return 0, false
	}
	label := extent{o.end, labelEnd}
	target, rest := cutTarget(strings.TrimLeft(rest, " "))
	rest = strings.TrimLeft(cutTitle(strings.TrimLeft(rest, " ")), " ")
	switch {
	case strings.HasPrefix(rest, ")") && o.inWord && !strings.ContainsAny(target, ":/"): // handlers[i](event)
	case strings.HasPrefix(rest, ")"):
		return s.add(link, extent{o.start, len(s.text) - len(rest) + 1}, label, readTarget(target)), true
	case rest == "" && s.growing:
		return s.unfinished(0, o.start, label), true
	}
	return 0, false
}

func cutTarget(text string) (target, rest string) {
	if inner, ok := strings.CutPrefix(text, "<"); ok {
		switch end := strings.IndexAny(inner, "<>\n"); {
		case end < 0:
			return inner, ""
		case inner[end] == '>':
			return inner[:end], inner[end+1:]
		}
		return "", text
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && isASCIIPunct(firstRune(text[i+1:])):
			i++
		case c <= ' ', c == ')' && depth == 0, c == '(' && depth == maxLinkParens:
			return text[:i], text[i:]
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return text, ""
}

func cutTitle(text string) (rest string) {
	if !oneOf(firstRune(text), `"'`) {
		return text
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\n':
			return text
		case text[i] == text[0] && text[i-1] != '\\':
			return text[i+1:]
		}
	}
	return ""
}

func readTarget(target string) string {
	if strings.HasPrefix(target, "www.") {
		target = "https://" + target
	}
	return string(util.ResolveEntityNames(util.UnescapePunctuations(util.StringToReadOnlyBytes(target))))
}

// address reads a URL that stands for itself, perhaps between angle brackets.
func (s *scanner) address(at int) int {
	start := at
	if s.text[at] == '<' {
		start++
	} else if isAlnum(s.before(at)) {
		return at + 1
	}
	length, reach := addressLength(s.text[start:])
	switch {
	case reach > 0 && s.atTip(start+reach):
		return s.hideRest(at)
	case length == 0:
		return at + 1
	case start == at:
		return s.add(address, extent{at, at + length}, extent{at, at + length}, "")
	case firstRune(s.text[start+reach:]) == '>':
		return s.add(address, extent{at, start + reach + 1}, extent{start, start + reach}, "")
	}
	return start
}

// addressLength measures the web address that a text starts with: its length, and how far it
// reaches with the punctuation after it.
func addressLength(text string) (length, reach int) {
	scheme := "https:"
	if !strings.HasPrefix(text, scheme) {
		scheme = "http:"
	}
	rest, ok := strings.CutPrefix(text, scheme)
	if slashes := strings.HasPrefix(rest, "//") || rest == "/" || rest == ""; !ok || !slashes {
		return 0, 0
	}
	reach = len(text)
	depth := 0
	for i, r := range text {
		if oneOf(r, "([") {
			depth++
		} else if oneOf(r, ")]") {
			depth--
		}
		if depth < 0 || endsAddress(r) || strings.HasPrefix(text[i:], "**") {
			reach = i
			break
		}
	}
	length = len(strings.TrimRight(text[:reach], ".,:;!?'*_~(["))
	if length <= len(scheme)+len("//") {
		length = 0
	}
	return length, reach
}

func endsAddress(r rune) bool {
	if r > unicode.MaxASCII {
		return !isWord(r) && !unicode.IsMark(r)
	}
	return r <= ' ' || oneOf(r, "<>\"`\\")
}

var (
	hostName    = regexp.MustCompile(`^(?:(?:[\pL\pN_-]+\.)+\pL[\pL\pN-]+\.?|\d{1,3}(?:\.\d{1,3}){3})$`)
	mailAddress = regexp.MustCompile(`^[^@\s]+@(?:[\pL\pN-]+\.)+\pL{2,}$`)
)

// isPublic reports whether an address is one that a platform takes as an ordinary link.
// Other schemes can mention a user or start an app, and a bad host can fail the whole message.
func isPublic(target string) bool {
	u, err := url.Parse(target)
	if err != nil {
		return false
	}
	if u.Scheme == "mailto" {
		return mailAddress.MatchString(u.Opaque)
	}
	return (u.Scheme == "http" || u.Scheme == "https") && hostName.MatchString(u.Hostname())
}
