// Package tomldoc reads a TOML file as both its values and the places where they are written.
//
// BurntSushi/toml decodes the values but keeps positions to itself, so go-toml's parser supplies those.
package tomldoc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
	"github.com/pelletier/go-toml/v2/unstable"
)

// BOM is the byte order mark with which some editors start a file.
const BOM = "\uFEFF"

const (
	// MaxBytes is the largest config file, which has room for tens of thousands of tenants.
	MaxBytes = 32 << 20
	// MaxDepth is the deepest nesting of tables and arrays. The deepest key of a config is at 12.
	MaxDepth = 32
)

// Document is a parsed file.
type Document struct {
	Text     string // without a BOM
	Values   Table
	Sections []*Node // the part before any header, then each header
	Comments []Span

	lines lineTree
}

// Span is a range of bytes in a document's text.
type Span struct{ Start, End int }

// Node is one thing written in a document.
type Node struct {
	Kind Kind
	Path toml.Key // from the top of the file; a place in an array is its index, in decimal
	Span          // a header's brackets, or a pair's key and value

	KeyEnd, ValueStart int  // of a pair
	Inline             bool // a pair whose value is an inline table
	Parent             *Node
	Children           []*Node
}

// Kind is a kind of node.
type Kind int

// The kinds of node.
const (
	Section Kind = iota // a header with its pairs, or the pairs before any header
	Pair                // key = value
	Element             // an inline table in an array
)

// SyntaxError says why a text is not TOML.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads a document. Its error is a [*SyntaxError].
func Parse(source []byte) (*Document, error) {
	source = bytes.TrimPrefix(source, []byte(BOM))
	if !utf8.Valid(source) {
		return nil, &SyntaxError{Line: 1, Message: "the file is not in UTF-8, the only encoding of TOML"}
	}
	r := reader{doc: &Document{Text: string(source)}, line: 1, arrays: map[string]int{}}
	if err := r.read(source); err != nil {
		return nil, err
	}
	if _, err := toml.Decode(r.doc.Text, &r.doc.Values); err != nil {
		syntax := toml.ParseError{Message: err.Error()}
		errors.As(err, &syntax)
		return nil, &SyntaxError{Line: syntax.Position.Line, Message: syntax.Message}
	}
	return r.doc, nil
}

// Line returns the line on which a key, or else the nearest table around it, first appears.
func (d *Document) Line(path toml.Key) int {
	tree := &d.lines
	for _, name := range path {
		child, ok := tree.children[name]
		if !ok {
			break
		}
		tree = child
	}
	return tree.line
}

type lineTree struct {
	line     int
	children map[string]*lineTree
}

// add records a path, and reports whether it is new.
func (t *lineTree) add(path toml.Key, line int) (isNew bool) {
	for _, name := range path {
		if t.children == nil {
			t.children = map[string]*lineTree{}
		}
		if t.children[name] == nil {
			t.children[name] = &lineTree{line: line}
			isNew = true
		}
		t = t.children[name]
	}
	return isNew
}

// reader builds a document's nodes in one pass.
type reader struct {
	doc          *Document
	line, offset int            // the line of the furthest offset so far
	arrays       map[string]int // the length so far of each [[array]]
	refusal      *SyntaxError
}

func (r *reader) read(source []byte) error {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(source)
	section := &Node{}
	r.doc.Sections = []*Node{section}
	for r.refusal == nil && parser.NextExpression() {
		for n := parser.Expression(); n != nil; n = n.Next() {
			if n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
				section = r.header(n)
				r.doc.Sections = append(r.doc.Sections, section)
			} else {
				r.item(n, section, section.Path)
			}
		}
	}
	if r.refusal != nil {
		return r.refusal
	}
	if syntax, failed := errors.AsType[*unstable.ParserError](parser.Error()); failed {
		start, message := parser.Shape(parser.Range(syntax.Highlight)).Start, syntax.Message
		// The parser would name the character's first byte, as if it were Latin-1.
		if found, size := utf8.DecodeRune(source[start.Offset:]); size > 1 {
			message = fmt.Sprintf("%#U cannot stand here; pasted text often has no-break spaces and curly quotes", found)
		}
		return &SyntaxError{Line: start.Line, Message: message}
	}
	return nil
}

func (r *reader) header(n *unstable.Node) *Node {
	names, span := keyOf(n)
	brackets := 1
	if n.Kind == unstable.ArrayTable {
		brackets = 2
	}
	section := &Node{Kind: Section}
	section.Start = strings.LastIndexByte(r.doc.Text[:span.Start], '[') + 1 - brackets
	section.End = span.End + strings.IndexByte(r.doc.Text[span.End:], ']') + brackets
	if r.refuse(names, section.Start) {
		return section
	}
	for i, name := range names {
		section.Path = append(section.Path, name)
		array := section.Path.String()
		if n.Kind == unstable.ArrayTable && i == len(names)-1 {
			r.arrays[array]++
		}
		if length := r.arrays[array]; length > 0 {
			section.Path = append(section.Path, strconv.Itoa(length-1))
		}
	}
	r.doc.lines.add(section.Path, r.lineAt(section.Start))
	return section
}

// item reads a comment, a pair in the table at path, or an array's value at path.
func (r *reader) item(n *unstable.Node, parent *Node, path toml.Key) {
	switch n.Kind {
	case unstable.Comment:
		span := spanOf(n)
		span.End = span.Start + len(bytes.TrimRight(n.Data, "\r"))
		r.doc.Comments = append(r.doc.Comments, span)
		r.inside(n, parent, path) // the comments that follow it directly
	case unstable.KeyValue:
		names, key := keyOf(n)
		pair := &Node{Kind: Pair, Path: slices.Concat(path, names), Span: spanOf(n), KeyEnd: key.End}
		pair.ValueStart = pair.End - len(strings.TrimLeft(r.doc.Text[key.End:pair.End], " \t="))
		pair.Inline = n.Value().Kind == unstable.InlineTable
		r.adopt(parent, pair, n.Value())
	case unstable.InlineTable:
		r.adopt(parent, &Node{Kind: Element, Path: path, Span: spanOf(n)}, n)
	case unstable.Array:
		if !r.refuse(path, parent.Start) {
			r.inside(n, parent, path)
		}
	}
}

func (r *reader) adopt(parent, child *Node, value *unstable.Node) {
	if r.refuse(child.Path, child.Start) {
		return
	}
	child.Parent = parent
	parent.Children = append(parent.Children, child)
	// BurntSushi/toml would silently drop the second of "a.b = 1" and "a = 2".
	if line := r.lineAt(child.Start); !r.doc.lines.add(child.Path, line) {
		r.refusal = &SyntaxError{Line: line, Message: fmt.Sprintf("%s is already defined, on line %d", child.Path, r.doc.Line(child.Path))}
	}
	r.inside(value, child, child.Path)
}

func (r *reader) inside(value *unstable.Node, parent *Node, path toml.Key) {
	index := 0
	for n := value.Child(); n != nil; n = n.Next() {
		if value.Kind == unstable.Array && n.Kind != unstable.Comment {
			r.item(n, parent, Join(path, strconv.Itoa(index)))
			index++
		} else {
			r.item(n, parent, path)
		}
	}
}

// refuse ends the reading if a path is too deep, and reports whether the reading has ended.
func (r *reader) refuse(path toml.Key, offset int) bool {
	if len(path) > MaxDepth && r.refusal == nil {
		r.refusal = &SyntaxError{Line: r.lineAt(offset), Message: fmt.Sprintf("nested more than %d deep", MaxDepth)}
	}
	return r.refusal != nil
}

func (r *reader) lineAt(offset int) int {
	if offset > r.offset {
		r.line += strings.Count(r.doc.Text[r.offset:offset], "\n")
		r.offset = offset
	}
	return r.line
}

func keyOf(n *unstable.Node) (names toml.Key, span Span) {
	for parts := n.Key(); parts.Next(); {
		part := parts.Node()
		if names == nil {
			span = spanOf(part)
		}
		span.End = spanOf(part).End
		names = append(names, string(part.Data))
	}
	return names, span
}

func spanOf(n *unstable.Node) Span {
	return Span{Start: int(n.Raw.Offset), End: int(n.Raw.Offset + n.Raw.Length)}
}
