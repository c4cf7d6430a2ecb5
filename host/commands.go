package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/host/inbound"
	"github.com/openclawd/openclawd/host/markdown"
	"github.com/openclawd/openclawd/host/reply"
	"github.com/openclawd/openclawd/host/turn"
)

// command carries out a chat command at once. Its answer takes its place in the queue.
func (in *arrival) command(ctx context.Context, command inbound.Command) error {
	m, err := in.conversation.recall(ctx)
	if err != nil {
		return err
	}
	var answer string
	switch command.Name {
	case "stop":
		answer, err = in.stopCommand(ctx)
	case "new":
		answer = "Starting afresh."
		err = in.conversation.remember(ctx, func(m *memory) { m.Session, m.History, m.Last = m.Session+1, nil, nil })
	case "retry":
		if last := in.lastQuestion(m); last != nil {
			return in.ask(ctx, question{Text: last.Text, Attachments: last.Attachments, Replaces: last.Turn})
		}
		answer = "There is no question to ask again."
	case "approve", "deny":
		answer, err = in.decideCommand(ctx, command.Name == "approve")
	case "reasoning":
		answer, err = in.reasoningCommand(ctx, m, turn.Reasoning(command.Argument))
	case "stream":
		answer, err = in.streamCommand(ctx, m, turn.Mode(command.Argument))
	case "status":
		answer = in.statusCommand(m)
	default:
		answer = in.helpCommand()
	}
	if err != nil || answer == "" {
		return err
	}
	return in.say(ctx, answer)
}

// lastQuestion may still be in the queue, as when its turn is telling of an interruption.
func (in *arrival) lastQuestion(m memory) *question {
	for _, r := range slices.Backward(in.conversation.runs()) {
		if r.origin.Question != nil {
			return r.origin.Question
		}
	}
	return m.Last
}

func (in *arrival) stopCommand(ctx context.Context) (string, error) {
	stopped, err := in.stopRuns(ctx, in.conversation.runs())
	if stopped == 0 {
		return "There is no reply of yours to stop.", err
	}
	return "Stopped.", err
}

// decideCommand answers the oldest approval that the chat shows. The reply that then goes on is
// answer enough.
func (in *arrival) decideCommand(ctx context.Context, granted bool) (string, error) {
	for _, r := range in.conversation.runs() {
		asked := r.asked()
		if asked == "" || !in.sender.MayControl(r.origin.Asker) {
			continue
		}
		// The mark comes first, so that a redelivery cannot answer the next approval.
		if err := in.markHandled(ctx); err != nil {
			return "", err
		}
		if err := r.decide(ctx, asked, granted, in.sender.ID); !errors.Is(err, ErrNotFound) {
			return "", err
		}
	}
	return "Nothing is waiting for your approval.", nil
}

func (in *arrival) reasoningCommand(ctx context.Context, m memory, level turn.Reasoning) (string, error) {
	levels := []turn.Reasoning{turn.ReasoningOff, turn.ReasoningOn, turn.ReasoningStream}
	if !slices.Contains(levels, level) {
		return fmt.Sprintf("Reasoning is `%s`. Choose %s.", m.settings(in.setup, in.to.Chat).Reasoning, choices(levels)), nil
	}
	return fmt.Sprintf("Reasoning is now `%s`.", level), in.conversation.remember(ctx, func(m *memory) { m.Reasoning = level })
}

func (in *arrival) streamCommand(ctx context.Context, m memory, mode turn.Mode) (string, error) {
	const configured turn.Mode = "default"
	modes := []turn.Mode{turn.ModeOff, turn.ModePartial, turn.ModeBlock, turn.ModeProgress, configured}
	if in.setup.Manifest.Presentation.QuietMode {
		modes = append(modes, turn.ModeQuiet)
	}
	if !slices.Contains(modes, mode) {
		return fmt.Sprintf("Replies arrive as: %s. Choose %s.", in.path(m), choices(modes)), nil
	}
	if m.Mode = mode; mode == configured {
		m.Mode = ""
	}
	err := in.conversation.remember(ctx, func(stored *memory) { stored.Mode = m.Mode })
	return fmt.Sprintf("Replies now arrive as: %s.", in.path(m)), err
}

func (in *arrival) path(m memory) string {
	return markdown.Escape(reply.Choose(m.settings(in.setup, in.to.Chat), in.setup.Manifest, in.to).String())
}

func (in *arrival) statusCommand(m memory) string {
	lines := []string{
		"Replies: " + in.path(m),
		fmt.Sprintf("Reasoning: %s", m.settings(in.setup, in.to.Chat).Reasoning),
		fmt.Sprintf("Open turns: %d", len(in.conversation.runs())),
		"Your id: " + markdown.Escape(in.sender.ID),
		"This chat's id: " + markdown.Escape(in.to.Chat),
	}
	if agent := in.setup.Agent; agent != nil {
		lines = append(lines, "Agent: "+markdown.Escape(agent.Name), fmt.Sprintf("Remembered exchanges: %d", len(m.History)))
	}
	return "- " + strings.Join(lines, "\n- ")
}

func (in *arrival) helpCommand() string {
	var help strings.Builder
	for _, usage := range inbound.Commands {
		if in.setup.Agent != nil || !usage.NeedsAgent {
			fmt.Fprintf(&help, "- `%s`: %s\n", strings.TrimSpace("/"+usage.Name+" "+usage.Arguments), usage.Does)
		}
	}
	return help.String()
}

func choices[T ~string](values []T) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = "`" + string(value) + "`"
	}
	return strings.Join(quoted[:len(quoted)-1], ", ") + " or " + quoted[len(quoted)-1]
}
