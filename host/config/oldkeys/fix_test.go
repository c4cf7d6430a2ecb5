package oldkeys_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/oldkeys"
)

func TestWhatEachOldKeyMeans(t *testing.T) {
	for _, test := range []struct{ channel, old, want string }{
		{"any", `chunkMode = "newline"`, `{ chunkMode = "newline" }`},
		{"any", `blockStreaming = "on"`, `{ block = { enabled = true } }`},
		{"any", `blockStreaming = "Off"`, `{ block = { enabled = false } }`},
		{"any", `blockStreaming = true`, `{ block = { enabled = true } }`},
		{"any", `blockStreamingCoalesce = { idleMs = 1 }`, `{ block = { coalesce = { idleMs = 1 } } }`},
		{"any", `draftChunk.minChars = 1`, `{ preview = { chunk = { minChars = 1 } } }`},
		{"matrix", `streaming = "quiet"`, `{ mode = "quiet" }`},
		{"any", `streaming = true`, `{ mode = "partial" }`},
		{"any", `streamMode = "append"`, `{ mode = "append" }`},
		{"slack", `streamMode = "append"`, `{ mode = "block" }`},
		{"slack", `streamMode = "status_final"`, `{ mode = "progress" }`},
		{"work", `plugin = "slack", streamMode = "replace"`, `{ mode = "partial" }`},
		{"slack", `streaming = false`, `{ mode = "off", nativeTransport = false }`},
		{"qqbot", `streaming.c2cStreamApi = true`, `{ nativeTransport = true }`},

		{"any", `streaming = "block", streamMode = "off"`, `{ mode = "block" }`},
		{"any", `streaming = true, streamMode = "off"`, `{ mode = "off" }`},
		{"any", `streaming.mode = "block", streamMode = "off"`, `{ mode = "block" }`},
		{"slack", `streaming = true, nativeStreaming = false`, `{ mode = "partial", nativeTransport = false }`},
		{"qqbot", `streaming = { c2cStreamApi = true, nativeTransport = false }`, `{ nativeTransport = false }`},
		{
			"any", `draftChunk = { minChars = 1, maxChars = 2 }, streaming.preview.chunk.minChars = 3`,
			`{ preview = { chunk = { maxChars = 2, minChars = 3 } } }`,
		},
	} {
		var config map[string]any
		if _, err := toml.Decode("channels."+test.channel+" = { "+test.old+" }", &config); err != nil {
			t.Fatal(err)
		}
		oldkeys.Migrate(config)
		channel := tomldoc.TableAt(config, "channels", test.channel)
		delete(channel, "plugin")
		if got := tomldoc.Format(channel); got != "{ streaming = "+test.want+" }" {
			t.Errorf("%s: %s gave %s, want streaming = %s", test.channel, test.old, got, test.want)
		}
	}
}

const before = `# My bots
[[agents.list]] # the first
id = "main"
model   = "${MODEL}"

[channels.slack]
  streaming = true # live
  streamMode = "append"
  accounts.work = { botToken = "${WORK}", chunkMode = 'newline', streaming = { mode = "off" } }

[channels.telegram]
botToken = "${TOKEN}"
blockStreaming = "on" # in pieces
streamMode = "off" # loses

[channels.telegram.streaming]
mode = "block"

[channels.telegram.draftChunk]
# small
minChars = 10
`

const after = `# My bots
[agents.entries.main] # the first
model   = "${MODEL}"

[channels.slack]
  streaming.nativeTransport = true # live
  streaming.mode = "block"
  accounts.work = { botToken = "${WORK}", streaming = { mode = "off", chunkMode = 'newline' } }

[channels.telegram]
botToken = "${TOKEN}"
# loses

[channels.telegram.streaming]
mode = "block"
block.enabled = true # in pieces

[channels.telegram.streaming.preview.chunk]
# small
minChars = 10
`

func TestRewriteEditsOnlyTheOldKeys(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"clean":   func(text string) string { return text },
		"windows": func(text string) string { return tomldoc.BOM + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		got, _, err := oldkeys.Rewrite([]byte(save(before)))
		if err != nil || string(got) != save(after) {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestRewriteSaysWhatItMovedAndDropped(t *testing.T) {
	_, changes, _ := oldkeys.Rewrite([]byte(before))
	for i, want := range map[int]string{
		1: "dropped channels.slack.streaming, as channels.slack.streaming.mode is set; " +
			"moved channels.slack.streaming to channels.slack.streaming.nativeTransport",
		2: `moved channels.slack.streamMode to channels.slack.streaming.mode = "block"`,
	} {
		if got := changes[i]; got.String() != want || got.Line != 6+i {
			t.Errorf("line %d: %s\nwant %s", got.Line, got, want)
		}
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func create(t *testing.T, file, content string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
}

func TestFixKeepsABackupTheLinkAndTheMode(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "real.toml"), filepath.Join(dir, "link.toml")
	create(t, file, before)
	create(t, file+".bak", "earlier")
	was, _ := os.Stat(file)
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}

	fixed, err := oldkeys.Fix(link)
	if err != nil {
		t.Fatal(err)
	}
	if read(t, file) != after || read(t, fixed.Backup) != before || read(t, file+".bak") != "earlier" {
		t.Errorf("wrong content after %+v", fixed)
	}
	if now, _ := os.Stat(file); now.Mode() != was.Mode() {
		t.Errorf("the mode went from %v to %v", was.Mode(), now.Mode())
	}

	fixed, err = oldkeys.Fix(link)
	if files, _ := os.ReadDir(dir); err != nil || fixed.Changes != nil || len(files) != 4 {
		t.Errorf("the second time: %+v, %v, %v", fixed, err, files)
	}
}

func TestFixLeavesAloneWhatItCannotRewrite(t *testing.T) {
	for source, want := range map[string]string{
		"[channels.a]\nchunkMode = \n":                            "not valid TOML: line 2",
		"[[agents.list]]\nid = 'a'\n[[agents.list.odd]]\nx = 1\n": "cannot be rewritten safely",
	} {
		file := filepath.Join(t.TempDir(), "c.toml")
		create(t, file, source)
		_, err := oldkeys.Fix(file)
		files, _ := os.ReadDir(filepath.Dir(file))
		if err == nil || !strings.Contains(err.Error(), want) || read(t, file) != source || len(files) != 1 {
			t.Errorf("%q: %v, %v", source, err, files)
		}
	}
}
