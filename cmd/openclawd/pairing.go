package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/api"
)

const pairingsPath = "/v1/pairings"

type pairingCommand struct {
	List    pairingListCommand    `cmd:"" default:"withargs" help:"List pending codes and approved senders."`
	Approve pairingApproveCommand `cmd:"" help:"Let the sender of a code talk to the bot."`
	Revoke  pairingRevokeCommand  `cmd:"" help:"Take away a sender's access, or their pending code."`
}

type pairingListCommand struct{ daemonFlags }

func (c *pairingListCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var list api.PairingList
	if err := daemon.call(ctx, http.MethodGet, pairingsPath, nil, &list); err != nil {
		return err
	}
	if len(list.Pairings) == 0 {
		return daemon.report(list, []string{"Nobody is paired, and no code is pending."})
	}
	rows := [][]string{{"ACCOUNT", "SENDER", "CODE", "SINCE", "NAME"}}
	for _, p := range list.Pairings {
		rows = append(rows, []string{p.AccountID(), p.Sender, cmp.Or(p.Code, "approved"), localTime(p.At), p.Name})
	}
	return daemon.report(list, rows...)
}

type pairingApproveCommand struct {
	daemonFlags
	Code string `arg:"" help:"The code that the bot gave them."`
}

func (c *pairingApproveCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var p host.Pairing
	if err := daemon.call(ctx, http.MethodPost, pairingsPath, api.PairingCode{Code: strings.TrimSpace(c.Code)}, &p); err != nil {
		return err
	}
	return daemon.report(p, []string{fmt.Sprintf("%s can now talk to %s.", p.Sender, p.AccountID())})
}

type pairingRevokeCommand struct {
	daemonFlags
	Account string `arg:"" name:"channel" help:"The channel, or CHANNEL/ACCOUNT."`
	Sender  string `arg:"" help:"The sender's id, as the list shows it."`
}

func (c *pairingRevokeCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	channel, account, _ := strings.Cut(c.Account, "/")
	query := url.Values{"channel": {channel}, "account": {account}, "sender": {c.Sender}}
	if err := daemon.call(ctx, http.MethodDelete, pairingsPath+"?"+query.Encode(), nil, nil); err != nil {
		return err
	}
	revoked := map[string]string{"sender": c.Sender}
	return daemon.report(revoked, []string{fmt.Sprintf("%s is no longer paired with %s.", c.Sender, c.Account)})
}
