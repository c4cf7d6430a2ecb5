package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// awaitInterval is how often Await reads the state.
const awaitInterval = 5 * time.Millisecond

// Client drives a simulator through its control API.
type Client struct{ URL string }

// Profile returns the settings that reach the simulator, and what it can do.
func (c *Client) Profile(ctx context.Context) (profile Profile, err error) {
	err = c.call(ctx, "profile", nil, &profile)
	return profile, err
}

// State returns everything that has happened.
func (c *Client) State(ctx context.Context) (state State, err error) {
	err = c.call(ctx, "state", nil, &state)
	return state, err
}

// Await returns the first state that satisfies a condition. If the context ends before that, it
// returns the last state that it saw, with the error.
func (c *Client) Await(ctx context.Context, condition func(State) bool) (State, error) {
	var last State
	for {
		state, err := c.State(ctx)
		if err != nil {
			return last, err
		}
		if condition(state) {
			return state, nil
		}
		last = state
		await(ctx, time.After(awaitInterval))
	}
}

// Configure changes the simulator's options.
func (c *Client) Configure(ctx context.Context, options Options) error {
	return c.call(ctx, "options", options, nil)
}

// Open makes a chat or thread without writing in it.
func (c *Client) Open(ctx context.Context, where Where) (place Place, err error) {
	err = c.call(ctx, "open", where, &place)
	return place, err
}

// Write has a user write a message.
func (c *Client) Write(ctx context.Context, post Post) (message Message, err error) {
	err = c.call(ctx, "write", post, &message)
	return message, err
}

// Press has a user press a button.
func (c *Client) Press(ctx context.Context, press Press) error {
	return c.call(ctx, "press", press, nil)
}

// Stop has a user press the stop button.
func (c *Client) Stop(ctx context.Context, stop Stop) error { return c.call(ctx, "stop", stop, nil) }

// Redeliver has the platform deliver its last event again.
func (c *Client) Redeliver(ctx context.Context) error {
	return c.call(ctx, "redeliver", struct{}{}, nil)
}

// Inject has the platform commit a fault.
func (c *Client) Inject(ctx context.Context, fault Fault) error {
	return c.call(ctx, "fault", fault, nil)
}

// call posts in, or makes a GET if that is nil.
func (c *Client) call(ctx context.Context, route string, in, out any) error {
	method, body := http.MethodGet, []byte(nil)
	if in != nil {
		method, body = http.MethodPost, JSON(in)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/_sim/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotImplemented:
		return fmt.Errorf("simulator: %s %s: %w", route, body, ErrUnsupported)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("simulator: %s: %s", route, bytes.TrimSpace(answer))
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}
