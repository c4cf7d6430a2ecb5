package config

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

// fault is a problem with a value, before it has a place.
type fault struct {
	kind         Kind
	message, fix string
	awaits       string // as in Problem
}

func (f *fault) Error() string { return f.message }

func invalid(message, fix string) error { return &fault{kind: Invalid, message: message, fix: fix} }

// value decodes what was written for a key, or for an item of its list, as the given type.
// A message quotes the value only for types that hold no secret.
func (d *decoder) value(key *keys.Key, t keys.Type, raw any) (any, error) {
	if d.literal {
		if err := operatorsOwn(key, raw); err != nil {
			return nil, err
		}
	}
	switch raw := raw.(type) {
	case string:
		if _, textual := examples[t]; textual {
			return d.fromString(key, t, raw)
		}
	case bool:
		if t == keys.Boolean || t == keys.StringOrFalse && !raw {
			return raw, nil
		}
	case int64:
		switch t {
		case keys.ID:
			return strconv.FormatInt(raw, 10), nil
		case keys.Integer:
			return integer(key, raw)
		case keys.Number:
			return number(float64(raw))
		}
	case float64:
		if t == keys.Number {
			return number(raw)
		}
	case []any:
		if t.Item() != "" {
			return d.list(key, t.Item(), raw)
		}
	case tomldoc.Table:
		switch t {
		case keys.Secret:
			return d.secretFile(raw)
		case keys.Variables:
			return d.variables(raw)
		}
	}
	return nil, invalid(typeOf(raw)+" is not allowed here", expected(key, t))
}

// examples has each type that is written as a string.
var examples = map[keys.Type]string{
	keys.String:        "a string in quotes",
	keys.StringOrFalse: "a string in quotes, or false",
	keys.ID:            "a string in quotes, or an integer",
	keys.Secret:        `a string, "${VARIABLE}" or { file = "path" }`,
	keys.URL:           `an address such as "https://example.com/v1"`,
	keys.Address:       `a host and a port, such as "127.0.0.1:7878"`,
	keys.Path:          "a path in quotes",
	keys.Duration:      `a duration such as "90s" or "5m"`,
}

// expected says what to write.
func expected(key *keys.Key, t keys.Type) string {
	switch {
	case len(key.Choices) > 0:
		return "use " + either(key.Choices)
	case t == keys.Boolean:
		return "use true or false, without quotes"
	case t == keys.Integer:
		return "use a whole number, without quotes"
	case t == keys.Number:
		return "use a number, without quotes"
	case t == keys.Variables:
		return `use a table such as { NAME = "value" }`
	case t.Item() != "":
		return "use a list in square brackets, each item " + examples[t.Item()]
	default:
		return "use " + examples[t]
	}
}

func (d *decoder) fromString(key *keys.Key, t keys.Type, raw string) (any, error) {
	text, err := d.expand(raw)
	if err != nil {
		return nil, err
	}
	switch t {
	case keys.Secret:
		for part := range strings.SplitSeq(text, ",") { // it may be a list of servers
			if address, err := url.Parse(strings.TrimSpace(part)); err == nil && address.Host != "" {
				d.secrets = append(d.secrets, secretsOf(address)...)
			}
		}
		return d.credential(text), nil
	case keys.Path:
		return d.absolute(text), nil
	case keys.URL:
		text = strings.TrimSpace(text)
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, invalid("is not an http or https address", expected(key, t))
		}
		d.secrets = append(d.secrets, secretsOf(address)...)
	case keys.Address:
		if !isAddress(text) {
			return nil, invalid(fmt.Sprintf("%q is not an address to listen on", text), expected(key, t))
		}
	case keys.Duration:
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return nil, invalid(fmt.Sprintf("%q is not a duration above zero", text), expected(key, t))
		}
		return duration, nil
	}
	if len(key.Choices) > 0 && !slices.Contains(key.Choices, text) {
		return nil, invalid(fmt.Sprintf("%q is not a choice", raw), joinPresent(" ", didYouMean(text, key.Choices), expected(key, t)))
	}
	return text, nil
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func integer(key *keys.Key, n int64) (any, error) {
	if n < int64(key.Min) || n > keys.MaxInteger {
		return nil, invalid(fmt.Sprintf("%d is out of range", n), fmt.Sprintf("use %d to %d", key.Min, keys.MaxInteger))
	}
	return int(n), nil
}

func number(n float64) (any, error) {
	if n > 0 && n <= keys.MaxInteger {
		return n, nil
	}
	return nil, invalid(fmt.Sprintf("%v is out of range", n), fmt.Sprintf("use a number above 0, up to %d", keys.MaxInteger))
}

func (d *decoder) list(key *keys.Key, item keys.Type, raw []any) (any, error) {
	items := make([]string, len(raw))
	for i := range raw {
		value, err := d.value(key, item, raw[i])
		if err != nil {
			return nil, err
		}
		items[i] = value.(string)
	}
	return items, nil
}

func typeOf(raw any) string {
	switch raw.(type) {
	case string:
		return "a string"
	case bool:
		return fmt.Sprint(raw)
	case int64:
		return "an integer"
	case float64:
		return "a decimal number"
	case tomldoc.Table:
		return "a table"
	case time.Time:
		return "a date"
	default:
		return "a list"
	}
}

// either lists choices as "a", "b" or "c".
func either(choices []string) string {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(choice)
	}
	last := len(quoted) - 1
	return joinPresent(" or ", strings.Join(quoted[:last], ", "), quoted[last])
}
