package playground

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/keys"
)

const (
	modeKey   = "streaming.mode"
	nativeKey = "streaming.nativeTransport"
	// blocksMode turns blocks on. In a config that is a key of its own, and no mode.
	blocksMode = "blocks"
)

// Channel is what can be chosen for one plugin.
type Channel struct {
	Name     string   `json:"name"`
	Title    string   `json:"title"`
	Modes    []string `json:"modes" nullable:"false"`
	Switches []Switch `json:"switches" nullable:"false"`
}

// Switch is a boolean setting that changes what readers see.
type Switch struct {
	Key     string `json:"key"`
	Doc     string `json:"doc"`
	Default bool   `json:"default"`
}

// Choice is a channel's settings. What is left out has its default.
type Choice struct {
	Channel  string          `json:"channel" maxLength:"64"`
	Mode     string          `json:"mode,omitempty" maxLength:"16" doc:"A streaming.mode, or blocks."`
	Switches map[string]bool `json:"switches,omitempty" maxProperties:"16"`
}

// Describe lists the choices that have an effect on a plugin, by asking the config about each.
func Describe(p config.Plugin) Channel {
	m := p.Manifest
	channel := Channel{Name: m.Name, Title: m.Title, Modes: []string{}, Switches: switches(p)}
	for _, mode := range append(slices.Clone(keys.Named(modeKey).Choices), blocksMode) {
		if _, warnings, err := load(p, Choice{Mode: mode}); err == nil && warnings == nil {
			channel.Modes = append(channel.Modes, mode)
		}
	}
	return channel
}

func switches(p config.Plugin) []Switch {
	m, all := p.Manifest, []Switch{}
	if account, _, err := load(p, Choice{}); err == nil && m.Stream != nil {
		all = append(all, Switch{nativeKey, keys.Named(nativeKey).Doc, account.Settings("", "").NativeTransport})
	}
	for _, name := range slices.Sorted(maps.Keys(m.Settings)) {
		picksFormat := func(f manifest.Format) bool { return f.When == name }
		if slices.ContainsFunc(slices.Collect(maps.Values(m.Formats)), picksFormat) {
			all = append(all, Switch{name, m.Settings[name].Doc, m.Settings[name].Default == true})
		}
	}
	return all
}

// check keeps anything but the offered choices out of the TOML.
func (c Choice) check(p config.Plugin) error {
	offered := Describe(p)
	if c.Mode != "" && !slices.Contains(offered.Modes, c.Mode) {
		return fmt.Errorf("%s has no mode %q; its modes are %q", offered.Name, c.Mode, offered.Modes)
	}
	for key := range c.Switches {
		if !slices.ContainsFunc(offered.Switches, func(s Switch) bool { return s.Key == key }) {
			return fmt.Errorf("%s has no switch %.64q", offered.Name, key)
		}
	}
	return nil
}

// toml writes a channel's table, with a variable in place of each credential.
func (c Choice) toml(m *manifest.Manifest) string {
	lines := []string{"[channels." + m.Name + "]"}
	set := func(key, value string) { lines = append(lines, key+" = "+value) }
	for _, name := range slices.Sorted(maps.Keys(m.Settings)) {
		switch s := m.Settings[name]; {
		case s.Required:
			set(name, strconv.Quote("${"+variable(m.Name, name, s)+"}"))
		case s.Type == manifest.Secret && s.Env != "":
			set(name, strconv.Quote("${"+s.Env+":-}"))
		}
	}
	switch c.Mode {
	case "":
	case blocksMode:
		set("streaming.block.enabled", "true")
	default:
		set(modeKey, strconv.Quote(c.Mode))
	}
	for _, key := range slices.Sorted(maps.Keys(c.Switches)) {
		set(key, strconv.FormatBool(c.Switches[key]))
	}
	return strings.Join(lines, "\n") + "\n"
}

func variable(plugin, name string, s manifest.Setting) string {
	if s.Env != "" {
		return s.Env
	}
	return strings.ToUpper(strings.ReplaceAll(plugin+"_"+name, "-", "_"))
}

// load reads a choice's TOML as a whole config, so that what is played is what that text does.
// It sees neither the daemon's config nor its environment. The warnings are of keys with no effect.
func load(p config.Plugin, c Choice) (account *config.Account, warnings []string, err error) {
	name := p.Manifest.Name
	cfg, err := config.Parse([]byte(c.toml(p.Manifest)), "", config.Options{
		Plugins: func(config.Plugins) map[string]config.Plugin { return map[string]config.Plugin{name: p} },
		Getenv:  func(string) (string, bool) { return "", false },
		Offline: true,
	})
	if err != nil {
		return nil, nil, errors.New("the settings do not load: " + err.Error())
	}
	for _, warning := range cfg.Warnings {
		if warning.Kind == config.NoEffect {
			warnings = append(warnings, warning.Key+": "+warning.Message)
		}
	}
	account, err = cfg.Preview(name, p)
	return account, warnings, err
}
