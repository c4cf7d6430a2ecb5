package openclaw

import (
	"strconv"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// node is a value of openclaw.json that remembers what became of it, so that nothing is left out unsaid.
// A nil node is a value that is absent.
type node struct {
	path     toml.Key
	value    any
	children map[string]*node // nil until the importer looks inside
	taken    bool
	remark   string // why it is left out, unless it is taken after all
	warning  string // what to check about how it was imported
}

// at returns the node at a path below this one.
func (n *node) at(names ...string) *node {
	for _, name := range names {
		if n == nil {
			break
		}
		n = n.child(name, tomldoc.Get(n.value, name))
	}
	return n
}

func (n *node) child(name string, value any) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	if value != nil && n.children[name] == nil {
		n.children[name] = &node{path: tomldoc.Join(n.path, name), value: value}
	}
	return n.children[name]
}

// items returns an array's items, or an object's values by name.
func (n *node) items() (items []*node) {
	list, _ := n.peek().([]any)
	for i, value := range list {
		items = append(items, n.child(strconv.Itoa(i), value))
	}
	for _, name := range tomldoc.Names(tomldoc.TableAt(n.peek())) {
		items = append(items, n.at(name))
	}
	return items
}

func (n *node) name() string { return n.path[len(n.path)-1] }

// peek returns the value without counting it as imported.
func (n *node) peek() any {
	if n == nil {
		return nil
	}
	return n.value
}

// take returns the value, which is thereby imported with all that it holds.
func (n *node) take() any {
	if n != nil {
		n.taken = true
	}
	return n.peek()
}

// text takes the value if it is a string.
func (n *node) text() string {
	text, isText := n.peek().(string)
	if isText {
		n.take()
	}
	return text
}

func (n *node) note(remark string) {
	if n != nil {
		n.remark = remark
	}
}

func (n *node) warn(warning string) { n.warning = warning }

// report adds the outermost values below the node that were not taken, and the warnings.
func (n *node) report(result *Result) {
	for _, child := range n.items() {
		note := Note{Key: child.path.String(), Reason: child.remark}
		if child.warning != "" {
			result.Check = append(result.Check, Note{Key: note.Key, Reason: child.warning})
		}
		switch {
		case child.taken:
		case child.remark != "":
			result.LeftOut = append(result.LeftOut, note)
		case child.children != nil && len(child.items()) > 0:
			child.report(result)
		case tomldoc.Format(child.value) != "{}":
			result.LeftOut = append(result.LeftOut, Note{Key: note.Key, Reason: "it has no counterpart"})
		}
	}
}
