package qqbot_test

import (
	"testing"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/internal/adaptertest"
	"github.com/openclawd/openclawd/plugins/qqbot"
	platform "github.com/openclawd/openclawd/plugins/qqbot/sim"
	"github.com/openclawd/openclawd/sdk"
	"github.com/openclawd/openclawd/sdk/sim"
)

// asked returns a maker of actions, each the first of a turn that answers one and the same question.
func asked(t *testing.T, where sim.Where) (*adaptertest.Rig, func(abi.Action_Kind) *abi.Action) {
	t.Parallel()
	r := adaptertest.Start(t, platform.New(), "")
	question := r.Write(sim.Post{Where: where, Text: "hello"})
	return r, func(kind abi.Action_Kind) *abi.Action {
		a := adaptertest.Action(kind, question.Place, "")
		a.Conversation.Checkpoint, a.Ordinal = []byte(question.ID), 1
		return a
	}
}

func TestARepeatIsDeliveredWithoutAnID(t *testing.T) {
	r, action := asked(t, sim.Where{})
	send := action(abi.Action_KIND_SEND)
	adaptertest.Equal(t, "the first id", r.Must(send, "once"), r.Last().ID)
	send.Repeat = true
	adaptertest.Equal(t, "the second id", r.Must(send, "once"), "")
	adaptertest.Equal(t, "replies", len(r.State().Replies(r.Last().Place)), 1)
}

func TestAUsedSerialDoesNotSwallowAMessageThatIsNoRepeat(t *testing.T) {
	r, action := asked(t, sim.Where{})
	send := action(abi.Action_KIND_SEND)
	r.Must(send, "uses up the serial")
	id := r.Must(send, "another text")
	adaptertest.Equal(t, "the last message", []string{r.Last().ID, r.Last().Text}, []string{id, "another text"})
}

func TestPastTheQuotaMessagesGoUnpromptedAndAreNotRepeatedBlindly(t *testing.T) {
	r, action := asked(t, sim.Where{Group: 1})
	quota := r.Manifest.Messages.GroupReplyQuota
	for range quota + 1 {
		r.Must(action(abi.Action_KIND_SEND), "from yet another turn")
	}
	r.Refuses("all its replies")
	adaptertest.Equal(t, "replies", len(r.State().Replies(r.Last().Place)), quota+1)

	late := action(abi.Action_KIND_SEND)
	late.Ordinal = uint32(quota + 1)
	r.Must(late, "known to be past the quota")
	late.Repeat = true
	r.Expect(r.Do(late, "known to be past the quota"), abi.Outcome_OUTCOME_REFUSED)
}

func TestAStreamOnlyGrowsAndCanEndAsItStands(t *testing.T) {
	r, action := asked(t, sim.Where{})
	message := r.Expect(r.Do(action(abi.Action_KIND_STREAM_START), "one"), abi.Outcome_OUTCOME_DONE).Message
	update, stop := action(abi.Action_KIND_STREAM_UPDATE), action(abi.Action_KIND_STREAM_STOP)
	update.Message, update.Sequence, stop.Message, stop.Sequence = message, 2, message, 3
	r.Expect(r.Do(update, "two"), abi.Outcome_OUTCOME_REFUSED)
	r.Refuses("cannot change")
	r.Must(stop, "")
	adaptertest.Equal(t, "the stream", []any{r.Last().Text, r.Last().Stream}, []any{"one", sim.StreamEnded})

	remove := action(abi.Action_KIND_DELETE)
	remove.Message = message
	r.Must(remove, "")
	adaptertest.Equal(t, "deleted", r.Last().Deleted, true)
}

func TestCodesCountBeforeTheStatus(t *testing.T) {
	r, action := asked(t, sim.Where{})
	r.Must(action(abi.Action_KIND_SEND), "gets the token")
	r.Classifies([]adaptertest.Refusal{
		{Status: 500, Body: `{"code":40054007}`, Outcome: abi.Outcome_OUTCOME_TOO_LONG},
		{Status: 400, Body: `{"code":1,"err_code":40034011}`, Outcome: abi.Outcome_OUTCOME_BAD_MARKUP},
		{Status: 200, Body: `{"code":22009}`, Outcome: abi.Outcome_OUTCOME_RETRY_AFTER},
		{Status: 500, Body: `{"code":40054013}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 400, Body: `{"code":40034128}`, Outcome: abi.Outcome_OUTCOME_REFUSED},
		{Status: 400, Body: `{"code":40034127}`, Outcome: abi.Outcome_OUTCOME_BAD_MARKUP},
		{Status: 400, Body: `{"code":40054006}`, Outcome: abi.Outcome_OUTCOME_UNAVAILABLE},
		{Status: 500, Body: `{"code":40054010}`, Outcome: abi.Outcome_OUTCOME_BAD_MARKUP},
		{Status: 500, Body: `{"code":7}`, Outcome: abi.Outcome_OUTCOME_UNKNOWN},
	})
}

func TestAGroupThatTellsEverythingMarksTheBotsMention(t *testing.T) {
	const frame = `{"op":0,"t":"GROUP_MESSAGE_CREATE","d":{"id":"m","group_openid":"G","content":"<@B> ask <@A>",
		"mentions":[{"id":"A","is_you":false},{"id":"B","is_you":true}]}}`
	op := &abi.Operation{Kind: &abi.Operation_Receive{Receive: &abi.Receive{Data: []byte(frame)}}}
	event := sdk.Run(qqbot.New(nil), op, nil).Listening.Events[0]
	post := event.GetPost()
	adaptertest.Equal(t, "the post", []any{event.Conversation.Chat, post.Text, post.Addressed}, []any{"group:G", "ask <@A>", true})
}

func TestALostUploadHasShownNothing(t *testing.T) {
	r, _ := asked(t, sim.Where{})
	r.LosesUpload()
}
