package host

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/store"
)

// Placement is the key by which a cluster places an account. It is the account's webhook id, so a
// call to a webhook names its own way.
func (t *Tenant) Placement(account string) string {
	return hex.EncodeToString(t.host.derive(store.Key{t.Name, account, "webhook"})[:16])
}

// elsewhere is the error for an account that the config has and this node does not run.
func elsewhere(account string) error {
	return Errorf(ErrUnavailable, "the account %s is moving between the cluster's nodes: try again", account)
}

// AccountID finds an account of the config. A channel's name will do if the channel has just one.
func (t *Tenant) AccountID(name string) (string, error) {
	var all, inChannel []string
	for _, a := range t.Config().Accounts {
		if a.ID() == name {
			return name, nil
		}
		if all = append(all, a.ID()); a.Channel == name {
			inChannel = append(inChannel, a.ID())
		}
	}
	if len(inChannel) != 1 {
		slices.Sort(all)
		return "", Errorf(ErrNotFound, "%q names no single account; the accounts are %q", name, all)
	}
	return inChannel[0], nil
}

// house notes which account a turn is of, so that any node can find it.
func (a *account) house(ctx context.Context, turn string) error {
	if a.tenant.host.Cluster == nil {
		return nil
	}
	home, err := a.store().Receipts.Ensure(ctx, store.HomeKey(a.tenant.Name, turn), []byte(a.id))
	if err == nil && string(home) != a.id {
		return Errorf(ErrConflict, "the Idempotency-Key belongs to the turn %s, which goes elsewhere", turn)
	}
	return err
}

// TurnAccount returns the id of a turn's account, on whichever node of a cluster that is.
func (t *Tenant) TurnAccount(ctx context.Context, turn string) (string, error) {
	if r := t.run(turn); r != nil {
		return r.account.id, nil
	}
	if home, err := t.host.Store.Receipts.Get(ctx, store.HomeKey(t.Name, turn)); home != nil || err != nil {
		return string(home), err
	}
	receipt, err := t.Receipt(ctx, turn)
	return config.AccountID(receipt.Channel, receipt.Account), err
}

// movedAway is an error if a turn that this node knows nothing of may be open on another.
func (t *Tenant) movedAway(ctx context.Context, turn string) error {
	if t.host.Cluster == nil {
		return nil
	}
	home, err := t.host.Store.Receipts.Get(ctx, store.HomeKey(t.Name, turn))
	if home == nil {
		return err
	}
	if _, err := t.account(string(home)); errors.Is(err, ErrUnavailable) || t.run(turn) != nil {
		return elsewhere(string(home))
	}
	return nil
}

// InboxAccount returns the id of the account that received a message of the inbox.
func (t *Tenant) InboxAccount(ctx context.Context, id string) (string, error) {
	item, _, err := t.inboxMessage(ctx, id)
	if item.AccountID != "" {
		return item.AccountID, nil
	}
	return "", err
}
