package agent

import (
	"testing"
	"time"
)

func TestTheTickGrowsWithTheLoad(t *testing.T) {
	for streams, want := range map[int64]time.Duration{100: beat, 499: beat, 1000: longestTick, 5000: longestTick} {
		var p pacer
		p.streams.Store(streams)
		wantEqual(t, p.tick(), want)
	}
}

func TestOnlyUnderLoadIsWorkMovedToTheNextBeat(t *testing.T) {
	due := firstBeat.Add(10*beat + time.Millisecond)
	wantEqual(t, OnBeat(due), due)
	pace.streams.Add(1000)
	defer pace.streams.Add(-1000)
	if canRest {
		wantEqual(t, OnBeat(due), firstBeat.Add(11*beat))
	}
}

func TestWhenARestEnds(t *testing.T) {
	const tick = 40 * time.Millisecond
	flowing := func(look int) int { return 100 * look }
	for name, c := range map[string]struct {
		age    time.Duration
		held   bool
		unread func(look int) int
		looks  int
	}{
		"a young stream is read at once": {age: tick, unread: flowing, looks: 1},
		"wanted text waits a little":     {age: time.Minute, unread: flowing, looks: 2},
		"held text waits while it flows": {age: time.Minute, held: true, unread: flowing, looks: 50},
		"silence ends it":                {age: time.Minute, held: true, unread: func(look int) int { return min(look, 5) }, looks: 6},
		"so does silence from the start": {age: time.Minute, held: true, unread: func(int) int { return 0 }, looks: 2},
		"and a backlog":                  {age: time.Minute, held: true, unread: func(look int) int { return look << 12 }, looks: 8},
	} {
		began := time.Unix(0, 0)
		r, look := newRest(began.Add(-c.age), began), 1
		for !r.isOver(c.unread(look), c.held, began.Add(time.Duration(look+1)*tick)) {
			look++
		}
		if look != c.looks {
			t.Errorf("%s: ended at look %d, want %d", name, look, c.looks)
		}
	}
}
