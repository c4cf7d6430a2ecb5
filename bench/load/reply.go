package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// Each § becomes a numbered mark, by which the chat is matched with the model's stream.
var blocks = []string{
	"## Choosing § a layout",
	"A **raised bed** § warms early in spring, and it drains well after rain. Leave *enough* § room to walk around it. 🌱",
	"Most roots stay § in the top 30 cm, so `depth_cm = 30` is plenty. See [the guide](https://example.com/beds?page=2) § for more.",
	"- **Peas**: sow § in March, about 5 cm apart\n" +
		"- **Kale**: plant § out in June\n  - net it § against pigeons\n- **Leeks**: lift § as needed",
	"1. Mark § the corners with string.\n2. Dig § one spade deep.\n3. Work in ~~peat~~ compost, § then rake it level.",
	"```python\ndef litres(beds, rain_mm):  # §\n    need = 25 * len(beds)\n    return max(need - rain_mm ** 2, 0)  # §\n```",
	"| Crop | Rows | Note |\n|---|--:|---|\n| Beans | 2 | **tall** § |\n| Beet | 4 | thin § early |\n| Chard | 1 | § 多年生 |",
	"> Water § the soil and not the leaves,\n> early § in the day.",
	"清晨浇水 § 可以减少蒸发，请注意 **土壤湿度** § 的变化。",
}

var mark = regexp.MustCompile(`mk(\d+)e`)

// writeReply returns Markdown of about size characters, as a chat model might write it.
func writeReply(seed uint64, chat, size int) string {
	dice := rand.New(rand.NewPCG(seed, uint64(chat)))
	var text strings.Builder
	for marks := 0; text.Len() < size; {
		parts := strings.Split(blocks[dice.IntN(len(blocks))], "§")
		text.WriteString(parts[0])
		for _, part := range parts[1:] {
			fmt.Fprintf(&text, "mk%de%s", marks, part)
			marks++
		}
		text.WriteString("\n\n")
	}
	return text.String() + "That is all."
}

// marksIn returns the numbers of the marks in a text, and where each ends.
func marksIn(text string) (numbers, ends []int) {
	for _, match := range mark.FindAllStringSubmatchIndex(text, -1) {
		number, _ := strconv.Atoi(text[match[2]:match[3]])
		numbers, ends = append(numbers, number), append(ends, match[1])
	}
	return numbers, ends
}
