package main

import (
	"maps"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// runOn runs a command in a folder with these files, and returns its status and all that it printed.
func runOn(t *testing.T, files map[string]string, command string) (int, string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var output strings.Builder
	status := run(t.Context(), strings.Fields(command), strings.NewReader(""), &output, &output)
	return status, output.String()
}

func TestFilesAsPeopleSaveThemGiveTheSameResultOrNameTheCause(t *testing.T) {
	clean := map[string]string{
		"openclawd.toml": "[channels.discord]\ntoken = { file = 'secret' }\nstreaming.progress.label = 'Über'\nstreaming.mode = 'progress'\n",
		"secret":         "a-secret-of-ours\n",
		"reply.md":       "# 見出し\n\nIt is **a-secret-of-ours**,\nor was.\n\n```go\nreturn\n```\n",
		"events.jsonl":   `{"type": "text_delta", "text": "Привет"}` + "\n" + `{"type": "final"}` + "\n",
		"openclaw.json":  "{\n  channels: { discord: { streaming: { progress: { label: 'Über' } } } },\n}\n",
	}
	const replay = "replay --channel discord --delta 0 --json "
	readers := map[string]struct{ command, holds string }{
		"openclawd.toml": {"config explain discord", `"Über"`},
		"secret":         {replay + "reply.md", "It is [redacted],"},
		"reply.md":       {replay + "reply.md", "見出し"},
		"events.jsonl":   {replay + "events.jsonl", "Привет"},
		"openclaw.json":  {"import openclaw.json", `label = "Über"`},
	}
	ways := map[string]func(string) string{
		"a BOM":            func(text string) string { return "\ufeff" + text },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"no last line end": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"more line ends":   func(text string) string { return text + "\n\n" },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	}
	for file, reader := range readers {
		status, want := runOn(t, clean, reader.command)
		if status != 0 || !strings.Contains(want, reader.holds) {
			t.Fatalf("a clean %s gives %d:\n%s", file, status, want)
		}
		for way, save := range ways {
			saved := maps.Clone(clean)
			saved[file] = save(clean[file])
			_, got := runOn(t, saved, reader.command)
			refused := file == "openclawd.toml" && way == "UTF-16" && strings.Contains(got, "not in UTF-8")
			if got != want && !refused {
				t.Errorf("%s with %s gives:\n%s", file, way, got)
			}
		}
	}
}

func TestAReplyThatIsNotUTF8IsRefusedWithTheCause(t *testing.T) {
	for content, cause := range map[string]string{"caf\xe9": "not UTF-8", "h\x00i\x00": "NUL byte"} {
		status, output := runOn(t, map[string]string{"reply.md": content}, "replay --channel discord reply.md")
		if status != exitFailed || !strings.Contains(output, cause) {
			t.Errorf("%q gives %d: %s", content, status, output)
		}
	}
}
