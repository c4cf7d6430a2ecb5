//go:build interop

package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/turn"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/sdk/sim"
)

const opening = "A first line that is long enough to show"

// live is a whole host, and a person who talks to it, on a real homeserver.
type live struct {
	*adaptertest.Bot
	t            *testing.T
	account, ann *user
	room         string // with only those two in it
}

func (l *live) start(more string) (stop func()) {
	return l.Start(fmt.Sprintf("homeserver = %q\naccessToken = %q\nallowFrom = [%q]\ngroupPolicy = 'open'\naccountRateLimit = 50\n%s",
		l.account.server, l.account.token, l.ann.id, more))
}

func (l *live) answers(question, answer string) {
	l.t.Helper()
	adaptertest.Equal(l.t, "the question", l.Answer(answer), question)
}

// settle waits until a room ends with a text and every turn is over, and returns the bot's messages there.
func (l *live) settle(room, text string) []*shown {
	l.t.Helper()
	l.ann.sees(room, l.account, text)
	l.AwaitTurns(host.Running, 0)
	l.AwaitTurns(host.Failed, 0)
	return l.ann.sees(room, l.account, text)
}

func TestOnARealHomeserver(t *testing.T) {
	server := startHomeserver(t)
	l := &live{Bot: adaptertest.NewBot(t), t: t, account: register(t, server, "bot"), ann: register(t, server, "ann")}
	old := l.ann.createRoom()
	l.ann.invite(old, l.account)
	l.account.call("POST /rooms/"+old+"/join", sim.Object{})
	l.ann.say(old, "before the first start")
	l.account.sees(old, l.ann, "before the first start")

	stop := l.start("")
	l.acceptsAnInvitationAndStreams()
	l.resendsARedactedPreview()
	l.answersAMentionInAGroupsThread()
	l.exchangesFiles()
	l.explainsEncryption()
	stop()

	const missed = 3
	for n := range missed {
		l.ann.say(old, fmt.Sprint("missed ", n))
	}
	l.account.sees(old, l.ann, fmt.Sprint("missed ", missed-1))
	l.start("streaming.mode = 'quiet'\ntextChunkLimit = 16000")
	for n := range missed {
		l.answers(fmt.Sprint("missed ", n), fmt.Sprint("caught up with ", n))
	}
	adaptertest.Equal(t, "answers after the gap", len(l.settle(old, fmt.Sprint("caught up with ", missed-1))), missed)
	l.quietlyFillsEvents()
}

func (l *live) acceptsAnInvitationAndStreams() {
	l.room = l.ann.createRoom()
	l.ann.say(l.room, "before the invitation")
	l.ann.invite(l.room, l.account)
	l.ann.say(l.room, "hello")
	question := l.Asked()
	adaptertest.Equal(l.t, "the question", question.Text, "hello")
	question.Answer <- opening + ", in **bo"
	l.ann.sees(l.room, l.account, opening)
	question.Answer <- "ld**, as 1 < 2."
	close(question.Answer)
	messages := l.settle(l.room, "1 < 2.")
	adaptertest.Equal(l.t, "the reply", []any{len(messages), messages[0].edits > 0, messages[0].content.Get("formatted_body").Str},
		[]any{1, true, opening + ", in <strong>bold</strong>, as 1 &lt; 2."})
}

func (l *live) resendsARedactedPreview() {
	l.ann.say(l.room, "again")
	question := l.Asked()
	question.Answer <- opening + " once more "
	preview := l.ann.sees(l.room, l.account, "once")[1]
	l.ann.call("PUT /rooms/"+l.room+"/redact/"+preview.id+"/1", sim.Object{})
	l.ann.sees(l.room, l.account, "1 < 2.")
	question.Answer <- "and the rest."
	close(question.Answer)
	messages := l.settle(l.room, "the rest.")
	adaptertest.Equal(l.t, "the reply", []any{len(messages), messages[1].content.Get("body").Str},
		[]any{2, opening + " once more and the rest."})
}

func (l *live) answersAMentionInAGroupsThread() {
	room, third := l.ann.createRoom(), register(l.t, l.ann.server, "third")
	l.ann.invite(room, third)
	third.call("POST /rooms/"+room+"/join", sim.Object{})
	l.ann.invite(room, l.account)
	root := l.ann.say(room, "among ourselves")
	l.ann.send(room, "m.room.message", sim.Object{
		"msgtype": "m.text", "body": l.account.id + ": and you?", "m.relates_to": sim.Object{"rel_type": "m.thread", "event_id": root},
	})
	l.answers("ann: and you?", "in the thread")
	adaptertest.Equal(l.t, "the thread", l.settle(room, "in the thread")[0].relation.Get("event_id").Str, root)
}

func (l *live) exchangesFiles() {
	uri := gjson.GetBytes(l.ann.raw("POST", "/media/v3/upload", "text/plain", []byte("High tide is at noon.")), "content_uri").Str
	l.ann.send(l.room, "m.room.message", sim.Object{
		"msgtype": "m.file", "body": "tides.txt", "url": uri, "info": sim.Object{"mimetype": "text/plain"},
	})
	adaptertest.Equal(l.t, "the agent has the file", strings.Contains(l.Answer("I read it"), "High tide is at noon."), true)
	l.settle(l.room, "I read it")

	events := []turn.Event{{Type: turn.Media, MediaURL: "data:text/plain;base64,ZWJi", Text: "a caption"}, {Type: turn.Final}}
	_, err := l.Tenant.Start(l.t.Context(), host.NewTurn{Account: "matrix", Chat: l.room, Events: events})
	check(l.t, err)
	messages := l.settle(l.room, "a caption")
	path := strings.TrimPrefix(messages[len(messages)-1].content.Get("url").Str, "mxc:/")
	adaptertest.Equal(l.t, "the file", string(l.ann.raw("GET", "/client/v1/media/download"+path, "", nil)), "ebb")
}

func (l *live) explainsEncryption() {
	room, algorithm := l.ann.createRoom(), "m.megolm.v1.aes-sha2"
	l.ann.call("PUT /rooms/"+room+"/state/m.room.encryption", sim.Object{"algorithm": algorithm})
	l.ann.invite(room, l.account)
	l.ann.send(room, "m.room.encrypted", sim.Object{"algorithm": algorithm, "ciphertext": "AwgAEnAC", "session_id": "s"})
	l.settle(room, "This room is encrypted")
}

// quietlyFillsEvents has edits reach the manifest's limit, with text that takes the most bytes.
func (l *live) quietlyFillsEvents() {
	const word, count = `界😀"&`, 3000
	before := len(l.settle(l.room, "a caption"))
	l.ann.say(l.room, "at length")
	question := l.Asked()
	question.Answer <- opening + " "
	preview := l.ann.sees(l.room, l.account, "A first line")[before]
	adaptertest.Equal(l.t, "the preview's type", preview.content.Get("msgtype").Str, "m.notice")
	question.Answer <- strings.Repeat(word+" ", count) + "The end."
	close(question.Answer)
	var arrived int
	for _, m := range l.settle(l.room, "The end.") {
		arrived += strings.Count(m.content.Get("body").Str, word)
	}
	adaptertest.Equal(l.t, "words", arrived, count)
}
