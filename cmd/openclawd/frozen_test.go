package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	releases = "../../testdata/frozen"
	// expiring marks a frozen stream whose messages had a lifetime.
	expiring = "expiring"
)

var freeze = flag.String("freeze", "", "keep the state that is recorded, as that of this `version`")

// TestFrozenStatesStillOpen runs testdata/frozen/open.txtar on each release's state, and on one that
// record.txtar makes now. Besides the commands of [TestScripts] they have:
//
//	freeze DIR FILE     zip a folder, whose store is first told to let nothing expire
//	thaw FILE DIR       unzip it, and make what would have expired new again
//	outage VAR          set VAR to the address of a platform that is down
//	shown -user N TEXT  put a message of the bot's in a Telegram chat, as an earlier daemon did
//	inbox               print the oldest item of the inbox
func TestFrozenStatesStillOpen(t *testing.T) {
	t.Parallel()
	fresh := filepath.Join(t.TempDir(), "unreleased", "state.zip")
	if *freeze != "" {
		fresh = filepath.Join(releases, *freeze, "state.zip")
	}
	runFrozen(t, "this version", "record.txtar", fresh)

	states, _ := filepath.Glob(releases + "/*/state.zip")
	if len(states) == 0 {
		t.Fatal("no release's state was found")
	}
	if *freeze == "" {
		states = append(states, fresh)
	}
	for _, state := range states {
		runFrozen(t, filepath.Base(filepath.Dir(state)), "open.txtar", state)
	}
}

// runFrozen runs a script with a state's file in $FROZEN.
func runFrozen(t *testing.T, name, script, state string) {
	state, _ = filepath.Abs(state)
	params := scriptParams(map[string]string{"FROZEN": state})
	params.Files = []string{filepath.Join("testdata", "frozen", script)}
	params.Cmds["freeze"] = command(2, (*stage).freeze)
	params.Cmds["thaw"] = command(2, (*stage).thaw)
	params.Cmds["outage"] = command(1, (*stage).outage)
	params.Cmds["shown"] = command(3, (*stage).shown)
	params.Cmds["inbox"] = command(0, (*stage).inbox)
	t.Run(name, func(t *testing.T) { testscript.Run(t, params) })
}

func (s *stage) freeze(args []string) {
	dir := s.MkAbs(args[0])
	s.eachStream(dir, func(js jetstream.JetStream, info *jetstream.StreamInfo) {
		if cfg := info.Config; cfg.MaxAge > 0 {
			cfg.MaxAge, cfg.Metadata = 0, map[string]string{expiring: "true"}
			_, err := js.UpdateStream(s.ctx, cfg)
			s.Check(err)
		}
	})
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	s.Check(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	s.Check(os.MkdirAll(filepath.Dir(args[1]), 0o755))
	s.Check(os.WriteFile(args[1], packed.Bytes(), 0o644))
}

// thaw stores the expiring messages again, since the daemon will give their streams a lifetime again.
func (s *stage) thaw(args []string) {
	archive, err := zip.OpenReader(args[0])
	s.Check(err)
	defer archive.Close()
	dir := s.MkAbs(args[1])
	s.Check(os.CopyFS(dir, archive))
	s.eachStream(dir, func(js jetstream.JetStream, info *jetstream.StreamInfo) {
		if info.Config.Metadata[expiring] != "" && info.State.Msgs > 0 {
			s.renew(js, info)
		}
	})
}

func (s *stage) renew(js jetstream.JetStream, info *jetstream.StreamInfo) {
	stream, err := js.Stream(s.ctx, info.Config.Name)
	s.Check(err)
	for sequence := info.State.FirstSeq; sequence <= info.State.LastSeq; sequence++ {
		old, err := stream.GetMsg(s.ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) { // it was replaced
			continue
		}
		s.Check(err)
		// These were conditions on the first write.
		maps.DeleteFunc(old.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-") })
		_, err = js.PublishMsg(s.ctx, &nats.Msg{Subject: old.Subject, Header: old.Header, Data: old.Data})
		s.Check(err)
	}
	s.Check(stream.Purge(s.ctx, jetstream.WithPurgeSequence(info.State.LastSeq+1)))
}

// eachStream opens the store in dir/state with NATS alone.
func (s *stage) eachStream(dir string, visit func(jetstream.JetStream, *jetstream.StreamInfo)) {
	embedded, err := server.NewServer(&server.Options{JetStream: true, StoreDir: filepath.Join(dir, "state"), DontListen: true, NoSigs: true})
	s.Check(err)
	embedded.Start()
	defer embedded.WaitForShutdown()
	defer embedded.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(embedded))
	s.Check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	s.Check(err)
	streams := js.ListStreams(s.ctx)
	for info := range streams.Info() {
		visit(js, info)
	}
	s.Check(streams.Err())
}

func (s *stage) outage(args []string) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	s.Defer(down.Close)
	s.Setenv(args[0], down.URL)
}

func (s *stage) shown(args []string) {
	where, text := s.user(args)
	place, err := s.simulator.Open(s.ctx, where)
	s.Check(err)
	method := fmt.Sprintf("%s/bot%s/sendMessage", s.Getenv("TELEGRAM_API_ROOT"), s.Getenv("TELEGRAM_BOT_TOKEN"))
	response, err := http.Post(method, "application/json", bytes.NewReader(sim.JSON(sim.Object{"chat_id": place.Chat, "text": text})))
	s.Check(err)
	s.Check(response.Body.Close())
}

func (s *stage) inbox([]string) {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.Getenv("URL")+"/v1/inbox", nil)
	s.Check(err)
	request.Header.Set("Authorization", "Bearer "+s.Getenv("TOKEN"))
	response, err := (&http.Client{Timeout: patience}).Do(request)
	s.Check(err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if item, found := strings.CutPrefix(lines.Text(), "data: "); found {
			s.print(item)
			return
		}
	}
	s.Fatalf("the inbox is empty")
}
