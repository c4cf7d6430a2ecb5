package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// conversations has one of each kind that can take a path of its own.
var conversations = [...]turn.Destination{{}, {Thread: "t"}, {Group: true}, {Group: true, Thread: "t"}}

// paths has the path that a turn takes in each of the conversations.
type paths [len(conversations)]reply.Path

// situation is a view in a channel, with the paths that it leads to.
type situation struct {
	view
	resolved turn.Settings
	paths    paths
}

func newSituation(v view) *situation {
	s := &situation{view: v, resolved: v.settings("")}
	s.paths = s.pathsWith(s.resolved)
	return s
}

func (s *situation) pathsWith(settings turn.Settings) (all paths) {
	for i, conversation := range conversations {
		all[i] = reply.Choose(settings, s.manifest, conversation)
	}
	return all
}

// consults reports whether a key is read at all: of two twins, only the one that matches the mode is.
func (s *situation) consults(key *keys.Key) bool {
	return key.Twin == "" || strings.HasPrefix(key.Name, tableOf(s.resolved.Mode))
}

// whyIdle says why a key has no effect here, or nothing if it has one. A key that turns
// something off is never idle: the operator gets what it says.
func (s *situation) whyIdle(key *keys.Key) string {
	if value := s.get(key); value == false || value == "off" {
		return ""
	}
	return cmp.Or(s.platformLacks(key), s.pathLacks(key.Needs))
}

func (s *situation) platformLacks(key *keys.Key) string {
	m := s.manifest
	switch key.Needs {
	case keys.Stream:
		return unless(m.Stream != nil, m.Title+" has no native stream")
	case keys.Replies:
		return unless(m.Messages.Reply || m.Presentation.ReplyOpensThread, m.Title+" cannot answer a particular message")
	case keys.AdjustableRate:
		adjustable := slices.ContainsFunc(m.Budgets, func(b manifest.Budget) bool { return b.Adjustable })
		return unless(adjustable, m.Title+" has no limit for a whole account")
	case keys.BlockSwitch:
		return unless(!m.Presentation.BlocksWithoutStream, m.Title+" sends blocks wherever its native stream does not apply")
	case keys.BlockDefault:
		return unless(m.Presentation.BlocksFollowDefault, m.Title+" does not follow it, and needs streaming.block.enabled")
	default:
		return ""
	}
}

func (s *situation) pathLacks(need keys.Need) string {
	switch need {
	case keys.Blocks, keys.BlockSwitch:
		return s.unlessPath(reply.Blocks, "")
	case keys.BlockDefault:
		if s.resolved.Blocks.Enabled != nil {
			return "streaming.block.enabled decides"
		}
		return s.unlessPath(reply.Blocks, "")
	case keys.MergedBlocks:
		merged := unless(s.resolved.ChunkMode != turn.ChunkByNewline, `with streaming.chunkMode "newline" blocks are not merged`)
		return cmp.Or(s.unlessPath(reply.Blocks, ""), merged)
	case keys.CustomDelay:
		return cmp.Or(unless(s.text("humanDelay.mode") == "custom", `humanDelay.mode is not "custom"`), s.unlessPath(reply.Blocks, ""))
	case keys.ModeHeeded:
		return s.whyModeIgnored()
	case keys.Preview:
		return s.unlessPath(reply.Preview, "")
	case keys.BlockPreview:
		return s.unlessPath(reply.Preview, turn.ModeBlock)
	case keys.ProgressPreview:
		return s.unlessPath(reply.Preview, turn.ModeProgress)
	case keys.AutoLabel:
		auto := unless(s.text("streaming.progress.label") == "auto", `streaming.progress.label is not "auto"`)
		return cmp.Or(s.unlessPath(reply.Preview, turn.ModeProgress), auto)
	case keys.AnswerText:
		always := !slices.ContainsFunc(s.paths[:], func(p reply.Path) bool { return p.Mode != turn.ModeProgress })
		return unless(!always, `in the mode "progress" such text counts as commentary`)
	case keys.Stream:
		streams := slices.ContainsFunc(s.paths[:], func(p reply.Path) bool { return p.Transport == reply.Stream })
		return unless(streams, s.pathNote())
	case keys.Groups:
		return unless(s.text("groupPolicy") != "disabled", `groupPolicy is "disabled"`)
	default:
		return ""
	}
}

// whyModeIgnored explains a preview mode under which turns go just as they would with none.
func (s *situation) whyModeIgnored() string {
	off := s.resolved
	off.Mode = turn.ModeOff
	same := slices.EqualFunc(s.paths[:], new(s.pathsWith(off))[:], func(a, b reply.Path) bool { return a.Kind == b.Kind })
	return unless(!same, s.pathNote())
}

// unlessPath explains the path, unless some conversation takes one of this kind and, if given, mode.
func (s *situation) unlessPath(kind reply.PathKind, mode turn.Mode) string {
	taken := slices.ContainsFunc(s.paths[:], func(p reply.Path) bool { return p.Kind == kind && (mode == "" || p.Mode == mode) })
	return unless(taken, s.pathNote())
}

func (s *situation) pathNote() string {
	return fmt.Sprintf("turns go as %s, because %s", s.paths[0], s.paths[0].Reason)
}

func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}
