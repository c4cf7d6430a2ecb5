package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

var httpProtocols = map[string]protocol{
	"openai": openAI, "openai-responses": openAIResponses, "anthropic": anthropic, "ag-ui": agUI, "ai-sdk": aiSDK,
}

type fixture struct {
	name, contentType, body string
	events, public, detail  string
}

func fixtures(t testing.TB, protocol string) []fixture {
	archive, err := txtar.ParseFile("testdata/streams/" + protocol + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	var all []fixture
	for _, file := range archive.Files {
		stream, want, _ := strings.Cut(string(file.Data), "\n----\n")
		events, failure, _ := strings.Cut(want, "error: ")
		f := fixture{name: file.Name, contentType: "application/json", body: stream, events: strings.TrimSpace(events)}
		f.public, f.detail, _ = strings.Cut(strings.TrimSpace(failure), " | ")
		if !strings.HasPrefix(f.name, "document") {
			f.contentType, f.body = "text/event-stream; charset=utf-8", ""
			for event := range strings.SplitSeq(stream, "\n") {
				if kind := gjson.Get(event, "type").Str; kind != "" {
					f.body += "event: " + kind + "\n"
				}
				f.body += sse(event)
			}
		}
		all = append(all, f)
	}
	return all
}

func TestStreamsBecomeEvents(t *testing.T) {
	for protocol := range httpProtocols {
		for _, f := range fixtures(t, protocol) {
			t.Run(protocol+"/"+f.name, func(t *testing.T) {
				s := serve(t, respond(http.StatusOK, f.contentType, f.body))
				got, err := ask(t, open(t, config.Agent{Protocol: protocol, BaseURL: s.URL}), Request{Text: "Hi"})
				wantEqual(t, got, f.events)
				if f.public != "" {
					wantFailure(t, err, f.public, f.detail)
				} else if err != nil {
					t.Error(err)
				}
			})
		}
	}
}

// replay decodes a body without a server.
func replay(proto protocol, contentType string, body io.Reader) (transcript, error) {
	var got transcript
	out := &batch{emit: got.emit}
	talk := proto.start(&config.Agent{}, Request{}, out)
	err := decode(body, contentType, talk)
	if marked := errors.Is(err, errEnd); marked || err == nil {
		err = talk.outcome(marked)
	}
	out.flush()
	return got, err
}

func TestFramingDoesNotChangeTheEvents(t *testing.T) {
	for protocol, proto := range httpProtocols {
		for _, f := range fixtures(t, protocol) {
			if strings.HasPrefix(f.name, "document") {
				continue
			}
			body := strings.NewReplacer("\n\n", "\r\n\r\n: ping\r\n\r\n", `data: {"`, "data:{\r\nid: 1\r\ndata:\"").Replace(f.body)
			got, _ := replay(proto, f.contentType, iotest.OneByteReader(strings.NewReader("\ufeff"+body)))
			wantEqual(t, got.String(), f.events)
		}
	}
}

func TestAStreamCutAnywhereIsWholeOrAnError(t *testing.T) {
	for protocol, proto := range httpProtocols {
		f := fixtures(t, protocol)[0]
		for cut := range len(f.body) {
			if got, err := replay(proto, f.contentType, strings.NewReader(f.body[:cut])); err == nil && got.String() != f.events {
				t.Fatalf("%s: this passed as complete:\n%s", protocol, f.body[:cut])
			}
		}
	}
}

func TestTakingRepeatsChangesNothing(t *testing.T) {
	envelopes := []string{
		`{"choices":[{"delta":{"content":"%s"}}]}`,
		`{ "id" : "a", "choices" : [ { "delta" : { "role" : "a" , "content" : "%s" } , "finish_reason" : null } ] }`,
		`{"choices":[{"delta":{"reasoning":"Hm","content":"%s"}}]}`,
		`{"choices":[{"delta":{"content":"%s","images":[{"image_url":{"url":"u"}}]}}]}`,
		`{"choices":[{"delta":{"content":"%s"},"message":{"content":"b"}}]}`,
		`{"choices":[{"delta":{"content":"%s"},"finish_reason":"length"}]}`,
	}
	texts := []string{"", "a", "二", `\n`, `\ud83d`, `\ude00`, `a","reasoning":"b`, `"`}
	rapid.Check(t, func(t *rapid.T) {
		var body string
		for _, envelope := range rapid.SliceOf(rapid.SampledFrom(envelopes)).Draw(t, "envelopes") {
			for _, text := range rapid.SliceOf(rapid.SampledFrom(texts)).Draw(t, "texts") {
				body += sse(fmt.Sprintf(envelope, text))
			}
		}
		parsing := protocol{start: func(cfg *config.Agent, req Request, out *batch) dialogue {
			return struct{ dialogue }{openAI.start(cfg, req, out)}
		}}
		got := fmt.Sprint(replay(openAI, "", strings.NewReader(body)))
		if want := fmt.Sprint(replay(parsing, "", strings.NewReader(body))); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestWhatIsRememberedOfAReplyIsBounded(t *testing.T) {
	for protocol, event := range map[string]string{
		"ag-ui": `{"type":"TEXT_MESSAGE_START","messageId":"%d"}`, "ai-sdk": `{"type":"text-start","id":"%d"}`,
	} {
		var body strings.Builder
		for i := range maxParts + 1 {
			body.WriteString(sse(fmt.Sprintf(event, i)))
		}
		_, err := replay(httpProtocols[protocol], "", strings.NewReader(body.String()))
		wantEqual(t, err, errTooManyParts)
	}
}

func FuzzStreamsGiveOnlyValidEvents(f *testing.F) {
	for protocol := range httpProtocols {
		for _, fixture := range fixtures(f, protocol) {
			f.Add(fixture.body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, proto := range httpProtocols {
			events, _ := replay(proto, "", strings.NewReader(body))
			for _, event := range events {
				if err := event.Check(); (err != nil && event.Type != turn.Revise) || event.Ends() {
					t.Fatalf("%+v: %v", event, err)
				}
			}
		}
	})
}

func TestRequestsFollowEachProtocol(t *testing.T) {
	const image = "data:image/png;base64,iVBORw0KGgo="
	for protocol, want := range map[string]struct {
		path, header, key string
		body              map[string]string
	}{
		"openai": {"/v1/chat/completions", "Authorization", "Bearer k", map[string]string{
			"messages.#.role": `["system","user","assistant","user"]`, "messages.3.content.1.image_url.url": image,
			"model": "m", "max_tokens": "9", "stream": "true", "user": "",
		}},
		"openai-responses": {"/v1/responses", "Authorization", "Bearer k", map[string]string{
			"instructions": "Be brief", "input.2.content.#.type": `["input_text","input_image","input_file"]`,
			"max_output_tokens": "9", "store": "false",
		}},
		"anthropic": {"/v1/messages", "X-Api-Key", "k", map[string]string{
			"system": "Be brief", "messages.2.content.#.source.media_type": `["image/png","application/pdf"]`, "max_tokens": "9",
		}},
		"ag-ui": {"/v1", "Authorization", "Bearer k", map[string]string{
			"messages.0.content": "Be brief", "messages.3.content.#.type": `["text","image","document"]`, "threadId": threadID("s1"),
		}},
		"ai-sdk": {"/v1", "Authorization", "Bearer k", map[string]string{
			"messages.#.parts.0.text": `["Be brief","Hi","Hello","And this?"]`, "messages.3.parts.1.url": image, "id": threadID("s1"),
		}},
	} {
		t.Run(protocol, func(t *testing.T) {
			got := sentRequest(t, protocol)
			wantEqual(t, got.URL.String(), want.path+"?v=2")
			wantEqual(t, got.Header.Get(want.header), want.key)
			wantEqual(t, got.Header.Get("X-Team"), "blue")
			for path, value := range want.body {
				wantEqual(t, path+"="+got.body.Get(path).String(), path+"="+value)
			}
		})
	}
}

// sentRequest is what a protocol sends when every setting is used.
func sentRequest(t *testing.T, protocol string) received {
	s := serve(t, streams("[DONE]"))
	_, _ = ask(t, open(t, config.Agent{
		Protocol: protocol, BaseURL: s.URL + "/v1?v=2", APIKey: "k", Headers: map[string]string{"x-team": "blue"},
		Model: "m", SystemPrompt: "Be brief", MaxTokens: 9, HistoryTurns: 5,
	}), fullRequest)
	return s.received()[0]
}

func TestWithoutHistoryTheSessionIsTheUser(t *testing.T) {
	for _, proto := range []protocol{openAI, openAIResponses} {
		wantEqual(t, proto.start(&config.Agent{}, Request{Session: "s1"}, nil).request()["user"], any("s1"))
	}
}

func TestOpenAIItselfGetsTheNewerNameForTheTokenLimit(t *testing.T) {
	body := openAI.start(&config.Agent{BaseURL: "https://api.openai.com/v1", MaxTokens: 9}, Request{}, nil).request()
	wantEqual(t, fmt.Sprint(body["max_completion_tokens"], body["max_tokens"]), "9 <nil>")
}

func TestFilesArePassedOnQuotedOrMentioned(t *testing.T) {
	notes := File{Name: "notes.md", Data: []byte("\ufeff```\nx\n```\r\n")}
	huge := File{Name: "huge.txt", ContentType: "text/plain", Data: []byte(strings.Repeat("x", maxInline+1))}
	text, files := Request{Text: "Look", Files: []File{png, notes, pdf, huge}}.compose(imageTypes)
	wantEqual(t, text, "Look\n\nAttached file \"notes.md\":\n````\n```\nx\n```\n````\n\n"+
		"[The user attached \"plan.pdf\" (application/pdf, 8 bytes), which cannot be passed on to you.]\n\n"+
		"[The user attached \"huge.txt\" (text/plain, 262145 bytes), which cannot be passed on to you.]")
	wantEqual(t, len(files), 1)
	wantEqual(t, files[0].ContentType, "image/png")
}

const askedToDelete = "approval May the agent do this?\\n\\n```\\nrm\\n{\"path\":\"a\"}\\n```"

func TestApprovalsAreAnsweredInASecondRequest(t *testing.T) {
	for protocol, c := range map[string]struct {
		first, second http.HandlerFunc
		answer, call  string
	}{
		"ag-ui": {
			streams(`{"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{\"path\": \"a\"}"}`,
				`{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i1","reason":"tool_call","toolCallId":"c1"}]}}`),
			streams(`{"type":"TOOL_CALL_RESULT","messageId":"m","toolCallId":"c1","content":""}`, `{"type":"RUN_FINISHED"}`),
			`resume.#(interruptId=="i1").payload.approved`, "messages.1.toolCalls.0.id",
		},
		"ai-sdk": {
			streams(`{"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{"path":"a"}}`,
				`{"type":"tool-approval-request","toolCallId":"c1","approvalId":"a1"}`, `{"type":"finish","finishReason":"tool-calls"}`),
			streams(`{"type":"tool-output-available","toolCallId":"c1","output":1}`, `{"type":"finish"}`),
			`messages.1.parts.#(approval.id=="a1").approval.approved`, "messages.1.parts.0.toolCallId",
		},
	} {
		for _, granted := range []bool{true, false} {
			s := serve(t, c.first, c.second)
			got, err := ask(t, open(t, config.Agent{Protocol: protocol, BaseURL: s.URL}), Request{Text: "Hi", Approve: answering(granted)})
			if err != nil || !strings.HasPrefix(got, "tool_start c1 rm a\n"+askedToDelete+"\ntool_end c1") {
				t.Fatalf("%s: got %s, %v", protocol, got, err)
			}
			wantEqual(t, s.received()[1].body.Get(c.answer).Raw, fmt.Sprint(granted))
			wantEqual(t, s.received()[1].body.Get(c.call).Str, "c1")
		}

		s := serve(t, c.first)
		expired := func(context.Context, string) (bool, error) { return true, errors.New("expired") }
		_, err := ask(t, open(t, config.Agent{Protocol: protocol, BaseURL: s.URL}), Request{Approve: expired})
		wantFailure(t, err, sayUnanswered, "expired")
		wantEqual(t, len(s.received()), 1)
	}
}

func TestAnApprovalSaysWhenItShowsOnlyAPart(t *testing.T) {
	text := approvalText(askPermission, "sh", gjson.Parse(`{"command":"`+strings.Repeat("x", maxApproval)+`"}`))
	if !strings.HasSuffix(text, "17 more bytes are not shown.") {
		t.Error(text)
	}
}
