package agent

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

// passage is a text that arrives in pieces. In a request it is a string.
type passage struct {
	text  []byte
	ended bool
}

func (p *passage) MarshalJSON() ([]byte, error) { return json.Marshal(string(p.text)) }

// floor lets one passage speak at a time. Agents that work in parallel interleave their deltas,
// so the later passages wait for the first to end.
type floor struct {
	out   *batch
	end   turn.EventType // what follows a passage
	queue []*passage
}

func (f *floor) say(p *passage, delta gjson.Result) {
	if delta.Str == "" {
		return
	}
	if !slices.Contains(f.queue, p) {
		p.ended = false
		f.queue = append(f.queue, p)
	}
	text := delta.Str
	if f.queue[0] == p {
		text = f.out.delta(turn.TextDelta, delta)
	}
	p.text = append(p.text, text...)
}

func (f *floor) finish(p *passage) {
	p.ended = true
	for len(f.queue) > 0 && f.queue[0].ended {
		f.out.add(turn.Event{Type: f.end})
		if f.queue = f.queue[1:]; len(f.queue) > 0 {
			f.out.write(turn.TextDelta, string(f.queue[0].text))
		}
	}
}

func (f *floor) finishAll() {
	for len(f.queue) > 0 {
		f.finish(f.queue[0])
	}
}
