package oldkeys

import (
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// renderer copies a document's text, line by line, with the edits made.
type renderer struct {
	*edits
	text    string // ends with a newline
	newline string
	out     strings.Builder
	copied  int // how much of text has been dealt with
}

func (e *edits) render() string {
	r := renderer{edits: e, text: e.doc.Text, newline: "\n"}
	if strings.Contains(r.text, "\r\n") {
		r.newline = "\r\n"
	}
	if !strings.HasSuffix(r.text, "\n") {
		r.text += r.newline
	}
	for i, section := range e.doc.Sections {
		indent := ""
		if i > 0 {
			indent = r.statement(section)
		}
		for _, pair := range section.Children {
			indent = r.statement(pair)
		}
		r.lines(indent, e.added[section])
	}
	return r.out.String() + r.text[r.copied:]
}

// statement writes all up to the end of the line of a header or of a pair under one, and returns its indent.
func (r *renderer) statement(node *tomldoc.Node) (indent string) {
	start := strings.LastIndexByte(r.text[:node.Start], '\n') + 1
	end := node.End + strings.IndexByte(r.text[node.End:], '\n') + 1
	indent = r.text[start:node.Start]
	r.out.WriteString(r.text[r.copied:start])
	r.copied = end

	pairs, replaced := r.replaced[node]
	if !replaced {
		r.out.WriteString(indent + r.kept(node) + r.text[node.End:end])
		return indent
	}
	r.lines(indent, r.takeComments(node.Span))
	rest := r.restOfLine(node.End)
	if comment := r.takeComments(rest); len(pairs) == 0 {
		pairs = comment
	} else if comment != nil {
		pairs[0] += r.text[rest.Start:rest.End]
	}
	r.lines(indent, pairs)
	return indent
}

func (r *renderer) lines(indent string, lines []string) {
	for _, line := range lines {
		r.out.WriteString(indent + line + r.newline)
	}
}

// kept returns the text of a node that stays.
func (r *renderer) kept(node *tomldoc.Node) string {
	switch {
	case r.renamed[node] != nil:
		return "[" + r.renamed[node].String() + "]"
	case node.Inline && r.touched(node):
		return r.text[node.Start:node.ValueStart] + r.inlineTable(node)
	default:
		return r.text[node.Start:node.End]
	}
}

func (r *renderer) touched(node *tomldoc.Node) bool {
	_, replaced := r.replaced[node]
	return replaced || r.added[node] != nil || slices.ContainsFunc(node.Children, r.touched)
}

// separator finds the comma in the space and comments between two pairs.
var separator = regexp.MustCompile(`^((?:\s|#.*\n)*),`)

// inlineTable keeps the space and comments between a table's pairs, and sets the commas anew.
func (r *renderer) inlineTable(table *tomldoc.Node) string {
	var items []string
	gap, end := "", table.ValueStart+1
	for _, pair := range table.Children {
		gap = commentsOf(gap) + separator.ReplaceAllString(r.text[end:pair.Start], "$1")
		end = pair.End
		pairs, replaced := r.replaced[pair]
		if replaced {
			for _, comment := range r.takeComments(pair.Span) {
				gap += comment + r.newline
			}
		} else {
			pairs = []string{r.kept(pair)}
		}
		if len(pairs) > 0 {
			items = append(items, gap+strings.Join(pairs, ", "))
			gap = ""
		}
	}
	for _, pair := range r.added[table] {
		items = append(items, " "+pair)
	}
	gap = commentsOf(gap) + separator.ReplaceAllString(r.text[end:table.End-1], "$1")
	if gap == "" && len(table.Children) == 0 {
		gap = " "
	}
	return "{" + strings.Join(items, ",") + gap + "}"
}

// commentsOf returns the gap before a pair that is gone, if it holds something worth keeping.
func commentsOf(gap string) string {
	if strings.Contains(gap, "#") {
		return gap
	}
	return ""
}
