package host

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/turn"
)

// InboxItem is something for the program that pushes a tenant's turns.
type InboxItem struct {
	// ID resumes the inbox, and names a message to answer. It is opaque.
	ID string `json:"id"`
	// Type is "message", in a channel without an agent; or "approval" or "stop", for a pushed turn.
	Type    string    `json:"type"`
	At      time.Time `json:"at"`
	Channel string    `json:"channel"`
	Account string    `json:"account"`
	Chat    string    `json:"chat"`
	Thread  string    `json:"thread,omitempty"`
	Group   bool      `json:"group,omitempty"`

	Sender     string `json:"sender,omitempty"`
	SenderName string `json:"senderName,omitempty"`

	Text        string       `json:"text,omitempty"`
	Quote       string       `json:"quote,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`

	Turn     string `json:"turn,omitempty"`
	Approval string `json:"approval,omitempty"`
	Granted  *bool  `json:"granted,omitempty"`
}

// storedItem adds what is needed to answer an item.
type storedItem struct {
	InboxItem
	AccountID string           `json:"accountId"`
	To        turn.Destination `json:"to"`
}

// FollowInbox passes each item after an id ("" for all) to read, and waits for more, until ctx
// ends or read fails.
func (t *Tenant) FollowInbox(ctx context.Context, after string, read func(InboxItem) error) error {
	if err := t.CheckInboxID(after); err != nil {
		return err
	}
	ids := t.inboxIDs()
	number, _ := ids.open(after)
	return t.host.Store.Inbox.Follow(ctx, t.Name, number, func(number uint64, data []byte) error {
		var item InboxItem
		if err := json.Unmarshal(data, &item); err != nil {
			return err
		}
		item.ID = ids.seal(number)
		return read(item)
	})
}

// Download fetches an attachment of a message in the inbox, counting from 0.
func (t *Tenant) Download(ctx context.Context, itemID string, index int) (Attachment, []byte, error) {
	item, a, err := t.inboxMessage(ctx, itemID)
	if err != nil {
		return Attachment{}, nil, err
	}
	if index < 0 || index >= len(item.Attachments) {
		return Attachment{}, nil, Errorf(ErrNotFound, "the message has %d attachments", len(item.Attachments))
	}
	data, err := a.download(ctx, item.Attachments[index])
	return item.Attachments[index], data, err
}

func (t *Tenant) inboxMessage(ctx context.Context, id string) (item storedItem, _ *account, err error) {
	var data []byte
	if number, valid := t.inboxIDs().open(id); valid {
		data, err = t.host.Store.Inbox.Get(ctx, t.Name, number)
	}
	if data != nil {
		err = json.Unmarshal(data, &item)
	}
	if err != nil {
		return item, nil, err
	}
	if item.Type != "message" {
		return item, nil, Errorf(ErrNotFound, "the inbox has no message %q", id)
	}
	a, err := t.account(item.AccountID)
	return item, a, err
}

func (a *account) addToInbox(ctx context.Context, id string, to turn.Destination, item InboxItem) error {
	s := a.setup.Load()
	item.At, item.Channel, item.Account = time.Now(), s.Channel, s.Name
	item.Chat, item.Thread, item.Group = to.Chat, to.Thread, to.Group
	data, _ := json.Marshal(storedItem{item, a.id, to}) // cannot fail for plain data
	a.tenant.meter.wrote(len(data))
	return a.store().Inbox.Add(ctx, a.tenant.Name, id, data)
}

func (in *arrival) toInbox(ctx context.Context, post *abi.Post) error {
	m, err := in.conversation.recall(ctx)
	if err == nil && (!m.Seen || !bytes.Equal(m.Checkpoint, in.to.Checkpoint)) {
		err = in.conversation.remember(ctx, func(m *memory) { m.see(in.to) })
	}
	if err != nil {
		return err
	}
	return in.addToInbox(ctx, in.id, in.to, InboxItem{
		Type: "message", Sender: in.sender.ID, SenderName: in.event.GetSender().GetName(),
		Text: post.Text, Quote: post.Quote, Attachments: attachmentsOf(post),
	})
}

// news is an item for the inbox, with a name that is its own within the turn.
type news struct {
	name string
	item InboxItem
}

// report notes something that the program which pushes the turn must hear of, if one does.
// A resumed turn reports everything again, and the inbox drops what it has. The caller holds r.mu.
func (r *run) report(name string, item InboxItem) {
	if r.origin.Source == FromAPI {
		item.Turn = r.id
		r.news = append(r.news, news{name, item})
	}
}

// publish stores the turn's records, and then puts its news in the inbox. What fails here, the
// driver does again.
func (r *run) publish(ctx context.Context) error {
	r.mu.Lock()
	commit, pending := r.flush(), slices.Clone(r.news)
	r.mu.Unlock()
	if err := commit.Wait(ctx); err != nil {
		return err
	}
	for _, n := range pending {
		if err := r.account.addToInbox(ctx, r.id+"/"+n.name, r.origin.To, n.item); err != nil {
			return err
		}
		r.mu.Lock()
		r.news = slices.DeleteFunc(r.news, func(other news) bool { return other.name == n.name })
		r.mu.Unlock()
	}
	return nil
}
