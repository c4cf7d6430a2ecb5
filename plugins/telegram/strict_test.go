package telegram_test

import (
	"strings"
	"testing"

	"github.com/openclawd/openclawd/internal/adaptertest"
	platform "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

func method(p *adaptertest.Platform, name string) string {
	return "POST /bot" + p.Profile.Variants[0].Settings["botToken"] + "/" + name
}

func TestTheSimulatorRefusesWhatTelegramWould(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	chat, group := `{"chat_id":`+p.Open(sim.Where{}).Chat+`,`, `{"chat_id":`+p.Open(sim.Where{Group: 1}).Chat+`,`
	theirs := p.Write(sim.Post{Text: "hello"}).ID
	for _, test := range []struct{ method, body, refusal string }{
		{"sendMessage", `{"chat_id":1,"text":"x"}`, "chat not found"},
		{"sendMessage", chat + `"text":"x","message_thread_id":99}`, "thread not found"},
		{"sendMessage", chat + `"text":" \n"}`, "text is empty"},
		{"sendMessage", chat + `"text":"` + strings.Repeat("x", 4097) + `"}`, "too long"},
		{"sendMessage", chat + `"text":"😀","entities":[{"type":"bold","offset":0,"length":1}]}`, "does not fit"},
		{"sendMessage", chat + `"text":"abc","entities":[{"type":"bold","length":2},{"type":"code","offset":1,"length":2}]}`, "overlap"},
		{"sendMessage", chat + `"text":"a","entities":[{"type":"text_link","length":1,"url":"javascript:x"}]}`, "is invalid"},
		{"sendMessage", chat + `"text":"a","reply_parameters":{"message_id":99}}`, "to be replied not found"},
		{"sendMessage", chat + `"text":"a","reply_parameters":{"message_id":` + theirs + `,"quote":"bye"}}`, "QUOTE_TEXT_INVALID"},
		{"sendMessage", chat + `"text":"a","reply_markup":{"inline_keyboard":[[{"text":"b","callback_data":""}]]}}`, "BUTTON_DATA_INVALID"},
		{"sendRichMessage", chat + `"rich_message":{"html":"<p>open"}}`, "not closed"},
		{"sendRichMessage", chat + `"rich_message":{"html":"<div>x</div>"}}`, "unexpected tag"},
		{"editMessageText", chat + `"text":"a","message_id":` + theirs + `}`, "can't be edited"},
		{"sendMessageDraft", group + `"text":"a","draft_id":1}`, "PEER_INVALID"},
		{"sendMessageDraft", chat + `"text":"a","draft_id":0}`, "ID_INVALID"},
		{"setWebhook", `{"url":"ftp://bot"}`, "HTTPS"},
		{"answerCallbackQuery", `{"callback_query_id":"1"}`, "too old"},
	} {
		p.Call(method(p, test.method), test.body)
		p.Refuses(test.refusal)
	}

	p.Call(method(p, "sendMessage"), chat+`"text":"https://example.com"}`)
	adaptertest.Equal(t, "a link without the option unfurls", p.Last().Unfurled, true)
}

func TestTheSimulatorLimitsAChatToABurstOfThree(t *testing.T) {
	p := adaptertest.Simulate(t, platform.New())
	p.Configure(sim.Options{Speed: 0.001})
	body := `{"chat_id":` + p.Open(sim.Where{}).Chat + `,"text":"x"}`
	for range 4 {
		p.Call(method(p, "sendMessage"), body)
	}
	p.Refuses("retry after")
}
