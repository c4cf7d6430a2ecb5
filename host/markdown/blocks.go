package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxDepth bounds the nesting of quotes and lists. Deeper markers are text.
const maxDepth = 8

// blockParser is goldmark without HTML and underlined headings, and with this dialect's additions.
var blockParser = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(located{lineParser{}}, 100),
	util.Prioritized(located{parser.NewThematicBreakParser()}, 200),
	util.Prioritized(shallow{lenientList{parser.NewListParser()}}, 300),
	util.Prioritized(located{parser.NewListItemParser()}, 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(located{parser.NewATXHeadingParser()}, 600),
	util.Prioritized(located{fenceParser{parser.NewFencedCodeBlockParser()}}, 700),
	util.Prioritized(shallow{located{quoteParser{parser.NewBlockquoteParser()}}}, 800),
	util.Prioritized(proseParser{parser.NewParagraphParser()}, 900),
))

// Attributes that the parsers below leave on nodes.
var (
	indentAttribute = []byte("indent") // the columns before a block's marker
	endAttribute    = []byte("end")    // the position just after a closing fence
)

func attribute(node ast.Node, name []byte) int {
	value, _ := node.Attribute(name)
	number, _ := value.(int)
	return number
}

// located makes a node's Pos that of its marker, even after a tab, and notes its indentation.
type located struct{ parser.BlockParser }

func (p located) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	_, segment := reader.PeekLine()
	node, state := p.BlockParser.Open(parent, reader, pc)
	if node == nil {
		return nil, state
	}
	pc.SetBlockOffset(pc.BlockOffset() - segment.Padding)
	if indent := pc.BlockIndent(); indent > 0 {
		node.SetAttribute(indentAttribute, indent)
	}
	return node, state
}

// shallow opens no container beyond maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		if node.Kind() == ast.KindBlockquote || node.Kind() == ast.KindListItem {
			depth++
		}
	}
	if depth >= maxDepth {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// lenientList keeps in an item whatever is indented by two columns, as models write under "1." and "10.".
type lenientList struct{ parser.BlockParser }

func (p lenientList) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if last := pc.LastOpenedBlock().Node; last != nil && last.Parent() == parent && endsInFormula(last, reader.Source()) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

func (p lenientList) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	if item, ok := node.LastChild().(*ast.ListItem); ok && item.HasChildren() {
		line, _ := reader.PeekLine()
		indent, _ := util.IndentWidthN(line, reader.LineOffset(), item.Offset)
		if indent < item.Offset && indent >= attribute(item, indentAttribute)+2 && !util.IsBlank(line) {
			item.Offset = indent
		}
	}
	return p.BlockParser.Continue(node, reader, pc)
}

// quoteParser leaves a line that starts with a comparison, such as ">5" or ">=", as text.
type quoteParser struct{ parser.BlockParser }

func (p quoteParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	if line = util.TrimLeftSpace(line); len(line) > 1 && oneOf(rune(line[1]), "=0123456789") {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// fenceParser notes where a code block's closing fence ends.
type fenceParser struct{ parser.BlockParser }

func (p fenceParser) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	_, segment := reader.PeekLine()
	state := p.BlockParser.Continue(node, reader, pc)
	if state&parser.Continue == 0 {
		node.SetAttribute(endAttribute, segment.TrimRightSpace(reader.Source()).Stop)
	}
	return state
}

// proseNode is a finished paragraph. It is raw, or goldmark would search it for spans too.
type proseNode struct{ ast.BaseBlock }

var kindProse = ast.NewNodeKind("Prose")

func (*proseNode) Kind() ast.NodeKind { return kindProse }
func (*proseNode) Dump([]byte, int)   {}
func (*proseNode) IsRaw() bool        { return true }
func (n *proseNode) Pos() int         { return n.Lines().At(0).Start }

// proseParser leaves a proseNode in each paragraph's place.
type proseParser struct{ parser.BlockParser }

func (p proseParser) Close(node ast.Node, reader text.Reader, pc parser.Context) {
	p.BlockParser.Close(node, reader, pc)
	prose := &proseNode{}
	prose.SetLines(node.Lines())
	node.Parent().ReplaceChild(node.Parent(), node, prose)
}

// lineNode is a block of one line that goldmark does not know.
type lineNode struct {
	ast.BaseBlock
	kind leafKind
}

var kindLine = ast.NewNodeKind("Line")

func (*lineNode) Kind() ast.NodeKind { return kindLine }
func (*lineNode) Dump([]byte, int)   {}

// lineParser finds small text, link definitions, rows of equals signs, and the line that carries a
// list item over a cut.
type lineParser struct{}

func (lineParser) Open(_ ast.Node, reader text.Reader, _ parser.Context) (ast.Node, parser.State) {
	raw, _ := reader.PeekLine()
	line := trimBlank(util.BytesToReadOnlyString(raw))
	var kind leafKind
	switch {
	case len(line) > len(smallMarker) && line[:len(smallMarker)] == smallMarker:
		kind = smallLeaf
	case strings.HasPrefix(line, "===") && runLength(line) == len(line):
		kind = textLeaf
	case line == guard:
		kind = carryLeaf
	case strings.HasPrefix(line, "[") && definitionLine.MatchString(line):
		kind = definitionLeaf
	default:
		return nil, parser.NoChildren
	}
	reader.AdvanceToEOL()
	return &lineNode{kind: kind}, parser.NoChildren
}

func (lineParser) Trigger() []byte { return []byte{'-', '=', '[', guard[0]} }

func (lineParser) Continue(ast.Node, text.Reader, parser.Context) parser.State { return parser.Close }
func (lineParser) Close(ast.Node, text.Reader, parser.Context)                 {}
func (lineParser) CanInterruptParagraph() bool                                 { return true }
func (lineParser) CanAcceptIndentedLine() bool                                 { return false }
