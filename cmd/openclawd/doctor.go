package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/config/oldkeys"
	"github.com/openclawd/openclawd/host/doctor"
)

type doctorCommand struct {
	Fix    bool `help:"Rewrite old keys, keeping a copy of the file, and then check it."`
	Online bool `help:"Also try each account's credentials and each agent. This needs the secrets."`
	JSON   bool `help:"Print JSON."`
}

// diagnosis is what the doctor found, and what it changed before that.
type diagnosis struct {
	OK       bool             `json:"ok"`
	Fixed    []string         `json:"fixed,omitempty"`
	Backup   string           `json:"backup,omitempty"`
	Findings []doctor.Finding `json:"findings"`
}

func (c *doctorCommand) Run(ctx context.Context, env *environment) error {
	file := env.configFile()
	var result diagnosis
	if c.Fix {
		if err := result.fix(ctx, file); err != nil {
			return err
		}
	}
	found, err := doctor.Examine(ctx, file, bundled{}, c.Online)
	if err != nil {
		return err
	}
	result.OK, result.Findings = found.Count(doctor.Error) == 0, found.Findings
	if c.JSON {
		err = env.printJSON(result)
	} else {
		result.print(env)
	}
	if err != nil {
		return err
	}
	return c.conclude(env, file, found)
}

// fix leaves a file that cannot be read or parsed alone, for the check to report.
func (d *diagnosis) fix(ctx context.Context, file string) error {
	before, err := doctor.Examine(ctx, file, bundled{}, false)
	if err != nil || !before.HasOldKeys() {
		return err
	}
	fixed, err := oldkeys.Fix(file)
	for _, change := range fixed.Changes {
		d.Fixed = append(d.Fixed, fmt.Sprintf("%s: %s", config.Place{File: file, Line: change.Line}, change))
	}
	d.Backup = fixed.Backup
	return err
}

func (d *diagnosis) print(env *environment) {
	line := func(label, text string) {
		fmt.Fprintf(env.stdout, "%-8s %s\n", label, strings.Map(withoutControls, text))
	}
	for _, change := range d.Fixed {
		line("fixed", change)
	}
	if d.Backup != "" {
		line("kept", "the file as it was, in "+d.Backup)
	}
	for _, finding := range d.Findings {
		line(string(finding.Severity), finding.String())
	}
}

// conclude sums up, as an error if anything is one.
func (c *doctorCommand) conclude(env *environment, file string, found *doctor.Report) error {
	if file == "" {
		file = "the built-in config"
	}
	summary := fmt.Sprintf("has %s and %s", counted(found.Count(doctor.Error), "error"), counted(found.Count(doctor.Warning), "warning"))
	switch {
	case found.BadConfig:
		return config.Problems{{Kind: config.Invalid, Message: file + " " + summary}}
	case found.Count(doctor.Error) > 0:
		return errors.New(file + " " + summary)
	case !c.JSON:
		fmt.Fprintln(env.stdout, file, summary)
	}
	return nil
}

func counted(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}
