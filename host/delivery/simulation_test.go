package delivery

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/delivery/ledger"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

var (
	seeds    = flag.Int("seeds", 200, "how many seeds the simulation runs")
	onlySeed = flag.Int("seed", -1, "run only this seed of the simulation, and print what happens")
)

// Each seed is a platform, settings, a reply and faults. It runs once undisturbed, and then once
// for each point between a store write and a platform call, with a crash there.
func TestSimulationKeepsEveryPromise(t *testing.T) {
	if *onlySeed >= 0 {
		simulate(t, *onlySeed)
		return
	}
	var workers sync.WaitGroup
	for first := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := first; seed < *seeds; seed += runtime.GOMAXPROCS(0) {
				simulate(t, seed)
			}
		})
	}
	workers.Wait()
}

func simulate(t *testing.T, seed int) {
	for crashAt := 0; ; crashAt++ {
		w := newWorld(uint64(seed), crashAt)
		if problem := w.run(); problem != "" {
			t.Errorf("-seed %d (%s, %s), crash at point %d: %s\n%s", seed, w.name, w.settings.Mode, crashAt, problem, strings.Join(w.trace, "\n"))
			return
		}
		if crashAt > w.points {
			return
		}
	}
}

// world is one run: a program that pushes events, a host with a disk, and a platform.
type world struct {
	name     string
	dice     *rand.Rand
	platform *platform
	settings turn.Settings
	script   []timedEvent
	words    []string // the answer's, in order
	stops    bool
	badLuck  float64

	now     time.Time
	turn    *Turn
	pushed  int    // the events that the turn has
	disk    []byte // what a crash leaves
	pending []byte // handed to the store, and perhaps not written yet

	points, crashAt int
	trace           []string
}

type timedEvent struct {
	at time.Time
	turn.Event
}

var epoch = time.UnixMilli(1_800_000_000_000)

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

func newWorld(seed uint64, crashAt int) *world {
	dice := rand.New(rand.NewPCG(seed, 0))
	names := slices.Sorted(maps.Keys(platforms))
	w := &world{name: names[seed%uint64(len(names))], dice: dice, now: epoch, crashAt: crashAt, badLuck: pick(dice, 0, 0.1, 0.3)}
	w.platform = newPlatform(w.name)
	w.platform.limit = pick(dice, 400, 400, 400, 250)

	s := turn.DefaultSettings()
	s.TextChunkLimit = 400
	s.Mode = pick(dice, turn.ModePartial, turn.ModePartial, turn.ModePartial, turn.ModeBlock, turn.ModeProgress, turn.ModeOff)
	s.Blocks.Enabled = new(dice.IntN(6) == 0)
	s.Blocks.Chunk = turn.Chunk{MinChars: 60, MaxChars: 150, Prefer: turn.BreakSentence}
	s.Blocks.Coalesce = turn.Coalesce{MinChars: 100, MaxChars: 400, Idle: time.Second}
	s.Blocks.MaxDelay = pick(dice, 0, 2*time.Second)
	s.Preview.Chunk = turn.Chunk{MinChars: 40, MaxChars: 120, Prefer: turn.BreakSentence}
	w.settings = s
	w.writeScript()
	return w
}

func (w *world) writeScript() {
	at := epoch
	add := func(wait time.Duration, e turn.Event) {
		at = at.Add(wait)
		w.script = append(w.script, timedEvent{at, e})
	}
	pace := pick(w.dice, 10*time.Millisecond, 100*time.Millisecond, 400*time.Millisecond)
	path := reply.Choose(w.settings, w.platform.manifest, turn.Destination{})
	written, delivered := 0, 0
	for part := range 1 + w.dice.IntN(2) {
		if id := fmt.Sprint(part); w.dice.IntN(2) == 0 {
			if path.Mode == turn.ModeProgress {
				w.words = w.words[:delivered] // the text before a tool is commentary there
			}
			add(pace, turn.Event{Type: turn.ToolStart, ID: id, Name: "lookup"})
			add(2*time.Second, turn.Event{Type: turn.ToolEnd, ID: id})
		}
		for range 1 + w.dice.IntN(20) {
			var text strings.Builder
			for range 4 {
				word := fmt.Sprintf("w%dx", written)
				written++
				w.words = append(w.words, word)
				fmt.Fprintf(&text, pick(w.dice, "%s ", "%s ", "%s ", "**%s** ", "`%s` ", "%s. ", "%s.\n\n"), word)
			}
			cut := w.dice.IntN(text.Len())
			add(pace, turn.Event{Type: turn.TextDelta, Text: text.String()[:cut]})
			add(pace, turn.Event{Type: turn.TextDelta, Text: text.String()[cut:]})
		}
		if w.dice.IntN(5) == 0 {
			add(pace, turn.Event{Type: turn.Media, MediaURL: fmt.Sprint("https://example.com/", part)})
			delivered = len(w.words)
		}
	}
	ending := pick(w.dice, turn.Final, turn.Final, turn.Final, turn.Final, turn.Error, turn.Stop)
	w.stops = ending == turn.Stop
	last := turn.Event{Type: ending}
	if ending == turn.Error {
		last.Text = "It broke."
	}
	add(pace, last)
}

func (w *world) account() Account {
	return Account{Manifest: w.platform.manifest, Budgets: NewBudgets(w.platform.manifest.Budgets, 0)}
}

func (w *world) note(format string, args ...any) {
	if *onlySeed >= 0 {
		w.trace = append(w.trace, fmt.Sprintf("%7d ", w.now.Sub(epoch).Milliseconds())+fmt.Sprintf(format, args...))
	}
}

// run drives the turn as the host does, and returns the first broken promise.
func (w *world) run() string {
	w.turn = New(w.account(), "turn", turn.Destination{Chat: "chat"}, w.settings, w.now)
	w.sync()
	for steps := 0; !w.turn.Done(); steps++ {
		if steps > 5000 {
			return "the turn never ends"
		}
		call, wake := w.turn.Next(w.now)
		switch {
		case call != nil:
			w.perform(call)
		case w.turn.Done():
		case wake.IsZero() && w.pushed == len(w.script):
			return "the turn waits for nothing"
		case !wake.IsZero() && !wake.After(w.now):
			return "the turn spins"
		default:
			w.sleep(wake)
		}
	}
	return w.verdict()
}

// sleep passes time until wake, or until an event wakes the driver.
func (w *world) sleep(wake time.Time) {
	for w.pushed < len(w.script) && (wake.IsZero() || w.script[w.pushed].at.Before(wake)) {
		if w.push() {
			return
		}
	}
	w.now = latest(w.now, wake)
}

func (w *world) push() bool {
	e := w.script[w.pushed]
	w.pushed++
	w.now = latest(w.now, e.at)
	if e.Type != turn.TextDelta {
		w.note("event %s", e.Type)
	}
	return w.turn.Apply(w.now, e.Event)
}

func (w *world) sync() {
	w.disk, w.pending = slices.Concat(w.disk, w.pending, w.turn.Unstored()), nil
}

func (w *world) perform(call *Call) {
	if w.crashes() {
		return
	}
	if w.disk, w.pending = append(w.disk, w.pending...), nil; call.Store {
		w.sync()
	}
	if w.crashes() {
		return
	}
	result := w.answer(call)
	w.note("%s #%d %q → %v", manifest.ActionName(call.Action.Kind), call.Action.Ordinal, call.Text, result.Outcome)
	if w.crashes() {
		return
	}
	back := w.now.Add(time.Duration(w.dice.IntN(200)) * time.Millisecond)
	for w.pushed < len(w.script) && w.script[w.pushed].at.Before(back) {
		w.push()
	}
	w.now = back
	w.turn.Report(call, result, 1, w.now)
	if call.Store {
		w.pending = append(w.pending, w.turn.Unstored()...)
	}
}

// crashes restarts the host if this is the point to. The program then resends what was not stored.
func (w *world) crashes() bool {
	if w.points++; w.points != w.crashAt {
		return false
	}
	w.note("crash")
	records, err := ledger.Read(w.disk)
	if err != nil {
		panic(err)
	}
	w.now, w.pushed, w.pending = w.now.Add(pick(w.dice, 100*time.Millisecond, 3*time.Second)), 0, nil
	if w.turn, err = Resume(w.account(), "turn", records, func(turn.Event) { w.pushed++ }); err != nil {
		panic(err)
	}
	w.turn.Restarted(w.now)
	return true
}

// answer has the platform take a call, or go wrong.
func (w *world) answer(call *Call) *abi.Result {
	if w.dice.Float64() >= w.badLuck || call.Action.Kind == abi.Action_KIND_TYPING {
		return w.platform.do(call, w.now)
	}
	target := w.platform.find(func(m *message) bool { return m.id == call.Action.Message.GetId() })
	changes := target != nil && call.Action.Kind != abi.Action_KIND_DELETE
	switch luck := w.dice.IntN(8); {
	case luck == 0:
		return &abi.Result{Outcome: abi.Outcome_OUTCOME_RETRY_AFTER, Pause: &abi.Pause{Ms: 3000}}
	case luck == 1:
		return outcome(abi.Outcome_OUTCOME_UNAVAILABLE)
	case luck == 2:
		return outcome(abi.Outcome_OUTCOME_UNKNOWN)
	case luck == 3 && changes && !call.Action.Last:
		target.deleted, target.open = true, false
	case luck == 4 && changes:
		target.open = false
	case luck == 5 && changes && call.Action.Kind != abi.Action_KIND_STREAM_STOP:
		return outcome(abi.Outcome_OUTCOME_REFUSED)
	case luck == 6 && call.Text != "" && call.Action.Content.Format != abi.PlainFormat && !call.repeats:
		return outcome(abi.Outcome_OUTCOME_BAD_MARKUP)
	default:
		w.platform.do(call, w.now)
		return outcome(abi.Outcome_OUTCOME_UNKNOWN)
	}
	return w.platform.do(call, w.now)
}

var answerWord = regexp.MustCompile(`w\d+x`)

func (w *world) verdict() string {
	receipt, can := w.turn.Receipt(), w.platform.manifest.Messages
	var words []string
	for _, m := range w.platform.visible() {
		w.note("left: %q", m.text)
		words = append(words, answerWord.FindAllString(m.text, -1)...)
		switch {
		case m.open:
			return "a stream is left open"
		case receipt.DuplicatePossible:
		case strings.Contains(strings.ToLower(m.text), "lookup") || m.text == "" && m.media == "":
			return fmt.Sprintf("the preview %q is left behind", m.text)
		}
	}
	switch {
	case len(w.platform.faults) > 0:
		return w.platform.faults[0]
	case receipt.Failure != "":
		return "the turn failed: " + receipt.Failure
	case w.platform.typing:
		return "typing is left on"
	case receipt.DuplicatePossible && (can.KeyLifetime > 0 || can.LookUp):
		return "a duplicate is possible on a platform that can rule them out"
	case w.stops && !receipt.DuplicatePossible && len(slices.Compact(slices.Sorted(slices.Values(words)))) < len(words):
		return fmt.Sprintf("a stopped reply is doubled: %q", words)
	case w.stops:
		return ""
	case !isSubsequence(w.words, words):
		return fmt.Sprintf("text is lost or out of order: %q", words)
	case len(words) != len(w.words) && !receipt.DuplicatePossible:
		return fmt.Sprintf("text is doubled, and the receipt does not say so: %q", words)
	}
	return ""
}

func isSubsequence(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}
