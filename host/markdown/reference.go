package markdown

import (
	"math"
	"regexp"
	"strings"
)

// definitionLine matches `[name]: address "title"`. A name that starts with a caret is a footnote's.
var definitionLine = regexp.MustCompile(`^\[([^\[\]^][^\[\]]*)\]:[ \t]*<?([^\s<>\x{2060}]+)>?(?:[ \t]+["'(].*["')])?$`)

// suppliedTitle marks a definition that the cutter copied from another piece. It never shows.
const suppliedTitle = ` "` + guard + `"`

// never is the position of what does not occur.
const never = math.MaxInt

type definition struct {
	target   string
	position int
	firstUse int
}

// reference is the use of a name that has no definition yet.
type reference struct {
	name     string
	position int
}

func linkName(label string) string { return strings.ToLower(strings.Join(strings.Fields(label), " ")) }

// readDefinition takes a trimmed line apart, if it is a definition.
func readDefinition(line string) (name, target string, ok bool) {
	match := definitionLine.FindStringSubmatch(line)
	if match == nil {
		return "", "", false
	}
	return linkName(match[1]), match[2], true
}

// define notes a definition, unless its name has one, and reports whether the cutter supplied it.
func (d *document) define(line string, position int) (supplied bool) {
	name, target, _ := readDefinition(line)
	supplied = strings.HasSuffix(line, suppliedTitle)
	if supplied {
		position = len(d.src) // as if it came last, so that it changes only the references that waited for it
	}
	if d.definitions == nil {
		d.definitions = map[string]*definition{}
	}
	if d.definitions[name] == nil {
		d.definitions[name] = &definition{target: target, position: position, firstUse: never}
	}
	return supplied
}

// firstUse is the position of the first link that shows the address in a definition.
func (d *document) firstUse(l *leaf) int {
	name, target, _ := readDefinition(d.text(l.lines[0].extent))
	if first := d.definitions[name]; first != nil && first.target == target {
		return first.firstUse
	}
	return never
}

// referenceLink reads what follows the label in "[label][name]", "[name][]" or "[name]", and returns its end.
func (s *scanner) referenceLink(o opener, labelEnd int) (int, bool) {
	label := extent{o.end, labelEnd}
	name, end, whole := s.referenceName(label)
	// Brackets are mostly indexes, citations and check boxes, which must not wait for a definition.
	looksAhead := !o.inWord && strings.Trim(s.doc.text(label), "0123456789") != ""
	if s.atTip(end) {
		if !looksAhead {
			label = extent{o.start, end}
		}
		return s.unfinished(0, o.start, label), true
	}
	takesLater := looksAhead && s.doc.dialect != GrowOnly
	looksAhead = looksAhead && end > labelEnd+1
	if !whole || len(name) > maxLinkName || !looksAhead && s.doc.definitions == nil {
		return 0, false
	}

	name = linkName(name)
	if found := s.doc.definitions[name]; found != nil && (looksAhead || takesLater || found.position < lineStart(s.text, s.start)) {
		found.firstUse = min(found.firstUse, o.start)
		return s.add(link, extent{o.start, end}, label, readTarget(found.target)), true
	}
	if !looksAhead {
		return 0, false
	}
	s.doc.awaited = append(s.doc.awaited, reference{name, o.start})
	if !s.doc.stage.grows() {
		label = extent{o.start, end}
	}
	return s.add(0, extent{o.start, end}, label, ""), true
}

// referenceName finds the name that a label refers to, and how far one has to read to know it.
func (s *scanner) referenceName(label extent) (name string, end int, whole bool) {
	end = label.end + 1
	rest, ok := strings.CutPrefix(s.text[end:], "[")
	if !ok {
		return s.doc.text(label), end, true
	}
	n := strings.IndexAny(rest, "[]\n")
	switch {
	case n < 0:
		return "", len(s.text), false
	case rest[n] != ']' || strings.HasPrefix(rest[n+1:], "("): // the next link's label
		return s.doc.text(label), end, true
	case n == 0:
		return s.doc.text(label), end + len("[]"), true
	}
	return rest[:n], end + n + len("[]"), true
}

// glossary finds the definitions in a growing text, for references that a cut parts from them.
type glossary struct {
	read    int
	targets map[string]string
}

// learn reads the lines of text that are new and finished.
func (g *glossary) learn(text string, ended bool) {
	if g.targets == nil {
		g.targets = map[string]string{}
	}
	end := len(text)
	if !ended {
		end = g.read + lineStart(text[g.read:], len(text)-g.read)
	}
	for line := range strings.Lines(text[g.read:end]) {
		if name, target, ok := readDefinition(trimBlank(line)); ok && g.targets[name] == "" {
			g.targets[name] = target
		}
	}
	g.read = end
}

// supply writes the line that defines a name, or nothing if it is unknown.
func (g *glossary) supply(name string) string {
	if g.targets[name] == "" {
		return ""
	}
	return "[" + name + "]: " + g.targets[name] + suppliedTitle + "\n"
}
