//go:build interop

package matrix_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/sdk/sim"
)

const dendriteConfig = `version: 2
global:
  server_name: localhost
  private_key: key.pem
  disable_federation: true
  trusted_third_party_id_servers: []
  cache: {max_size_estimated: 32mb}
  jetstream: {in_memory: true, storage_path: ./}
client_api: {registration_disabled: false, rate_limiting: {enabled: false}}
federation_api: {key_perspectives: [], database: {connection_string: "file:federation.db"}}
key_server: {database: {connection_string: "file:keys.db"}}
media_api: {base_path: ./media, database: {connection_string: "file:media.db"}}
mscs: {database: {connection_string: "file:mscs.db"}}
relay_api: {database: {connection_string: "file:relay.db"}}
room_server: {database: {connection_string: "file:rooms.db"}}
sync_api: {database: {connection_string: "file:sync.db"}}
user_api: {bcrypt_cost: 4, account_database: {connection_string: "file:users.db"}}
logging: [{type: std, level: error}]
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startHomeserver runs Dendrite on loopback, without federation, and returns its address.
func startHomeserver(t *testing.T) string {
	dir := t.TempDir()
	seed := []byte(rand.Text() + rand.Text())
	key := &pem.Block{Type: "MATRIX PRIVATE KEY", Headers: map[string]string{"Key-ID": "ed25519:test"}, Bytes: seed}
	check(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(key), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "dendrite.yaml"), []byte(dendriteConfig), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())

	server := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("DENDRITE"), "dendrite"),
		"-http-bind-address", address, "-really-enable-open-registration")
	server.Dir, server.Stdout, server.Stderr = dir, t.Output(), t.Output()
	if err := server.Start(); err != nil {
		t.Fatalf("%v; put dendrite on PATH, or its absolute path in DENDRITE", err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // which reports that it was killed
	adaptertest.Eventually(t, "the homeserver listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

// user is somebody on the homeserver.
type user struct {
	t                 *testing.T
	server, id, token string
}

func register(t *testing.T, server, name string) *user {
	u := &user{t: t, server: server}
	made := u.call("POST /register", sim.Object{"username": name, "password": rand.Text(), "auth": sim.Object{"type": "m.login.dummy"}})
	u.id, u.token = made.Get("user_id").Str, made.Get("access_token").Str
	return u
}

func (u *user) raw(method, path, contentType string, body []byte) []byte {
	u.t.Helper()
	request, err := http.NewRequestWithContext(u.t.Context(), method, u.server+"/_matrix"+path, bytes.NewReader(body))
	check(u.t, err)
	request.Header.Set("Content-Type", contentType)
	if u.token != "" {
		request.Header.Set("Authorization", "Bearer "+u.token)
	}
	response, err := http.DefaultClient.Do(request)
	check(u.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(u.t, err)
	if response.StatusCode != http.StatusOK {
		u.t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return answer
}

func (u *user) call(route string, body sim.Object) gjson.Result {
	u.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	return gjson.ParseBytes(u.raw(method, "/client/v3"+path, "application/json", sim.JSON(body)))
}

func (u *user) createRoom() string {
	return u.call("POST /createRoom", sim.Object{"preset": "private_chat"}).Get("room_id").Str
}

func (u *user) invite(room string, other *user) {
	u.call("POST /rooms/"+room+"/invite", sim.Object{"user_id": other.id})
}

func (u *user) send(room, kind string, content sim.Object) string {
	return u.call("PUT /rooms/"+room+"/send/"+kind+"/"+rand.Text(), content).Get("event_id").Str
}

func (u *user) say(room, text string) string {
	return u.send(room, "m.room.message", sim.Object{"msgtype": "m.text", "body": text})
}

// shown is a message as a client shows it, with its last edit applied.
type shown struct {
	id                string
	content, relation gjson.Result
	edits             int
}

// sees waits until the last of a sender's messages in a room contains a text, and returns them all.
func (u *user) sees(room string, sender *user, text string) (messages []*shown) {
	u.t.Helper()
	adaptertest.Eventually(u.t, "the room shows "+text, func() bool {
		messages = nil
		byID := map[string]*shown{}
		for _, event := range u.call("GET /rooms/"+room+"/messages?dir=b&limit=1000", nil).Get("chunk|@reverse").Array() {
			content := event.Get("content")
			relation := content.Get(`m\.relates_to`)
			switch original := byID[relation.Get("event_id").Str]; {
			case event.Get("sender").Str != sender.id || !content.Get("msgtype").Exists():
			case relation.Get("rel_type").Str != "m.replace":
				m := &shown{id: event.Get("event_id").Str, content: content, relation: relation}
				byID[m.id], messages = m, append(messages, m)
			case original != nil:
				original.content = content.Get(`m\.new_content`)
				original.edits++
			}
		}
		return len(messages) > 0 && strings.Contains(messages[len(messages)-1].content.Get("body").Str, text)
	})
	return messages
}
