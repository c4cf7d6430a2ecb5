// Package channel is one account's connection to its platform. It joins a plugin, which knows what
// to say, with package egress, which says it, and holds what must outlive a plugin's instances:
// the subscription and the checkpoint.
//
// [Channel.Do] carries an action out. [Channel.Listen] brings events in: a source (a poll, socket or
// stream) or the webhook gives data to the listener, which has the plugin read it and stores the events.
package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/egress"
	"github.com/openclawd/openclawd/host/media"
)

// Runner runs a plugin's operations. It makes their requests with call, one at a time and before Run
// returns, and holds their results to the ABI's limits. An error means that the instance failed.
type Runner interface {
	Run(ctx context.Context, op *abi.Operation, call func(context.Context, *abi.Request) *abi.Response) (*abi.Result, error)
}

type (
	// Config describes the account.
	Config = egress.Config
	// State keeps the account's checkpoint and daily counts across restarts.
	State = egress.State
)

// Account returns what the plugin is told about the account, which is no secret's value.
func Account(cfg Config) *abi.Account {
	mask := func(value string) string {
		if value == "" {
			return ""
		}
		return "set"
	}
	settings := cfg.Settings()
	for name, value := range settings {
		if cfg.Manifest.IsSecret(name) {
			settings[name] = mask(value)
		}
	}
	return &abi.Account{Settings: settings, WebhookUrl: mask(cfg.WebhookURL)}
}

// Channel is one account's connection. It is safe for concurrent use, with one Listen at a time.
type Channel struct {
	plugin     Runner
	manifest   *manifest.Manifest
	network    *egress.Client
	log        *slog.Logger
	checkpoint checkpoint
	health     *healthLog
	hooks      chan hookCall

	// What strangers and plugins can cause at will is logged only now and then.
	hookWarnings, denialWarnings rate.Sometimes
}

// New returns the account's channel. It does no I/O.
func New(cfg Config, plugin Runner) (*Channel, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	network, err := egress.New(cfg)
	if err != nil {
		return nil, err
	}
	return &Channel{
		plugin:         plugin,
		manifest:       cfg.Manifest,
		network:        network,
		log:            cfg.Log,
		checkpoint:     checkpoint{state: cfg.State},
		health:         newHealthLog(cfg.Log),
		hooks:          make(chan hookCall),
		hookWarnings:   rate.Sometimes{Interval: time.Minute},
		denialWarnings: rate.Sometimes{Interval: time.Minute},
	}, nil
}

// Payload is what an action's slots are filled with.
type Payload struct {
	Text, Plain string
	File        *media.File
}

// Do carries out an action. It returns what became of it, never nil, and how many of its requests
// left. If the instance fails, the outcome is unavailable when none had left, and otherwise unknown.
func (c *Channel) Do(ctx context.Context, action *abi.Action, payload Payload) (result *abi.Result, calls int) {
	scope := &egress.Scope{Text: payload.Text, Plain: payload.Plain}
	action, scope.Spans = takeSpans(c.manifest, action)
	if file := payload.File; file != nil {
		scope.File = &egress.File{Size: file.Size, Open: file.Open}
	}
	done := c.run(ctx, &abi.Operation{Kind: &abi.Operation_Action{Action: action}}, scope, "")
	switch {
	case done.Outcome == abi.Outcome_OUTCOME_UNAUTHORIZED:
		c.health.refuse(done.Detail)
	case done.ok() && done.calls > 0:
		c.health.accept()
	}
	return done.Result, done.calls
}

// Download fetches a received attachment of at most limit bytes.
func (c *Channel) Download(ctx context.Context, attachment *abi.Attachment, limit int64) ([]byte, error) {
	if limit <= 0 || attachment.GetFile().GetSize() > uint64(limit) {
		return nil, fmt.Errorf("the file is larger than %d bytes", limit)
	}
	scope := &egress.Scope{SaveLimit: limit}
	done := c.run(ctx, &abi.Operation{Kind: &abi.Operation_Download{Download: &abi.Download{Attachment: attachment}}}, scope, "")
	switch {
	case !done.ok():
		return nil, errors.New(done.Detail)
	case scope.Saved == nil:
		return nil, errors.New("the plugin saved no file")
	default:
		return scope.Saved, nil
	}
}

// Check tries the credentials without changing anything, and returns the plugin's word on the bot.
func (c *Channel) Check(ctx context.Context) (string, error) {
	done := c.run(ctx, checkOperation(), &egress.Scope{}, "")
	if !done.ok() {
		return "", errors.New(done.Detail)
	}
	return done.Detail, nil
}

func checkOperation() *abi.Operation {
	return &abi.Operation{Kind: &abi.Operation_Check{Check: &abi.Check{}}}
}

// Health says how the account is doing.
func (c *Channel) Health() Health { return c.health.get() }
