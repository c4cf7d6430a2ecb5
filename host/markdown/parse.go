package markdown

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// parse reads a text whose lines end in line feeds.
func (dialect Dialect) parse(source string, stage Stage) *document {
	if stage.grows() {
		source = withoutUndecidedLine(wholeRunes(source), stage)
	}
	d := &document{src: source, dialect: dialect.at(stage), stage: stage, sure: len(source)}
	root := blockParser.Parse(text.NewReader(util.StringToReadOnlyBytes(source)))
	d.leaves = make([]leaf, 0, countLeaves(root))
	for node := root.FirstChild(); node != nil; node = node.NextSibling() {
		first := len(d.leaves)
		if d.addBlock(node, nil); 0 < first && first < len(d.leaves) {
			d.leaves[first].startsSection = d.standsApart(node, first)
		}
	}
	d.scan()
	if stage == Settled {
		d.settle()
	}
	return d
}

// countLeaves is exact but for tables that share a paragraph with text.
func countLeaves(node ast.Node) int {
	count := 0
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		count += countLeaves(child)
	}
	return max(count, 1)
}

// standsApart reports whether a top-level block, given with its first leaf, starts a section: it follows
// an empty line, and its first character shows that it is no part of what came before.
func (d *document) standsApart(node ast.Node, first int) bool {
	start := d.leaves[first].start
	if start != node.Pos() || !strings.HasSuffix(d.src[min(start, d.leaves[first-1].end):start], "\n\n") || isBlank(d.src[start]) {
		return false
	}
	return node.PreviousSibling().Kind() != ast.KindList || !oneOf(rune(d.src[start]), "-+*0123456789")
}

func (d *document) addChildren(parent ast.Node, path []*container) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		d.addBlock(node, path)
	}
}

func (d *document) addBlock(node ast.Node, path []*container) {
	switch node := node.(type) {
	case *ast.Blockquote:
		quote := &container{start: node.Pos(), marker: ">", width: len("> ")}
		d.addChildren(node, append(slices.Clip(path), quote))
	case *ast.List:
		d.addList(node, path)
	case *proseNode:
		d.addParagraph(d.linesOf(node, trimBlankEnd), path)
	case *ast.Heading:
		d.addLine(leaf{kind: headingLeaf, path: path, level: node.Level, lines: d.linesOf(node, trimBlankEnd)}, node.Pos())
	case *ast.ThematicBreak:
		if !d.underline(node.Pos(), path) {
			d.addLine(leaf{kind: ruleLeaf, path: path}, node.Pos())
		}
	case *ast.CodeBlock:
		d.addIndentedCode(node, path)
	case *ast.FencedCodeBlock:
		d.addFencedCode(node, path)
	case *lineNode:
		d.addOwnLine(node, path)
	}
}

func (d *document) linesOf(node ast.Node, trim func(string) string) []line {
	lines := make([]line, node.Lines().Len())
	for i := range lines {
		segment := node.Lines().At(i)
		end := segment.Start + len(trim(d.src[segment.Start:segment.Stop]))
		lines[i] = line{extent{segment.Start, end}, segment.Padding}
	}
	return lines
}

func trimLineFeed(text string) string { return strings.TrimSuffix(text, "\n") }

// add completes a leaf that knows its content, and appends it.
func (d *document) add(l leaf) {
	previousEnd := -1
	if len(d.leaves) > 0 {
		previousEnd = d.leaves[len(d.leaves)-1].end
	}
	for _, c := range l.path {
		if c.start > previousEnd && !c.carried {
			l.start = min(l.start, c.start)
		}
	}
	l.start = lineStart(d.src, l.start)
	l.afterBlank = 0 <= previousEnd && previousEnd < l.start && strings.Count(d.src[previousEnd:l.start], "\n") > 1
	d.leaves = append(d.leaves, l)
}

// addLine adds a leaf that ends with the line that it starts on.
func (d *document) addLine(l leaf, start int) {
	end := lineEnd(d.src, start)
	l.extent = extent{start, start + len(trimBlankEnd(d.src[start:end]))}
	l.growing = d.stage.grows() && end == len(d.src)
	d.add(l)
}

func (d *document) addOwnLine(node *lineNode, path []*container) {
	start := node.Pos()
	content := trimBlankEnd(d.src[start:lineEnd(d.src, start)])
	end := start + len(content)
	switch node.kind {
	case carryLeaf:
		for _, c := range path {
			c.carried = c.carried || c.start >= lineStart(d.src, start)
		}
		return
	case textLeaf:
		if d.underline(start, path) {
			return
		}
	case smallLeaf:
		content = trimBlank(content[len(smallMarker):])
	case definitionLeaf:
		if supplied := d.define(content, start); supplied {
			return
		}
	}
	d.addLine(leaf{kind: node.kind, path: path, lines: []line{{extent: extent{end - len(content), end}}}}, start)
}

// underline makes a heading of the line above a row of dashes or equals signs, and reports whether
// it did. That line must look like a title, since models also put a rule right under a paragraph.
func (d *document) underline(start int, path []*container) bool {
	const longestTitle = 80
	if d.dialect == GrowOnly || len(d.leaves) == 0 {
		return false
	}
	above, row := &d.leaves[len(d.leaves)-1], d.trimmed(extent{start, lineEnd(d.src, start)})
	level := 1 + strings.IndexByte("=-", d.src[start])
	if level == 0 || runLength(d.text(row)) < row.end-row.start || above.kind != textLeaf || len(above.lines) > 1 ||
		!slices.Equal(above.path, path) || lineEnd(d.src, above.end)+1 != lineStart(d.src, start) {
		return false
	}
	title := d.text(above.lines[0].extent)
	if units(title) > longestTitle || oneOf(lastRune(title), ".,;:!。，：！") {
		return false
	}
	above.kind, above.level, above.end = headingLeaf, level, row.end
	return true
}

func (d *document) addList(list *ast.List, path []*container) {
	var previous, beforeThat *container
	for node := list.FirstChild(); node != nil; node = node.NextSibling() {
		start := node.Pos()
		item := &container{
			start:  start,
			list:   list.FirstChild().Pos(),
			marker: d.src[start : start+strings.IndexByte(d.src[start:], list.Marker)+1],
			indent: attribute(node, indentAttribute),
			width:  node.(*ast.ListItem).Offset,
		}
		if item.isOrdered() {
			item.number, _ = strconv.Atoi(item.marker[:len(item.marker)-1])
		}
		countsDown := beforeThat != nil && previous.number < beforeThat.number
		if item.number == 1 && previous != nil && !countsDown { // "1. 1. 1." means 1, 2, 3
			item.number, item.renumbered = previous.number+1, true
		}
		previous, beforeThat = item, previous

		switch end := start + len(item.marker); {
		case node.HasChildren():
			d.addChildren(node, append(slices.Clip(path), item))
		case d.stage.grows() && d.onlyMarginsAfter(end):
			d.withhold(start)
		default: // a marker alone, such as the answer "42.", is text
			d.addLine(leaf{kind: textLeaf, path: path, lines: []line{{extent: extent{start, end}}}}, start)
		}
	}
}

func (d *document) addIndentedCode(node ast.Node, path []*container) {
	lines := d.linesOf(node, trimLineFeed)
	if len(lines) == 0 {
		return
	}
	end := lines[len(lines)-1].end
	growing := d.stage.grows() && d.onlyMarginsAfter(end)
	d.add(leaf{extent: extent{lines[0].start, end}, kind: codeLeaf, path: path, lines: lines, growing: growing})
}

var language = regexp.MustCompile(`^[ \t]*([\w+#.-]{1,32})(?:[\s:,{]|$)`)

func (d *document) addFencedCode(node ast.Node, path []*container) {
	start := node.Pos()
	f := &fence{extent: extent{start, lineEnd(d.src, start)}, indent: attribute(node, indentAttribute)}
	f.marker = d.src[start : start+runLength(d.text(f.extent))]
	if match := language.FindStringSubmatch(d.src[start+len(f.marker) : f.end]); match != nil {
		f.language = match[1]
	}
	l := leaf{extent: f.extent, kind: codeLeaf, path: path, fence: f, lines: d.linesOf(node, trimLineFeed)}
	if end := attribute(node, endAttribute); end > 0 {
		l.end, f.closed = end, true
	} else if len(l.lines) > 0 {
		l.end = l.lines[len(l.lines)-1].end
	}
	l.growing = d.stage.grows() && !f.closed && d.isLastLine(l.end)
	d.add(l)
}

// addParagraph adds the text and the tables in a run of lines.
func (d *document) addParagraph(lines []line, path []*container) {
	growing := d.stage.grows() && d.isLastLine(lines[len(lines)-1].end)
	if growing {
		if n := d.decidedLines(lines); n < len(lines) {
			d.withhold(lines[n].start)
			lines = lines[:n]
		}
	}
	for len(lines) > 0 {
		kind, n := tableLeaf, d.tableLength(lines)
		if n == 0 {
			kind, n = textLeaf, 1
			for n < len(lines) && !d.startsTable(lines[n:]) {
				n++
			}
		}
		d.add(leaf{
			extent: extent{lines[0].start, lines[n-1].end}, kind: kind, path: path,
			lines: lines[:n], growing: growing && n == len(lines),
		})
		lines = lines[n:]
	}
}

// isLastLine reports whether no line has begun after the one whose content ends at position.
func (d *document) isLastLine(position int) bool {
	rest := strings.TrimLeft(d.src[position:], " \t")
	return rest == "" || rest == "\n"
}

func (d *document) onlyMarginsAfter(position int) bool {
	return strings.TrimLeft(d.src[position:], blanks+">") == ""
}
