package markdown

import (
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
)

const (
	// widestGrid is the widest table, in columns, that stays readable as monospaced text on a phone.
	widestGrid = 56
	// longCell is the length from which a row in a list gives each cell a line of its own.
	longCell = 24
	// lineMark stands between the lines of a cell that has room for only one.
	lineMark = " / "
)

type alignment string

const (
	alignLeft   alignment = "left"
	alignCenter alignment = "center"
	alignRight  alignment = "right"
)

// addTable shows a table as such, or else as a grid if it is narrow, or else as a list.
func (l *layout) addTable(from *leaf) {
	aligns := l.alignments(from)
	if l.has(manifest.Table) && l.Kind != manifest.Ranges && underCap(len(aligns), l.MaxColumns) {
		table := block{kind: tableLeaf, rows: l.rows(from, l.styles, lineMark), aligns: aligns, unfinished: l.isUnfinished(from)}
		for _, row := range table.rows {
			for i, cell := range row {
				row[i] = l.defused(cell)
			}
		}
		l.add(table, l.hoist(from.path))
		return
	}
	if l.isUnfinished(from) { // any row can change the look of all
		return
	}
	hasLinks := slices.ContainsFunc(from.spans, func(s span) bool { return s.style&(link|address) != 0 })
	if l.has(manifest.Pre) && !hasLinks {
		if lines, ok := grid(l.rows(from, 0, lineMark), aligns); ok {
			l.addMonospace(block{kind: codeLeaf, lines: lines, ticks: shortFence}, from.path)
			return
		}
	}
	l.addRowList(from)
}

func (l *layout) alignments(table *leaf) []alignment {
	aligns := make([]alignment, len(table.cells[0]))
	for i, cell := range table.cells[1] {
		switch dashes := l.doc.text(cell); {
		case strings.HasPrefix(dashes, ":") && strings.HasSuffix(dashes, ":"):
			aligns[i] = alignCenter
		case strings.HasPrefix(dashes, ":"):
			aligns[i] = alignLeft
		case strings.HasSuffix(dashes, ":"):
			aligns[i] = alignRight
		}
	}
	return aligns
}

// rows composes a table's header and rows. A row may have fewer cells than the header.
func (l *layout) rows(table *leaf, styles style, betweenLines string) [][]phrase {
	rows := make([][]phrase, 0, len(table.lines))
	for i, cells := range table.cells[:len(table.lines)] {
		if i == tableHead-1 {
			continue
		}
		row := make([]phrase, len(cells))
		for j, cell := range cells {
			row[j] = joinPhrases(l.compose(table, []line{{extent: cell}}, 0, styles), betweenLines)
		}
		rows = append(rows, row)
	}
	return rows
}

// grid aligns the cells of a table, unless that would be too wide.
func grid(rows [][]phrase, aligns []alignment) ([]phrase, bool) {
	const between = " | "
	widths := make([]int, len(aligns))
	total := len(between) * (len(widths) - 1)
	for _, row := range rows {
		for i, cell := range row {
			wider := max(0, columnsOf(cell.String())-widths[i])
			widths[i] += wider
			if total += wider; total > widestGrid {
				return nil, false
			}
		}
	}
	lines := make([]phrase, 0, len(rows)+1)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = padded(cell.String(), widths[i], aligns[i])
		}
		lines = append(lines, plainPhrase(strings.Join(cells, between)).trimEnd())
	}
	dashes := make([]string, len(widths))
	for i, width := range widths {
		dashes[i] = strings.Repeat("-", width)
	}
	return slices.Insert(lines, 1, plainPhrase(strings.Join(dashes, "-+-"))), true
}

func padded(text string, width int, align alignment) string {
	spare, left := width-columnsOf(text), 0
	switch align {
	case alignRight:
		left = spare
	case alignCenter:
		left = spare / 2
	}
	return strings.Repeat(" ", left) + text + strings.Repeat(" ", spare-left)
}

// addRowList shows the header as a line, and each row as an item whose cells are named.
func (l *layout) addRowList(from *leaf) {
	head := &leaf{kind: tableLeaf, lines: from.lines[:1], cells: from.cells, spans: from.spans}
	rows, names := l.rows(from, l.styles, "\n"), l.rows(head, 0, lineMark)[0]
	if header := joinPhrases(l.rows(head, l.styles, lineMark)[0], " · "); len(header) > 0 {
		l.add(block{lines: []phrase{l.defused(l.emboldened(header))}}, from.path)
	}
	for i, row := range rows[1:] {
		lines := l.rowLines(row, names)
		for j, p := range lines {
			lines[j] = l.defused(p)
		}
		if len(lines) > 0 {
			item := &container{start: from.lines[tableHead+i].start, list: from.lines[0].start, marker: "-"}
			l.add(block{lines: lines}, append(slices.Clip(from.path), item))
		}
	}
}

func (l *layout) rowLines(row, names []phrase) []phrase {
	isLong := slices.ContainsFunc(row[1:], func(cell phrase) bool {
		return len(cell) >= longCell || slices.ContainsFunc(cell, glyph.isLineEnd)
	})
	row[0] = l.emboldened(row[0])
	if len(names) == 2 {
		row = []phrase{joinPhrases(row, ": ")}
	}
	for i := 1; i < len(row); i++ {
		if len(row[i]) > 0 {
			row[i] = joinPhrases([]phrase{names[i], row[i]}, ": ")
		}
	}
	if isLong {
		return appendLines(nil, joinPhrases(row, "\n"))
	}
	return appendLines(nil, joinPhrases(row, " · "))
}

func (l *layout) emboldened(p phrase) phrase {
	for i := range p {
		if p[i].style&code == 0 || l.Kind != manifest.Ranges {
			p[i].style |= bold & l.styles
		}
	}
	return p
}

// joinPhrases joins those that are not empty.
func joinPhrases(parts []phrase, between string) phrase {
	var joined phrase
	for _, part := range parts {
		if len(joined) > 0 && len(part) > 0 {
			joined = joined.plus(between, glyph{})
		}
		joined = append(joined, part...)
	}
	return joined
}
