package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/openclawd/openclawd/host/replay"
)

// maxScriptBytes holds the events of the longest reply.
const maxScriptBytes = 128 << 20

type replayCommand struct {
	Channel string  `required:"" placeholder:"ID" help:"The channel whose manifest and settings to use, or CHANNEL/ACCOUNT."`
	Chat    string  `placeholder:"ID" help:"Use the settings of this chats entry."`
	Group   bool    `help:"Play in a group, not a direct chat."`
	Thread  bool    `help:"Play in a thread."`
	Delta   int     `default:"4" help:"Characters in each delta of Markdown; 0 for all at once."`
	Rate    float64 `default:"60" help:"Deltas a second."`
	JSON    bool    `help:"Print JSON."`
	File    string  `arg:"" help:"Markdown, or events in a .jsonl or .ndjson file; - for Markdown on standard input."`
}

func (c *replayCommand) Validate() error {
	if c.Delta < 0 || !(c.Rate >= 0.1) {
		return errors.New("--delta cannot be negative, and --rate must be at least 0.1")
	}
	return nil
}

func (c *replayCommand) Run(env *environment) error {
	loaded, err := env.loadOffline()
	if err != nil {
		return err
	}
	account, err := loaded.Preview(c.Channel)
	if err != nil {
		return usageUnlessConfig(err)
	}
	events, err := c.script(env.stdin)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	result := replay.Play(replay.Stage{
		Manifest:    account.Manifest,
		Settings:    account.Settings(c.Chat, ""),
		Secrets:     loaded.Config.Tenants[0].Secrets,
		AccountRate: account.RateLimit,
		Group:       c.Group,
		Thread:      c.Thread,
	}, events)
	if c.JSON {
		return env.printJSON(result)
	}
	return result.WriteTimeline(env.stdout)
}

func (c *replayCommand) script(stdin io.Reader) (iter.Seq[replay.Timed], error) {
	text, err := readText(c.File, stdin)
	if err != nil {
		return nil, err
	}
	if extension := strings.ToLower(filepath.Ext(c.File)); extension != ".jsonl" && extension != ".ndjson" {
		return replay.FromMarkdown(text, c.Delta, c.Rate), nil
	}
	events, err := replay.FromEvents(text, c.Rate)
	return slices.Values(events), err
}

func readText(name string, stdin io.Reader) (string, error) {
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", errors.Unwrap(err) // the caller names the file
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(asUTF8(source), maxScriptBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxScriptBytes:
		return "", fmt.Errorf("it is larger than %d MB", maxScriptBytes>>20)
	case slices.Contains(text, 0):
		return "", errors.New("it has a NUL byte, as UTF-16 and binary files do: save it as UTF-8 text")
	case !utf8.Valid(text):
		return "", errors.New("it is not UTF-8 text: save it as UTF-8")
	}
	return string(text), nil
}

// asUTF8 drops a byte order mark, and decodes the UTF-16 that one announces.
func asUTF8(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}
