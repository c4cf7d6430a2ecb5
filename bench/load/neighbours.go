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
)

const flooders = 64

// runNeighbours measures one tenant's staleness alone, and then while a second floods the API and
// a third's plugin takes all the CPU that it can get.
func runNeighbours(args []string) {
	flags := flag.NewFlagSet("neighbours", flag.ExitOnError)
	binary := flags.String("binary", "bin/openclawd", "the daemon, as `make build` makes it")
	chats := flags.Int("chats", 20, "the measured tenant's simultaneous replies")
	unlimited := flags.Bool("unlimited", false, "lift the neighbours' quotas, to see what they prevent")
	_ = flags.Parse(args)
	quotas := object{}
	if *unlimited {
		quotas = object{"requestsPerSecond": 1_000_000, "pluginMillicores": 1_000_000, "turns": 10_000}
	}
	load := scenario{chats: *chats, size: 2500, ramp: 5 * time.Second, seed: 1}
	measureHosted(*binary, func(s *service) error { return s.neighbours(load, quotas) })
}

func (s *service) neighbours(load scenario, quotas object) error {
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
	began := time.Now()
	beside, err := s.converse("beside", load)
	if err != nil {
		return err
	}
	burnt, err := s.call(s.token, "GET /v1/tenants/burner/usage", nil)
	fmt.Printf("alone: %d of %d replies whole, mean staleness %d ms\n", alone.whole, load.chats, alone.staleness.Milliseconds())
	fmt.Printf("beside them: %d whole, %d ms, a rise of %.1f%%\n",
		beside.whole, beside.staleness.Milliseconds(), 100*(float64(beside.staleness)/float64(alone.staleness)-1))
	fmt.Printf("in %.0f s, %d requests of the flood were refused, and the plugin burnt %.2f s\n",
		time.Since(began).Seconds(), refused.Load(), burnt.Get("pluginSeconds").Float())
	return err
}

// converse has a new tenant, with the default quotas, answer every chat.
func (s *service) converse(name string, load scenario) (r result, err error) {
	w := newWorld(load)
	if err := s.add(name, 1, w, object{}); err != nil {
		return r, err
	}
	w.ask()
	await(w.chats[:1], func() {})
	for range load.chats {
		w.ask()
		time.Sleep(load.ramp / time.Duration(load.chats))
	}
	await(w.chats, func() {})
	r.judge(w.chats[1:])
	return r, nil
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
func (s *service) flood(ctx context.Context, quotas object) (refused *atomic.Int64, err error) {
	if err := s.add("flooder", 1, newWorld(scenario{chats: flooders}), quotas); err != nil {
		return nil, err
	}
	made, err := s.call(s.token, "POST /v1/tenants/flooder/tokens", object{"scopes": []string{"admin"}})
	if err != nil {
		return nil, err
	}
	refused = new(atomic.Int64)
	for i := range flooders {
		events := []object{{"type": "final", "text": "Hi."}}
		route, body := "POST /v1/turns", object{"channel": "telegram", "chat": fmt.Sprint(i + 1), "events": events}
		if i%2 == 0 {
			route, body = "GET /metrics", nil
		}
		go func() {
			for ctx.Err() == nil {
				if _, err := s.call(made.Get("token").String(), route, body); err != nil {
					refused.Add(1)
				}
			}
		}()
	}
	return refused, nil
}
