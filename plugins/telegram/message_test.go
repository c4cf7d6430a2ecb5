package telegram

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestOnlyPeopleAreHeard(t *testing.T) {
	const user, standIn = `"from":{"id":5}`, `"from":{"id":1087968824,"is_bot":true}`
	for name, test := range map[string]struct {
		fields, sender string
		unreadable     bool
	}{
		"another bot":        {fields: standIn + `,"text":"hi"`},
		"a notice":           {fields: user + `,"new_chat_members":[{"id":6}]`},
		"a sticker":          {fields: user + `,"sticker":{}`, sender: "5", unreadable: true},
		"a voice message":    {fields: user + `,"voice":{"file_id":"f"}`, sender: "5"},
		"an anonymous admin": {fields: standIn + `,"sender_chat":{"id":-7},"text":"hi"`, sender: "-7"},
	} {
		event := bot{id: "1"}.post(gjson.Parse(`{"chat":{"id":-7},` + test.fields + `}`))
		if event.GetSender().GetId() != test.sender || (event.GetPost().GetUnreadable() != "") != test.unreadable {
			t.Errorf("%s gave %v", name, event)
		}
	}
}
