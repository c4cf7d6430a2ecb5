package frozen

import (
	"encoding/json"
	"flag"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/plugin"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
	"github.com/openclawd/openclawd/internal/adaptertest"
	slack "github.com/openclawd/openclawd/plugins/slack/sim"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

const releases = "../../testdata/frozen"

var freeze = flag.String("freeze", "", "first record the frames of this `version`")

func TestFrozenFramesStillMakeTheSameCalls(t *testing.T) {
	if *freeze != "" {
		record(t, "telegram", telegram.New(), talkOnTelegram)
		record(t, "slack", slack.New(), streamOnSlack)
	}
	files := must(filepath.Glob(releases + "/*/*.txtar"))
	if len(files) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range files {
		t.Run(must(filepath.Rel(releases, file)), func(t *testing.T) { replay(t, file) })
	}
}

func replay(t *testing.T, file string) {
	s := &session{tape: &tape{t: t, schema: loadSchema(t, filepath.Dir(file))}}
	recording := strings.ReplaceAll(string(must(os.ReadFile(file))), platformURL, s.serve())
	parts := txtar.Parse([]byte(recording)).Files
	cfg := channel.Config{Manifest: must(manifest.Parse(parts[0].Data))}
	check(t, json.Unmarshal(parts[1].Data, &cfg.Values))
	s.lines = strings.Split(strings.TrimSpace(string(parts[2].Data)), "\n")

	s.connect(cfg)
	for kind, text := s.next(); kind != ""; kind, text = s.next() {
		switch kind {
		case kindDo:
			var action abi.Action
			check(t, json.Unmarshal([]byte(text), &action))
			s.do(&action)
		case kindListen:
			s.listen()
		case kindDownload:
			s.download()
		default:
			t.Fatalf("the host left out: %s %s", kind, text)
		}
	}
}

// record runs a bundled plugin, as WASM, against its simulator.
func record(t *testing.T, name string, simulator *sim.Simulator, converse func(*session, *adaptertest.Platform)) {
	release := filepath.Join(releases, *freeze)
	platform := adaptertest.Simulate(t, simulator)
	s := &session{
		tape:     &tape{t: t, schema: loadSchema(t, release), recording: true},
		platform: httputil.NewSingleHostReverseProxy(must(url.Parse(platform.Client.URL))),
	}
	address := s.serve()
	code := plugintest.Package(t, filepath.Join("../../plugins", name, "cmd"), plugin.Wasm)
	cfg := channel.Config{Manifest: code.Manifest, Values: platform.Profile.Variants[0].Settings}
	for setting, value := range cfg.Values {
		cfg.Values[setting] = strings.ReplaceAll(value, platform.Client.URL, address)
	}
	s.plugin = plugintest.Open(t, code, channel.Account(cfg).Settings)

	s.connect(cfg)
	converse(s, platform)

	recording := txtar.Format(&txtar.Archive{
		Comment: []byte("Written by `make freeze`, against a simulator. See internal/frozen.\n"),
		Files: []txtar.File{
			{Name: manifest.FileName, Data: code.Source},
			{Name: "settings.json", Data: must(json.Marshal(cfg.Values))},
			{Name: "tape", Data: []byte(strings.Join(s.lines, "\n"))},
		},
	})
	portable := strings.ReplaceAll(string(recording), address, platformURL)
	check(t, os.WriteFile(filepath.Join(release, name+".txtar"), []byte(portable), 0o644))
}

func action(kind abi.Action_Kind, place sim.Place, id, format string) *abi.Action {
	a := adaptertest.Action(kind, place, id)
	a.Content.Format, a.Content.Length = format, 17
	return a
}

func talkOnTelegram(s *session, platform *adaptertest.Platform) {
	const format = "entities"
	place := platform.Open(sim.Where{})
	platform.Write(sim.Post{Text: "Read this", File: &sim.File{Name: "question.txt", ContentType: "text/plain", Data: []byte("Why?")}})
	s.listen()
	s.download()
	s.do(action(abi.Action_KIND_TYPING, place, "", format))

	send := action(abi.Action_KIND_SEND, place, "", format)
	send.ReplyTo = s.heard.GetPost().GetMessageId()
	send.Content.Buttons = []*abi.Button{{Label: "Approve", Data: "yes"}}
	id := s.do(send).GetMessage().GetId()

	edit := action(abi.Action_KIND_EDIT, place, id, format)
	edit.Content.Spans = []*abi.Span{
		{Style: abi.Span_STYLE_BOLD, Length: 5},
		{Style: abi.Span_STYLE_LINK, Start: 8, Length: 6, Value: "https://example.com/"},
	}
	s.do(edit)
	s.do(action(abi.Action_KIND_DELETE, place, id, format))

	upload := action(abi.Action_KIND_MEDIA, place, "", format)
	upload.File = &abi.File{Name: "notes.txt", ContentType: "text/plain", Size: 5}
	s.do(upload)

	platform.Inject(sim.Fault{Kind: sim.RateLimit})
	s.do(action(abi.Action_KIND_SEND, place, "", format))
}

func streamOnSlack(s *session, platform *adaptertest.Platform) {
	const format = "markdown"
	thread := platform.Open(sim.Where{Thread: 1})
	start := action(abi.Action_KIND_STREAM_START, thread, "", format)
	start.Content.Tasks = []*abi.Task{{Id: "1", Title: "Search", State: abi.Task_STATE_DONE}}
	id := s.do(start).GetMessage().GetId()
	s.do(action(abi.Action_KIND_STREAM_UPDATE, thread, id, format))
	s.do(action(abi.Action_KIND_STREAM_STOP, thread, id, format))

	send := action(abi.Action_KIND_SEND, thread, "", format)
	s.do(send)
	send.Kind = abi.Action_KIND_LOOK_UP
	s.do(send)
}
