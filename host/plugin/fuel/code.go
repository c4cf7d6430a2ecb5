package fuel

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28 // i32.load
	opLastAccess   = 0x3e // i64.store32
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45 // i32.eqz
	opI32LtS       = 0x48
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32ShrU      = 0x76
	opLastNumeric  = 0xc4 // i64.extend32_s
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
)

// The instructions after opMisc. Those below miscMemoryInit are saturating truncations.
const (
	miscMemoryInit = iota + 8
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
	miscCount
)

// block is an open block of the function being rewritten.
type block struct {
	costAt int // for a loop, where its cost goes once its size is known
	left   int // how much of the function was unread at its start
}

func (r *rewriter) codeSection() {
	if r.read() != uint32(len(r.defined)) {
		refuse("the module does not have one body for each function")
	}
	r.write(uint32(len(r.defined)) + addedFuncs)
	for _, index := range r.defined {
		body := r.take(r.readCount(maxBodyBytes, "bytes in one function"))
		rest := r.in
		r.in = body
		r.sized(func() { r.function(r.signatures[index]) })
		r.in = rest
	}
	r.sized(r.refillBody)
	r.sized(r.bulkBody)
}

// function wraps a body in a block, so that every way out passes the code that gives its depth back.
//
// The function's size counts towards the depth as well as the fuel. That bounds the code which
// is paid for on the way down a recursion but runs on the way up.
func (r *rewriter) function(s signature) {
	locals := s.params + r.copyLocals()
	cost := frameCost + localCost*locals + uint32(len(r.in))
	r.adjust(depthGlobal, opI32Add, func() { r.constant(cost) })
	r.charge(func() { r.constant(cost) })

	r.emit(opBlock)
	switch len(s.results) {
	case 0:
		r.emit(typeEmpty)
	case 1:
		r.emit(s.results...)
	default:
		r.writeSigned(s.block)
	}
	r.blocks = append(r.blocks[:0], block{})
	for len(r.blocks) > 0 {
		if r.depth() == 1 {
			r.findDispatch(locals)
		}
		r.instruction(locals)
	}
	if len(r.in) > 0 {
		refuse("the module has code after the end of a function")
	}
	r.adjust(depthGlobal, opI32Sub, func() { r.constant(cost) })
	r.emit(opEnd)
}

func (r *rewriter) copyLocals() (locals uint32) {
	for range r.copyCount(maxLocals, "locals") {
		locals += r.copyCount(maxLocals-locals, "locals")
		r.copyValueType()
	}
	if r.locals += locals; r.locals > maxTotalLocals {
		refuse("the module has more than %d locals", maxTotalLocals)
	}
	return locals
}

func (r *rewriter) instruction(locals uint32) {
	op := r.readByte()
	depth := r.depth()
	switch op {
	case opReturn:
		r.emit(opBr)
		r.write(depth - 1)
		return
	case opMisc:
		r.miscInstruction()
		return
	}
	r.emit(op)
	switch op {
	case opUnreachable, opNop, opElse, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		r.open(op)
	case opEnd:
		r.close()
	case opBr, opBrIf:
		r.copyIndex(depth, "label")
	case opBrTable:
		for range r.copyCount(maxBodyBytes, "labels") + 1 {
			r.copyIndex(depth, "label")
		}
	case opCall:
		r.copyFunction()
	case opCallIndirect:
		r.copyIndex(r.types, "type")
		r.copyIndex(r.tables, "table")
	case opSelectTyped:
		if len(r.copyValueTypes("results")) != 1 {
			refuse("the module has a select without exactly one type")
		}
	case opLocalGet, opLocalSet, opLocalTee:
		r.copyIndex(locals, "local")
	case opGlobalGet, opGlobalSet:
		r.copyIndex(r.globals, "global")
	case opTableGet, opTableSet:
		r.copyIndex(r.tables, "table")
	case opMemorySize, opMemoryGrow:
		r.copyIndex(r.memories, "memory")
	case opI32Const:
		constant := r.takeSigned(5)
		r.emit(constant...)
		r.shortenJump(constant)
	case opRefFunc:
		// Each one that wazero runs keeps host memory for as long as the instance lives.
		refuse("the module uses ref.func inside a function, which is not supported")
	default:
		r.plainInstruction(op)
	}
}

func (r *rewriter) plainInstruction(op byte) {
	switch {
	case opFirstNumeric <= op && op <= opLastNumeric:
	case opFirstAccess <= op && op <= opLastAccess:
		r.copyIndex(4, "alignment")
		r.write(r.read())
	case !r.copyLiteral(op):
		refuse("the module uses the unsupported opcode %#x; build it without SIMD, threads, exceptions and tail calls", op)
	}
}

// copyLiteral copies the operand of an instruction that pushes a constant, if op is one.
func (r *rewriter) copyLiteral(op byte) bool {
	switch op {
	case opI32Const:
		r.emit(r.takeSigned(5)...)
	case opI64Const:
		r.emit(r.takeSigned(10)...)
	case opF32Const:
		r.emit(r.take(4)...)
	case opF64Const:
		r.emit(r.take(8)...)
	case opRefNull:
		r.copyReferenceType()
	default:
		return false
	}
	return true
}

func (r *rewriter) miscInstruction() {
	op := r.readIndex(miscCount, "instruction 0xfc")
	switch op {
	case miscMemoryInit, miscMemoryCopy, miscMemoryFill, miscTableInit, miscTableCopy, miscTableFill:
		r.callAdded(bulkFunction)
	}
	r.emit(opMisc, byte(op))
	switch op {
	case miscMemoryInit, miscMemoryCopy, miscTableInit, miscTableCopy:
		r.write(r.read())
		r.write(r.read())
	case miscDataDrop, miscMemoryFill, miscElemDrop, miscTableGrow, miscTableSize, miscTableFill:
		r.write(r.read())
	}
}

func (r *rewriter) open(op byte) {
	if len(r.blocks) == maxNesting {
		refuse("the module nests blocks more than %d deep", maxNesting)
	}
	opened := block{left: len(r.in)}
	switch {
	case len(r.in) > 0 && r.in[0] == typeEmpty:
		r.emit(r.readByte())
	case len(r.in) > 0 && r.in[0]&0xc0 == 0x40: // a negative number of one byte
		r.copyValueType()
	default:
		r.writeSigned(r.readIndex(r.types, "type"))
	}
	if op == opLoop {
		r.charge(func() {
			r.emit(opI32Const)
			opened.costAt = r.reserve()
		})
	}
	r.blocks = append(r.blocks, opened)
}

func (r *rewriter) close() {
	last := len(r.blocks) - 1
	if closed := r.blocks[last]; closed.costAt != 0 {
		r.fill(closed.costAt, closed.left-len(r.in))
	}
	r.blocks = r.blocks[:last]
	r.dispatch.open = min(r.dispatch.open, r.depth())
}

func (r *rewriter) depth() uint32 { return uint32(len(r.blocks)) }
