package tomldoc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Table is a decoded table.
type Table = map[string]any

// Join returns a new path: the given one, then names.
func Join(path toml.Key, names ...string) toml.Key { return slices.Concat(path, names) }

// Split returns the path that a dotted name without quotes stands for.
func Split(dotted string) toml.Key { return strings.Split(dotted, ".") }

// Names returns a table's keys in order, so that nothing depends on the order of a map.
func Names[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }

// Get returns the value at a path, or nil.
func Get(value any, path ...string) any {
	for _, name := range path {
		table, _ := value.(Table)
		value = table[name]
	}
	return value
}

// TableAt returns the table at a path, or nil.
func TableAt(value any, path ...string) Table {
	table, _ := Get(value, path...).(Table)
	return table
}

// Set stores a value at a path, and makes tables on the way where there are none.
func Set(table Table, path toml.Key, value any) {
	last := len(path) - 1
	for _, name := range path[:last] {
		if TableAt(table, name) == nil {
			table[name] = Table{}
		}
		table = TableAt(table, name)
	}
	table[path[last]] = value
}

// List returns the values of an array, whether it was written inline or as [[headers]].
func List(value any) (list []any, ok bool) {
	tables, ok := value.([]Table)
	if !ok {
		list, ok = value.([]any)
	}
	for _, table := range tables {
		list = append(list, table)
	}
	return list, ok
}

// Format writes a value as TOML, on one line.
func Format(value any) string {
	var items []string
	if list, ok := List(value); ok {
		for _, item := range list {
			items = append(items, Format(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	if table, ok := value.(Table); ok {
		for _, name := range Names(table) {
			items = append(items, " "+toml.Key{name}.String()+" = "+Format(table[name]))
		}
		if len(items) == 0 {
			return "{}"
		}
		return "{" + strings.Join(items, ",") + " }"
	}
	line, err := toml.Marshal(Table{"v": value})
	if err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(line), "v = "))
}
