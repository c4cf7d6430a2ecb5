package frozen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/channel"
	"github.com/openclawd/openclawd/host/media"
)

// replyText fills every action's slots. It needs escaping in each of the encodings.
const replyText = `Grüße & "more" 😀`

// session is a real channel between a plugin and a platform. While the tape records, those are real
// too. Otherwise the tape stands in for both.
type session struct {
	*tape
	channel  *channel.Channel
	plugin   channel.Runner
	platform *httputil.ReverseProxy

	operations uint64
	heard      *abi.Event
}

// serve starts the platform, and returns its address.
func (s *session) serve() string {
	server := httptest.NewServer(s)
	s.t.Cleanup(server.Close)
	return server.URL
}

func (s *session) connect(cfg channel.Config) {
	cfg.Key, cfg.State = make([]byte, 32), memory{}
	s.hostSends(&abi.HostFrame{Body: &abi.HostFrame_Account{Account: channel.Account(cfg)}})
	s.channel = must(channel.New(cfg, s))
}

func (s *session) do(action *abi.Action) *abi.Result {
	s.command(kindDo, string(must(json.Marshal(action))))
	payload := channel.Payload{Text: replyText, Plain: replyText}
	if action.File != nil {
		payload.File = must(media.Fetch(s.t.Context(), "data:text/plain,notes", media.Limits{MaxBytes: 100}))
		defer payload.File.Close()
	}
	result, calls := s.channel.Do(s.t.Context(), action, payload)
	s.observe(kindGot, fmt.Sprintf("%v of message %q in %d calls, pause %d ms",
		result.Outcome, result.GetMessage().GetId(), calls, result.GetPause().GetMs()))
	return result
}

func (s *session) listen() {
	s.command(kindListen, "")
	ctx, stop := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer stop()
	s.channel.Listen(ctx, func(_ context.Context, events []*abi.Event) error {
		s.heard = events[0]
		stop()
		return nil
	})
	post := s.heard.GetPost()
	s.observe(kindGot, fmt.Sprintf("message %q from %q in %q: %q",
		post.GetMessageId(), s.heard.GetSender().GetId(), s.heard.GetConversation().GetChat(), post.GetText()))
}

func (s *session) download() {
	s.command(kindDownload, "")
	content, err := s.channel.Download(s.t.Context(), s.heard.GetPost().GetAttachments()[0], 100)
	check(s.t, err)
	s.observe(kindGot, strconv.Quote(string(content)))
}

func (s *session) command(kind, text string) {
	if s.recording {
		s.write(kind, text)
	}
}

// Run makes the session the channel's plugin.
func (s *session) Run(ctx context.Context, op *abi.Operation, call func(context.Context, *abi.Request) *abi.Response) (*abi.Result, error) {
	s.operations++
	id := s.operations
	s.hostSends(&abi.HostFrame{Op: id, Body: &abi.HostFrame_Operation{Operation: op}})
	answer := func(ctx context.Context, request *abi.Request) *abi.Response {
		s.pluginSends(&abi.PluginFrame{Op: id, Body: &abi.PluginFrame_Request{Request: request}})
		response := call(ctx, request)
		s.hostSends(&abi.HostFrame{Op: id, Body: &abi.HostFrame_Response{Response: response}})
		return response
	}
	if s.recording {
		result, err := s.plugin.Run(ctx, op, answer)
		s.pluginSends(&abi.PluginFrame{Op: id, Body: &abi.PluginFrame_Result{Result: result}})
		return result, err
	}
	for {
		var batch abi.PluginBatch
		check(s.t, batch.UnmarshalVT(s.schema.wire(s.read(kindPlugin), "PluginBatch")))
		if s.t.Failed() {
			return nil, errors.New("the host has strayed from the tape")
		}
		if result := batch.Frames[0].GetResult(); result != nil {
			return result, nil
		}
		answer(ctx, batch.Frames[0].GetRequest())
	}
}

func (s *session) hostSends(frame *abi.HostFrame) {
	batch := abi.HostBatch{Frames: []*abi.HostFrame{frame}}
	s.observe(kindHost, s.schema.text(must(batch.MarshalVT()), "HostBatch"))
}

func (s *session) pluginSends(frame *abi.PluginFrame) {
	batch := abi.PluginBatch{Frames: []*abi.PluginFrame{frame}}
	s.command(kindPlugin, s.schema.text(must(batch.MarshalVT()), "PluginBatch"))
}

// ServeHTTP makes the session the channel's platform.
func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := string(must(io.ReadAll(r.Body)))
	contentType := r.Header.Get("Content-Type")
	call := fmt.Sprintf("%s %s %q %q %q", r.Method, r.RequestURI, r.Header.Get("Authorization"), contentType, body)
	if _, parameters, _ := mime.ParseMediaType(contentType); parameters["boundary"] != "" {
		call = strings.ReplaceAll(call, parameters["boundary"], "BOUNDARY")
	}
	s.observe(kindCall, call)

	var status int
	var answer string
	if s.recording {
		r.Body = io.NopCloser(strings.NewReader(body))
		response := httptest.NewRecorder()
		s.platform.ServeHTTP(response, r)
		status, answer = response.Code, response.Body.String()
		s.write(kindAnswer, fmt.Sprintf("%d %q", status, answer))
	} else if _, err := fmt.Sscanf(s.read(kindAnswer), "%d %q", &status, &answer); err != nil {
		status = http.StatusInternalServerError
	}
	w.Header()["Date"] = nil
	w.WriteHeader(status)
	fmt.Fprint(w, answer)
}

// memory is a [channel.State].
type memory map[string][]byte

func (m memory) Load(_ context.Context, name string) ([]byte, error) { return m[name], nil }

func (m memory) Save(_ context.Context, name string, value []byte) error {
	m[name] = value
	return nil
}
