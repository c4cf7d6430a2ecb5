package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
)

// acpClient is the connection to one process.
type acpClient struct {
	cfg       *config.Agent
	log       *slog.Logger
	process   *process
	conn      *acp.Connection
	workspace string

	ready        chan struct{} // closed once the next two are set
	capabilities acp.AgentCapabilities
	unusable     error

	mu        sync.Mutex
	sessions  []*acpSession // least recently used first
	prompts   map[acp.SessionId]*acpPrompt
	abandoned int   // sessions that the process still holds but that nobody will use
	suspect   bool  // it has been stuck
	retired   bool  // it takes no more prompts
	garbled   error // why its output could not be read
}

func startACP(cfg *config.Agent, log *slog.Logger) (*acpClient, error) {
	workspace, tidy, err := workspaceFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("no folder to work in; set dir: %w", err)
	}
	process, err := startProcess(cfg, tidy)
	if err != nil {
		tidy()
		return nil, err
	}
	log.Info("started the agent's process", "dir", workspace)
	c := &acpClient{
		cfg: cfg, log: log, process: process, workspace: workspace,
		ready: make(chan struct{}), prompts: map[acp.SessionId]*acpPrompt{},
	}
	fromAgent, toConn := io.Pipe()
	c.conn = acp.NewConnection(c.handle, process, fromAgent)
	c.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log messages' text
	go c.read(toConn)
	go func() {
		<-c.conn.Done()
		fromAgent.Close()
		process.stop()
	}()
	go c.initialize()
	return c, nil
}

// workspaceFor returns the folder that sessions work in. Agents read theirs without asking, so it
// is never by default the daemon's own, where the config may be. tidy removes only an empty one.
func workspaceFor(cfg *config.Agent) (dir string, tidy func(), err error) {
	if cfg.Dir != "" {
		dir, err = filepath.Abs(cfg.Dir)
		return dir, func() {}, err
	}
	dir, err = os.MkdirTemp("", "openclawd-agent-")
	return dir, func() { _ = os.Remove(dir) }, err
}

func (c *acpClient) initialize() {
	defer close(c.ready)
	ctx, dog := watch(context.Background(), c.cfg)
	defer dog.stop()
	resp, err := request[acp.InitializeResponse](ctx, c, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber,
	})
	if err == nil && resp.ProtocolVersion != acp.ProtocolVersionNumber {
		err = fmt.Errorf("it speaks ACP version %d, and openclawd speaks %d", resp.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	c.capabilities, c.unusable = resp.AgentCapabilities, causeOr(ctx, err)
	if err != nil {
		c.process.stop()
	}
}

// read hands session updates straight to their prompts, and all else to the connection. The
// connection would queue updates, and hang up on an agent that sends a thousand in one burst.
func (c *acpClient) read(conn io.WriteCloser) {
	defer conn.Close()
	defer c.process.stdout.Close()
	var unflushed *acpPrompt
	lines := eventReader{lines: bufio.NewReaderSize(c.process.stdout, 8*bufferSize)}
	for {
		line, err := lines.line()
		if err != nil && len(line) == 0 {
			c.stopReading(err)
			return
		}
		var prompt *acpPrompt
		switch message := gjson.Parse(view(line)); {
		case !gjson.ValidBytes(line) || !message.IsObject(): // a banner or a stray log line
		case message.Get("method").Str == acp.ClientMethodSessionUpdate:
			if prompt = c.prompt(message.Get("params")); prompt != nil {
				prompt.update(message.Get("params.update"))
			}
		case len(line) > maxRPC:
			c.stopReading(errRPCTooLarge)
			return
		default:
			_, _ = fmt.Fprintf(conn, "%s\n", line) // fails only once the process is being stopped
		}
		if prompt != unflushed {
			unflushed.flush()
		}
		if unflushed = prompt; !lines.hasLine() {
			unflushed.flush()
		}
	}
}

// maxRPC keeps below the length at which the connection hangs up without saying why.
const maxRPC = 8 << 20

var errRPCTooLarge = failf(sayFailed, "the agent sent a request or response of more than %d MiB", maxRPC>>20)

func (c *acpClient) stopReading(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !errors.Is(err, io.EOF) {
		c.garbled = err
	}
}

// prompt returns the running prompt that a message is about, or nil.
func (c *acpClient) prompt(params gjson.Result) *acpPrompt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.prompts[acp.SessionId(params.Get("sessionId").Str)]
}

// handle answers the agent's requests. It offers no files and no terminal.
func (c *acpClient) handle(ctx context.Context, method string, raw json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	params := gjson.ParseBytes(raw)
	if prompt := c.prompt(params); prompt != nil {
		if option := prompt.permit(ctx, params); option != "" {
			return object{"outcome": object{"outcome": "selected", "optionId": option}}, nil
		}
	}
	return object{"outcome": object{"outcome": "cancelled"}}, nil
}

type result[T any] struct {
	value T
	err   error
}

// begin sends a request from another goroutine, since writing blocks if the agent does not read.
func begin[T any](ctx context.Context, c *acpClient, method string, params any) <-chan result[T] {
	done := make(chan result[T], 1)
	go func() {
		value, err := acp.SendRequest[T](c.conn, ctx, method, params)
		done <- result[T]{value, c.explain(method, err)}
	}()
	return done
}

func request[T any](ctx context.Context, c *acpClient, method string, params any) (value T, err error) {
	select {
	case done := <-begin[T](ctx, c, method, params):
		return done.value, done.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// explain replaces the connection's account of a failure with one that names the cause.
func (c *acpClient) explain(method string, err error) error {
	failed, ok := errors.AsType[*acp.RequestError](err)
	if !ok {
		return err
	}
	if c.lost() {
		<-c.process.exited
		c.mu.Lock()
		defer c.mu.Unlock()
		return cmp.Or(c.garbled, c.process.err)
	}
	if failed.Code == acp.NewAuthRequired(nil).Code {
		return fmt.Errorf("the agent wants a login; log in with its own command as the daemon's user, or put its key in env: %s", failed.Message)
	}
	return fmt.Errorf("%s failed: %w", method, err)
}

// lost reports whether the connection has ended, or can no longer be written to.
func (c *acpClient) lost() bool {
	select {
	case <-c.conn.Done():
		return true
	default:
		return c.process.stopping()
	}
}

// newSession opens a session with the configured model.
func (c *acpClient) newSession(ctx context.Context) (acp.SessionId, error) {
	select {
	case <-c.ready:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if c.unusable != nil {
		return "", c.unusable
	}
	params := acp.NewSessionRequest{Cwd: c.workspace, McpServers: []acp.McpServer{}}
	session, err := request[acp.NewSessionResponse](ctx, c, acp.AgentMethodSessionNew, params)
	if err != nil || c.cfg.Model == "" {
		return session.SessionId, err
	}
	for _, option := range session.ConfigOptions {
		if choice := option.Select; choice != nil && choice.Category != nil && *choice.Category == acp.SessionConfigOptionCategoryModel {
			params := object{"sessionId": session.SessionId, "configId": choice.Id, "value": c.cfg.Model}
			if _, err := request[json.RawMessage](ctx, c, acp.AgentMethodSessionSetConfigOption, params); err != nil {
				return session.SessionId, fmt.Errorf("check model: %w", err)
			}
			return session.SessionId, nil
		}
	}
	return session.SessionId, errors.New("the agent offers no choice of model; remove model, and choose one in command or env")
}
