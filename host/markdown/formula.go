package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
)

// How far the end of a formula is looked for.
const (
	longestFormula = 1000
	longestInline  = 200 // between single dollar signs, which are mostly something else
	tallestFormula = 32  // in lines
)

// formula reads LaTeX, in which nothing is markup, and returns its end. It shows as it was written.
func (s *scanner) formula(at int) (int, bool) {
	opener, closer := s.formulaDelimiters(at)
	if opener == "" {
		return 0, false
	}
	from, longest := at+len(opener), longestFormula
	if opener == "$" {
		longest = longestInline
	}
	ahead := s.text[from:min(len(s.text), from+longest)]
	body, _, closed := strings.Cut(ahead, closer)
	end := from + len(body) + len(closer)
	switch {
	case strings.Contains(body, "`"), strings.Contains(body, "**"), opener == "$" && strings.Contains(body, "\n"):
		return 0, false
	case !closed && s.atTip(from+len(ahead)), closed && s.atTip(end):
		s.doc.sure = min(s.doc.sure, at)
		return 0, false
	case !closed:
		return 0, false
	case opener[0] == '$' && !strings.ContainsAny(body, `\^_`): // prices and ratings
		return 0, false
	case opener == "$" && (lastRune(body) == ' ' || isAlnum(firstRune(s.text[end:]))): // shell variables
		return 0, false
	}
	return s.add(0, extent{at, end}, extent{at, end}, ""), true
}

// formulaDelimiters finds what may open a formula at a position, and what would close it.
func (s *scanner) formulaDelimiters(at int) (opener, closer string) {
	switch text := s.text[at:]; {
	case strings.HasPrefix(text, `\(`):
		return `\(`, `\)`
	case strings.HasPrefix(text, `\[`) && oneOf(firstRune(text[2:]), blanks+`\`): // else an escaped bracket
		return `\[`, `\]`
	case strings.HasPrefix(text, "$$"):
		return "$$", "$$"
	case text[0] != '$', isAlnum(s.before(at)):
	case len(text) == 1, !isBlank(text[1]) && !isDigit(rune(text[1])):
		return "$", "$"
	}
	return "", ""
}

// endsInFormula reports whether a block is a paragraph that has opened a formula on a line of its
// own and not closed it. A line that starts with a sign is then no list item.
func endsInFormula(block ast.Node, source []byte) bool {
	if !ast.IsParagraph(block) || block.Lines().Len() > tallestFormula {
		return false
	}
	open := false
	for i := range block.Lines().Len() {
		segment := block.Lines().At(i)
		line := trimBlank(util.BytesToReadOnlyString(segment.Value(source)))
		if open {
			open = !strings.Contains(line, "$$") && !strings.Contains(line, `\]`)
		} else {
			open = line == "$$" || line == `\[`
		}
	}
	return open
}
