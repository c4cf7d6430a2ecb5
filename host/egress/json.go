package egress

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
)

// literal makes a dotted path mean only itself to gjson and sjson, whose queries and modifiers
// would let a plugin run costly programs in the host.
func literal(path string) string {
	return strings.ReplaceAll(gjson.Escape(path), `\.`, ".")
}

// pick returns a string's contents, any other value as JSON, and nothing where there is none.
func pick(doc []byte, path string) string {
	value := gjson.GetBytes(doc, literal(path))
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// Matches reports whether data is JSON that fits a filter. An empty filter matches nothing.
func Matches(filter *abi.Filter, data []byte) bool {
	pairs := filter.GetEquals()
	for _, pair := range pairs {
		if pick(data, pair.Name) != pair.Value {
			return false
		}
	}
	return len(pairs) > 0 && json.Valid(data)
}

// conditions are paths and the values that they must have.
type conditions map[string]string

func (c *Client) newConditions(templates map[string]string) conditions {
	values := make(conditions, len(templates))
	for path, template := range templates {
		values[path] = c.expand(template)
	}
	return values
}

func (want conditions) holdIn(doc []byte) bool {
	for path, value := range want {
		if pick(doc, path) != value {
			return false
		}
	}
	return true
}

const maxDepth = 32

// checkUnambiguous refuses JSON that a server could read differently from the host: one parser
// takes the first of two equal keys and another the last, and some ignore letter case.
func checkUnambiguous(doc []byte) error {
	if !utf8.Valid(doc) || !json.Valid(doc) || !gjson.ParseBytes(doc).IsObject() {
		return denied("the body must be a JSON object")
	}
	return checkKeys(gjson.ParseBytes(doc), 0)
}

func checkKeys(value gjson.Result, depth int) error {
	if value.Type != gjson.JSON {
		return nil
	}
	if depth == maxDepth {
		return denied("the body is nested more than %d deep", maxDepth)
	}
	seen := map[string]bool{}
	for key, child := range value.ForEach {
		if value.IsObject() {
			folded := strings.ToLower(strings.ToUpper(key.Str))
			if seen[folded] {
				return denied("the body has the key %q twice", key.Str)
			}
			seen[folded] = true
		}
		if err := checkKeys(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
