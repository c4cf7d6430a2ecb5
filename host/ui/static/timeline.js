// The playground's clock: its controls, and a row of calls for each lane.

import { h, put, select, svg } from "./dom.js";

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

const kinds = {
  send: "send", media: "send", stream_start: "send",
  edit: "change", append: "change", stream_update: "change", stream_stop: "change",
  delete: "delete", typing: "typing",
};
const legend = { send: "new message", change: "edit or stream", delete: "delete", typing: "typing", written: "the agent writes" };

function describe({ op, message, length, atMs }) {
  return [`${seconds(atMs)} ${op}`, message && `#${message}`, length && `${length} chars`].filter(Boolean).join(" · ");
}

export class Timeline {
  now = 0;
  end = 0;
  speed = 1;
  playing = false;
  tracks = [];

  // onmove shows a moment. The clock stops when the page is out of sight.
  constructor(page, onmove) {
    Object.assign(this, { page, onmove });
    this.toggle = h("button", { class: "primary toggle", onclick: () => this.setPlaying(!this.playing) }, "Play");
    this.clock = h("span", { class: "clock" });
    this.scrubber = h("input", {
      type: "range", max: 0, value: 0, "aria-label": "Time",
      oninput: () => this.pauseAt(this.scrubber.valueAsNumber),
      onkeydown: (event) => this.stepByKey(event),
    });
    this.rows = h("div", { class: "tracks" });
    const speeds = select([0.5, 1, 2, 4, 8].map((speed) => [speed, `${speed}×`]), 1, (speed) => (this.speed = Number(speed)));
    speeds.ariaLabel = "Speed";
    this.element = h("section", { class: "card timeline", "aria-label": "Timeline" },
      h("div", { class: "row controls" },
        this.toggle,
        h("button", { "aria-label": "Previous call", onclick: () => this.step(-1) }, "‹"),
        h("button", { "aria-label": "Next call", onclick: () => this.step(1) }, "›"),
        speeds,
        this.clock,
        h("div", { class: "legend" }, Object.entries(legend).map(([kind, label]) => h("span", { class: kind }, label)))),
      h("div", { class: "track" }, this.scrubber),
      this.rows);
  }

  // load starts over with the lanes' recordings.
  load(lanes) {
    const recorded = lanes.filter((lane) => lane.recording);
    this.times = recorded.flatMap(({ recording }) => recording.frames.map((frame) => frame.atMs)).sort((a, b) => a - b);
    this.end = Math.max(1, this.times.at(-1) ?? 0, recorded[0]?.recording.writtenMs ?? 0);
    this.scrubber.max = this.end;
    this.tracks = recorded.map((lane) => this.track(lane));
    put(this.rows, this.tracks.map((track) => track.element));
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.moveTo(still ? this.end : 0);
    this.setPlaying(!still);
  }

  track({ title, recording: { frames, writtenMs } }) {
    const mark = (frame) => svg("line",
      { class: kinds[frame.op], x1: this.x(frame.atMs), x2: this.x(frame.atMs), y1: 6, y2: 20, onclick: () => this.pauseAt(frame.atMs) },
      svg("title", {}, describe(frame)));
    const typingFirst = frames.toSorted((a, b) => (b.op === "typing") - (a.op === "typing")); // so that it hides no other call
    const head = svg("line", { class: "head", y1: 0, y2: 26 });
    const latest = h("span", { class: "latest" });
    const element = h("div", { class: "track" },
      h("span", { class: "name" }, title, " ", h("span", { class: "muted" }, `${frames.length} calls`)),
      svg("svg", { height: 26, role: "img", "aria-label": `The calls to ${title}` },
        svg("rect", { class: "written", y: 9, height: 8, rx: 4, width: this.x(writtenMs) }), typingFirst.map(mark), head),
      latest);
    return { element, frames, head, latest };
  }

  x(ms) {
    return `${(100 * ms) / this.end}%`;
  }

  moveTo(ms) {
    this.now = Math.min(ms, this.end);
    this.scrubber.value = this.now;
    this.scrubber.ariaValueText = seconds(this.now);
    put(this.clock, `${seconds(this.now)} of ${seconds(this.end)}`);
    for (const { frames, head, latest } of this.tracks) {
      const frame = frames.findLast(({ atMs }) => atMs <= this.now);
      head.setAttribute("x1", this.x(this.now));
      head.setAttribute("x2", this.x(this.now));
      put(latest, frame && describe(frame));
    }
    this.onmove(this.now);
  }

  pauseAt(ms) {
    this.setPlaying(false);
    this.moveTo(ms);
  }

  step(direction) {
    const next = this.times.find((ms) => ms > this.now) ?? this.end;
    const previous = this.times.findLast((ms) => ms < this.now) ?? 0;
    this.pauseAt(direction > 0 ? next : previous);
  }

  // On the scrubber an arrow key would move by a millisecond.
  stepByKey(event) {
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    this.step(direction);
  }

  setPlaying(playing) {
    this.playing = playing;
    put(this.toggle, playing ? "Pause" : "Play");
    cancelAnimationFrame(this.ticking);
    if (!playing) return;
    if (this.now >= this.end) this.moveTo(0);
    let last;
    const tick = (time) => {
      this.moveTo(this.now + (time - (last ?? time)) * this.speed);
      last = time;
      if (this.now < this.end && this.page.checkVisibility()) this.ticking = requestAnimationFrame(tick);
      else this.setPlaying(false);
    };
    this.ticking = requestAnimationFrame(tick);
  }
}
