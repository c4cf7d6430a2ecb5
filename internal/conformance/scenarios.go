package conformance

import (
	"maps"
	"slices"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/sdk/sim"
)

// scenario is a play, and the way of using the platform with which it is run.
type scenario struct {
	name string
	play func(*trial)

	variant int    // of the simulator's profile
	native  bool   // on the native stream
	format  string // one that a setting turns on; empty for the usual
}

// repeats says which other ways of using the platform a play is worth running with.
type repeats int

const (
	everyVariant repeats = 1 << iota // as "name@variant"
	onStream                         // as "name+stream"
	everyFormat                      // as "name+format"
	onlyOnStream
)

var plays = []struct {
	name    string
	play    func(*trial)
	repeats repeats
}{
	{"direct", direct, everyVariant},
	{"group", group, everyVariant},
	{"group-stream", group, onlyOnStream},
	{"group-thread", groupThread, 0},
	{"direct-thread", directThread, 0},
	{"reply-to-question", replyToQuestion, 0},
	{"reply-to-bot", replyToBot, 0},
	{"quote", quote, 0},
	{"attachments", attachments, everyVariant},
	{"approval-button", approvalByButton, everyVariant},
	{"approval-command", approvalByCommand, 0},
	{"stop-button", stopButton, onlyOnStream},
	{"stop-command", stopCommand, onStream},
	{"redelivery", redelivery, everyVariant},

	{"mode-off", modeOff, 0},
	{"mode-partial", previewMode("partial"), onStream},
	{"mode-block", previewMode("block"), onStream},
	{"mode-progress", modeProgress, onStream},
	{"mode-quiet", modeQuiet, 0},
	{"blocks", blocks, 0},
	{"typing", typing, 0},
	{"tools", tools, onStream},
	{"silence", noReply, onStream},
	{"long", long(""), onStream | everyFormat},
	{"long-wide", long(`界😀"<&`), onStream | everyFormat},
	{"many-messages", manyMessages, 0},
	{"markdown", hardMarkdown, onStream | everyFormat},
	{"media", media, 0},
	{"pushed", pushed, 0},
	{"stream-rollover", streamRollover, onlyOnStream},

	{"rate-limit", rateLimit, onStream},
	{"http-429", tooManyRequests, 0},
	{"http-5xx", serverErrors, onStream},
	{"lost-send", lostSend(silence), 0},
	{"lost-send-502", lostSend(answer(502)), 0},
	{"lost-preview", lostPreview, onStream},
	{"lost-update", lostUpdate, onStream},
	{"refused-markup", refusedMarkup, everyFormat},
	{"deleted-preview", deletedPreview, 0},
	{"expired-stream", expiredStream, onlyOnStream},
	{"dropped-socket", droppedSocket, everyVariant},
	{"revoked-token", revokedToken, everyVariant},
	{"killed", killed, onStream},
	{"swapped", swapped, 0},
	{"restart", restart, everyVariant | onStream},
	{"restart-interrupted", interrupted, onStream},
}

// expand lists the scenarios for a plugin and its simulator.
func expand(m *manifest.Manifest, profile sim.Profile) []scenario {
	var all []scenario
	for _, p := range plays {
		all = append(all, scenario{name: p.name, play: p.play, native: p.repeats&onlyOnStream != 0})
		if p.repeats&onStream != 0 {
			all = append(all, scenario{name: p.name + "+stream", play: p.play, native: true})
		}
		for _, name := range slices.Sorted(maps.Keys(m.Formats)) {
			if p.repeats&everyFormat != 0 && m.Formats[name].Replaces == m.Messages.Format {
				all = append(all, scenario{name: p.name + "+" + name, play: p.play, format: name})
			}
		}
	}
	// A simulator that is shared then changes its variant only once for each.
	for i, variant := range profile.Variants[1:] {
		for _, p := range plays {
			if p.repeats&everyVariant != 0 {
				all = append(all, scenario{name: p.name + "@" + variant.Name, play: p.play, variant: i + 1})
			}
		}
	}
	return all
}
