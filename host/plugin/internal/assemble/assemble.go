// Package assemble builds small WebAssembly modules for tests, including ones that no compiler would.
package assemble

import (
	"encoding/binary"
	"slices"
)

// Value types.
const (
	I32 = 0x7f
	I64 = 0x7e
)

// Function is imported if it has a Module, and otherwise defined, and exported if it has a Name.
// Its type has the same index as it has.
type Function struct {
	Module, Name    string
	Params, Results []byte
	Locals          uint32 // of type i32
	Code            []byte // without the last end
}

// Module has one exported memory, one table and one mutable i32 global.
type Module struct {
	Functions []Function // imports first
	Pages     uint32
	TableSize uint32
	Elements  []byte // functions at the start of the table
	Data      []Segment
}

// Segment is written to memory at the start.
type Segment struct {
	Address uint32
	Content []byte
}

// Const is the instruction i32.const.
func Const(value uint32) []byte {
	return []byte{0x41, byte(value) | 0x80, byte(value>>7) | 0x80, byte(value>>14) | 0x80, byte(value>>21) | 0x80, byte(value >> 28)}
}

// Forever repeats code in a loop.
func Forever(code ...[]byte) []byte {
	return slices.Concat([]byte{0x03, 0x40}, slices.Concat(code...), []byte{0x0c, 0, 0x0b, 0x00})
}

// Bytes encodes the module.
func (m Module) Bytes() []byte {
	var types, imports, functions, bodies, elements, data [][]byte
	exports := [][]byte{append(sized([]byte("memory")), 2, 0)}
	for i, f := range m.Functions {
		index, name := number(uint32(i)), sized([]byte(f.Name))
		types = append(types, slices.Concat([]byte{0x60}, sized(f.Params), sized(f.Results)))
		if f.Module != "" {
			imports = append(imports, slices.Concat(sized([]byte(f.Module)), name, []byte{0}, index))
			continue
		}
		functions = append(functions, index)
		bodies = append(bodies, sized(slices.Concat([]byte{1}, number(f.Locals), []byte{I32}, f.Code, []byte{0x0b})))
		if f.Name != "" {
			exports = append(exports, slices.Concat(name, []byte{0}, index))
		}
	}
	if m.Elements != nil {
		elements = append(elements, append([]byte{0, 0x41, 0, 0x0b}, sized(m.Elements)...))
	}
	for _, s := range m.Data {
		data = append(data, slices.Concat([]byte{0}, Const(s.Address), []byte{0x0b}, sized(s.Content)))
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, types...),
		section(2, imports...),
		section(3, functions...),
		section(4, append([]byte{0x70, 0}, number(m.TableSize)...)),
		section(5, append([]byte{0}, number(m.Pages)...)),
		section(6, []byte{I32, 1, 0x41, 0, 0x0b}),
		section(7, exports...),
		section(9, elements...),
		section(10, bodies...),
		section(11, data...),
	)
}

func section(id byte, items ...[]byte) []byte {
	return append([]byte{id}, sized(append(number(uint32(len(items))), slices.Concat(items...)...))...)
}

func sized(content []byte) []byte { return append(number(uint32(len(content))), content...) }

func number(value uint32) []byte { return binary.AppendUvarint(nil, uint64(value)) }
