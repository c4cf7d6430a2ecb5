package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/openclawd/openclawd/sdk/sim"
)

const (
	streamLasts  = 5 * time.Minute
	maxTaskTitle = 256
)

var taskStates = map[string]string{"pending": "running", "in_progress": "running", "complete": "done", "error": "failed"}

// addition is what one call adds to a stream.
type addition struct {
	text    string
	tasks   []sim.Task
	chunked bool
}

func (a addition) empty() bool { return a.text == "" && a.tasks == nil }

// readAddition returns an error's code for a call that breaks a rule.
func readAddition(c *sim.Call) (addition, string) {
	add := addition{text: c.Text("markdown_text"), chunked: c.Value("chunks").Exists()}
	if add.chunked && add.text != "" {
		return add, "cannot_provide_both_markdown_text_and_chunks"
	}
	for _, chunk := range c.Value("chunks").Array() {
		task := sim.Task{ID: chunk.Get("id").Str, Title: chunk.Get("title").Str, State: taskStates[chunk.Get("status").Str]}
		switch kind := chunk.Get("type").Str; {
		case kind == "markdown_text" && chunk.Get("text").Str != "":
			add.text += chunk.Get("text").Str
		case kind == "task_update" && task.ID != "" && task.State != "" && fits(task.Title, maxTaskTitle):
			add.tasks = append(add.tasks, task)
		default:
			return add, "invalid_chunks"
		}
	}
	if len(add.text) > maxMarkdown {
		return add, "msg_too_long"
	}
	return add, ""
}

func (a addition) apply(m *sim.Message) {
	if a.text != "" {
		m.Show(readMarkdown(m.Payload + a.text))
	}
	for _, task := range a.tasks {
		if i := slices.IndexFunc(m.Tasks, func(shown sim.Task) bool { return shown.ID == task.ID }); i >= 0 {
			m.Tasks[i] = task
		} else {
			m.Tasks = append(m.Tasks, task)
		}
	}
}

// streamState ends a stream that has outlived its time, and returns its state.
func streamState(m *sim.Message) sim.StreamState {
	if m.Stream == sim.StreamOpen && time.Since(m.At) > streamLasts {
		m.Stream = sim.StreamExpired
	}
	return m.Stream
}

func (s *slack) startStream(c *sim.Call) sim.Reply {
	add, code := readAddition(c)
	switch {
	case code != "":
		return refuse(code)
	case c.Place.Thread == "":
		return refuse("invalid_thread_ts")
	case c.Place.Group && c.Text("recipient_user_id") == "":
		return refuse("missing_recipient_user_id")
	case c.Place.Group && c.Text("recipient_team_id") != teamID:
		return refuse("missing_recipient_team_id")
	}
	m := s.world.Post(c.Place)
	m.Stream, s.chunked[m] = sim.StreamOpen, add.chunked
	add.apply(m)
	return s.posted(m)
}

func (s *slack) appendStream(c *sim.Call) sim.Reply { return s.continueStream(c, sim.StreamOpen) }

func (s *slack) stopStream(c *sim.Call) sim.Reply { return s.continueStream(c, sim.StreamEnded) }

func (s *slack) continueStream(c *sim.Call, next sim.StreamState) sim.Reply {
	add, code := readAddition(c)
	m := c.Message(c.Text("ts"))
	switch {
	case code != "" || m == nil:
		return refuse(cmp.Or(code, "message_not_found"))
	case !m.FromBot():
		return refuse("message_not_owned_by_app")
	case streamState(m) != sim.StreamOpen:
		return refuseEnded(c, m, next)
	case add.empty() && next == sim.StreamOpen:
		return refuse("no_text")
	case !add.empty() && (m.Payload != "" || m.Tasks != nil) && add.chunked != s.chunked[m]:
		return refuse("streaming_mode_mismatch")
	case len(m.Payload+add.text) > maxMarkdown:
		return refuse("msg_too_long")
	}
	add.apply(m)
	m.Stream = next
	return s.changed(m, "message_changed")
}

// refuseEnded excuses the bot where it could not know: the stream was ended for it, or the answer
// to its own stop may have been lost.
func refuseEnded(c *sim.Call, m *sim.Message, next sim.StreamState) sim.Reply {
	if m.Stream == sim.StreamExpired || m.Stream == sim.StreamStopped || m.Stream == next {
		c.Excuse()
	}
	if m.Stream == sim.StreamStopped {
		return refuse("stopped_by_user")
	}
	return refuse("message_not_in_streaming_state")
}
