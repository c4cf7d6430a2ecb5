package host

import (
	"context"
	"slices"

	"github.com/openclawd/openclawd/host/internal/clip"
	"github.com/openclawd/openclawd/host/turn"
)

// maxHistoryBytes bounds the text that one conversation remembers.
const maxHistoryBytes = 128 << 10

// memory is what is stored of a conversation between turns.
type memory struct {
	// Session counts the times that the conversation began anew.
	Session int        `json:"session,omitempty"`
	History []exchange `json:"history,omitempty"`
	// Last is the latest question, answered or not.
	Last *question `json:"last,omitempty"`

	Mode      turn.Mode      `json:"mode,omitempty"`
	Reasoning turn.Reasoning `json:"reasoning,omitempty"`

	// Seen says that someone has written here, so that Group and Checkpoint are known.
	Seen       bool   `json:"seen,omitempty"`
	Group      bool   `json:"group,omitempty"`
	Checkpoint []byte `json:"checkpoint,omitempty"`
}

type exchange struct {
	Turn     string `json:"turn"`
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// recall returns what is stored of the conversation.
func (c *conversation) recall(ctx context.Context) (memory, error) {
	c.memoryMu.Lock()
	defer c.memoryMu.Unlock()
	return c.recallLocked(ctx)
}

func (c *conversation) recallLocked(ctx context.Context) (memory, error) {
	if c.memory == nil {
		var stored memory
		if _, err := c.account.store().Conversations.GetJSON(ctx, c.key(), &stored); err != nil {
			return stored, err
		}
		c.memory = &stored
	}
	return *c.memory, nil
}

// remember changes what is stored of the conversation.
func (c *conversation) remember(ctx context.Context, change func(*memory)) error {
	c.memoryMu.Lock()
	defer c.memoryMu.Unlock()
	m, err := c.recallLocked(ctx)
	if err != nil {
		return err
	}
	change(&m)
	if err := c.account.store().Conversations.PutJSON(ctx, c.key(), m); err != nil {
		return err
	}
	c.memory = &m
	return nil
}

// settings are those of a turn that starts now.
func (m memory) settings(s *setup, chat string) turn.Settings {
	settings := s.Settings(chat, m.Mode)
	if m.Reasoning != "" {
		settings.Reasoning = m.Reasoning
	}
	return settings
}

// see notes how to reach the conversation.
func (m *memory) see(to turn.Destination) {
	m.Seen, m.Group, m.Checkpoint = true, to.Group, to.Checkpoint
}

// add appends an exchange, and keeps the newest that fit both bounds.
func (m *memory) add(e exchange, maxExchanges int) {
	e.Question, e.Answer = clip.Bytes(e.Question, maxHistoryBytes/4), clip.Bytes(e.Answer, maxHistoryBytes/2)
	history := append(m.without(e.Turn), e)
	size, keep := 0, 0
	for _, older := range slices.Backward(history) {
		if size += len(older.Question) + len(older.Answer); size > maxHistoryBytes || keep == maxExchanges {
			break
		}
		keep++
	}
	m.History = history[len(history)-keep:]
}

// without returns the history but for one turn's exchange.
func (m *memory) without(turnID string) []exchange {
	return slices.DeleteFunc(slices.Clone(m.History), func(e exchange) bool { return e.Turn == turnID })
}
