package reply

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/openclawd/openclawd/abi/manifest"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/turn"
)

// draftDelay is how long the agent works before there is a progress draft.
const draftDelay = 1500 * time.Millisecond

// progress shows a draft of what the agent is doing, and the answer only when that is complete.
type progress struct {
	finalOnly
	started time.Time
	label   string
	wait    *timer   // for draftDelay; nil once that has passed
	draft   *message // nil until it appears
}

func newProgress(base finalOnly) *progress {
	p := &progress{finalOnly: base, started: base.now}
	if labels := p.Settings.Progress.Labels; len(labels) > 0 {
		p.label = p.oneLine(labels[p.random.IntN(len(labels))])
	}
	p.wait = p.after(draftDelay, func() {
		p.wait = nil
		p.refresh()
	})
	return p
}

func (p *progress) heading() string {
	if p.Manifest.Presentation.CommentaryAsLabel {
		return cmp.Or(p.activity.commentary, p.label)
	}
	return p.label
}

func (p *progress) view() view {
	v := p.activityView()
	v.label = p.heading()
	return v
}

func (p *progress) refresh() {
	if p.draft == nil {
		if p.wait != nil || p.transport == None || p.lastReply() || p.heading() == "" && p.activity.size() == 0 {
			return
		}
		p.draft = p.begin(Activity, p.transport, p.view)
	}
	p.draft.tasks = p.cards(p.draft)
	p.show(p.draft)
}

func (p *progress) renew() {
	p.withdraw(p.draft)
	p.draft = nil
	p.refresh()
}

func (p *progress) end() {
	p.cancel(p.wait)
	reply := p.pack()
	if p.draft != nil {
		reply = p.endDraft(p.summarize(reply))
	}
	p.post(reply...)
}

// endDraft gives the draft its fate, and returns the messages of the reply that must follow it.
func (p *progress) endDraft(reply []*message) []*message {
	style, draft := p.Manifest.Presentation, p.draft
	becomes := style.ProgressEnd == manifest.BecomeReply || draft.Transport == Stream && !p.Manifest.Stream.Draft
	stays := style.ProgressEnd == manifest.KeepDraft
	if p.ending == turn.Error {
		stays = style.KeepFailedDraft
	}
	switch {
	case becomes && len(reply) > 0 && draft.index == len(p.order)-1:
		draft.Kind = reply[0].Kind
		p.seal(draft, reply[0].text)
		p.retarget(draft)
		return reply[1:]
	case !stays || !p.freeze(draft):
		p.withdraw(draft)
	}
	return reply
}

// summarize ends a reply with a small line of what the draft counted, where that is the convention.
func (p *progress) summarize(reply []*message) []*message {
	if !p.Manifest.Presentation.ProgressSummary || p.ending != turn.Final || len(p.answer.text) == 0 {
		return reply
	}
	counts := append(counted(p.thinking.runs, "thought"), counted(p.activity.calls, "tool call")...)
	counts = append(counts, p.now.Sub(p.started).Round(time.Second).String())
	summary := markdown.Small(strings.Join(counts, " · "))
	if len(reply) > 0 && p.addTo(reply[len(reply)-1], summary) {
		return reply
	}
	return append(reply, cut(Aside, summary, p.hardRules())...)
}

func counted(n int, thing string) []string {
	switch n {
	case 0:
		return nil
	case 1:
		return []string{"1 " + thing}
	}
	return []string{fmt.Sprintf("%d %ss", n, thing)}
}
