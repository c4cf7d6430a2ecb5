// The playground: one reply in several channels, side by side, on one clock.

import { call } from "./api.js";
import { alertLine, field, h, put, select } from "./dom.js";
import { Lane } from "./lane.js";
import { Timeline } from "./timeline.js";

const mostLanes = 6;

export function playground() {
  const page = h("section", { class: "page wide" });
  call("GET v1/playground").then(
    (choices) => build(page, choices),
    (error) => put(page, alertLine(error.message)),
  );
  return page;
}

// opening picks up to three channels that differ in what they offer, the most versatile first.
function opening(channels) {
  const ranked = channels.toSorted((a, b) => b.switches.length - a.switches.length);
  return ranked.filter((channel, i) => channel.switches.length !== ranked[i - 1]?.switches.length).slice(0, 3);
}

function build(page, { samples, channels }) {
  const reply = { sample: samples[0].id, place: "direct", reasoning: "off" };
  const lanes = [];
  const stage = h("div", { class: "lanes" });
  const configs = h("div", { class: "configs" });
  const timeline = new Timeline(page, (ms) => lanes.forEach((lane) => lane.show(ms)));
  const addButton = h("button", { onclick: addUnused }, "Add a channel");

  const text = h("textarea", { rows: 6, spellcheck: "false", placeholder: "Paste a model's reply, as Markdown" });
  const pasted = h("form", { class: "pasted", hidden: true, onsubmit: playPasted },
    field("Your reply", text), h("button", { class: "primary" }, "Play this reply"));

  // Only the newest request of a lane counts, so an answer that comes late changes nothing.
  async function record(some) {
    const fresh = await Promise.all(some.map((lane) => lane.record(reply)));
    if (fresh.some(Boolean)) arrange();
  }

  function arrange() {
    addButton.disabled = lanes.length >= mostLanes;
    put(configs, lanes.map((lane) => lane.config()));
    timeline.load(lanes);
  }

  function add(channel) {
    const lane = new Lane(channels, channel, {
      onchange: () => record([lane]),
      onremove() {
        lanes.splice(lanes.indexOf(lane), 1);
        lane.element.remove();
        arrange();
        addButton.focus();
      },
    });
    lanes.push(lane);
    stage.append(lane.element);
    return lane;
  }

  function addUnused() {
    const lane = add(channels.find((channel) => !lanes.some((other) => other.channel === channel)) ?? channels[0]);
    lane.element.querySelector("select").focus();
    record([lane]);
  }

  function change(changes) {
    Object.assign(reply, changes);
    record(lanes);
  }

  function chooseSample(sample) {
    pasted.hidden = sample !== "";
    if (sample) change({ sample, text: undefined });
  }

  function playPasted(event) {
    event.preventDefault();
    change({ sample: undefined, text: text.value });
  }

  const places = [["direct", "Direct message"], ["group", "Group"], ["thread", "Thread in a group"]];
  const reasoning = [["off", "Hidden"], ["on", "Kept"], ["stream", "Shown while it lasts"]];
  put(page,
    h("div", { class: "heading" },
      h("div", {}, h("h1", {}, "Playground"), h("p", { class: "muted" }, "What each channel's readers would see. Nothing is sent.")),
      h("div", { class: "row" },
        field("Reply", select([...samples.map(({ id, title }) => [id, title]), ["", "Paste your own…"]], reply.sample, chooseSample)),
        field("Where", select(places, reply.place, (place) => change({ place }))),
        field("Reasoning", select(reasoning, reply.reasoning, (level) => change({ reasoning: level }))),
        addButton)),
    pasted,
    stage,
    timeline.element,
    h("h2", {}, "Config for these settings"),
    configs);
  record(opening(channels).map(add));
}
