package manifest

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	validHost   = regexp.MustCompile(`^(\*\.)?([a-z0-9-]+\.)+[a-z][a-z0-9-]*$`)
	validHeader = regexp.MustCompile(`^[\w-]+$`)
)

// permissionChecker checks the part of a manifest that grants network access.
type permissionChecker struct {
	*checker
	m *Manifest
}

func (c *checker) permissions(m *Manifest) {
	p := permissionChecker{c, m}
	for name, setting := range m.Settings {
		key := "settings." + name
		c.that(name != WebhookURL && name != WebhookSecret, key, "the host supplies {%s}", name)
		if address, _ := setting.Default.(string); setting.Type == URL && address != "" {
			c.that(strings.HasPrefix(address, "https://"), key+".default",
				"a default must be a public https address; make the setting required if the server is the operator's own")
		}
	}
	for name, endpoint := range m.Endpoints {
		p.endpoint("endpoints."+name, endpoint)
	}
	for name, token := range m.Tokens {
		p.token(name, token)
	}
	if m.Webhook != nil {
		p.webhook(m.Webhook)
	}
}

// IsSecret reports whether a placeholder stands for something that the plugin must not learn.
func (m *Manifest) IsSecret(name string) bool {
	_, token := m.Tokens[name]
	return token || name == WebhookURL || name == WebhookSecret || m.Settings[name].Type == Secret
}

// HasSecret reports whether any of a template's placeholders is a secret.
func (m *Manifest) HasSecret(template string) bool {
	return slices.ContainsFunc(Placeholders(template), m.IsSecret)
}

func (p permissionChecker) template(key, template string) {
	for _, name := range Placeholders(template) {
		_, setting := p.m.Settings[name]
		p.that(setting || p.m.IsSecret(name), key, "there is no setting or token named %q", name)
	}
}

// public checks a template that is compared with what the plugin sends, which could then guess it.
func (p permissionChecker) public(key, template string) {
	p.template(key, template)
	p.that(!p.m.HasSecret(template), key, "a secret cannot be used here")
}

// tokenless checks a template that must be known before any token is.
func (p permissionChecker) tokenless(key, template string) {
	p.template(key, template)
	for _, name := range Placeholders(template) {
		_, token := p.m.Tokens[name]
		p.that(!token, key, "the token %q cannot be used here", name)
	}
}

func (p permissionChecker) address(key, template string) {
	p.template(key, template)
	const secret = "secret~"
	sample, err := url.Parse(Expand(template, func(name string) string {
		switch {
		case p.m.IsSecret(name):
			return secret
		case p.m.Settings[name].Type == URL:
			return "https://server"
		default:
			return "setting"
		}
	}))
	if err != nil || sample.Scheme != "https" && sample.Scheme != "wss" || sample.Host == "" {
		p.that(false, key, "give an address that starts with https://, wss:// or a setting of type url")
		return
	}
	p.that(!strings.Contains(sample.Host, secret), key, "a secret cannot be part of a server's name")
	p.that(sample.User == nil && sample.Fragment == "", key, "an address has no user and no fragment")
}

func (p permissionChecker) route(key, pattern string) Route {
	p.public(key, pattern)
	route, err := ParseRoute(pattern)
	p.that(err == nil, key, "%v", err)
	return route
}

// allowedRoute checks a pattern that picks some of the calls that these endpoints allow.
func (p permissionChecker) allowedRoute(key, pattern string, endpoints ...Endpoint) Route {
	route := p.route(key, pattern)
	allowed := route.Method == ""
	for _, endpoint := range endpoints {
		for _, line := range endpoint.Allow {
			allow, _ := ParseRoute(line)
			allowed = allowed || allow.Matches(route.Method, route.Segments) || route.Matches(allow.Method, allow.Segments)
		}
	}
	p.that(allowed, key, "no allow list has %q", pattern)
	return route
}

func (p permissionChecker) path(key, path string) {
	p.that(!slices.Contains(strings.Split(path, "."), ""), key, `%q is not a path such as "result.id"`, path)
}

func (p permissionChecker) conditions(key string, values map[string]string) {
	for path, value := range values {
		p.path(key, path)
		p.public(key, value)
	}
}

func (p permissionChecker) endpoint(key string, e Endpoint) {
	if e.URL != "" {
		p.address(key+".url", e.URL)
		p.that(e.Handle == "", key+".handle", "an endpoint with a url takes no address from a request")
	} else {
		p.that(len(e.Hosts) > 0 || p.hasURLSetting(), key, "give a url or hosts")
	}
	p.that(e.Handle == "" || p.hasHandle(e.Handle), key+".handle", "no handles entry has the kind %q", e.Handle)
	for _, host := range e.Hosts {
		valid := validHost.MatchString(host) || host == "*" && e.URL != ""
		p.that(valid, key+".hosts", `%q is not a lower-case name such as "a.example.com" or "*.example.com"`, host)
	}
	for name, value := range e.Headers {
		p.that(validHeader.MatchString(name) && !strings.EqualFold(name, "Host"), key+".headers", "%q cannot be set", name)
		p.template(key+".headers."+name, value)
	}
	p.that(len(e.Allow) > 0, key+".allow", "list the calls that the plugin may make")
	for _, pattern := range e.Allow {
		p.route(key+".allow", pattern)
	}
	for i, rule := range e.Bodies {
		key := fmt.Sprintf("%s.bodies[%d]", key, i)
		p.conditions(key+".when", rule.When)
		p.conditions(key+".prefixes", rule.Prefixes)
		for _, path := range rule.Only {
			p.path(key+".only", path)
		}
	}
	for i, fill := range e.Fills {
		p.fill(fmt.Sprintf("%s.fills[%d]", key, i), e, fill)
	}
	p.handles(key, e, e.Handles)
}

func (p permissionChecker) hasURLSetting() bool {
	for _, setting := range p.m.Settings {
		if setting.Type == URL {
			return true
		}
	}
	return false
}

func (p permissionChecker) hasHandle(kind string) bool {
	isKind := func(rule HandleRule) bool { return rule.Kind == kind }
	for _, endpoint := range p.m.Endpoints {
		if slices.ContainsFunc(endpoint.Handles, isKind) {
			return true
		}
	}
	return p.m.Webhook != nil && slices.ContainsFunc(p.m.Webhook.Handles, isKind)
}

// fill holds a secret to one kind of message, so that it cannot be posted into a chat.
func (p permissionChecker) fill(key string, e Endpoint, f Fill) {
	p.conditions(key+".when", f.When)
	p.path(key+".path", f.Path)
	p.template(key+".value", f.Value)
	p.that(f.Value != "", key+".value", "give the value to write")
	p.that(f.Daily >= 0, key+".daily", "cannot be negative")
	secret := p.m.HasSecret(f.Value)
	if f.Route == "" {
		p.that(!secret || len(f.When) > 0, key+".when", "say which socket messages get the secret")
		return
	}
	route := p.allowedRoute(key+".route", f.Route, e)
	wildcard := slices.ContainsFunc(route.Segments, func(s string) bool { return s == "*" || s == "**" || s == HandleSegment })
	p.that(!secret || !wildcard, key+".route", "a secret goes to one call, so its route has no wildcard")
	p.that(!secret || e.URL != "" || e.Handle != "", key, "a secret cannot go to an address that the plugin chooses")
}

func (p permissionChecker) handles(parent string, e Endpoint, rules []HandleRule) {
	var fixed []Endpoint
	for _, endpoint := range p.m.Endpoints {
		if endpoint.URL != "" {
			fixed = append(fixed, endpoint)
		}
	}
	for i, rule := range rules {
		key := fmt.Sprintf("%s.handles[%d]", parent, i)
		p.conditions(key+".when", rule.When)
		p.path(key+".path", rule.Path)
		p.that(validHeader.MatchString(rule.Kind), key+".kind", "name the kind of handle, in letters, digits and hyphens")
		if rule.Route != "" {
			p.allowedRoute(key+".route", rule.Route, e)
		}
		if rule.Segment != "" {
			route := p.allowedRoute(key+".segment", rule.Segment, fixed...)
			p.that(slices.Contains(route.Segments, HandleSegment), key+".segment", "mark the handle's place with {}")
		}
	}
}

func (p permissionChecker) token(name string, t Token) {
	key := "tokens." + name
	_, taken := p.m.Settings[name]
	p.that(!taken && name != WebhookURL && name != WebhookSecret, key, "{%s} already stands for something else", name)
	p.address(key+".url", t.URL)
	p.tokenless(key+".url", t.URL)
	p.that(len(t.Form) == 0 || len(t.JSON) == 0, key, "give either form or json")
	for _, body := range []map[string]string{t.Form, t.JSON} {
		for _, value := range body {
			p.tokenless(key, value)
		}
	}
	p.path(key+".value", t.Value)
	p.path(key+".expiresIn", t.ExpiresIn)
	for _, stale := range t.Stale {
		p.that(len(stale) > 0, key+".stale", "an empty entry would match every response")
		p.conditions(key+".stale", stale)
	}
}

func (p permissionChecker) webhook(w *Webhook) {
	oneOf(p.checker, "webhook.recipe", w.Recipe, SharedSecret, HMACSHA256, Ed25519, BearerJWT)
	if w.Path == "" {
		p.that(validHeader.MatchString(w.Header), "webhook.header", "name the header that proves who is calling")
	} else {
		p.path("webhook.path", w.Path)
		p.that(w.Recipe == SharedSecret && w.Header == "", "webhook.path", `goes with the recipe "secret", in place of header`)
	}
	p.tokenless("webhook.key", w.Key)
	switch w.Recipe {
	case SharedSecret, HMACSHA256:
		p.that(p.m.HasSecret(w.Key), "webhook.key", "name a secret setting or {%s}", WebhookSecret)
	case Ed25519:
		p.that(w.Key != "", "webhook.key", "give the public key, or a setting that holds it")
	}
	if w.Recipe == HMACSHA256 || w.Recipe == Ed25519 {
		want := []string{"body"}
		if w.TimestampHeader != "" {
			want = append(want, "timestamp")
		}
		p.that(slices.Equal(slices.Sorted(slices.Values(Placeholders(w.Signed))), want), "webhook.signed",
			"must hold {body}, and {timestamp} exactly if there is a timestampHeader")
	}
	p.that((w.JWT != nil) == (w.Recipe == BearerJWT), "webhook.jwt", `this table and the recipe "jwt" go together`)
	if w.JWT != nil {
		p.jwt(w.JWT)
	}
	if challenge := w.Challenge; challenge != nil {
		p.tokenless("webhook.challenge.token", challenge.Token)
		p.that(challenge.Token != "" && challenge.TokenParam != "" && challenge.EchoParam != "" && challenge.EchoParam != challenge.TokenParam,
			"webhook.challenge", "give a token, a tokenParam and a different echoParam")
	}
	p.handles("webhook", Endpoint{}, w.Handles)
}

func (p permissionChecker) jwt(j *JWT) {
	p.address("webhook.jwt.discovery", j.Discovery)
	p.that(j.Issuer != "" && j.Audience != "", "webhook.jwt", "give the issuer and the audience")
	for _, template := range []string{j.Discovery, j.Issuer, j.Audience} {
		p.tokenless("webhook.jwt", template)
	}
	for _, path := range j.Claims {
		p.path("webhook.jwt.claims", path)
	}
}
