package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/openclawd/openclawd/host/catalog"
)

type pluginCommand struct {
	New   pluginNewCommand   `cmd:"" group:"For authors" help:"Write a working Go plugin, with its simulator, to start from."`
	Build pluginBuildCommand `cmd:"" group:"For authors" help:"Compile a Go plugin."`
	Test  pluginTestCommand  `cmd:"" group:"For authors" help:"Run the conformance suite on a built plugin, in any language."`
	Sign  pluginSignCommand  `cmd:"" group:"For authors" help:"Sign a built plugin with a minisign key."`

	Install pluginInstallCommand `cmd:"" group:"For operators" help:"Show what a plugin may do, and install it if you agree."`
	Approve pluginApproveCommand `cmd:"" group:"For operators" help:"The same for a plugin that was copied into the plugins directory."`
	List    pluginListCommand    `cmd:"" group:"For operators" help:"List the plugins, or show what one may do."`
	Remove  pluginRemoveCommand  `cmd:"" group:"For operators" help:"Delete an installed plugin and its approval."`
}

// inventory needs no more of the config than its [plugins] table.
func (e *environment) inventory() (*catalog.Inventory, error) {
	return catalog.Survey(e.configFile(), bundled{})
}

type pluginListCommand struct {
	JSON bool   `help:"Print JSON, with digests and permissions."`
	Name string `arg:"" optional:"" help:"Show this plugin in full."`
}

func (c *pluginListCommand) Run(env *environment) error {
	inventory, err := env.inventory()
	if err != nil {
		return err
	}
	var listed []catalog.Plugin
	for _, p := range inventory.Plugins() {
		if c.Name == "" || p.Name == c.Name {
			listed = append(listed, p)
		}
	}
	switch {
	case listed == nil:
		return fmt.Errorf("there is no plugin %q", c.Name)
	case c.JSON:
		return env.printJSON(listed)
	case c.Name == "":
		err = printPluginTable(env.stdout, listed)
	}
	for _, p := range listed {
		if c.Name != "" && p.Digest != "" {
			printPlugin(env.stdout, p)
		}
		if p.Problem != "" {
			fmt.Fprintf(env.stdout, "\n%s; %s\n", harmless(p.Problem), p.Fix)
		}
	}
	return err
}

func printPluginTable(w io.Writer, listed []catalog.Plugin) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tVERSION\tRUNTIMES\tSTATE")
	for _, p := range listed {
		fmt.Fprintf(table, "%s\t%.32s\t%s\t%s\n", harmless(p.Name), harmless(p.Version), strings.Join(p.Runtimes, ", "), pluginState(p))
	}
	return table.Flush()
}

func pluginState(p catalog.Plugin) string {
	switch {
	case p.Problem != "":
		return "unusable"
	case p.Bundled:
		return "bundled"
	case p.SignedBy != "":
		return "signed by " + p.SignedBy
	default:
		return "approved"
	}
}

// printPlugin shows all that an operator agrees to. What is new comes last, next to the question.
func printPlugin(w io.Writer, p catalog.Plugin) {
	fmt.Fprintf(w, "%s %.32s, for %.64s\n%s\n", p.Name, harmless(p.Version), harmless(p.Title), p.Digest)
	printSentences(w, "What it may do:", p.Permissions.Grants)
	printSentences(w, "What the host holds it to:", p.Permissions.Limits)
	printSentences(w, "Wider than the version that was approved:", p.Wider)
}

func printSentences(w io.Writer, heading string, sentences []string) {
	if len(sentences) > 0 {
		fmt.Fprintf(w, "\n%s\n  %s\n", heading, strings.Join(sentences, "\n  "))
	}
}

// harmless keeps a stranger's text from moving the cursor or starting a line of its own.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
