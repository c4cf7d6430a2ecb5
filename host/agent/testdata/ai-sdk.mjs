// A useChat route on the AI SDK, which validates the messages and runs the tool loop. Only the model is scripted.
// Usage: node ai-sdk.mjs PACKAGE
import { z } from "zod";
import { listen } from "./listen.mjs";

const ai = await import(process.argv[2]);
const { MockLanguageModelV3 } = await import(`${process.argv[2]}/test`);

const tools = {
  rm: ai.tool({ inputSchema: z.object({ path: z.string() }), needsApproval: true, execute: async () => "ok" }),
  locate: ai.tool({ inputSchema: z.object({}) }),
};
const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
const call = (toolName, input) => [{ type: "tool-call", toolCallId: "c1", toolName, input }, finish("tool-calls")];
const part = (kind, delta) => [
  { type: `${kind}-start`, id: "0" },
  { type: `${kind}-delta`, id: "0", delta },
  { type: `${kind}-end`, id: "0" },
];

function script(prompt) {
  const { role, content } = prompt.at(-1);
  if (role === "tool") return [...part("text", content[0].output.type === "execution-denied" ? "Kept" : "Deleted"), finish("stop")];
  switch (content[0].text) {
    case "delete":
      return call("rm", '{"path":"a"}');
    case "locate":
      return call("locate", "{}");
    case "long":
      return [...part("text", "Half"), finish("length")];
    case "break":
      return part("text", "Half");
    case "fail":
      return [{ type: "error", error: new Error("Boom") }];
    default: {
      const seen = `😀 ${prompt.map((message) => message.role)} ${content.map((part) => part.mediaType ?? part.text)}`;
      return [...part("reasoning", "Hm"), ...part("text", seen), finish("stop")];
    }
  }
}

const model = new MockLanguageModelV3({
  doStream: async ({ prompt }) => ({ stream: ai.simulateReadableStream({ chunks: script(prompt) }) }),
});

listen(async (body, response) => {
  const messages = await ai.convertToModelMessages(await ai.validateUIMessages({ messages: body.messages, tools }));
  const result = ai.streamText({ model, tools, messages, allowSystemInMessages: true, stopWhen: ai.stepCountIs(5), onError() {} });
  result.pipeUIMessageStreamToResponse(response, { originalMessages: body.messages, onError: String });
});
