package oldkeys

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// Change is what became of one old key.
type Change struct {
	Key    toml.Key
	Line   int    // where it was written, if it came from a file
	Plugin string // the plugin of its channel; empty for a key of no channel
	// Flat says that a third party's plugin may go on using the key, though it is deprecated.
	Flat  bool
	Moves []Move
}

// Move is what became of an old key's value or, where the new table already existed, of one field.
type Move struct {
	From, To  toml.Key
	Value     any
	Converted bool // Value is written differently from the old one
	// Dropped says that To was already set, by a new key or by an old one that takes precedence.
	Dropped bool
}

// String says what was moved and what was dropped.
func (c Change) String() string {
	if len(c.Moves) == 0 {
		return fmt.Sprintf("dropped %s, which is empty", c.Key)
	}
	var parts []string
	for _, move := range c.Moves {
		if move.Dropped {
			parts = append(parts, fmt.Sprintf("dropped %s, as %s is set", move.From, move.To))
		} else {
			parts = append(parts, fmt.Sprintf("moved %s to %s", move.From, move.Target()))
		}
	}
	return strings.Join(parts, "; ")
}

// Target gives the new key, with its value if that has changed.
func (m Move) Target() string {
	if m.Converted {
		return m.To.String() + " = " + tomldoc.Format(m.Value)
	}
	return m.To.String()
}

// Migrate rewrites every old key of a decoded config in place, and says what it did. A value that
// was wrong under the old key is moved as it is, to be reported under the new one.
func Migrate(config map[string]any) []Change {
	m := migration{root: config}
	m.tenant(nil)
	for _, name := range tomldoc.Names(tomldoc.TableAt(config, "tenants")) {
		m.tenant(toml.Key{"tenants", name})
	}
	return m.changes
}

type migration struct {
	root    tomldoc.Table
	changes []Change
}

func (m *migration) namesAt(path toml.Key) []string {
	return tomldoc.Names(tomldoc.TableAt(m.root, path...))
}

func (m *migration) tenant(path toml.Key) {
	m.agents(tomldoc.Join(path, "agents"))
	for _, id := range m.namesAt(tomldoc.Join(path, "channels")) {
		channel := tomldoc.Join(path, "channels", id)
		plugin, named := tomldoc.TableAt(m.root, channel...)["plugin"].(string)
		if !named {
			plugin = id
		}
		m.channel(channel, plugin)
		for _, name := range m.namesAt(tomldoc.Join(channel, "accounts")) {
			m.channel(tomldoc.Join(channel, "accounts", name), plugin)
		}
	}
}

// channel migrates the table of a channel or of an account.
func (m *migration) channel(path toml.Key, plugin string) {
	table := tomldoc.TableAt(m.root, path...)
	var matches []rule
	old := map[string]any{}
	for _, r := range rules {
		value := tomldoc.Get(table, tomldoc.Split(r.from)...)
		covered := slices.ContainsFunc(matches, func(earlier rule) bool { return earlier.from == r.from && earlier.to == r.to })
		if r.applies(plugin, value) && !covered {
			matches = append(matches, r)
			old[r.from] = value
		}
	}
	// All go before any arrives, as "streaming" is both an old key and the table of the new ones.
	for from := range old {
		key := tomldoc.Split(from)
		delete(tomldoc.TableAt(table, key[:len(key)-1]...), key[len(key)-1])
	}
	changeOf := map[string]int{}
	for _, r := range matches {
		move := Move{From: tomldoc.Join(path, tomldoc.Split(r.from)...), To: tomldoc.Join(path, tomldoc.Split(r.to)...)}
		move.Value, move.Converted = r.convert(old[r.from])
		if _, seen := changeOf[r.from]; !seen {
			changeOf[r.from] = len(m.changes)
			m.changes = append(m.changes, Change{Key: move.From, Plugin: plugin, Flat: r.flat})
		}
		change := &m.changes[changeOf[r.from]]
		change.Moves = append(change.Moves, m.place(move)...)
	}
}

// agents migrates agents.list, provided that each of its entries has an id of its own.
func (m *migration) agents(path toml.Key) {
	agents := tomldoc.TableAt(m.root, path...)
	list, isList := tomldoc.List(agents["list"])
	if !isList {
		return
	}
	change := Change{Key: tomldoc.Join(path, "list")}
	entries := tomldoc.Join(path, "entries")
	var moves []Move
	taken := map[string]bool{"": true}
	for i, entry := range list {
		id, _ := tomldoc.Get(entry, "id").(string)
		if taken[id] {
			return
		}
		taken[id] = true
		fields := maps.Clone(tomldoc.TableAt(entry))
		delete(fields, "id")
		moves = append(moves, Move{From: tomldoc.Join(change.Key, strconv.Itoa(i)), To: tomldoc.Join(entries, id), Value: fields})
	}
	if len(list) == 0 {
		moves = []Move{{From: change.Key, To: entries, Value: tomldoc.Table{}, Converted: true}}
	}
	delete(agents, "list")
	for _, move := range moves {
		change.Moves = append(change.Moves, m.place(move)...)
	}
	m.changes = append(m.changes, change)
}

// place stores a value unless its new key is set. A table joins an existing one field by field.
func (m *migration) place(move Move) []Move {
	if m.free(move.To) {
		tomldoc.Set(m.root, move.To, move.Value)
		return []Move{move}
	}
	fields := tomldoc.TableAt(move.Value)
	if fields == nil || tomldoc.TableAt(m.root, move.To...) == nil {
		move.Dropped = true
		return []Move{move}
	}
	var moves []Move
	for _, name := range tomldoc.Names(fields) {
		moves = append(moves, m.place(Move{From: tomldoc.Join(move.From, name), To: tomldoc.Join(move.To, name), Value: fields[name]})...)
	}
	return moves
}

// free reports whether a path has no value, and only tables on the way to it.
func (m *migration) free(path toml.Key) bool {
	table := m.root
	for _, name := range path {
		if table[name] == nil {
			return true
		}
		if table = tomldoc.TableAt(table, name); table == nil {
			return false
		}
	}
	return false
}
