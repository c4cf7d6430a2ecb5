package discord_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/internal/adaptertest"
	platform "github.com/openclawd/openclawd/plugins/discord/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestTheSimulatorRefusesWhatDiscordWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	headers := []string{"Authorization", "Bot " + p.Profile.Variants[0].Settings["token"], "User-Agent", "DiscordBot (test, 1)"}
	messages := " /api/v10/channels/" + p.Open(sim.Where{}).Chat + "/messages"
	theirs := p.Write(sim.Post{Text: "hello"}).ID
	const button = `{"type":2,"style":1,"label":"a","custom_id":"same"}`
	for _, test := range []struct{ route, body, refusal string }{
		{"POST /api/v10/channels/1/messages", `{"content":"x"}`, "Unknown Channel"},
		{"POST" + messages, `{"content":`, "invalid JSON"},
		{"POST" + messages, `{"content":" "}`, "empty message"},
		{"POST" + messages, `{"content":"` + strings.Repeat("😀", 2001) + `"}`, "MAX_LENGTH"},
		{"POST" + messages, `{"content":"x","nonce":"` + strings.Repeat("n", 26) + `"}`, "nonce"},
		{"POST" + messages, `{"content":"x","message_reference":{"message_id":"1"}}`, "UNKNOWN_MESSAGE"},
		{"POST" + messages, `{"content":"x","components":[{"type":1,"components":[` + button + `,` + button + `]}]}`, "components"},
		{"PATCH" + messages + "/" + theirs, `{"content":"x"}`, "another user"},
		{"GET" + messages + "?limit=101", "", "limit"},
		{"POST /api/v10/interactions/1/guess/callback", `{"type":6}`, "Unknown interaction"},
		{"GET /gateway", "", "v=10"},
	} {
		p.Call(test.route, test.body, headers...)
		p.Refuses(test.refusal)
	}
	p.Call("POST"+messages, `{"content":"x"}`, headers[:2]...)
	p.Refuses("internal network error")

	p.Call("POST"+messages, `{"content":"@everyone","allowed_mentions":{"parse":[]},"nonce":"n"}`, headers...)
	p.Call("PATCH"+messages+"/"+p.Last().ID, `{"content":"@everyone https://example.com"}`, headers...)
	adaptertest.Equal(t, "a careless edit pings and unfurls", []bool{p.Last().Pinged, p.Last().Unfurled}, []bool{true, true})
	p.Call("POST"+messages, `{"content":"-# __a__ ||b|| \\*c\\* snake_case_name","nonce":"n"}`, headers...)
	adaptertest.Equal(t, "a nonce that is not enforced posts again", p.Last().Frames, []string{"a b *c* snake_case_name"})
}
