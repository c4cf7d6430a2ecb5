// Package openclaw turns an OpenClaw openclaw.json into an openclawd.toml.
//
// Where OpenClaw can say something about access that openclawd cannot, the result is the stricter,
// or comes with a note.
package openclaw

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/config/oldkeys"
)

// Result is an imported config. Its notes name keys and hold no secret.
type Result struct {
	TOML    string `json:"toml"`    // loads offline with the same plugins
	LeftOut []Note `json:"leftOut"` // what has no counterpart
	Check   []Note `json:"check"`   // what was imported with a difference, and what must be supplied before serving
}

// Note is a remark on one key.
type Note struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

func (n Note) String() string { return n.Key + ": " + n.Reason }

// Import converts an openclaw.json with old or new keys. It imports the channels that have one of the plugins.
func Import(file string, plugins map[string]config.Plugin) (*Result, error) {
	value, err := new(reader).file(filepath.Clean(file), 0)
	if err != nil {
		return nil, err
	}
	values, isObject := value.(tomldoc.Table)
	if !isObject {
		return nil, fmt.Errorf("%s: it must hold one object", file)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	im := &importer{plugins: plugins, dir: dir, out: tomldoc.Table{}, result: &Result{}}
	if list, _ := tomldoc.Get(values, "agents", "list").([]any); len(list) > 0 {
		im.defaultAgent, _ = tomldoc.Get(list[0], "id").(string)
	}
	oldkeys.Migrate(values)
	im.root = &node{value: values}

	im.set(toml.Key{"log", "level"}, im.root.at("logging", "level").take())
	im.root.at("env").note("set these variables in the daemon's environment")
	im.channels()
	im.agents()
	im.bindings()
	im.root.report(im.result)
	return im.result, im.settle()
}

type importer struct {
	plugins      map[string]config.Plugin
	dir          string
	root         *node
	out          tomldoc.Table
	defaultAgent string
	result       *Result
}

// set writes a value, unless it is absent.
func (im *importer) set(path toml.Key, value any) {
	if value != nil && value != "" {
		tomldoc.Set(im.out, path, value)
	}
}

// copy imports every value that has the same name in both programs, other than who may talk.
func (im *importer) copy(from *node, shape *keys.Shape, to toml.Key) {
	for name, child := range shape.Children {
		path := tomldoc.Join(to, name)
		switch {
		case child.Key == nil:
			im.copy(from.at(name), child, path)
		case child.Key.Type == keys.Secret:
			im.set(path, im.secret(from, name))
		case !isAccess(name):
			im.set(path, from.at(name).take())
		}
	}
}

// secret imports a credential that is written out, referred to, or kept in a file.
func (im *importer) secret(parent *node, name string) any {
	ref := parent.at(name)
	if ref == nil {
		file := parent.at(name + "File")
		if file == nil && name == "botToken" {
			file = parent.at("tokenFile")
		}
		return im.secretFile(file.text())
	}
	if text := ref.text(); ref.taken {
		return text
	}
	id, _ := ref.at("id").peek().(string)
	providerName, _ := ref.at("provider").peek().(string)
	provider := im.root.at("secrets", "providers", providerName)
	switch source := ref.at("source").peek(); {
	case source == "env":
		ref.take()
		return "${" + id + "}"
	case source == "file" && provider.at("mode").peek() == "singleValue":
		ref.take()
		provider.take()
		return im.secretFile(provider.at("path").text())
	default:
		ref.note("openclawd takes a secret from a variable, or from a file that holds nothing else")
		return nil
	}
}

func (im *importer) secretFile(name string) any {
	switch {
	case name == "":
		return nil
	case strings.HasPrefix(name, "~/"):
		name = "${HOME}" + name[1:]
	case !filepath.IsAbs(name) && !strings.HasPrefix(name, "${"):
		name = filepath.Join(im.dir, name)
	}
	return tomldoc.Table{"file": name}
}

// settle has the loader judge the result, and takes out what it refuses until it loads.
func (im *importer) settle() error {
	opts := config.Options{
		Plugins: func(config.Plugins) map[string]config.Plugin { return im.plugins },
		Getenv:  func(string) (string, bool) { return "", false },
		Offline: true,
	}
	for {
		im.result.TOML = format(im.out)
		loaded, err := config.Parse([]byte(im.result.TOML), "openclawd.toml", opts)
		if err == nil {
			for _, warning := range loaded.Warnings {
				im.result.Check = append(im.result.Check, noteOf(warning))
			}
			return nil
		}
		problems, _ := errors.AsType[config.Problems](err)
		refused := map[string]config.Problem{}
		for _, problem := range problems {
			if !problem.Warning {
				refused[problem.Key] = problem
			}
		}
		im.withdraw(nil, refused)
		if format(im.out) == im.result.TOML {
			return fmt.Errorf("the imported config does not load: %w", err)
		}
	}
}

// withdraw removes the refused keys under a path. Where removing one could let in more, it closes it instead.
func (im *importer) withdraw(path toml.Key, refused map[string]config.Problem) {
	table := tomldoc.TableAt(im.out, path...)
	for _, name := range tomldoc.Names(table) {
		inner := tomldoc.Join(path, name)
		problem, isRefused := refused[inner.String()]
		if !isRefused {
			im.withdraw(inner, refused)
			continue
		}
		note := noteOf(problem)
		switch account := tomldoc.TableAt(table, name); {
		case name == "dmPolicy" || name == "groupPolicy":
			table[name] = "disabled"
			note.Reason += ` (now "disabled")`
		case (len(path) == 1 && path[0] == "channels" || len(path) == 3 && path[2] == "accounts") && account["enabled"] != false:
			account["enabled"] = false
			note.Reason += " (now disabled)"
		default:
			delete(table, name)
		}
		im.result.LeftOut = append(im.result.LeftOut, note)
	}
}

func noteOf(problem config.Problem) Note {
	return Note{Key: problem.Key, Reason: config.Problem{Message: problem.Message, Fix: problem.Fix}.String()}
}
