package openclaw_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/openclaw"
)

func bundled(t *testing.T) map[string]config.Plugin {
	t.Helper()
	plugins := map[string]config.Plugin{}
	for _, name := range []string{"telegram", "discord", "slack"} {
		source, err := os.ReadFile(filepath.Join("../../../plugins", name, manifest.FileName))
		if err != nil {
			t.Fatal(err)
		}
		m, err := manifest.Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		plugins[name] = config.Plugin{Manifest: m, Bundled: true}
	}
	return plugins
}

// run imports an openclaw.json that has other files, given as names and contents, beside it.
func run(t *testing.T, source string, others ...string) (*openclaw.Result, error) {
	t.Helper()
	dir := t.TempDir()
	files := append([]string{"openclaw.json", source}, others...)
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return openclaw.Import(filepath.Join(dir, files[0]), bundled(t))
}

func imported(t *testing.T, source string, others ...string) *openclaw.Result {
	t.Helper()
	result, err := run(t, source, others...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

const oldGeneration = `// mine
{
  gateway: { port: 18789 },
  models: { providers: { local: { baseUrl: 'http://localhost:1234/v1', apiKey: "${LOCAL_KEY}", api: "openai-completions",
    models: [{ id: "org/small", maxTokens: 4096 }] } } },
  agents: {
    defaults: { model: { primary: "anthropic/big", fallbacks: ["x/y"] }, blockStreamingBreak: "message_end" },
    list: [{ id: "work", workspace: "~/w", humanDelay: { mode: "natural" } }, { id: "home", model: "local/org/small" }],
  },
  bindings: [
    { agentId: "home", match: { channel: "telegram", accountId: "family" } },
    { agentId: "home", match: { channel: "slack", peer: { id: "C1" } } },
  ],
  channels: {
    irc: { password: "irc-password" },
    slack: { mode: "http", streamMode: "append", replyToMode: "batched", dm: { policy: "allowlist", allowFrom: ["user:U1"] } },
    telegram: {
      botToken: { source: "env", provider: "default", id: "MAIN_TOKEN" },
      allowFrom: ["tg:1", 123456789012345678901], blockStreaming: true,
      groups: { "-100": { requireMention: false } },
      accounts: { family: { tokenFile: "~/family", groups: {} } },
    },
  },
} // the end`

const oldGenerationTOML = `# Imported from an OpenClaw config.

[agents.defaults]
blockStreamingBreak = "message_end"

[agents.entries.home]
protocol = "openai"
baseUrl = "http://localhost:1234/v1"
apiKey = "${LOCAL_KEY}"
model = "org/small"
maxTokens = 4096

[agents.entries.work]
protocol = "anthropic"
baseUrl = "https://api.anthropic.com/v1"
apiKey = "${ANTHROPIC_API_KEY}"
model = "big"
humanDelay.mode = "natural"

[channels.slack]
appToken = "${SLACK_APP_TOKEN:-}"
botToken = "${SLACK_BOT_TOKEN}"
inbound = "webhook"
signingSecret = "${SLACK_SIGNING_SECRET:-}"
agent = "work"
dmPolicy = "allowlist"
allowFrom = ["U1"]
streaming.mode = "block"

[channels.telegram]
botToken = "${MAIN_TOKEN}"
agent = "work"
allowFrom = ["1", "123456789012345678901"]
streaming.block.enabled = true

[channels.telegram.accounts.default]

[channels.telegram.accounts.default.chats.-100]
requireMention = false

[channels.telegram.accounts.family]
botToken = { file = "${HOME}/family" }
agent = "home"
`

func TestImportWritesTidyTOMLAndListsTheRest(t *testing.T) {
	for _, source := range []string{oldGeneration, "\uFEFF" + strings.ReplaceAll(oldGeneration, "\n", "\r\n")} {
		result := imported(t, source)
		if result.TOML != oldGenerationTOML {
			t.Error(result.TOML)
		}
		var left []string
		for _, note := range result.LeftOut {
			left = append(left, note.Key)
		}
		const want = "[agents.defaults.model.fallbacks agents.entries.work.workspace bindings.1 channels.irc gateway channels.slack.replyToMode]"
		if fmt.Sprint(left) != want || strings.Contains(fmt.Sprint(result.LeftOut, result.Check), "irc-password") {
			t.Error(result.LeftOut)
		}
	}
}

func TestImportAdmitsNoMoreThanOpenClawDid(t *testing.T) {
	for _, test := range []struct{ channel, chat, want string }{
		{`telegram: { groupPolicy: "open", groups: { "*": { requireMention: false } } }`, "-2", "{pairing open false [] false}"},
		{`telegram: { groupPolicy: "open", groups: { "-1": {} } }`, "-1", "{pairing open true [] true}"},
		{`telegram: { groupPolicy: "open", groups: { "-1": {} } }`, "-2", "{pairing allowlist true [] false}"},
		{`telegram: { groupPolicy: "open", groups: { "-1": { allowFrom: [5] } } }`, "-1", "{pairing allowlist true [5] true}"},
		{`telegram: { groupPolicy: "open", groups: { "*": { allowFrom: [5] } } }`, "-1", "{pairing allowlist true [] false}"},
		{`telegram: { groupAllowFrom: [5], groups: { "*": {} } }`, "-1", "{pairing allowlist true [] false}"},
		{`telegram: { allowFrom: ["*"], groupAllowFrom: [5], groups: { "-1": {} } }`, "-1", "{pairing allowlist true [5] true}"},
		{`telegram: { groups: { "-1": { enabled: false } } }`, "-1", "{pairing disabled true [] true}"},
		{`telegram: { groups: { "-1": {} }, accounts: { a: { groupAllowFrom: ["@me"] } } }`, "-1", "{pairing allowlist true [@me] true}"},
		{`telegram: { dmPolicy: "open", allowFrom: ["*"], accounts: { a: { allowFrom: [5] } } }`, "1", "{allowlist allowlist true [5] false}"},
		{`telegram: { dmPolicy: "open", accounts: { a: { dmPolicy: "closed" } } }`, "1", "{disabled allowlist true [] false}"},
		{`discord: { dm: { enabled: false } }`, "1", "{disabled allowlist true [] false}"},
		{`discord: { guilds: { "9": { users: [5], requireMention: false, channels: { "1": {} } } } }`, "1", "{pairing allowlist false [5] true}"},
		{`discord: { guilds: { "9": { roles: [5], channels: { "1": {} } } } }`, "1", "{pairing allowlist true [] false}"},
		{`slack: { channels: { C1: { allow: true, users: ["U1"] } } }`, "C1", "{pairing allowlist true [U1] true}"},
	} {
		source := "{ channels: { " + test.channel + " } }"
		opts := config.Options{Offline: true, Plugins: func(config.Plugins) map[string]config.Plugin { return bundled(t) }}
		c, err := config.Parse([]byte(imported(t, source).TOML), "c.toml", opts)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(c.Tenants[0].Accounts[0].Access(test.chat)); got != test.want {
			t.Errorf("%s in %s:\n got %s\nwant %s", test.channel, test.chat, got, test.want)
		}
	}
}

func TestImportedValues(t *testing.T) {
	for source, want := range map[string]string{
		`{ channels: { slack: { streaming: { progress: { label: "${lower} $${KEPT} ${VAR}" } } } } }`: `"$${lower} $${KEPT} ${VAR}"`,
		`{ channels: { discord: { accounts: { a: { token: "t" }, b: { token: "t" } } } } }`:           "b]\ntoken = \"t\"\nenabled = false",
		`{ agents: { defaults: { model: "fast", models: { "ollama/m": { alias: "fast" } } } } }`:      "11434/v1\"\nmodel = \"m\"",
		`{ agents: { defaults: { model: "unheard-of/m" } } }`:                                         `baseUrl = "${OPENAI_BASE_URL}"`,
		`{ secrets: { providers: { f: { mode: "singleValue", path: "/run/t" } } },
		   channels: { discord: { token: { source: "file", provider: "f", id: "value" } } } }`: `token = { file = "/run/t" }`,
	} {
		if got := imported(t, source).TOML; !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s", source, got)
		}
	}
}

func TestIncludesMergeInOrderUnderTheirSiblings(t *testing.T) {
	result := imported(t, `{ channels: { telegram: { $include: ["a.json5", "b.json5"], textChunkLimit: 3 } } }`,
		"a.json5", `{ textChunkLimit: 1, allowFrom: [1], botToken: "a" }`,
		"b.json5", `{ allowFrom: { $include: "ids.json" }, botToken: "b" }`,
		"ids.json", `[2]`)
	if want := "botToken = \"b\"\nallowFrom = [\"1\", \"2\"]\ntextChunkLimit = 3\n"; !strings.HasSuffix(result.TOML, want) {
		t.Error(result.TOML)
	}
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	for source, want := range map[string]string{
		"{\n a: 1,\n b: }":              "openclaw.json: line 3: not valid JSON5",
		"{} {}":                         "not valid JSON5",
		"":                              "not valid JSON5",
		"[]":                            "it must hold one object",
		`{ $include: "absent.json" }`:   "absent.json: cannot be read",
		`{ $include: "openclaw.json" }`: "includes itself",
		`{ $include: 1 }`:               "must be a file's name",
		`{ $include: [` + strings.Repeat(`"empty.json",`, 2000) + `] }`: "more than 1000 files",
		strings.Repeat("[", 100) + strings.Repeat("]", 100):             "nested more than 32 deep",
		strings.Repeat("[", 1<<20):                                      "more than 100000 objects and arrays",
	} {
		if _, err := run(t, source, "empty.json", "{}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}
