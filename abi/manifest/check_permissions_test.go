package manifest_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
)

const withoutPermissions = `
abi = 1
name = "chat"
title = "Chat"
messages.format = "text"
formats.text = { limit = 1000, unit = "utf16", markup.kind = "ranges" }
settings.token.type = "secret"
settings.team.type = "string"
settings.root = { type = "url", default = "https://chat.example" }
`

func TestUnsafeOrDanglingPermissionsAreRefused(t *testing.T) {
	const (
		api   = "[endpoints.api]\nurl = '{root}'\nallow = ['POST /send', 'POST /rooms/*']\n"
		free  = "[endpoints.api]\nallow = ['POST /']\n"
		token = "[tokens.access]\nurl = '{root}/oauth'\nvalue = 'token'\nexpiresIn = 'ttl'\n"
		hook  = "[webhook]\nrecipe = 'hmac-sha256'\nheader = 'X-Signature'\n"
	)
	for _, test := range []struct{ toml, want string }{
		{free + "url = 'https://{token}.chat.example'", "endpoints.api.url: a secret cannot be part of a server's name"},
		{free + "url = '{root}{token}'", "a secret cannot be part of a server's name"},
		{free + "url = 'http://chat.example/{token}'", "starts with https://"},
		{free + "url = '{team}/api'", "starts with https://"},
		{free + "url = 'https://me:{token}@chat.example'", "no user"},
		{free + "url = '{root}/{tokn}'", `there is no setting or token named "tokn"`},
		{free + "hosts = ['*']", "endpoints.api.hosts"},
		{free + "hosts = ['*.com']", "endpoints.api.hosts"},
		{free + "hosts = ['127.0.0.1']", "endpoints.api.hosts"},
		{free + "handle = 'socket'", `no handles entry has the kind "socket"`},
		{free + "fills = [{ route = 'POST /', path = 'a', value = '{token}' }]", "an address that the plugin chooses"},
		{"[endpoints.api]\nurl = '{root}'", "endpoints.api.allow: list the calls"},
		{"[endpoints.api]\nurl = '{root}'\nallow = ['/send']", "not a method and a path"},
		{"[endpoints.api]\nurl = '{root}'\nallow = ['GET /**/a']", "a last **"},
		{"[endpoints.api]\nurl = '{root}'\nallow = ['GET /{token}']", "a secret cannot be used here"},
		{api + "headers.host = 'other.example'", `"host" cannot be set`},
		{api + "bodies = [{ prefixes.text = '{token}' }]", "a secret cannot be used here"},
		{api + "fills = [{ path = 'd.token', value = '{token}' }]", "say which socket messages"},
		{api + "fills = [{ route = 'POST /rooms/*', path = 'text', value = '{token}' }]", "no wildcard"},
		{api + "fills = [{ route = 'POST /sned', path = 'a', value = 'b' }]", `no allow list has "POST /sned"`},
		{api + "handles = [{ path = 'a..b', kind = 'k' }]", "is not a path"},
		{api + "handles = [{ path = 'a', kind = 'k', segment = 'POST /rooms/*' }]", "mark the handle's place"},
		{"[settings.local]\ntype = 'url'\ndefault = 'http://localhost'", "settings.local.default"},
		{"[settings.webhookUrl]\ntype = 'string'", "the host supplies"},
		{token + "form.again = '{access}'", `the token "access" cannot be used here`},
		{token + "stale = [{}]", "would match every response"},
		{strings.Replace(token, "access", "team", 1), "already stands for something else"},
		{hook + "key = '{team}'\nsigned = '{body}'", "webhook.key: name a secret"},
		{hook + "key = '{token}'\nsigned = 'v1'", "webhook.signed"},
		{hook + "key = '{token}'\nsigned = '{body}'\ntimestampHeader = 'X-Time'", "webhook.signed"},
		{hook + "key = '{token}'\nsigned = '{body}'\npath = 'proof'", "in place of header"},
		{"messages.buttonsWhen = 'team'", "messages.buttonsWhen: name a boolean"},
		{"[webhook]\nrecipe = 'jwt'\nheader = 'Authorization'", "go together"},
	} {
		if _, err := manifest.Parse([]byte(withoutPermissions + test.toml)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s\ngot %v, want %q", test.toml, err, test.want)
		}
	}
	if _, err := manifest.Parse([]byte(withoutPermissions + api + token + hook + "key = '{token}'\nsigned = '{body}'")); err != nil {
		t.Errorf("the sound parts are refused: %v", err)
	}
}

func TestRoutesMatchWholeSegments(t *testing.T) {
	for _, test := range []struct {
		pattern, path string
		want          bool
	}{
		{"GET /", "", true},
		{"GET /", "a", false},
		{"GET /a/*", "a b", true},
		{"GET /a/*", "a", false},
		{"GET /a/*", "a b c", false},
		{"GET /a/**", "a", true},
		{"GET /a/**", "a b c", true},
		{"GET /a/**", "ab c", false},
		{"GET /a", "A", false},
		{"PUT /a", "a", false},
	} {
		route, err := manifest.ParseRoute(test.pattern)
		if got := route.Matches("GET", strings.Fields(test.path)); err != nil || got != test.want {
			t.Errorf("%q on %q: got %v, %v", test.pattern, test.path, got, err)
		}
	}
}
