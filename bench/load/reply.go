package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Each § becomes a numbered mark, by which the chat is matched with the model's stream.
var blocks = []string{
	"## Choosing § a layout",
	"A **raised bed** § warms early in spring, and it drains well after rain. Leave *enough* § room to walk around it. 🌱",
	"Most roots stay § in the top 30 cm, so `depth_cm = 30` is plenty. See [the guide](https://example.com/beds?page=2) § for more.",
	"- **Peas**: sow § in March, about 5 cm apart\n" +
		"- **Kale**: plant § out in June\n  - net it § against pigeons\n- **Leeks**: lift § as needed",
	"1. Mark § the corners with string.\n2. Dig § one spade deep.\n3. Work in ~~peat~~ compost, § then rake it level.",
	"```python\ndef litres(beds, rain_mm):  # §\n    need = 25 * len(beds)\n    return max(need - rain_mm * 2, 0)  # §\n```",
	"| Crop | Rows | Note |\n|---|--:|---|\n| Beans | 2 | **tall** § |\n| Beet | 4 | thin § early |\n| Chard | 1 | § 多年生 |",
	"> Water § the soil and not the leaves,\n> early § in the day.",
	"清晨浇水 § 可以减少蒸发，请注意 **土壤湿度** § 的变化。",
}

var markPattern = regexp.MustCompile(`mk\d+e`)

// reply is Markdown as a chat model might write it.
type reply struct {
	text  string
	marks []mark // in order; the last ends the text
	// breaks says that the model's stream is cut after the text, and has no proper end.
	breaks bool
}

type mark struct {
	word string
	end  int // in the text
}

// writeReply returns about size characters. Replies of different rounds have no mark in common.
func writeReply(dice *rand.Rand, round, size int) reply {
	var r reply
	var text strings.Builder
	write := func(block string) {
		parts := strings.Split(block, "§")
		text.WriteString(parts[0])
		for _, part := range parts[1:] {
			word := fmt.Sprintf("mk%de", round*100_000+len(r.marks))
			r.marks = append(r.marks, mark{word, text.Len() + len(word)})
			text.WriteString(word + part)
		}
	}
	write("Here is how § I would plan it.\n\n")
	for characters, counted := 0, 0; characters < size; counted = text.Len() {
		write(blocks[dice.IntN(len(blocks))] + "\n\n")
		characters += utf8.RuneCountInString(text.String()[counted:])
	}
	write("That is all, §.")
	r.text = text.String()
	return r
}

// heldBy reports whether a text has every mark, and whether it has each just once and in order.
func (r reply) heldBy(text string) (complete, whole bool) {
	shown := markPattern.FindAllString(text, -1)
	complete = !slices.ContainsFunc(r.marks, func(m mark) bool { return !slices.Contains(shown, m.word) })
	return complete, slices.EqualFunc(r.marks, shown, func(m mark, word string) bool { return m.word == word })
}

// showsMarkdown reports whether a reader sees markers. No reply has these as text.
func showsMarkdown(text string) bool {
	return strings.Contains(text, "**") || strings.Contains(text, "```")
}
