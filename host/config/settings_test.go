package config_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/turn"
)

const edits = "[channels.edits]\nbotToken = 'first-secret'\n"

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestAnEmptyChannelHasTheBuiltInSettingsAndIsClosed(t *testing.T) {
	a := account(t, edits)
	same(t, "settings", a.Settings("1", ""), turn.DefaultSettings())
	same(t, "access", a.Access("1"), config.Access{DMPolicy: "pairing", GroupPolicy: "allowlist", RequireMention: true})
	same(t, "values", a.Values, map[string]string{"botToken": "first-secret", "apiRoot": "https://api.example.com", "inbound": "polling"})
}

func TestTheNearestLevelWinsFieldByField(t *testing.T) {
	a := account(t, `
[agents.defaults]
blockStreamingCoalesce = { minChars = 1, maxChars = 3000, idleMs = 5 }
humanDelay = { mode = "custom", minMs = 10, maxMs = 20 }
[agents.entries.main]
baseUrl = "http://localhost/v1"
humanDelay.maxMs = 30
[channels.tuned]
botToken = "first-secret"
textChunkLimit = 3500
replyToMode = "all"
allowFrom = [1, "two"]
streaming.block.coalesce.idleMs = 6
chats.7 = { textChunkLimit = 3100, maxLinesPerMessage = 2, requireMention = false }
[channels.tuned.accounts.work]
textChunkLimit = 3200
chats.7.maxLinesPerMessage = 3
`)
	s := a.Settings("1", "")
	same(t, "coalesce", s.Blocks.Coalesce, turn.Coalesce{MinChars: 1500, MaxChars: 3000, Idle: 6 * time.Millisecond})
	same(t, "delay", []time.Duration{s.Blocks.MinDelay, s.Blocks.MaxDelay}, []time.Duration{10 * time.Millisecond, 30 * time.Millisecond})
	same(t, "other chats", []any{s.TextChunkLimit, s.MaxLinesPerMessage, s.ReplyToMode}, []any{3200, 17, turn.ReplyToAll})
	s = a.Settings("7", "")
	same(t, "chat 7", []int{s.TextChunkLimit, s.MaxLinesPerMessage}, []int{3100, 3})
	same(t, "access", a.Access("7"),
		config.Access{DMPolicy: "pairing", GroupPolicy: "allowlist", AllowFrom: []string{"1", "two"}, Listed: true})
}

func TestToolSettingsServeBothTables(t *testing.T) {
	a := account(t, edits+`
streaming.preview = { toolProgress = false, commandText = "raw" }
streaming.progress.toolProgress = true
chats.7.streaming.preview.toolProgress = false`)
	for _, test := range []struct {
		chat string
		mode turn.Mode
		want bool
	}{{"1", turn.ModePartial, false}, {"1", turn.ModeProgress, true}, {"7", turn.ModeProgress, false}} {
		s := a.Settings(test.chat, test.mode)
		same(t, fmt.Sprint(test), []bool{s.ToolProgress, s.RawCommands}, []bool{test.want, true})
	}
}

func TestMaximumsAreClampedToTheLimitAndMinimumsToThem(t *testing.T) {
	s := account(t, edits+"textChunkLimit = 100").Settings("", "")
	same(t, "blocks", s.Blocks.Chunk, turn.Chunk{MinChars: 100, MaxChars: 100, Prefer: turn.BreakParagraph})
	same(t, "preview", s.Preview.Chunk, s.Blocks.Chunk)
	same(t, "coalesce", s.Blocks.Coalesce, turn.Coalesce{MinChars: 100, MaxChars: 100, Idle: time.Second})
	same(t, "lines", s.Progress.MaxLineChars, 100)
	same(t, "the platform's cap", account(t, edits+"textChunkLimit = 9000").Settings("", "").TextChunkLimit, 4096)
}

func TestOnlyTheOperatorAndTheChatWriteAMode(t *testing.T) {
	for _, test := range []struct {
		source       string
		chosen, want turn.Mode
		written      bool
	}{
		{"[channels.tuned]\n", "", turn.ModeBlock, false},
		{"[channels.tuned]\nstreaming.mode = 'quiet'\n", "", turn.ModeQuiet, true},
		{"[channels.tuned]\nstreaming.mode = 'quiet'\n", turn.ModeProgress, turn.ModeProgress, true},
		{"[channels.edits]\n", turn.ModeQuiet, turn.ModePartial, true},
		{"[channels.mute]\n", "", turn.ModeOff, false},
	} {
		s := account(t, test.source+"botToken = 'x'").Settings("", test.chosen)
		same(t, test.source, []any{s.Mode, s.ModeWritten}, []any{test.want, test.written})
	}
}

func TestTheProgressLabel(t *testing.T) {
	for line, want := range map[string][]string{"label = false": nil, "label = 'Busy'": {"Busy"}, "labels = ['a', 'b']": {"a", "b"}} {
		same(t, line, account(t, edits+"streaming.progress."+line).Settings("", "").Progress.Labels, want)
	}
}

// resolved is all that the rest of the host can see of a config.
func resolved(c *config.Config) []any {
	all := []any{c.API, c.Store, c.Plugins, c.Webhooks, c.Log, c.Hosting}
	for _, tenant := range c.Tenants {
		all = append(all, tenant.Token, tenant.Secrets, tenant.MediaDirs, tenant.Agents)
		for _, a := range tenant.Accounts {
			all = append(all, a.Plugin, a.Runtime, a.Agent, a.RateLimit, a.MaxAttachmentBytes, a.Access(""), a.Settings("", ""))
		}
	}
	return all
}

func TestEveryKeyChangesTheResolvedConfig(t *testing.T) {
	samples := map[keys.Type]string{
		keys.String: "'mute'", keys.StringOrFalse: "false", keys.Secret: "'s'", keys.URL: "'http://b'", keys.Address: "':1'",
		keys.Path: "'p'", keys.Integer: "7", keys.Number: "7", keys.Duration: "'7s'", keys.Variables: "{ a = 'b' }",
	}
	opts := options(t, nil)
	opts.Offline = true
	load := func(table, line string) []any {
		source := "#top\n[tenants.t]\n[agents.defaults]\n[agents.entries.a]\n[channels.edits]\n"
		if strings.HasSuffix(line, "Ms = 7") || line == "" {
			source = strings.Replace(source, "entries.a]\n", "entries.a]\nhumanDelay.mode = 'custom'\n", 1)
		}
		return resolved(parse(t, strings.Replace(source, table+"\n", table+"\n"+line+"\n", 1), opts))
	}
	for _, key := range keys.All {
		value := samples[key.Type]
		switch {
		case len(key.Choices) > 0:
			value = fmt.Sprintf("%q", key.Choices[slices.IndexFunc(key.Choices, func(c string) bool { return c != key.Default })])
		case key.Type == keys.Boolean:
			value = fmt.Sprint(key.Default != true)
		case strings.HasPrefix(key.Name, "hosting."): // a range that is long enough for a key
			value = "['fd00:1111:2222:3333:4444:5555::/96']"
		case key.Type.Item() != "":
			value = "['x']"
		}
		table := "[channels.edits]"
		for level, header := range map[keys.Level]string{keys.Top: "#top", keys.Tenant: "[tenants.t]", keys.AgentDefaults: "[agents.defaults]"} {
			if key.Levels&level != 0 {
				table = header
			}
		}
		if key.Levels == keys.Agent {
			table = "[agents.entries.a]"
		}
		before := "# nothing"
		if strings.HasSuffix(key.Name, "Ms") {
			before = ""
		}
		if reflect.DeepEqual(load(table, key.Name+" = "+value), load(table, before)) {
			t.Errorf("%s = %s changes nothing", key.Name, value)
		}
	}
}

func BenchmarkSettings(b *testing.B) {
	a := account(b, edits+"streaming.mode = 'block'\nchats.7.textChunkLimit = 500")
	for b.Loop() {
		a.Settings("7", "")
	}
}
