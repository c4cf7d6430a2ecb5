package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

type turnsCommand struct {
	List  turnsListCommand  `cmd:"" default:"withargs" help:"List turns, the newest first."`
	Show  turnsShowCommand  `cmd:"" help:"Show a turn's receipt."`
	Retry turnsRetryCommand `cmd:"" help:"Deliver what is missing of a failed turn, and wait for that."`
	Stop  turnsStopCommand  `cmd:"" help:"Stop a running turn. What it has shown stays."`
	Prune turnsPruneCommand `cmd:"" help:"Forget failed turns."`
}

type turnsListCommand struct {
	daemonFlags
	Only  []string `enum:"running,delivered,failed,stopped" default:"running,failed" help:"The states to list, from ${enum}."`
	Limit int      `default:"100" help:"The most to list."`
}

func (c *turnsListCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	query := url.Values{"state": {strings.Join(c.Only, ",")}, "limit": {strconv.Itoa(c.Limit)}}
	var list api.TurnList
	if err := daemon.call(ctx, http.MethodGet, "/v1/turns?"+query.Encode(), nil, &list); err != nil {
		return err
	}
	if list.Total == 0 {
		return daemon.report(list, []string{"No turn is " + strings.Join(c.Only, " or ") + "."})
	}
	rows := [][]string{{"ID", "STATE", "STARTED", "TO", "ERROR"}}
	for _, r := range list.Turns {
		rows = append(rows, []string{r.ID, string(r.State), localTime(r.StartedAt), destination(r), r.Error})
	}
	if more := list.Total - len(list.Turns); more > 0 {
		rows = append(rows, []string{fmt.Sprintf("And %d more: see --limit.", more)})
	}
	return daemon.report(list, rows...)
}

// oneTurn is what the commands about one turn take.
type oneTurn struct {
	daemonFlags
	ID string `arg:"" help:"The turn's id."`
}

func (c *oneTurn) Validate() error {
	if strings.Trim(c.ID, ".") == "" {
		return errors.New("give a turn's id")
	}
	return nil
}

type turnsShowCommand struct{ oneTurn }

func (c *turnsShowCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var receipt host.Receipt
	if err := daemon.call(ctx, http.MethodGet, turnPath(c.ID), nil, &receipt); err != nil {
		return err
	}
	return daemon.reportTurn(receipt)
}

type turnsRetryCommand struct{ oneTurn }

func (c *turnsRetryCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	if err := daemon.call(ctx, http.MethodPost, turnPath(c.ID)+"/retry", nil, nil); err != nil {
		return err
	}
	receipt, err := daemon.awaitEnd(ctx, c.ID)
	if err == nil {
		err = daemon.reportTurn(receipt)
	}
	if err == nil && receipt.State != host.Delivered {
		err = undelivered(receipt)
	}
	return err
}

type turnsStopCommand struct{ oneTurn }

// Run does not wait for the turn's end, which in a queue comes only after those before it.
func (c *turnsStopCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var receipt host.Receipt
	if err := daemon.call(ctx, http.MethodDelete, turnPath(c.ID), nil, &receipt); err != nil {
		return err
	}
	if receipt.State == host.Delivered || receipt.State == host.Failed {
		return daemon.report(receipt, []string{fmt.Sprintf("The turn had already ended, as %s.", receipt.State)})
	}
	return daemon.report(receipt, []string{"The turn is stopped."})
}

type turnsPruneCommand struct {
	daemonFlags
	OlderThan time.Duration `placeholder:"DURATION" help:"Only those that failed longer ago, such as 24h. Default: all."`
}

func (c *turnsPruneCommand) Run(ctx context.Context, env *environment) error {
	daemon := c.client(env)
	var result api.Pruned
	if err := daemon.call(ctx, http.MethodPost, "/v1/turns/prune", api.Pruning{Before: time.Now().Add(-c.OlderThan)}, &result); err != nil {
		return err
	}
	return daemon.report(result, []string{fmt.Sprintf("Failed turns forgotten: %d.", result.Pruned)})
}

func turnPath(id string) string { return "/v1/turns/" + url.PathEscape(id) }

// awaitEnd returns a turn's receipt once it is no longer running.
func (c *client) awaitEnd(ctx context.Context, id string) (host.Receipt, error) {
	for wait := 10 * time.Millisecond; ; wait = min(wait*3/2, time.Second) {
		var receipt host.Receipt
		if err := c.insist(ctx, http.MethodGet, turnPath(id), nil, &receipt); err != nil || receipt.State != host.Running {
			return receipt, err
		}
		if err := pause(ctx, wait); err != nil {
			return receipt, err
		}
	}
}

// undelivered says why the whole of a turn that has ended is not in its chat, if it is not.
func undelivered(r host.Receipt) error {
	switch {
	case r.State == host.Failed:
		return fmt.Errorf("not delivered: %s; `openclawd turns retry %s` tries again", strings.Map(withoutControls, r.Error), r.ID)
	case r.State == host.Stopped:
		return fmt.Errorf("the turn %s was stopped", r.ID)
	case r.Ending == turn.Error:
		return fmt.Errorf("the turn %s was cut short, and the chat says why", r.ID)
	default:
		return nil
	}
}

func destination(r host.Receipt) string {
	return (&config.Account{Channel: r.Channel, Name: r.Account}).ID() + ":" + r.Chat
}

func (c *client) reportTurn(r host.Receipt) error {
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	add("id", r.ID)
	add("state", string(r.State))
	add("error", r.Error)
	add("to", destination(r))
	add("thread", r.Thread)
	add("source", string(r.Source))
	add("events", strconv.Itoa(r.Events))
	add("ending", string(r.Ending))
	add("approvals", strings.Join(r.Approvals, ", "))
	add("messages", strings.Join(r.MessageIDs, ", "))
	if r.DuplicatePossible {
		add("duplicate", "possible")
	}
	add("started", localTime(r.StartedAt))
	if !r.EndedAt.IsZero() {
		add("ended", localTime(r.EndedAt))
	}
	return c.report(r, rows...)
}
