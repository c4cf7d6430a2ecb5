package reply

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The bounds of one turn. A turn that passes one ends as an error, after what fitted.
const (
	MaxReplyBytes     = 2 << 20 // answer text, captions and approvals
	MaxReasoningBytes = 8 << 20
	MaxSteps          = 10_000 // tool calls, commentary and approvals
	MaxAttachments    = 100
	MaxMessages       = 10_000
)

// Bounds on a tool's delayed progress. What passes them is left out or shown sooner.
const (
	maxNotes   = 16
	maxAfterMs = 24 * 60 * 60 * 1000
)

// A resource is something of which a turn may use only so much.
type resource int

const (
	replyBytes resource = iota
	reasoningBytes
	steps
	attachments
	resources
)

var bounds = [resources]struct {
	most int
	name string
}{
	replyBytes:     {MaxReplyBytes, fmt.Sprintf("%d MiB of text", MaxReplyBytes>>20)},
	reasoningBytes: {MaxReasoningBytes, fmt.Sprintf("%d MiB of reasoning", MaxReasoningBytes>>20)},
	steps:          {MaxSteps, fmt.Sprintf("%d steps", MaxSteps)},
	attachments:    {MaxAttachments, fmt.Sprintf("%d attachments", MaxAttachments)},
}

// spend uses some of a resource, and reports whether there was that much.
func (m *Machine) spend(r resource, amount int) bool {
	m.spent[r] += amount
	return m.spent[r] <= bounds[r].most
}

// afford spends a text's bytes, and returns as much of it as there was room for.
func (m *Machine) afford(r resource, text string) string {
	room := max(bounds[r].most-m.spent[r], 0)
	if m.spend(r, len(text)) || text == "" {
		return text
	}
	for room > 0 && !utf8.RuneStart(text[room]) {
		room--
	}
	return text[:room]
}

// overrun tells the reader which bound the turn has passed, if any.
func (m *Machine) overrun() string {
	const notice = "The reply passed the limit of %s, so it ends here."
	for r, bound := range bounds {
		if m.spent[r] > bound.most {
			return fmt.Sprintf(notice, bound.name)
		}
	}
	if m.full {
		return fmt.Sprintf(notice, fmt.Sprintf("%d messages", MaxMessages))
	}
	return ""
}

// affordAgain is afford for the whole text of the answer's last message, which is paid for as far
// as it was streamed.
func (m *Machine) affordAgain(text string) string {
	if m.answer.stage != passed || strings.HasPrefix(text, m.answer.since(m.answer.last)) {
		m.spent[replyBytes] = max(m.spent[replyBytes]-(len(m.answer.text)-m.answer.last), 0)
	}
	return m.afford(replyBytes, text)
}
