package playground

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/replay"
	"github.com/openclawd/openclawd/host/ui/outline"
)

func bundled(t *testing.T) map[string]config.Plugin {
	files, _ := filepath.Glob("../../../plugins/*/plugin.toml")
	all := map[string]config.Plugin{}
	for _, file := range files {
		source, _ := os.ReadFile(file)
		m, err := manifest.Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		all[m.Name] = config.Plugin{Manifest: m, Bundled: true}
	}
	if len(all) == 0 {
		t.Fatal("there are no plugins")
	}
	return all
}

// choices has each mode of a plugin, and each of its switches flipped.
func choices(p config.Plugin) []Choice {
	channel, all := Describe(p), []Choice{{}}
	for _, mode := range channel.Modes {
		all = append(all, Choice{Mode: mode})
	}
	for _, s := range channel.Switches {
		all = append(all, Choice{Switches: map[string]bool{s.Key: !s.Default}})
	}
	return all
}

func play(t *testing.T, p config.Plugin, req Request) *Recording {
	t.Helper()
	recording, err := Play(p, req)
	if err != nil {
		t.Fatalf("%s, %+v: %v", p.Manifest.Name, req, err)
	}
	return recording
}

func textOf(nodes []outline.Node) (text string) {
	for _, n := range nodes {
		text += n.Text + textOf(n.Children)
	}
	return text
}

// left is the text that the frames leave in the chat.
func left(frames []Frame) string {
	chat := map[int][]outline.Node{}
	for _, f := range frames {
		if !f.Draft {
			chat[f.Message] = append(chat[f.Message][:f.Keep], f.Nodes...)
		}
	}
	var nodes []outline.Node
	for _, number := range slices.Sorted(maps.Keys(chat)) {
		nodes = append(nodes, chat[number]...)
	}
	return textOf(nodes)
}

// content leaves out what a platform may draw by itself: space, bullets, numbering and rules.
func content(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || strings.ContainsRune("*_`<>&\\#[]", r) {
			return r
		}
		return -1
	}, text)
}

func TestTheTOMLLoadsAndLeavesTheChatThatTheFramesShow(t *testing.T) {
	plugins := bundled(t)
	for name, p := range plugins {
		for _, choice := range choices(p) {
			for _, sample := range Samples {
				req := Request{Choice: choice, Sample: sample.ID}
				recording := play(t, p, req)
				cfg, err := config.Parse([]byte(recording.TOML), "openclawd.toml", config.Options{
					Plugins: func(config.Plugins) map[string]config.Plugin { return plugins },
					Getenv:  requiredOnly(p.Manifest),
				})
				if err != nil {
					t.Fatalf("%s\ndoes not load: %v", recording.TOML, err)
				}
				account := cfg.Tenants[0].Accounts[0]
				events, _ := req.script()
				stage, want := replay.Stage{Manifest: account.Manifest, Settings: account.Settings("", "")}, ""
				for _, m := range replay.Play(stage, slices.Values(events.events)).Messages {
					want += m.Text
				}
				if got := left(recording.Frames); content(got) != content(want) || want == "" {
					t.Errorf("%s, %+v shows\n%.600s\nwant\n%.600s", name, req, content(got), content(want))
				}
			}
		}
	}
}

// requiredOnly is an environment with a value for each setting that must have one.
func requiredOnly(m *manifest.Manifest) func(string) (string, bool) {
	return func(wanted string) (string, bool) {
		for name, s := range m.Settings {
			if s.Required && variable(m.Name, name, s) == wanted {
				return "https://example.com/" + name, true
			}
		}
		return "", false
	}
}

func TestChoicesChangeWhatIsPlayed(t *testing.T) {
	plugins := bundled(t)
	for _, c := range []struct {
		channel string
		Request
		path string
	}{
		{"telegram", Request{}, "partial preview by edit"},
		{"telegram", Request{Choice: Choice{Mode: "blocks"}}, "blocks"},
		{"telegram", Request{Choice: Choice{Switches: map[string]bool{nativeKey: true}}}, "partial preview by native stream"},
		{"slack", Request{}, "partial preview by edit"},
		{"slack", Request{Place: "thread"}, "partial preview by native stream"},
	} {
		c.Sample = "prose"
		if path := play(t, plugins[c.channel], c.Request).Path; path != c.path {
			t.Errorf("%s, %+v takes the path %q, want %q", c.channel, c.Request, path, c.path)
		}
	}
	const thought = "Logs are the usual cause"
	hidden := left(play(t, plugins["telegram"], Request{Sample: "tools"}).Frames)
	kept := left(play(t, plugins["telegram"], Request{Sample: "tools", Reasoning: "on"}).Frames)
	if strings.Contains(hidden, thought) || !strings.Contains(kept, thought) {
		t.Errorf("without reasoning the chat has %q, and with it %q", hidden, kept)
	}
}

func TestTheLongestTextPlaysEverywhereUnlessItTakesEndlessCalls(t *testing.T) {
	plugins := bundled(t)
	req := Request{Text: strings.Repeat(long, 10)[:MaxTextBytes]}
	for _, p := range plugins {
		play(t, p, req)
	}
	tiny := plugins["telegram"]
	tiny.Manifest.Budgets = nil
	format := tiny.Manifest.Formats[tiny.Manifest.Messages.Format]
	format.Limit = 8
	tiny.Manifest.Formats[tiny.Manifest.Messages.Format] = format
	if _, err := Play(tiny, req); !errors.Is(err, errTooMuch) {
		t.Errorf("thousands of messages give %v", err)
	}
}
