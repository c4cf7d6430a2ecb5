package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// pushCommand measures how fast programs can push Markdown in deltas of four characters, while it
// is being delivered. Each waits for a request's answer, which says that its events are on disk.
func pushCommand(*flag.FlagSet) func() error {
	return func() error {
		header("Pushed turns", "Deltas stored a second", "CPU a delta")
		for _, c := range []struct {
			title              string
			turns, size, batch int
		}{
			{"One long request", 1, 1_000_000, 1_000_000},
			{"Batches of 20, one turn", 1, 40_000, 20},
			{"Batches of 20, 100 turns", 100, 12_000, 20},
			{"Single deltas, 100 turns", 100, 1000, 1},
		} {
			w := newWorld(scenario{chats: c.turns, size: c.size, seed: 1})
			server := httptest.NewServer(w)
			err := withDaemon(telegramConfig(server.URL)+tokenKey(botToken), func(d *daemon) error {
				return d.push(c.title, w.chats[1:], c.batch)
			})
			if server.Close(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (d *daemon) push(title string, chats []*chat, batch int) error {
	var senders []func() error
	deltas := 0
	for _, c := range chats {
		id, err := d.startTurn(c)
		if err != nil {
			return err
		}
		bodies, count := batches(c.text, batch)
		senders, deltas = append(senders, func() error { return d.pushAll(id, bodies, count) }), deltas+count
	}
	time.Sleep(settling / 2)

	cpuBefore, _ := d.usage()
	began := time.Now()
	var sending errgroup.Group
	for _, send := range senders {
		sending.Go(send)
	}
	if err := sending.Wait(); err != nil {
		return err
	}
	took := time.Since(began)
	cpu, _ := d.usage()
	row(title, grouped(int(float64(deltas)/took.Seconds())), fmt.Sprintf("%.1f µs", (cpu-cpuBefore).Seconds()*1e6/float64(deltas)))
	return nil
}

// batches returns the requests that push a text, and how many deltas they hold.
func batches(text string, size int) (bodies [][]byte, count int) {
	for runes := range slices.Chunk([]rune(text), usualPace.chars*size) {
		var body []byte
		for delta := range slices.Chunk(runes, usualPace.chars) {
			count++
			body = fmt.Appendf(body, `{"seq":%d,"type":"text_delta","text":%s}`+"\n", count, quote(string(delta)))
		}
		bodies = append(bodies, body)
	}
	return bodies, count
}

func (d *daemon) startTurn(c *chat, events ...object) (id string, _ error) {
	started, err := d.call("POST /v1/turns", object{"channel": "telegram", "chat": fmt.Sprint(c.id), "events": append([]object{}, events...)})
	return gjson.Get(started, "id").Str, err
}

// pushAll writes to a connection of its own, since an http.Client would take a third of the cores.
func (d *daemon) pushAll(id string, bodies [][]byte, events int) error {
	address := strings.TrimPrefix(d.url, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	const request = "POST /v1/turns/%s/events HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s"
	responses := bufio.NewReader(conn)
	var answer []byte
	for _, body := range bodies {
		if _, err := fmt.Fprintf(conn, request, id, address, d.token, len(body), body); err != nil {
			return err
		}
		response, err := http.ReadResponse(responses, nil)
		if err != nil {
			return err
		}
		answer, err = io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			return errors.Join(err, fmt.Errorf("pushing: %s", answer))
		}
	}
	if stored := int(gjson.GetBytes(answer, "events").Int()); stored != events {
		return fmt.Errorf("%d of %d events were stored", stored, events)
	}
	return nil
}
