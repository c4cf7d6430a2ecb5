package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts leave the work to "openclawd complete", so they never go out of date. Where that
// has nothing to offer, the shell offers files.
var completionScripts = map[string]string{
	"bash": `_openclawd() {
	COMPREPLY=($("${1/#\~/$HOME}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _openclawd openclawd
`,
	"zsh": `_openclawd() {
	local -a offers=(${(f)"$(${~words[1]} complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#offers )); then compadd -a offers; else _files; fi
}
compdef _openclawd openclawd
`,
	"fish": `function __openclawd_offers
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	$words[1] complete -- $words[2..] "$current" 2>/dev/null | string match -r '.+'
end
complete -c openclawd -n '__openclawd_offers >/dev/null' -f -a '(__openclawd_offers)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string {
	return `Load it in the shell's start-up file:

    source <(openclawd completion bash)
    source <(openclawd completion zsh)     # after compinit
    openclawd completion fish | source`
}

func (c *completionCommand) Run(env *environment) error {
	_, err := io.WriteString(env.stdout, completionScripts[c.Shell])
	return err
}

// completeCommand prints what the last of a command line's words could become.
type completeCommand struct {
	Words []string `arg:""`
}

func (c *completeCommand) Run(parsed *kong.Context, env *environment) error {
	// Bash makes a word of the "=" in --flag=value.
	words := slices.DeleteFunc(c.Words, func(word string) bool { return word == "=" })
	if len(words) == 0 {
		return nil
	}
	earlier, last := words[:len(words)-1], words[len(words)-1]
	var lines strings.Builder
	for _, offer := range offers(parsed.Model.Node, earlier, strings.HasPrefix(last, "-")) {
		if offer != "" && strings.HasPrefix(offer, last) {
			fmt.Fprintln(&lines, offer)
		}
	}
	_, err := io.WriteString(env.stdout, lines.String())
	return err
}

// offers lists what can follow some words: a flag's values, flags, subcommands or an argument's values.
func offers(command *kong.Node, words []string, wantsFlag bool) (offered []string) {
	var awaited *kong.Flag
	var arguments int
	for _, word := range words {
		child := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case awaited != nil:
			awaited = nil
		case strings.HasPrefix(word, "-"):
			if flag := flagsOf(command)[word]; flag != nil && !flag.IsBool() {
				awaited = flag
			}
		case child >= 0:
			command = command.Children[child]
		default:
			arguments++
		}
	}
	switch {
	case awaited != nil:
		return valuesOf(awaited.Value)
	case wantsFlag:
		return slices.Sorted(maps.Keys(flagsOf(command)))
	case arguments < len(command.Positional):
		return valuesOf(command.Positional[arguments])
	}
	for _, child := range command.Children {
		if !child.Hidden {
			offered = append(offered, child.Name)
		}
	}
	return offered
}

func flagsOf(command *kong.Node) map[string]*kong.Flag {
	flags := map[string]*kong.Flag{}
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		flags["--"+flag.Name] = flag
	}
	return flags
}

func valuesOf(value *kong.Value) []string {
	if value.Name == "channel" {
		return bundled{}.Names()
	}
	return value.EnumSlice()
}
