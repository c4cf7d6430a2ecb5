package oldkeys_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	strict "github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/oldkeys"
)

type table = tomldoc.Table

// anyOf is a value that is drawn from several.
type anyOf []any

var (
	sizes = table{"minChars": anyOf{int64(1), int64(2)}, "maxChars": anyOf{int64(3), int64(4)}}
	flag  = anyOf{true, false}

	accountTemplate = table{
		"botToken":               "${TOKEN} # not a comment",
		"allowFrom":              []any{int64(1), "a]b"},
		"chunkMode":              anyOf{"length", "${CHUNKS}"},
		"blockStreaming":         anyOf{true, "on", "off"},
		"blockStreamingCoalesce": sizes,
		"draftChunk":             sizes,
		"streamMode":             anyOf{"off", "append", "status_final"},
		"nativeStreaming":        flag,
		"streaming": anyOf{true, false, "block", table{}, table{
			"mode": "progress", "chunkMode": "newline", "nativeTransport": flag, "c2cStreamApi": flag,
			"block": table{"enabled": flag, "coalesce": sizes}, "preview": table{"chunk": sizes},
		}},
	}
	agentTemplate = table{"model": anyOf{"m", "n"}, "humanDelay": table{"mode": "custom", "minMs": int64(1)}}
)

// draw makes a value from a template, with some of each table's keys.
func draw(t *rapid.T, template any) any {
	switch template := template.(type) {
	case anyOf:
		return draw(t, rapid.SampledFrom(template).Draw(t, "value"))
	case table:
		drawn := table{}
		for _, name := range tomldoc.Names(template) {
			if rapid.Bool().Draw(t, name) {
				drawn[name] = draw(t, template[name])
			}
		}
		return drawn
	default:
		return template
	}
}

func drawConfig(t *rapid.T) table {
	channel := table{"accounts": table{"my work": accountTemplate}}
	maps.Copy(channel, accountTemplate)
	config := table{"channels": draw(t, table{"telegram": channel, "slack": channel, "qqbot": channel})}
	agents := draw(t, table{"entries": table{"a": agentTemplate}}).(table)
	if rapid.Bool().Draw(t, "list") {
		list := []table{}
		for _, id := range []string{"a", "b.c"}[:rapid.IntRange(0, 2).Draw(t, "agents")] {
			agent := draw(t, agentTemplate).(table)
			agent["id"] = id
			list = append(list, agent)
		}
		agents["list"] = list
	}
	config["agents"] = agents
	if rapid.Bool().Draw(t, "tenant") {
		return table{"tenants": table{"acme": config}}
	}
	return config
}

// writer writes a config in a random mix of TOML's styles.
type writer struct {
	t         *rapid.T
	comments  []string
	outerLast bool // a table's header comes after those of the tables inside it
	multiline bool // inline tables may span lines, as TOML 1.1 allows
}

func (w *writer) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(w.t, "style") }

func (w *writer) endOfLine() string {
	if w.pick("bare", "comment") == "bare" {
		return "\n"
	}
	comment := fmt.Sprintf(`# <%d> a = { "b", ] 注`, len(w.comments))
	w.comments = append(w.comments, comment)
	return w.pick(" ", "\n") + comment + "\n"
}

func (w *writer) key(path toml.Key) string {
	parts := make([]string, len(path))
	for i, name := range path {
		parts[i] = w.pick(toml.Key{name}.String(), "'"+name+"'")
	}
	return strings.Join(parts, w.pick(".", " . "))
}

// section writes the pairs of the table at path, and returns apart the sections of its subtables.
func (w *writer) section(path toml.Key, values table) (own string, later []string) {
	for _, pair := range w.pairs(path, nil, values, &later) {
		own += w.pick("", "  ") + pair + w.endOfLine()
	}
	return own, later
}

// pairs writes a table's keys after a dotted prefix. Subtables may go to later, unless it is nil.
func (w *writer) pairs(path, prefix toml.Key, values table, later *[]string) (pairs []string) {
	for _, name := range rapid.Permutation(tomldoc.Names(values)).Draw(w.t, "order") {
		key := tomldoc.Join(prefix, name)
		whole := tomldoc.Join(path, key...)
		inner, isTable := values[name].(table)
		list, _ := values[name].([]table)
		switch style := w.pick("header", "dotted", "inline"); {
		case style == "header" && later != nil && isTable:
			own, sections := w.section(whole, inner)
			*later = append(*later, sections...)
			if own != "" || len(sections) == 0 || w.pick("implicit", "explicit") == "explicit" {
				*later = append(*later, "["+w.key(whole)+"]"+w.endOfLine()+own)
			}
		case style == "header" && later != nil && len(list) > 0:
			var text string
			for _, element := range list {
				own, sections := w.section(whole, element)
				text += "[[ " + w.key(whole) + " ]]" + w.endOfLine() + own + strings.Join(sections, "")
			}
			*later = append(*later, text)
		case style == "dotted" && len(inner) > 0:
			pairs = append(pairs, w.pairs(path, key, inner, later)...)
		default:
			pairs = append(pairs, w.key(key)+w.pick(" = ", "=")+w.value(values[name]))
		}
	}
	return pairs
}

func (w *writer) value(value any) string {
	if list, isList := tomldoc.List(value); isList {
		text := "[" + w.endOfLine()
		for _, item := range list {
			text += w.value(item) + "," + w.endOfLine()
		}
		return text + "]"
	}
	values, isTable := value.(table)
	if !isTable {
		return tomldoc.Format(value)
	}
	pairs := w.pairs(nil, nil, values, nil)
	if !w.multiline {
		return "{" + strings.Join(pairs, w.pick(",", ", ")) + "}"
	}
	text := "{" + w.endOfLine()
	for _, pair := range pairs {
		text += pair + "," + w.endOfLine()
	}
	return text + "}"
}

func (w *writer) file(config table) string {
	own, sections := w.section(nil, config)
	if !w.outerLast {
		slices.Reverse(sections)
	}
	text := strings.TrimSuffix(own+strings.Join(sections, ""), w.pick("", "\n"))
	return w.pick("", tomldoc.BOM) + strings.ReplaceAll(text, "\n", w.pick("\n", "\r\n"))
}

func TestRewriteGivesTheMigratedConfigAndKeepsEveryComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := drawConfig(t)
		w := &writer{t: t, outerLast: rapid.Bool().Draw(t, "outerLast"), multiline: rapid.Bool().Draw(t, "multiline")}
		source := w.file(config)
		rewritten, changes, err := oldkeys.Rewrite([]byte(source))
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		text := string(rewritten)
		fail := func(why string) { t.Fatalf("%s:\n%s\n--- became ---\n%s", why, source, text) }

		var got table
		if _, err := toml.Decode(text, &got); err != nil {
			fail(err.Error())
		}
		if len(oldkeys.Migrate(config)) != len(changes) || tomldoc.Format(got) != tomldoc.Format(config) {
			fail("it is not the migrated config")
		}
		// Parsers differ on a dotted key that adds to a table which only an earlier, deeper header implied.
		if !w.outerLast && isStrict(source) && !isStrict(text) {
			fail("another parser refuses it")
		}
		for _, comment := range w.comments {
			if strings.Count(text, comment) != 1 {
				fail("lost or doubled " + comment)
			}
		}
		if strings.HasPrefix(text, tomldoc.BOM) != strings.HasPrefix(source, tomldoc.BOM) ||
			strings.Contains(source, "\r") && strings.Count(text, "\r\n") != strings.Count(text, "\n") {
			fail("the BOM or the line ends changed")
		}
		if again, changes, _ := oldkeys.Rewrite(rewritten); string(again) != text || changes != nil {
			fail("a second rewrite changed it")
		}
	})
}

func isStrict(text string) bool {
	return strict.Unmarshal([]byte(strings.TrimPrefix(text, tomldoc.BOM)), &table{}) == nil
}
