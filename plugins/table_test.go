package plugins_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/plugins"
)

var rewrite = flag.Bool("rewrite", false, "write the table of channels anew")

// alsoTestedAgainst names what a plugin has met besides its simulator.
var alsoTestedAgainst = map[string]string{
	"discord": "REST requests checked once against Discord's OpenAPI file",
	"matrix":  "a real Dendrite homeserver, in CI",
	"slack":   "requests checked once against Slack's method reference and `emulate`",
}

func TestTheTableOfChannelsIsCurrent(t *testing.T) {
	const page, marker = "../docs/channels.md", "<!-- Generated from the manifests by `make generate`. -->\n"
	table := "| Channel | Preview | Native stream | Threads | Buttons | After a lost response | Tested against |\n" +
		strings.Repeat("|---", 7) + "|\n"
	for _, name := range slices.Sorted(maps.Keys(plugins.Adapters)) {
		m, err := manifest.Parse(plugins.Manifest(name))
		if err != nil {
			t.Fatal(err)
		}
		table += "| " + strings.Join(describe(m), " | ") + " |\n"
	}

	source, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(string(source), marker)
	current := parts[0] + marker + "\n" + table + "\n" + marker + parts[len(parts)-1]
	if *rewrite {
		err = os.WriteFile(page, []byte(current), 0o644)
	}
	if err != nil || !*rewrite && current != string(source) {
		t.Errorf("%s is out of date: run `make generate` (%v)", page, err)
	}
}

func describe(m *manifest.Manifest) []string {
	when := func(condition bool, text string) string {
		if condition {
			return text
		}
		return ""
	}
	can, stream := m.Messages, "no"
	if s := m.Stream; s != nil {
		places := map[manifest.Place]string{manifest.Anywhere: "yes", manifest.InDirect: "in direct chats", manifest.InThreads: "in threads"}
		stream = places[s.Where] + when(s.Draft, ", as a draft")
	}
	also := alsoTestedAgainst[m.Name]
	return []string{
		fmt.Sprintf("[%s](channels/%s.md)", m.Title, m.Name),
		cmp.Or(when(can.Edit, "edits"), when(can.Append, "appends"), when(m.Stream != nil, "stream only"), "none"),
		stream,
		cmp.Or(when(can.Threads, "yes"), "no"),
		cmp.Or(when(can.ButtonsWhen != "", "opt-in"), when(can.Buttons, "yes"), "no"),
		cmp.Or(when(can.KeyLifetime > 0, "key"), when(can.LookUp, "look-up"), "may double"),
		"its simulator" + when(also != "", "; "+also),
	}
}
