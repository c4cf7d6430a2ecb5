// An agent on the Agent Client Protocol's own SDK, which validates all that it is sent.
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const cancellations = new Map();

async function prompt({ params: { sessionId, prompt }, client }) {
  const update = (sessionUpdate, fields) => client.notify("session/update", { sessionId, update: { sessionUpdate, ...fields } });
  const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
  switch (prompt.at(-1).text) {
    case "delete": {
      await update("tool_call", { toolCallId: "c1", title: "rm", kind: "delete", rawInput: { path: "a" } });
      const options = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
      const { outcome } = await client.request("session/request_permission", { sessionId, toolCall: { toolCallId: "c1" }, options });
      const allowed = outcome.optionId === "allow_once";
      await update("tool_call_update", { toolCallId: "c1", status: allowed ? "completed" : "failed" });
      await say(allowed ? "Deleted" : "Kept");
      return { stopReason: "end_turn" };
    }
    case "wait":
      await Promise.all([new Promise((resolve) => cancellations.set(sessionId, resolve)), say("waiting")]);
      return { stopReason: "cancelled" };
    case "fail":
      throw new Error("Boom");
    default:
      await update("agent_thought_chunk", { content: { type: "text", text: "Hm" } });
      await say(`😀 ${prompt.map((block) => block.mimeType ?? block.type)}`);
      return { stopReason: "end_turn" };
  }
}

acp
  .agent({ name: "interop" })
  .onRequest("initialize", () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentCapabilities: { promptCapabilities: { image: true }, sessionCapabilities: { close: {} } },
  }))
  .onRequest("session/new", () => ({ sessionId: crypto.randomUUID() }))
  .onRequest("session/close", () => ({}))
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", ({ params }) => cancellations.get(params.sessionId)?.())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
