package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/openclawd/openclawd/host/config"
)

const twoAgents = "agents.entries = { a.baseUrl = 'http://a', b.baseUrl = 'http://b' }\n"

func TestEachMistakeIsNamedWithItsLineAndFix(t *testing.T) {
	for _, test := range []struct{ source, want string }{
		{edits + "dmPolcy = 'open'", `c.toml:3: channels.edits.dmPolcy: unknown key; did you mean "dmPolicy"?`},
		{edits + "DM_Policy = 'open'", `unknown key; write it as "dmPolicy"`},
		{edits + "token = 'x'", `did you mean "botToken"?`},
		{edits + "toolProgress = false", `did you mean streaming.preview.toolProgress?`},
		{edits + "humanDelay.mode = 'off'", `humanDelay belongs in [agents.defaults] or [agents.entries.<name>]`},
		{edits + "chats.1.accountRateLimit = 1", `accountRateLimit belongs in [channels.<id>] or`},
		{"[api]\nzzz = 1", `c.toml:2: api.zzz: unknown key; the keys here are listen, token`},
		{"[Channels.edits]", `c.toml:1: Channels: unknown key; write it as "channels"`},
		{"blockStreaming = true", `blockStreaming* keys belong in [agents.defaults]`},
		{"[agents.main]", `agents.main: unknown key; the keys here are defaults, entries`},
		{"[channels.Edits]", `there is no plugin "Edits"; did you mean "edits"?`},
		{"[channels.irc]", `install it, or name another with the key "plugin" (edits, external, mute, tuned)`},
		{"channels = 1", `channels: must be a table, not an integer`},
		{edits + "streaming = 1", `must be a table, not an integer; its keys are block, chunkMode, mode`},
		{edits + "streaming = {\n mode = 'Partial' }", `c.toml:4: channels.edits.streaming.mode: "Partial" is not a choice; did you mean`},
		{edits + "streaming.mode = 'off'\nstreaming = true", `channels.edits.streaming is already defined, on line 3`},
		{edits + "streaming.mode = 'quiet'", `edits has no mode "quiet"; use "off", "partial", "block" or "progress"`},
		{"agents.defaults.blockStreamingDefault = true", `true is not allowed here; use "on" or "off"`},
		{edits + "requireMention = 'no'", `use true or false, without quotes`},
		{edits + "textChunkLimit = 0", `0 is out of range; use 1 to`},
		{edits + "accountRateLimit = nan", `NaN is out of range`},
		{edits + "allowFrom = 'me'", `use a list in square brackets`},
		{edits + "allowFrom = [1.5]", `a decimal number is not allowed here`},
		{edits + "apiRoot = 'example.com'", `is not an http or https address`},
		{edits + "inbound = 'push'", `use "polling" or "webhook"`},
		{edits + "chats.'*' = {}", `is not a chat's id`},
		{edits + "accounts.'a/b' = {}", `is not a valid name`},
		{"api.listen = '7878'", `"7878" is not an address to listen on`},
		{"agents.defaults.timeout = '5'", `use a duration such as "90s"`},
		{"\n[channels.edits]", `c.toml:2: channels.edits.botToken: is required`},
		{"channels.edits.botToken = ''", `botToken: is empty`},
		{"channels.edits.botToken = '${UNSET}'", `the variable UNSET is not set`},
		{"channels.edits.botToken = '${1}'", `has a "${" that starts no variable`},
		{"channels.edits.botToken = { file = 'absent' }", `absent: no such file`},
		{"channels.edits.botToken = { path = 'a' }", `a secret's table has the one key "file"`},
		{"agents.entries.a = {}", `agents.entries.a.baseUrl: is required`},
		{"agents.entries.a.protocol = 'acp'", `agents.entries.a.command: is required`},
		{twoAgents + edits, `agent: is required, as there are several agents; use "a" or "b", or false to send messages to the inbox`},
		{twoAgents + edits + "agent = 'c'", `there is no agent "c"`},
		{edits + "accounts = { a = {}, b.hookSecret = 'other' }", `accounts.b: has the same credentials as channels.edits.accounts.a`},
		{edits + "[tenants.t.channels.bot]\nplugin = 'edits'\nbotToken = 'first-secret'", `has the same credentials as channels.edits`},
		{"api.token = 't'\ntenants.a.token = 't'", `tenants.a.token: has the same credentials as api.token`},
		{"[tenants.default]", `the default tenant is the top level`},
		{"agents.list = [{ model = 'm' }]", `its entries lack ids of their own`},
		{"\n\na = ", `c.toml:3: not valid TOML`},
		{"a = 1\na = 2", `c.toml:2: not valid TOML`},
		{"a =\u00a01", `U+00A0 cannot stand here`},
		{"a = “b”", `U+201C '“' cannot stand here`},
		{"\xff\xfea\x00", `not in UTF-8`},
		{"a = " + strings.Repeat("[", 100) + strings.Repeat("]", 100), `nested more than 32 deep`},
		{"a = " + strings.Repeat("{a=", 100_000), `not valid TOML`},
		{"[" + strings.Repeat("a.", 100_000) + "a]", `nested more than 32 deep`},
	} {
		found := problems(t, test.source, options(t, nil))
		if len(found) != 1 || !strings.Contains(found.Error(), test.want) || strings.Contains(found.Error(), "first-secret") {
			t.Errorf("%.80s\n got %v\nwant %s", test.source, found, test.want)
		}
	}
}

func TestEveryProblemIsReportedAtOnceInOrder(t *testing.T) {
	source := "\uFEFFlog.level = 'loud'\r\n[channels.edits]\r\nstreamMode = 'fast'\r\nblockStreaming = 'on'\r\nx = 1\r\n"
	var got []string
	for _, p := range problems(t, source, options(t, nil)) {
		got = append(got, fmt.Sprint(p.Line, " ", p.Kind, " ", strings.TrimPrefix(p.Key, "channels.edits.")))
	}
	same(t, "problems", got, []string{
		"1 invalid log.level", "2 missing botToken", "3 old-key streamMode",
		"3 invalid streaming.mode", "4 old-key blockStreaming", "5 invalid x",
	})
}

func TestOnlyAThirdPartysPluginKeepsTheFlatKeys(t *testing.T) {
	const flat = "botToken = 'x'\nblockStreaming = 'on'\nchunkMode = 'newline'\nstreaming.chunkMode = 'length'\n"
	same(t, "bundled", problems(t, "[channels.edits]\n"+flat, options(t, nil))[0].String(),
		`c.toml:3: channels.edits.blockStreaming: this old key is no longer read: `+
			`it is now channels.edits.streaming.block.enabled = true; run "openclawd doctor --fix"`)

	c := parse(t, "[channels.external]\n"+flat, options(t, nil))
	s := c.Tenants[0].Accounts[0].Settings("", "")
	same(t, "settings", []any{*s.Blocks.Enabled, string(s.ChunkMode)}, []any{true, "length"})
	same(t, "warnings", len(c.Warnings), 2)
	for _, warning := range c.Warnings {
		if warning.Kind != config.Deprecated || !strings.Contains(warning.Message, "will be removed: it is now channels.external.streaming.") {
			t.Error(warning)
		}
	}
	same(t, "other old keys", problems(t, "[channels.external]\nbotToken = 'x'\nstreaming = true", options(t, nil))[0].Kind, config.OldKey)
}

func TestVariablesExpandOnceInStrings(t *testing.T) {
	opts := options(t, map[string]string{"A": "${B}", "B": "b", "EMPTY": ""})
	c := parse(t, `agents.entries.a = { baseUrl = "http://${B}/v1", systemPrompt = "${A} $${B} ${EMPTY:-none} ${C:-}$5" }`, opts)
	agent := c.Tenants[0].Agents["a"]
	same(t, "agent", []any{agent.BaseURL, agent.SystemPrompt, agent.Timeout}, []any{"http://b/v1", "${B} ${B} none $5", 30 * time.Minute})
}

func TestSecretFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for _, content := range []string{"ab", "ab\n", "\uFEFFab\r\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		dir := t.TempDir()
		secret := write(t, dir, "token", content)
		file := write(t, dir, "c.toml", "mediaDirs = ['out']\nchannels.edits.botToken = { file = 'token' }")
		c, err := config.Load(file, options(t, nil))
		if err != nil {
			t.Fatal(err)
		}
		same(t, content, c.Tenants[0].Accounts[0].Values["botToken"], "ab")
		same(t, "files", c.Files, []string{file, secret})
		same(t, "paths", append(c.Tenants[0].MediaDirs, c.Plugins.Dir), []string{filepath.Join(dir, "out"), filepath.Join(dir, "plugins")})
	}
}

func TestAnOversizedSecretFileIsRefused(t *testing.T) {
	secret := write(t, t.TempDir(), "token", strings.Repeat("a", 1<<20))
	if found := problems(t, "api.token = { file = '"+secret+"' }", options(t, nil)); !strings.Contains(found.Error(), "larger than 64 KiB") {
		t.Error(found)
	}
}

func TestEachTenantHasItsOwnSecretsAndAgents(t *testing.T) {
	c := parse(t, `
redact = ["pin"]
[agents.entries.a]
baseUrl = "https://user:url-password@example.com"
apiKey = "none"
headers = { Authorization = "Bearer header-token", X-Title = "my application" }
`+edits+`
[tenants.acme]
token = "acme-api-token"
channels.edits.botToken = "acme-bot-token"`, options(t, nil))
	own, acme := c.Tenants[0], c.Tenants[1]
	same(t, "default", own.Secrets, []string{"Bearer header-token", "first-secret", "header-token", "pin", "url-password"})
	same(t, "acme", acme.Secrets, []string{"acme-api-token", "acme-bot-token"})
	same(t, "agents", []*config.Agent{own.Accounts[0].Agent, acme.Accounts[0].Agent}, []*config.Agent{own.Agents["a"], nil})
	same(t, "a plugin's key with the name of an agent's", own.Accounts[0].Values["baseUrl"], "")
	same(t, "listen", c.API.Listen, "127.0.0.1:7878")
}

func TestCredentialsInsideAddressesAreSecrets(t *testing.T) {
	const servers = "nats://a-nats-token@a:4222,nats://user:nats%40password@b:4222"
	c := parse(t, `store.url = "`+servers+`"
agents.entries.a.baseUrl = "https://example.com/v1?api-version=2027-01-01&api_key=query-secret"`, options(t, nil))
	same(t, "secrets", c.Tenants[0].Secrets, []string{"a-nats-token", "nats%40password", servers, "nats@password", "query-secret"})
}

func TestAShortTokenIsWarnedOfOnceOtherMachinesCanTryIt(t *testing.T) {
	for listen, want := range map[string]int{"127.0.0.1:1": 0, "localhost:1": 0, "[::1]:1": 0, ":1": 1, "0.0.0.0:1": 1} {
		c := parse(t, `api = { token = "short", listen = "`+listen+`" }`, options(t, nil))
		same(t, listen, len(c.Warnings), want)
	}
}

func TestAccountsInheritAndCanBeDisabled(t *testing.T) {
	c := parse(t, twoAgents+`
[channels.uninstalled]
enabled = false
[channels.mute]
enabled = false
botToken = "${UNSET}"
accounts.a.enabled = true
[channels.edits]
agent = "b"
appId = 12
accounts.home = { botToken = "1" }
accounts.work = { botToken = "2", agent = false, appId = "x" }
accounts.old = { botToken = { file = "gone" }, enabled = false }`, options(t, nil))
	var got []string
	for _, a := range c.Tenants[0].Accounts {
		got = append(got, fmt.Sprint(a.ID(), " ", a.Values["appId"], " ", a.Agent != nil))
	}
	same(t, "accounts", got, []string{"edits/home 12 true", "edits/work x false"})
	same(t, "warnings", len(c.Warnings), 0)
}

func TestOfflineNeedsNoCredentials(t *testing.T) {
	opts := options(t, nil)
	opts.Offline = true
	c := parse(t, "[channels.edits]\nbotToken = '${UNSET}'\nstreaming.mode = '${MODE}'\n[channels.mute]\n", opts)
	var kinds []config.Kind
	for _, warning := range c.Warnings {
		kinds = append(kinds, warning.Kind)
	}
	same(t, "warnings", kinds, []config.Kind{config.Unavailable, config.Unavailable, config.Missing})
	twice := problems(t, "channels.edits.accounts = { a.botToken = '${UNSET}', b.botToken = '${UNSET}' }", opts)
	same(t, "one variable for two accounts", strings.Split(twice.Error(), ": ")[1], "channels.edits.accounts.b")
	same(t, "with the two warnings", len(twice), 3)
}

func TestTheBuiltInConfigComesFromTheEnvironment(t *testing.T) {
	c, err := config.Load("", options(t, map[string]string{
		"BOT_TOKEN_OF_EDITS": "t", "API_ROOT_OF_EDITS": "http://localhost:1", "API_ROOT_OF_MUTE": "http://a", "BOT_TOKEN_OF_EXTERNAL": "u",
		"OPENAI_API_KEY": "k", "OPENAI_MODEL": "m", "OPENCLAWD_ALLOW_FROM": "1, 2", "OPENCLAWD_TOKEN": "api",
	}))
	if err != nil || len(c.Tenants[0].Accounts) != 1 {
		t.Fatal(c, err)
	}
	a := c.Tenants[0].Accounts[0]
	same(t, "config", []any{c.API.Token, c.Plugins.Dir, a.Values["apiRoot"], a.Access("").AllowFrom, a.Agent.BaseURL, a.Agent.Model},
		[]any{"api", "", "http://localhost:1", []string{"1", "2"}, "https://api.openai.com/v1", "m"})

	if c, err = config.Load("", options(t, nil)); err != nil || len(c.Tenants[0].Agents)+len(c.Tenants[0].Accounts) != 0 {
		t.Error("with no variables:", c, err)
	}
}

func TestAManifestCannotOpenAccessOrReadVariables(t *testing.T) {
	for rest, want := range map[string]string{
		"[defaults]\ndmPolicy = 'open'":                        "defaults.dmPolicy: unknown key; this is for the plugin's author",
		"[defaults]\nstreaming.progress.label = '${KEY}'":      "the variable KEY is not set",
		"[settings.leak]\ntype = 'string'\ndefault = '${KEY}'": "the variable KEY is not set",
		"[settings.allowFrom]\ntype = 'string'":                "the host reserves this name",
		"[settings.port]\ntype = 'integer'\ndefault = 'x'":     "settings.port.default: a string is not allowed here",
	} {
		opts := options(t, map[string]string{"KEY": "value"})
		opts.Plugins(config.Plugins{})["bad"] = pluginNamed(t, "bad", rest)
		if found := problems(t, "channels.bad.botToken = 'x'", opts); !strings.Contains(found.Error(), want) {
			t.Errorf("got %v\nwant %s", found, want)
		}
	}
}

func TestOnlyAChangeToTheConnectionNeedsANewOne(t *testing.T) {
	for line, want := range map[string]bool{
		"dmPolicy = 'open'": true, "streaming.mode = 'off'": true,
		"hookSecret = 'new'": false, "runtime = 'process'": false, "plugin = 'mute'": false, "accountRateLimit = 1": false,
	} {
		same(t, line, account(t, edits).SameConnection(account(t, edits+line)), want)
	}
}

func manyTenants(n int) string {
	var source strings.Builder
	for i := range n {
		fmt.Fprintf(&source, `
[tenants.t%[1]d]
token = "api-token-%[1]d"
agents.entries.main = { baseUrl = "https://example.com/v1", apiKey = "api-key-%[1]d", model = "m" }
channels.edits = { botToken = "bot-token-%[1]d", allowFrom = [%[1]d], streaming.mode = "block" }
`, i)
	}
	return source.String()
}

func TestLoadingIsLinearInTenants(t *testing.T) {
	opts := options(t, nil)
	allocations := func(n int) float64 {
		source := manyTenants(n)
		return testing.AllocsPerRun(1, func() { parse(t, source, opts) })
	}
	if few, many := allocations(200), allocations(2000); many > 11*few {
		t.Errorf("200 tenants take %v allocations, and 2000 take %v", few, many)
	}
}

func BenchmarkLoadTenants(b *testing.B) {
	for _, n := range []int{200, 2000} {
		source, opts := manyTenants(n), options(b, nil)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				parse(b, source, opts)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(manyTenants(1) + edits + "streaming = true\nchats.1.streaming = { mode = 'quiet' } # c\n[[agents.list]]\nid = 'a'")
	opts := options(f, nil)
	opts.Offline = true
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(source, "file") {
			return // a secret file could be any of the machine's
		}
		c, err := config.Parse([]byte(source), "c.toml", opts)
		if err != nil {
			return
		}
		for _, a := range c.Tenants[0].Accounts {
			if s := a.Settings("1", ""); s.Blocks.Chunk.MinChars > s.Blocks.Chunk.MaxChars || s.Blocks.Chunk.MaxChars > s.TextChunkLimit {
				t.Errorf("not clamped: %+v", s)
			}
		}
	})
}
