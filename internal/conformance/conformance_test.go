package conformance

import (
	"cmp"
	"strings"
	"sync"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/plugin/plugintest"
)

func TestAWrongPluginIsToldWhatToChange(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	defer running.Wait()
	for _, wrong := range []struct {
		name, plugin, flaw string
		manifest           []string
		scenario           string
		reason, fix        string
	}{
		{flaw: "edit posts", scenario: "mode-partial", reason: "text was doubled", fix: "Edit and the stream's methods must change"},
		{flaw: "edit fails quietly", scenario: "group", reason: "text was lost", fix: "Send and Edit may return done only"},
		{flaw: "429 is done", scenario: "http-429", reason: "answered with HTTP 429", fix: "Send must return OUTCOME_RETRY_AFTER"},
		{flaw: "random ids", scenario: "redelivery", reason: `was asked "Question 1`, fix: "the same Event.id"},
		{flaw: "always addressed", scenario: "group", reason: "Question 1", fix: "Post.addressed only for a mention"},
		{flaw: "no thread", scenario: "group-thread", reason: "a reply belongs in", fix: "chat and thread"},
		{flaw: "idle delete", scenario: "silence", reason: "left behind", fix: "Delete must remove"},
		{flaw: "lost is unsent", scenario: "lost-send", reason: "Send returned OUTCOME_UNAVAILABLE", fix: "must return OUTCOME_UNKNOWN"},
		{flaw: "gone is refused", scenario: "deleted-preview", reason: "Edit returned OUTCOME_REFUSED", fix: "must return OUTCOME_GONE"},
		{flaw: "no styles", plugin: "matrix", scenario: "markdown", reason: "did not arrive in the style", fix: "must send the text slot"},
		{flaw: "new key", plugin: "discord", scenario: "lost-send", reason: "text was doubled", fix: "must carry Action.key"},
		{flaw: "idle stop", plugin: "slack", scenario: "mode-partial+stream", reason: "text was lost", fix: "StreamStop"},
		{
			name: "limit too high", manifest: []string{"limit = 4096", "limit = 6000"},
			scenario: "long", reason: "OUTCOME_TOO_LONG", fix: "Lower formats.entities.limit",
		},
		{
			name: "wrong unit", plugin: "slack", manifest: []string{`unit = "bytes"`, `unit = "utf16"`},
			scenario: "long-wide", reason: "OUTCOME_TOO_LONG", fix: "formats.mrkdwn.unit",
		},
		{
			name: "capability that the adapter lacks", manifest: []string{"edit = true", "append = true"},
			scenario: "mode-partial", reason: "does not implement sdk.Appender", fix: "take messages.append out of the manifest",
		},
		{
			name: "key that the platform ignores", manifest: []string{"edit = true", "edit = true\nkeyLifetime = \"1h\""},
			scenario: "lost-send", reason: "text was doubled", fix: "messages.keyLifetime",
		},
		{
			name: "call that is not allowed", manifest: []string{`"POST /editMessageText",`, ""},
			scenario: "mode-partial", reason: "editMessageText", fix: "endpoints allow",
		},
		{
			name: "wrong markers", plugin: "slack", manifest: []string{`bold = "*"`, `bold = "**"`},
			scenario: "markdown", reason: "the reader saw the markup", fix: "formats.mrkdwn.markup",
		},
		{
			name: "pings", plugin: "slack", manifest: []string{"defuse = ", "# "},
			scenario: "markdown+stream", reason: "notified somebody", fix: "formats.markdown.markup",
		},
		{
			name: "wrong groupChats", manifest: []string{`groupChats = "^-"`, `groupChats = "^5"`},
			scenario: "direct", reason: "groupChats is wrong", fix: "groupChats must match",
		},
	} {
		running.Go(func() {
			t.Run(cmp.Or(wrong.name, wrong.flaw), func(t *testing.T) {
				suite := open(t, options(t, cmp.Or(wrong.plugin, "telegram"), wrong.flaw, wrong.manifest...))
				result := suite.Run(t.Context(), wrong.scenario)
				if result.Status != Failed || !strings.Contains(result.Reason, wrong.reason) || !strings.Contains(result.Fix, wrong.fix) {
					t.Errorf("want a failure with %q and %q, and it %s:\n%s", wrong.reason, wrong.fix, result.Status, result.Explain(false))
				}
			})
		})
	}
}

func TestAFailureShowsTheLastCallsWithoutSecrets(t *testing.T) {
	t.Parallel()
	suite := open(t, options(t, "telegram", "edit posts"))
	result, token := suite.Run(t.Context(), "mode-partial"), suite.profile.Variants[0].Settings["botToken"]
	if !strings.Contains(result.Explain(false), "/sendMessage") || strings.Contains(result.Explain(true), token) {
		t.Error(result.Explain(true))
	}
}

// playAll runs every scenario, and returns the reasons of those that did not apply.
func playAll(t *testing.T, suite *Suite) map[string]string {
	results := make([]Result, len(suite.Scenarios()))
	var running sync.WaitGroup
	for i, name := range suite.Scenarios() {
		running.Go(func() { results[i] = suite.Run(t.Context(), name) })
	}
	running.Wait()
	skipped := map[string]string{}
	for _, result := range results {
		switch result.Status {
		case Failed:
			t.Errorf("%s: %s", result.Scenario, result.Explain(false))
		case Skipped:
			skipped[result.Scenario] = result.Reason
		}
	}
	return skipped
}

func TestAPluginThatOnlySendsPassesWhatApplies(t *testing.T) {
	t.Parallel()
	opts := options(t, "telegram", "")
	m := opts.Package.Manifest
	m.Messages, m.Stream, m.Typing, m.Media = manifest.Messages{Format: m.Messages.Format}, nil, nil, nil
	skipped := playAll(t, open(t, opts))
	for scenario, reason := range map[string]string{
		"mode-partial":   "the reply would have no preview: the platform cannot change a message in this conversation",
		"long+stream":    "the manifest declares no [stream]",
		"media":          "the manifest declares no [media]",
		"dropped-socket": "the simulator's profile offers no dropSockets",
		"lost-send":      "",
		"restart":        "",
	} {
		if skipped[scenario] != reason {
			t.Errorf("%s was skipped for %q, want %q", scenario, skipped[scenario], reason)
		}
	}
}

func TestScenariosCanShareARunningSimulator(t *testing.T) {
	t.Parallel()
	client, err := simulators["discord"]().Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	opts := options(t, "discord", "")
	opts.Simulator = Simulator{URL: client.URL}
	suite := open(t, opts)
	for _, name := range []string{"direct", "group", "revoked-token", "group-thread", "redelivery", "direct"} {
		if result := suite.Run(t.Context(), name); result.Status == Failed || (result.Status == Skipped) != (name == "revoked-token") {
			t.Errorf("%s %s: %s", name, result.Status, result.Explain(false))
		}
	}
}

func TestASimulatorMustSayWhereItIs(t *testing.T) {
	t.Parallel()
	for want, simulator := range map[string]Simulator{
		"printed none\nno port":     {Command: []string{"sh", "-c", "echo no port >&2"}},
		`must be a URL on loopback`: {Command: []string{"sh", "-c", "echo ready; sleep 600"}},
		"executable file not found": {Command: []string{"no-such-simulator"}},
	} {
		if _, _, err := simulator.start(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", simulator.Command, err, want)
		}
	}
}

func TestAHundredSwapsInMidReplyLoseAndDoubleNothing(t *testing.T) {
	for _, runtime := range plugintest.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			opts := options(t, "discord", "")
			opts.Package, opts.Runtime = plugintest.Package(t, "../../plugins/discord/cmd", runtime), runtime
			result := open(t, opts).newTrial(t.Context(), scenario{play: swapOften}).run()
			if result.Status != Passed {
				t.Error(result.Explain(false))
			}
		})
	}
}

// swapOften swaps the code after each few words, while earlier ones are still on their way to the chat.
func swapOften(t *trial) {
	t.ask()
	t.stream()
	opened := t.state().SocketsOpened
	for swaps := range 100 {
		before := t.code.Digest()
		t.write(t.compose(5, ""))
		t.swapCode()
		t.require(t.code.Digest() != before, "", "swap %d changed no code", swaps)
		if swaps == 0 { // so that neither version is compiled more than once
			holder, err := t.suite.options.Loader.Open(t.ctx, t.code, t.suite.options.Runtime, &abi.Account{}, nil)
			t.check(err)
			t.onClose(holder.Close)
		}
		if swaps%20 == 0 {
			t.stream()
		}
	}
	t.end()
	t.exchange()
	t.requireSameSocket(opened)
}
