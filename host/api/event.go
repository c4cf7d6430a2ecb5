package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

const byteOrderMark = "\ufeff"

// Event is a turn's event as a program pushes it.
type Event struct {
	turn.Event
	Seq int `json:"seq,omitempty" minimum:"1" doc:"The event's place in its turn, counting from 1. It makes a resend harmless."`
}

func (e *Event) check() error {
	if err := checkIDs(e.ID, e.ReplyTo); err != nil {
		return err
	}
	return e.Check()
}

func checkIDs(ids ...string) error {
	for _, id := range ids {
		if len(id) > MaxIDBytes {
			return fmt.Errorf("an id can have up to %d bytes, and %.16q… has %d", MaxIDBytes, id, len(id))
		}
	}
	return nil
}

// parseEvent reads and checks one line.
func parseEvent(line string) (e Event, err error) {
	if err := checkCharacters(line); err != nil {
		return e, err
	}
	e, plain := parseText(line)
	if !plain {
		if e, err = parseAny(line); err != nil {
			return e, err
		}
	}
	return e, e.check()
}

// parseText reads an event that has only a type, text and a seq, as nearly all do, several times
// as fast as parseAny. It declines any other line.
func parseText(line string) (e Event, ok bool) {
	if line[0] != '{' || !gjson.Valid(line) {
		return e, false
	}
	gjson.Parse(line).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "type":
			e.Type, ok = turn.EventType(value.Str), value.Type == gjson.String
		case "text":
			e.Text, ok = value.Str, value.Type == gjson.String
		case "seq":
			seq, err := strconv.Atoi(value.Raw)
			e.Seq, ok = seq, err == nil && seq > 0
		default:
			ok = false
		}
		return ok
	})
	return e, ok
}

func parseAny(line string) (Event, error) {
	var written struct {
		turn.Event
		Seq *int `json:"seq"`
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields() // a misspelt "text" would lose the reply
	err := decoder.Decode(&written)
	switch {
	case err != nil:
		return Event{}, fmt.Errorf("not an event, which is a JSON object on one line: %w", err)
	case int(decoder.InputOffset()) < len(line):
		return Event{}, errors.New("something follows the event on its line")
	case written.Seq == nil:
		return Event{Event: written.Event}, nil
	case *written.Seq < 1:
		return Event{}, errors.New("seq counts from 1")
	}
	return Event{written.Event, *written.Seq}, nil
}

// checkCharacters refuses JSON that a decoder would silently put U+FFFD into. Text that was cut
// inside a character is the usual cause.
func checkCharacters(source string) error {
	if !utf8.ValidString(source) {
		return errors.New("the text is not UTF-8, or was cut inside a character")
	}
	const escape = len(`\u0000`)
	for {
		at := strings.IndexByte(source, '\\')
		if at < 0 || len(source)-at < escape {
			return nil
		}
		unit := escapedUnit(source[at:])
		switch {
		case !utf16.IsSurrogate(unit):
			source = source[at+2:]
		case utf16.DecodeRune(unit, escapedUnit(source[at+escape:])) != utf8.RuneError:
			source = source[at+2*escape:]
		default:
			return fmt.Errorf("%s is half of a character: keep a surrogate pair together", source[at:at+escape])
		}
	}
}

// escapedUnit returns the value of the \u escape that source starts with, or 0.
func escapedUnit(source string) rune {
	digits, escaped := strings.CutPrefix(source, `\u`)
	if !escaped || len(digits) < 4 {
		return 0
	}
	unit, _ := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit)
}
