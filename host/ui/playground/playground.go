// Package playground plays a reply into any installed channel, frame by frame, with no credentials.
package playground

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/replay"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/host/ui/outline"
)

// Limits on one play.
const (
	MaxTextBytes  = 32 << 10
	maxCalls      = 4000
	maxFrameBytes = 8 << 20 // of all frames, as JSON
)

var errTooMuch = errors.New("this reply makes too many frames to show: shorten it, or use openclawd replay")

// Request is a reply, and where to play it.
type Request struct {
	Choice
	Sample string `json:"sample,omitempty" maxLength:"64"`
	Text   string `json:"text,omitempty" doc:"Markdown, in place of a sample."`

	Place     string         `json:"place,omitempty" enum:"direct,group,thread"`
	Reasoning turn.Reasoning `json:"reasoning,omitempty" enum:"off,on,stream" doc:"As a chat sets it with /reasoning."`
}

// Recording is what a chat saw of a reply.
type Recording struct {
	Path     string   `json:"path" doc:"How the reply reached the chat."`
	Reason   string   `json:"reason"`
	TOML     string   `json:"toml" doc:"The config that does this."`
	Warnings []string `json:"warnings,omitempty"`
	// WrittenMs is when the agent had finished.
	WrittenMs int64   `json:"writtenMs"`
	Frames    []Frame `json:"frames" nullable:"false"`
}

// Frame is one call to the platform, and what its message shows afterwards.
type Frame struct {
	AtMs    int64  `json:"atMs"`
	Op      string `json:"op"`
	Message int    `json:"message,omitempty"`
	Typing  bool   `json:"typing,omitempty" doc:"It turns the typing indicator on."`
	Length  int    `json:"length,omitempty" doc:"Of the message's text, in UTF-16 units."`

	Keep  int            `json:"keep,omitempty" doc:"How many nodes of the message's previous frame come before these."`
	Nodes []outline.Node `json:"nodes,omitempty"`

	Status  string   `json:"status,omitempty"`
	Tasks   []string `json:"tasks,omitempty"`
	Buttons []string `json:"buttons,omitempty"`
	Media   []string `json:"media,omitempty"`
	Draft   bool     `json:"draft,omitempty" doc:"It goes when its stream stops or a message is sent."`
}

// Play runs a request through the machines that serve real chats. An error is the request's fault.
func Play(p config.Plugin, req Request) (*Recording, error) {
	turnScript, err := req.script()
	if err = cmp.Or(err, req.check(p)); err != nil {
		return nil, err
	}
	account, warnings, err := load(p, req.Choice)
	if err != nil {
		return nil, err
	}
	stage := replay.Stage{
		Manifest: account.Manifest, Settings: account.Settings("", ""), MaxCalls: maxCalls,
		Group: req.Place == "group" || req.Place == "thread", Thread: req.Place == "thread",
	}
	stage.Settings.Reasoning = cmp.Or(req.Reasoning, stage.Settings.Reasoning)
	played := replay.Play(stage, slices.Values(turnScript.events))
	frames, err := framesOf(played.Calls, stage.Manifest)
	if err != nil {
		return nil, err
	}
	return &Recording{
		Path: played.Path, Reason: stage.Path().Reason, TOML: req.toml(p.Manifest), Warnings: warnings,
		WrittenMs: turnScript.now.Milliseconds(), Frames: frames,
	}, nil
}

func (req Request) script() (s script, err error) {
	text := strings.TrimPrefix(req.Text, "\ufeff")
	sample := slices.IndexFunc(Samples, func(s Sample) bool { return s.ID == req.Sample })
	switch {
	case (req.Sample == "") == (strings.TrimSpace(text) == ""):
		return s, errors.New("give either a sample or some text")
	case len(text) > MaxTextBytes:
		return s, fmt.Errorf("the text can have up to %d KiB; openclawd replay takes more", MaxTextBytes>>10)
	case req.Sample == "":
		s.say(text)
	case sample < 0:
		return s, fmt.Errorf("there is no sample %q", req.Sample)
	default:
		Samples[sample].write(&s)
	}
	return s, nil
}

func framesOf(calls []replay.Call, m *manifest.Manifest) ([]Frame, error) {
	if len(calls) >= maxCalls {
		return nil, errTooMuch
	}
	frames, size := []Frame{}, 0
	shown := map[int][]outline.Node{}
	for _, call := range calls {
		frame := Frame{AtMs: call.AtMs, Op: call.Op, Message: call.Message, Typing: call.Typing, Status: call.Status, Tasks: call.Tasks}
		if after := call.After; after != nil {
			nodes := outline.OfMessage(after, m.Formats[after.Format].Markup)
			frame.Keep = sharedStart(shown[call.Message], nodes)
			frame.Nodes, shown[call.Message] = slices.Clone(nodes[frame.Keep:]), nodes
			frame.Length = markdown.Length(after.Text, manifest.UTF16)
			frame.Buttons, frame.Media, frame.Draft = after.Buttons, after.Media, after.Draft
		}
		encoded, _ := json.Marshal(frame) // cannot fail for plain data
		if size += len(encoded); size > maxFrameBytes {
			return nil, errTooMuch
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

func sharedStart(a, b []outline.Node) (count int) {
	for count < min(len(a), len(b)) && reflect.DeepEqual(a[count], b[count]) {
		count++
	}
	return count
}
