// A Telegram bot on Chat SDK, set up to be as quick and as cheap as its options allow.

import { createMemoryState } from "@chat-adapter/state-memory";
import { createTelegramAdapter } from "@chat-adapter/telegram";
import { Chat } from "chat";

const world = process.env.WORLD_URL;

// The model's stream is read by hand, so that the figures hold no AI library's cost.
async function* complete(question: string): AsyncGenerator<string> {
  const response = await fetch(`${world}/model/openai`, {
    method: "POST",
    body: JSON.stringify({ model: "load", stream: true, messages: [{ role: "user", content: question }] }),
  });
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const read of response.body ?? []) {
    const lines = (unfinished + decoder.decode(read, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    const chunks = lines.filter((line) => line.startsWith("data: {")).map((line) => JSON.parse(line.slice("data: ".length)));
    const text = chunks.map((chunk) => chunk.choices[0].delta.content ?? "").join("");
    if (text) yield text;
  }
}

const bot = new Chat({
  userName: "load_bot",
  logger: "error",
  state: createMemoryState(),
  // Without a placeholder, the first message holds the first text.
  fallbackStreamingPlaceholderText: null,
  adapters: {
    telegram: createTelegramAdapter({
      apiUrl: world,
      mode: "polling",
      nativeStreaming: false,
      longMessages: "split",
      persistThreadHistory: false,
    }),
  },
});

// The reply is not awaited, because the next poll waits for every handler of the last.
bot.onDirectMessage((thread: { post(text: AsyncIterable<string>): Promise<unknown> }, message: { text: string }) => {
  thread.post(complete(message.text)).catch((error) => console.error(`a reply failed: ${error}`));
});

await bot.initialize();
