package markdown

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/openclawd/openclawd/abi/manifest"
)

// hoist takes code or a table out of the containers that cannot hold it.
func (l *layout) hoist(path []*container) []*container {
	if !l.nests() && slices.ContainsFunc(path, func(c *container) bool { return l.isNew(c) && !c.carried }) {
		l.add(block{lines: []phrase{nil}}, path) // the marker stays behind
	}
	return slices.DeleteFunc(slices.Clone(path), func(c *container) bool {
		if c.isQuote() {
			return !l.has(manifest.Quote) || !l.has(manifest.QuotedPre)
		}
		return !l.nests()
	})
}

func (l *layout) isNew(c *container) bool { return !c.isQuote() && c.start > l.newestItem }

// add places a block in its containers.
func (l *layout) add(b block, path []*container) {
	for i, c := range path {
		// An item that began in an earlier piece shows only if a deeper one needs something to nest under.
		if c.carried && l.isNew(c) && slices.ContainsFunc(path[i+1:], func(c *container) bool { return !c.isQuote() && !c.carried }) {
			l.place(block{lines: []phrase{plainPhrase(ellipsis)}}, path[:i+1], c)
		}
	}
	l.place(b, path, nil)
}

func (l *layout) place(b block, path []*container, standIn *container) {
	quotes := 0
	for _, c := range path {
		switch opens := l.isNew(c); {
		case c.isQuote() && quotes > 0 && l.has(manifest.Quote) && !l.has(manifest.NestedQuote):
		case c.isQuote() && !l.nests(): // such markup knows a quote only at the start of a line
			b.path = slices.Insert(b.path, quotes, level{container: c})
			quotes++
		case c.isQuote():
			b.path = append(b.path, level{container: c})
			quotes++
		case !c.carried || !opens || c == standIn:
			b.path = append(b.path, level{c, opens})
			l.newestItem = max(l.newestItem, c.start)
		}
	}
	b.afterBlank = l.afterBlank || needsBlank(&l.blocks[len(l.blocks)-1], &b)
	l.blocks, l.afterBlank = append(l.blocks, b), false
}

// needsBlank reports whether a block would run into the one before it without a blank line.
func needsBlank(previous, b *block) bool {
	shared := sharedLevels(previous.path, b.path)
	leaves := shared < len(previous.path)
	if shared < len(b.path) && b.path[shared].opens {
		item := b.path[shared]
		return previous.kind == tableLeaf || !leaves && previous.kind == textLeaf && item.isNumbered() && item.number != 1
	}
	return previous.kind == tableLeaf || b.kind == tableLeaf || b.kind == ruleLeaf ||
		leaves && b.kind != codeLeaf && previous.kind != codeLeaf
}

func sharedLevels(a, b []level) int {
	n := 0
	for n < len(a) && n < len(b) && a[n].container == b[n].container {
		n++
	}
	return n
}

// isNumbered reports whether an item shows a number. A carried one has shown it already.
func (c *container) isNumbered() bool { return c.isOrdered() && !c.carried }

func (c *container) numbered(number int) string {
	return strconv.Itoa(number) + c.marker[len(c.marker)-1:]
}

// margins spells the containers of a block, before its first line and before the others.
func margins(path []level, quote string, bullets []string) (first, rest string) {
	depth := 0
	for _, c := range path {
		if c.isQuote() {
			first, rest = first+quote, rest+quote
			continue
		}
		marker := bullets[depth%len(bullets)]
		if c.isNumbered() {
			marker = c.numbered(c.number) + " "
		}
		indent := strings.Repeat(" ", utf8.RuneCountInString(marker))
		if !c.opens {
			marker = indent
		}
		first, rest = first+marker, rest+indent
		depth++
	}
	return first, rest
}

var drawnBullets = []string{"• ", "◦ "}
