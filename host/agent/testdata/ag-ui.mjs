// An AG-UI agent. The protocol's schemas check all that goes in and out, and its encoder writes the stream.
import { EventSchemas, RunAgentInputSchema } from "@ag-ui/core/schemas";
import { EventEncoder } from "@ag-ui/encoder";
import { listen } from "./listen.mjs";

function* say(delta) {
  const messageId = crypto.randomUUID();
  yield { type: "TEXT_MESSAGE_START", messageId, role: "assistant" };
  for (const unit of delta.split("")) yield { type: "TEXT_MESSAGE_CONTENT", messageId, delta: unit };
  yield { type: "TEXT_MESSAGE_END", messageId };
}

function* run({ threadId, runId, messages, resume }) {
  const finished = { type: "RUN_FINISHED", threadId, runId };
  const { content } = messages.findLast((message) => message.role === "user");
  yield { type: "RUN_STARTED", threadId, runId };
  if (resume) {
    const [call] = messages.at(-1).toolCalls;
    if (resume[0].payload.approved) yield { type: "TOOL_CALL_RESULT", messageId: "result", toolCallId: call.id, content: "ok" };
    yield* say(resume[0].payload.approved ? "Deleted" : "Kept");
    yield finished;
  } else if (content === "delete") {
    yield { type: "TOOL_CALL_START", toolCallId: "c1", toolCallName: "rm" };
    yield { type: "TOOL_CALL_ARGS", toolCallId: "c1", delta: '{"path":"a"}' };
    yield { type: "TOOL_CALL_END", toolCallId: "c1" };
    yield { ...finished, outcome: { type: "interrupt", interrupts: [{ id: "i1", reason: "tool_call", toolCallId: "c1" }] } };
  } else if (content === "fail") {
    yield { type: "RUN_ERROR", message: "Boom" };
  } else {
    yield { type: "REASONING_MESSAGE_CHUNK", messageId: "thought", delta: "Hm" };
    yield* say(`😀 ${messages.map((message) => message.role)} ${content.map((part) => part.source?.mimeType ?? part.text)}`);
    yield finished;
  }
}

listen((body, response, request) => {
  const events = [...run(RunAgentInputSchema.parse(body))].map((event) => EventSchemas.parse(event));
  const encoder = new EventEncoder({ accept: request.headers.accept });
  response.writeHead(200, { "content-type": encoder.getContentType() });
  for (const event of events) response.write(encoder.encodeBinary(event));
  response.end();
});
