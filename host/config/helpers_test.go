package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
)

const commonManifest = `
abi = 1
version = "1.0.0"
[formats.plain]
limit = 4096
unit = "utf16"
markup.kind = "ranges"
[settings.botToken]
type = "secret"
required = true
env = "BOT_TOKEN_OF_NAME"
[settings.apiRoot]
type = "url"
default = "https://api.example.com"
env = "API_ROOT_OF_NAME"
[settings.hookSecret]
type = "secret"
[settings.baseUrl]
type = "url"
[settings.appId]
type = "string"
[settings.inbound]
type = "string"
choices = ["polling", "webhook"]
default = "polling"
[messages]
delete = true
format = "plain"
`

func pluginNamed(t testing.TB, name, rest string) config.Plugin {
	t.Helper()
	source := "name = '" + name + "'\ntitle = '" + name + "'\n" + strings.ReplaceAll(commonManifest, "NAME", strings.ToUpper(name)) + rest
	m, err := manifest.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return config.Plugin{Manifest: m, Bundled: name != "external"}
}

// options has these plugins: "edits" is an ordinary platform, "tuned" has defaults of its own,
// "mute" cannot change a message, and "external" is a third party's.
func options(t testing.TB, env map[string]string) config.Options {
	t.Helper()
	plugins := map[string]config.Plugin{
		"edits": pluginNamed(t, "edits", `edit = true
reply = true
[presentation]
blocksFollowDefault = true
[[budgets]]
actions = ["send"]
scope = "account"
calls = 30
per = "1s"
burst = 1
adjustable = true`),
		"tuned": pluginNamed(t, "tuned", `edit = true
[presentation]
quietMode = true
[defaults]
maxLinesPerMessage = 17
streaming.mode = "block"
streaming.block.coalesce = { minChars = 1500 }`),
		"mute":     pluginNamed(t, "mute", ""),
		"external": pluginNamed(t, "external", "edit = true"),
	}
	return config.Options{
		Plugins: func(config.Plugins) map[string]config.Plugin { return plugins },
		Getenv: func(name string) (string, bool) {
			value, ok := env[name]
			return value, ok
		},
	}
}

func parse(t testing.TB, source string, opts config.Options) *config.Config {
	t.Helper()
	c, err := config.Parse([]byte(source), "c.toml", opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// account returns the first account of a config that needs no variables.
func account(t testing.TB, source string) *config.Account {
	t.Helper()
	return parse(t, source, options(t, nil)).Tenants[0].Accounts[0]
}

func problems(t *testing.T, source string, opts config.Options) config.Problems {
	t.Helper()
	_, err := config.Parse([]byte(source), "c.toml", opts)
	found, ok := errors.AsType[config.Problems](err)
	if !ok {
		t.Fatalf("want problems, got %v", err)
	}
	return found
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
