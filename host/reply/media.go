package reply

import (
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// mediaFailure says nothing of the address, which may be a path on the host or carry a signature.
const mediaFailure = "An attachment could not be sent."

// repeatsCaption reports whether an event's text already went out with one of its attachments.
func (m *Machine) repeatsCaption(e turn.Event) bool {
	return slices.ContainsFunc(e.Attachments(), func(url string) bool {
		caption, sent := m.captions[url]
		return sent && caption == strings.TrimSpace(e.Text)
	})
}

func (m *Machine) sendMedia(e turn.Event) {
	caption := ""
	if !m.repeatsCaption(e) {
		caption = gated(m.Secrets, e.Text)
	}
	messages := m.attach(e)
	if len(messages) > 0 && m.captionFits(caption) {
		messages[0].text, caption = caption, ""
	}
	if messages = append(messages, cut(Aside, caption, m.messageRules())...); len(messages) > 0 {
		m.gate.flush()
		m.makeWay()
		m.post(messages...)
	}
}

// attach returns a message for each of an event's attachments that the turn has not sent.
func (m *Machine) attach(e turn.Event) []*message {
	var messages []*message
	for _, url := range e.Attachments() {
		if _, sent := m.captions[url]; sent || url == "" {
			continue
		}
		if !m.spend(attachments, 1) {
			break
		}
		m.captions[url] = strings.TrimSpace(e.Text)
		msg := sealed(Aside, mediaFailure)
		if m.Manifest.Media != nil {
			msg = sealed(Attachment, "")
			msg.MediaURL = url
		}
		messages = append(messages, msg)
	}
	return messages
}

func (m *Machine) captionFits(caption string) bool {
	if m.Manifest.Media == nil || m.Manifest.Media.CaptionLimit == 0 || units(caption) > m.limit {
		return false
	}
	_, format := m.format(None)
	format.Limit = m.Manifest.Media.CaptionLimit
	return m.dialect.Render(caption, format, markdown.Complete).Fits(format)
}

// detach replaces an attachment with its caption and a word that it failed.
func (m *Machine) detach(msg *message) {
	text := mediaFailure
	if msg.text != "" {
		text += "\n\n" + msg.text
	}
	parts := cut(Aside, text, m.hardRules())
	msg.Kind, msg.MediaURL = Aside, ""
	m.reword(msg, parts[0].text)
	m.follow(msg, parts[1:])
}
