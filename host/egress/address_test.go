package egress

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
)

func TestOnlyPublicAddressesPassTheDialCheck(t *testing.T) {
	for address := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
		168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] [fe80::1%eth0]
		[fd00:ec2::254] [fec0::1] [ff02::1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:a00:1::] [2001::1] [2001:db8::1] localhost`) {
		if dialPublicOnly("tcp", address+":443", nil) == nil {
			t.Errorf("%s passes", address)
		}
	}
	for address := range strings.FieldsSeq(`8.8.8.8 172.32.0.1 [::ffff:8.8.8.8] [2606:4700::1111] [2001:4860::1] [64:ff9b::808:808]`) {
		check(t, dialPublicOnly("tcp", address+":443", nil))
	}
}

func TestOnlyTheOperatorCanNameAPrivateServer(t *testing.T) {
	r := newRig(t, api, nil)
	r.mustCall(request("POST /send")) // and leaves a connection in the pool

	r.restart(func(cfg *Config) { cfg.PublicOnly = true })
	r.denies(request("POST /send"), "not a public address")

	r.restart(func(cfg *Config) {
		setting := cfg.Manifest.Settings["apiRoot"]
		setting.Default = cfg.Values["apiRoot"]
		cfg.Manifest.Settings["apiRoot"], cfg.PublicOnly = setting, false
	})
	r.denies(request("POST /send"), "not a public address")
}

func TestAGivenAddressMustBeOnTheHosts(t *testing.T) {
	r := newRig(t, `
[endpoints.api]
hosts = ["cdn.chat.example", "*.edge.example"]
headers.Authorization = "Bearer {botToken}"
allow = ["GET /", "PUT /uploads/*"]
`, nil, func(cfg *Config) { delete(cfg.Values, "apiRoot") })
	for address, want := range map[string]bool{
		"https://cdn.chat.example/a?b=c":          true,
		"wss://A.b.edge.example:443":              true,
		"http://cdn.chat.example/":                false,
		"https://cdn.chat.example:8443/":          false,
		"https://edge.example/":                   false,
		"https://notedge.example/":                false,
		"https://cdn.chat.example.other.example/": false,
		"https://cdn.chat.example@other.example/": false,
		"https://other.example/.edge.example":     false,
		"https://api.chat.example/admin":          false, // the default apiRoot
		"file:///etc/hosts":                       false,
		"":                                        false,
	} {
		if _, err := r.resolve(t.Context(), &abi.Request{Endpoint: "api", Method: "GET", Url: address}); (err == nil) != want {
			t.Errorf("%q: %v", address, err)
		}
	}
	_, err := r.resolve(t.Context(), &abi.Request{Endpoint: "api", Method: "PUT", Url: "https://cdn.chat.example/uploads/1"})
	check(t, err)

	t.Run("or on the operator's server", func(t *testing.T) {
		other := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(other.Close)
		r.restart(func(cfg *Config) { cfg.Values["apiRoot"] = r.server.URL })
		r.mustCall(&abi.Request{Endpoint: "api", Method: "GET", Url: r.server.URL + "/file"})
		r.denies(&abi.Request{Endpoint: "api", Method: "GET", Url: other.URL}, "endpoints.api.hosts does not cover")
	})
}

func TestARedirectToAnotherHostLosesTheCredentials(t *testing.T) {
	for _, hosts := range []string{`hosts = ["cdn.chat.example"]`, `hosts = ["*"]`} {
		r := newRig(t, api+hosts, nil)
		next, err := must(r.resolve(t.Context(), request("GET /files/a"))).redirect("https://cdn.chat.example/a")
		check(t, err)
		same(t, len(next.header), 1)
		same(t, next.header.Get("User-Agent"), "openclawd")
	}
}

func TestHandlesHideSecretsAndWorkOnlyInTheirPlace(t *testing.T) {
	r := newRig(t, `
[endpoints.api]
url = "{apiRoot}"
allow = ["POST /open", "POST /press/*/*", "POST /send/*"]
handles = [
  { route = "POST /open", path = "url", kind = "upload" },
  { route = "POST /open", path = "d.token", kind = "press", segment = "POST /press/*/{}" },
]
[endpoints.upload]
handle = "upload"
allow = ["POST /"]
`, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/open" {
			say(w, req.RequestURI)
			return
		}
		say(w, `{"url":"http://`+req.Host+`/up?ticket=hidden-ticket","d":{"token":"hidden-token"},"copy":"hidden-token"}`)
	})
	opened := r.mustCall(request("POST /open")).Body
	lacks(t, string(opened), "hidden")
	same(t, string(r.mustCall(request("POST /open")).Body), string(opened))
	address, token := pick(opened, "url"), pick(opened, "d.token")
	upload := func(address string) *abi.Request {
		return &abi.Request{Endpoint: "upload", Method: "POST", Url: address}
	}

	r.restart()
	same(t, string(r.mustCall(upload(address)).Body), "/up?[redacted]")
	same(t, r.last().RequestURI, "/up?ticket=hidden-ticket")
	same(t, string(r.mustCall(request("POST /press/1/"+token)).Body), "/press/1/[redacted]")
	same(t, r.last().RequestURI, "/press/1/hidden-token")

	r.denies(request("POST /send/"+token), "has a segment for")
	r.denies(request("POST /press/"+token+"/1"), "has a segment for")
	r.denies(upload(token), `of the kind "upload"`)
	r.denies(upload(r.server.URL), `of the kind "upload"`)
	r.denies(upload(address[:len(address)-4]), "not one of this account's")

	r.restart(func(cfg *Config) { cfg.Key = bytes.Repeat([]byte{2}, 32) })
	r.denies(upload(address), "not one of this account's")
	r.denies(request("POST /press/1/"+token), "not this account's")
}

func TestAHandleRevealsOnlyTheNamedParameters(t *testing.T) {
	r := newRig(t, `
[endpoints.api]
url = "{apiRoot}"
allow = ["POST /open"]
handles = [{ route = "POST /open", path = "url", kind = "upload", reveal = ["shard"] }]
[endpoints.upload]
handle = "upload"
allow = ["POST /"]
`, func(w http.ResponseWriter, req *http.Request) {
		say(w, `{"url":"http://`+req.Host+`/up?ticket=hidden-ticket&shard=7"}`)
	})
	handle, query, _ := strings.Cut(pick(r.mustCall(request("POST /open")).Body, "url"), "?")
	same(t, query, "shard=7")
	r.mustCall(&abi.Request{Endpoint: "upload", Method: "POST", Url: handle + "?shard=8"})
	same(t, r.last().RequestURI, "/up?ticket=hidden-ticket&shard=7")
}

func TestARouteInsideAGivenAddressKeepsItsHandles(t *testing.T) {
	r := newRig(t, `
[endpoints.api]
allow = ["POST /", "POST /open"]
handles = [{ route = "POST /open", path = "url", kind = "socket" }]
`, answer(`{"url":"hidden"}`))
	lacks(t, string(r.mustCall(&abi.Request{Endpoint: "api", Method: "POST", Url: r.server.URL + "/open"}).Body), "hidden")
	r.denies(&abi.Request{Endpoint: "api", Method: "POST", Url: r.server.URL + "/a/../open"}, "dot segment")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{"apiRoot": "https://me:pass@chat.example", "botToken": "token\n"} {
		cfg := newRig(t, api, nil).cfg
		cfg.Values[name] = value
		if _, err := New(cfg); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	newRig(t, api, nil, func(cfg *Config) { delete(cfg.Values, "botToken") }).denies(request("POST /send"), "botToken is not set")
}
