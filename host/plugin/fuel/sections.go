package fuel

import "slices"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeF32       = 0x7d
	typeF64       = 0x7c
	typeFuncRef   = 0x70
	typeExternRef = 0x6f
	typeFunction  = 0x60
	typeEmpty     = 0x40
)

const (
	externFunction = iota
	externTable
	externMemory
	externGlobal
)

// What the meter adds, numbered from the end of the module's own types, functions and globals.
const (
	tickType, refillType, bulkType, addedTypes = 0, 1, 2, 3
	refillFunction, bulkFunction, addedFuncs   = 0, 1, 2
	fuelGlobal, depthGlobal, addedGlobals      = 0, 1, 2
)

type signature struct {
	params  uint32
	results []byte
	// block is the added type () -> results, for a function with more than one.
	block uint32
}

type rewriter struct {
	stream
	importModule string

	signatures []signature
	defined    []uint32 // the type of each function that has a body
	// How many of each the original has. Its code can name no others.
	types, imports, functions, tables, memories, globals uint32

	elements, locals uint32 // so far, in all segments and functions
	blocks           []block
	dispatch         dispatch
	// dataCounted says that code may name data segments, so that they must keep their numbers.
	dataCounted bool
}

// split returns each section's content by id, with empty ones for those that the meter adds to.
func split(module []byte) map[byte][]byte {
	none := []byte{0}
	sections := map[byte][]byte{sectionType: none, sectionImport: none, sectionFunction: none, sectionGlobal: none, sectionCode: none}
	s, last := stream{in: module}, -1
	for len(s.in) > 0 {
		id := s.readByte()
		content := s.take(s.read())
		if id == sectionCustom {
			continue
		}
		position := slices.Index(sectionOrder, id)
		if position <= last {
			refuse("the module's section %d is unsupported or out of order", id)
		}
		sections[id], last = content, position
	}
	return sections
}

func (r *rewriter) sections(contents map[byte][]byte) {
	rewrite := map[byte]func(){
		sectionType:      r.typeSection,
		sectionImport:    r.importSection,
		sectionFunction:  r.functionSection,
		sectionTable:     r.tableSection,
		sectionMemory:    r.memorySection,
		sectionGlobal:    r.globalSection,
		sectionExport:    r.exportSection,
		sectionStart:     r.copyFunction,
		sectionElement:   r.elementSection,
		sectionDataCount: r.dataCountSection,
		sectionCode:      r.codeSection,
		sectionData:      r.dataSection,
	}
	for _, id := range sectionOrder {
		content, present := contents[id]
		if !present {
			continue
		}
		r.in = content
		r.emit(id)
		r.sized(rewrite[id])
		if len(r.in) > 0 {
			refuse("the module's section %d is longer than its content", id)
		}
	}
}

func (r *rewriter) typeSection() {
	r.types = r.readCount(maxTypes, "types")
	countAt := r.reserve()
	for range r.types {
		if r.readByte() != typeFunction {
			refuse("the module has a type that is not a function's; build it without GC")
		}
		r.emit(typeFunction)
		params := r.copyValueTypes("parameters")
		r.signatures = append(r.signatures, signature{params: uint32(len(params)), results: r.copyValueTypes("results")})
	}
	r.emit(typeFunction, 1, typeI32, 0)          // tickType
	r.emit(typeFunction, 0, 0)                   // refillType
	r.emit(typeFunction, 1, typeI32, 1, typeI32) // bulkType
	count := r.types + addedTypes
	for i, signature := range r.signatures {
		if len(signature.results) > 1 {
			r.emit(typeFunction, 0)
			r.writeBytes(signature.results)
			r.signatures[i].block = count
			count++
		}
	}
	r.fill(countAt, int(count))
}

func (r *rewriter) copyValueTypes(role string) []byte {
	count := r.copyCount(maxArity, role)
	types := r.in
	for range count {
		r.copyValueType()
	}
	return types[:count]
}

func (r *rewriter) importSection() {
	r.imports = r.readCount(maxImports, "imports")
	r.write(r.imports + 1)
	for range r.imports {
		module, name := r.copyBytes(), r.copyBytes()
		if r.readByte() != externFunction || string(module) != r.importModule {
			refuse("the module imports %.64q from %.64q, and may import only functions from %q", name, module, r.importModule)
		}
		r.emit(externFunction)
		r.copyIndex(r.types, "type")
	}
	r.writeBytes([]byte(ImportModule))
	r.writeBytes([]byte(ImportName))
	r.emit(externFunction)
	r.write(r.types + tickType)
}

func (r *rewriter) functionSection() {
	count := r.readCount(maxFunctions, "functions")
	r.functions = r.imports + count
	r.write(count + addedFuncs)
	for range count {
		r.defined = append(r.defined, r.copyIndex(r.types, "type"))
	}
	r.write(r.types + refillType)
	r.write(r.types + bulkType)
}

// copyFunction copies a function's index, which the added import has moved up by one.
func (r *rewriter) copyFunction() {
	index := r.readIndex(r.functions, "function")
	if index >= r.imports {
		index++
	}
	r.write(index)
}

func (r *rewriter) tableSection() {
	r.tables = r.copyCount(maxTables, "tables")
	for range r.tables {
		r.copyReferenceType()
		r.copyLimits(maxTableSize, "table entries")
	}
}

func (r *rewriter) memorySection() {
	r.memories = r.copyCount(1, "memories")
	for range r.memories {
		r.copyLimits(1<<16, "memory pages")
	}
}

// copyLimits gives every table and memory a maximum, of at most ceiling.
func (r *rewriter) copyLimits(ceiling uint32, things string) {
	hasMaximum := r.readByte()
	if hasMaximum > 1 {
		refuse("the module has a shared or 64-bit memory or table; build it without threads")
	}
	r.emit(1)
	r.copyCount(ceiling, things)
	if hasMaximum == 1 {
		ceiling = min(ceiling, r.read())
	}
	r.write(ceiling)
}

func (r *rewriter) globalSection() {
	r.globals = r.readCount(maxGlobals, "globals")
	r.write(r.globals + addedGlobals)
	for range r.globals {
		r.copyValueType()
		r.copyIndex(2, "mutability")
		r.copyConstant()
	}
	for _, initial := range [addedGlobals]uint32{fuelGlobal: tank, depthGlobal: 0} {
		r.emit(typeI32, 1)
		r.constant(initial)
		r.emit(opEnd)
	}
}

func (r *rewriter) copyConstant() {
	op := r.readByte()
	r.emit(op)
	if op == opRefFunc {
		r.copyFunction()
	} else if !r.copyLiteral(op) {
		refuse("the module has a constant expression with the unsupported opcode %#x", op)
	}
	if r.readByte() != opEnd {
		refuse("the module has a constant expression of more than one instruction")
	}
	r.emit(opEnd)
}

func (r *rewriter) exportSection() {
	for range r.copyCount(maxExports, "exports") {
		r.copyBytes()
		switch r.copyIndex(externGlobal+1, "kind of export") {
		case externFunction:
			r.copyFunction()
		case externTable:
			r.copyIndex(r.tables, "table")
		case externMemory:
			r.copyIndex(r.memories, "memory")
		case externGlobal:
			r.copyIndex(r.globals, "global")
		}
	}
}

func (r *rewriter) elementSection() {
	const inactive, explicit, expressions = 1, 2, 4
	for range r.copyCount(maxSegments, "element segments") {
		flags := r.copyIndex(8, "kind of element segment")
		if flags&inactive == 0 {
			if flags&explicit != 0 {
				r.copyIndex(r.tables, "table")
			}
			r.copyConstant()
		}
		copyKind, copyElement := func() { r.copyIndex(1, "kind of element") }, r.copyFunction
		if flags&expressions != 0 {
			copyKind, copyElement = r.copyReferenceType, r.copyConstant
		}
		if flags&(inactive|explicit) != 0 {
			copyKind()
		}
		count := r.copyCount(maxTableSize-r.elements, "table elements")
		r.elements += count
		for range count {
			copyElement()
		}
	}
}
