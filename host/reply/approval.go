package reply

import (
	"cmp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

const howToAnswer = "Answer /approve or /deny."

// ask posts an approval. Its text is literal and loses only secrets, so that neither markup nor a
// think tag can hide a part of what is asked.
func (m *Machine) ask(e turn.Event) {
	text := markdown.Escape(cmp.Or(strings.TrimSpace(m.Secrets.String(e.Text)), "A tool needs your approval."))
	if !m.Manifest.Messages.Buttons {
		text += "\n\n" + howToAnswer
	}
	parts := cut(Question, text, m.hardRules())
	if len(parts) == 0 {
		return
	}
	parts[len(parts)-1].Approval = e.ID
	m.gate.flush()
	m.makeWay()
	m.post(parts...)
	m.awaited = append(m.awaited, e.ID)
}

// decide closes an approval, and shows the answer where the question can be edited.
func (m *Machine) decide(e turn.Event) {
	answer := "✓ Approved"
	if e.Failed {
		answer = "✗ Denied"
	}
	m.awaited = slices.DeleteFunc(m.awaited, func(id string) bool { return id == e.ID })
	for _, msg := range m.questions() {
		if msg.Approval == e.ID {
			m.closeQuestion(msg, answer)
		}
	}
}

// expireQuestions closes the approvals that the turn's end leaves with nobody to hear the answer.
func (m *Machine) expireQuestions() {
	for _, msg := range m.questions() {
		m.closeQuestion(msg, "No longer open")
	}
}

func (m *Machine) questions() []*message {
	return slices.DeleteFunc(slices.Concat(m.order, m.delayed), func(msg *message) bool { return msg.Approval == "" })
}

func (m *Machine) closeQuestion(msg *message, outcome string) {
	msg.Approval = ""
	m.touch(msg)
	text := strings.TrimSpace(strings.TrimSuffix(msg.text, howToAnswer)) + "\n\n" + outcome
	if m.Manifest.Messages.Edit && m.fits(text) {
		m.reword(msg, text)
	}
}
