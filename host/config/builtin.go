package config

import (
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

const openAIBaseURL = "https://api.openai.com/v1"

// builtIn writes the config that the environment implies, and loads it as it would a file's.
func builtIn(opts Options) (*Config, error) {
	root := tomldoc.Table{}
	l := newLoader(&tomldoc.Document{Values: root}, "", opts)
	if l.isSet("OPENCLAWD_TOKEN") {
		tomldoc.Set(root, toml.Key{"api", "token"}, reference("OPENCLAWD_TOKEN"))
	}
	top := l.daemon()
	// Whatever folder the daemon is started in is no place to take plugins from.
	l.config.Plugins.Dir = ""
	l.findPlugins()

	if l.isSet("OPENAI_BASE_URL") || l.isSet("OPENAI_API_KEY") {
		path := toml.Key{"agents", "entries", "main"}
		tomldoc.Set(root, path, tomldoc.Table{
			"baseUrl": reference("OPENAI_BASE_URL:-" + openAIBaseURL),
			"apiKey":  reference("OPENAI_API_KEY:-"),
			"model":   reference("OPENAI_MODEL:-"),
		})
		if !l.isSet("OPENAI_MODEL") {
			l.warn(Advice, l.place(tomldoc.Join(path, "model")), "no model is named, which most servers refuse", "set OPENAI_MODEL")
		}
	}
	for name, plugin := range l.installed {
		if channel := l.impliedChannel(plugin); channel != nil {
			tomldoc.Set(root, toml.Key{"channels", name}, channel)
		}
	}
	return l.finish(top)
}

// impliedChannel returns a bundled plugin's channel, if a variable gives a credential or a required setting.
func (l *loader) impliedChannel(plugin Plugin) tomldoc.Table {
	channel, wanted := tomldoc.Table{}, false
	for name, setting := range plugin.Manifest.Settings {
		if setting.Env == "" {
			continue
		}
		set := l.isSet(setting.Env)
		if set || setting.Required {
			channel[name] = reference(setting.Env)
		}
		wanted = wanted || set && (setting.Required || setting.Type == manifest.Secret)
	}
	if !wanted || !plugin.Bundled {
		return nil
	}
	senders, _ := l.opts.Getenv("OPENCLAWD_ALLOW_FROM")
	var ids []any
	for id := range strings.FieldsSeq(strings.ReplaceAll(senders, ",", " ")) {
		ids = append(ids, id)
	}
	if ids != nil {
		channel["allowFrom"] = ids
	}
	return channel
}

func (l *loader) isSet(variable string) bool {
	value, _ := l.opts.Getenv(variable)
	return value != ""
}

func reference(variable string) string { return "${" + variable + "}" }
