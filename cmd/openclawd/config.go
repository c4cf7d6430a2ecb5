package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/reference"
	"github.com/openclawd/openclawd/host/replay"
)

type configCommand struct {
	Explain configExplainCommand `cmd:"" help:"Show a channel's effective settings, where each came from, and the path that a turn takes."`
	Schema  configSchemaCommand  `cmd:"" help:"Print the config's JSON Schema, for editors."`
}

type configExplainCommand struct {
	Channel string `arg:"" help:"The channel, or CHANNEL/ACCOUNT. It need not be configured."`
	Tenant  string `placeholder:"NAME" help:"The tenant whose account it is, if not the default."`
	Chat    string `placeholder:"ID" help:"Explain this chat, with its chats entry."`
	Group   bool   `help:"Explain a group, not a direct chat."`
	Thread  bool   `help:"Explain a thread."`
	JSON    bool   `help:"Print JSON."`
}

type explanation struct {
	Channel  string             `json:"channel"`
	Account  string             `json:"account"`
	Path     string             `json:"path"`
	Reason   string             `json:"reason"`
	Settings []config.Explained `json:"settings"`
}

func (c *configExplainCommand) Run(env *environment) error {
	account, err := c.account(env)
	if err != nil {
		return usageUnlessConfig(err)
	}
	path := replay.Stage{Manifest: account.Manifest, Settings: account.Settings(c.Chat, ""), Group: c.Group, Thread: c.Thread}.Path()
	x := explanation{account.Channel, account.Name, path.String(), path.Reason, account.Explain(c.Chat)}
	if c.JSON {
		return env.printJSON(x)
	}
	fmt.Fprintf(env.stdout, "Account: %s\n", account.ID())
	if c.Chat != "" && !account.Access(c.Chat).Listed {
		fmt.Fprintf(env.stdout, "Chat:    %q has no chats entry\n", c.Chat)
	}
	fmt.Fprintf(env.stdout, "Path:    %s, because %s\n\n", x.Path, x.Reason)
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tFROM\tVALUE")
	for _, setting := range x.Settings {
		origin, value := setting.Level, cmp.Or(setting.Value, "-")
		if setting.From.Line > 0 {
			origin += ", " + config.Place{File: setting.From.File, Line: setting.From.Line}.String()
		}
		if setting.Note != "" {
			value += " (" + setting.Note + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", setting.Key, origin, strings.Map(withoutControls, value))
	}
	return table.Flush()
}

func (c *configExplainCommand) account(env *environment) (*config.Account, error) {
	loaded, err := env.loadOffline()
	if err != nil {
		return nil, err
	}
	if c.Tenant == "" || c.Tenant == config.DefaultName {
		return loaded.Preview(c.Channel)
	}
	i := slices.IndexFunc(loaded.Config.Tenants, func(t *config.Tenant) bool { return t.Name == c.Tenant })
	if i < 0 {
		return nil, fmt.Errorf("there is no tenant %q", c.Tenant)
	}
	var ids []string
	for _, account := range loaded.Config.Tenants[i].Accounts {
		if account.ID() == c.Channel {
			return account, nil
		}
		ids = append(ids, account.ID())
	}
	return nil, fmt.Errorf("the tenant %s has no account %q; its accounts are %q", c.Tenant, c.Channel, ids)
}

type configSchemaCommand struct{}

// Run needs no config, since a schema is most wanted while that is being written.
func (*configSchemaCommand) Run(env *environment) error {
	plugins, err := bundledPlugins()
	if err != nil {
		return err
	}
	var manifests []*manifest.Manifest
	for _, name := range (bundled{}).Names() {
		manifests = append(manifests, plugins[name].Manifest)
	}
	schema, err := reference.Schema(manifests)
	if err == nil {
		_, err = env.stdout.Write(schema)
	}
	return err
}

func bundledPlugins() (map[string]config.Plugin, error) {
	plugins := map[string]config.Plugin{}
	for _, name := range (bundled{}).Names() {
		parsed, err := manifest.Parse(bundled{}.Manifest(name))
		if err != nil {
			return nil, fmt.Errorf("the bundled plugin %s: %w", name, err)
		}
		plugins[name] = config.Plugin{Manifest: parsed, Bundled: true}
	}
	return plugins, nil
}
