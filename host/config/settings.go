package config

import (
	"time"

	"github.com/openclawd/openclawd/host/config/keys"
	"github.com/openclawd/openclawd/host/turn"
)

// The waits of humanDelay.mode "natural".
const (
	naturalMinDelay = 800 * time.Millisecond
	naturalMaxDelay = 2500 * time.Millisecond
)

func (a *Account) view(chat string) view {
	layers, listed := a.chats[chat]
	if !listed {
		layers = a.layers
	}
	return view{layers: layers, manifest: a.Manifest}
}

// Access says who may talk to the bot in a chat.
func (a *Account) Access(chat string) Access {
	v := a.view(chat)
	_, listed := a.chats[chat]
	return Access{
		DMPolicy:       v.text("dmPolicy"),
		GroupPolicy:    v.text("groupPolicy"),
		RequireMention: v.flag("requireMention"),
		AllowFrom:      v.list("allowFrom"),
		Listed:         listed,
	}
}

// Settings resolves the settings of a turn in a chat. A mode that is not empty is the
// conversation's own choice, which beats the config's.
func (a *Account) Settings(chat string, mode turn.Mode) turn.Settings {
	return a.view(chat).settings(mode)
}

func (v view) settings(mode turn.Mode) turn.Settings {
	written := mode != ""
	if !written {
		mode = turn.Mode(v.text(modeKey.Name))
		e := v.find(modeKey)
		written = e != nil && e.value != nil && e.level > keys.Plugin
	}
	if mode == turn.ModeQuiet && !v.manifest.Presentation.QuietMode {
		mode = turn.ModePartial
	}
	return turn.Settings{
		TextChunkLimit:     v.integer("textChunkLimit"),
		MaxLinesPerMessage: v.integer("maxLinesPerMessage"),
		ReplyToMode:        turn.ReplyToMode(v.text("replyToMode")),
		ChunkMode:          turn.ChunkMode(v.text("streaming.chunkMode")),
		Mode:               mode,
		ModeWritten:        written,
		NativeTransport:    v.flag("streaming.nativeTransport"),
		Blocks:             v.blocks(),
		Preview: turn.Preview{
			Chunk:       v.chunk("streaming.preview.chunk"),
			DropInterim: v.text("streaming.preview.interimText") == "drop",
		},
		Progress:     v.progress(),
		Reasoning:    turn.ReasoningOff,
		ToolProgress: v.flag(tableOf(mode) + "toolProgress"),
		RawCommands:  v.text(tableOf(mode)+"commandText") == "raw",
	}
}

// tableOf returns the start of the name of whichever of two twin keys matches a mode.
func tableOf(mode turn.Mode) string {
	if mode == turn.ModeProgress {
		return "streaming.progress."
	}
	return "streaming.preview."
}

func (v view) chunk(table string) turn.Chunk {
	return turn.Chunk{
		MinChars: v.integer(table + ".minChars"),
		MaxChars: v.integer(table + ".maxChars"),
		Prefer:   turn.Break(v.text(table + ".breakPreference")),
	}
}

func (v view) blocks() turn.Blocks {
	blocks := turn.Blocks{
		OnByDefault: v.text("blockStreamingDefault") == "on",
		Break:       turn.EventType(v.text("blockStreamingBreak")),
		Chunk:       v.chunk("blockStreamingChunk"),
		Coalesce: turn.Coalesce{
			MinChars: v.integer("streaming.block.coalesce.minChars"),
			MaxChars: v.integer("streaming.block.coalesce.maxChars"),
			Idle:     v.milliseconds("streaming.block.coalesce.idleMs"),
		},
	}
	if v.written("streaming.block.enabled") != nil {
		blocks.Enabled = new(v.flag("streaming.block.enabled"))
	}
	switch v.text("humanDelay.mode") {
	case "natural":
		blocks.MinDelay, blocks.MaxDelay = naturalMinDelay, naturalMaxDelay
	case "custom":
		blocks.MinDelay, blocks.MaxDelay = v.milliseconds("humanDelay.minMs"), v.milliseconds("humanDelay.maxMs")
	}
	return blocks
}

func (v view) progress() turn.Progress {
	progress := turn.Progress{
		MaxLines:     v.integer("streaming.progress.maxLines"),
		MaxLineChars: v.integer("streaming.progress.maxLineChars"),
		Commentary:   v.flag("streaming.progress.commentary"),
	}
	switch label := v.text("streaming.progress.label"); label {
	case "": // false
	case "auto":
		progress.Labels = v.list("streaming.progress.labels")
	default:
		progress.Labels = []string{label}
	}
	return progress
}
