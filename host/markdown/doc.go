// Package markdown parses, heals, cuts and renders the Markdown that a model writes.
// It is pure: it does no I/O and knows no clock and no platform.
//
// A [Cutter] turns a stream of deltas into [Piece]s, each of them Markdown that is right on its own.
// [Render] writes Markdown in a platform's format, as finished text or as text that is still growing.
// Both work on the same parse, in which goldmark finds the blocks and a scanner finds the spans in
// them. The scanner has three answers where a Markdown parser has two: yes, no and not yet.
//
//	render: source → document (leaves, spans) → layout (what the markup can show) → writers → page
//	cut:    deltas → checkpoint → window (one parse) → breaks → piece, and the opener of the next
//
// A blank line between top-level blocks starts a section, which means the same without the text before
// it. A [Renderer] keeps what it wrote for the sections that have not changed.
//
// The dialect is GitHub's, changed where that would mangle a chat reply:
//
//   - HTML is text (but for <br> in a cell), an image is a link, and a line break is kept.
//   - 2*3*4, *.csv and __init__ are literal, and bold next to CJK punctuation is bold.
//   - LaTeX shows as it was written, and so do the backslashes of a path or a pattern.
//   - A line of dashes makes a heading only of one line that looks like a title.
//   - Two spaces are enough to nest under any list marker, and an item keeps its written number.
//   - No cell of a table is ever dropped.
//   - Only [label][name] and [name][] wait for a definition. One that nothing uses is shown.
//   - A line that starts with "-# " is small text.
//
// [GrowOnly] also gives up what would let late text rewrite what a reader has already seen.
package markdown
