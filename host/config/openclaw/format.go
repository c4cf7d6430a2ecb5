package openclaw

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// format writes a config as a person would: a header for each agent, channel, account and chat,
// and under it dotted keys in the order of the reference.
func format(config tomldoc.Table) string {
	var out strings.Builder
	out.WriteString("# Imported from an OpenClaw config.\n")
	for _, name := range tomldoc.Names(config) {
		section(&out, toml.Key{name}, tomldoc.TableAt(config, name), name != "log")
	}
	return out.String()
}

// section writes a table. A collection has no header, as it holds nothing but tables.
func section(out *strings.Builder, path toml.Key, table tomldoc.Table, collection bool) {
	var pairs []pair
	var subtables []string
	for _, name := range tomldoc.Names(table) {
		if collection || name == "accounts" || name == "chats" {
			subtables = append(subtables, name)
		} else {
			pairs = flatten(pairs, toml.Key{name}, table[name])
		}
	}
	if !collection {
		out.WriteString("\n[" + path.String() + "]\n")
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return a.rank() - b.rank() })
	for _, p := range pairs {
		out.WriteString(p.key + " = " + tomldoc.Format(p.value) + "\n")
	}
	for _, name := range subtables {
		inner := tomldoc.Join(path, name)
		section(out, inner, tomldoc.TableAt(table, name), !collection || inner.String() == "agents.entries")
	}
}

type pair struct {
	key   string
	value any
}

// rank puts a plugin's own keys first.
func (p pair) rank() int { return slices.Index(keys.All, keys.Named(p.key)) }

func flatten(pairs []pair, key toml.Key, value any) []pair {
	table := tomldoc.TableAt(value)
	if table == nil || table["file"] != nil || keys.Named(key.String()) != nil {
		return append(pairs, pair{key.String(), value})
	}
	for _, name := range tomldoc.Names(table) {
		pairs = flatten(pairs, tomldoc.Join(key, name), table[name])
	}
	return pairs
}
