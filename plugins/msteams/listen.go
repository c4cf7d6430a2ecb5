package msteams

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/sdk"
)

// picturesPath is where a service keeps the pictures that people paste into messages.
const picturesPath = "v3/attachments/"

// Connect has nothing to open, and tries the secret so that a wrong one shows at the start.
func (t adapter) Connect(c *sdk.Call, _ *abi.Connect) *abi.Result {
	if result := t.Check(c, nil); !sdk.IsDone(result) {
		return result
	}
	return sdk.Listen(&abi.Listening{Subscription: &abi.Subscription{Kind: abi.Subscription_KIND_WEBHOOK}})
}

// Receive reads an activity. An Azure Bot has other channels too, such as Web Chat, where
// anybody can choose the sender's id.
func (adapter) Receive(_ *sdk.Call, received *abi.Receive) *abi.Result {
	activity := gjson.ParseBytes(received.Data)
	if activity.Get("channelId").Str != "msteams" {
		return sdk.Done()
	}
	service, conversation, from := activity.Get("serviceUrl").Str, activity.Get("conversation"), activity.Get("from")
	heard := &abi.Listening{Checkpoint: []byte(service)}
	if activity.Get("type").Str != "message" {
		return sdk.Listen(heard)
	}
	chat, thread, _ := strings.Cut(conversation.Get("id").Str, threadMark)
	group := conversation.Get("conversationType").Str != "personal"
	event := &abi.Event{
		Id:           chat + "/" + activity.Get("id").Str, // an activity's id is only a time
		Conversation: &abi.Conversation{Chat: chat, Thread: thread, Group: group, Checkpoint: []byte(service)},
		Sender:       &abi.Sender{Id: cmp.Or(from.Get("aadObjectId").Str, from.Get("id").Str), Name: from.Get("name").Str},
	}
	if button := activity.Get("value.button"); button.Exists() {
		event.Kind = &abi.Event_Press{Press: &abi.Press{Data: button.Str}}
	} else {
		event.Kind = &abi.Event_Post{Post: post(activity, service)}
	}
	heard.Events = []*abi.Event{event}
	return sdk.Listen(heard)
}

func post(activity gjson.Result, service string) *abi.Post {
	var mentions []string
	for _, entity := range activity.Get("entities").Array() {
		if entity.Get("type").Str == "mention" && entity.Get("mentioned.id").Str == activity.Get("recipient.id").Str {
			mentions = append(mentions, entity.Get("text").Str)
		}
	}
	post := &abi.Post{MessageId: activity.Get("id").Str}
	post.Text, post.Addressed = sdk.CutMention(activity.Get("text").Str, mentions...)
	for _, attached := range activity.Get("attachments").Array() {
		file := &abi.File{Name: attached.Get("name").Str}
		switch kind := attached.Get("contentType").Str; {
		case kind == "application/vnd.microsoft.teams.file.download.info":
			post.Attachments = append(post.Attachments, &abi.Attachment{Reference: attached.Get("content.downloadUrl").Str, File: file})
		case strings.HasPrefix(kind, "image/"):
			// The host has masked the service in the address. What lies elsewhere, such as an emoji, is left out.
			if _, rest, found := strings.Cut(attached.Get("contentUrl").Str, picturesPath); found {
				post.Attachments = append(post.Attachments, &abi.Attachment{Reference: service + " /" + picturesPath + rest, File: file})
			}
		}
	}
	return post
}

// Download fetches a picture from its service, or a file from an address that needs no token.
func (adapter) Download(c *sdk.Call, download *abi.Download) *abi.Result {
	reference := download.Attachment.Reference
	if service, path, isPicture := strings.Cut(reference, " /"); isPicture {
		return c.Fetch(&abi.Request{Endpoint: "connector", Method: "GET", Url: service, Path: "/" + path})
	}
	return c.Fetch(&abi.Request{Endpoint: "files", Method: "GET", Url: reference})
}
