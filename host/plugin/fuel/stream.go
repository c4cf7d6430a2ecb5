package fuel

import "encoding/binary"

// stream reads from one buffer and writes to another. Indices and counts are decoded and encoded
// afresh, so that no odd spelling can mean one thing here and another to the runtime.
type stream struct {
	in, out []byte
}

func (s *stream) take(n uint32) []byte {
	if uint64(n) > uint64(len(s.in)) {
		refuse("the module is cut short")
	}
	taken := s.in[:n]
	s.in = s.in[n:]
	return taken
}

func (s *stream) readByte() byte { return s.take(1)[0] }

func (s *stream) read() uint32 {
	value, size := binary.Uvarint(s.in)
	if size <= 0 || size > 5 || value>>32 != 0 {
		refuse("the module has a malformed number")
	}
	s.in = s.in[size:]
	return uint32(value)
}

// readIndex reads an index into a space with count entries.
func (s *stream) readIndex(count uint32, space string) uint32 {
	index := s.read()
	if index >= count {
		refuse("the module has no %s %d", space, index)
	}
	return index
}

func (s *stream) readCount(limit uint32, things string) uint32 {
	count := s.read()
	if count > limit {
		refuse("the module has too many %s: %d, and the limit is %d", things, count, limit)
	}
	return count
}

func (s *stream) emit(code ...byte) { s.out = append(s.out, code...) }

func (s *stream) write(value uint32) uint32 {
	s.out = binary.AppendUvarint(s.out, uint64(value))
	return value
}

// writeSigned writes a value that the format reads as signed.
func (s *stream) writeSigned(value uint32) {
	for ; value >= 0x40; value >>= 7 {
		s.emit(byte(value) | 0x80)
	}
	s.emit(byte(value))
}

func (s *stream) writeBytes(data []byte) {
	s.write(uint32(len(data)))
	s.emit(data...)
}

// reserve leaves room for a number that is known later, for fill.
func (s *stream) reserve() (at int) {
	s.emit(0x80, 0x80, 0x80, 0x80, 0)
	return len(s.out) - 5
}

func (s *stream) fill(at, value int) {
	for i := range 5 {
		s.out[at+i] |= byte(value>>(7*i)) & 0x7f
	}
}

// sized writes what content writes, preceded by its size.
func (s *stream) sized(content func()) {
	at := s.reserve()
	start := len(s.out)
	content()
	s.fill(at, len(s.out)-start)
}

func (s *stream) copyIndex(count uint32, space string) uint32 {
	return s.write(s.readIndex(count, space))
}

func (s *stream) copyCount(limit uint32, things string) uint32 {
	return s.write(s.readCount(limit, things))
}

func (s *stream) copyBytes() []byte {
	data := s.take(s.read())
	s.writeBytes(data)
	return data
}

// takeSigned returns a signed number as it is written.
func (s *stream) takeSigned(maxBytes uint32) []byte {
	size := uint32(1)
	for int(size) <= len(s.in) && s.in[size-1] >= 0x80 {
		size++
	}
	if size > maxBytes {
		refuse("the module has a malformed number")
	}
	return s.take(size)
}

// bitsOf returns the bits of an i32 that is written so.
func bitsOf(signed []byte) uint32 {
	value, size := binary.Uvarint(signed)
	unused := 64 - 7*size
	return uint32(int64(value<<unused) >> unused)
}

func (s *stream) copyValueType() {
	switch kind := s.readByte(); kind {
	case typeI32, typeI64, typeF32, typeF64, typeFuncRef, typeExternRef:
		s.emit(kind)
	default:
		refuse("the module uses the unsupported value type %#x; build it without SIMD and GC", kind)
	}
}

func (s *stream) copyReferenceType() {
	kind := s.readByte()
	if kind != typeFuncRef && kind != typeExternRef {
		refuse("the module uses the unsupported reference type %#x", kind)
	}
	s.emit(kind)
}
