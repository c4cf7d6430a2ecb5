package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/delivery"
	"github.com/openclawd/openclawd/host/inbound"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// Bounds on one inbound message, well above what any platform lets a person send.
const (
	maxQuestionBytes = 128 << 10
	maxAttachments   = 10
)

// arrival is one event from the platform, being dealt with.
type arrival struct {
	*account
	setup        *setup
	event        *abi.Event
	id           string // of the turn that answers it
	to           turn.Destination
	sender       inbound.Sender
	conversation *conversation
	commit       *store.Commit // must be on disk before the platform is acknowledged
}

// receive deals with what the platform delivered, and returns once all of it is stored.
func (a *account) receive(ctx context.Context, events []*abi.Event) error {
	var commits []*store.Commit
	for _, event := range events {
		if event.GetConversation().GetChat() == "" || event.GetPost() != nil && event.Id == "" {
			a.log.Error("the plugin reported an event without an id or a chat, which is a fault of the plugin's")
			continue
		}
		in := a.newArrival(event)
		err := in.handle(ctx)
		in.conversation.leave()
		if err != nil {
			return err
		}
		commits = append(commits, in.commit)
	}
	for _, commit := range commits {
		if err := commit.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *account) newArrival(event *abi.Event) *arrival {
	s, at, post := a.setup.Load(), event.Conversation, event.GetPost()
	to := s.inThread(turn.Destination{
		Chat: at.Chat, Thread: at.Thread, Group: at.Group, Checkpoint: at.Checkpoint,
		Question: post.GetMessageId(), Quote: post.GetQuote(), QuoteID: post.GetQuoteId(),
	})
	senderID := event.GetSender().GetId()
	return &arrival{
		account: a, setup: s, event: event, to: to,
		id:           turnID(a.key(event.Id)),
		sender:       inbound.Sender{ID: senderID, Paired: a.paired(senderID), Group: at.Group, Access: s.Access(at.Chat)},
		conversation: a.enter(to),
	}
}

func (in *arrival) handle(ctx context.Context) error {
	switch kind := in.event.Kind.(type) {
	case *abi.Event_Post:
		return in.post(ctx, kind.Post)
	case *abi.Event_Press:
		return in.press(ctx, kind.Press)
	case *abi.Event_Stop:
		_, err := in.stopRuns(ctx, in.conversation.runs())
		return err
	case *abi.Event_Undelivered:
		return in.undelivered(ctx, kind.Undelivered)
	default:
		return nil
	}
}

func (in *arrival) post(ctx context.Context, post *abi.Post) (err error) {
	verdict := in.sender.Judge(post.Addressed)
	if verdict == inbound.Refuse && (post.Addressed || !in.to.Group) {
		in.log.Info("ignored a message: see dmPolicy, groupPolicy and allowFrom", "sender", in.sender.ID, "chat", in.to.Chat)
	}
	if verdict == inbound.Refuse || verdict == inbound.Overhear {
		return nil
	}
	if err := in.ready(); err != nil {
		return err
	}
	in.tenant.admitting.Lock()
	defer in.tenant.admitting.Unlock()
	var repeated bool
	if in.commit, repeated, err = in.tenant.known(ctx, in.id); repeated || err != nil {
		return err
	}
	if in.setup.logText {
		in.log.Info("received a message", "turn", in.id, "sender", in.sender.ID, "text", post.Text)
	}

	command, isCommand := inbound.ParseCommand(post.Text, in.setup.Agent != nil)
	switch {
	case verdict == inbound.OfferPair:
		return in.offerPairing(ctx)
	case post.Unreadable != "":
		return in.say(ctx, markdown.Escape(clip(post.Unreadable, maxQuestionBytes)))
	case isCommand:
		return in.command(ctx, command)
	case len(post.Text)+len(post.Quote) > maxQuestionBytes || len(post.Attachments) > maxAttachments:
		return in.say(ctx, fmt.Sprintf("That is more than I can read at once: up to %d KB and %d files.", maxQuestionBytes>>10, maxAttachments))
	case strings.TrimSpace(post.Text) == "" && len(post.Attachments) == 0:
		return nil
	case in.setup.Agent == nil:
		return in.toInbox(ctx, post)
	default:
		return in.ask(ctx, question{Text: in.wording(post), Attachments: attachmentsOf(post)})
	}
}

// wording is a message as the agent reads it: with the part that it quotes and, in a group, who speaks.
func (in *arrival) wording(post *abi.Post) string {
	text := post.Text
	if name := in.event.GetSender().GetName(); in.to.Group && name != "" {
		text = markdown.Truncate(name, 64) + ": " + text
	}
	if post.Quote != "" {
		text = "> " + strings.ReplaceAll(post.Quote, "\n", "\n> ") + "\n\n" + text
	}
	return text
}

func attachmentsOf(post *abi.Post) []Attachment {
	var attachments []Attachment
	for _, attached := range post.Attachments {
		file := attached.GetFile()
		attachments = append(attachments, Attachment{file.GetName(), file.GetContentType(), file.GetSize(), attached.Reference})
	}
	return attachments
}

// ask opens a turn that puts a question to the agent.
func (in *arrival) ask(ctx context.Context, q question) (err error) {
	if len(in.conversation.runs()) >= MaxQueuedTurns {
		return in.say(ctx, "Too many messages are waiting for an answer, so I skip new ones until I have caught up.")
	}
	m, err := in.conversation.recall(ctx)
	if err != nil {
		return err
	}
	q.Turn, q.Session = in.id, m.Session
	in.commit, err = in.admit(ctx, in.conversation, in.id, origin{Source: FromAgent, To: in.to, Asker: in.sender.ID, Question: &q})
	return err
}

// say answers with the host's own Markdown. One such answer has room in a full queue.
func (in *arrival) say(ctx context.Context, text string) (err error) {
	if len(in.conversation.runs()) > MaxQueuedTurns {
		in.log.Warn("skipped a message, because its conversation's queue is full", "chat", in.to.Chat)
		return nil
	}
	o := origin{Source: FromHost, To: in.to, Asker: in.sender.ID}
	in.commit, err = in.admit(ctx, in.conversation, in.id, o, turn.Event{Type: turn.Final, Text: text})
	return err
}

// press answers the approval whose button was pressed.
func (in *arrival) press(ctx context.Context, pressed *abi.Press) error {
	answer, ok := delivery.ParsePress(pressed.Data)
	r := in.tenant.run(answer.Turn)
	if !ok || r == nil || r.account != in.account || r.origin.To.Chat != in.to.Chat || !in.sender.MayControl(r.origin.Asker) {
		return nil
	}
	r.mu.Lock()
	var id string
	if r.turn != nil {
		id = r.turn.Approval(answer.Message)
	}
	r.mu.Unlock()
	if err := r.decide(ctx, id, answer.Granted, in.sender.ID); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// stopRuns stops those of the turns that the sender may, and counts them.
func (in *arrival) stopRuns(ctx context.Context, runs []*run) (stopped int, err error) {
	// The last goes first, so that no waiting question is asked when the one before it ends.
	for _, r := range slices.Backward(runs) {
		if r.origin.Source != FromHost && in.sender.MayControl(r.origin.Asker) {
			if err := r.stop(ctx, in.sender.ID); err != nil {
				return stopped, err
			}
			stopped++
		}
	}
	return stopped, nil
}
