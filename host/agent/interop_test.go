//go:build interop && unix

// These tests need Node, and `npm ci --prefix host/agent/testdata`.

package agent

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/config"
	"github.com/openclawd/openclawd/host/turn"
)

func node(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "testdata", environment(nil), os.Stderr
	return cmd
}

func TestInteropOfficialSDKsReadTheSameAnswer(t *testing.T) {
	for _, protocol := range []string{"openai", "openai-responses", "anthropic"} {
		for _, f := range fixtures(t, protocol) {
			if !strings.HasPrefix(f.name, "official") {
				continue
			}
			t.Run(protocol+"/"+f.name, func(t *testing.T) {
				s := serve(t, respond(http.StatusOK, f.contentType, f.body))
				theirs, err := node(t, "official.mjs", protocol, s.URL).Output()
				wantEqual(t, err, nil)
				var text string
				err = open(t, config.Agent{Protocol: protocol, BaseURL: s.URL}).Reply(t.Context(), Request{}, func(events []turn.Event) {
					for _, event := range events {
						if event.Type == turn.TextDelta {
							text += event.Text
						}
					}
				})
				wantEqual(t, text, gjson.GetBytes(theirs, "text").Str)
				wantEqual(t, err == nil, gjson.GetBytes(theirs, "complete").Bool())
			})
		}
	}
}

func TestInteropRequestsHaveTheOfficialTypes(t *testing.T) {
	source := fmt.Sprintf(`import OpenAI from "openai";
		import Anthropic from "@anthropic-ai/sdk";
		(%s) satisfies OpenAI.Chat.ChatCompletionCreateParamsStreaming;
		(%s) satisfies OpenAI.Responses.ResponseCreateParamsStreaming;
		(%s) satisfies Anthropic.MessageCreateParamsStreaming;
		// @ts-expect-error: shows that the types were found
		({stream: true, model: "m", messages: [], unheard_of: 1}) satisfies OpenAI.Chat.ChatCompletionCreateParamsStreaming;`,
		sentRequest(t, "openai").body.Raw, sentRequest(t, "openai-responses").body.Raw, sentRequest(t, "anthropic").body.Raw)
	dir := t.TempDir()
	modules, _ := filepath.Abs("testdata/node_modules")
	wantEqual(t, os.Symlink(modules, dir+"/node_modules"), nil)
	wantEqual(t, os.WriteFile(dir+"/requests.mts", []byte(source), 0o600), nil)
	tsc := node(t, modules+"/typescript/bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", dir+"/requests.mts")
	if complaints, err := tsc.Output(); err != nil {
		t.Errorf("%v\n%s", err, complaints)
	}
}

// wantCommonGround checks what every agent built on an SDK is scripted to do.
func wantCommonGround(t *testing.T, agent Agent, seen string) {
	wantEqual(t, agent.Check(t.Context()), nil)
	wantText := func(req Request, want string) {
		got, err := ask(t, agent, req)
		if err != nil || !strings.Contains(got+"\n", want+"\n") {
			t.Errorf("got %v after\n%s\nwant\n%s", err, got, want)
		}
	}
	wantText(fullRequest, "reasoning_delta Hm\ntext_delta 😀 "+seen)
	wantText(Request{Text: "delete", Approve: answering(true)}, askedToDelete+"\ntool_end c1\ntext_delta Deleted")
	wantText(Request{Text: "delete", Approve: answering(false)}, askedToDelete+"\ntool_end c1 failed\ntext_delta Kept")
	_, err := ask(t, agent, Request{Text: "fail"})
	wantFailure(t, err, sayFailed, "Boom")
}

const seenOverHTTP = "system,user,assistant,user And this?,image/png,application/pdf"

func TestInteropAGUI(t *testing.T) {
	url := startServer(t, node(t, "ag-ui.mjs"))
	wantCommonGround(t, open(t, config.Agent{Protocol: "ag-ui", BaseURL: url, SystemPrompt: "Be brief"}), seenOverHTTP)
}

func TestInteropAISDK(t *testing.T) {
	for _, version := range []string{"ai", "ai7"} {
		t.Run(version, func(t *testing.T) {
			url := startServer(t, node(t, "ai-sdk.mjs", version))
			agent := open(t, config.Agent{Protocol: "ai-sdk", BaseURL: url, SystemPrompt: "Be brief"})
			wantCommonGround(t, agent, seenOverHTTP)
			for text, public := range map[string]string{"locate": sayNeedsTool, "long": sayTooLong, "break": sayBrokeOff} {
				_, err := ask(t, agent, Request{Text: text})
				wantFailure(t, err, public, "")
			}
		})
	}
}

func TestInteropACP(t *testing.T) {
	agent := open(t, config.Agent{Protocol: "acp", Command: []string{"node", "acp.mjs"}, Dir: "testdata", SystemPrompt: "Be brief"})
	wantCommonGround(t, agent, "text,text,image/png")
	cancelled(t, agent, "wait")
	wantReply(t, agent, Request{Text: "again"}, oldSession, "reasoning_delta Hm", "text_delta 😀 text,text")
}
