package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/internal/textfile"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// Plugin is an installed plugin, as far as the config cares.
type Plugin struct {
	Manifest *manifest.Manifest
	Bundled  bool
}

// Options are what a config is read against.
type Options struct {
	// Plugins returns the installed plugins by name, given the file's [plugins] table.
	Plugins func(Plugins) map[string]Plugin
	// Getenv looks up a variable; nil for the process's environment.
	Getenv func(string) (string, bool)
	// Offline is for commands that connect to nothing. Problems of the kinds Unavailable and
	// Missing are then only warnings, and a bad config's problems include its warnings.
	Offline bool
}

// Load reads a config file or, for "", makes the built-in config from the environment.
// Its error is [Problems].
func Load(file string, opts Options) (*Config, error) {
	if file == "" {
		return builtIn(opts)
	}
	source, err := textfile.Read(file, tomldoc.MaxBytes)
	if err != nil {
		return nil, Problems{{Kind: Invalid, Place: Place{File: file}, Message: "cannot be read: " + err.Error()}}
	}
	return Parse(source, file, opts)
}

// Parse reads the text of the config file name, from whose folder relative paths start.
// Its error is [Problems].
func Parse(source []byte, name string, opts Options) (*Config, error) {
	doc, err := tomldoc.Parse(source)
	if syntax, failed := errors.AsType[*tomldoc.SyntaxError](err); failed {
		return nil, Problems{{Kind: Invalid, Place: Place{File: name, Line: syntax.Line}, Message: "not valid TOML: " + syntax.Message}}
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, Problems{{Kind: Invalid, Place: Place{File: name}, Message: err.Error()}}
	}
	l := newLoader(doc, name, opts)
	l.dir = filepath.Dir(path)
	l.files = []string{path}
	top := l.daemon()
	l.config.Plugins.Dir = l.absolute(l.config.Plugins.Dir)
	l.findPlugins()
	return l.finish(top)
}

// loader holds the state of one load.
type loader struct {
	*decoder
	config    *Config
	installed map[string]Plugin
	described map[string]*pluginKeys
	// The first user of each set of credentials and of each API token.
	credentials map[string]Place
}

func newLoader(doc *tomldoc.Document, file string, opts Options) *loader {
	if opts.Getenv == nil {
		opts.Getenv = os.LookupEnv
	}
	return &loader{
		decoder:     &decoder{opts: opts, doc: doc, file: file},
		config:      &Config{File: file},
		described:   map[string]*pluginKeys{},
		credentials: map[string]Place{},
	}
}

// daemon reads the keys of the top level.
func (l *loader) daemon() *layer {
	top := l.layer(keys.Top, topShape, nil, l.doc.Values, "agents", "channels", "tenants")
	v := view{layers: []*layer{top}}
	l.config.API = API{Listen: v.text("api.listen"), Token: v.text("api.token")}
	l.config.Store = Store{
		URL: v.text("store.url"), Credentials: v.text("store.credentials"),
		CA: v.text("store.tls.ca"), Cert: v.text("store.tls.cert"), Key: v.text("store.tls.key"),
	}
	l.config.Plugins = Plugins{
		Dir:             v.text("plugins.dir"),
		TrustedKeys:     v.list("plugins.trustedKeys"),
		AllowUnconfined: v.flag("plugins.allowUnconfined"),
	}
	l.config.Webhooks = Webhooks{Listen: v.text("webhooks.listen"), PublicURL: v.text("webhooks.publicUrl")}
	l.config.Log = Log{
		Level: v.text("log.level"),
		JSON:  v.text("log.format") == "json",
		Text:  v.flag("log.messageText"),
		Wire:  v.flag("log.wire"),
	}
	l.config.Hosting = l.hosting(v)
	l.judgeOwn(top)
	return top
}

func (l *loader) findPlugins() {
	if l.opts.Plugins != nil {
		l.installed = l.opts.Plugins(l.config.Plugins)
	}
}

// finish reads every tenant, the one at the top level first.
func (l *loader) finish(top *layer) (*Config, error) {
	l.migrate()
	l.tenant(DefaultName, top, "api.token")
	for name, path := range l.tables(toml.Key{"tenants"}) {
		if name == DefaultName {
			l.report(Invalid, l.place(path), "the default tenant is the top level of the file", "move its keys there, or rename it")
			continue
		}
		l.checkName(path)
		l.tenant(name, l.layer(keys.Tenant, tenantShape, path, l.tableAt(path), "agents", "channels"), "token")
	}
	if len(l.problems) > 0 {
		if l.opts.Offline {
			l.problems = append(l.problems, l.warnings...)
		}
		return nil, l.problems.tidy()
	}
	slices.Sort(l.files)
	l.config.Files = slices.Compact(l.files)
	l.config.installed = l.installed
	l.config.Warnings = l.warnings.tidy()
	return l.config, nil
}
