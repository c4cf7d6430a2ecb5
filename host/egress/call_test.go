package egress

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/abi"
)

const api = `
[endpoints.api]
url = "{apiRoot}/bot{botToken}"
headers = { Authorization = "Bearer {appSecret}", X-Api-Key = "{appSecret}" }
allow = ["POST /send", "PUT /rooms/*/topic", "GET /files/**", "GET /{account}"]
`

func TestCredentialsGoWhereTheManifestSays(t *testing.T) {
	r := newRig(t, api, answer(`{"result":{"id":7,"text":"a\nb","list":[{"x":true}],"#":"hash"}}`))
	req := request("PUT /rooms/!a%3Ab;c=d/topic", "hello")
	req.Query = []*abi.Pair{{Name: "q", Value: "a&b=c"}}
	req.Headers = []*abi.Pair{{Name: "x-api-key", Value: "mine"}, {Name: "x-reason", Value: "test"}}
	req.Pick = []string{"result.id", "result.text", "result.list.0", "result.none", "result.#", "result.list.#", "@pretty", "res*"}
	req.PickHeaders = []string{"content-type", "X-None"}
	response := r.mustCall(req)

	same(t, r.last().RequestURI, "/bot1234:s3cret%2FToken+value/rooms/%21a:b%3Bc=d/topic?q=a%26b%3Dc")
	same(t, r.last().Header.Get("Authorization"), "Bearer "+appSecret)
	same(t, strings.Join(r.last().Header["X-Api-Key"], ","), appSecret)
	same(t, r.last().Header.Get("X-Reason"), "test")
	same(t, strings.Join(response.Picked, "|"), "7|a\nb|{\"x\":true}||hash|||")
	same(t, strings.Join(response.Headers, "|"), "text/plain; charset=utf-8|")
	same(t, len(response.Body), 0)
	r.mustCall(request("GET /+100"))
}

func TestCallsOffTheListNeverLeave(t *testing.T) {
	r := newRig(t, api, nil)
	r.denies(request("POST /logOut"), `endpoints.api.allow lacks "POST /logOut"`)
	r.denies(request("DELETE /send"), "allow lacks")
	r.denies(request("GET /+200"), "allow lacks")
	r.denies(&abi.Request{Endpoint: "admin"}, "no [endpoints.admin]")
	r.denies(nil, "no [endpoints.]")
	r.denies(&abi.Request{Endpoint: "api", Method: "POST", Path: "/send", Url: r.server.URL}, "cannot give one")
	r.denies(request("GET /files/a", "body"), "has no body")
	for _, path := range []string{
		"/files/../logOut", "/files/%2e%2E/logOut", "/files/%252e%252e/logOut", "/files/..;/logOut", "/files/./a", "/files//a", "/files/a/",
		"/files/a%2Fb", "/files/a%252fb", `/files/a\b`, "/files/a%5Cb", "/files/a%00", "/files/a%", "/files/a?b", "/files/a#b", "files/a",
	} {
		r.denies(request("GET "+path), "the path")
	}
	for _, name := range []string{"host", "Authorization", "Range", "accept-encoding", "X-HTTP-Method-Override", "X_Api_Key", "a\r\nb"} {
		req := request("POST /send")
		req.Headers = []*abi.Pair{{Name: name, Value: "x"}}
		r.denies(req, "header")
	}
}

func TestRedirectsStayOnTheList(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was reached") }))
	defer elsewhere.Close()
	r := newRig(t, api, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Has("to") {
			w.Header().Set("Location", req.URL.Query().Get("to"))
			w.WriteHeader(http.StatusTemporaryRedirect)
		}
	})
	redirected := func(route, to string) *abi.Response {
		req := request(route)
		req.Query = []*abi.Pair{{Name: "to", Value: to}}
		return r.call(req)
	}
	same(t, redirected("GET /files/a", "b").Status, http.StatusOK)
	fails(t, redirected("GET /files/a", elsewhere.URL), abi.Response_FAILURE_DENIED, "endpoints.api.hosts does not cover")
	fails(t, redirected("GET /files/a", "../logOut"), abi.Response_FAILURE_DENIED, "endpoints.api.allow lacks")
	fails(t, redirected("GET /files/a", "/files/a"), abi.Response_FAILURE_DENIED, "endpoints.api.allow lacks")
	fails(t, redirected("GET /files/a", "#again"), abi.Response_FAILURE_DENIED, "more than 3 times")

	before := len(r.requests())
	same(t, redirected("POST /send", "send").Status, http.StatusTemporaryRedirect)
	same(t, len(r.requests()), before+1)
}

func TestAPluginCannotReadItsTokenBack(t *testing.T) {
	spelled := []string{
		botToken, url.QueryEscape(botToken), url.PathEscape(botToken),
		`1234\u003as3cret\/Token\u002Bvalue`, `1234:s3cret\\\/Token+value`,
	}
	r := newRig(t, api, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-Echo", req.RequestURI+req.Header.Get("Authorization"))
		w.Header().Set("Set-Cookie", "session=s3cret")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		say(zipped, `{"echo":["`+strings.Join(spelled, `","`)+`"]}`)
		zipped.Close()
	}, func(cfg *Config) { cfg.Trace = true })

	req := request("POST /send")
	req.PickHeaders = []string{"X-Echo", "set-cookie"}
	response := r.mustCall(req)
	same(t, string(response.Body), `{"echo":[`+strings.Repeat(`"[redacted]",`, 4)+`"[redacted]"]}`)
	same(t, strings.Join(response.Headers, "|"), "/bot[redacted]/sendBearer [redacted]|")

	req.Pick = []string{"echo.3"}
	same(t, r.mustCall(req).Picked[0], "[redacted]")

	r.server.Close()
	lacks(t, r.call(req).Detail+r.log.String(), "s3cret", appSecret)
	same(t, strings.Contains(r.log.String(), "/bot[redacted]/send"), true)
}

func TestScrubbingFindsAnySecretInAnyEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-z]{3}[ -~é😀]{3,20}[A-Z]`).Draw(t, "secret")
		once := string(must(json.Marshal(secret)))
		once = once[1 : len(once)-1]
		twice := strings.Trim(string(must(json.Marshal(once))), `"`)
		for _, spelled := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), once, twice} {
			if got := (secrets{}).with(secret).text("<" + spelled + ">"); got != "<[redacted]>" {
				t.Fatalf("%q became %q", spelled, got)
			}
		}
	})
}

func TestASendIsNeverRepeatedAndItsFateIsHonest(t *testing.T) {
	for _, test := range []struct{ route, header string }{
		{"POST /send", "X-Other"}, {"POST /send", "Idempotency-Key"}, {"GET /files/send", "X-Other"},
	} {
		r := newRig(t, api, func(_ http.ResponseWriter, req *http.Request) {
			if req.Header.Get(test.header) != "" {
				panic(http.ErrAbortHandler)
			}
		})
		req := request(test.route)
		r.mustCall(req) // net/http repeats only on a connection that it has used before
		req.Headers = []*abi.Pair{{Name: test.header, Value: "1"}}
		scope := &Scope{}
		fails(t, r.Call(t.Context(), req, scope), abi.Response_FAILURE_LOST, "no answer")
		same(t, len(r.requests()), 2)
		same(t, scope.Sent, 1)

		r.server.Close()
		fails(t, r.Call(t.Context(), req, scope), abi.Response_FAILURE_NOT_SENT, "cannot reach")
		same(t, scope.Sent, 1)
	}
}

func TestInjectedFaultsAreJudgedLikeRealOnes(t *testing.T) {
	passOn := false
	r := newRig(t, api, nil, func(cfg *Config) {
		cfg.Wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(req *http.Request) (*http.Response, error) {
				if passOn {
					must(next.RoundTrip(req)).Body.Close()
				}
				return nil, errors.New("dropped " + req.URL.String())
			})
		}
	})
	fails(t, r.call(request("POST /send")), abi.Response_FAILURE_NOT_SENT, "/bot[redacted]/send")
	passOn = true
	fails(t, r.call(request("POST /send")), abi.Response_FAILURE_LOST, "dropped")
}

func TestTimeAndSizeAreLimited(t *testing.T) {
	r := newRig(t, api, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case strings.HasSuffix(req.URL.Path, "slow"):
			<-req.Context().Done()
		case strings.HasSuffix(req.URL.Path, "huge"):
			say(w, strings.Repeat("x", maxDataBytes+1))
		default:
			say(w, "12345")
		}
	})
	fails(t, r.call(request("GET /files/huge")), abi.Response_FAILURE_DENIED, "larger than")
	r.denies(request("POST /send", strings.Repeat("x", maxBodyBytes+1)), "larger than")

	save := request("GET /files/small")
	save.Save = true
	r.denies(save, "only a download")
	fails(t, r.Call(t.Context(), save, &Scope{SaveLimit: 4}), abi.Response_FAILURE_DENIED, "larger than 4")
	scope := &Scope{SaveLimit: 5}
	same(t, len(r.Call(t.Context(), save, scope).Body), 0)
	same(t, string(scope.Saved), "12345")

	slow := r.Call(t.Context(), request("GET /files/slow"), &Scope{Timeout: 50 * time.Millisecond})
	same(t, slow.Failure == abi.Response_FAILURE_LOST || slow.Failure == abi.Response_FAILURE_NOT_SENT, true)
}

func fileOf(content []byte) *File {
	return &File{Size: int64(len(content)), Open: func() io.Reader { return bytes.NewReader(content) }}
}

func TestSlotsAreFilledInEachEncoding(t *testing.T) {
	r := newRig(t, api, nil)
	scope := &Scope{Text: "<b>\"é\"\n", Plain: "a b&", File: fileOf([]byte("\x00\xff\x01\x02"))}
	for _, test := range []struct {
		slot     abi.Part_Slot
		encoding abi.Part_Encoding
		want     string
	}{
		{abi.Part_SLOT_TEXT, abi.Part_ENCODING_RAW, scope.Text},
		{abi.Part_SLOT_TEXT, abi.Part_ENCODING_JSON, `<b>\"é\"\n`},
		{abi.Part_SLOT_TEXT, abi.Part_ENCODING_NESTED_JSON, `<b>\\\"é\\\"\\n`},
		{abi.Part_SLOT_PLAIN, abi.Part_ENCODING_FORM, "a+b%26"},
		{abi.Part_SLOT_PLAIN, abi.Part_ENCODING_BASE64, "YSBiJg=="},
		{abi.Part_SLOT_FILE, abi.Part_ENCODING_RAW, "\x00\xff\x01\x02"},
		{abi.Part_SLOT_FILE, abi.Part_ENCODING_BASE64, "AP8BAg=="},
	} {
		req := request("POST /send", "[", "", "]")
		req.Body[1] = &abi.Part{Slot: test.slot, Encoding: test.encoding}
		fails(t, r.Call(t.Context(), req, scope), abi.Response_FAILURE_NONE, "")
		same(t, r.last().body, "["+test.want+"]")
	}
	r.denies(&abi.Request{Endpoint: "api", Method: "POST", Path: "/send", Body: []*abi.Part{{Slot: abi.Part_SLOT_FILE}}}, "has no file")
}

func TestFormsCarryTextAndFiles(t *testing.T) {
	r := newRig(t, api, nil)
	content := bytes.Repeat([]byte("0123456789"), 10_000)
	req := request("POST /send")
	req.Form = []*abi.FormField{
		{Name: "files[0]", FileName: "a\".txt\r\nX: y", ContentType: "text/plain", Value: []*abi.Part{
			{Slot: abi.Part_SLOT_FILE, Encoding: abi.Part_ENCODING_BASE64},
		}},
		{Name: "caption", Value: []*abi.Part{{Slot: abi.Part_SLOT_TEXT}}},
	}
	fails(t, r.Call(t.Context(), req, &Scope{Text: "look", File: fileOf(content)}), abi.Response_FAILURE_NONE, "")

	_, params, err := mime.ParseMediaType(r.last().Header.Get("Content-Type"))
	check(t, err)
	form, err := multipart.NewReader(strings.NewReader(r.last().body), params["boundary"]).ReadForm(1 << 20)
	check(t, err)
	same(t, form.Value["caption"][0], "look")
	file := form.File["files[0]"][0]
	same(t, fmt.Sprint(len(file.Header), file.Header.Get("Content-Type")), "2text/plain")
	same(t, string(must(io.ReadAll(must(file.Open())))) == base64.StdEncoding.EncodeToString(content), true)
}

// drain points the account at a server that keeps nothing.
func drain(t testing.TB, reply string) func(*Config) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		say(w, reply)
	}))
	t.Cleanup(server.Close)
	return func(cfg *Config) { cfg.Values["apiRoot"] = server.URL }
}

func TestUploadsTakeConstantMemory(t *testing.T) {
	r := newRig(t, api, nil, drain(t, ""))
	scope := &Scope{File: fileOf(make([]byte, 50<<20))}
	req := request("POST /send")
	req.Body = []*abi.Part{{Slot: abi.Part_SLOT_FILE, Encoding: abi.Part_ENCODING_BASE64}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	same(t, r.Call(t.Context(), req, scope).Status, http.StatusOK)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > 5<<20 {
		t.Errorf("the upload allocated %d bytes", spent)
	}
}

// BenchmarkEdit is one edit of a 2 KB message on a warm connection, the server's share included.
func BenchmarkEdit(b *testing.B) {
	scope := &Scope{Text: strings.Repeat("Some text of a reply.\n", 93)}
	r := newRig(b, api, nil, drain(b, fmt.Sprintf(`{"ok":true,"result":{"id":7,"text":%q}}`, scope.Text)))
	req := request("POST /send", `{"chat":1,"text":"`, "", `"}`)
	req.Body[1] = &abi.Part{Slot: abi.Part_SLOT_TEXT, Encoding: abi.Part_ENCODING_JSON}
	req.Pick = []string{"ok", "result.id"}
	b.ReportAllocs()
	for b.Loop() {
		same(b, r.Call(b.Context(), req, scope).Status, http.StatusOK)
	}
}

func TestAFileIsSavedFromInsideJSON(t *testing.T) {
	r := newRig(t, "[endpoints.api]\nurl = '{apiRoot}'\nallow = ['GET /file']", answer(`{"result":{"data":"MTIzNDU=","note":"?"}}`))
	save := func(path string, limit int64) (*abi.Response, string) {
		req, scope := request("GET /file"), &Scope{SaveLimit: limit}
		req.Save, req.SavePath = true, path
		return r.Call(t.Context(), req, scope), string(scope.Saved)
	}
	response, saved := save("result.data", 5)
	same(t, saved+string(response.Body), "12345")
	response, saved = save("other", 5)
	same(t, saved == "" && len(response.Body) > 0, true)
	response, _ = save("result.data", 4)
	fails(t, response, abi.Response_FAILURE_DENIED, "larger than 4")
	response, _ = save("result.note", 5)
	fails(t, response, abi.Response_FAILURE_DENIED, "not base64")
}

func TestAnEndpointCanForbidAQuery(t *testing.T) {
	r := newRig(t, "[endpoints.api]\nurl = '{apiRoot}'\nallow = ['GET /*']\nnoQuery = true", nil)
	get := request("GET /thing")
	r.mustCall(get)
	get.Query = []*abi.Pair{{Name: "method", Value: "delete"}}
	r.denies(get, "noQuery")
}
