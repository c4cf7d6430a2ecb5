package host

import (
	"context"
	"fmt"
	"time"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/inbound"
	"github.com/openclawd/openclawd/host/markdown"
)

// Pairing is a sender's request for access to an account, or their approval.
type Pairing struct {
	Channel string `json:"channel"`
	Account string `json:"account"`
	inbound.Pairing
}

// AccountID names its account as the command line does.
func (p Pairing) AccountID() string { return config.AccountID(p.Channel, p.Account) }

func (a *account) pairing(p inbound.Pairing) Pairing {
	s := a.setup.Load()
	return Pairing{s.Channel, s.Name, p}
}

// Pairings lists the pending codes and the approved senders of every account.
func (t *Tenant) Pairings() []Pairing {
	var all []Pairing
	for _, a := range t.allAccounts() {
		a.pairingMu.Lock()
		for _, p := range a.pairings.Current(time.Now()) {
			all = append(all, a.pairing(p))
		}
		a.pairingMu.Unlock()
	}
	return all
}

// ApprovePairing lets the sender of a code talk to the account that gave it.
func (t *Tenant) ApprovePairing(ctx context.Context, code string) (Pairing, error) {
	for _, a := range t.allAccounts() {
		var approved *inbound.Pairing
		err := a.changePairings(ctx, func(ps inbound.Pairings) (inbound.Pairings, bool) {
			ps, approved = ps.Approve(code, time.Now())
			return ps, approved != nil
		})
		if approved != nil {
			return a.pairing(*approved), err
		}
	}
	return Pairing{}, Errorf(ErrNotFound, "no pairing code %q is pending; a code lasts %v", code, inbound.CodeLifetime)
}

// RevokePairing takes away a sender's access to an account, or their pending code.
func (t *Tenant) RevokePairing(ctx context.Context, accountID, sender string) error {
	a, err := t.account(accountID)
	if err != nil {
		return err
	}
	var found bool
	err = a.changePairings(ctx, func(ps inbound.Pairings) (inbound.Pairings, bool) {
		ps, found = ps.Revoke(sender)
		return ps, found
	})
	if !found {
		return Errorf(ErrNotFound, "%q is not paired with %s", sender, a.id)
	}
	return err
}

func (a *account) paired(sender string) bool {
	a.pairingMu.Lock()
	defer a.pairingMu.Unlock()
	return a.pairings.Approved(sender)
}

// changePairings stores a change before it takes effect.
func (a *account) changePairings(ctx context.Context, change func(inbound.Pairings) (inbound.Pairings, bool)) error {
	a.pairingMu.Lock()
	defer a.pairingMu.Unlock()
	next, changed := change(a.pairings)
	if !changed {
		return nil
	}
	if err := a.store().State.PutJSON(ctx, a.key("pairings"), next); err != nil {
		return err
	}
	a.pairings = next
	return nil
}

func (in *arrival) offerPairing(ctx context.Context) error {
	var code string
	err := in.changePairings(ctx, func(ps inbound.Pairings) (inbound.Pairings, bool) {
		ps, code = ps.Request(in.sender.ID, markdown.Truncate(in.event.GetSender().GetName(), 64), time.Now())
		return ps, code != ""
	})
	if err != nil || code == "" {
		return err
	}
	in.log.Info("a stranger asks for access: see `openclawd pairing list`", "sender", in.sender.ID)
	return in.say(ctx, fmt.Sprintf("I only talk to people whom my operator has approved. Your code is `%s`, and it lasts an hour. "+
		"The operator approves it with:\n\n```\nopenclawd pairing approve %[1]s\n```", code))
}
