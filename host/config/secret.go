package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/config/internal/textfile"
	"github.com/openclawd/openclawd/host/config/internal/tomldoc"
	"github.com/openclawd/openclawd/host/config/keys"
)

const (
	maxSecretBytes = 64 << 10
	// A shorter credential is a placeholder, such as the "none" given to a local model.
	// Redacting it would mangle ordinary words.
	minSecretLength = 8
)

var (
	// Matches $${, ${NAME}, ${NAME:-default}, and any other ${.
	variableReference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-[^}]*)?\})?`)
	credentialName    = regexp.MustCompile(`(?i)auth|key|token|secret|passw|cookie|credential`)
)

// expand replaces the references in a string. A variable's value is never expanded again.
func (d *decoder) expand(text string) (string, error) {
	if d.literal {
		return text, nil
	}
	var err error
	expanded := variableReference.ReplaceAllStringFunc(text, func(match string) string {
		parts := variableReference.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		if match == "$${" {
			return "${"
		}
		if name == "" {
			err = invalid(`has a "${" that starts no variable`, `write ${NAME} or ${NAME:-default}, or $${ for the text itself`)
			return ""
		}
		value, _ := d.opts.Getenv(name)
		if value == "" && fallback == "" && err == nil {
			err = &fault{Unavailable, fmt.Sprintf("the variable %s is not set, or is empty", name), "set it in the daemon's environment", ""}
		}
		return cmp.Or(value, strings.TrimPrefix(fallback, ":-"))
	})
	return expanded, err
}

// credential records a secret for redaction. Space around it is an accident of how it was saved.
func (d *decoder) credential(secret string) string {
	secret = strings.TrimSpace(secret)
	if len(secret) >= minSecretLength {
		d.secrets = append(d.secrets, secret)
	}
	return secret
}

// secretsOf returns an address's password, or a token in the user's place, and the values of its
// query whose names say that they are credentials: each with and without its escapes.
func secretsOf(address *url.URL) []string {
	user, password, _ := strings.Cut(address.User.String(), ":")
	spelled := []string{cmp.Or(password, user)}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); credentialName.MatchString(name) {
			spelled = append(spelled, value)
		}
	}
	var secrets []string
	for _, secret := range spelled {
		meant, _ := url.PathUnescape(secret)
		secrets = append(secrets, secret, meant)
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretLength })
}

// secretFile reads { file = "path" }.
func (d *decoder) secretFile(table tomldoc.Table) (string, error) {
	if d.literal {
		return "", invalid("a hosted tenant cannot use the daemon's files", "write the secret itself, in quotes")
	}
	name, named := table["file"].(string)
	if !named || len(table) > 1 {
		return "", invalid(`a secret's table has the one key "file"`, "use "+examples[keys.Secret])
	}
	name, err := d.expand(name)
	if err != nil {
		return "", err
	}
	name = d.absolute(name)
	data, err := textfile.ReadText(name, maxSecretBytes)
	if err != nil {
		return "", &fault{Unavailable, fmt.Sprintf("cannot read %s: %v", name, err), "put the secret there, readable by the daemon", name}
	}
	d.files = append(d.files, name)
	secret := d.credential(string(data))
	if secret == "" {
		return "", &fault{Unavailable, name + " is empty", "put the secret there", name}
	}
	return secret, nil
}

// variables decodes headers or an environment. A value is a secret if it comes from a file or its name says so.
func (d *decoder) variables(table tomldoc.Table) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range tomldoc.Names(table) {
		t := keys.String
		if credentialName.MatchString(name) || tomldoc.TableAt(table, name) != nil {
			t = keys.Secret
		}
		value, err := d.value(&keys.Key{}, t, table[name])
		if err != nil {
			return nil, err
		}
		values[name] = value.(string)
		if _, afterScheme, found := strings.Cut(values[name], " "); found && t == keys.Secret {
			d.credential(afterScheme) // the token of "Bearer token" is a secret on its own
		}
	}
	return values, nil
}
