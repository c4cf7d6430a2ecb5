package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/openclawd/openclawd/host/turn"
)

// maxAt bounds a script's clock: a turn waiting for a day makes a call every few seconds of it.
const maxAt = 24 * time.Hour

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// FromMarkdown gives a text as a model would write it: in deltas of size characters (0 for all at
// once) at rate a second, and then its ending.
func FromMarkdown(text string, size int, rate float64) iter.Seq[Timed] {
	return func(yield func(Timed) bool) {
		var at time.Duration
		for n, rest := 0, text; rest != ""; n++ {
			delta := firstCharacters(rest, size)
			rest, at = rest[len(delta):], time.Duration(float64(n)/rate*float64(time.Second))
			if !yield(Timed{at, turn.Event{Type: turn.TextDelta, Text: delta}}) {
				return
			}
		}
		for _, ending := range []turn.EventType{turn.TextEnd, turn.MessageEnd, turn.Final} {
			if !yield(Timed{at, turn.Event{Type: ending}}) {
				return
			}
		}
	}
}

func firstCharacters(text string, count int) string {
	if count == 0 {
		return text
	}
	end := 0
	for ; count > 0 && end < len(text); count-- {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return text[:end]
}

// FromEvents reads one JSON event a line. An event without atMs follows the one before it at the
// rate, and none overtakes another. Besides an agent's events there is "stop", for a person's.
func FromEvents(lines string, rate float64) ([]Timed, error) {
	var events []Timed
	var next time.Duration
	for i, line := range strings.Split(lineEnds.Replace(lines), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		e, err := readEvent(line, next)
		if n := len(events); err == nil && n > 0 {
			e.At = max(e.At, events[n-1].At)
			if events[n-1].Ends() && e.Type != turn.Stop {
				err = fmt.Errorf("no event can follow a %s event", events[n-1].Type)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		events = append(events, e)
		next = e.At + time.Duration(float64(time.Second)/rate)
	}
	return events, nil
}

func readEvent(line string, otherwiseAt time.Duration) (Timed, error) {
	var written struct {
		turn.Event
		AtMs *float64 `json:"atMs"`
		Seq  int      `json:"seq"` // so that what was pushed to the HTTP API can be replayed
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&written); err != nil {
		return Timed{}, explain(line, err)
	}
	if strings.TrimSpace(line[decoder.InputOffset():]) != "" {
		return Timed{}, errors.New("there is more after the event: write one on each line, with no commas")
	}
	e := Timed{otherwiseAt, written.Event}
	if written.AtMs != nil {
		if *written.AtMs < 0 || *written.AtMs > float64(maxAt.Milliseconds()) {
			return e, fmt.Errorf("atMs must be from 0 to %d", maxAt.Milliseconds())
		}
		e.At = time.Duration(*written.AtMs * float64(time.Millisecond))
	}
	if e.Type == turn.Stop {
		return e, nil
	}
	return e, e.Check()
}

// explain words a decoder's error for someone who knows JSON and not Go.
func explain(line string, err error) error {
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !strings.HasPrefix(strings.TrimSpace(line), "{") || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("not an event: each line is one whole JSON object, with no array, comment or fence around it")
	case isMistyped:
		return fmt.Errorf("%s cannot be this %s", mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:], mistyped.Value)
	default:
		return fmt.Errorf("not an event: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
}
