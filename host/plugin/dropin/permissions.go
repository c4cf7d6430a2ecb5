package dropin

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin"
)

// Permissions is what a plugin may do, in sentences for the operator. Versions are compared by these
// same sentences, so nothing counts that was not shown. Text from the manifest is always quoted.
type Permissions struct {
	Grants []string `json:"grants"`
	Limits []string `json:"limits"`
}

// Beyond lists the grants that approved does not have, and those of its limits that are gone.
func (p Permissions) Beyond(approved Permissions) []string {
	var wider []string
	for _, grant := range p.Grants {
		if !slices.Contains(approved.Grants, grant) {
			wider = append(wider, grant)
		}
	}
	for _, limit := range approved.Limits {
		if !slices.Contains(p.Limits, limit) {
			wider = append(wider, "No longer true: "+limit)
		}
	}
	return wider
}

// presentationDefaults are the host's settings that change only how a reply looks.
var presentationDefaults = []string{"streaming", "textChunkLimit", "maxLinesPerMessage", "replyToMode"}

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

// describer collects a manifest's permissions.
type describer struct {
	Permissions
	manifest *manifest.Manifest
	said     map[string]bool
}

// PermissionsOf puts a package's permissions into words.
func PermissionsOf(p *plugin.Package) Permissions {
	m := p.Manifest
	d := describer{manifest: m, said: map[string]bool{}}
	d.grant("It reads the messages that its accounts receive, and says who sent them.")
	if m.ReadsText {
		d.grant("It reads the text of replies.")
	}
	if len(p.Native) > 0 {
		d.grant("It has native code, which runs as a process.")
	}
	each(m.Endpoints, d.endpoint)
	each(m.Tokens, d.token)
	if m.Webhook != nil {
		d.webhook(m.Webhook)
	}
	each(m.Defaults, func(key string, value any) {
		if !slices.Contains(presentationDefaults, key) {
			d.grant("It sets %q to %q unless the config does.", key, fmt.Sprint(value))
		}
	})
	each(m.Settings, func(name string, setting manifest.Setting) {
		if setting.Type == manifest.Secret {
			d.limit("It is not shown the secret %q.", name)
		}
	})
	return d.Permissions
}

func (d *describer) endpoint(name string, e manifest.Endpoint) {
	server := strconv.Quote(name)
	if e.URL != "" {
		d.grant("It connects to %q, as %s.", e.URL, server)
		d.template(e.URL, "to "+server+" in the address")
		for _, host := range e.Hosts {
			d.grant("It follows redirects from %s to %q, without credentials.", server, host)
		}
	} else {
		d.openAddress(server, e)
	}
	each(e.Headers, func(header, value string) {
		d.grant("It sends %s the header %q.", server, header+": "+value)
		d.template(value, fmt.Sprintf("to %s in the header %q", server, header))
	})
	for _, call := range e.Allow {
		d.grant("It calls %q on %s.", call, server)
	}
	if e.NoQuery {
		d.limit("It sends %s no query.", server)
	}
	for _, body := range e.Bodies {
		d.limit("It sends %s only bodies of the listed shapes.", server)
		d.grant("It sends %s a body%s, with the fields %q%s.", server, clause("where", body.When), body.Only, clause("starting", body.Prefixes))
	}
	for _, fill := range e.Fills {
		place := fmt.Sprintf("to %s in the field %q of %s%s", server, fill.Path, route(fill.Route), clause("where", fill.When))
		if fill.Daily > 0 {
			place += fmt.Sprintf(", at most %d times a day", fill.Daily)
		}
		d.limit("The host writes %q for it %s.", fill.Value, place)
		d.template(fill.Value, place)
	}
	d.handles(server, e.Handles)
}

func (d *describer) openAddress(server string, e manifest.Endpoint) {
	for _, host := range e.Hosts {
		d.grant("It connects to any address on %q, as %s.", host, server)
	}
	each(d.manifest.Settings, func(name string, setting manifest.Setting) {
		if setting.Type == manifest.URL {
			d.grant("It connects to any address on the server in the setting %q, as %s.", name, server)
			d.setting(name)
		}
	})
	if e.Handle != "" {
		d.limit("It reaches %s only at a %q that the platform supplied.", server, e.Handle)
	}
}

func (d *describer) handles(source string, rules []manifest.HandleRule) {
	for _, rule := range rules {
		origin := source
		if rule.Route != "" {
			origin = fmt.Sprintf("%q on %s", rule.Route, source)
		}
		d.limit("It is not shown the field %q from %s%s.", rule.Path, origin, clause("where", rule.When))
		for _, parameter := range rule.Reveal {
			d.grant("It is shown the parameter %q of the field %q from %s.", parameter, rule.Path, origin)
		}
		use := "an address"
		if rule.Segment != "" {
			use = fmt.Sprintf("a part of %q", rule.Segment)
		}
		d.grant("It uses the field %q from %s as a %q, in %s.", rule.Path, origin, rule.Kind, use)
	}
}

func (d *describer) token(name string, token manifest.Token) {
	d.grant("It has the host fetch the token %q from %q.", name, token.URL)
	d.template(token.URL, fmt.Sprintf("to %q in the address", token.URL))
	for _, fields := range []map[string]string{token.Form, token.JSON} {
		each(fields, func(field, value string) { d.template(value, fmt.Sprintf("to %q in the field %q", token.URL, field)) })
	}
}

func (d *describer) webhook(w *manifest.Webhook) {
	check := fmt.Sprintf("by %q of the header %q", w.Recipe, w.Header)
	if w.Path != "" {
		check = fmt.Sprintf("by %q of the field %q", w.Recipe, w.Path)
	}
	if w.Key != "" {
		check += fmt.Sprintf(" with the key %q", w.Key)
	}
	if w.Signed != "" {
		check += fmt.Sprintf(" over %q", w.Signed)
	}
	d.grant("It takes webhook calls, checked %s.", check)
	d.defaults(w.Key)
	for _, field := range w.ReplyFields {
		d.grant("It answers webhook calls with the field %q.", field)
	}
	if w.TimestampHeader != "" {
		d.limit("It takes no webhook call whose %q is old.", w.TimestampHeader)
	}
	if jwt := w.JWT; jwt != nil {
		d.grant("It trusts tokens from %q for %q, with keys from %q.", jwt.Issuer, jwt.Audience, jwt.Discovery)
		d.template(jwt.Discovery, fmt.Sprintf("to %q in the address", jwt.Discovery))
		each(jwt.Claims, func(claim, path string) {
			d.limit("It takes no webhook call whose %q differs from the claim %q.", path, claim)
		})
	}
	if w.Challenge != nil {
		d.grant("It answers webhook challenges that carry %q.", w.Challenge.Token)
	}
	d.handles("its webhook", w.Handles)
}

// template names the credentials in a template, and where they go.
func (d *describer) template(template, destination string) {
	d.defaults(template)
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		name := match[1]
		if _, isToken := d.manifest.Tokens[name]; isToken {
			d.grant("The token %q goes %s.", name, destination)
		} else if setting, declared := d.manifest.Settings[name]; !declared || setting.Type == manifest.Secret {
			d.grant("The secret %q goes %s.", name, destination)
		}
	}
}

// defaults gives the defaults of a template's settings, since they can decide where a call goes.
func (d *describer) defaults(template string) {
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		d.setting(match[1])
	}
}

func (d *describer) setting(name string) {
	if value := d.manifest.Settings[name].Default; value != nil {
		d.grant("The setting %q is %q unless the config says otherwise.", name, fmt.Sprint(value))
	}
}

func (d *describer) grant(format string, args ...any) { d.say(&d.Grants, fmt.Sprintf(format, args...)) }

func (d *describer) limit(format string, args ...any) { d.say(&d.Limits, fmt.Sprintf(format, args...)) }

func (d *describer) say(list *[]string, sentence string) {
	if !d.said[sentence] {
		d.said[sentence] = true
		*list = append(*list, sentence)
	}
}

func route(route string) string {
	if route == "" {
		return "socket messages"
	}
	return strconv.Quote(route)
}

// clause lists paths and values after a word, as in ` where "op" = "2"`.
func clause(word string, values map[string]string) string {
	var pairs []string
	each(values, func(path, value string) { pairs = append(pairs, fmt.Sprintf("%q = %q", path, value)) })
	if pairs == nil {
		return ""
	}
	return " " + word + " " + strings.Join(pairs, " and ")
}

func each[V any](values map[string]V, visit func(string, V)) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		visit(key, values[key])
	}
}
