package oldkeys

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// edits says what becomes of each node of a document.
//
// TOML lets a table be defined in one place only. So a new key goes in its home: the deepest
// header or inline table that contains it. If that is where the old key stood, it takes its place.
type edits struct {
	doc   *tomldoc.Document
	old   map[string]bool          // the old keys
	moves map[string][]Move        // by where they come from
	homes map[string]*tomldoc.Node // by their paths in the result

	renamed  map[*tomldoc.Node]toml.Key // headers of old tables that stay, under a new name
	replaced map[*tomldoc.Node][]string // old pairs and headers, and the pairs that take their place
	added    map[*tomldoc.Node][]string // pairs for the end of a home
	carried  map[int]bool               // the starts of comments that have moved with a pair
}

func planEdits(doc *tomldoc.Document, changes []Change) *edits {
	e := &edits{
		doc: doc, old: map[string]bool{}, moves: map[string][]Move{}, homes: map[string]*tomldoc.Node{},
		renamed: map[*tomldoc.Node]toml.Key{}, replaced: map[*tomldoc.Node][]string{}, added: map[*tomldoc.Node][]string{},
		carried: map[int]bool{},
	}
	for _, change := range changes {
		e.old[change.Key.String()] = true
		for _, move := range change.Moves {
			if !move.Dropped {
				e.moves[move.From.String()] = append(e.moves[move.From.String()], move)
			}
		}
	}
	var old []*tomldoc.Node
	for _, section := range doc.Sections {
		old = e.survey(section, old)
	}
	for _, node := range old {
		if node.Kind == tomldoc.Pair {
			e.vacate(node)
		} else {
			e.section(node)
		}
	}
	return e
}

// survey records the homes in a node, and appends the outermost nodes of old keys to old.
func (e *edits) survey(node *tomldoc.Node, old []*tomldoc.Node) []*tomldoc.Node {
	for end := range node.Path {
		if e.old[node.Path[:end+1].String()] {
			return append(old, node)
		}
	}
	if node.Kind == tomldoc.Section || node.Inline {
		e.homes[node.Path.String()] = node
		for _, child := range node.Children {
			old = e.survey(child, old)
		}
	}
	return old
}

// home returns the home of a new key, and the key as it is written there.
func (e *edits) home(path toml.Key) (*tomldoc.Node, toml.Key) {
	depth := len(path) - 1
	for e.homes[path[:depth].String()] == nil {
		depth--
	}
	return e.homes[path[:depth].String()], path[depth:]
}

// destinations returns the moves of what is at a path, which may be part of a table that moves whole.
func (e *edits) destinations(path toml.Key) (found []Move) {
	for depth := range path {
		rest := path[depth+1:]
		for _, move := range e.moves[path[:depth+1].String()] {
			if move.Value = tomldoc.Get(move.Value, rest...); move.Value != nil {
				move.To = tomldoc.Join(move.To, rest...)
				found = append(found, move)
			}
		}
	}
	return found
}

// section renames the header of an old table that can stay one: its home is a header, and an earlier
// one, whose dotted keys therefore cannot define the same table again. Any other it removes.
func (e *edits) section(section *tomldoc.Node) {
	for _, move := range e.destinations(section.Path) {
		if home, _ := e.home(move.To); !home.Inline && home.Start <= section.Start {
			e.renamed[section] = move.To
			e.homes[move.To.String()] = section
		}
	}
	if e.renamed[section] == nil {
		e.replaced[section] = nil
		e.moveIfEmpty(section, section)
	}
	for _, pair := range section.Children {
		e.vacate(pair)
	}
}

// vacate moves all that an old pair holds.
func (e *edits) vacate(pair *tomldoc.Node) {
	e.replaced[pair] = nil
	e.relocate(pair, pair)
}

// relocate moves a node within the old pair slot: whole if it can, and otherwise part by part.
func (e *edits) relocate(node, slot *tomldoc.Node) {
	moves := e.destinations(node.Path)
	if node.Kind == tomldoc.Element {
		e.moveIfEmpty(node, slot)
	}
	if node.Kind == tomldoc.Element || len(moves) == 0 {
		for _, child := range node.Children {
			e.relocate(child, slot)
		}
		return
	}
	for _, move := range moves {
		value := tomldoc.Format(move.Value)
		if !move.Converted {
			value = e.doc.Text[node.ValueStart:node.End]
			e.takeComments(node.Span)
		}
		e.write(move.To, e.doc.Text[node.KeyEnd:node.ValueStart]+value, slot)
	}
}

// moveIfEmpty keeps a table that has no pair to imply it in its new place.
func (e *edits) moveIfEmpty(table, slot *tomldoc.Node) {
	for _, move := range e.destinations(table.Path) {
		if len(tomldoc.TableAt(move.Value)) == 0 {
			e.write(move.To, " = {}", slot)
		}
	}
}

// write puts a new key in its home. If it leaves its line, the comment of that line goes with it.
func (e *edits) write(path toml.Key, assignment string, slot *tomldoc.Node) {
	home, key := e.home(path)
	pair := key.String() + assignment
	if home == slot.Parent {
		e.replaced[slot] = append(e.replaced[slot], pair)
		return
	}
	if !home.Inline && slot.Kind == tomldoc.Pair && !slot.Parent.Inline {
		rest := e.restOfLine(slot.End)
		if len(e.takeComments(rest)) > 0 {
			pair += e.doc.Text[rest.Start:rest.End]
		}
	}
	e.added[home] = append(e.added[home], pair)
}

// takeComments returns the comments in a span that have not been taken before.
func (e *edits) takeComments(span tomldoc.Span) (taken []string) {
	first, _ := slices.BinarySearchFunc(e.doc.Comments, span.Start, func(c tomldoc.Span, start int) int { return c.Start - start })
	for _, comment := range e.doc.Comments[first:] {
		if comment.Start >= span.End {
			break
		}
		if !e.carried[comment.Start] {
			e.carried[comment.Start] = true
			taken = append(taken, e.doc.Text[comment.Start:comment.End])
		}
	}
	return taken
}

// restOfLine returns the span from an offset up to the end of its line.
func (e *edits) restOfLine(offset int) tomldoc.Span {
	length := strings.IndexAny(e.doc.Text[offset:], "\r\n")
	if length < 0 {
		length = len(e.doc.Text) - offset
	}
	return tomldoc.Span{Start: offset, End: offset + length}
}
