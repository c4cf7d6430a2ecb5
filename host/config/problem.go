package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is something wrong with a config, and what to do about it. It never holds a secret.
type Problem struct {
	Kind Kind `json:"kind"`
	Place
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Warning says that by itself it does not stop the config from loading.
	Warning bool `json:"-"`
	// Awaits is the secret file that is missing, unreadable or empty, if that is the problem.
	Awaits string `json:"-"`
}

// Place is where a key is written, or would be.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Key  string `json:"key,omitempty"`
}

// Kind sorts problems.
type Kind string

// The kinds of problem.
const (
	Invalid     Kind = "invalid"
	OldKey      Kind = "old-key"     // "openclawd doctor --fix" rewrites it
	Missing     Kind = "missing"     // a required key; only a warning offline
	Unavailable Kind = "unavailable" // a variable or a secret file; only a warning offline
	Deprecated  Kind = "deprecated"  // a warning
	NoEffect    Kind = "no-effect"   // a warning
	Advice      Kind = "advice"      // a warning
)

// String gives the place as "file:line: key", without the parts that it lacks.
func (p Place) String() string {
	file := p.File
	if p.Line > 0 {
		file = fmt.Sprintf("%s:%d", file, p.Line)
	}
	return joinPresent(": ", file, p.Key)
}

// String gives the problem on one line.
func (p Problem) String() string {
	return joinPresent("; ", joinPresent(": ", p.Place.String(), p.Message), p.Fix)
}

// Problems is the error of a bad config: everything that is wrong with it, in the order of the file.
type Problems []Problem

// Error gives one problem a line. Where there is worse, it leaves out the warnings.
func (ps Problems) Error() string {
	worse := slices.ContainsFunc(ps, func(p Problem) bool { return !p.Warning })
	var lines []string
	for _, p := range ps {
		if !worse || !p.Warning {
			lines = append(lines, p.String())
		}
	}
	return strings.Join(lines, "\n")
}

// tidy sorts problems and drops repeats, which accounts that share a key give rise to.
func (ps Problems) tidy() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
