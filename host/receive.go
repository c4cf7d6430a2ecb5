package host

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/inbound"
	"github.com/openclawd/openclawd/host/internal/clip"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/store"
	"github.com/openclawd/openclawd/host/turn"
)

// Bounds on one inbound message, well above what any platform lets a person send.
const (
	maxQuestionBytes = 128 << 10
	maxAttachments   = 10
	maxIDBytes       = 8 << 10 // of all its ids together
)

// maxLookUps bounds the reads of the store that one delivery has in flight.
const maxLookUps = 64

// arrival is one event from the platform, being dealt with.
type arrival struct {
	*account
	setup        *setup
	event        *abi.Event
	id           string // of the turn that answers it
	to           turn.Destination
	sender       inbound.Sender
	verdict      inbound.Verdict // on a message
	conversation *conversation
	repeated     bool          // its turn exists, or lately did
	commit       *store.Commit // must be on disk before the platform is acknowledged
}

// receive deals with what the platform delivered, in order, and returns once all of it is stored.
func (a *account) receive(ctx context.Context, events []*abi.Event) error {
	arrivals := a.arrivals(events)
	var lookUps errgroup.Group
	lookUps.SetLimit(maxLookUps)
	for _, in := range arrivals {
		defer in.conversation.leave()
		lookUps.Go(func() error { return in.lookUp(ctx) })
	}
	if err := lookUps.Wait(); err != nil {
		return err
	}
	for _, in := range arrivals {
		if err := in.handle(ctx); err != nil {
			return err
		}
	}
	for _, in := range arrivals {
		if err := in.commit.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// arrivals leaves out the events that are malformed, and all but the first of a repeated message.
func (a *account) arrivals(events []*abi.Event) []*arrival {
	var arrivals []*arrival
	posted := map[string]bool{}
	for _, event := range events {
		switch isPost := event.GetPost() != nil; {
		case !wellFormed(event):
			a.log.Error("the plugin reported an event that lacks an id or a chat, or has one that is too long; tell its author")
		case !isPost || !posted[event.Id]:
			in := a.newArrival(event)
			posted[event.Id] = posted[event.Id] || in.needsAnswer()
			arrivals = append(arrivals, in)
		}
	}
	return arrivals
}

// needsAnswer reports whether the event is a message that the bot will not just let pass.
func (in *arrival) needsAnswer() bool {
	return in.event.GetPost() != nil && in.verdict != inbound.Refuse && in.verdict != inbound.Overhear
}

// lookUp reads what the store knows of a message and its conversation. On a busy host each read
// waits its turn several times, so a delivery's messages do this side by side.
func (in *arrival) lookUp(ctx context.Context) (err error) {
	if !in.needsAnswer() {
		return nil
	}
	if in.commit, in.repeated, err = in.tenant.known(ctx, in.id); in.repeated || err != nil {
		return err
	}
	_, err = in.conversation.recall(ctx)
	return err
}

// wellFormed bounds all that is stored of an event besides its text.
func wellFormed(event *abi.Event) bool {
	at, post := event.GetConversation(), event.GetPost()
	ids := len(event.Id) + len(at.GetChat()) + len(at.GetThread()) + event.Sender.SizeVT() + len(post.GetMessageId()) + len(post.GetQuoteId())
	return at.GetChat() != "" && (post == nil || event.Id != "") && ids <= maxIDBytes
}

func (a *account) newArrival(event *abi.Event) *arrival {
	s, at, post := a.setup.Load(), event.Conversation, event.GetPost()
	to := s.inThread(turn.Destination{
		Chat: at.Chat, Thread: at.Thread, Group: at.Group, Checkpoint: at.Checkpoint,
		Question: post.GetMessageId(), Quote: post.GetQuote(), QuoteID: post.GetQuoteId(),
	})
	senderID := event.GetSender().GetId()
	sender := inbound.Sender{ID: senderID, Paired: a.paired(senderID), Group: at.Group, Access: s.Access(at.Chat)}
	return &arrival{
		account: a, setup: s, event: event, to: to,
		id:           turnID(a.key(event.Id)),
		sender:       sender,
		verdict:      sender.Judge(post.GetAddressed()),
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
		return in.stopButton(ctx)
	case *abi.Event_Undelivered:
		return in.undelivered(ctx, kind.Undelivered)
	default:
		return nil
	}
}

func (in *arrival) post(ctx context.Context, post *abi.Post) error {
	if in.verdict == inbound.Refuse && (post.Addressed || !in.to.Group) {
		in.log.Info("ignored a message: see dmPolicy, groupPolicy and allowFrom", "sender", in.sender.ID, "chat", in.to.Chat)
	}
	if !in.needsAnswer() || in.repeated {
		return nil
	}
	if err := in.canAnswer(); err != nil {
		return err
	}
	if in.setup.logText {
		in.log.Info("received a message", "turn", in.id, "sender", in.sender.ID, "text", post.Text)
	}

	command, isCommand := inbound.ParseCommand(post.Text, in.setup.Agent != nil)
	switch {
	case in.verdict == inbound.OfferPair:
		return in.offerPairing(ctx)
	case post.Unreadable != "":
		return in.say(ctx, markdown.Escape(clip.Bytes(post.Unreadable, maxQuestionBytes)))
	case isCommand:
		return in.command(ctx, command)
	case post.SizeVT() > maxQuestionBytes || len(post.Attachments) > maxAttachments:
		return in.say(ctx, fmt.Sprintf("That is more than I can read at once: up to %d KB and %d files.", maxQuestionBytes>>10, maxAttachments))
	case strings.TrimSpace(post.Text) == "" && len(post.Attachments) == 0:
		return nil
	case in.setup.Agent == nil && in.tenant.canStore() != nil:
		return in.turnAway(ctx, in.tenant.canStore())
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
	if err := in.ready(); err != nil {
		return in.turnAway(ctx, err)
	}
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

func (in *arrival) turnAway(ctx context.Context, reason error) error {
	if err := in.canAnswer(); err != nil {
		return err
	}
	in.log.Error("turned a message away", "chat", in.to.Chat, "error", reason)
	return in.say(ctx, "I cannot take new messages just now. Please send that again later.")
}

// say answers with the host's own Markdown. One such answer has room in a full queue.
func (in *arrival) say(ctx context.Context, text string) (err error) {
	if len(in.conversation.runs()) > MaxQueuedTurns {
		in.log.Warn("skipped a message, because its conversation's queue is full", "chat", in.to.Chat)
		return nil
	}
	o := origin{Source: FromHost, To: in.to, Asker: in.sender.ID}
	o.To.Quote, o.To.QuoteID = "", ""
	in.commit, err = in.admit(ctx, in.conversation, in.id, o, turn.Event{Type: turn.Final, Text: text})
	return err
}
