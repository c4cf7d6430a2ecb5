package reply_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

var rewrite = flag.Bool("rewrite", false, "write what the machine shows into testdata")

const secret = "sk-Xq7w-0123456789"

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// baseConfig is the default settings on a platform with Markdown, edits, deletes, buttons and media.
func baseConfig() reply.Config {
	markup := manifest.Markup{Kind: manifest.Markdown, Backslash: "\\*_`~[]", Small: "-# ", Styles: []manifest.Style{
		manifest.Bold, manifest.Italic, manifest.Code, manifest.Pre, manifest.Language, manifest.Link, manifest.Quote,
	}}
	return reply.Config{
		Settings: turn.DefaultSettings(),
		Manifest: &manifest.Manifest{
			Formats: map[string]manifest.Format{
				"text":   {Markup: markup, Limit: 4096, Unit: manifest.UTF16},
				"stream": {Markup: markup, Limit: 4096, Unit: manifest.UTF16},
			},
			Messages: manifest.Messages{Format: "text", Edit: true, Delete: true, Reply: true, Quote: true, Buttons: true},
			Media:    &manifest.Media{CaptionLimit: 30},
		},
		Destination: turn.Destination{Chat: "chat", Question: "question"},
		Secrets:     redact.New(secret),
		Seed:        1,
	}
}

// TestTranscripts plays the scenarios in testdata. Each starts with "== its name" and has steps,
// with blank lines between them. A step is commands, "----", and what the chat should then show.
//
//	set, platform, to TOML  change the settings, the manifest or the destination, before any event
//	path                    shows the path instead of the chat
//	EVENT ["text" | TOML]   applies an event; "delta" is short for "text_delta"
//	advance DURATION
//	setback ID KIND
//	plain, answer           show the fallback without markup, or the answer for history
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) { playFile(t, file) })
	}
}

func playFile(t *testing.T, file string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var played []string
	for _, scenario := range strings.Split("\n"+string(data), "\n== ")[1:] {
		name, steps, _ := strings.Cut(strings.TrimSpace(scenario), "\n")
		t.Run(name, func(t *testing.T) {
			played = append(played, "== "+name+"\n"+playScenario(t, steps))
		})
	}
	if *rewrite && !t.Failed() && len(played) == strings.Count("\n"+string(data), "\n== ") {
		if err := os.WriteFile(file, []byte(strings.Join(played, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func playScenario(t *testing.T, steps string) string {
	p := player{t: t, cfg: baseConfig(), now: epoch}
	var played []string
	for step := range strings.SplitSeq(steps, "\n\n") {
		commands, want, _ := strings.Cut(step+"\n", "----\n")
		got := p.play(commands)
		if got != want && !*rewrite {
			t.Errorf("after\n%s----\nthe chat shows\n%sand should show\n%s", commands, got, want)
		}
		played = append(played, commands+"----\n"+got)
	}
	return strings.Join(played, "\n")
}

type player struct {
	t       *testing.T
	cfg     reply.Config
	machine *reply.Machine
	now     time.Time
}

var setbacks = map[string]reply.Setback{
	"transport-failed": reply.TransportFailed, "too-long": reply.TooLong,
	"stream-ending": reply.StreamEnding, "media-failed": reply.MediaFailed,
}

func (p *player) play(commands string) string {
	for command := range strings.Lines(commands) {
		verb, args, _ := strings.Cut(strings.TrimSpace(command), " ")
		switch verb {
		case "set":
			p.decode(args, &p.cfg.Settings)
		case "platform":
			p.decode(args, p.cfg.Manifest)
		case "to":
			p.decode(args, &p.cfg.Destination)
		case "path":
			path := reply.Choose(p.cfg.Settings, p.cfg.Manifest, p.cfg.Destination)
			return fmt.Sprintf("%s: %s\n", path, path.Reason)
		case "plain":
			return p.chat(true)
		case "answer":
			return strconv.Quote(p.started().Answer()) + "\n"
		default:
			p.act(verb, args)
		}
	}
	return p.chat(false)
}

func (p *player) started() *reply.Machine {
	if p.machine == nil {
		p.machine = reply.New(p.cfg, p.now)
	}
	return p.machine
}

func (p *player) act(verb, args string) {
	m := p.started()
	switch verb {
	case "advance":
		d, err := time.ParseDuration(args)
		p.check(err)
		p.now = p.now.Add(d)
	case "setback":
		var id int
		var kind string
		_, err := fmt.Sscan(args, &id, &kind)
		p.check(err)
		m.Setback(id, setbacks[kind], p.now)
	default:
		e := turn.Event{Type: turn.EventType(verb)}
		if verb == "delta" {
			e.Type = turn.TextDelta
		}
		if strings.HasPrefix(args, `"`) {
			args = "text = " + args
		}
		p.decode(args, &e)
		if e.Type != turn.Stop && e.Type != turn.Revise && e.Type != turn.Decision {
			p.check(e.Check())
		}
		m.Apply(e, p.now)
	}
}

// decode lays the fields of a TOML inline table over a value.
func (p *player) decode(fields string, into any) {
	var doc struct{ Fields toml.Primitive }
	meta, err := toml.Decode("fields = {"+fields+"}", &doc)
	p.check(err)
	p.check(meta.PrimitiveDecode(doc.Fields, into))
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		p.t.Fatalf("unknown keys %v", unknown)
	}
}

func (p *player) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *player) chat(plain bool) string {
	plan := p.started().Desired(p.now)
	var out strings.Builder
	for _, msg := range plan.Messages {
		frame := p.machine.Render(msg.ID, msg.Transport, plain)
		fmt.Fprintln(&out, describe(msg, frame))
		for _, task := range frame.Tasks {
			fmt.Fprintf(&out, "  [%s] %s\n", strings.ToLower(strings.TrimPrefix(task.State.String(), "STATE_")), task.Title)
		}
		for line := range strings.Lines(frame.Text) {
			fmt.Fprintln(&out, strings.TrimRight("  | "+line, " \n"))
		}
	}
	status := notes{}.add(plan.Typing, "typing").add(plan.Ending != "", "ended: "+string(plan.Ending)).
		add(!plan.Deadline.IsZero(), "next change in "+plan.Deadline.Sub(p.now).String())
	if len(status) > 0 {
		fmt.Fprintf(&out, "(%s)\n", strings.Join(status, ", "))
	}
	return out.String()
}

var (
	kinds  = []string{"answer", "activity", "aside", "attachment", "question"}
	states = []string{"live", "held", "sealed", "withdrawn"}
)

func describe(msg reply.Message, frame reply.Frame) string {
	if msg.State == reply.Withdrawn {
		return fmt.Sprintf("%d withdrawn", msg.ID)
	}
	return strings.Join(notes{fmt.Sprintf("%d %s %s", msg.ID, states[msg.State], kinds[msg.Kind])}.
		add(msg.State == reply.Live, "by "+msg.Transport.String()).
		add(frame.Format != "text", "format "+frame.Format).
		add(frame.Status, "status line").
		add(msg.ReplyTo != "", "replies to "+msg.ReplyTo).
		add(msg.Quote != "", "quotes "+strconv.Quote(msg.Quote)).
		add(msg.Silent, "silent").
		add(msg.MediaURL != "", msg.MediaURL).
		add(msg.Approval != "", "awaits "+msg.Approval), ", ")
}

type notes []string

func (n notes) add(applies bool, note string) notes {
	if applies {
		return append(n, note)
	}
	return n
}
