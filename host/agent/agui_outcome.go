package agent

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/openclawd/openclawd/host/turn"
)

func (r *aguiRun) outcome(bool) error {
	r.endChunks()
	r.floor.finishAll()
	switch kind := cmp.Or(r.ending.Get("outcome.type").Str, r.ending.Get("outcome").Str, "success"); {
	case !r.ending.Exists():
		return errBrokeOff
	case kind == "interrupt":
		return checkInterrupts(r.interrupts())
	case kind != "success":
		return stopReason(kind)
	}
	if id := r.ending.Get("outcome.pendingToolCallIds.0"); id.Exists() {
		return needsTool(cmp.Or(r.callByID[id.Str], &aguiCall{}).Function.Name)
	}
	// Not every agent reports results, but one that has spoken since was not waiting for any.
	for _, call := range r.calls[r.passed:] {
		if !call.done {
			return needsTool(call.Function.Name)
		}
	}
	if !r.out.spoken {
		r.out.delta(turn.TextDelta, r.unstreamed)
	}
	return nil
}

func (r *aguiRun) interrupts() []gjson.Result { return r.ending.Get("outcome.interrupts").Array() }

// checkInterrupts accepts interrupts that a yes or a no can answer.
func checkInterrupts(interrupts []gjson.Result) error {
	for _, interrupt := range interrupts {
		if reason := interrupt.Get("reason").Str; reason != "tool_call" && reason != "confirmation" {
			return failf(sayNeedsTool, "the agent paused for %q; openclawd can answer only tool_call and confirmation interrupts", reason)
		}
	}
	if len(interrupts) == 0 {
		return stopReason("interrupt")
	}
	return nil
}

func (r *aguiRun) approvals() []approval {
	var approvals []approval
	for _, interrupt := range r.interrupts() {
		var call *aguiCall
		question := cmp.Or(interrupt.Get("message").Str, askPermission)
		text := approvalText(question, "", gjson.Result{})
		if id := interrupt.Get("toolCallId").Str; id != "" && r.callByID[id] != nil {
			call = r.callByID[id]
			text = approvalText(question, call.Function.Name, call.input())
		}
		answer := func(granted bool) {
			var payload any = object{"approved": granted}
			if interrupt.Get("responseSchema.type").Str == "boolean" {
				payload = granted
			}
			r.resume = append(r.resume, object{"interruptId": interrupt.Get("id").Str, "status": "resolved", "payload": payload})
			if !granted {
				r.settle(call, true)
			}
		}
		approvals = append(approvals, approval{text, answer})
	}
	return approvals
}
