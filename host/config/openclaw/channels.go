package openclaw

import (
	"cmp"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

func (im *importer) channels() {
	for _, channel := range im.root.at("channels").items() {
		plugin, installed := im.plugins[channel.name()]
		switch {
		case installed:
			im.channel(channel, plugin.Manifest)
		case channel.name() != "defaults" && channel.name() != "modelByChannel":
			channel.note("there is no plugin for this channel")
		}
	}
}

func (im *importer) channel(channel *node, m *manifest.Manifest) {
	path := toml.Key{"channels", channel.name()}
	im.account(scope{channel: channel, own: channel}, m, path)

	accounts := channel.at("accounts").items()
	for _, account := range accounts {
		to := tomldoc.Join(path, "accounts", account.name())
		im.account(scope{channel: channel, own: account}, m, to)
		// An account's groups replace the channel's in OpenClaw and add to them here, so each gets its own.
		im.groups(scope{channel: channel, own: account}, to)
	}

	// In OpenClaw the channel's own credentials, or else the environment's, are an account as well.
	switch listed := channel.at("accounts", config.DefaultName) != nil; {
	case listed:
		path = tomldoc.Join(path, "accounts", config.DefaultName)
	case len(accounts) == 0:
		im.groups(scope{channel: channel, own: channel}, path)
	case im.hasCredential(path, m):
		path = tomldoc.Join(path, "accounts", config.DefaultName)
		im.set(path, tomldoc.Table{})
		im.groups(scope{channel: channel, own: channel}, path)
	default:
		return
	}
	im.fromEnvironment(path, m)
}

// fromEnvironment refers to the variables on which OpenClaw falls back for a default account.
func (im *importer) fromEnvironment(account toml.Key, m *manifest.Manifest) {
	own, shared := tomldoc.TableAt(im.out, account...), tomldoc.TableAt(im.out, account[:2]...)
	written := im.hasCredential(account, m) || im.hasCredential(account[:2], m)
	for name, setting := range m.Settings {
		switch {
		case setting.Env == "" || own[name] != nil || shared[name] != nil:
		case setting.Required:
			own[name] = "${" + setting.Env + "}"
		case setting.Type == manifest.Secret && !written:
			own[name] = "${" + setting.Env + ":-}"
		}
	}
}

// renamed lists plugins' own settings that OpenClaw writes differently.
var renamed = []struct{ plugin, from, to, old, now string }{
	{"slack", "mode", "inbound", "socket", "socket"},
	{"slack", "mode", "inbound", "http", "webhook"},
}

// account imports the settings of a channel or an account, other than its groups.
func (im *importer) account(s scope, m *manifest.Manifest, to toml.Key) {
	im.set(to, tomldoc.Table{})
	im.copy(s.own, keys.ShapeOf(keys.Account, keys.Of(m)...), to)
	im.direct(s, to)
	for _, r := range renamed {
		if from := s.own.at(r.from); r.plugin == m.Name && from.peek() == r.old {
			from.take()
			im.set(tomldoc.Join(to, r.to), r.now)
		}
	}
}

func (im *importer) hasCredential(channel toml.Key, m *manifest.Manifest) bool {
	for name := range tomldoc.TableAt(im.out, channel...) {
		if setting := m.Settings[name]; setting.Required && setting.Type == manifest.Secret {
			return true
		}
	}
	return false
}

// bindings gives each channel and account its agent, if there are several.
func (im *importer) bindings() {
	channels, agents := tomldoc.TableAt(im.out, "channels"), tomldoc.TableAt(im.out, "agents", "entries")
	for _, binding := range im.root.at("bindings").items() {
		agent, _ := binding.at("agentId").peek().(string)
		table := boundTable(binding.at("match"), channels)
		if table == nil || agents[agent] == nil {
			binding.note("only a whole channel or account can be given an agent, and both must have been imported")
			continue
		}
		binding.take()
		if table["agent"] == nil && len(agents) > 1 {
			table["agent"] = agent
		}
	}
	for id := range channels {
		if table := tomldoc.TableAt(channels, id); table["agent"] == nil && len(agents) > 1 {
			table["agent"] = im.defaultAgent
		}
	}
}

// boundTable returns the channel or account that a binding matches the whole of, or nil.
func boundTable(match *node, channels tomldoc.Table) tomldoc.Table {
	for _, condition := range match.items() {
		if condition.name() != "channel" && condition.name() != "accountId" {
			return nil
		}
	}
	id, _ := match.at("channel").peek().(string)
	account, _ := match.at("accountId").peek().(string)
	account = cmp.Or(account, config.DefaultName)
	channel := tomldoc.TableAt(channels, id)
	if account == "*" || account == config.DefaultName && channel["accounts"] == nil {
		return channel
	}
	return tomldoc.TableAt(channel, "accounts", account)
}
