package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The placeholders that the host supplies, besides settings and tokens.
const (
	WebhookURL    = "webhookUrl"
	WebhookSecret = "webhookSecret"
)

var placeholder = regexp.MustCompile(`\{[A-Za-z][\w-]*\}`)

// Placeholders returns the names in a template, in order.
func Placeholders(template string) []string {
	names := placeholder.FindAllString(template, -1)
	for i, name := range names {
		names[i] = strings.Trim(name, "{}")
	}
	return names
}

// Expand replaces each {name} in a template with its value.
func Expand(template string, value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string { return value(strings.Trim(name, "{}")) })
}

// HandleSegment marks the place of the handle in a [HandleRule]'s Segment.
const HandleSegment = "{}"

// Route is a pattern for calls, as in an [Endpoint]'s Allow. The zero Route matches none.
type Route struct {
	Method   string
	Segments []string
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

// ParseRoute reads a pattern such as "PATCH /channels/*/messages/*".
func ParseRoute(pattern string) (Route, error) {
	method, path, _ := strings.Cut(pattern, " /")
	if !slices.Contains(methods, method) || method == pattern {
		return Route{}, fmt.Errorf(`%q is not a method and a path, such as "POST /messages"`, pattern)
	}
	route := Route{Method: method}
	if path != "" {
		route.Segments = strings.Split(path, "/")
	}
	for i, segment := range route.Segments {
		wildcard := segment == "*" || segment == "**" && i == len(route.Segments)-1
		if !wildcard && (strings.Trim(segment, ".") == "" || strings.ContainsAny(segment, "*?#% ")) {
			return Route{}, fmt.Errorf("%q: each segment of the path must be a name, * or a last **", pattern)
		}
	}
	return route, nil
}

// Matches reports whether a call fits the route. Its path is given as decoded segments.
func (r Route) Matches(method string, path []string) bool {
	return r.matches(method, path, func(a, b string) bool { return a == b })
}

// Covers is Matches in any letter case, since some servers ignore it. Rules that restrict a call
// use it, so that another spelling does not escape them.
func (r Route) Covers(method string, path []string) bool {
	return r.matches(method, path, strings.EqualFold)
}

func (r Route) matches(method string, path []string, equal func(a, b string) bool) bool {
	if r.Method == "" || method != r.Method {
		return false
	}
	for i, want := range r.Segments {
		switch {
		case want == "**":
			return true
		case i == len(path):
			return false
		case want != "*" && want != HandleSegment && !equal(want, path[i]):
			return false
		}
	}
	return len(path) == len(r.Segments)
}
