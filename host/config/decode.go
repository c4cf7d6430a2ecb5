package config

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/config/oldkeys"
)

var (
	topShape      = keys.ShapeOf(keys.Top)
	tenantShape   = keys.ShapeOf(keys.Tenant)
	defaultsShape = keys.ShapeOf(keys.AgentDefaults)
	agentShape    = keys.ShapeOf(keys.Agent)
	pluginShape   = keys.ShapeOf(keys.Plugin)
	chatShape     = keys.ShapeOf(keys.Chat)
)

// decoder checks a document's tables against the keys, and collects what it finds on the way.
type decoder struct {
	opts Options
	doc  *tomldoc.Document
	file string
	dir  string // where relative paths start
	// dormant is set within a disabled table, whose variables and secret files need not exist.
	dormant bool
	// literal is set for a hosted tenant's config, which may read nothing of the daemon's machine.
	literal bool
	// movedLines gives the line of each old key by the new key that it became.
	movedLines map[string]int

	problems, warnings Problems
	files              []string
	secrets            []string // of the tenant that is being read
}

func (d *decoder) place(path toml.Key) Place {
	place := Place{File: d.file, Line: d.doc.Line(path), Key: path.String()}
	for end := len(path); end > 0 && d.movedLines != nil; end-- {
		if line, moved := d.movedLines[path[:end].String()]; moved {
			place.Line = line
			break
		}
	}
	return place
}

func (d *decoder) report(kind Kind, place Place, message, fix string) {
	d.record(Problem{Kind: kind, Place: place, Message: message, Fix: fix})
}

func (d *decoder) record(p Problem) {
	incomplete := p.Kind == Missing || p.Kind == Unavailable
	switch {
	case incomplete && d.dormant:
	case incomplete && d.opts.Offline:
		d.warn(p.Kind, p.Place, p.Message, p.Fix)
	default:
		d.problems = append(d.problems, p)
	}
}

func (d *decoder) warn(kind Kind, place Place, message, fix string) {
	d.warnings = append(d.warnings, Problem{Kind: kind, Place: place, Message: message, Fix: fix, Warning: true})
}

func (d *decoder) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(d.dir, path)
}

// tableAt returns the table at a path, if there is one, and reports anything else there.
func (d *decoder) tableAt(path toml.Key) tomldoc.Table {
	value := tomldoc.Get(d.doc.Values, path...)
	table, isTable := value.(tomldoc.Table)
	if value != nil && !isTable {
		d.report(Invalid, d.place(path), "must be a table, not "+typeOf(value), fmt.Sprintf("write its keys under [%s]", path))
	}
	return table
}

// tables yields the name and path of each table in the one at path, by name.
func (d *decoder) tables(path toml.Key) iter.Seq2[string, toml.Key] {
	return func(yield func(string, toml.Key) bool) {
		for _, name := range tomldoc.Names(d.tableAt(path)) {
			inner := tomldoc.Join(path, name)
			if d.tableAt(inner) != nil && !yield(name, inner) {
				return
			}
		}
	}
}

// A name appears in ids such as "telegram/work" and "telegram:12345", so it has no punctuation.
var validName = regexp.MustCompile(`^[\pL\pM\pN_-]+$`) // a count here would cost megabytes

func (d *decoder) checkName(path toml.Key) {
	if name := path[len(path)-1]; !validName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		d.report(Invalid, d.place(path), "is not a valid name", "use up to 64 letters, digits, hyphens and underscores")
	}
}

// layer decodes one level's table. The caller reads the subtables that it names.
func (d *decoder) layer(level keys.Level, shape *keys.Shape, path toml.Key, table tomldoc.Table, subtables ...string) *layer {
	decoded := &layer{level: level, path: path, entries: map[string]*entry{}}
	d.fill(decoded, shape, path, table, subtables)
	return decoded
}

func (d *decoder) fill(into *layer, shape *keys.Shape, path toml.Key, table tomldoc.Table, subtables []string) {
	for name, raw := range table {
		inner, child := tomldoc.Join(path, name), shape.Children[name]
		switch {
		case slices.Contains(subtables, name):
		case child == nil:
			known := append(tomldoc.Names(shape.Children), subtables...)
			d.report(Invalid, d.place(inner), "unknown key", suggestKey(name, known, into.level))
		case child.Key != nil:
			into.entries[child.Key.Name] = d.entry(child.Key, into.level, inner, raw)
		case tomldoc.TableAt(raw) == nil:
			fields := strings.Join(tomldoc.Names(child.Children), ", ")
			d.report(Invalid, d.place(inner), "must be a table, not "+typeOf(raw), "its keys are "+fields)
		default:
			d.fill(into, child, inner, tomldoc.TableAt(raw), nil)
		}
	}
}

// entry decodes one key. If that fails it has no value, so that the key is not also reported as missing.
func (d *decoder) entry(key *keys.Key, level keys.Level, path toml.Key, raw any) *entry {
	e := &entry{key: key, level: level, place: d.place(path)}
	value, err := d.value(key, key.Type, raw)
	if f, failed := errors.AsType[*fault](err); failed {
		d.record(Problem{Kind: f.kind, Place: e.place, Message: f.message, Fix: f.fix, Awaits: f.awaits})
		e.unresolved = tomldoc.Format(raw)
		return e
	}
	e.value = value
	return e
}

// migrate turns old keys into new ones, so that all else can be checked, and reports each of them.
func (l *loader) migrate() {
	moved := map[string]int{}
	for _, change := range oldkeys.Migrate(l.doc.Values) {
		var targets []string
		for _, move := range change.Moves {
			if move.Dropped {
				targets = append(targets, move.To.String()+" (which is set, and wins)")
				continue
			}
			targets = append(targets, move.Target())
			moved[move.To.String()] = l.doc.Line(move.From)
		}
		replacement := "it is empty"
		if targets != nil {
			replacement = "it is now " + strings.Join(targets, " and ")
		}
		const fix = `run "openclawd doctor --fix"`
		if plugin, installed := l.installed[change.Plugin]; change.Flat && installed && !plugin.Bundled {
			l.warn(Deprecated, l.place(change.Key), "this key is deprecated and will be removed: "+replacement, fix)
		} else {
			l.report(OldKey, l.place(change.Key), "this old key is no longer read: "+replacement, fix)
		}
	}
	if len(moved) > 0 {
		l.movedLines = moved
	}
}
