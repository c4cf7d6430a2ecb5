package channel

import (
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
)

func TestSpansAreWrittenByTheHostAndSeenOnlyByAPluginThatReadsText(t *testing.T) {
	templates := map[manifest.Style]string{manifest.Bold: `"{start}:{length}"`, manifest.Link: `{"at":{start},"url":"{value}"}`}
	m := &manifest.Manifest{Formats: map[string]manifest.Format{"f": {Markup: manifest.Markup{Spans: templates}}}}
	action := &abi.Action{Content: &abi.Content{Format: "f", Spans: []*abi.Span{
		{Style: abi.Span_STYLE_BOLD, Start: 2, Length: 4},
		{Style: abi.Span_STYLE_LINK, Start: 7, Length: 1, Value: `https://example.com/"{start}`},
	}}}
	for _, m.ReadsText = range []bool{false, true} {
		seen, written := takeSpans(m, action)
		if want := `"2:4",{"at":7,"url":"https://example.com/\"{start}"}`; written != want {
			t.Errorf("got %s, want %s", written, want)
		}
		if sees := len(seen.Content.Spans) > 0; sees != m.ReadsText {
			t.Errorf("with readsText = %t, the plugin sees %v", m.ReadsText, seen.Content.Spans)
		}
	}
}
