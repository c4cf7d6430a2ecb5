package api

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/plugin/dropin"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/ui/playground"
	"github.com/openclawd/openclawd/plugins"
)

type onlyTelegram struct{}

func (onlyTelegram) Names() []string             { return []string{"telegram"} }
func (onlyTelegram) Manifest(name string) []byte { return plugins.Manifest(name) }
func (onlyTelegram) Wasm(string) []byte          { return nil }
func (onlyTelegram) Arguments(string) []string   { return nil }

// withCatalog adds the operator's drop-in "private", a warning about it, and a warning for acme.
func withCatalog(t *testing.T) func(*server) {
	c, dir := client{TB: t}, t.TempDir()
	folder := filepath.Join(dir, "plugins", "private")
	c.check(os.MkdirAll(folder, 0o700))
	for name, content := range map[string]string{
		"plugins/private/plugin.wasm": "code",
		"plugins/private/plugin.toml": "abi = 1\nname = 'private'\ntitle = 'Private'\nmessages.format = 'text'\n" +
			"formats.text = { limit = 2000, unit = 'bytes', markup.kind = 'ranges' }",
		"openclawd.toml": "channels.private.chunkMode = 'newline'\n" +
			"[tenants.acme]\ntoken = '" + acmeToken + "'\nchannels.telegram.botToken = '${NOT_SET_FOR_ACME}'",
	} {
		c.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	private, err := dropin.Load(folder)
	c.check(err)
	c.check(dropin.Directory{Path: filepath.Dir(folder)}.Approve(private))
	loaded, err := catalog.Load(filepath.Join(dir, "openclawd.toml"), onlyTelegram{}, true)
	c.check(err)
	return func(s *server) { s.Catalog = func() *catalog.Loaded { return loaded } }
}

func (a answer) lacks(part string) answer {
	a.Helper()
	if strings.Contains(a.text, part) {
		a.Fatalf("%q is in: %s", part, a.text)
	}
	return a
}

func TestTheOperatorSeesEveryPluginAndWarningAndATenantItsOwn(t *testing.T) {
	w := newWorld(t, "", withCatalog(t))
	w.want(200, "GET /v1/plugins", "").
		has(`"name":"private"`, `It calls \"POST /sendMessage\"`, `"kind":"deprecated"`, "NOT_SET_FOR_ACME", "openclawd.toml")
	w.as(acmeToken).want(200, "GET /v1/plugins", "").has(`"name":"telegram"`, "NOT_SET_FOR_ACME").lacks("private").lacks("openclawd.toml")
}

func TestThePlaygroundPlaysAnyInstalledPluginAndRefusesBadRequests(t *testing.T) {
	w := newWorld(t, "", withCatalog(t))
	w.want(200, "GET /v1/playground", "").has(`"name":"private"`, `"key":"richMessages"`, `"id":"tools"`)
	w.want(200, "POST /v1/playground", `{"channel": "private", "text": "**Hi**"}`).has(`"op":"send"`, `"nodes":[{"text":"Hi"}]`)
	tooLong := strings.Repeat("x", playground.MaxTextBytes+1)
	for body, cause := range map[string]string{
		`"text": " "`:                                     "either a sample or some text",
		`"sample": "prose", "text": "x"`:                  "either a sample or some text",
		`"sample": "none"`:                                "no sample",
		`"text": "x", "mode": "quiet"`:                    "no mode",
		`"text": "x", "place": "moon"`:                    "body.place",
		`"text": "x", "switches": {"x = 1\n[api]": true}`: "no switch",
		`"text": "` + tooLong + `"`:                       "up to 32 KiB",
	} {
		w.want(400, "POST /v1/playground", `{"channel": "telegram", `+body+`}`).has(cause)
	}
	if shown := w.shown(); shown != "" {
		t.Errorf("the real chat shows %q", shown)
	}
}

func TestAnOutlineHealsOnlyGrowingText(t *testing.T) {
	w := newWorld(t, "")
	w.want(200, "POST /v1/outline", `{"text": "**bo", "growing": true}`).has(`[{"tag":"strong","children":[{"text":"bo"}]}]`)
	w.want(200, "POST /v1/outline", `{"text": "**bo"}`).has(`[{"text":"**bo"}]`)
	w.want(400, "POST /v1/outline", `{"text": "`+strings.Repeat("x", reply.MaxReplyBytes+1)+`"}`).has("up to 2 MiB")
}

func TestStatsCountOutcomesAndDurations(t *testing.T) {
	w := newWorld(t, "")
	for chat, state := range map[string]host.State{"404": host.Failed, w.chat: host.Delivered} {
		path := w.startIn(chat)
		w.want(200, "POST "+path+"/events", delta(0, "x")+final)
		w.until("it is "+string(state), func() bool { return decode[Stats](w.want(200, "GET /v1/stats", "")).Turns[string(state)] == 1 })
	}
	w.until("one delivery is timed", func() bool {
		stats, timed := decode[Stats](w.want(200, "GET /v1/stats", "")), 0
		for _, count := range stats.Final.Counts {
			timed += count
		}
		return timed == 1 && stats.Calls["done"] > 0 && len(stats.Final.Counts) == len(stats.Final.Bounds)+1
	})
}

func TestTheUIsTokenIsTheDefaultTenants(t *testing.T) {
	w := newWorld(t, "", func(s *server) { s.UIToken = "of-the-link" })
	w.as("of-the-link").want(200, "GET /v1/me", "").has(`"tenant":"default"`)
	w.want(200, "GET /v1/me", "").has(`"tenant":"default"`)
}
