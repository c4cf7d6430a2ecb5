// One channel of the playground: its settings, and its chat at a moment.

import { call } from "./api.js";
import { alertLine, dots, field, following, formatted, h, put, select } from "./dom.js";

const modeLabels = {
  "": "Default",
  off: "off: final only",
  partial: "partial: live text",
  block: "block: in steps",
  progress: "progress: activity",
  quiet: "quiet: no alerts",
  blocks: "Blocks as messages",
};

export class Lane {
  recording = undefined;
  options = h("div", { class: "options" });
  path = h("p", { class: "path" });
  screen = h("div", { class: "screen", tabindex: 0, role: "region" });

  constructor(channels, channel, { onchange, onremove }) {
    const choose = (name) => {
      this.setChannel(channels.find((other) => other.name === name));
      onchange();
    };
    this.onchange = onchange;
    this.element = h("section", { class: "card lane" },
      h("header", {},
        field("Channel", select(channels.map(({ name, title }) => [name, title || name]), channel.name, choose)),
        this.options,
        h("button", { class: "quiet remove", "aria-label": "Remove this channel", onclick: onremove }, "×")),
      this.screen,
      this.path);
    this.setChannel(channel);
  }

  get title() {
    return this.channel.title || this.channel.name;
  }

  setChannel(channel) {
    const choice = { channel: channel.name, mode: "", switches: {} };
    const setMode = (mode) => {
      choice.mode = mode;
      this.onchange();
    };
    const checkbox = ({ key, doc, default: usual }) => {
      const onchange = ({ target }) => {
        choice.switches[key] = target.checked === usual ? undefined : target.checked;
        this.onchange();
      };
      return h("label", { title: doc }, h("input", { type: "checkbox", checked: usual, onchange }), key.split(".").pop());
    };
    Object.assign(this, { channel, choice });
    this.screen.ariaLabel = `The chat in ${this.title}`;
    put(this.options,
      field("Mode", select(["", ...channel.modes].map((mode) => [mode, modeLabels[mode] ?? mode]), "", setMode)),
      h("div", { class: "switches" }, channel.switches.map(checkbox)));
  }

  // record has the server play a reply. It reports false if a newer request took over.
  async record(reply) {
    this.request?.abort();
    const { signal } = (this.request = new AbortController());
    try {
      this.recording = await call("POST v1/playground", { ...reply, ...this.choice }, signal);
      const { path, reason, warnings = [] } = this.recording;
      put(this.path, h("strong", {}, path), [reason, ...warnings].join("; "));
    } catch (error) {
      if (signal.aborted) return false;
      this.recording = undefined;
      put(this.path);
      put(this.screen, alertLine(error.message));
    }
    this.played = Infinity; // so that the next moment starts afresh
    return true;
  }

  // show draws the chat as it is at a time.
  show(ms) {
    if (!this.recording) return;
    const { frames } = this.recording;
    const due = frames.findLastIndex((frame) => frame.atMs <= ms) + 1;
    if (due === this.played) return;
    if (due < this.played) [this.played, this.messages] = [0, new Map()];
    frames.slice(this.played, due).forEach((frame) => this.apply(frame));
    this.played = due;

    const typing = frames[due - 1]?.typing && due < frames.length;
    following(this.screen, () => put(this.screen,
      [...this.messages.values()].map((message) => (message.element ??= bubble(message))),
      typing && h("div", { class: "typing" }, dots(), "typing")));
  }

  apply(frame) {
    const { op, message: number, keep = 0, nodes = [] } = frame;
    if (!number) return;
    const before = this.messages.get(number);
    this.messages.set(number, { ...frame, nodes: [...(before?.nodes.slice(0, keep) ?? []), ...nodes] });
    if (op === "delete") this.messages.delete(number);
    if (op !== "send" && op !== "stream_stop") return;
    for (const [other, { draft }] of this.messages) {
      if (draft) this.messages.delete(other);
    }
  }

  config() {
    if (!this.recording) return undefined;
    const toml = h("pre", { tabindex: 0 }, this.recording.toml);
    // The clipboard is only there on a secure page. Elsewhere the text is left selected.
    const copy = async ({ target }) => {
      getSelection().selectAllChildren(toml);
      put(target, await navigator.clipboard?.writeText(toml.textContent).then(() => "Copied", () => "") || "Selected");
    };
    return h("div", { class: "card config" }, toml, h("button", { "aria-label": `Copy the config for ${this.title}`, onclick: copy }, "Copy"));
  }
}

function bubble({ nodes, status, tasks = [], buttons = [], media = [], draft }) {
  return h("div", { class: draft ? "bubble draft" : "bubble" },
    tasks.map((title) => h("div", { class: "task" }, title)),
    status && h("div", { class: "muted" }, status),
    media.map((address) => h("div", { class: "task" }, `Attachment: ${address}`)),
    h("div", { class: "prose", dir: "auto" }, formatted(nodes)),
    buttons.length > 0 && h("div", { class: "keys" }, buttons.map((label) => h("span", {}, label))));
}
