//go:build unix

package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

// serveACP is an agent that does what the last block of each prompt says.
func serveACP() {
	fmt.Println("Welcome! This line is not JSON.")
	a := &scriptedAgent{waiting: map[string]chan gjson.Result{}}
	lines := bufio.NewScanner(os.Stdin)
	for sessions := 0; lines.Scan(); {
		message := gjson.Parse(lines.Text())
		switch message.Get("method").Str {
		case "initialize":
			a.answer(message, `{"protocolVersion":1,"agentCapabilities":{"promptCapabilities":{"image":true}}}`)
		case "session/new":
			if sessions++; os.Getenv("LOGGED_OUT") != "" {
				a.write(`"id":%s,"error":{"code":-32000,"message":"Authentication required"}`, message.Get("id").Raw)
				continue
			}
			a.dir.Store(message.Get("params.cwd").Str)
			a.answer(message, fmt.Sprintf(`{"sessionId":"s%d","configOptions":[`+
				`{"id":"brain","name":"Model","category":"model","type":"select","currentValue":"small","options":[]}]}`, sessions))
		case "session/set_config_option":
			a.model = message.Get("params.configId").Str + "=" + message.Get("params.value").Str
			a.answer(message, `{"configOptions":[]}`)
		case "session/prompt":
			inbox := make(chan gjson.Result, 2)
			a.waiting[message.Get("params.sessionId").Str] = inbox
			go func() { a.answer(message, fmt.Sprintf(`{"stopReason":%q}`, a.prompt(message.Get("params"), inbox))) }()
		case "session/cancel":
			a.waiting[message.Get("params.sessionId").Str] <- message
		case "":
			a.waiting[message.Get("id").Str] <- message
		}
	}
}

type scriptedAgent struct {
	model   string
	dir     atomic.Value
	waiting map[string]chan gjson.Result // by session
}

func (*scriptedAgent) write(format string, args ...any) {
	fmt.Printf(`{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func (a *scriptedAgent) answer(request gjson.Result, result string) {
	a.write(`"id":%s,"result":%s`, request.Get("id").Raw, result)
}

func (a *scriptedAgent) prompt(params gjson.Result, inbox <-chan gjson.Result) (stopReason string) {
	session := params.Get("sessionId").Str
	update := func(fields string) {
		a.write(`"method":"session/update","params":{"sessionId":%q,"update":{"sessionUpdate":%s}}`, session, fields)
	}
	say := func(text ...any) {
		quoted, _ := json.Marshal(strings.TrimSpace(fmt.Sprintln(text...)))
		update(`"agent_message_chunk","content":{"type":"text","text":` + string(quoted) + `}`)
	}
	switch order := params.Get("prompt|@reverse|0.text").Str; order {
	case "work":
		update(`"agent_thought_chunk","content":{"type":"text","text":"Hm"}`)
		update(`"tool_call","toolCallId":"c1","title":"ls -l","kind":"execute"`)
		update(`"tool_call_update","toolCallId":"c1","content":[{"type":"content","content":{"type":"text","text":"$ ls -l"}}]`)
		update(`"tool_call_update","toolCallId":"c1","status":"failed"`)
		update(`"tool_call","toolCallId":"c2","title":"Read a.txt","kind":"read"`)
		update(`"tool_call_update","toolCallId":"c2","content":[{"type":"content","content":{"type":"text","text":"Half way"}}]`)
		update(`"agent_message_chunk","messageId":"m1","content":{"type":"text","text":"One"}`)
		update(`"agent_message_chunk","messageId":"m2","content":{"type":"image","mimeType":"image/png","data":"AA=="}`)
	case "delete":
		update(`"tool_call","toolCallId":"c1","title":"rm","kind":"delete","rawInput":{"path":"a"}`)
		a.write(`"id":%q,"method":"session/request_permission","params":{"sessionId":%[1]q,"toolCall":{"toolCallId":"c1"},"options":[`+
			`{"optionId":"always","kind":"allow_always"},{"optionId":"once","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}`, session)
		if outcome := (<-inbox).Get("result.outcome.optionId"); outcome.Exists() {
			say(outcome.Str)
		} else {
			<-inbox // both the cancellation and the answer
		}
	case "read a file":
		a.write(`"id":%q,"method":"fs/read_text_file","params":{"sessionId":%[1]q,"path":"a.txt"}`, session)
		say((<-inbox).Get("error.code").Raw)
	case "burst":
		for range 5000 {
			say("x")
		}
	case "wait":
		say("waiting")
		<-inbox
		say("late")
		return "cancelled"
	case "ignore cancellation":
		say(os.Getpid())
		time.Sleep(time.Hour)
	case "crash":
		say("Half")
		fmt.Fprintln(os.Stderr, "out of memory, key", os.Getenv("AGENT_KEY"))
		os.Exit(3)
	case "spawn":
		tool := exec.Command("sh", "-c", `trap '' TERM; exec sleep 600 >"$FIFO"`)
		say(tool.Start())
	case "where":
		say(a.dir.Load())
	case "pid":
		say(os.Getpid())
	case "settings":
		say(os.Getenv("DAEMON_TOKEN"), os.Getenv("AGENT_KEY"), a.model)
	case "max_tokens", "refusal", "max_turn_requests":
		return order
	default:
		say(session, params.Get("prompt.#.text").Raw, params.Get("prompt.#.mimeType").Raw)
	}
	return "end_turn"
}

func openACP(t *testing.T, cfg config.Agent, env ...string) Agent {
	cfg.Protocol, cfg.Command = "acp", os.Args[:1]
	cfg.Env = map[string]string{"AGENT_TEST_ROLE": "acp", "AGENT_KEY": "the-agents-key"}
	for i := 0; i < len(env); i += 2 {
		cfg.Env[env[i]] = env[i+1]
	}
	return open(t, cfg)
}

const (
	newSession = "status preparing_workspace\n" + oldSession
	oldSession = "status starting_model"
)

func TestACPUpdatesBecomeEvents(t *testing.T) {
	wantReply(t, openACP(t, config.Agent{}), Request{Text: "work"}, newSession,
		"reasoning_delta Hm", "tool_start c1 execute $ ls -l", "tool_end c1 failed", "tool_start c2 read Read a.txt",
		"tool_progress c2 Half way", "text_delta One", "message_end", "media data:image/png;base64,AA==")
}

func TestACPKeepsASessionForEachConversation(t *testing.T) {
	agent := openACP(t, config.Agent{SystemPrompt: "Be brief"})
	history := []Exchange{{"Q", "A"}}
	got, _ := ask(t, agent, Request{Session: "a", Text: "one", History: history})
	if !strings.Contains(got, `s1 ["Be brief\n\nThe conversation so far:\n\nUser:\n`) {
		t.Error(got)
	}
	wantReply(t, agent, Request{Session: "b", Text: "two"}, newSession, `text_delta s2 ["Be brief\n\n","two"] []`)
	wantReply(t, agent, Request{Session: "a", Text: "three", History: history, Files: []File{png}},
		oldSession, `text_delta s1 ["three"] ["image/png"]`)
}

func TestACPSessionsAreBounded(t *testing.T) {
	agent := openACP(t, config.Agent{})
	pid := func(session any) (reply, pid string) {
		got, err := ask(t, agent, Request{Session: fmt.Sprint(session), Text: "pid"})
		wantEqual(t, err, nil)
		reply, pid, _ = strings.Cut(got, "\ntext_delta ")
		return reply, pid
	}
	_, first := pid("dear")
	for i := range 2*maxSessions - 1 {
		pid(i)
		if reply, now := pid("dear"); now == first {
			wantEqual(t, reply, oldSession)
		} else {
			wantEqual(t, i, 2*maxSessions-2)
			return
		}
	}
	t.Error("a process that cannot close sessions was never replaced")
}

func TestACPConversationsRunAtOnceAndSurviveBursts(t *testing.T) {
	agent := openACP(t, config.Agent{})
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			wantReply(t, agent, Request{Session: fmt.Sprint(i), Text: "burst"}, newSession, "text_delta "+strings.Repeat("x", 5000))
		})
	}
	group.Wait()
}

func TestACPPermissionsAreApprovals(t *testing.T) {
	agent := openACP(t, config.Agent{})
	const start = "tool_start c1 delete rm"
	wantReply(t, agent, Request{Text: "delete", Approve: answering(true)}, newSession, start, askedToDelete, "text_delta once")
	wantReply(t, agent, Request{Text: "delete", Approve: answering(false)}, oldSession, start, askedToDelete, "text_delta no")
	wantReply(t, agent, Request{Text: "delete"}, oldSession, start, "text_delta no")

	ctx, cancel := context.WithCancel(t.Context())
	stops := func(ctx context.Context, _ string) (bool, error) {
		cancel()
		<-ctx.Done()
		return false, ctx.Err()
	}
	wantEqual(t, agent.Reply(ctx, Request{Text: "delete", Approve: stops}, func([]turn.Event) {}), context.Canceled)
	wantReply(t, agent, Request{Text: "read a file"}, oldSession, "text_delta -32601")
}

// cancelled asks, and cancels at the first text, which it returns.
func cancelled(t *testing.T, agent Agent, text string) (first string) {
	ctx, cancel := context.WithCancel(t.Context())
	err := agent.Reply(ctx, Request{Text: text}, func(events []turn.Event) {
		if events[0].Type == turn.TextDelta && first == "" {
			first = events[0].Text
			cancel()
		}
	})
	wantEqual(t, err, context.Canceled)
	return first
}

func TestACPKeepsACancelledPromptOutOfTheNext(t *testing.T) {
	agent := openACP(t, config.Agent{})
	cancelled(t, agent, "wait")
	wantReply(t, agent, Request{Text: "next"}, oldSession, `text_delta s1 ["next"] []`)
}

func TestACPReplacesAProcessThatIgnoresCancellation(t *testing.T) {
	t.Parallel()
	agent := openACP(t, config.Agent{})
	stuck := cancelled(t, agent, "ignore cancellation")
	got, err := ask(t, agent, Request{Text: "pid"})
	if err != nil || strings.HasSuffix(got, " "+stuck) {
		t.Errorf("got %s, %v after %s was stuck", got, err, stuck)
	}
}

func TestACPStartsAgainAfterACrash(t *testing.T) {
	agent := openACP(t, config.Agent{})
	got, err := ask(t, agent, Request{Text: "crash"})
	wantEqual(t, got, newSession+"\ntext_delta Half")
	wantFailure(t, err, sayBrokeOff, "(exit status 3); check command and env. Its last words: out of memory, key [redacted]")
	wantReply(t, agent, Request{Text: "next"}, newSession, `text_delta s1 ["next"] []`)
}

func TestACPUnfinishedAnswersAreErrors(t *testing.T) {
	agent := openACP(t, config.Agent{})
	for reason, public := range map[string]string{"max_tokens": sayTooLong, "refusal": sayFiltered, "max_turn_requests": sayBrokeOff} {
		_, err := ask(t, agent, Request{Text: reason})
		wantFailure(t, err, public, "")
	}
	_, err := ask(t, openACP(t, config.Agent{IdleTimeout: 50 * time.Millisecond}), Request{Text: "wait"})
	wantFailure(t, err, sayTooSlow, "idleTimeout")
}

func TestACPGetsItsSettingsButNotTheDaemonsEnvironment(t *testing.T) {
	t.Setenv("DAEMON_TOKEN", "secret")
	wantReply(t, openACP(t, config.Agent{Model: "large"}), Request{Text: "settings"}, newSession, "text_delta the-agents-key brain=large")
}

func TestACPWorksInItsDirOrInAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	wantReply(t, openACP(t, config.Agent{Dir: dir}), Request{Text: "where"}, newSession, "text_delta "+dir)

	t.Setenv("TMPDIR", dir)
	agent := openACP(t, config.Agent{})
	if got, _ := ask(t, agent, Request{Text: "where"}); !strings.Contains(got, dir+"/openclawd-agent-") {
		t.Error(got)
	}
	wantEqual(t, agent.Close(), nil)
	left, _ := os.ReadDir(dir)
	wantEqual(t, len(left), 0)
}

func TestClosingACPEndsItsTools(t *testing.T) {
	fifo := t.TempDir() + "/alive"
	wantEqual(t, syscall.Mkfifo(fifo, 0o600), nil)
	agent := openACP(t, config.Agent{}, "FIFO", fifo)
	wantReply(t, agent, Request{Text: "spawn"}, newSession, "text_delta <nil>")
	alive, err := os.Open(fifo)
	wantEqual(t, err, nil)
	defer alive.Close()
	wantEqual(t, agent.Close(), nil)
	_, err = io.ReadAll(alive) // ends when the tool does
	wantEqual(t, err, nil)
}

func TestCheckingACPFindsWhatIsWrong(t *testing.T) {
	wantEqual(t, openACP(t, config.Agent{}).Check(t.Context()), nil)
	wantFailure(t, openACP(t, config.Agent{}, "LOGGED_OUT", "1").Check(t.Context()), sayFailed, "wants a login")
	missing := open(t, config.Agent{Protocol: "acp", Command: []string{t.TempDir() + "/missing"}})
	wantFailure(t, missing.Check(t.Context()), sayUnreachable, "check command")
	quits := open(t, config.Agent{Protocol: "acp", Command: []string{"sh", "-c", "echo unknown flag >&2; exit 2"}})
	wantFailure(t, quits.Check(t.Context()), sayBrokeOff, "unknown flag")
}
