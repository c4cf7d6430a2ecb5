package mattermost_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/internal/adaptertest"
	platform "github.com/openclawd/openclawd/plugins/mattermost/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

var action = adaptertest.Action

func start(t *testing.T, settings ...string) *adaptertest.Rig {
	t.Parallel()
	return adaptertest.Start(t, platform.New(), "socket", settings...)
}

const history = "GET /channels/{channel}/posts"

func TestAShortAbsenceIsResumedAndOlderPostsAreNotHeard(t *testing.T) {
	r := start(t)
	r.Write(sim.Post{Text: "before the first start"})
	r.Connect()
	adaptertest.Equal(t, "the first post", r.Hear(sim.Post{Text: "first"}).GetPost().Text, "first")
	fetched := r.Count(history)
	r.Inject(sim.Fault{Kind: sim.DropSockets})
	for heard := r.Hear(sim.Post{Text: "missed"}); heard.GetPost().Text != "missed"; heard = r.Next() {
		adaptertest.Equal(t, "a repeat", heard.GetPost().Text, "first")
	}
	adaptertest.Equal(t, "back-fills", r.Count(history), fetched)
}

func TestALongAbsenceIsFilledInFromEveryChannelInOrder(t *testing.T) {
	const channels, postsEach = 70, 2 // more calls than one operation has, and more events than a resume
	r := start(t)
	r.Connect()()
	r.Await("the socket closes", func(s sim.State) bool { return s.SocketsOpen == 0 })
	var want, got []string
	for n := range channels * postsEach {
		r.Write(sim.Post{Where: sim.Where{Group: 1 + n/postsEach}, Text: fmt.Sprint(n), Mention: true})
		want = append(want, fmt.Sprint("user ", n, " true"))
	}
	r.Listen()
	for range want {
		event := r.Next()
		got = append(got, fmt.Sprintf("%s %s %t", event.Sender.Name, event.GetPost().Text, event.Conversation.Group))
	}
	adaptertest.Equal(t, "the posts", got, want)
}

func TestOnlyTheBotsWholeNameIsAMention(t *testing.T) {
	r := start(t)
	r.Connect()
	for text, want := range map[string]bool{"hi @SIM.": true, "@sim: hi": true, "@simon": false, "@sim.one": false, "me@sim": false} {
		adaptertest.Equal(t, text, r.Hear(sim.Post{Where: sim.Where{Group: 1}, Text: text}).GetPost().Addressed, want)
	}
}

func TestALookUpFindsAPostByItsKey(t *testing.T) {
	r := start(t)
	thread := r.Open(sim.Where{Thread: 1})
	send, lookUp := action(abi.Action_KIND_SEND, thread, ""), action(abi.Action_KIND_LOOK_UP, thread, "")
	id := r.Must(send, "hello")
	r.Expect(r.Do(lookUp, ""), abi.Outcome_OUTCOME_GONE)
	lookUp.Key = send.Key
	adaptertest.Equal(t, "the id", r.Must(lookUp, ""), id)
}

func TestAReplyToADeletedThreadMovesToItsChannel(t *testing.T) {
	r := start(t)
	place := r.Open(sim.Where{Group: 1})
	place.Thread = r.Must(action(abi.Action_KIND_SEND, place, ""), "the root")
	r.Inject(sim.Fault{Kind: sim.DeleteMessage})
	moved := r.Expect(r.Do(action(abi.Action_KIND_SEND, place, ""), "hello"), abi.Outcome_OUTCOME_MOVED).MovedTo
	adaptertest.Equal(t, "the place", []any{moved.Chat, moved.Thread, moved.Group}, []any{place.Chat, "", true})
}

func TestButtonsWithoutAPublicAddressAreExplained(t *testing.T) {
	r := start(t, "buttons", "true")
	r.Listen()
	adaptertest.Equal(t, "the reason", strings.Contains(r.AwaitHealth(channel.Failed), "webhooks.publicUrl"), true)
}

func TestTheSimulatorRefusesWhatMattermostWould(t *testing.T) {
	r := start(t)
	thread := r.Write(sim.Post{Where: sim.Where{Thread: 1}, Text: "a reply"})
	r.Expect(r.Do(action(abi.Action_KIND_SEND, thread.Place, ""), strings.Repeat("é", 16384)), abi.Outcome_OUTCOME_TOO_LONG)
	r.Refuses("message_length")
	r.Expect(r.Do(action(abi.Action_KIND_EDIT, thread.Place, thread.ID), "not mine"), abi.Outcome_OUTCOME_REFUSED)
	r.Refuses("permissions")

	token := []string{"Authorization", "Bearer " + r.Profile.Variants[0].Settings["botToken"]}
	r.Call("POST /api/v4/posts", `{"channel_id":"`+thread.Chat+`","root_id":"`+thread.ID+`"}`, token...)
	r.Refuses("root_id")
	r.Call("POST /api/v4/posts", `{"channel_id":"`+thread.Chat+`","message":"@All https://example.com"}`, token...)
	adaptertest.Equal(t, "a careless post pings and unfurls", []bool{r.Last().Pinged, r.Last().Unfurled}, []bool{true, true})
}

func TestALostUploadHasShownNothing(t *testing.T) { start(t).LosesUpload() }
