package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func send(handler http.Handler, method, path, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
	return response
}

func TestEveryResponseCarriesThePolicy(t *testing.T) {
	for path, contentType := range map[string]string{"/": "text/html", "/app.js": "javascript", "/base.css": "text/css", "/none": "plain"} {
		header := send(New(nil), http.MethodGet, path, "").Header()
		sent := header.Get("Content-Security-Policy")
		if !strings.Contains(header.Get("Content-Type"), contentType) || strings.Contains(sent, "unsafe") ||
			!strings.Contains(sent, "default-src 'none'") || !strings.Contains(sent, "frame-ancestors 'none'") {
			t.Errorf("%s has the headers %v", path, header)
		}
	}
}

func TestNoScriptMakesHTMLOrCodeOfAString(t *testing.T) {
	sink := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|DOMParser|document\.write|\beval\(|new Function`)
	scripts, _ := fs.Glob(embedded, "static/*.js")
	if len(scripts) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, name := range scripts {
		if source, _ := embedded.ReadFile(name); sink.Match(source) {
			t.Errorf("%s uses %s", name, sink.Find(source))
		}
	}
}

func TestALinksCodeWorksOnceAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		redeem := func(pass *Pass, code string, status int) string {
			t.Helper()
			response := send(New(pass), http.MethodPost, "/login", code)
			if response.Code != status {
				t.Errorf("the code %q gives %d, want %d", code, response.Code, status)
			}
			return response.Body.String()
		}
		pass, late := NewPass(), NewPass()
		if link := pass.Link("http://h"); link != "http://h/#playground?code="+pass.code || pass.code == pass.Token {
			t.Errorf("the link is %s", link)
		}
		redeem(nil, "", http.StatusForbidden)
		redeem(pass, "", http.StatusForbidden)
		redeem(pass, late.code, http.StatusForbidden)
		if token := redeem(pass, pass.code, http.StatusOK); token != pass.Token {
			t.Errorf("the code gives %q", token)
		}
		redeem(pass, pass.code, http.StatusForbidden)
		time.Sleep(PassLifetime)
		redeem(late, late.code, http.StatusForbidden)
	})
}
