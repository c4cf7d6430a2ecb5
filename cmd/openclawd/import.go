package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/openclawd/openclawd/host/config/openclaw"
)

type importCommand struct {
	File string `arg:"" help:"An openclaw.json, with old or new keys."`
	JSON bool   `help:"Print JSON: the config, and the notes with it."`
}

// Run reads no config of ours: the shell has often just emptied it, to take the output.
func (c *importCommand) Run(env *environment) error {
	plugins, err := bundledPlugins()
	if err != nil {
		return err
	}
	result, err := openclaw.Import(c.File, plugins)
	if err != nil {
		return err
	}
	if c.JSON {
		return env.printJSON(result)
	}
	if _, err := io.WriteString(env.stdout, result.TOML); err != nil {
		return err
	}
	printNotes(env.stderr, "Left out:", result.LeftOut)
	printNotes(env.stderr, "To check:", result.Check)
	return nil
}

func printNotes(w io.Writer, heading string, notes []openclaw.Note) {
	if len(notes) > 0 {
		fmt.Fprintln(w, heading)
	}
	for _, note := range notes {
		fmt.Fprintln(w, " ", strings.Map(withoutControls, note.String()))
	}
}
