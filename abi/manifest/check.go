package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/openclawd/openclawd/abi"
)

// minLimit leaves room for a fence, a table's header or a link around some text.
const minLimit = 100

var validName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// checker collects a manifest's problems, each with the key at fault.
type checker struct{ problems []string }

func (c *checker) that(ok bool, key, problem string, args ...any) {
	if !ok {
		c.problems = append(c.problems, key+": "+fmt.Sprintf(problem, args...))
	}
}

func oneOf[T ~string](c *checker, key string, value T, allowed ...T) {
	c.that(slices.Contains(allowed, value), key, "%q is not one of %q", value, allowed)
}

func (c *checker) err() error {
	if len(c.problems) == 0 {
		return nil
	}
	slices.Sort(c.problems)
	return errors.New(strings.Join(c.problems, "\n"))
}

func (c *checker) manifest(m *Manifest) {
	c.that(validName.MatchString(m.Name), "name", "use up to 32 lower-case letters, digits and hyphens, starting with a letter")
	c.that(m.Title != "", "title", "give the platform's name")
	_, err := regexp.Compile(m.GroupChats)
	c.that(err == nil, "groupChats", "%v", err)

	for name, setting := range m.Settings {
		key := "settings." + name
		oneOf(c, key+".type", setting.Type, String, Integer, Boolean, URL, Secret)
		c.that(setting.Type != Secret || setting.Default == nil, key+".default", "a secret has no default")
	}
	for name, format := range m.Formats {
		c.format(m, "formats."+name, format)
	}
	c.formatName(m, "messages.format", m.Messages.Format)
	if when := m.Messages.ButtonsWhen; when != "" {
		c.that(m.Settings[when].Type == Boolean, "messages.buttonsWhen", "name a boolean setting")
	}
	if m.Stream != nil {
		c.stream(m, m.Stream)
	}
	if m.Typing != nil {
		c.that(m.Typing.Lasts > 0, "typing.lasts", `give a duration such as "5s"`)
		oneOf(c, "typing.where", m.Typing.Where, Anywhere, InDirect, InThreads)
	}
	if m.Media != nil {
		c.that(m.Media.MaxBytes > 0, "media.maxBytes", "give the size of the largest file")
	}
	oneOf(c, "presentation.blockPreview", m.Presentation.BlockPreview, Grow, Roll, OnlyAdd, Alternate)
	oneOf(c, "presentation.progressEnd", m.Presentation.ProgressEnd, RemoveDraft, KeepDraft, BecomeReply)
	for i, budget := range m.Budgets {
		c.budget(fmt.Sprintf("budgets[%d]", i), budget)
	}
	c.permissions(m)
}

func (c *checker) formatName(m *Manifest, key, name string) {
	_, declared := m.Formats[name]
	c.that(declared, key, "there is no [formats.%s]", name)
}

func (c *checker) format(m *Manifest, key string, f Format) {
	c.that(f.Limit >= minLimit, key+".limit", "must be at least %d", minLimit)
	oneOf(c, key+".unit", f.Unit, UTF16, CodePoints, Bytes, JSONBytes)
	oneOf(c, key+".markup.kind", f.Markup.Kind, Ranges, Markdown, HTML)
	for _, style := range f.Markup.Styles {
		oneOf(c, key+".markup.styles", style,
			Bold, Italic, Strike, Code, Pre, Language, Link, Quote, NestedQuote, QuotedPre, Heading, List, Table, Rule)
		if f.Markup.Kind == Ranges && !m.ReadsText && slices.Contains([]Style{Bold, Italic, Strike, Code, Pre, Link, Quote}, style) {
			c.that(f.Markup.Spans[style] != "", key+".markup.spans", "give a template for %q", style)
		}
	}
	if f.Replaces != "" {
		c.formatName(m, key+".replaces", f.Replaces)
		c.that(m.Settings[f.When].Type == Boolean, key+".when", "name a boolean setting")
	}
}

func (c *checker) stream(m *Manifest, s *Stream) {
	c.formatName(m, "stream.format", s.Format)
	oneOf(c, "stream.update", s.Update, Replace, Extend, Delta)
	oneOf(c, "stream.where", s.Where, Anywhere, InDirect, InThreads)
	c.that(len(s.Modes) > 0, "stream.modes", "list the preview modes that use the stream")
	for _, mode := range s.Modes {
		oneOf(c, "stream.modes", mode, "partial", "block", "progress")
	}
	c.that(s.Update == Replace || m.Formats[s.Format].Markup.Kind != Ranges, "stream.format",
		"a stream that only grows cannot use ranges")
}

func (c *checker) budget(key string, b Budget) {
	oneOf(c, key+".scope", b.Scope, PerChat, PerGroup, PerAccount)
	c.that(b.Calls > 0 && b.Per > 0 && b.Burst > 0, key, "calls, per and burst must all be above 0")
	c.that(!b.Adjustable || b.Scope == PerAccount, key+".adjustable", "only an account's budget can be adjusted")
	c.that(len(b.Actions) > 0, key+".actions", "list the actions that share the budget")
	for _, name := range b.Actions {
		c.that(ActionNamed(name) != abi.Action_KIND_UNSPECIFIED, key+".actions", "%q is not an action", name)
	}
}
