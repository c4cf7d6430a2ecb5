package agent

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// object is a JSON object of a request.
type object = map[string]any

// maxInline bounds a text file that is quoted in the message.
const maxInline = 256 << 10

const pdfType = "application/pdf"

var (
	imageTypes    = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	documentTypes = append([]string{pdfType}, imageTypes...)
)

// compose splits the message into its text and the files that go as they are, which are those of
// the accepted types. Text files are quoted in the text, and any other is only mentioned there.
func (r Request) compose(accepted []string) (string, []File) {
	var (
		paragraphs []string
		native     []File
	)
	if r.Text != "" {
		paragraphs = append(paragraphs, r.Text)
	}
	for _, file := range r.Files {
		// Chat platforms mislabel files, and models refuse one whose bytes differ from its label.
		actual := http.DetectContentType(file.Data)
		isText := utf8.Valid(file.Data) && !bytes.ContainsRune(file.Data, 0) && actual != pdfType
		switch {
		case slices.Contains(accepted, actual):
			file.ContentType = actual
			native = append(native, file)
		case isText && len(file.Data) > 0 && len(file.Data) <= maxInline:
			text := strings.TrimPrefix(string(file.Data), "\ufeff")
			paragraphs = append(paragraphs, fmt.Sprintf("Attached file %q:\n%s", file.Name, fenced(text)))
		default:
			paragraphs = append(paragraphs, fmt.Sprintf("[The user attached %q (%s, %d bytes), which cannot be passed on to you.]",
				file.Name, file.ContentType, len(file.Data)))
		}
	}
	return strings.Join(paragraphs, "\n\n"), native
}

// fenced puts text in a code block that nothing in it can close.
func fenced(text string) string {
	longest := 2
	for ticks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(ticks))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimRight(text, "\r\n") + "\n" + fence
}

func (f File) base64() string { return base64.StdEncoding.EncodeToString(f.Data) }

func (f File) dataURL() string { return dataURL(f.ContentType, f.base64()) }

func dataURL(contentType, encoded string) string { return "data:" + contentType + ";base64," + encoded }

// content is the message as most protocols take it: a string, or a list of parts if it has files.
func (r Request) content(accepted []string, textType string, part func(File) object) any {
	text, files := r.compose(accepted)
	if len(files) == 0 {
		return text
	}
	var parts []object
	if text != "" {
		parts = append(parts, object{"type": textType, "text": text})
	}
	for _, file := range files {
		parts = append(parts, part(file))
	}
	return parts
}

// messages lists the system prompt, if any, the history and then the new message's content.
// An exchange with an empty side is left out: models refuse empty messages, and some chat
// templates refuse roles that do not alternate.
func (r Request) messages(system string, content any) []object {
	var list []object
	if system != "" {
		list = append(list, object{"role": "system", "content": system})
	}
	for _, past := range r.History {
		if strings.TrimSpace(past.Question) != "" && strings.TrimSpace(past.Answer) != "" {
			list = append(list, object{"role": "user", "content": past.Question}, object{"role": "assistant", "content": past.Answer})
		}
	}
	return append(list, object{"role": "user", "content": content})
}

// setIf sets a field unless the value is zero.
func setIf[T comparable](body object, key string, value T) {
	var zero T
	if value != zero {
		body[key] = value
	}
}

// kind is what several protocols call a file of one of the documentTypes.
func (f File) kind() string {
	if f.ContentType == pdfType {
		return "document"
	}
	return "image"
}

// rawJSON copies a part of an event for a later request.
func rawJSON(value gjson.Result) json.RawMessage { return json.RawMessage(cmp.Or(value.Raw, "null")) }

// copyFields copies those of the keys that an event has.
func copyFields(to object, event gjson.Result, keys ...string) {
	for _, key := range keys {
		if value := event.Get(key); value.Exists() {
			to[key] = rawJSON(value)
		}
	}
}
