package sim_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

// pigeon is a whole simulator: POST /rooms/{room} sends a message, and events go to a webhook.
type pigeon struct{ world *sim.World }

func newPigeon(limit sim.Limit) *sim.Simulator {
	return sim.New(func(w *sim.World) sim.Platform {
		w.Handle("POST /rooms/{room}", "send", func(c *sim.Call) sim.Reply {
			var found bool
			if c.Place, found = w.Place(c.Request.PathValue("room"), ""); !found {
				return sim.Reply{Status: http.StatusNotFound, Refusal: "no such room"}
			}
			if c.Throttle(limit.For(c.Place.Chat)) > 0 {
				return sim.Reply{Status: http.StatusTooManyRequests, Refusal: "too fast"}
			}
			w.Post(c.Place).Show(sim.Content{Text: c.Text("text")})
			return sim.Reply{}
		})
		return pigeon{w}
	})
}

func (pigeon) Profile() sim.Profile { return sim.Profile{Features: []sim.Feature{sim.RateLimit}} }

func (pigeon) ID(kind sim.IDKind, n int) string { return fmt.Sprintf("%d-%d", kind, n) }

func (p pigeon) Listening() bool { return p.world.WebhookURL() != "" }

func (p pigeon) Deliver(event sim.Event) {
	p.world.PostWebhook(sim.Webhook{ID: event.Message.ID, Header: http.Header{}, Body: []byte(event.Message.Text)})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var twiceAnHour = sim.Limit{Calls: 2, Per: time.Hour}

// send makes a call for each user, in their direct chat, and returns how each went.
func send(t *testing.T, client *sim.Client, users ...int) string {
	var outcomes []string
	for _, user := range users {
		room := must(client.Open(t.Context(), sim.Where{User: user})).Chat
		response, err := http.Post(client.URL+"/rooms/"+room+"?text=hi", "", nil)
		check(t, err)
		check(t, response.Body.Close())
		calls := must(client.State(t.Context())).Calls
		switch last := calls[len(calls)-1]; {
		case last.Earned:
			outcomes = append(outcomes, "earned")
		case last.Refusal != "":
			outcomes = append(outcomes, "excused")
		default:
			outcomes = append(outcomes, "ok")
		}
	}
	return strings.Join(outcomes, " ")
}

func TestLimitsCountEachChatAndFollowTheSpeed(t *testing.T) {
	for _, limit := range []sim.Limit{twiceAnHour, {Calls: 1, Per: time.Hour, Burst: 2}} {
		client := must(newPigeon(limit).Start(t.Context()))
		if got := send(t, client, 1, 1, 1, 2); got != "ok ok earned ok" {
			t.Errorf("%+v: %s", limit, got)
		}
		check(t, client.Configure(t.Context(), sim.Options{Speed: 1e12}))
		if got := send(t, client, 3, 3, 3); got != "ok ok ok" {
			t.Errorf("%+v, sped up: %s", limit, got)
		}
	}
}

func TestAnInjectedLimitIsExcusedButIgnoringItIsNot(t *testing.T) {
	client := must(newPigeon(twiceAnHour).Start(t.Context()))
	check(t, client.Inject(t.Context(), sim.Fault{Kind: sim.RateLimit, Count: 2, WaitMs: 3_600_000}))
	if got := send(t, client, 1, 1, 2, 3); got != "excused earned excused ok" {
		t.Error(got)
	}
}

func TestWebhooksComeInOrderUntilTheyAreAccepted(t *testing.T) {
	var calls atomic.Int32
	bodies := make(chan string, 10)
	bot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		bodies <- string(must(io.ReadAll(r.Body)))
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer bot.Close()
	client := must(newPigeon(twiceAnHour).Start(t.Context()))
	must(client.Write(t.Context(), sim.Post{Text: "one"}))
	must(client.Write(t.Context(), sim.Post{Text: "two"}))
	check(t, client.Redeliver(t.Context()))
	check(t, client.Configure(t.Context(), sim.Options{WebhookURL: bot.URL}))
	if got := []string{<-bodies, <-bodies, <-bodies, <-bodies}; !slices.Equal(got, []string{"one", "one", "two", "two"}) {
		t.Errorf("got %q", got)
	}
	must(client.Await(t.Context(), func(s sim.State) bool { return len(s.Unacknowledged) == 0 }))
}

func TestTheControlAPISaysWhatItCannotDo(t *testing.T) {
	client := must(newPigeon(twiceAnHour).Start(t.Context()))
	_, inGroup := client.Write(t.Context(), sim.Post{Where: sim.Where{Group: 1}})
	for _, err := range []error{inGroup, client.Inject(t.Context(), sim.Fault{Kind: sim.DropSockets}), client.Stop(t.Context(), sim.Stop{})} {
		if !errors.Is(err, sim.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
	for want, err := range map[string]error{
		"no event": client.Redeliver(t.Context()),
		"loopback": client.Configure(t.Context(), sim.Options{WebhookURL: "no address"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadersShowTextAsAPersonSeesIt(t *testing.T) {
	dialect := sim.Dialect{Markers: []string{"**", "*", "_"}, WordBound: "_", Backslash: true, Languages: true}
	for _, test := range []struct{ got, want string }{
		{dialect.Read("***a*** **b *c*** 2 * 3 snake_case_name **open"), "a b c 2 * 3 snake_case_name **open"},
		{dialect.Read("\\*a\\* `*b*`\n```go\n_c_\n```"), "*a* *b*\n_c_"},
		{sim.ReadMarkdown("# T\n\n*a* <div>\nb\n\n- c\n- d\n\n```\n x\n```"), "T\n\na <div>\nb\n\nc\nd\n\n x"},
		{must(sim.ReadHTML("<p>a\n b<br>c &lt;</p><table><tr><td>1</td><td>2</td></tr></table>")), "a b\nc <\n\n1 2"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
