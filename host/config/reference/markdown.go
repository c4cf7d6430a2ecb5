// Package reference generates the config's reference tables and its JSON Schema from the keys.
package reference

//go:generate go test -run TestTheGeneratedFilesAreCurrent -update

import (
	"fmt"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// Markdown returns a table for each topic of the host's keys, and then one for each plugin's own.
func Markdown(plugins []*manifest.Manifest) string {
	var out strings.Builder
	for _, topic := range keys.Topics {
		table(&out, topic.Title, topic.Keys)
	}
	for _, m := range plugins {
		table(&out, fmt.Sprintf("%s: `channels.%s`", m.Title, m.Name), keys.Of(m))
		if facts := pluginFacts(m); len(facts) > 0 {
			out.WriteString("\n" + strings.Join(facts, "\n") + "\n")
		}
	}
	return out.String()
}

func table(out *strings.Builder, title string, rows []*keys.Key) {
	fmt.Fprintf(out, "\n### %s\n\n| Key | Where | Values | Default | Meaning |\n|---|---|---|---|---|\n", title)
	for _, key := range rows {
		doc := strings.NewReplacer("|", `\|`, "\n", " ").Replace(key.Doc)
		fmt.Fprintf(out, "| `%s` | %s | %s | %s | %s |\n", key.Name, where(key.Levels), values(key), defaultText(key), doc)
	}
}

func where(levels keys.Level) string {
	var names []string
	for level := keys.Top; level <= keys.Chat; level <<= 1 {
		if levels&level != 0 && level != keys.Plugin {
			names = append(names, level.Name())
		}
	}
	return strings.Join(names, ", ")
}

func values(key *keys.Key) string {
	if len(key.Choices) > 0 {
		return "`" + strings.Join(key.Choices, "`, `") + "`"
	}
	return string(key.Type)
}

func defaultText(key *keys.Key) string {
	switch {
	case key.DefaultFrom != "":
		return "as `" + key.DefaultFrom + "`"
	case key.Default != nil:
		return "`" + tomldoc.Format(written(key.Default)) + "`"
	case key.Required:
		return "required"
	default:
		return ""
	}
}

// written returns a default as a config would write it.
func written(value any) any {
	if duration, ok := value.(time.Duration); ok {
		return fmt.Sprintf("%gm", duration.Minutes())
	}
	return value
}

// pluginFacts lists a plugin's variables, and its defaults for the host's keys.
func pluginFacts(m *manifest.Manifest) (facts []string) {
	for _, name := range tomldoc.Names(m.Settings) {
		if variable := m.Settings[name].Env; variable != "" {
			facts = append(facts, fmt.Sprintf("- Without a config file, `%s` gives `%s`.", variable, name))
		}
	}
	for _, key := range keys.All {
		if value := tomldoc.Get(m.Defaults, tomldoc.Split(key.Name)...); value != nil {
			facts = append(facts, fmt.Sprintf("- `%s` defaults to `%s`.", key.Name, tomldoc.Format(value)))
		}
	}
	return facts
}
