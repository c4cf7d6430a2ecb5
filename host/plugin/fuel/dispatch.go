package fuel

import "bytes"

// WebAssembly has no goto, so Go's compiler gives a function this shape, and makes each jump by
// setting the first local and branching to the loop:
//
//	loop
//	  block block block  local.get 0  br_table ...  end
//	  (the first part)  end
//	  (the second part)  end
//	  (the last part)
//	end
//
// Every jump would then pay the meter for a turn of the loop, and the processor for the table. So
// one that leads forwards is made a branch to where the table would have sent it. That cannot make
// a loop, so the meter's bounds hold whatever the module is.
var (
	emptyBlock = []byte{opBlock, typeEmpty}
	emptyLoop  = []byte{opLoop, typeEmpty}
	tableHead  = []byte{opLocalGet, 0, opBrTable}
	jumpTail   = []byte{opLocalSet, 0, opBr}
)

// dispatch is such a loop and its table. It names blocks by their index among the open ones.
type dispatch struct {
	loop    uint32   // 0 if there is none
	targets []uint32 // by the local's value; the last is the default
	open    uint32   // how many of the blocks around the table are still open
}

// findDispatch rewrites the blocks that open next, and notes the table if one follows them.
func (r *rewriter) findDispatch(locals uint32) {
	d := dispatch{targets: r.dispatch.targets[:0]}
	for bytes.HasPrefix(r.in, emptyBlock) || d.loop == 0 && bytes.HasPrefix(r.in, emptyLoop) {
		if r.in[0] == opLoop {
			d.loop = r.depth()
		}
		r.instruction(locals)
	}
	if table, found := bytes.CutPrefix(r.in, tableHead); found && d.loop != 0 {
		ahead := stream{in: table}
		d.open = r.depth()
		for range ahead.readCount(maxBodyBytes, "labels") + 1 {
			d.targets = append(d.targets, d.open-1-ahead.readIndex(d.open, "label"))
		}
	}
	r.dispatch = d
}

// shortenJump rewrites what follows a constant, if the two may be a jump by way of the table.
func (r *rewriter) shortenJump(constant []byte) {
	d := &r.dispatch
	if d.loop >= d.open || !bytes.HasPrefix(r.in, jumpTail) {
		return
	}
	r.emit(r.take(uint32(len(jumpTail)))...)
	target := r.depth() - 1 - r.readIndex(r.depth(), "label")
	next := d.targets[min(bitsOf(constant), uint32(len(d.targets)-1))]
	if target == d.loop && d.loop < next && next < d.open {
		target = next
	}
	r.write(r.depth() - 1 - target)
}
