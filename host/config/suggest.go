package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// suggestKey says what to do about an unknown key, given those that its table may hold.
func suggestKey(name string, known []string, level keys.Level) string {
	for _, candidate := range known {
		if loosely(candidate) == loosely(name) {
			return fmt.Sprintf("write it as %q", candidate)
		}
	}
	if level&(keys.Top|keys.Tenant) != 0 && strings.HasPrefix(loosely(name), "blockstreaming") {
		return "blockStreaming* keys belong in " + keys.AgentDefaults.String()
	}
	slices.Sort(known)
	deeper, elsewhere := belongs(name, level)
	return cmp.Or(deeper, didYouMean(name, known), elsewhere, "the keys here are "+strings.Join(known, ", "))
}

// belongs says where a key of this name is written: in a subtable of the given level, or at another.
func belongs(name string, level keys.Level) (deeper, elsewhere string) {
	for _, key := range keys.All {
		path := tomldoc.Split(key.Name)
		at := slices.IndexFunc(path, func(part string) bool { return loosely(part) == loosely(name) })
		switch {
		case at < 0:
		case key.Levels&level != 0:
			return fmt.Sprintf("did you mean %s?", path[:at+1]), ""
		case elsewhere == "":
			elsewhere = fmt.Sprintf("%s belongs in %s", path[:at+1], key.Levels&^keys.Plugin)
		}
	}
	return "", elsewhere
}

// didYouMean asks about the candidate nearest to a word, if one is near enough to be a slip.
func didYouMean(word string, candidates []string) string {
	word = loosely(word)
	best, least := "", max(2, utf8.RuneCountInString(word)/3)+1
	for _, candidate := range candidates {
		if len(word) > 4*len(candidate) {
			continue
		}
		distance := levenshtein.ComputeDistance(word, loosely(candidate))
		if len(word) > 3 && strings.Contains(loosely(candidate), word) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

var separators = strings.NewReplacer("_", "", "-", "")

// loosely is a name without what differs between camelCase, snake_case and kebab-case.
func loosely(name string) string { return separators.Replace(strings.ToLower(name)) }
