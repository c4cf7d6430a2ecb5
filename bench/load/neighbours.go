package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

const flooders = 64

// neighboursCommand measures one tenant's staleness alone, and then while a second floods the API
// and a third's plugin takes all the CPU that it can get.
func neighboursCommand(flags *flag.FlagSet) func() error {
	chats := flags.Int("chats", 20, "the measured tenant's simultaneous replies")
	unlimited := flags.Bool("unlimited", false, "lift the neighbours' quotas, to see what they prevent")
	return func() error {
		quotas := object{}
		if *unlimited {
			quotas = object{"requestsPerSecond": 1_000_000, "pluginMillicores": 1_000_000, "turns": 10_000}
		}
		load := scenario{chats: *chats, size: mediumReply, ramp: 5 * time.Second, seed: 1}
		return withService(func(s service) error { return s.neighbours(load, quotas) })
	}
}

func (s service) neighbours(load scenario, quotas object) error {
	alone, err := s.converse("alone", load)
	if err != nil {
		return err
	}
	if err := s.add("burner", 5, burner(), quotas); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	refused, err := s.flood(ctx, quotas)
	if err != nil {
		return err
	}
	beside, err := s.converse("beside", load)
	if err != nil {
		return err
	}
	burnt, err := s.call("GET /v1/tenants/burner/usage", nil)
	header("A tenant", "Whole", "Mean staleness")
	row("Alone", alone.whole, ms(alone.staleness))
	row("Beside one that floods the API and one whose plugin burns CPU", beside.whole, ms(beside.staleness))
	fmt.Printf("\n%s requests of the flood were refused, and the plugin burnt %.2f s.\n",
		grouped(refused.Load()), gjson.Get(burnt, "pluginSeconds").Float())
	return err
}

// converse has a new tenant, with the default quotas, answer every chat.
func (s service) converse(name string, load scenario) (verdict, error) {
	w := newWorld(load)
	if err := s.add(name, 1, w, object{}); err != nil {
		return verdict{}, err
	}
	if err := w.warmUp(s.child); err != nil {
		return verdict{}, err
	}
	w.askAll()
	return w.await(s.child), nil
}

// burner is a platform that answers every poll at once, with much for the plugin to read and nothing to report.
func burner() http.Handler {
	updates := strings.Repeat(`{"poll":{"options":[[1],[2],[3]]},"update_id":1},`, 20_000)
	quiet := newWorld(scenario{})
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/getUpdates") {
			quiet.ServeHTTP(out, r)
			return
		}
		_, _ = io.WriteString(out, `{"ok":true,"result":[`+updates+`{"update_id":1}]}`)
	})
}

// flood has a new tenant start turns and read metrics as fast as it is answered, until ctx ends.
func (s service) flood(ctx context.Context, quotas object) (refused *atomic.Int64, err error) {
	if err := s.add("flooder", 1, newWorld(scenario{chats: flooders}), quotas); err != nil {
		return nil, err
	}
	made, err := s.call("POST /v1/tenants/flooder/tokens", object{"scopes": []string{"admin"}})
	if err != nil {
		return nil, err
	}
	refused = new(atomic.Int64)
	for i := range flooders {
		events := []object{{"type": "final", "text": "Hi."}}
		route, body := "POST /v1/turns", object{"channel": "telegram", "chat": fmt.Sprint(firstChat + i), "events": events}
		if i%2 == 0 {
			route, body = "GET /metrics", nil
		}
		go func() {
			for ctx.Err() == nil {
				if _, err := s.callAs(gjson.Get(made, "token").Str, route, body); err != nil {
					refused.Add(1)
				}
			}
		}()
	}
	return refused, nil
}
