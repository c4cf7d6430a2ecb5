package fuel

// charge writes: fuel -= amount; if fuel < 0 { refill() }.
func (r *rewriter) charge(amount func()) {
	r.adjust(fuelGlobal, opI32Sub, amount)
	r.global(opGlobalGet, fuelGlobal)
	r.constant(0)
	r.emit(opI32LtS, opIf, typeEmpty)
	r.callAdded(refillFunction)
	r.emit(opEnd)
}

// refillBody writes: func refill() { tick(depth); fuel = tank }.
func (r *rewriter) refillBody() {
	r.emit(0) // no locals
	r.global(opGlobalGet, depthGlobal)
	r.emit(opCall)
	r.write(r.imports)
	r.constant(tank)
	r.global(opGlobalSet, fuelGlobal)
	r.emit(opEnd)
}

// bulkBody writes: func bulk(n) { charge(n / 4); return n }. The length is a bulk instruction's last
// operand, so a call just before one pays for it. A quarter of any length cannot overflow the fuel.
func (r *rewriter) bulkBody() {
	r.emit(0) // no locals
	r.charge(func() { r.emit(opLocalGet, 0, opI32Const, 2, opI32ShrU) })
	r.emit(opLocalGet, 0, opEnd)
}

// adjust writes: counter = counter op amount.
func (r *rewriter) adjust(counter uint32, op byte, amount func()) {
	r.global(opGlobalGet, counter)
	amount()
	r.emit(op)
	r.global(opGlobalSet, counter)
}

func (r *rewriter) global(op byte, added uint32) {
	r.emit(op)
	r.write(r.globals + added)
}

func (r *rewriter) callAdded(added uint32) {
	r.emit(opCall)
	r.write(r.functions + 1 + added)
}

func (r *rewriter) constant(value uint32) {
	r.emit(opI32Const)
	r.writeSigned(value)
}
