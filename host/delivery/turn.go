// Package delivery makes a chat match what the reply machine wants it to show.
//
// A [Turn] compares the machine's plan with its ledger of what the platform has acknowledged, and
// names the one most useful call that the rate budgets allow. Throttling, retries, stepping down
// and crash recovery are all that one comparison. The package does no I/O and reads no clock:
//
//	for !t.Done() {
//		call, wake := t.Next(now)
//		if call == nil { /* sleep until wake or an event */ continue }
//		if call.Store { /* store t.Unstored() and wait for the disk */ }
//		t.Report(call, result, httpCalls, now)
//	}
package delivery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"runtime/debug"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/redact"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// maxLogBytes bounds a turn whose events never end. The longest reply, one character at a time, fits.
const maxLogBytes = 48 << 20

// Account is what the turns of one account have in common.
type Account struct {
	Manifest *manifest.Manifest
	Budgets  *Budgets
	Secrets  *redact.Set
}

// health is how much a turn can still do. It only ever gets worse.
type health int

const (
	sound      health = iota
	clearingUp        // delivery was given up, and only what is half made is removed
	givenUp           // clearing up failed too, and is left to a retry
	broken            // the machine panicked, and can be asked nothing more
)

// Turn delivers one reply. It is not safe for concurrent use.
type Turn struct {
	account     Account
	id          string
	seed        uint64
	destination turn.Destination

	start time.Time
	now   time.Time // the latest time seen, in whole milliseconds so that a replay sees the same

	machine *reply.Machine
	plan    reply.Plan
	settled int // every message of the plan before this index needs no call
	ending  turn.EventType
	blocks  bool // the reply goes as blocks

	posts   []*post       // by ordinal
	current map[int]*post // by message id
	leaving []*post       // to be removed

	log    []byte
	stored int // how much of log has been handed out

	stopped bool
	health  health
	failure string // why it is not sound
	done    bool

	pacing
	typing typing
}

// New starts a turn.
func New(account Account, id string, to turn.Destination, settings turn.Settings, now time.Time) *Turn {
	t := newTurn(account, id, to, settings, now)
	t.record(&ledger.Record{Start: &ledger.Start{UnixMs: now.UnixMilli(), Destination: toJSON(to), Settings: toJSON(settings)}})
	return t
}

func newTurn(account Account, id string, to turn.Destination, settings turn.Settings, start time.Time) *Turn {
	seed := fnv.New64a()
	seed.Write([]byte(id))
	machine := reply.New(reply.Config{
		Settings: settings, Manifest: account.Manifest, Destination: to, Secrets: account.Secrets, Seed: seed.Sum64(),
	}, start)
	return &Turn{
		account: account, id: id, seed: seed.Sum64(), destination: to, start: start, now: start,
		machine: machine, current: map[int]*post{}, blocks: reply.Choose(settings, account.Manifest, to).Kind == reply.Blocks,
	}
}

// Apply takes in events, and reports whether [Turn.Next] may now have something new to say.
func (t *Turn) Apply(now time.Time, events ...turn.Event) (wake bool) {
	if t.health != broken {
		wake = t.take(now, events)
	}
	return wake || t.health == broken
}

func (t *Turn) take(now time.Time, events []turn.Event) (wake bool) {
	defer t.containPanic()
	t.advance(now)
	for len(events) > 0 {
		e, count := joinDeltas(events)
		events = events[count:]
		if len(t.log) > maxLogBytes && !e.Ends() {
			e = turn.Event{Type: turn.Error, Text: "The reply had too many parts, so it ends here."}
		}
		if t.Ended() && e.Type != turn.Stop {
			break
		}
		if e.Type == turn.TextDelta && e.Text != "" {
			t.record(&ledger.Record{TextDelta: e.Text, Joined: uint32(count - 1)})
		} else {
			t.record(&ledger.Record{Event: toJSON(e)})
		}
		t.apply(e)
		wake = wake || e.Type != turn.TextDelta && e.Type != turn.ReasoningDelta
	}
	if !wake && now.Before(t.throttledTo) {
		return false // more text changes nothing until the next frame is due
	}
	deadline := t.plan.Deadline
	changed := t.refresh()
	return wake || changed || !earliest(deadline, t.plan.Deadline).Equal(deadline)
}

// joinDeltas returns the first event, with the text of any deltas that follow it if it is one, and
// how many events that makes. The machine's cost is mostly for each event, not for each byte.
func joinDeltas(events []turn.Event) (first turn.Event, count int) {
	size := 0
	for count < len(events) && events[count].Type == turn.TextDelta && events[count].Text != "" {
		size += len(events[count].Text)
		count++
	}
	if count < 2 {
		return events[0], 1
	}
	var text strings.Builder
	text.Grow(size)
	for _, e := range events[:count] {
		text.WriteString(e.Text)
	}
	return turn.Event{Type: turn.TextDelta, Text: text.String()}, count
}

func (t *Turn) apply(e turn.Event) {
	t.machine.Apply(e, t.now)
	if e.Type == turn.Stop {
		t.stopped, t.settled = true, 0
	}
	if e.Ends() && t.ending == "" {
		t.ending = e.Type
	}
}

// containPanic turns a bug that one reply runs into into that turn's failure. The reply is
// stored, so a panic would otherwise end the daemon at this start and at every later one.
func (t *Turn) containPanic() {
	if cause := recover(); cause != nil {
		t.health, t.ending = broken, cmp.Or(t.ending, turn.Error)
		t.failure = fmt.Sprintf("a bug in openclawd: %v\n%s", cause, debug.Stack())
	}
}

// Ended reports whether the turn takes no more events.
func (t *Turn) Ended() bool { return t.ending != "" }

// Ending is the event that ended the turn, if one has.
func (t *Turn) Ending() turn.EventType { return t.ending }

// Done reports whether the turn has ended and needs no more calls.
func (t *Turn) Done() bool { return t.done }

// Answer is the answer's Markdown so far.
func (t *Turn) Answer() string { return t.machine.Answer() }

// Unstored returns the records made since it was last called.
func (t *Turn) Unstored() []byte {
	records := t.log[t.stored:len(t.log):len(t.log)]
	t.stored = len(t.log)
	return records
}

// Log returns every record of the turn, from which [Resume] can rebuild it.
func (t *Turn) Log() []byte { return t.log }

func (t *Turn) advance(now time.Time) {
	t.now = latest(t.now, t.start.Add(now.Sub(t.start).Truncate(time.Millisecond)))
}

func (t *Turn) elapsedMs() int64 { return t.now.Sub(t.start).Milliseconds() }

func (t *Turn) at(ms int64) time.Time { return t.start.Add(time.Duration(ms) * time.Millisecond) }

// refresh asks the machine for its plan, and reports whether any message changed.
func (t *Turn) refresh() bool {
	t.plan = t.machine.Desired(t.now)
	t.settled = min(t.settled, t.plan.Changed)
	if t.plan.Ending != "" {
		t.ending = t.plan.Ending
	}
	return t.plan.Changed < len(t.plan.Messages)
}

// setback tells the machine what the platform would not do.
func (t *Turn) setback(message int, kind reply.Setback) {
	t.record(&ledger.Record{Setback: &ledger.Setback{Message: uint32(message), Kind: uint32(kind)}})
	t.machine.Setback(message, kind, t.now)
}

func (t *Turn) record(r *ledger.Record) {
	r.AtMs = t.elapsedMs()
	t.log = ledger.Append(t.log, r)
}

func toJSON(plainData any) []byte {
	encoded, _ := json.Marshal(plainData) // cannot fail for strings and numbers
	return encoded
}
