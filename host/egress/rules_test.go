package egress

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
)

func TestBodiesMustFitARule(t *testing.T) {
	r := newRig(t, `
[endpoints.api]
url = "{apiRoot}"
allow = ["POST /rpc", "GET /events"]
[[endpoints.api.bodies]]
when = { method = "send", "params.account" = "{account}" }
only = ["id", "params.message"]
prefixes = { "params.attachments" = "data:" }
`, nil)
	send := func(more string) *abi.Request {
		return request("POST /rpc", `{"method":"send","params":{"account":"+100"`+more, `}}`)
	}
	r.mustCall(request("GET /events"))
	r.mustCall(send(`,"message":"hi","attachments":["data:,a"]`))
	same(t, r.last().Header.Get("Content-Type"), jsonType)

	for body, reason := range map[string]string{
		`{"method":"link","params":{"account":"+100"}}`:                      "no entry whose when fits",
		`{"method":"send","params":{"account":"+200"}}`:                      "no entry whose when fits",
		`{"method":"send","method":"link","params":{"account":"+100"}}`:      "twice",
		`{"method":"send","\u006dethod":"link","params":{"account":"+100"}}`: "twice",
		`{"method":"send","Method":"link","params":{"account":"+100"}}`:      "twice",
		`{"method":"send","params":{"account":"+100"},"params.message":1}`:   "only lacks",
		`{"method":"send","params":{"account":"+100"}}{"method":"link"}`:     "JSON object",
		`[{"method":"send","params":{"account":"+100"}}]`:                    "JSON object",
		``: "JSON object",
	} {
		r.denies(request("POST /rpc", body), reason)
	}
	r.denies(send(`,"sticker":"x"`), `bodies[0].only lacks "params.sticker"`)
	r.denies(send(`,"message":`+strings.Repeat("[", 40)+strings.Repeat("]", 40)), "nested")
	for _, value := range []string{`"/etc/hosts"`, `["data:,a","/etc/hosts"]`, `[["/etc/hosts"]]`, `{"a":1}`} {
		r.denies(send(`,"attachments":`+value), `must start with "data:"`)
	}
	withQuery := send("")
	withQuery.Query = []*abi.Pair{{Name: "method", Value: "link"}}
	r.denies(withQuery, "JSON alone")

	t.Run("with their slots filled", func(t *testing.T) {
		scope := &Scope{Text: `","sticker":"x`, File: fileOf([]byte("abc"))}
		slot := func(before string, slot abi.Part_Slot, encoding abi.Part_Encoding, after string) *abi.Response {
			req := send(before)
			req.Body = []*abi.Part{req.Body[0], {Slot: slot, Encoding: encoding}, {Literal: []byte(after)}, req.Body[1]}
			return r.Call(t.Context(), req, scope)
		}
		const none, denied = abi.Response_FAILURE_NONE, abi.Response_FAILURE_DENIED
		fails(t, slot(`,"message":"`, abi.Part_SLOT_TEXT, abi.Part_ENCODING_JSON, `"`), none, "")
		fails(t, slot(`,"message":"`, abi.Part_SLOT_TEXT, abi.Part_ENCODING_RAW, `"`), denied, "sticker")
		fails(t, slot(`,"attachments":"data:;base64,`, abi.Part_SLOT_FILE, abi.Part_ENCODING_BASE64, `"`), none, "")
		same(t, pick([]byte(r.last().body), "params.attachments"), "data:;base64,YWJj")
		fails(t, slot(`,"message":"`, abi.Part_SLOT_FILE, abi.Part_ENCODING_RAW, `"`), denied, "JSON alone")
		fails(t, slot(`,"attachments":"`, abi.Part_SLOT_FILE, abi.Part_ENCODING_BASE64, `"`), denied, "must start with")
	})
}

const filled = `
[endpoints.api]
url = "{apiRoot}"
allow = ["POST /*"]
fills = [{ route = "POST /setHook", path = "hook.url", value = "{webhookUrl}", daily = 3 }]
`

func TestFillsOverruleThePlugin(t *testing.T) {
	r := newRig(t, filled, nil)
	for _, route := range []string{"POST /setHook", "POST /SETHOOK", "POST /%73etHook"} {
		r.mustCall(request(route, `{"hook":{"url":"https://other.example"},"a":1}`))
		same(t, r.last().body, `{"hook":{"url":"https://bot.example/hooks/abc"},"a":1}`)
	}
	r.denies(request("POST /setHook", `{"hook":{"URL":"https://other.example"}}`), "twice")
	r.denies(request("POST /setHook", `hook.url=other`), "JSON object")
	r.mustCall(request("POST /send", `{"text":"{webhookUrl} {botToken}"}`))
	same(t, r.last().body, `{"text":"{webhookUrl} {botToken}"}`)

	r.restart(func(cfg *Config) { cfg.WebhookURL = "" })
	r.denies(request("POST /setHook", `{}`), "no public webhook address")
}

func TestADailyCapOutlastsRestarts(t *testing.T) {
	r := newRig(t, filled, nil)
	for range 3 {
		r.mustCall(request("POST /setHook", `{}`))
		r.restart()
	}
	r.denies(request("POST /setHook", `{}`), "endpoints.api.fills[0].daily: all 3 uses")
	fill := r.endpoints["api"].fills[0]
	same(t, fill.count(t.Context(), r, time.Now().Add(23*time.Hour)) != nil, true)
	check(t, fill.count(t.Context(), r, time.Now().Add(25*time.Hour)))
}

const exchanged = `
[tokens.access]
url = "{apiRoot}/oauth"
form = { secret = "{appSecret}" }
value = "token"
expiresIn = "ttl"
stale = [{ code = "99" }]
[endpoints.api]
url = "{apiRoot}"
headers.Authorization = "Bearer {access}"
allow = ["POST /send", "GET /socket"]
fills = [{ when.op = "2", path = "d.token", value = "Bot {access}" }]
handles = [{ when.t = "press", path = "token", kind = "press" }]
`

// issuer hands out numbered tokens, and passes other calls on.
func issuer(issued *atomic.Int32, ttl string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.URL.Path != "/oauth":
			next(w, req)
		case req.FormValue("secret") == appSecret:
			say(w, fmt.Sprintf(`{"token":"access-%d","ttl":%s}`, issued.Add(1), ttl))
		case req.FormValue("secret") == "overloaded":
			w.WriteHeader(http.StatusBadGateway)
		default:
			say(w, `{"msg":"no such secret: `+req.FormValue("secret")+`"}`)
		}
	}
}

func echoToken(w http.ResponseWriter, req *http.Request) { say(w, req.Header.Get("Authorization")) }

func TestManyCallsShareOneExchange(t *testing.T) {
	var issued atomic.Int32
	r := newRig(t, exchanged, issuer(&issued, `"7200"`, echoToken))
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { same(t, string(r.mustCall(request("POST /send")).Body), "Bearer [redacted]") })
	}
	calls.Wait()
	same(t, issued.Load(), 1)
	same(t, r.last().Header.Get("Authorization"), "Bearer access-1")
	same(t, fmt.Sprint(r.Credentials("api")), "[appSecret]")
}

func TestATokenIsRenewedWhenItsTimeIsUp(t *testing.T) {
	var issued atomic.Int32
	r := newRig(t, exchanged, issuer(&issued, "0", echoToken))
	r.mustCall(request("POST /send"))
	r.mustCall(request("POST /send"))
	same(t, r.last().Header.Get("Authorization"), "Bearer access-2")
	same(t, r.Scrub("access-1 access-2"), "[redacted] [redacted]")
}

func TestAStaleTokenIsReplacedOncePerCall(t *testing.T) {
	var issued atomic.Int32
	r := newRig(t, exchanged, issuer(&issued, "7200", func(w http.ResponseWriter, req *http.Request) {
		switch req.Header.Get("Authorization") {
		case "Bearer access-1":
			say(w, `{"code":99}`)
		case "Bearer access-2":
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	same(t, r.mustCall(request("POST /send")).Status, http.StatusUnauthorized)
	same(t, issued.Load(), 2)
	same(t, r.mustCall(request("POST /send")).Status, http.StatusOK)
	same(t, issued.Load(), 3)
}

func TestAFailedExchangeSaysWhetherToRetry(t *testing.T) {
	r := newRig(t, exchanged, issuer(nil, "", nil), func(cfg *Config) { cfg.Values["appSecret"] = "mistyped" })
	fails(t, r.call(request("POST /send")), abi.Response_FAILURE_UNAUTHORIZED,
		"appSecret was refused with status 200: no such secret: [redacted]")
	r.restart(func(cfg *Config) { cfg.Values["appSecret"] = "overloaded" })
	fails(t, r.call(request("POST /send")), abi.Response_FAILURE_NOT_SENT, "502")
}
