package api

import (
	"context"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/config"
)

// Account is how one identity on one platform is doing.
type Account struct {
	ID      string `json:"id" doc:"The channel, or CHANNEL/ACCOUNT for a named account."`
	Channel string `json:"channel"`
	Account string `json:"account"`
	Node    string `json:"node,omitempty" doc:"In a cluster, the node that runs it."`
	Agent   string `json:"agent,omitempty" doc:"Without one, its messages go to the inbox."`

	Status     channel.Status `json:"status" enum:"connecting,connected,retrying,failed"`
	Since      time.Time      `json:"since"`
	Reason     string         `json:"reason,omitempty" doc:"Why it is retrying or has failed."`
	OpenTurns  int            `json:"openTurns"`
	WebhookURL string         `json:"webhookUrl,omitempty"`

	Plugin         string `json:"plugin"`
	Runtime        string `json:"runtime"`
	PluginRestarts int    `json:"pluginRestarts"`
}

// AccountList is a tenant's accounts.
type AccountList struct {
	Accounts []Account `json:"accounts" nullable:"false"`
}

func listAccounts(_ context.Context, t *host.Tenant, _ *none) (*result[AccountList], error) {
	accounts := []Account{}
	for _, s := range t.Accounts() {
		account := Account{
			ID: s.Config.ID(), Channel: s.Config.Channel, Account: s.Config.Name,
			Status: s.Health.Status, Since: s.Health.Since, Reason: s.Health.Reason, OpenTurns: s.OpenTurns, WebhookURL: s.WebhookURL,
			Plugin: s.Config.Plugin, Runtime: s.Plugin.Runtime, PluginRestarts: s.Plugin.Restarts,
		}
		if s.Config.Agent != nil {
			account.Agent = s.Config.Agent.Name
		}
		accounts = append(accounts, account)
	}
	return &result[AccountList]{AccountList{accounts}}, nil
}

// PairingList is the pending codes and approved senders of a tenant's accounts.
type PairingList struct {
	Pairings []host.Pairing `json:"pairings" nullable:"false"`
}

func listPairings(_ context.Context, t *host.Tenant, _ *none) (*result[PairingList], error) {
	return &result[PairingList]{PairingList{append([]host.Pairing{}, t.Pairings()...)}}, nil
}

// PairingCode is what the bot told a stranger.
type PairingCode struct {
	Code string `json:"code" maxLength:"64"`
}

func approvePairing(ctx context.Context, t *host.Tenant, in *struct{ Body PairingCode }) (*result[host.Pairing], error) {
	pairing, err := t.ApprovePairing(ctx, in.Body.Code)
	return &result[host.Pairing]{pairing}, err
}

type revokeRequest struct {
	Channel string `query:"channel" required:"true" maxLength:"512"`
	Account string `query:"account" maxLength:"512" doc:"Needed if the channel has several accounts and no default one."`
	Sender  string `query:"sender" required:"true" maxLength:"512"`
}

func revokePairing(ctx context.Context, t *host.Tenant, in *revokeRequest) (*none, error) {
	return nil, t.RevokePairing(ctx, config.AccountID(in.Channel, in.Account), in.Sender)
}
