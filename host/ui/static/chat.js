// The chat page: questions to an agent, outside any channel.

import { call, follow } from "./api.js";
import { Answer } from "./answer.js";
import { alertLine, field, following, h, put, select } from "./dom.js";

export function chat({ agents }) {
  return agents.length > 0 ? conversation(agents) : withoutAgent();
}

function withoutAgent() {
  return h("section", { class: "page" }, h("div", { class: "card notice" },
    h("h1", {}, "No agent is configured"),
    h("p", { class: "muted" }, "Add one to openclawd.toml to talk to it here. The ", h("a", { href: "#playground" }, "playground"), " needs none."),
    h("pre", {}, '[agents.entries.main]\nprotocol = "openai"\nbaseUrl = "http://127.0.0.1:11434/v1"\nmodel = "llama3.2"')));
}

function conversation(agents) {
  let agent = agents.includes("main") ? "main" : agents[0];
  let session;
  let run;

  const log = h("div", { class: "log" });
  const scroller = h("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": "Conversation" }, log);
  const problem = alertLine();
  const input = h("textarea", { rows: 1, "aria-label": "Message", placeholder: "Message the agent", onkeydown });
  const sendButton = h("button", { class: "primary" }, "Send");
  const stopButton = h("button", { type: "button", hidden: true, onclick: stop }, "Stop");
  const settings = h("fieldset", { class: "row" },
    agents.length > 1 && field("Agent", select(agents.map((name) => [name, name]), agent, startOver)),
    h("button", { class: "quiet", onclick: () => startOver(agent) }, "New chat"));

  function startOver(name) {
    [agent, session] = [name, undefined];
    put(log, h("p", { class: "greeting muted" }, "Ask ", h("strong", {}, agent), " anything. Nothing here goes to a channel."));
  }

  function onkeydown(event) {
    if (event.key === "Escape" && run) stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form.requestSubmit();
  }

  function stop() {
    call(`DELETE v1/runs/${run}`).catch((error) => put(problem, error.message));
    input.focus();
  }

  function showRun(id) {
    run = id;
    sendButton.hidden = Boolean(run);
    stopButton.hidden = !run;
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (settings.disabled || text === "") return;
    settings.disabled = true;
    input.focus();
    put(problem);
    try {
      const asked = await call("POST v1/chat.send", { text, agent, session });
      session = asked.session;
      input.value = input.value.replace(text, "").trimStart(); // what was typed since stays
      showRun(asked.id);
      await showExchange(text, asked.id);
    } catch (error) {
      put(problem, error.message);
    }
    showRun(undefined);
    settings.disabled = false;
  }

  async function showExchange(question, id) {
    const decide = async (approval, granted) => {
      input.focus(); // the button is about to go
      await call(`POST v1/runs/${id}/approvals/${encodeURIComponent(approval)}`, { granted }).catch((error) => put(problem, error.message));
    };
    const answer = new Answer(decide, (change) => following(scroller, change));
    log.querySelector(".greeting")?.remove();
    log.append(h("div", { class: "question", dir: "auto" }, question), answer.element);
    scroller.scrollTop = scroller.scrollHeight;
    try {
      for await (const event of follow(`v1/runs/${id}/events`)) {
        answer.apply(event);
        if (answer.ended) return;
      }
    } catch (error) {
      answer.apply({ type: "error", text: error.message });
    }
  }

  // A phone's keyboard, or a longer question, would otherwise cover the newest lines.
  new ResizeObserver(() => scroller.scrollTo(0, scroller.scrollHeight)).observe(scroller);
  startOver(agent);
  return h("section", { class: "chat", onshown: () => input.focus() },
    h("div", { class: "heading" }, h("h1", {}, "Chat"), settings),
    scroller,
    h("form", { onsubmit }, problem, h("div", { class: "composer" }, input, sendButton, stopButton)));
}
