package reply_test

import (
	"testing"

	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

func TestOnlyThePlainTextForAPlatformThatRefusesLinksHasNone(t *testing.T) {
	const text = "See https://docs.example.dev/a.html, www.example.de or example.com. Then call os.exit in v1.2."
	const unlinked = "See https://docs．example．dev/a.html, www．example．de or example．com. Then call os.exit in v1.2."
	for _, c := range []struct {
		refuses, plain bool
		want           string
	}{{true, true, unlinked}, {true, false, text}, {false, true, text}} {
		cfg := baseConfig()
		format := cfg.Manifest.Formats["text"]
		format.Markup.RefusesLinks = c.refuses
		cfg.Manifest.Formats["text"] = format
		m := reply.New(cfg, epoch)
		m.Apply(turn.Event{Type: turn.Final, Text: text}, epoch)
		if got := m.Render(m.Desired(epoch).Messages[0].ID, reply.None, c.plain).Text; got != c.want {
			t.Errorf("refusesLinks %t, plain %t: %q", c.refuses, c.plain, got)
		}
	}
}
