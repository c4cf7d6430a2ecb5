package reply

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/markdown"
)

// view is what an open message holds at one moment. Any part may be empty.
type view struct {
	label   string   // literal
	thought string   // Markdown
	lines   []string // literal
	text    string   // Markdown
}

// Render returns a message's content for a call on the given transport: in the platform's markup,
// or with plain in none. It is the expensive step, and changes no plan.
func (m *Machine) Render(id int, via Transport, plain bool) Frame {
	msg := m.message(id)
	if msg == nil || msg.State == Withdrawn {
		return Frame{}
	}
	name, renderer := m.renderer(via)
	if plain {
		name, renderer = abi.PlainFormat, markdown.NewRenderer(markdown.Unstyled(renderer.Format()))
	}
	frame := Frame{Format: name}
	if via == Stream {
		frame.Tasks = tasks(msg)
	}
	var rendered markdown.Rendered
	if msg.open() {
		switch v := msg.view(); {
		case !m.onlyGrows(msg.Transport) || v.thought != "":
			rendered = m.renderLive(v, renderer)
		case msg.Kind == Answer:
			rendered = m.renderSafely(v.text, renderer, markdown.Settled)
		case via == Stream && m.Manifest.Stream.StatusLine && len(frame.Tasks) == 0:
			rendered, frame.Status = m.renderSafely(m.compose(v.status()), renderer, markdown.Complete), true
		}
	} else {
		rendered = m.renderSafely(msg.text, renderer, markdown.Complete)
	}
	if plain && renderer.Format().Markup.RefusesLinks {
		rendered.Text, rendered.Plain = markdown.Unlink(rendered.Text), markdown.Unlink(rendered.Plain)
	}
	frame.Text, frame.Plain, frame.Spans = rendered.Text, rendered.Plain, rendered.Spans
	return frame
}

// renderer returns the turn's renderer of the format that a transport carries, and that format's name.
func (b *board) renderer(via Transport) (string, *markdown.Renderer) {
	name, format := b.format(via)
	if b.renderers[name] == nil {
		b.renderers[name] = markdown.NewRenderer(format)
	}
	return name, b.renderers[name]
}

// renderLive renders first and measures after, so that a view which fits, as most do, is parsed once.
func (m *Machine) renderLive(v view, renderer *markdown.Renderer) markdown.Rendered {
	if source := v.markdown(); markdown.Within(source, m.limit) {
		rendered := m.renderSafely(source, renderer, markdown.Healed)
		if rendered.Fits(renderer.Format()) && rendered.Units() <= m.limit {
			return rendered
		}
	}
	v.text = m.hardRules().Clip(v.text)
	return m.renderSafely(m.compose(v), renderer, markdown.Healed)
}

// renderSafely looks once more for secrets, as the reader would see them. The gate knows the usual
// ways in which markup can hide one; this catches the rest, at the price of the message's styles.
func (m *Machine) renderSafely(source string, renderer *markdown.Renderer, stage markdown.Stage) markdown.Rendered {
	rendered := renderer.Render(source, m.dialect, stage)
	if masked := m.Secrets.String(rendered.Plain); masked != rendered.Plain {
		return markdown.Render(markdown.Escape(masked), renderer.Format(), markdown.Complete)
	}
	return rendered
}

// status is the one line that stands for a view.
func (v view) status() view {
	if len(v.lines) == 0 {
		return view{label: v.label}
	}
	return view{label: v.lines[len(v.lines)-1]}
}

func (v view) markdown() string {
	if v.label == "" && v.thought == "" && len(v.lines) == 0 {
		return v.text
	}
	head := v.lines
	if v.label != "" {
		head = append([]string{v.label}, head...)
	}
	parts := []string{markdown.Escape(strings.Join(head, "\n")), v.thought, v.text}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// compose writes a view as Markdown that fits a message. What matters least gives way first.
func (b *board) compose(v view) string {
	for {
		source := v.markdown()
		switch {
		case source == v.text || b.fits(source):
			return source
		case v.thought != "":
			v.thought = ""
		case len(v.lines) > 1, len(v.lines) == 1 && v.label+v.text != "":
			v.lines = v.lines[1:]
		default:
			line := cmp.Or(v.label, strings.Join(v.lines, ""))
			if v = (view{text: v.text}); units(line) > 2 {
				v.label = markdown.Truncate(line, units(line)*3/4)
			}
		}
	}
}

// inView is an open message's view, with no more text than the message has room for.
func (b *board) inView(msg *message) view {
	v := msg.view()
	if !b.onlyGrows(msg.Transport) {
		v.text = b.hardRules().Clip(v.text)
	}
	return v
}

// freeze seals an open message with what it holds now, thinking aside, and reports whether that is anything.
func (b *board) freeze(msg *message) bool {
	v := b.inView(msg)
	v.thought = ""
	if msg.Kind == Answer {
		v = view{text: v.text}
	}
	text := strings.TrimRight(b.compose(v), " \n")
	if text != "" {
		b.seal(msg, text)
	}
	return text != ""
}

// tasks lists a message's cards. None is left running in a message that will not change again.
func tasks(msg *message) []*abi.Task {
	var list []*abi.Task
	for i, l := range msg.tasks {
		task := &abi.Task{Id: strconv.Itoa(i + 1), Title: l.text, State: l.state}
		if task.State == abi.Task_STATE_RUNNING && (!l.tool || !msg.open()) {
			task.State = abi.Task_STATE_DONE
		}
		list = append(list, task)
	}
	return list
}
