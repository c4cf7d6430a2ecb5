package sdk

import (
	"strings"

	"github.com/openclawd/openclawd/abi"
)

// CutMention removes the first of a mention's forms from text, and reports whether there was one.
func CutMention(text string, forms ...string) (string, bool) {
	for _, form := range forms {
		if before, after, found := strings.Cut(text, form); found {
			return Rejoin(before, after), true
		}
	}
	return strings.TrimSpace(text), false
}

// CutName is [CutMention] for a mention that is plain text, such as "@bot". It finds the name in
// any letter case, and not inside a longer name or an address.
func CutName(text, name string) (string, bool) {
	const inName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for at := 0; at+len(name) <= len(text); at++ {
		before, after := text[:at], text[at+len(name):]
		if !strings.EqualFold(text[at:at+len(name)], name) {
			continue
		}
		rest := strings.TrimLeft(after, ".-_") // which end a sentence, or join the parts of a name
		if strings.TrimRight(before, inName) == before && strings.TrimLeft(rest, inName) == rest {
			return Rejoin(before, strings.TrimPrefix(after, ":")), true
		}
	}
	return strings.TrimSpace(text), false
}

// Rejoin joins the text on both sides of a mention, without the gap that it would leave.
func Rejoin(before, after string) string {
	if strings.HasSuffix(before, " ") {
		after = strings.TrimPrefix(after, " ")
	}
	return strings.TrimSpace(before + after)
}

// Where is a filter for data in which each of the alternating paths has the value that follows it.
func Where(pathsAndValues ...string) *abi.Filter {
	return &abi.Filter{Equals: Pairs(pathsAndValues...)}
}

// Frame is JSON as a message for a socket.
func Frame(message *JSON) *abi.SocketMessage { return &abi.SocketMessage{Data: message.Bytes()} }
