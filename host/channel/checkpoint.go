package channel

import (
	"bytes"
	"context"
	"fmt"
	"sync"
)

const checkpointName = "checkpoint"

// checkpoint is what the plugin remembers about the account. Every operation reads it, and only
// the listener changes and saves it.
type checkpoint struct {
	state State

	mu     sync.Mutex
	loaded bool
	value  []byte

	unsaved bool // the listener's own
}

func (c *checkpoint) get(ctx context.Context) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.loaded {
		value, err := c.state.Load(ctx, checkpointName)
		if err != nil {
			return nil, fmt.Errorf("loading the checkpoint: %w", err)
		}
		c.value, c.loaded = value, true
	}
	return c.value, nil
}

// set takes a new value. An empty one changes nothing.
func (c *checkpoint) set(value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(value) > 0 && !bytes.Equal(value, c.value) {
		c.value, c.unsaved = value, true
	}
}

func (c *checkpoint) save(ctx context.Context) error {
	value, err := c.get(ctx)
	if err == nil {
		err = c.state.Save(ctx, checkpointName, value)
	}
	c.unsaved = err != nil
	return err
}
