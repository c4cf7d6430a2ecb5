package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// child is an agent that speaks the Agent Client Protocol on its standard input and output.
// One process serves every conversation. It is started when first needed, and again after it ends.
type child struct {
	reporter
	cfg *config.Agent
	log *slog.Logger

	mu      sync.Mutex
	current *acpClient
	closed  bool
}

func newChild(cfg *config.Agent, opts Options) (Agent, error) {
	switch {
	case opts.Guard != nil:
		return nil, fmt.Errorf("agent %s: acp runs a command, which this tenant may not do", cfg.Name)
	case len(cfg.Command) == 0:
		return nil, fmt.Errorf("agent %s: acp needs a command", cfg.Name)
	}
	return &child{reporter: newReporter(cfg), cfg: cfg, log: opts.Logger}, nil
}

func (c *child) Reply(ctx context.Context, req Request, emit func([]turn.Event)) error {
	watched, dog := watch(ctx, c.cfg)
	defer dog.stop()
	prompt := &acpPrompt{ctx: watched, req: req, dog: dog, out: &batch{emit: emit}, calls: map[string]*acpCall{}}
	defer prompt.close()
	return c.report(ctx, causeOr(watched, c.reply(watched, prompt)))
}

func (c *child) reply(ctx context.Context, prompt *acpPrompt) error {
	for {
		client, err := c.client()
		if err != nil {
			return err
		}
		if err := client.reply(ctx, prompt); !errors.Is(err, errRetired) {
			return err
		}
	}
}

// Check opens a session in a process of its own, since that is when an agent asks for a login.
func (c *child) Check(ctx context.Context) error {
	watched, dog := watch(ctx, c.cfg)
	defer dog.stop()
	client, err := startACP(c.cfg, c.log)
	if err == nil {
		defer client.process.stopAndWait()
		_, err = client.newSession(watched)
	}
	return c.report(ctx, causeOr(watched, err))
}

func (c *child) client() (*acpClient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the agent has been closed")
	}
	if c.current == nil || c.current.process.stopping() {
		client, err := startACP(c.cfg, c.log)
		if err != nil {
			return nil, err
		}
		c.current = client
	}
	return c.current, nil
}

func (c *child) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.current != nil {
		c.current.process.stopAndWait()
	}
	return nil
}
