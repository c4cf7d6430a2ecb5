package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/plugins"
	discord "github.com/openclawd/openclawd/plugins/discord/sim"
	slack "github.com/openclawd/openclawd/plugins/slack/sim"
	telegram "github.com/openclawd/openclawd/plugins/telegram/sim"
	"github.com/openclawd/openclawd/sdk/sim"
)

var simulators = map[string]func() *sim.Simulator{"discord": discord.New, "slack": slack.New, "telegram": telegram.New}

// platform is the simulator that a script started last.
type platform struct{ simulator *sim.Client }

func (s *stage) simulate(args []string) {
	described, err := manifest.Parse(plugins.Manifest(args[0]))
	s.Check(err)
	s.simulator, err = simulators[args[0]]().Start(s.ctx)
	s.Check(err)
	// A restarted daemon has forgotten its recent calls, and should not have to wait for that.
	s.Check(s.simulator.Configure(s.ctx, sim.Options{Speed: 100}))
	profile, err := s.simulator.Profile(s.ctx)
	s.Check(err)
	for name, value := range profile.Variants[0].Settings {
		if variable := described.Settings[name].Env; variable != "" {
			s.Setenv(variable, value)
		}
	}
	direct, err := s.simulator.Open(s.ctx, sim.Where{})
	s.Check(err)
	s.Setenv("CHAT", direct.Chat)
}

func (s *stage) platformState() sim.State {
	state, err := s.simulator.State(s.ctx)
	s.Check(err)
	return state
}

// user takes a leading -user N off the arguments.
func (s *stage) user(args []string) (sim.Where, string) {
	var where sim.Where
	if len(args) >= 2 && args[0] == "-user" {
		number, err := strconv.Atoi(args[1])
		s.Check(err)
		where.User, args = number, args[2:]
	}
	return where, strings.Join(args, " ")
}

func (s *stage) write(args []string) {
	s.await("listening: true", func() string { return fmt.Sprint("listening: ", s.platformState().Listening) })
	where, text := s.user(args)
	message, err := s.simulator.Write(s.ctx, sim.Post{Where: where, Text: text})
	s.Check(err)
	s.Setenv("SENDER", message.Sender)
}

func (s *stage) chat(args []string) {
	where, pattern := s.user(args)
	place, err := s.simulator.Open(s.ctx, where)
	s.Check(err)
	s.print(s.await(pattern, func() string {
		var texts []string
		for _, message := range s.platformState().Replies(place) {
			texts = append(texts, message.Text+"\n")
		}
		return strings.Join(texts, "---\n")
	}))
}

func (s *stage) fault(args []string) {
	s.Check(s.simulator.Inject(s.ctx, sim.Fault{Kind: sim.Feature(args[0])}))
}

func (s *stage) agent(args []string) {
	var fixed string
	if len(args) > 0 {
		fixed = s.ReadFile(args[0])
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"object":"list","data":[{"id":"test-model"}]}`)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		answer := fixed
		if request, _ := io.ReadAll(r.Body); answer == "" {
			answer = "You said: " + gjson.GetBytes(request, "messages.@reverse.0.content").String()
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for word := range strings.SplitAfterSeq(answer, " ") {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%s}}]}\n\n", sim.JSON(word))
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	})
	server := httptest.NewServer(mux)
	s.Defer(server.Close)
	s.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
	s.Setenv("OPENAI_MODEL", "test-model")
}
