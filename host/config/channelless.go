package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
)

// WithoutChannels says how to add a channel, if no tenant has one.
func (c *Config) WithoutChannels() (advice Problem, none bool) {
	if slices.ContainsFunc(c.Tenants, func(t *Tenant) bool { return len(t.Accounts) > 0 }) {
		return Problem{}, false
	}
	fix := fmt.Sprintf("add a [channels.NAME] table, where NAME is one of %s", strings.Join(tomldoc.Names(c.installed), ", "))
	if c.File == "" {
		fix = fmt.Sprintf("set one of %s, or write openclawd.toml with a [channels.NAME] table", strings.Join(c.credentialVariables(), ", "))
	}
	return Problem{Kind: Advice, Place: Place{File: c.File}, Message: "no channel is configured", Fix: fix, Warning: true}, true
}

// credentialVariables has a variable for each plugin that the built-in config can start.
func (c *Config) credentialVariables() (variables []string) {
	for _, name := range tomldoc.Names(c.installed) {
		settings := c.installed[name].Manifest.Settings
		for _, key := range tomldoc.Names(settings) {
			if s := settings[key]; s.Env != "" && s.Required && s.Type == manifest.Secret {
				variables = append(variables, s.Env)
				break
			}
		}
	}
	return variables
}
