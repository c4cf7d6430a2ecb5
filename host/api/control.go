package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/ui/outline"
	"github.com/openclawd/openclawd/host/ui/playground"
)

// controlRoutes are those that exist for the Control UI.
func (s *server) controlRoutes(api huma.API) {
	route(api, op("GET /v1/me", "me", "Name the token's tenant and its agents"), me)
	route(api, op("GET /v1/stats", "stats", "Sum up outcomes and latency since the start"), s.stats)
	route(api, op("GET /v1/plugins", "listPlugins", "List plugins, their permissions and the config's warnings"), s.listPlugins)
	route(api, op("POST /v1/outline", "outline", "Turn Markdown into a tree of elements"), s.outline)
	route(api, op("GET /v1/playground", "playgroundChoices", "List the playground's samples and channels"), s.playgroundChoices)
	route(api, op("POST /v1/playground", "play", "Play a reply into a channel, with no platform"), s.play)
}

// Identity is who a token belongs to.
type Identity struct {
	Tenant string   `json:"tenant"`
	Agents []string `json:"agents" nullable:"false"`
}

func me(_ context.Context, t *host.Tenant, _ *none) (*result[Identity], error) {
	return &result[Identity]{Identity{t.Name, append([]string{}, slices.Sorted(maps.Keys(t.Config().Agents))...)}}, nil
}

// PluginList is the plugins that a tenant may see, and the warnings about its part of the config.
type PluginList struct {
	Plugins  []catalog.Plugin `json:"plugins" nullable:"false"`
	Warnings []Warning        `json:"warnings" nullable:"false"`
}

// Warning is something to know about the config, such as a deprecated key.
type Warning config.Problem

func (s *server) listPlugins(_ context.Context, t *host.Tenant, _ *none) (*result[PluginList], error) {
	loaded, isOperator := s.Catalog(), t.Name == config.DefaultName
	list := PluginList{Plugins: []catalog.Plugin{}, Warnings: []Warning{}}
	for _, p := range s.pluginsOf(loaded) {
		if !isOperator { // these name the operator's files
			p.Problem, p.Fix = "", ""
		}
		if sees(t, p.Name, p.Bundled) {
			list.Plugins = append(list.Plugins, p)
		}
	}
	for _, warning := range loaded.Config.Warnings {
		if !isOperator {
			warning.File, warning.Line = "", 0
		}
		if isOperator || strings.HasPrefix(warning.Key, "tenants."+t.Name+".") {
			list.Warnings = append(list.Warnings, Warning(warning))
		}
	}
	return &result[PluginList]{list}, nil
}

// listing is the plugins of one config.
type listing struct {
	loaded  *catalog.Loaded
	plugins []catalog.Plugin
}

// pluginsOf lists a config's plugins only once, because that hashes all of their code.
func (s *server) pluginsOf(loaded *catalog.Loaded) []catalog.Plugin {
	last := s.listing.Load()
	if last == nil || last.loaded != loaded {
		last = &listing{loaded, loaded.Plugins()}
		s.listing.Store(last)
	}
	return last.plugins
}

// sees keeps a drop-in, which may be one tenant's own, from the tenants that do not run it.
func sees(t *host.Tenant, plugin string, bundled bool) bool {
	runsIt := func(a *config.Account) bool { return a.Plugin == plugin }
	return bundled || t.Name == config.DefaultName || slices.ContainsFunc(t.Config().Accounts, runsIt)
}

// Source is a model's text.
type Source struct {
	Text    string `json:"text"`
	Growing bool   `json:"growing,omitempty" doc:"More will follow, so half-written markup is hidden."`
}

// Outline is formatted text.
type Outline struct {
	Nodes []outline.Node `json:"nodes" nullable:"false"`
}

func (s *server) outline(_ context.Context, t *host.Tenant, in *struct{ Body Source }) (*result[Outline], error) {
	if len(in.Body.Text) > reply.MaxReplyBytes {
		return nil, problemf(http.StatusBadRequest, "text can have up to %d MiB", reply.MaxReplyBytes>>20)
	}
	stage := markdown.Complete
	if in.Body.Growing {
		stage = markdown.Healed
	}
	defer s.share(t).compute()()
	return &result[Outline]{Outline{append([]outline.Node{}, outline.OfMarkdown(in.Body.Text, stage)...)}}, nil
}

// compute waits for the tenant's other formatting and playing, so that they take one core at most.
func (s *share) compute() (done func()) {
	s.computing.Lock()
	return s.computing.Unlock
}

// PlaygroundChoices is what can be played, and where.
type PlaygroundChoices struct {
	Samples  []playground.Sample  `json:"samples" nullable:"false"`
	Channels []playground.Channel `json:"channels" nullable:"false"`
}

func (s *server) playable(t *host.Tenant) map[string]config.Plugin {
	plugins := map[string]config.Plugin{}
	for name, p := range s.Catalog().Packages {
		if sees(t, name, p.Bundled) {
			plugins[name] = config.Plugin{Manifest: p.Manifest, Bundled: p.Bundled}
		}
	}
	return plugins
}

func (s *server) playgroundChoices(_ context.Context, t *host.Tenant, _ *none) (*result[PlaygroundChoices], error) {
	plugins, choices := s.playable(t), PlaygroundChoices{Samples: playground.Samples, Channels: []playground.Channel{}}
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		choices.Channels = append(choices.Channels, playground.Describe(plugins[name]))
	}
	return &result[PlaygroundChoices]{choices}, nil
}

func (s *server) play(ctx context.Context, t *host.Tenant, in *struct{ Body playground.Request }) (*result[*playground.Recording], error) {
	p, found := s.playable(t)[in.Body.Channel]
	if !found {
		return nil, problemf(http.StatusNotFound, "there is no channel %q", in.Body.Channel)
	}
	defer s.share(t).compute()()
	if err := ctx.Err(); err != nil { // the page has moved on while this waited
		return nil, err
	}
	recording, err := playground.Play(p, in.Body)
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	return &result[*playground.Recording]{recording}, nil
}
