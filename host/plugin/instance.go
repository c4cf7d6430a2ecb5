package plugin

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclawd/openclawd/abi"
)

// A batch stops growing at these, so that one exchange stays far below the limits on its CPU and
// on the size of its answer.
const (
	fullBatchSteps = 128
	fullBatchBytes = 256 << 10
)

// instance shares one guest among concurrent operations, without a goroutine of its own.
//
// Whoever brings a frame while the guest is free leads: it makes the exchange itself. Frames that
// arrive meanwhile queue up, and the first of them leads the next exchange, for all of them.
type instance struct {
	code    *code
	account []byte // the encoded frame that a guest gets first
	log     *guestLog
	ctx     context.Context // ends, with the reason, when the instance is no longer usable
	cancel  context.CancelCauseFunc
	failed  func(error) // tells the supervisor, which cancels
	born    time.Time
	memos   memos

	users int // guarded by Supervisor.mu

	mu      sync.Mutex
	guest   guest // started by the first leader
	leading bool
	queue   []*step

	// Only the leader touches these.
	batch    []*step
	encoded  []byte
	expected map[uint64]*step
}

// step is one frame on its way to the guest, and then the guest's answer to it. An operation
// reuses one for all its frames.
type step struct {
	op     uint64
	frame  []byte // an encoded batch of one frame; these concatenate into a batch
	silent bool   // the guest does not answer it
	answer *abi.PluginFrame
	// wake tells a step that had to queue whether it is to lead, or has been served.
	wake chan bool
}

// take puts a step through the guest. It returns within the guest's time limits.
func (in *instance) take(s *step) error {
	s.answer = nil
	in.mu.Lock()
	in.queue = append(in.queue, s)
	lead := !in.leading
	in.leading = true
	if !lead && s.wake == nil {
		s.wake = make(chan bool, 1)
	}
	in.mu.Unlock()

	if lead || <-s.wake {
		in.lead()
	}
	if s.answer == nil {
		return context.Cause(in.ctx)
	}
	return nil
}

// lead serves the head of the queue, which starts with the leader's own step.
func (in *instance) lead() {
	in.gather()
	if in.ctx.Err() == nil {
		if err := in.serveBatch(); err != nil {
			in.failed(err)
			for _, s := range in.batch {
				s.answer = nil
			}
		}
	}
	for _, s := range in.batch[1:] {
		s.wake <- false
	}
	clear(in.batch)
	if cap(in.encoded) > 2*fullBatchBytes {
		in.encoded = nil
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	if in.leading = len(in.queue) > 0; in.leading {
		in.queue[0].wake <- true
	}
}

func (in *instance) gather() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.batch, in.encoded = in.batch[:0], in.encoded[:0]
	for i, s := range in.queue {
		if i == fullBatchSteps || i > 0 && len(in.encoded)+len(s.frame) > fullBatchBytes {
			break
		}
		in.batch, in.encoded = append(in.batch, s), append(in.encoded, s.frame...)
	}
	left := copy(in.queue, in.queue[len(in.batch):])
	clear(in.queue[left:])
	in.queue = in.queue[:left]
}

func (in *instance) serveBatch() error {
	if in.guest == nil {
		if err := in.start(); err != nil {
			return err
		}
	}
	for _, s := range in.batch {
		if !s.silent {
			in.expected[s.op] = s
		}
	}
	return in.exchange(in.encoded)
}

func (in *instance) start() error {
	var started atomic.Bool
	guest, err := in.code.start(in.ctx, in.log, func(death error) {
		if !started.Load() { // the exchange below fails too, and either may be heard first
			death = fmt.Errorf("starting: %w", death)
		}
		in.failed(death)
	})
	if err == nil {
		in.mu.Lock()
		in.guest = guest
		in.mu.Unlock()
		err = in.exchange(in.account)
	}
	if err != nil {
		return fmt.Errorf("starting: %w", err)
	}
	started.Store(true)
	return nil
}

// exchange sends a batch, and checks that the answer has exactly one frame for each expected step.
func (in *instance) exchange(batch []byte) error {
	encoded, err := in.guest.Exchange(batch)
	if err != nil {
		return err
	}
	answer, err := decodeAnswer(encoded)
	if err != nil {
		return err
	}
	for _, frame := range answer.Frames {
		switch s := in.expected[frame.Op]; {
		case frame.GetLog() != nil:
			in.log.frame(frame.GetLog())
		case frame.Body == nil:
			return fmt.Errorf("it sent a frame for operation %d with no request, result or log", frame.Op)
		case s == nil:
			return fmt.Errorf("it answered operation %d, which was not waiting for an answer", frame.Op)
		default:
			s.answer = frame
			delete(in.expected, frame.Op)
		}
	}
	if len(in.expected) > 0 {
		return fmt.Errorf("it left %d operations without a request or a result", len(in.expected))
	}
	return nil
}

func (in *instance) cpu() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.guest == nil {
		return 0
	}
	return in.guest.CPU()
}

// close frees an instance that has no users left.
func (in *instance) close() {
	in.cancel(ErrClosed)
	if in.guest != nil {
		in.guest.Close()
	}
}
