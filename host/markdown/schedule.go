package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// lookahead is about enough text to tell what a break is followed by.
	lookahead = 32
	// patience is how many times Max the cutter reads to learn what the markup at a cut means.
	patience = 3
	// looks is how often, at least, a piece is measured while it fills.
	looks = 3
)

// schedule picks the checkpoints at which the unfinished piece is parsed to look for a cut.
//
// It reads each character once and knows nothing of deltas, and a decision sees only the text up to
// its checkpoint: that is why cuts depend on the text alone. Checkpoints thin out as a piece grows,
// so that all its parses together cost a fixed multiple of its length.
type schedule struct {
	rules *Rules
	start int
	read  int // the position up to which the text has been read
	units int
	lines int

	blankLine bool // the current line has nothing on it so far
	full      bool // the checkpoint just past Max has been
	step      int  // the usual distance between routine checkpoints
	wait      int  // the distance between them once the piece is full
	routine   int  // the next routine checkpoint

	hint   int // the position of the last sign of a break that is wanted at once, or 0
	misses int // how many checkpoints found no cut after a hint
	rested int // no hint makes a checkpoint before this position
}

func newSchedule(rules *Rules, start int, opener string) schedule {
	smallest := rules.Max
	for _, renderer := range rules.Renderers {
		if limit := renderer.format.Limit; limit > 0 {
			smallest = min(smallest, limit)
		}
	}
	step := max(smallest/looks, lookahead)
	return schedule{
		rules: rules, start: start, read: start, step: step, routine: start + step,
		units: units(opener), lines: strings.Count(opener, "\n"),
	}
}

// next reads on to the next checkpoint, and gives the stage at which to parse the text before it.
func (s *schedule) next(text string, ended bool) (position int, stage Stage, due bool) {
	for s.read < len(text) {
		r, size := utf8.DecodeRuneInString(text[s.read:])
		if r == utf8.RuneError && !ended && !utf8.FullRuneInString(text[s.read:]) {
			break
		}
		s.read += size
		s.note(r)
		switch {
		case s.units > patience*s.rules.Max+lookahead:
			return s.read, overdue, true
		case s.isDue(r):
			return s.read, Healed, true
		}
	}
	return len(text), Complete, ended
}

func (s *schedule) note(r rune) {
	s.units += unitsOf(r)
	eager := s.rules.Eager && s.units >= s.rules.Min
	if r != '\n' {
		s.blankLine = s.blankLine && (r == ' ' || r == '\t' || r == '>')
		if eager && s.rules.preferred() == sentenceBreak && unicode.Is(unicode.Sentence_Terminal, r) {
			s.hint = s.read
		}
		return
	}
	s.lines++
	if s.blankLine && (eager || s.rules.EachParagraph) || eager && s.rules.preferred() > paragraphBreak ||
		!underCap(s.lines+1, s.rules.MaxLines) {
		s.hint = s.read
	}
	s.blankLine = true
}

// wantsEarlyCut reports whether the rules may end the piece, as it is now, before it is full.
func (s *schedule) wantsEarlyCut() bool {
	return s.rules.EachParagraph || s.rules.Eager && s.units >= s.rules.Min || !underCap(s.lines+1, s.rules.MaxLines)
}

func (s *schedule) isDue(r rune) bool {
	if !s.full && s.units > s.rules.Max && r > ' ' {
		s.full = true
		return true
	}
	hinted := s.hint > 0 && s.read >= s.rested && s.wait == 0
	return s.read >= s.routine || hinted && (r <= ' ' || isUnspaced(r))
}

// missed plans the next checkpoints after one that found no cut. The piece had the given load, and
// its text was certain up to the position sure.
func (s *schedule) missed(load float64, sure int) {
	size := s.read - s.start
	if load > 1 { // full, and waiting to learn what the markup at the cut means
		s.wait = max(lookahead, 3*s.wait)
		s.routine = s.read + s.wait
	} else { // look again when it should just be full
		untilFull := min(float64(size)/load-float64(size), float64(s.step))
		s.routine = s.read + max(int(untilFull), size/16) + lookahead
	}
	if s.hint == 0 {
		return
	}
	// A hint mostly needs a word or two more. Those that keep failing, as in code, are followed less often.
	s.misses = min(s.misses+1, 30)
	s.rested = s.read + min(1<<s.misses/16, size/4)
	if sure > s.hint+lookahead {
		s.hint = 0
	}
}
