package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// defused makes sure that a platform only shows a line: that it pings nobody and links no file name.
func (l *layout) defused(p phrase) phrase {
	if l.LinksNames {
		p = l.withoutLinkedNames(p)
	}
	if len(l.Defuse) == 0 {
		return p
	}
	var out phrase
	copied := 0
	for i, g := range p {
		if whole, _ := l.triggerAt(p, i); !whole {
			continue
		}
		out = append(out, p[copied:i]...)
		copied = i + 1
		if g.style&address != 0 { // still the same address, where an invisible character would break it
			out = out.plus(percentEncoded(g.char), g)
		} else {
			out = append(out, g).plus(string(invisible), g)
		}
	}
	if out == nil {
		return p
	}
	return append(out, p[copied:]...)
}

// triggerAt reports whether text that the platform would act on starts at an index: the whole of
// it, or as much as the phrase has room for.
func (l *layout) triggerAt(p phrase, i int) (whole, begun bool) {
	if p[i].style&code != 0 || !oneOf(p[i].char, l.triggerStarts) {
		return false, false
	}
	for _, trigger := range l.Defuse {
		if trigger == "@" && isWord(p.at(i-1)) && p[i-1].style == p[i].style {
			continue // an email address is no name
		}
		rest := p[i:]
		left := strings.TrimLeftFunc(trigger, func(r rune) bool {
			if len(rest) == 0 || unicode.ToLower(r) != unicode.ToLower(rest[0].char) {
				return false
			}
			rest = rest[1:]
			return true
		})
		if left == "" {
			return true, true
		}
		begun = begun || len(rest) == 0
	}
	return false, begun
}

func triggerStarts(triggers []string) string {
	var starts []rune
	for _, trigger := range triggers {
		first := firstRune(trigger)
		starts = append(starts, unicode.ToLower(first), unicode.ToUpper(first))
	}
	return string(starts)
}

func percentEncoded(r rune) string {
	var out strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&out, "%%%02X", b)
	}
	return out.String()
}

// hostNames are those after a scheme or "www.", and bare ones in the commonest domains.
var hostNames = regexp.MustCompile(`(?i)(://|\bwww\.)[a-z0-9.-]*[a-z0-9]|\b[a-z0-9][a-z0-9.-]*\.(com|net|org|cn|io)\b`)

// Unlink gives the host names in plain text full-width dots, so that they read the same and are no links.
func Unlink(text string) string {
	return hostNames.ReplaceAllStringFunc(text, func(name string) string { return strings.ReplaceAll(name, ".", "．") })
}

// domainExtensions are the file extensions that are also top-level domains.
var domainExtensions = strings.Fields("ac am cc cr in java md mk ml mm mo mov pl pm ps pub py rs sc sh so st sv tf zip")

// withoutLinkedNames shows names such as main.py as code, which keeps them copyable, or failing
// that puts an invisible character after the dot.
func (l *layout) withoutLinkedNames(p phrase) phrase {
	var out phrase
	copied := 0
	for i := range p {
		if p[i].char != '.' {
			continue
		}
		name, ok := fileName(p, i)
		if !ok {
			continue
		}
		if l.styles&code == 0 {
			out = append(out, p[copied:i+1]...).plus(string(invisible), p[i])
			copied = i + 1
			continue
		}
		for j := name.start; j < name.end; j++ {
			p[j] = l.asCode(p[j], "")
		}
	}
	if out == nil {
		return p
	}
	return append(out, p[copied:]...)
}

// fileName finds the path around a dot, if its extension would pass for a domain.
func fileName(p phrase, dot int) (extent, bool) {
	const longest = 255
	name := extent{dot, dot + 1}
	for isAlnum(p.at(name.end)) {
		name.end++
	}
	stem, after := p.at(dot-1), p.at(name.end)
	goesOn := oneOf(after, "/-_@") || after == '.' && isAlnum(p.at(name.end+1))
	if name.end == dot+1 || goesOn || p[dot].style&(link|address|code) != 0 || !isWord(stem) && stem != '_' ||
		!slices.Contains(domainExtensions, strings.ToLower(p[dot+1:name.end].String())) {
		return extent{}, false
	}
	for dot-name.start < longest && (isAlnum(p.at(name.start-1)) || oneOf(p.at(name.start-1), "./-_")) {
		name.start--
	}
	return name, p.at(name.start-1) != '@' && !strings.HasPrefix(p[name.start:name.end].String(), "www.")
}
