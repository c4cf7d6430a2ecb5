package inbound

import (
	"slices"
	"strings"
)

// Command is a message that is meant for the host and not for the agent.
type Command struct {
	Name     string // without the slash
	Argument string
}

// Usage describes a command for /help.
type Usage struct {
	Name, Arguments, Does string
	// NeedsAgent says that in a channel without an agent it is an ordinary message.
	NeedsAgent bool
}

// Commands lists every command.
var Commands = []Usage{
	{Name: "stop", Does: "stop the reply, and any that are waiting"},
	{Name: "new", Does: "forget the conversation so far", NeedsAgent: true},
	{Name: "retry", Does: "ask the last question again", NeedsAgent: true},
	{Name: "approve", Does: "let a waiting tool run"},
	{Name: "deny", Does: "refuse a waiting tool"},
	{Name: "reasoning", Arguments: "off | on | stream", Does: "show the agent's thinking"},
	{Name: "stream", Arguments: "off | partial | block | progress | default", Does: "choose how replies arrive here"},
	{Name: "status", Does: "show this conversation's settings"},
	{Name: "help", Does: "show this list"},
}

// ParseCommand reads a command, in any letter case. Anything else, such as a path or a sentence
// that starts with a command's name, is for the agent.
func ParseCommand(text string, hasAgent bool) (Command, bool) {
	const longest = 64
	text, slashed := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !slashed || len(text) > longest {
		return Command{}, false
	}
	name, argument, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(text)), " "), " ")
	known := slices.ContainsFunc(Commands, func(u Usage) bool {
		return u.Name == name && (hasAgent || !u.NeedsAgent) && (argument == "" || u.Arguments != "")
	})
	return Command{Name: name, Argument: argument}, known
}
