package catalog_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/plugin/dropin"
)

func manifestOf(name string) string {
	return fmt.Sprintf(`abi = 1
name = %q
title = "Test"
formats.text = { limit = 2000, unit = "bytes", markup.kind = "ranges" }
messages.format = "text"
`, name)
}

type bundled struct{}

func (bundled) Names() []string             { return []string{"builtin"} }
func (bundled) Manifest(name string) []byte { return []byte(manifestOf(name)) }
func (bundled) Wasm(string) []byte          { return []byte("bundled code") }
func (bundled) Arguments(string) []string   { return nil }

// site is a folder with a config, and the catalog that a daemon would hold for it.
type site struct {
	*testing.T
	*catalog.Loaded
	dir string
}

func newSite(t *testing.T, config string) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.write("openclawd.toml", config)
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.check(os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *site) drop(name, code string) {
	s.write("plugins/"+name+"/plugin.toml", manifestOf(name))
	s.write("plugins/"+name+"/plugin.wasm", code)
}

func (s *site) approve(name string) {
	p, err := dropin.Load(s.path("plugins/" + name))
	s.check(err)
	s.check(dropin.Directory{Path: s.path("plugins")}.Approve(p))
}

// reload keeps the last good catalog after an error, as the daemon does.
func (s *site) reload() (err error) {
	var next *catalog.Loaded
	if s.Loaded == nil {
		next, err = catalog.Load(s.path("openclawd.toml"), bundled{}, false)
	} else {
		next, err = s.Again()
	}
	if err == nil {
		s.Loaded = next
	}
	return err
}

// expect reloads, and checks the code that a plugin's accounts run and the parts of the one warning.
func (s *site) expect(name, code string, warning ...string) {
	s.Helper()
	s.check(s.reload())
	var running string
	if s.Users(name) != nil {
		running = string(s.Packages[name].Wasm)
	}
	if running != code {
		s.Errorf("%s runs %q, not %q", name, running, code)
	}
	warnings := s.Warnings()
	if len(warnings) != min(len(warning), 1) {
		s.Fatalf("the warnings are %q", warnings)
	}
	s.says(strings.Join(warnings, ""), warning...)
}

func (s *site) says(said any, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(said); !strings.Contains(text, part) || strings.Contains(text, "\n") {
			s.Errorf("%q is not one line with %q", text, part)
		}
	}
}

func running(t *testing.T) *site {
	s := newSite(t, "[channels.mine]\n[channels.builtin]\n")
	s.drop("mine", "v1")
	s.approve("mine")
	s.expect("mine", "v1")
	return s
}

func TestAChannelWaitsForItsPluginsApprovalWhileOthersRun(t *testing.T) {
	s := newSite(t, "[channels.work]\nplugin = 'mine'\n[channels.builtin]\n")
	s.drop("mine", "v1")
	s.expect("mine", "", "waiting for it: work", "run: openclawd plugin approve mine --config "+s.path("openclawd.toml"))
	if s.Users("builtin") == nil || len(s.Waiting) != 1 || s.Packages["mine"] != nil {
		t.Errorf("builtin is used by %q, and %d accounts wait", s.Users("builtin"), len(s.Waiting))
	}
	if account, err := s.Preview("work"); err != nil || account.Plugin != "mine" {
		t.Errorf("its preview is %v, %v", account, err)
	}
	s.approve("mine")
	s.expect("mine", "v1")
}

func TestAnUnusableReplacementLeavesTheRunningVersion(t *testing.T) {
	for reason, replace := range map[string]func(*site){
		"has changed since":       func(s *site) { s.drop("mine", "v2") },
		"has neither plugin.wasm": func(s *site) { s.write("plugins/mine/plugin.wasm", "") },
		"has no plugin.toml":      func(s *site) { s.check(os.Remove(s.path("plugins/mine/plugin.toml"))) },
		"title: give":             func(s *site) { s.write("plugins/mine/plugin.toml", "abi = 1\n") },
		"calls it other":          func(s *site) { s.write("plugins/mine/plugin.toml", manifestOf("other")) },
		"wider permissions":       func(s *site) { s.write("plugins/mine/plugin.toml", "readsText = true\n"+manifestOf("mine")) },
	} {
		t.Run(reason, func(t *testing.T) {
			s := running(t)
			old := s.Packages["mine"].Digest()
			replace(s)
			for range 2 {
				s.expect("mine", "v1", reason, "the version that was running keeps serving")
			}
			if state := s.Plugins()[1]; state.Serving != old || !strings.Contains(state.Problem, reason) {
				t.Errorf("its state is %+v", state)
			}
			s.drop("mine", "v3")
			s.approve("mine")
			s.expect("mine", "v3")
		})
	}
}

func TestWithdrawingAnApprovalStopsThePlugin(t *testing.T) {
	s := running(t)
	s.check(s.Directory.Revoke("mine"))
	s.expect("mine", "", "waiting for it: mine")
}

func TestARunningChannelIsNotMovedToAnUnapprovedPlugin(t *testing.T) {
	s := running(t)
	s.drop("other", "v1")
	s.write("openclawd.toml", "[channels.mine]\nplugin = 'other'\n")
	s.says(s.reload(), "plugin approve other")
}

func TestAConfigThatNamesABrokenPluginIsToldWhatIsBroken(t *testing.T) {
	s := newSite(t, "[channels.mine]\n")
	s.says(s.reload(), `there is no plugin "mine"`)
	s.write("plugins/mine/plugin.toml", manifestOf("mine"))
	s.says(s.reload(), "openclawd.toml:1: channels.mine", "has neither plugin.wasm")
}

func TestADropInCannotTakeABundledName(t *testing.T) {
	s := newSite(t, "[channels.builtin]\n")
	s.drop("builtin", "a stranger's code")
	s.approve("builtin")
	s.expect("builtin", "bundled code", "a bundled plugin has that name")
}

func TestATrustedSignatureStandsInForApproval(t *testing.T) {
	public, private, _ := minisign.GenerateKey(rand.Reader)
	s := newSite(t, fmt.Sprintf("plugins.trustedKeys = [%q]\n[channels.mine]\n", public))
	for _, code := range []string{"v1", "v2"} {
		s.drop("mine", code)
		s.check(dropin.Sign(s.path("plugins/mine"), private))
		s.expect("mine", code)
	}
}

func TestTheWatchedFilesIncludeWhatArrivedAfterLoading(t *testing.T) {
	s := newSite(t, "")
	s.check(s.reload())
	s.drop("mine", "v1")
	s.approve("mine")
	for _, name := range []string{"plugins", "plugins/mine/plugin.wasm", "plugins/mine/plugin.minisig", "plugins/.approved/mine.json"} {
		if !slices.Contains(s.Files(), s.path(name)) {
			t.Errorf("%s is not in %q", name, s.Files())
		}
	}
}
