package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// NewTurn asks for a turn: in a chat, or in answer to a message of the inbox.
type NewTurn struct {
	Channel string `json:"channel,omitempty"`
	Account string `json:"account,omitempty" doc:"Needed if the channel has several accounts and no default one."`
	Chat    string `json:"chat,omitempty"`
	Thread  string `json:"thread,omitempty"`
	ReplyTo string `json:"replyTo,omitempty" doc:"The platform's id of a message to reply to."`

	InboundID string `json:"inboundId,omitempty" doc:"The id of a message in the inbox, in place of the fields above."`

	Events []Event `json:"events,omitempty" doc:"The turn's first events, or all of them."`
}

// Started names a new turn.
type Started struct {
	ID string `json:"id"`
}

func (n *NewTurn) check() error {
	place := n.Channel + n.Account + n.Chat + n.Thread + n.ReplyTo
	if n.InboundID != "" && place != "" || n.InboundID == "" && (n.Channel == "" || n.Chat == "") {
		return errors.New("give either channel and chat, or inboundId")
	}
	if strings.Contains(n.Channel, "/") {
		return errors.New("a channel's name has no slash: give the account in a field of its own")
	}
	for i, e := range n.Events {
		if e.Seq != 0 && e.Seq != i+1 {
			return fmt.Errorf("events[%d]: its seq must be %d, not %d", i, i+1, e.Seq)
		}
		if err := e.check(); err != nil {
			return fmt.Errorf("events[%d]: %w", i, err)
		}
	}
	return checkIDs(n.Channel, n.Account, n.Chat, n.Thread, n.ReplyTo, n.InboundID)
}

// leadsTo reports whether a turn goes where the request asks.
func (n *NewTurn) leadsTo(r host.Receipt) bool {
	sameAccount := n.Account == "" || n.Account == config.DefaultName || n.Account == r.Account
	return n.Channel == r.Channel && sameAccount && n.Chat == r.Chat && (n.Thread == "" || n.Thread == r.Thread)
}

type startRequest struct {
	Key  string `header:"Idempotency-Key" maxLength:"512" doc:"For 24 hours at least, a repeat returns the same turn and adds nothing."`
	Body NewTurn
}

type startResponse struct {
	Location string `header:"Location"`
	Body     Started
}

func startTurn(ctx context.Context, t *host.Tenant, in *startRequest) (*startResponse, error) {
	n := &in.Body
	if err := n.check(); err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	account := config.AccountID(n.Channel, n.Account)
	events := make([]turn.Event, len(n.Events))
	for i, e := range n.Events {
		events[i] = e.Event
	}
	id, err := t.Start(ctx, host.NewTurn{
		Account: account, Chat: n.Chat, Thread: n.Thread, ReplyTo: n.ReplyTo, InboxID: n.InboundID, Key: in.Key, Events: events,
	})
	if err != nil {
		return nil, err
	}
	// A key that was used for another chat would lose this reply without a word.
	if in.Key != "" && n.InboundID == "" {
		if receipt, err := t.Receipt(ctx, id); err == nil && !n.leadsTo(receipt) {
			return nil, problemf(http.StatusConflict, "the Idempotency-Key belongs to the turn %s, which goes elsewhere", id)
		}
	}
	return &startResponse{Location: "/v1/turns/" + id, Body: Started{id}}, nil
}

type byID struct {
	ID string `path:"id" maxLength:"64"`
}

func getTurn(ctx context.Context, t *host.Tenant, in *byID) (*result[host.Receipt], error) {
	receipt, err := t.Receipt(ctx, in.ID)
	return &result[host.Receipt]{receipt}, err
}

func stopTurn(ctx context.Context, t *host.Tenant, in *byID) (*result[host.Receipt], error) {
	if err := t.Stop(ctx, in.ID); err != nil {
		return nil, err
	}
	return getTurn(ctx, t, in)
}

func retryTurn(ctx context.Context, t *host.Tenant, in *byID) (*result[host.Receipt], error) {
	if err := t.Retry(ctx, in.ID); err != nil {
		return nil, err
	}
	return getTurn(ctx, t, in)
}

// Decision answers an approval.
type Decision struct {
	Granted bool `json:"granted"`
}

type decideRequest struct {
	ID       string `path:"id" maxLength:"64"`
	Approval string `path:"approval" maxLength:"512"`
	Body     Decision
}

func decideTurn(ctx context.Context, t *host.Tenant, in *decideRequest) (*none, error) {
	return nil, t.Decide(ctx, in.ID, in.Approval, in.Body.Granted)
}

// TurnList is the newest of a tenant's turns.
type TurnList struct {
	Turns []host.Receipt `json:"turns" nullable:"false"`
	Total int            `json:"total" doc:"How many there are, of which the limit may have left some out."`
}

type listRequest struct {
	States []host.State `query:"state" enum:"running,delivered,failed,stopped" uniqueItems:"true" default:"running,failed"`
	Limit  int          `query:"limit" minimum:"1" maximum:"10000" default:"100"`
}

func listTurns(ctx context.Context, t *host.Tenant, in *listRequest) (*result[TurnList], error) {
	all := []host.Receipt{}
	for _, state := range in.States {
		receipts, err := t.Turns(ctx, state)
		if err != nil {
			return nil, err
		}
		all = append(all, receipts...)
	}
	slices.SortFunc(all, func(a, b host.Receipt) int { return b.StartedAt.Compare(a.StartedAt) })
	return &result[TurnList]{TurnList{Turns: all[:min(len(all), in.Limit)], Total: len(all)}}, nil
}

// Pruning says which failed turns to forget.
type Pruning struct {
	Before time.Time `json:"before" doc:"Those that ended before this time."`
}

// Pruned counts the turns that were forgotten.
type Pruned struct {
	Pruned int `json:"pruned"`
}

func pruneTurns(ctx context.Context, t *host.Tenant, in *struct{ Body Pruning }) (*result[Pruned], error) {
	pruned, err := t.Prune(ctx, in.Body.Before)
	return &result[Pruned]{Pruned{pruned}}, err
}
