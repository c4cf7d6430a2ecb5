package dropin_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/openclawd/openclawd/host/plugin/dropin"
)

const pigeon = `abi = 1
name = "pigeon"
title = "Pigeon"
readsText = false

[settings]
apiRoot = { type = "url", default = "https://api.pigeon.example" }
botToken = { type = "secret" }

[formats.text]
limit = 1000
unit = "utf16"
markup.kind = "ranges"

[messages]
format = "text"

[endpoints.api]
url = "{apiRoot}/v1"
headers = { Authorization = "Bearer {botToken}" }
allow = ["POST /messages", "GET /me"]
bodies = [{ when = { method = "send" }, only = ["text"] }]
handles = [{ route = "GET /me", path = "socket", kind = "socket" }]
`

const hawkToken = `[tokens.access]
url = "https://hawk.example"
form = { key = "{botToken}" }
value = "token"
expiresIn = "ttl"
`

// loft is a plugins directory with one plugin in it.
type loft struct {
	dropin.Directory
	t      *testing.T
	folder string
}

func newLoft(t *testing.T) *loft {
	l := &loft{Directory: dropin.Directory{Path: t.TempDir()}, t: t}
	l.folder = filepath.Join(l.Path, "pigeon")
	l.write("pigeon/plugin.toml", pigeon)
	l.write("pigeon/plugin.wasm", "code")
	return l
}

func (l *loft) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *loft) write(path, content string) {
	path = filepath.Join(l.Path, path)
	l.must(os.MkdirAll(filepath.Dir(path), 0o755))
	l.must(os.WriteFile(path, []byte(content), 0o644))
}

func (l *loft) approve() { l.must(l.Approve(l.Inspect("pigeon").Package)) }

func (l *loft) newKey(trusted bool) minisign.PrivateKey {
	public, private, err := minisign.GenerateKey(rand.Reader)
	l.must(err)
	if trusted {
		l.TrustedKeys = append(l.TrustedKeys, public.String())
	}
	return private
}

func (l *loft) usable() dropin.Entry {
	l.t.Helper()
	entry := l.Inspect("pigeon")
	l.must(entry.Err)
	return entry
}

func (l *loft) awaitsApproval(because string) dropin.Entry {
	l.t.Helper()
	entry := l.Inspect("pigeon")
	if !errors.Is(entry.Err, dropin.ErrNotApproved) || !strings.Contains(entry.Err.Error(), because) {
		l.t.Fatalf("got %v, want it not approved because %q", entry.Err, because)
	}
	return entry
}

func TestApprovalCoversExactlyOneManifestAndCode(t *testing.T) {
	for file, content := range map[string]string{"plugin.toml": pigeon + "# a remark", "plugin.wasm": "other code"} {
		l := newLoft(t)
		l.awaitsApproval("not signed")
		l.approve()
		approved := l.usable().Package

		l.write("pigeon/"+file, content)
		l.awaitsApproval("changed")
		if string(approved.Wasm) != "code" {
			t.Errorf("the approved package now holds %q", approved.Wasm)
		}
		l.approve()
		l.usable()
		l.must(l.Revoke("pigeon"))
		l.awaitsApproval("not signed")
	}
}

func TestOnlyATrustedSignatureOverTheseFilesStandsInForApproval(t *testing.T) {
	l := newLoft(t)
	trusted := l.newKey(true)
	l.must(dropin.Sign(l.folder, l.newKey(false)))
	l.awaitsApproval("not in plugins.trustedKeys")

	l.must(dropin.Sign(l.folder, trusted))
	l.write("pigeon/plugin.wasm", "tampered")
	l.awaitsApproval("changed since they were signed")

	l.write("pigeon/plugin.minisig", "nonsense")
	l.awaitsApproval("cannot be read")

	l.must(dropin.Sign(l.folder, trusted))
	signature, err := os.ReadFile(filepath.Join(l.folder, dropin.SignatureFile))
	l.must(err)
	l.write("pigeon/plugin.minisig", "\uFEFF"+strings.ReplaceAll(string(signature), "\n", "\r\n"))
	if l.usable().SignedBy == "" {
		t.Error("the entry does not name the key")
	}
}

func TestASignedUpdateNeedsApprovalOnlyIfItAsksForMore(t *testing.T) {
	const last = "kind = \"socket\" }]\n"
	updates := []struct{ old, updated, wider string }{
		{`title = "Pigeon"`, `title = "Dove"`, ""},
		{`"POST /messages", `, "", ""},
		{last, last + "[defaults]\nstreaming.mode = \"off\"", ""},
		{`"GET /me"]`, `"GET /me", "DELETE /**"]`, `"DELETE /**"`},
		{"api.pigeon.example", "api.hawk.example", "api.hawk.example"},
		{"readsText = false", "readsText = true", "reads the text"},
		{`/v1"`, `/v1/{botToken}"`, `"botToken" goes to "api" in the address`},
		{`type = "secret"`, `type = "string"`, `No longer true: It is not shown the secret "botToken"`},
		{"bodies =", "# bodies =", "No longer true: It sends"},
		{`only = ["text"]`, `only = ["text", "admin"]`, `"admin"`},
		{"handles =", "# handles =", "No longer true: It is not shown the field"},
		{last, last + `fills = [{ route = "POST /messages", path = "text", value = "{botToken}" }]`, `in the field "text" of "POST /messages"`},
		{last, last + "[endpoints.other]\nhosts = [\"*.hawk.example\"]\nallow = [\"GET /\"]", `any address on "*.hawk.example"`},
		{last, last + hawkToken, `"botToken" goes to "https://hawk.example"`},
		{last, last + "[webhook]\nrecipe = \"secret\"\nkey = \"{botToken}\"\nheader = \"X-Key\"", "webhook calls"},
		{last, last + "[defaults]\ndmPolicy = \"open\"", `"dmPolicy" to "open"`},
	}
	for _, update := range updates {
		t.Run(update.updated, func(t *testing.T) {
			l := newLoft(t)
			key := l.newKey(true)
			l.must(dropin.Sign(l.folder, key))
			l.usable()

			l.write("pigeon/plugin.toml", strings.Replace(pigeon, update.old, update.updated, 1))
			l.write("pigeon/plugin.wasm", "newer code")
			l.must(dropin.Sign(l.folder, key))
			if update.wider != "" {
				if wider := strings.Join(l.awaitsApproval("wider").Wider, "\n"); !strings.Contains(wider, update.wider) {
					t.Errorf("%q is missing from:\n%s", update.wider, wider)
				}
				l.approve()
			}
			l.usable()
		})
	}
}

func TestAddingNativeCodeIsAWiderPermission(t *testing.T) {
	l := newLoft(t)
	l.approve()
	l.write("pigeon/plugin.bin", "executable")
	l.must(dropin.Sign(l.folder, l.newKey(true)))
	l.awaitsApproval("wider")
}

func TestPermissionsReadAsPlainSentences(t *testing.T) {
	l := newLoft(t)
	l.write("pigeon/plugin.toml", strings.Replace(pigeon, "POST /messages", `POST /messages\u202e`, 1))
	p, err := dropin.Load(l.folder)
	l.must(err)
	permissions := dropin.PermissionsOf(p)
	got := strings.Join(append(permissions.Grants, permissions.Limits...), "\n")
	const want = `It reads the messages that its accounts receive, and says who sent them.
It connects to "{apiRoot}/v1", as "api".
The setting "apiRoot" is "https://api.pigeon.example" unless the config says otherwise.
It sends "api" the header "Authorization: Bearer {botToken}".
The secret "botToken" goes to "api" in the header "Authorization".
It calls "POST /messages\u202e" on "api".
It calls "GET /me" on "api".
It sends "api" a body where "method" = "send", with the fields ["text"].
It uses the field "socket" from "GET /me" on "api" as a "socket", in an address.
It sends "api" only bodies of the listed shapes.
It is not shown the field "socket" from "GET /me" on "api".
It is not shown the secret "botToken".`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAScanSaysWhyEachPluginCannotBeUsed(t *testing.T) {
	l := newLoft(t)
	l.write("pigeon/plugin.toml", "\uFEFF"+strings.ReplaceAll(pigeon, "\n", "\r\n"))
	l.approve()
	l.write("README.md", "not a plugin")
	l.write("empty/notes.txt", "")
	l.write("no-code/plugin.toml", pigeon)
	l.write("huge/plugin.toml", strings.Repeat("#", 2<<20))
	l.write("odd/plugin.toml/inside", "")
	for folder, source := range map[string]string{"misnamed": pigeon, "future": "abi = 2"} {
		l.write(folder+"/plugin.toml", source)
		l.write(folder+"/plugin.wasm", "code")
	}
	want := map[string]string{
		"empty": "no plugin.toml", "no-code": "neither plugin.wasm nor", "huge": "the limit is", "odd": "not a regular file",
		"misnamed": "rename its folder", "future": "written for ABI 2", "pigeon": "",
	}
	entries, err := l.Scan()
	l.must(err)
	if len(entries) != len(want) {
		t.Errorf("got %d entries, want %d", len(entries), len(want))
	}
	for _, entry := range entries {
		reason := want[entry.Name]
		if (entry.Err == nil) != (reason == "") || entry.Err != nil && !strings.Contains(entry.Err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", entry.Name, entry.Err, reason)
		}
	}
}

func TestADamagedRecordApprovesNothingEvenWithASignature(t *testing.T) {
	l := newLoft(t)
	l.must(dropin.Sign(l.folder, l.newKey(true)))
	l.write(".approved/pigeon.json", "")
	l.awaitsApproval("damaged")
}

func TestANameCannotLeaveTheDirectory(t *testing.T) {
	l := newLoft(t)
	if l.Revoke("../pigeon/plugin") == nil || l.Inspect("../pigeon").Package != nil {
		t.Error("a path passed for a name")
	}
}
