package main

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// uiRoutes are what the Control UI's page of operations reads, and what a monitor does.
var uiRoutes = []string{
	"GET /v1/turns?state=running&limit=50", "GET /v1/turns?state=failed&limit=50",
	"GET /v1/stats", "GET /v1/accounts", "GET /v1/pairings", "GET /v1/plugins", "GET /metrics",
}

// turnsCommand leaves pushed turns half written, reads them as the Control UI does, kills the
// daemon, and ends them after its restart.
func turnsCommand(flags *flag.FlagSet) func() error {
	counts := countsFlag(flags, "turns", "how many are open", 10, 5000)
	return func() error {
		return compare("Open turns", *counts, func(count int, note noter) error {
			w := newWorld(scenario{chats: count, size: mediumReply, seed: 1})
			server := httptest.NewServer(w)
			defer server.Close()
			return withDaemon(telegramConfig(server.URL)+tokenKey(botToken), func(d *daemon) error {
				return (&pusher{daemon: d, chats: w.chats[1:], ids: make([]string, count), note: note}).run()
			})
		})
	}
}

type pusher struct {
	*daemon
	chats []*chat
	ids   []string // of their turns
	note  noter
}

func (p *pusher) run() error {
	if err := p.note.time("Open them, until each shows half of its reply", p.open); err != nil {
		return err
	}
	time.Sleep(settling)
	_, resident := p.usage()
	p.note("Memory", mb(resident))
	if err := p.timeRoutes(p.note, uiRoutes...); err != nil {
		return err
	}
	p.kill()
	if err := p.note.time("From a restart after a kill until all are open again", p.recover); err != nil {
		return err
	}
	p.note("The most memory meanwhile", mb(p.peak))
	if err := p.note.time("End them, until each is delivered", p.end); err != nil {
		return err
	}
	p.note("Whole replies", judge(p.chats).tally())
	return p.timeRoutes(p.note, "GET /v1/turns?state=delivered&limit=50")
}

// each runs work for every chat, as many at once as a busy program would.
func (p *pusher) each(work func(i int, c *chat) error) error {
	var group errgroup.Group
	group.SetLimit(flooders)
	for i, c := range p.chats {
		group.Go(func() error { return work(i, c) })
	}
	return group.Wait()
}

func (p *pusher) open() error {
	err := p.each(func(i int, c *chat) (err error) {
		half := c.text[:c.marks[len(c.marks)/2].end]
		var deltas []object
		for runes := range slices.Chunk([]rune(half), 40) {
			deltas = append(deltas, object{"type": "text_delta", "text": string(runes)})
		}
		p.ids[i], err = p.startTurn(c, deltas...)
		return err
	})
	if err != nil {
		return err
	}
	return p.until("every chat shows text", func() bool {
		return !slices.ContainsFunc(p.chats, func(c *chat) bool { return c.firstTextAt().IsZero() })
	})
}

func (p *pusher) recover() error {
	if err := p.start(); err != nil {
		return err
	}
	p.usage()
	running, err := p.call("GET /v1/turns?state=running&limit=1", nil)
	if total := int(gjson.Get(running, "total").Int()); err == nil && total != len(p.chats) {
		err = fmt.Errorf("%d of %d turns are open after the restart", total, len(p.chats))
	}
	return err
}

func (p *pusher) end() error {
	err := p.each(func(i int, c *chat) error {
		c.wrote(len(c.text))
		_, err := p.call("POST /v1/turns/"+p.ids[i]+"/events", object{"type": "final", "text": c.text})
		return err
	})
	if err != nil {
		return err
	}
	return p.until("every turn had ended", func() bool { return p.count("turns") == len(p.chats) })
}
