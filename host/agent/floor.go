package agent

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

// passage is a text that arrives in pieces. In a request it is a string.
type passage struct {
	text          []byte
	queued, ended bool
}

func (p *passage) MarshalJSON() ([]byte, error) { return json.Marshal(string(p.text)) }

// floor lets one passage speak at a time. Agents that work in parallel interleave their deltas,
// so the later passages wait for the first to end.
type floor struct {
	out   *batch
	end   turn.EventType // what follows a passage
	queue []*passage
	// retracted means that the next passage replaces the current message, so it is held until it is whole.
	retracted bool
}

func (f *floor) say(p *passage, delta gjson.Result) {
	if delta.Str == "" {
		return
	}
	if !p.queued {
		p.queued, p.ended = true, false
		f.queue = append(f.queue, p)
	}
	text := delta.Str
	if f.queue[0] == p && !f.retracted {
		text = f.out.delta(turn.TextDelta, delta)
	}
	p.text = append(p.text, text...)
}

func (f *floor) finish(p *passage) {
	p.ended = true
	for len(f.queue) > 0 && f.queue[0].ended {
		if f.retracted {
			f.retracted = false
			f.out.add(turn.Event{Type: turn.Revise, Text: string(f.queue[0].text)})
		}
		f.out.add(turn.Event{Type: f.end})
		f.queue[0].queued = false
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
