package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/openclawd/openclawd/host"
	"github.com/openclawd/openclawd/sdk/sim"
)

func TestALongRequestShowsAsItArrives(t *testing.T) {
	w := newWorld(t, "")
	const text = "The request is still open while this is shown."
	path := w.start()
	body, answered := w.longRequest(path)
	fmt.Fprint(body, delta(0, text), `{"type":"text_d`)
	w.until("it shows", func() bool { return w.shown() == text })
	fmt.Fprint(body, `elta","text":" Now it ends."}`+"\n"+final)
	w.check(body.Close())
	answered(200).has(`{"events":3}`)
	w.ends(path, host.Delivered, text+" Now it ends.")
}

func TestSeqMakesAResendHarmlessAndAGapAConflict(t *testing.T) {
	w := newWorld(t, "")
	path := w.start()
	push := "POST " + path + "/events"
	w.want(200, push, delta(1, "a")+delta(2, "b")).has(`{"events":2}`)
	w.want(200, push, delta(1, "a")).has(`{"events":2}`)
	w.want(200, push, delta(2, "b")+delta(0, "c")+delta(3, "c")).has(`{"events":3}`)
	w.want(409, push, delta(4, "d")+"\n"+delta(6, "f")).has("must have seq 5", `"line":3`, `"events":4`)
	w.want(200, push, "").has(`{"events":4}`)
	last := delta(5, "e") + final
	w.want(409, push, last+delta(0, "late")).has("has ended", `"line":3`, `"events":6`)
	w.ends(path, host.Delivered, "abcde")

	w.want(200, push, last).has(`{"events":6}`)
	w.want(409, push, delta(5, "e")+delta(6, "f")+delta(7, "g")).has(`"line":3`, `"events":6`)
}

func TestEventsAsWindowsSavesThemAreTheSameEvents(t *testing.T) {
	w := newWorld(t, "")
	path := w.start()
	saved := byteOrderMark + `{"type": "text_delta", "text": "\u00e9\ud83d\ude00 \\ud83d"}` + "\r\n\r\n" + `{"type": "final"}`
	w.with("Content-Type", "application/x-www-form-urlencoded").want(200, "POST "+path+"/events", saved).has(`{"events":2}`)
	w.ends(path, host.Delivered, `é😀 \ud83d`)
}

func TestAWrongLineIsNamedAndThoseBeforeItAreStored(t *testing.T) {
	w := newWorld(t, "")
	path, stored := w.start(), 0
	for line, cause := range map[string]string{
		`{"type": "text_delta"`:                                       "not an event",
		`["text_delta"]`:                                              "not an event",
		`{"type": "text_delta", "delta": "x"}`:                        `unknown field \"delta\"`,
		`{"type": "text_delta", "text": 1}`:                           "not an event",
		`{"type": "text_end"} {"type": "text_end"}`:                   "something follows",
		`{"text": "x"}`:                                               "has no type",
		`{"type": "revise"}`:                                          "unknown event type",
		`{"type": "tool_start", "id": "1"}`:                           "needs an id and a name",
		`{"type": "text_end", "seq": 0}`:                              "seq counts from 1",
		`{"type": "text_delta", "text": "\ud83d\u0041"}`:              "half of a character",
		"{\"type\": \"text_delta\", \"text\": \"\xc3\"}":              "not UTF-8",
		`{"type":"tool_end","id":"` + strings.Repeat("x", 513) + `"}`: "up to 512 bytes",
	} {
		stored++
		w.want(400, "POST "+path+"/events", delta(0, "x")+line+"\n"+delta(0, "never")).has(cause, `"line":2`, fmt.Sprintf(`"events":%d`, stored))
	}
	stored++
	w.want(413, "POST "+path+"/events", delta(0, "x")+delta(0, strings.Repeat("y", maxBodyBytes))).has("up to 8 MiB", `"line":2`)
	w.want(200, "POST "+path+"/events", final)
	w.ends(path, host.Delivered, strings.Repeat("x", stored))
}

func TestALongRequestHearsOfAFaultBeforeItEnds(t *testing.T) {
	w := newWorld(t, "")
	body, answered := w.longRequest(w.start())
	fmt.Fprint(body, delta(0, "a")+"oops\n")
	answered(400).has(`"line":2`, `"events":1`)

	_, answered = w.longRequest("/v1/turns/nothing")
	answered(404)
	_, answered = w.as("wrong").longRequest(w.start())
	answered(401)
}

func TestASilentRequestEndsAndItsTurnGoesOn(t *testing.T) {
	w := newWorld(t, "", func(s *server) { s.idle = 50 * time.Millisecond })
	path := w.start()
	_, answered := w.longRequest(path)
	answered(408).has(`"events":0`)
	w.want(200, "GET "+path, "").has(`"state":"running"`)
}

func TestABrokenConnectionLeavesOnlyWholeLines(t *testing.T) {
	w := newWorld(t, "")
	path := w.start()
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.url, "http://"))
	w.check(err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s/events HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: 999\r\n\r\n%s%s",
		path, w.token, delta(0, "a"), strings.TrimSpace(final))
	w.check(conn.(*net.TCPConn).CloseWrite())
	response, err := io.ReadAll(conn)
	w.check(err)
	answer{client: w.client, text: string(response)}.has("400 Bad Request", "broke off", `"events":1`)
}

func TestReadingWaitsForTheDiskOnceItIsTwoWindowsAhead(t *testing.T) {
	var waitedFor []int
	p := &push{ctx: t.Context()}
	for events := 1; events <= 6; events++ {
		p.applied = mark{events, func(context.Context) error {
			waitedFor = append(waitedFor, events)
			return nil
		}}
		if err := p.holdBack(windowBytes / 2); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(waitedFor, []int{2, 4}) || *p.stored != 4 {
		t.Errorf("it waited for %v, and counts %d as stored", waitedFor, *p.stored)
	}
}

func TestTheQuickParserAgreesWithTheFullOne(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "😀", `\n`, `\"`, `\\`, `\/`, `\u0000`, `\u00e9`, `\ud83d\ude00`, `\ud83d`, "\t", `\x`, `"`})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return `"` + strings.Join(pieces, "") + `"` })
	value := rapid.OneOf(text, rapid.SampledFrom([]string{`"text_delta"`, "1", "0", "-1", "1.0", "1e2", "null", "{}"}))
	member := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{`"type"`, `"text"`, `"seq"`, `"id"`, `"t\u0065xt"`}).Draw(t, "name") + ": " + value.Draw(t, "value")
	})
	rapid.Check(t, func(t *rapid.T) {
		line := "{" + strings.Join(rapid.SliceOfN(member, 0, 3).Draw(t, "members"), ",") + "}"
		quick, plain := parseText(line)
		if full, err := parseAny(line); plain && checkCharacters(line) == nil && (err != nil || !reflect.DeepEqual(quick, full)) {
			t.Fatalf("%s gives %+v, and in full %+v, %v", line, quick, full, err)
		}
	})
}

// BenchmarkPush stores deltas of four characters while the turn is delivered. Each request is
// answered only once its events are on disk, so one sender of small batches mostly waits.
func BenchmarkPush(b *testing.B) {
	for _, c := range []struct {
		name                   string
		turns, requests, batch int
	}{
		{"one long request", 1, 1, 100_000},
		{"batches of 20", 1, 50, 20},
		{"batches of 20 to 100 turns", 100, 10, 20},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b, "")
			bodies := make([]strings.Builder, c.requests)
			for n := range c.requests * c.batch {
				bodies[n/c.batch].WriteString(delta(n+1, []string{"Some", " wor", "ds. ", "And ", "more", "!!\n\n"}[n%6]))
			}
			for users := 0; b.Loop(); users += c.turns {
				b.StopTimer()
				paths := w.startForUsers(users+1, c.turns)
				b.StartTimer()
				w.pushAll(paths, bodies)
				b.StopTimer()
				for _, path := range paths {
					w.want(200, "DELETE "+path, "").has(`"events":` + strconv.Itoa(c.requests*c.batch))
				}
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*c.turns*c.requests*c.batch)/b.Elapsed().Seconds(), "deltas/s")
		})
	}
}

func (w *world) startForUsers(first, count int) (paths []string) {
	for user := first; user < first+count; user++ {
		place, err := w.sim.Open(w.Context(), sim.Where{User: user})
		w.check(err)
		paths = append(paths, w.startIn(place.Chat))
	}
	return paths
}

func (w *world) pushAll(paths []string, bodies []strings.Builder) {
	var senders sync.WaitGroup
	for _, path := range paths {
		senders.Go(func() {
			for i := range bodies {
				w.want(200, "POST "+path+"/events", bodies[i].String())
			}
		})
	}
	senders.Wait()
}
