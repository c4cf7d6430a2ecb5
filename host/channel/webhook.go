package channel

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// hookWait is how long a webhook call waits for its turn.
const hookWait = 10 * time.Second

// hookCall is a proven webhook call on its way to the listener.
type hookCall struct {
	receive *abi.Receive
	answer  chan hookAnswer
}

type hookAnswer struct {
	reply []byte
	err   error
}

// ServeHTTP is the account's webhook. A call is answered with success only once Listen has stored
// its events.
func (c *Channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := c.network.ServeHook(w, r, func(data []byte) ([]byte, error) {
		contentType := c.tidy(r.Header.Get("Content-Type"))
		call := hookCall{&abi.Receive{Data: data, Webhook: true, ContentType: contentType}, make(chan hookAnswer, 1)}
		ctx, cancel := context.WithTimeout(r.Context(), hookWait)
		defer cancel()
		select {
		case c.hooks <- call:
			answer := <-call.answer
			return answer.reply, answer.err
		case <-ctx.Done():
			return nil, errors.New("the channel is busy or not listening")
		}
	})
	if err != nil {
		c.hookWarnings.Do(func() { c.log.Warn("a webhook call was refused", "reason", c.tidy(err.Error())) })
	}
}

// receiveHook leaves trying again to the platform, and accepts what that would not help.
func (l *listener) receiveHook(ctx context.Context, data *abi.Receive) hookAnswer {
	done, deadly := l.receive(ctx, data, false)
	switch {
	case !deadly && (done.passing() || done.Outcome == abi.Outcome_OUTCOME_UNAUTHORIZED):
		return hookAnswer{err: errors.New(done.Detail)}
	case !done.ok():
		l.skip(done, data.Data)
		return hookAnswer{}
	}
	if err := l.store(ctx, done.Listening); err != nil {
		return hookAnswer{err: err}
	}
	l.follow(ctx, l.current, done.Listening)
	return hookAnswer{reply: done.Listening.GetWebhookReply()}
}
