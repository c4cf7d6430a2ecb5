package slack

import (
	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// titleLimit is the longest title of a task card.
const titleLimit = 256

var taskStates = [...]string{
	abi.Task_STATE_RUNNING: "in_progress",
	abi.Task_STATE_DONE:    "complete",
	abi.Task_STATE_FAILED:  "error",
}

// StreamStart names the person who asked, to whom alone a stream in a channel is shown live.
func (adapter) StreamStart(c *sdk.Call, a *abi.Action) *abi.Result {
	body := inThread("channel", a)
	if a.Conversation.Group {
		asker := restore(a.Conversation.Checkpoint)
		if asker.user == "" {
			return sdk.Refused("a stream in a channel must answer somebody")
		}
		body.Str("recipient_user_id", asker.user).Str("recipient_team_id", asker.team)
	}
	return api.Create(c, method("chat.startStream", withChunks(body, a.Content)), "ts")
}

func (adapter) StreamUpdate(c *sdk.Call, a *abi.Action) *abi.Result {
	if isEmpty(a.Content) {
		return sdk.Done()
	}
	return api.Do(c, method("chat.appendStream", withChunks(onMessage(a), a.Content)))
}

func (adapter) StreamStop(c *sdk.Call, a *abi.Action) *abi.Result {
	return api.Do(c, method("chat.stopStream", withChunks(onMessage(a), a.Content)))
}

func isEmpty(content *abi.Content) bool {
	return content.GetLength() == 0 && len(content.GetTasks()) == 0
}

// withChunks always writes chunks, because a stream that began with markdown_text could show no task.
func withChunks(body *sdk.JSON, content *abi.Content) *sdk.JSON {
	if isEmpty(content) {
		return body
	}
	body.Array("chunks")
	for _, task := range content.Tasks {
		title := []rune(task.Title)
		body.Object("").Str("type", "task_update").Str("id", task.Id).Str("status", taskStates[task.State])
		body.Str("title", string(title[:min(len(title), titleLimit)])).End()
	}
	if content.Length > 0 {
		body.Object("").Str("type", "markdown_text").Text("text").End()
	}
	return body.End()
}
