// A whole bot: it follows the inbox, and streams an answer to each message.
// The channel must have no agent, so that its messages go to the inbox.
//
//   OPENCLAWD_TOKEN=... npx tsx bot.mts

import { setTimeout as sleep } from "node:timers/promises";

type Item = { id: string; type: string; text?: string };

const url = process.env.OPENCLAWD_URL ?? "http://127.0.0.1:7878";

async function call(path: string, body?: object, headers = {}): Promise<Response> {
  const response = await fetch(url + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${process.env.OPENCLAWD_TOKEN}`, ...headers },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function* inbox(): AsyncGenerator<Item> {
  const response = await call("/v1/inbox");
  let rest = "";
  for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split("\n");
    rest = lines.pop()!;
    for (const line of lines) {
      if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
    }
  }
}

// Stands in for a model.
async function* answer(question: string) {
  for (const text of ["You ", "said: ", question]) {
    yield { type: "text_delta", text };
    await sleep(300);
  }
  yield { type: "final" };
}

for await (const item of inbox()) {
  if (item.type !== "message") continue;
  // The inbox starts at its oldest item. With the key and seq, answering one again adds nothing.
  const started = await call("/v1/turns", { inboundId: item.id }, { "Idempotency-Key": `answer-${item.id}` });
  const { id } = (await started.json()) as { id: string };
  let seq = 0;
  try {
    for await (const event of answer(item.text ?? "")) {
      await call(`/v1/turns/${id}/events`, { ...event, seq: ++seq });
    }
  } catch (error) {
    console.error(`turn ${id}: ${error}`); // such as when the reader has stopped it
  }
}
