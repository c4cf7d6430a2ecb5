package config

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/config/oldkeys"
)

// pluginKeys is what a plugin's manifest adds to the config.
type pluginKeys struct {
	name             string
	manifest         *manifest.Manifest
	own              []*keys.Key
	channel, account *keys.Shape
	defaults         *layer
}

// describe returns an installed plugin's keys, and reports its manifest's problems the first time.
func (l *loader) describe(name string) *pluginKeys {
	if l.described[name] == nil {
		plugin, problems := describe(name, l.installed[name].Manifest)
		l.described[name] = plugin
		l.problems = append(l.problems, problems...)
	}
	return l.described[name]
}

var channelShape = keys.ShapeOf(keys.Channel)

func describe(name string, m *manifest.Manifest) (*pluginKeys, Problems) {
	// A manifest is not the operator's, so it gets to see no variable and no file.
	d := decoder{
		opts: Options{Getenv: func(string) (string, bool) { return "", false }},
		doc:  &tomldoc.Document{},
		file: name + "/" + manifest.FileName,
	}
	plugin := &pluginKeys{name: name, manifest: m}
	plugin.defaults = d.layer(keys.Plugin, pluginShape, toml.Key{"defaults"}, m.Defaults)
	for _, key := range keys.Of(m) {
		path := toml.Key{"settings", key.Name}
		if isReserved(key.Name) {
			d.report(Invalid, d.place(path), "the host reserves this name", "rename the setting")
			continue
		}
		if key.Default != nil && key.Default != "" && key.Type != keys.Secret {
			key.Default = d.entry(key, keys.Plugin, tomldoc.Join(path, "default"), key.Default).value
		}
		plugin.own = append(plugin.own, key)
	}
	plugin.channel = keys.ShapeOf(keys.Channel, plugin.own...)
	plugin.account = keys.ShapeOf(keys.Account, plugin.own...)
	for i := range d.problems {
		d.problems[i].Kind = Invalid
		d.problems[i].Fix = "this is for the plugin's author: " + d.problems[i].Fix
	}
	return plugin, d.problems.tidy()
}

func isReserved(name string) bool {
	return channelShape.Children[name] != nil || name == "accounts" || name == "chats" || oldkeys.IsOld(name) || strings.Contains(name, ".")
}

// Preview returns an account of the default tenant that runs on the given plugin, whether or not
// it is configured or enabled. It needs no credentials. The channel may name an account, as in
// "telegram/work"; otherwise it is the default account, or the first.
func (c *Config) Preview(channel string, p Plugin) (*Account, error) {
	plugin, problems := describe(p.Manifest.Name, p.Manifest)
	if len(problems) > 0 {
		return nil, problems
	}
	t := c.Tenants[0]
	id, name, named := strings.Cut(channel, "/")
	accounts := map[string]accountTables{DefaultName: {}}
	if configured := t.channels[id]; configured != nil {
		accounts = configured.accounts
	}
	if !named {
		name = DefaultName
	}
	if _, found := accounts[name]; !found {
		if named {
			return nil, fmt.Errorf("%s has no account %q; use %s", id, name, either(tomldoc.Names(accounts)))
		}
		name = tomldoc.Names(accounts)[0]
	}
	return t.account(id, name, plugin), nil
}
