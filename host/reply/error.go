package reply

import (
	"regexp"
	"strings"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/redact"
)

const (
	maxErrorChars = 1000
	generalError  = "The reply failed."
)

// internalDetail matches what marks an error as written for a programmer.
var internalDetail = regexp.MustCompile(strings.Join([]string{
	`[/\\][^\s/\\]*[/\\]`,            // a path or a URL
	`\d+(?:\.\d+){3}|[a-z\]]:\d{2,}`, // an address, a port or a line number
	`\w(?:Error|Exception)\b|^Traceback|^panic:`,
	`[{\x00-\x08\x0b-\x1f\x7f]`, // data, or a terminal's escapes
}, "|"))

// forReaders is the first line of an error, which a stack trace would follow, if that is fit to be shown.
func forReaders(secrets *redact.Set, text string) string {
	text, _, _ = strings.Cut(gated(secrets, text), "\n")
	if text = markdown.Truncate(text, maxErrorChars); text == "" || internalDetail.MatchString(text) {
		return generalError
	}
	return text
}

func (m *Machine) tellError(text string) {
	for _, msg := range cut(Aside, markdown.Escape(forReaders(m.Secrets, text)), m.hardRules()) {
		m.admit(0, msg)
	}
}
