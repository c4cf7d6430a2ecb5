package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/openclawd/openclawd/host/api"
	"github.com/openclawd/openclawd/host/catalog"
	"github.com/openclawd/openclawd/host/daemon"
)

const (
	tokenVariable  = "OPENCLAWD_TOKEN"
	serviceState   = "/var/lib/openclawd" // of the Debian package's service
	requestTimeout = 30 * time.Second
	// outagePatience is how long a command that is under way waits for the daemon to come back.
	outagePatience = 2 * time.Minute
)

// daemonFlags are for the commands that talk to a running daemon.
type daemonFlags struct {
	stateFlag
	URL  string `env:"OPENCLAWD_URL" placeholder:"URL" help:"A daemon elsewhere, whose token is in $$OPENCLAWD_TOKEN."`
	JSON bool   `help:"Print JSON."`
}

// client calls the HTTP API.
type client struct {
	flags      daemonFlags
	env        *environment
	url, token string
}

// unreachable is a call that got no answer.
type unreachable struct{ error }

func (f daemonFlags) client(env *environment) *client { return &client{flags: f, env: env} }

// locate finds the daemon and a token for it. A token from this machine is never sent to --url.
func (c *client) locate() error {
	c.token = strings.TrimSpace(os.Getenv(tokenVariable))
	if c.flags.URL != "" {
		if parsed, err := url.Parse(c.flags.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return usageError{errors.New("--url must be like http://127.0.0.1:7878")}
		}
		if c.token == "" {
			return usageError{fmt.Errorf("--url needs the daemon's token in %s", tokenVariable)}
		}
		c.url = strings.TrimRight(c.flags.URL, "/")
		return nil
	}
	state, err := c.flags.stateDir()
	if err != nil {
		return err
	}
	contact, err := daemon.Find(state)
	if err != nil {
		return unreachable{fmt.Errorf("%w; %s", err, whereElse(state))}
	}
	if c.token == "" {
		c.token, err = c.localToken(state, contact)
	}
	c.url = contact.URL
	return err
}

// whereElse advises somebody whose state directory has no daemon.
func whereElse(state string) string {
	if _, err := os.Stat(serviceState); err == nil && state != serviceState {
		return "to reach the system's service, use sudo and --state " + serviceState
	}
	return "start `openclawd serve`, or give --state or --url"
}

// localToken is the api.token of the daemon's config, or else the one that it generated.
func (c *client) localToken(state string, contact daemon.Contact) (string, error) {
	file := contact.ConfigFile
	if c.env.ConfigFile != "" {
		file = c.env.ConfigFile
	}
	if file != "" {
		// A config that is being edited may not load, and the daemon serves on regardless.
		if loaded, err := catalog.Load(file, bundled{}, true); err == nil && loaded.Config.API.Token != "" {
			return loaded.Config.API.Token, nil
		}
	}
	return daemon.StoredToken(state)
}

// call sends body, if it is not nil, as JSON, and decodes the answer into result, if that is not.
func (c *client) call(ctx context.Context, method, path string, body, result any) error {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // cannot fail for plain data
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.send(ctx, method, path, encoded)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if result == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return unreachable{fmt.Errorf("the answer from %s cannot be read: %w", response.Request.URL.Host, err)}
	}
	return nil
}

// send returns the answer to a request that succeeded. A refusal is an *api.Problem.
func (c *client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	if c.url == "" {
		if err := c.locate(); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, unreachable{fmt.Errorf("the daemon at %s does not answer: %w", request.URL.Host, errors.Unwrap(err))}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, problemIn(response)
	}
	return response, nil
}

func problemIn(response *http.Response) *api.Problem {
	problem := &api.Problem{Detail: "the server answered " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(problem) // a proxy's error is not JSON
	if problem.Status = response.StatusCode; problem.Status == http.StatusUnauthorized {
		problem.Detail += "; put the daemon's api.token, or a tenant's token, in " + tokenVariable
	}
	return problem
}

// insist is call for a request that is safe to repeat. It outlasts a restart of the daemon.
func (c *client) insist(ctx context.Context, method, path string, body, result any) error {
	for giveUp := time.Now().Add(outagePatience); ; {
		err := c.call(ctx, method, path, body, result)
		if !passing(err) || time.Now().After(giveUp) {
			return err
		}
		c.url = "" // it may come back on another port
		if err := pause(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func passing(err error) bool {
	if problem, refused := errors.AsType[*api.Problem](err); refused {
		return problem.Status == http.StatusTooManyRequests || problem.Status >= http.StatusBadGateway
	}
	_, silent := errors.AsType[unreachable](err)
	return silent
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// report prints a value as JSON if that was asked for, and else the rows, in columns.
func (c *client) report(value any, rows ...[]string) error {
	if c.flags.JSON {
		return c.env.printJSON(value)
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Map(withoutControls, cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	err := table.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(c.env.stdout, strings.TrimRight(line, " \n"))
	}
	return err
}

// withoutControls keeps a stranger's name, or a platform's error, from steering the terminal.
func withoutControls(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return ' '
	}
	return r
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
