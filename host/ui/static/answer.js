// One run's answer in the chat, built from its events.

import { call, pause } from "./api.js";
import { alertLine, badge, dots, formatted, h, link, put } from "./dom.js";

const phases = {
  preparing_workspace: "Preparing the workspace",
  provisioning_environment: "Provisioning the environment",
  preparing_context: "Preparing the context",
  starting_model: "Starting the model",
};

// Passage is a message's Markdown, which the server formats as it grows.
class Passage {
  element = h("div", { class: "prose", dir: "auto" });
  text = "";
  growing = true;

  constructor(paint) {
    this.paint = paint;
  }

  set(text, growing) {
    Object.assign(this, { text, growing, stale: true });
    this.formatting ??= this.format();
  }

  // One request is out at a time, and a longer text is sent less often.
  async format() {
    while (this.stale) {
      const { text, growing } = this;
      this.stale = false;
      const { nodes } = await call("POST v1/outline", { text, growing }).catch(() => ({ nodes: [{ text }] }));
      this.paint(() => put(this.element, formatted(nodes)));
      await pause(50 + text.length / 200);
    }
    this.formatting = undefined;
  }
}

export class Answer {
  parts = h("div", { class: "parts" });
  label = h("span", {}, "Working");
  indicator = h("div", { class: "working", role: "status" }, dots(), this.label);
  element = h("article", { class: "answer", "aria-label": "Answer" }, this.parts, this.indicator);

  phase = undefined;
  started = false;
  ended = false;
  tools = new Map(); // those that are running
  approvals = new Map(); // those that are pending

  // decide answers an approval, and paint makes a change to the page.
  constructor(decide, paint) {
    Object.assign(this, { decide, paint });
  }

  apply(event) {
    this.started ||= event.type === "text_delta" || event.type === "tool_start";
    if (event.type === "text_delta" && this.passage) {
      this.passage.set(this.passage.text + event.text, true); // which paints by itself
      return;
    }
    this.paint(() => {
      this.show(event);
      const activity = this.activity();
      if (this.label.textContent !== activity) put(this.label, activity);
    });
  }

  // A pending approval comes before all else, and start-up ends with the first text or tool.
  activity() {
    if (this.approvals.size > 0) return "Waiting for your approval";
    return (!this.started && phases[this.phase]) || "Working";
  }

  show(event) {
    const { type, id, text } = event;
    switch (type) {
      case "status":
        this.phase = event.phase;
        break;
      case "text_delta":
      case "revise":
        this.say(text ?? "");
        break;
      case "message_end":
        this.endPassage();
        break;
      case "reasoning_delta":
        this.think(text);
        break;
      case "commentary":
        this.add(h("p", { class: "muted" }, text));
        break;
      case "media":
        this.attach([event.mediaUrl ?? [], event.mediaUrls ?? []].flat(), text);
        break;
      case "tool_start":
        this.startTool(event);
        break;
      case "tool_progress":
        this.tools.get(id)?.detail.replaceChildren(text);
        break;
      case "tool_end":
        this.endTool(id, event.failed ? badge("failed", "bad") : badge("done", "good"));
        break;
      case "approval":
        this.ask(id, text);
        break;
      case "decision":
        this.settle(id, event.failed ? badge("Denied", "bad") : badge("Approved", "good"));
        break;
      case "final":
      case "error":
      case "stop":
        this.end(event);
    }
  }

  add(part) {
    this.parts.append(part);
    this.thought = undefined;
    return part;
  }

  say(text) {
    if (!this.passage) {
      this.passage = new Passage(this.paint);
      this.add(this.passage.element);
    }
    this.passage.set(text, true);
  }

  endPassage() {
    this.passage?.set(this.passage.text, false);
    this.passage = undefined;
  }

  think(text) {
    this.thought ??= this.add(h("details", { class: "thought" }, h("summary", {}, "Reasoning"), h("p", { dir: "auto" }))).lastChild;
    this.thought.append(text);
  }

  // Nothing is loaded, since fetching a model's address would tell its owner who is reading.
  attach(addresses, caption) {
    for (const address of addresses) {
      const name = address.startsWith("data:") ? "an inline file, which is not shown here" : address;
      this.add(h("p", { class: "muted" }, "Attachment: ", link(address, name)));
    }
    if (caption) this.add(h("p", {}, caption));
  }

  startTool({ id, name, detail }) {
    const tool = { detail: h("span", { class: "muted" }, detail), state: badge("running") };
    this.endPassage();
    this.tools.set(id, tool);
    this.add(h("div", { class: "tool" }, h("code", {}, name), tool.detail, tool.state));
  }

  endTool(id, state) {
    this.tools.get(id)?.state.replaceWith(state);
    this.tools.delete(id);
  }

  ask(id, text) {
    const choices = h("div", { class: "row" },
      h("button", { class: "primary", onclick: () => this.decide(id, true) }, "Approve"),
      h("button", { onclick: () => this.decide(id, false) }, "Deny"));
    this.approvals.set(id, choices);
    this.add(h("div", { class: "approval", role: "group", "aria-label": "Approval" }, h("p", { dir: "auto" }, text), choices));
  }

  settle(id, verdict) {
    this.approvals.get(id)?.replaceWith(verdict);
    this.approvals.delete(id);
  }

  end({ type, text }) {
    this.ended = true;
    this.endPassage();
    for (const id of this.tools.keys()) this.endTool(id, badge("ended"));
    for (const id of this.approvals.keys()) this.settle(id, badge("Not answered"));
    this.indicator.remove();
    if (type === "error") this.add(alertLine(text));
    else if (type === "stop") this.add(badge("Stopped", "warn"));
    else if (!this.parts.hasChildNodes()) this.add(h("p", { class: "muted" }, "The agent chose not to reply."));
  }
}
