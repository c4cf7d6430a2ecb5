package media

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/host/egress"
)

const png = "\x89PNG\r\n\x1a\n"

// outcome describes what a fetch gave, reading the file twice.
func outcome(file *File, err error) string {
	switch {
	case errors.Is(err, ErrRefused):
		return err.Error()
	case err != nil:
		return "passing: " + err.Error()
	}
	defer file.Close()
	_, _ = io.Copy(io.Discard, file.Open())
	content, _ := io.ReadAll(file.Open())
	return fmt.Sprintf("%s %s %d %s", file.Name, file.ContentType, file.Size, content)
}

func expect(t *testing.T, address, got, want string) {
	t.Helper()
	kind, reason, _ := strings.Cut(want, "…")
	if !strings.HasPrefix(got, kind) || !strings.Contains(got, reason) || strings.Contains(got, "signature") {
		t.Errorf("%s: got %q, want %q", address, got, want)
	}
}

func TestDataURLsAndOtherSchemes(t *testing.T) {
	for address, want := range map[string]string{
		"data:image/png;base64,aGk=":             "file.png image/png 2 hi",
		"DATA:image/jpeg;BASE64,aGk":             "file.jpeg image/jpeg 2 hi",
		"data:text/csv;name=a.csv;base64,aG\nk=": "a.csv text/csv 2 hi",
		"data:,a%20b":                            "file.txt text/plain 3 a b",
		"data:,12345678901":                      "refused…larger than 10",
		"data:,":                                 "refused…empty",
		"data:;base64,!":                         "refused…malformed",
		"data:image/png":                         "refused…malformed",
		"ftp://files.example/a":                  "refused…give an http",
		"relative/a.png":                         "refused…give an http",
		"http://":                                "refused…malformed",
	} {
		expect(t, address, outcome(Fetch(t.Context(), address, Limits{MaxBytes: 10})), want)
	}
}

func TestLocalFilesComeOnlyFromListedFolders(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "media")
	err := errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(dir+"/a b.png", []byte(png), 0o600),
		os.WriteFile(dir+"/large", []byte("12345678901"), 0o600),
		os.WriteFile(dir+"-private", []byte("private"), 0o600),
		os.Symlink("../media-private", dir+"/out"),
		os.Symlink("a b.png", dir+"/in"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		dir + "/a b.png":                   "a b.png image/png 8 " + png,
		"file://" + dir + "/a%20b.png":     "a b.png image/png 8 " + png,
		dir + "/in":                        "in.png image/png 8 " + png,
		dir + "/out":                       "refused…escapes",
		dir + "-private":                   "refused…outside",
		dir + "/../media-private":          "refused…outside",
		"file://" + dir + "/%2e%2e/x":      "refused…outside",
		"file://server" + dir + "/a b.png": "refused…this machine",
		dir + "/large":                     "refused…larger",
		dir + "/missing":                   "refused…missing",
		dir:                                "refused…not a regular file",
	} {
		expect(t, address, outcome(Fetch(t.Context(), address, Limits{MaxBytes: 10, Dirs: []string{dir}})), want)
	}
	expect(t, "no folders", outcome(Fetch(t.Context(), dir+"/in", Limits{MaxBytes: 10})), "refused…outside")
}

func TestDownloadsTellRefusalsFromPassingFaults(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/chart", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/to-file":
			http.Redirect(w, r, "file:///a", http.StatusFound)
		case "/chart":
			w.Header().Set("Content-Type", unknownType)
			fmt.Fprint(w, png, r.Referer())
		case "/named":
			w.Header().Set("Content-Disposition", `attachment; filename*=UTF-8''..%2F..%2Fa%0D%0A%22b.txt`)
			fmt.Fprint(w, "hi")
		case "/endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		case "/cut":
			w.Header().Set("Content-Length", "9")
		default:
			status, _ := strconv.Atoi(r.URL.Path[1:])
			w.WriteHeader(status)
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/moved":   "chart.png image/png 8 " + png,
		"/named":   "ab.txt text/plain 2 hi",
		"/loop":    "…refused: more than 5",
		"/to-file": "…refused: a redirect",
		"/endless": "refused…larger",
		"/404":     "refused…404",
		"/429":     "passing…429",
		"/503":     "passing…503",
		"/cut":     "passing…EOF",
	} {
		expect(t, path, outcome(download(t.Context(), server.Client().Transport, server.URL+path+"?signature=1", Limits{MaxBytes: 10})), want)
	}
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPrivateAddressesAreRefusedEvenByNameOrRedirect(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") }))
	defer private.Close()
	for _, address := range []string{private.URL, strings.Replace(private.URL, "127.0.0.1", "localhost", 1)} {
		expect(t, address, outcome(Fetch(t.Context(), address, Limits{MaxBytes: 10})), "refused…not public")
	}

	public := httptest.NewServer(http.RedirectHandler(private.URL, http.StatusFound))
	defer public.Close()
	asIfPublic := roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.URL.Host == public.Listener.Addr().String() {
			return public.Client().Transport.RoundTrip(r)
		}
		return egress.PublicTransport().RoundTrip(r)
	})
	expect(t, "redirect", outcome(download(t.Context(), asIfPublic, public.URL, Limits{MaxBytes: 10})), "refused…not public")
}

func TestDownloadsTakeConstantMemory(t *testing.T) {
	content := make([]byte, 50<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	defer server.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	file, err := download(t.Context(), server.Client().Transport, server.URL, Limits{MaxBytes: 50 << 20})
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if spent := after.TotalAlloc - before.TotalAlloc; file.Size != 50<<20 || spent > 5<<20 {
		t.Errorf("%d bytes took %d of memory", file.Size, spent)
	}
}
