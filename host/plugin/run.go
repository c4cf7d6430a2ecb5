package plugin

import (
	"context"

	"github.com/openclawd/openclawd/abi"
)

// Run performs one operation, and has call make each HTTP request that the plugin asks for, on this
// goroutine and without changing the request. It is safe for concurrent use, and waits while a failed
// instance is backing off.
//
// An error means that the instance failed ([*Error], [ErrKilled], [ErrClosed]) or that ctx ended.
// Calls already made may have had their effect. A response always reaches the plugin, even if ctx
// ended meanwhile, so that a receipt is not lost. An operation that passes one of the ABI's limits
// is refused, and the instance lives on.
func (s *Supervisor) Run(ctx context.Context, op *abi.Operation, call func(context.Context, *abi.Request) *abi.Response) (
	*abi.Result, error,
) {
	in, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		s.release(in)
		<-s.slots
	}()

	var made *abi.Response // to a request that was made before the guest could ask for it
	if known := in.memos.find(op.GetAction()); known != nil {
		if made = call(ctx, known.request); known.expects(made) {
			result := known.result
			return &result, nil
		}
	}
	return in.run(ctx, s.lastOp.Add(1), op, made, call)
}

// run puts an operation through the guest. A response that is not nil answers its first request.
func (in *instance) run(
	ctx context.Context, id uint64, op *abi.Operation, response *abi.Response, call func(context.Context, *abi.Request) *abi.Response,
) (*abi.Result, error) {
	next := &step{op: id, frame: encode(&abi.HostFrame{Op: id, Body: &abi.HostFrame_Operation{Operation: op}})}
	if len(next.frame) > abi.MaxBatchBytes {
		return refused("the operation is too large to give to a plugin"), nil
	}
	var request *abi.Request
	for requests := 0; ; requests++ {
		if err := in.take(next); err != nil {
			return nil, err
		}
		if result := next.answer.GetResult(); result != nil {
			if result = checked(result); requests == 1 {
				in.memos.keep(op.GetAction(), request, response, result)
			}
			return result, nil
		}
		request = next.answer.GetRequest()
		switch {
		case requests == 0 && response != nil:
		case ctx.Err() != nil:
			in.abandon(next)
			return nil, ctx.Err()
		case requests == abi.MaxRequests:
			in.abandon(next)
			return breach("made more than %d requests in one operation", abi.MaxRequests), nil
		default:
			response = call(ctx, request)
		}
		next.frame = encodeResponse(id, response)
	}
}

func encodeResponse(id uint64, response *abi.Response) []byte {
	frame := encode(&abi.HostFrame{Op: id, Body: &abi.HostFrame_Response{Response: response}})
	if len(frame) > abi.MaxBatchBytes {
		return encodeResponse(id, &abi.Response{Failure: abi.Response_FAILURE_DENIED, Detail: "the response is too large to give to a plugin"})
	}
	return frame
}

// abandon has the guest forget an operation that is waiting for a response.
func (in *instance) abandon(s *step) {
	s.frame, s.silent = encode(&abi.HostFrame{Op: s.op, Body: &abi.HostFrame_Cancel{Cancel: true}}), true
	_ = in.take(s) // a guest that has failed has forgotten it too
}
