package sdk

import (
	"iter"
	"maps"

	"github.com/openclawd/openclawd/abi"
)

// maxIdleWorkers bounds the coroutines that are kept, with their grown stacks, for later operations.
const maxIdleWorkers = 64

// Instance speaks the ABI for one account's adapter. Package serve connects it to a runtime.
// It is not safe for concurrent use.
type Instance struct {
	factory Factory
	adapter Adapter
	waiting map[uint64]*worker // by operation
	idle    []*worker
	answer  abi.PluginBatch
}

// NewInstance returns an instance that builds its adapter when the account's frame arrives.
func NewInstance(factory Factory) *Instance {
	return &Instance{factory: factory, waiting: map[uint64]*worker{}}
}

// Exchange takes an encoded [abi.HostBatch], runs each of its operations up to its next request or
// its result, and returns the encoded [abi.PluginBatch].
func (in *Instance) Exchange(encoded []byte) ([]byte, error) {
	var batch abi.HostBatch
	if err := batch.UnmarshalVT(encoded); err != nil {
		return nil, err
	}
	clear(in.answer.Frames)
	in.answer.Frames = in.answer.Frames[:0]
	for _, frame := range batch.Frames {
		in.handle(frame)
	}
	return in.answer.MarshalVT()
}

func (in *Instance) handle(frame *abi.HostFrame) {
	waiting := in.waiting[frame.Op]
	delete(in.waiting, frame.Op)
	switch body := frame.Body.(type) {
	case *abi.HostFrame_Account:
		settings := Settings{"webhookUrl": body.Account.WebhookUrl}
		maps.Copy(settings, body.Account.Settings)
		in.adapter = in.factory(settings)
	case *abi.HostFrame_Operation:
		w := in.freeWorker()
		w.id, w.operation = frame.Op, body.Operation
		in.advance(w)
	case *abi.HostFrame_Response:
		if waiting != nil {
			waiting.response = body.Response
			in.advance(waiting)
		}
	case *abi.HostFrame_Cancel:
		if waiting != nil {
			waiting.stop()
		}
	}
}

// advance runs a worker up to its operation's next request or its result.
func (in *Instance) advance(w *worker) {
	frame, _ := w.resume()
	in.answer.Frames = append(in.answer.Frames, frame)
	switch {
	case frame.GetRequest() != nil:
		in.waiting[w.id] = w
	case len(in.idle) < maxIdleWorkers:
		w.operation, w.response = nil, nil
		in.idle = append(in.idle, w)
	default:
		w.stop()
	}
}

// worker is a coroutine that performs one operation after another, which is what lets an
// adapter's methods block in a guest that has no threads.
type worker struct {
	id        uint64
	operation *abi.Operation
	response  *abi.Response
	resume    func() (*abi.PluginFrame, bool)
	stop      func()
}

func (in *Instance) freeWorker() *worker {
	if last := len(in.idle) - 1; last >= 0 {
		w := in.idle[last]
		in.idle = in.idle[:last]
		return w
	}
	w := &worker{}
	w.resume, w.stop = iter.Pull(func(yield func(*abi.PluginFrame) bool) { in.work(w, yield) })
	return w
}

func (in *Instance) work(w *worker, yield func(*abi.PluginFrame) bool) {
	c := &Call{
		http: func(request *abi.Request) *abi.Response {
			if !yield(&abi.PluginFrame{Op: w.id, Body: &abi.PluginFrame_Request{Request: request}}) {
				panic(abandoned{})
			}
			return w.response
		},
		log: func(line *abi.Log) {
			in.answer.Frames = append(in.answer.Frames, &abi.PluginFrame{Op: w.id, Body: &abi.PluginFrame_Log{Log: line}})
		},
	}
	for {
		c.Checkpoint = w.operation.Checkpoint
		result := c.perform(in.adapter, w.operation)
		if !yield(&abi.PluginFrame{Op: w.id, Body: &abi.PluginFrame_Result{Result: result}}) {
			return
		}
	}
}
