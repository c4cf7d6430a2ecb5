package sdk

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/openclawd/openclawd/abi"
)

// JSON builds a request's body from left to right, without reflection. Its slots stand for the
// action's text, which the host fills in. Inside an array, keys are ignored: pass "".
type JSON struct {
	parts   []*abi.Part // everything before literal
	literal []byte
	closers []byte // one for each open object or array
	filled  bool   // the innermost of them has a member
}

// Object starts a JSON object.
func Object() *JSON { return start('{', '}') }

// Array starts a JSON array.
func Array() *JSON { return start('[', ']') }

func start(opener, closer byte) *JSON {
	j := &JSON{literal: make([]byte, 0, 128)}
	return j.open(opener, closer)
}

// Str adds a string.
func (j *JSON) Str(key, value string) *JSON {
	j.key(key).quote(value)
	return j
}

// OptStr adds a string unless it is empty.
func (j *JSON) OptStr(key, value string) *JSON {
	if value == "" {
		return j
	}
	return j.Str(key, value)
}

// Int adds a number.
func (j *JSON) Int(key string, value int64) *JSON {
	j.key(key)
	j.literal = strconv.AppendInt(j.literal, value, 10)
	return j
}

// ID adds an id as a number if that spells it the same, and otherwise as a string.
// An empty id is left out.
func (j *JSON) ID(key, id string) *JSON {
	if number, err := strconv.ParseInt(id, 10, 64); err == nil && strconv.FormatInt(number, 10) == id {
		return j.Int(key, number)
	}
	return j.OptStr(key, id)
}

// Bool adds true or false.
func (j *JSON) Bool(key string, value bool) *JSON { return j.Raw(key, strconv.FormatBool(value)) }

// Flag adds true, or nothing.
func (j *JSON) Flag(key string, set bool) *JSON {
	if !set {
		return j
	}
	return j.Bool(key, true)
}

// Raw adds a value that is JSON already. Never pass it text that a user wrote.
func (j *JSON) Raw(key, value string) *JSON { return j.key(key).write(value) }

// Text adds the action's text, in the platform's markup, as a string.
func (j *JSON) Text(key string) *JSON { return j.Slot(key, "", abi.Part_SLOT_TEXT) }

// Plain adds the action's text, without markup, as a string.
func (j *JSON) Plain(key string) *JSON { return j.Slot(key, "", abi.Part_SLOT_PLAIN) }

// Spans fills the array that has just been opened with the text's spans, as the manifest writes them.
func (j *JSON) Spans() *JSON { return j.slot(abi.Part_SLOT_SPANS, abi.Part_ENCODING_RAW) }

// Slot adds a string made of a prefix and a slot. A file is in base64.
func (j *JSON) Slot(key, prefix string, slot abi.Part_Slot) *JSON {
	encoding := abi.Part_ENCODING_JSON
	if slot == abi.Part_SLOT_FILE {
		encoding = abi.Part_ENCODING_BASE64
	}
	return j.key(key).write(`"`).escape(prefix).slot(slot, encoding).write(`"`)
}

// Quoted adds other JSON as a string, for platforms that nest it so. It nests one level deep.
func (j *JSON) Quoted(key string, inner *JSON) *JSON {
	j.key(key).write(`"`)
	for _, part := range inner.Parts() {
		switch {
		case part.Slot == abi.Part_SLOT_LITERAL:
			j.escape(string(part.Literal))
		case part.Encoding == abi.Part_ENCODING_RAW:
			j.slot(part.Slot, abi.Part_ENCODING_JSON)
		case part.Encoding == abi.Part_ENCODING_JSON:
			j.slot(part.Slot, abi.Part_ENCODING_NESTED_JSON)
		case part.Encoding == abi.Part_ENCODING_NESTED_JSON:
			panic("sdk: a text slot can be inside only one Quoted")
		default:
			j.slot(part.Slot, part.Encoding)
		}
	}
	return j.write(`"`)
}

// Object opens an object, which takes what is added until [JSON.End].
func (j *JSON) Object(key string) *JSON { return j.key(key).open('{', '}') }

// Array opens an array, which takes what is added until [JSON.End].
func (j *JSON) Array(key string) *JSON { return j.key(key).open('[', ']') }

// End closes the innermost object or array.
func (j *JSON) End() *JSON {
	last := len(j.closers) - 1
	j.literal = append(j.literal, j.closers[last])
	j.closers, j.filled = j.closers[:last], true
	return j
}

// Parts closes whatever is open and returns the body. Nothing can be added afterwards.
func (j *JSON) Parts() []*abi.Part {
	j.finish()
	return append(slices.Clip(j.parts), &abi.Part{Literal: j.literal})
}

// Bytes is [JSON.Parts] for JSON without slots, such as a socket message or a checkpoint.
func (j *JSON) Bytes() []byte {
	if len(j.parts) > 0 {
		panic("sdk: JSON with a slot has no bytes; use Parts")
	}
	j.finish()
	return j.literal
}

func (j *JSON) finish() {
	for len(j.closers) > 0 {
		j.End()
	}
}

func (j *JSON) open(opener, closer byte) *JSON {
	j.literal = append(j.literal, opener)
	j.closers, j.filled = append(j.closers, closer), false
	return j
}

func (j *JSON) key(key string) *JSON {
	if j.filled {
		j.write(",")
	}
	j.filled = true
	if j.closers[len(j.closers)-1] == '}' {
		j.quote(key).write(":")
	}
	return j
}

func (j *JSON) slot(slot abi.Part_Slot, encoding abi.Part_Encoding) *JSON {
	j.parts = append(j.parts, &abi.Part{Literal: slices.Clip(j.literal)}, &abi.Part{Slot: slot, Encoding: encoding})
	j.literal = j.literal[len(j.literal):]
	return j
}

func (j *JSON) write(text string) *JSON {
	j.literal = append(j.literal, text...)
	return j
}

func (j *JSON) quote(text string) *JSON { return j.write(`"`).escape(text).write(`"`) }

func (j *JSON) escape(text string) *JSON {
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			j.literal = append(j.literal, '\\', byte(r))
		case r < ' ':
			j.literal = append(j.literal, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
		default:
			j.literal = utf8.AppendRune(j.literal, r)
		}
	}
	return j
}
