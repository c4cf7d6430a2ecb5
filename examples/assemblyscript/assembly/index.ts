// The module's exports: a batch of frames in, a batch of frames out.

import { Batch, HostFrame, PluginFrame } from "./abi";
import { begin, finish } from "./adapter";
import { Message, Writer } from "./proto";

// The host holds addresses in these between calls, so they must stay reachable.
let inbox = new Uint8Array(0);
let outbox = new Uint8Array(0);

export function openclawd_buffer(size: i32): usize {
  inbox = new Uint8Array(size);
  return inbox.dataStart;
}

// No operation here makes more than one request, so nothing is remembered between frames,
// and those for the account and for cancelling need no work.
export function openclawd_exchange(_size: i32): u64 {
  const frames = new Message(inbox).messages(Batch.frames);
  const answers = new Writer();
  for (let i = 0; i < frames.length; i++) {
    const frame = frames[i];
    const answer = new Writer().uint(PluginFrame.op, frame.uint(HostFrame.op));
    if (frame.has(HostFrame.operation)) {
      const step = begin(frame.message(HostFrame.operation));
      answers.message(Batch.frames, answer.message(step.field, step.body));
    } else if (frame.has(HostFrame.response)) {
      answers.message(Batch.frames, answer.message(PluginFrame.result, finish(frame.message(HostFrame.response))));
    }
  }
  outbox = answers.finish();
  return (<u64>outbox.dataStart << 32) | <u64>outbox.length;
}
