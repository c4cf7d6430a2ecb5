package sdk

import "strings"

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
