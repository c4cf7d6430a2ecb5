package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// accountTables are the keys of a channel or an account, and of its chats.
type accountTables struct {
	own   *layer
	chats map[string]*layer
}

// channelTables are those of a channel and of its accounts, of which there is at least one.
type channelTables struct {
	accountTables
	accounts map[string]accountTables
}

// channel reads one channel and adds its enabled accounts to the tenant.
func (l *loader) channel(t *Tenant, id string, path toml.Key) {
	table := l.tableAt(path)
	off := table["enabled"] == false
	name, named := table["plugin"].(string)
	if !named {
		name = id
	}
	if _, installed := l.installed[name]; !installed {
		if !off {
			l.reportNoPlugin(name, path)
		}
		return
	}
	plugin := l.describe(name)

	l.dormant = off
	c := &channelTables{accounts: map[string]accountTables{}}
	c.accountTables = l.accountTables(keys.Channel, plugin.channel, path, "chats", "accounts")
	for name, path := range l.tables(tomldoc.Join(path, "accounts")) {
		l.checkName(path)
		l.dormant = off || l.tableAt(path)["enabled"] == false
		c.accounts[name] = l.accountTables(keys.Account, plugin.account, path, "chats")
	}
	l.dormant = false
	if len(c.accounts) == 0 {
		c.accounts[DefaultName] = accountTables{own: &layer{level: keys.Account, path: path}}
	}
	t.channels[id] = c

	for _, name := range tomldoc.Names(c.accounts) {
		if a := t.account(id, name, plugin); !off && a.view("").flag("enabled") {
			l.check(t, a, c.accounts[name].own.path)
			t.Accounts = append(t.Accounts, a)
		}
	}
}

func (l *loader) reportNoPlugin(name string, channel toml.Key) {
	installed := tomldoc.Names(l.installed)
	fix := `install it, or name another with the key "plugin"`
	if len(installed) > 0 {
		fix += " (" + strings.Join(installed, ", ") + ")"
	}
	l.report(Invalid, l.place(channel), fmt.Sprintf("there is no plugin %q", name), cmp.Or(didYouMean(name, installed), fix))
}

func (l *loader) accountTables(level keys.Level, shape *keys.Shape, path toml.Key, subtables ...string) accountTables {
	tables := accountTables{own: l.layer(level, shape, path, l.tableAt(path), subtables...), chats: map[string]*layer{}}
	for id, path := range l.tables(tomldoc.Join(path, "chats")) {
		if id == "" || id == "*" {
			l.report(Invalid, l.place(path), "is not a chat's id", `write keys for all chats one level up; groupPolicy = "open" allows every group`)
			continue
		}
		tables.chats[id] = l.layer(keys.Chat, chatShape, path, l.tableAt(path))
	}
	return tables
}

// account resolves one account of a channel that the file may or may not have.
func (t *Tenant) account(channel, name string, plugin *pluginKeys) *Account {
	a := &Account{Tenant: t.Name, Channel: channel, Name: name, Plugin: plugin.name, own: plugin.own, chats: map[string][]*layer{}}
	var nearest []accountTables
	if c := t.channels[channel]; c != nil {
		nearest = []accountTables{c.accounts[name], c.accountTables}
	}
	for _, tables := range nearest {
		a.layers = append(a.layers, tables.own)
		for id, chat := range tables.chats {
			a.chats[id] = append(a.chats[id], chat)
		}
	}
	a.layers = append(a.layers, plugin.defaults)
	if a.Agent = t.agentFor(a.view("")); a.Agent != nil {
		a.layers = append(a.layers, t.agentLayers[a.Agent.Name])
	}
	a.layers = append(a.layers, t.defaults)
	for id := range a.chats {
		a.chats[id] = append(a.chats[id], a.layers...)
	}

	v := a.view("")
	a.Values = map[string]string{}
	for _, key := range plugin.own {
		if value := v.get(key); value != nil && value != "" {
			a.Values[key.Name] = fmt.Sprint(value)
		}
	}
	a.Manifest = plugin.manifest.With(a.Values)
	a.Runtime = v.text("runtime")
	a.RateLimit = typed[float64](v, "accountRateLimit")
	a.MaxAttachmentBytes = int64(typed[float64](v, "mediaMaxMb") * (1 << 20))
	return a
}

// agentFor returns the agent that a channel names, or else the only one.
func (t *Tenant) agentFor(v view) *Agent {
	if v.written("agent") != nil || len(t.Agents) != 1 {
		return t.Agents[v.text("agent")]
	}
	return slices.Collect(maps.Values(t.Agents))[0]
}

// check reports what is only wrong with an account as a whole.
func (l *loader) check(t *Tenant, a *Account, path toml.Key) {
	v := a.view("")
	for _, key := range a.own {
		if key.Required {
			l.require(v, key, path)
		}
	}
	if credentials := credentialsOf(a); credentials != "" {
		l.claim(credentials, l.place(path), "two connections would take each other's messages, so give each its own or disable one")
	}
	l.checkAgent(t, a, path)
	for _, chat := range a.scopes() {
		if e := a.view(chat).find(modeKey); e != nil && e.value == "quiet" && !a.Manifest.Presentation.QuietMode {
			offered := slices.DeleteFunc(slices.Clone(modeKey.Choices), func(mode string) bool { return mode == "quiet" })
			l.report(Invalid, e.place, a.Manifest.Title+` has no mode "quiet"`, "use "+either(offered))
		}
	}
}

// scopes lists the chats that have tables of their own, after "" for all others.
func (a *Account) scopes() []string { return append([]string{""}, tomldoc.Names(a.chats)...) }

func (l *loader) checkAgent(t *Tenant, a *Account, path toml.Key) {
	if a.Agent != nil {
		return
	}
	fix := func() string {
		if len(t.Agents) == 0 {
			return "add it under " + keys.Agent.String()
		}
		return "use " + either(tomldoc.Names(t.Agents)) + ", or false to send messages to the inbox"
	}
	e := a.view("").written("agent")
	switch {
	case e == nil && len(t.Agents) > 1:
		l.report(Missing, l.place(tomldoc.Join(path, "agent")), "is required, as there are several agents", fix())
	case e != nil && e.value != nil && e.value != false:
		l.report(Invalid, e.place, fmt.Sprintf("there is no agent %q", e.value), fix())
	}
}

// credentialsOf returns a text that is equal for two accounts that are the same bot on the same
// server, or nothing if that cannot be told.
func credentialsOf(a *Account) string {
	// An optional secret, such as a webhook's, does not make another bot of the same token.
	secretRequired := slices.ContainsFunc(a.own, func(key *keys.Key) bool { return key.Required && key.Type == keys.Secret })
	identity, known := []string{"plugin", a.Plugin}, false
	for _, key := range a.own {
		identifies := key.Required || key.Type == keys.Secret && !secretRequired
		if !identifies && key.Type != keys.URL {
			continue
		}
		value := a.Values[key.Name]
		if e := a.view("").find(key); e != nil && e.value == nil {
			value = e.unresolved
		}
		if key.Required && value == "" {
			return ""
		}
		identity = append(identity, value)
		known = known || identifies && value != ""
	}
	if !known {
		return ""
	}
	return fmt.Sprintf("%q", identity)
}
