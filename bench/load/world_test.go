package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestEachKindOfMarkupIsReadOrRefused(t *testing.T) {
	for call, want := range map[string]string{
		`{"text":"😀a","entities":[{"offset":2,"length":1}]}`:                    "😀a",
		`{"text":"😀a","entities":[{"offset":2,"length":2}]}`:                    "does not fit",
		`{"text":"<b>a</b>\n&lt;","parse_mode":"HTML"}`:                         "a\n<",
		`{"text":"<b>a","parse_mode":"HTML"}`:                                   "can't parse",
		`{"text":"<h1>a</h1>","parse_mode":"HTML"}`:                             "unexpected tag",
		`{"text":"*a _b_* [c](http://d.e/\\)) f\\.","parse_mode":"MarkdownV2"}`: "a b c f.",
		"{\"text\":\">a\\n```go\\nb.c```\",\"parse_mode\":\"MarkdownV2\"}":      "a\nb.c",
		`{"text":"a.","parse_mode":"MarkdownV2"}`:                               "'.' is reserved",
		`{"text":"*a","parse_mode":"MarkdownV2"}`:                               "can't find end",
		`{"rich_message":{"markdown":"**a** **b"}}`:                             "a **b",
		`{"text":"` + strings.Repeat("a", maxText+1) + `"}`:                     "too long",
	} {
		switch shown, err := readContent(gjson.Parse(call).Map()); {
		case err != nil && !strings.Contains(err.Error(), want):
			t.Errorf("%.80s is refused with %q, want %q", call, err, want)
		case err == nil && shown.text != want:
			t.Errorf("%.80s shows %.80q, want %q", call, shown.text, want)
		}
	}
}

func message(text string) params { return params{"text": gjson.ParseBytes(quote(text))} }

func TestAChatTakesABurstOfThree(t *testing.T) {
	c := newWorld(scenario{}).chats[0]
	c.limit.SetLimit(0) // as if no time passed
	for i, want := range []int{200, 200, 200, 429} {
		if got := c.send(message("a")).status; got != want {
			t.Errorf("message %d got status %d, want %d", i+1, got, want)
		}
	}
}

func TestTheVerdictTellsWholeFromDoubledAndLost(t *testing.T) {
	answer := writeReply(rand.New(rand.NewPCG(1, 1)), 0, shortReply)
	head, tail := answer.text[:answer.marks[2].end], answer.text[answer.marks[2].end:]
	for name, c := range map[string]struct {
		messages []string
		want     string
	}{
		"in one message": {[]string{answer.text}, "1"},
		"in two":         {[]string{head, tail}, "1"},
		"with a repeat":  {[]string{head, answer.text}, "0, and 1 doubled"},
		"with no start":  {[]string{tail}, "0"},
	} {
		seen := newChat(firstChat, 1)
		seen.expect(answer)
		seen.wrote(len(answer.text))
		for _, text := range c.messages {
			seen.send(message(text))
		}
		if got := judge([]*chat{seen}).tally(); got != c.want {
			t.Errorf("a reply %s counts as %q, want %q", name, got, c.want)
		}
	}
}

func TestASoakFailsOnGrowthThatReceiptsDoNotExplain(t *testing.T) {
	for _, leaking := range []string{"", "go_goroutines", "openclawd_journal", "KV_openclawd_receipts"} {
		s := &soak{world: newWorld(scenario{})}
		for i := range 100 {
			replies := float64(100 * i)
			sample := map[string]float64{"replies": replies}
			for _, g := range gauges {
				sample[g.source] = 1 + replies*g.perReply/2
			}
			sample[leaking] += replies * 2 * receiptBytes
			s.samples = append(s.samples, sample)
		}
		if err := s.report(); (err != nil) != (leaking != "") {
			t.Errorf("with %q leaking, the verdict is %v", leaking, err)
		}
	}
}
