// Package doctor finds all that is wrong with a config and its plugins at once and, if asked, tries
// its accounts and agents. It never touches the state, so it is safe beside a running daemon.
package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/config"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the daemon would not start, or a part of it would not work
	Warning Severity = "warning" // it works, but perhaps not as was meant
	Note    Severity = "note"    // this cannot be judged from here, or is only advice
	OK      Severity = "ok"      // something was tried, and works
)

// The kinds of finding besides the config's own.
const (
	KindPlugin  config.Kind = "plugin"
	KindAccount config.Kind = "account"
	KindAgent   config.Kind = "agent"
)

// Finding is one thing that the doctor has to say. It never holds a secret.
type Finding struct {
	Severity Severity `json:"severity"`
	config.Problem
}

// Report is the findings: the config's in the order of its file, then the plugins', then what was tried.
type Report struct {
	Findings []Finding
	// BadConfig says that the daemon would refuse the config.
	BadConfig bool
}

// Count returns how many findings have a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// HasOldKeys reports whether there is anything for package oldkeys to rewrite.
func (r *Report) HasOldKeys() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == config.OldKey || f.Kind == config.Deprecated })
}

// Examine checks a config file, or for "" the built-in config. Only online does it need the secrets
// and the network. Its error is about itself, never about the config.
func Examine(ctx context.Context, file string, bundled catalog.Bundled, online bool) (*Report, error) {
	loaded, err := catalog.Load(file, bundled, true)
	problems, refused := errors.AsType[config.Problems](err)
	if err != nil && !refused {
		return nil, err
	}
	r := &Report{Findings: []Finding{}}
	var waiting []*config.Account
	if !refused {
		problems, waiting = loaded.Config.Warnings, loaded.Waiting
		if advice, none := loaded.Config.WithoutChannels(); none && waiting == nil {
			problems = append(problems, advice)
		}
	}
	for _, problem := range problems {
		r.add(severityOf(problem, online), problem)
	}
	r.BadConfig = r.Count(Error) > 0
	r.examinePlugins(file, bundled, waiting)
	if !online || r.BadConfig {
		return r, nil
	}
	if loaded, err = catalog.Load(file, bundled, false); err != nil { // this time with the plugins' code
		return nil, err
	}
	r.examineStore(ctx, loaded.Config.Store)
	tried, err := tryAll(ctx, loaded)
	r.Findings = append(r.Findings, tried...)
	return r, err
}

func (r *Report) add(severity Severity, problem config.Problem) {
	r.Findings = append(r.Findings, Finding{severity, problem})
}

func severityOf(p config.Problem, online bool) Severity {
	switch {
	case !p.Warning || p.Kind == config.Missing || p.Kind == config.Unavailable && online:
		return Error
	case p.Kind == config.Unavailable || p.Kind == config.Advice:
		return Note // the daemon's environment may be another than ours
	default:
		return Warning
	}
}

// examinePlugins adds the plugins that cannot be used, which is an error if an account waits for one.
func (r *Report) examinePlugins(file string, bundled catalog.Bundled, waiting []*config.Account) {
	inventory, err := catalog.Survey(file, bundled)
	if inventory == nil {
		return // for a reason that is among the config's problems
	}
	place := config.Place{File: inventory.Directory.Path}
	if err != nil {
		r.add(Warning, config.Problem{Kind: KindPlugin, Place: place, Message: "the plugins directory cannot be read: " + err.Error()})
	}
	for _, p := range inventory.Plugins() {
		if p.Problem == "" || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Message == p.Problem }) {
			continue
		}
		severity := Warning
		if slices.ContainsFunc(waiting, func(a *config.Account) bool { return a.Plugin == p.Name }) {
			severity = Error
		}
		r.add(severity, config.Problem{Kind: KindPlugin, Place: place, Message: p.Problem, Fix: p.Fix})
	}
}
