package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/config"
)

func TestExplainSaysWhereEachValueCameFrom(t *testing.T) {
	a := account(t, `agents.defaults.blockStreamingCoalesce.idleMs = 5
agents.entries.main.baseUrl = "http://a"
[channels.tuned]
botToken = "first-secret"
apiRoot = "https://user:url-password@example.com"
chats.7.textChunkLimit = 500
streaming.progress.toolProgress = false`)
	got := map[string]string{}
	for _, x := range a.Explain("7") {
		got[x.Key] = fmt.Sprintf("%s | %s | %s | %s", x.Value, x.Level, x.From, x.Note)
	}
	for key, want := range map[string]string{
		"botToken":                       `[redacted] | channel | c.toml:4: channels.tuned.botToken | `,
		"apiRoot":                        `"https://user:xxxxx@example.com" | channel | c.toml:5: channels.tuned.apiRoot | `,
		"agent":                          `"main" | built in |  | the only agent`,
		"textChunkLimit":                 `500 | chat | c.toml:6: channels.tuned.chats.7.textChunkLimit | `,
		"maxLinesPerMessage":             `17 | plugin | tuned/plugin.toml: defaults.maxLinesPerMessage | `,
		"blockStreamingChunk.maxChars":   `500 | built in |  | textChunkLimit holds 1200 to 500`,
		"streaming.preview.toolProgress": `false | channel | c.toml:7: channels.tuned.streaming.progress.toolProgress | `,
		"streaming.block.coalesce.idleMs": `5 | agents.defaults | c.toml:1: agents.defaults.blockStreamingCoalesce.idleMs | ` +
			`no effect: turns go as block preview by edit, because streaming.mode is "block"`,
	} {
		same(t, key, got[key], want)
	}
}

func TestKeysWithNoEffectAreReportedWithTheReason(t *testing.T) {
	const (
		mute   = "[channels.mute]\nbotToken = 'x'\n"
		blocks = edits + "streaming.block.enabled = true\n"
	)
	for _, test := range []struct{ source, want string }{
		{edits + "streaming = { mode = 'partial', nativeTransport = false, block.enabled = false }\naccountRateLimit = 1", ""},
		{edits + "streaming.progress.maxLines = 3\nchats.7.streaming.mode = 'progress'", ""},
		{"agents.defaults.blockStreamingDefault = 'on'\n" + edits + mute, ""},

		{edits + "streaming.progress.maxLines = 3", `c.toml:3: channels.edits.streaming.progress.maxLines: has no effect: turns go as partial`},
		{edits + "streaming.preview.chunk.minChars = 3", `because streaming.mode is "partial"`},
		{edits + "streaming = { mode = 'progress', progress = { label = 'a', labels = ['b'] } }", `streaming.progress.label is not "auto"`},
		{edits + "streaming = { mode = 'progress', preview.interimText = 'drop' }", `counts as commentary`},
		{edits + "streaming.nativeTransport = true", `edits has no native stream`},
		{edits + "textChunkLimit = 5000", `does not take full effect: the platform holds 5000 to 4096`},
		{edits + "groupPolicy = 'disabled'\nrequireMention = true", `groupPolicy is "disabled"`},
		{edits + "accounts.a.botToken = 'y'", `add an empty accounts.default table`},
		{blocks + "streaming.mode = 'partial'", `mode: has no effect: turns go as blocks, because streaming.block.enabled is true`},
		{blocks + "streaming.chunkMode = 'newline'\nstreaming.block.coalesce.idleMs = 1", `blocks are not merged`},
		{"agents.defaults.humanDelay.minMs = 1\n" + blocks, `humanDelay.mode is not "custom"`},
		{"agents.defaults.blockStreamingDefault = 'on'\n" + blocks, `streaming.block.enabled decides`},
		{"agents.defaults.blockStreamingDefault = 'on'\n" + mute, `mute does not follow it`},
		{mute + "streaming.mode = 'partial'", `the platform cannot change a message`},
		{mute + "replyToMode = 'all'", `mute cannot answer a particular message`},
		{mute + "accountRateLimit = 1", `mute has no limit for a whole account`},
		{"agents.entries.a = { baseUrl = 'http://a', dir = '.' }", `only an "acp" agent is a command`},
		{"webhooks.publicUrl = 'https://a'", `webhooks.listen is not set`},
	} {
		got := parse(t, test.source, options(t, nil)).Warnings
		if len(got) != min(len(test.want), 1) || !strings.Contains(got.Error(), test.want) {
			t.Errorf("%s\n got %v\nwant %s", test.source, got, test.want)
		}
	}
}

func TestPreviewNeedsNeitherCredentialsNorAConfiguredChannel(t *testing.T) {
	opts := options(t, nil)
	plugins := opts.Plugins(config.Plugins{})
	c := parse(t, `
agents.defaults.blockStreamingChunk.minChars = 5
[channels.edits]
enabled = false
accounts = { a.textChunkLimit = 100, b.textChunkLimit = 200 }`, opts)
	for id, limit := range map[string]int{"edits": 100, "edits/b": 200, "tuned": 4000} {
		name, _, _ := strings.Cut(id, "/")
		a, err := c.Preview(id, plugins[name])
		if err != nil {
			t.Fatal(err)
		}
		s := a.Settings("", "")
		same(t, id, []int{s.TextChunkLimit, s.Blocks.Chunk.MinChars}, []int{limit, 5})
	}
	_, err := c.Preview("edits/c", plugins["edits"])
	same(t, "an unknown account", fmt.Sprint(err), `edits has no account "c"; use "a" or "b"`)
}
