// Reads a stream with its protocol's official SDK, and prints the text and whether it was complete.
// Usage: node official.mjs PROTOCOL URL
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [protocol, baseURL] = process.argv.slice(2);
const options = { baseURL, apiKey: "none", maxRetries: 0 };
const messages = [{ role: "user", content: "Hi" }];
let text = "";

const readers = {
  async openai() {
    const stream = new OpenAI(options).chat.completions.stream({ model: "m", messages });
    stream.on("content", (delta) => (text += delta));
    return (await stream.finalChatCompletion()).choices[0].finish_reason === "stop";
  },
  async "openai-responses"() {
    const stream = new OpenAI(options).responses.stream({ model: "m", input: messages });
    stream.on("response.output_text.delta", (event) => (text += event.delta));
    return (await stream.finalResponse()).status === "completed";
  },
  async anthropic() {
    const stream = new Anthropic(options).messages.stream({ model: "m", max_tokens: 9, messages });
    stream.on("text", (delta) => (text += delta));
    return (await stream.finalMessage()).stop_reason === "end_turn";
  },
};

const complete = await readers[protocol]().catch(() => false);
console.log(JSON.stringify({ text, complete }));
