package fuel

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// maxGap is the longest run of zeros that is written out to join two data segments. Go's linker
// leaves out all but the shortest runs, which makes tens of thousands of segments, and wazero keeps
// more than this for each.
const maxGap = 64

// placedHead starts a segment that is written to a constant address when the module starts.
var placedHead = []byte{0, opI32Const}

type segment struct {
	address uint32
	content []byte
}

func (s segment) end() uint32 { return s.address + uint32(len(s.content)) }

func (r *rewriter) dataCountSection() {
	r.copyCount(maxSegments, "data segments")
	r.dataCounted = true
}

func (r *rewriter) dataSection() {
	count := r.readCount(maxSegments, "data segments")
	ahead := stream{in: r.in}
	segments, joinable := ahead.readDisjoint(count)
	if !joinable || r.dataCounted {
		for range r.write(count) {
			r.copySegment()
		}
		return
	}
	r.in, segments = ahead.in, join(segments)
	r.write(uint32(len(segments)))
	for _, s := range segments {
		r.emit(0)
		r.constant(s.address)
		r.emit(opEnd)
		r.writeBytes(s.content)
	}
}

// readDisjoint sorts segments by address. It fails unless each has one, and none overwrites another.
func (s *stream) readDisjoint(count uint32) (segments []segment, ok bool) {
	segments = make([]segment, count)
	for i := range segments {
		if s.in, ok = bytes.CutPrefix(s.in, placedHead); !ok {
			return nil, false
		}
		address := bitsOf(s.takeSigned(5))
		if address > math.MaxInt32 || s.readByte() != opEnd {
			return nil, false
		}
		segments[i] = segment{address, s.take(s.read())}
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	for i := 1; i < len(segments); i++ {
		if segments[i].address < segments[i-1].end() {
			return nil, false
		}
	}
	return segments, true
}

func join(sorted []segment) (joined []segment) {
	for i, next := range sorted {
		if i == 0 || next.address > sorted[i-1].end()+maxGap {
			joined = append(joined, segment{address: next.address})
		}
		last := &joined[len(joined)-1]
		last.content = append(last.content, make([]byte, next.address-last.end())...)
		last.content = append(last.content, next.content...)
	}
	return joined
}

func (r *rewriter) copySegment() {
	const passive, explicit = 1, 2
	kind := r.copyIndex(explicit+1, "kind of data segment")
	if kind == explicit {
		r.copyIndex(r.memories, "memory")
	}
	if kind != passive {
		r.copyConstant()
	}
	r.copyBytes()
}
