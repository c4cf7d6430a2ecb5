// Small charts. Each says its numbers in words too.

import { h, svg } from "./dom.js";

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const duration = (seconds) => (seconds < 1 ? `${seconds * 1000} ms` : `${seconds} s`);

function figure(title, headline, ...parts) {
  return h("figure", { class: "card chart" }, h("figcaption", {}, title), h("p", { class: "headline" }, headline), parts);
}

const nothingYet = (title) => figure(title, "–", h("p", { class: "muted" }, "None yet."));

// shares is one bar, divided by the counts of names. Tones gives each name's colour.
export function shares(title, counts, tones) {
  const entries = Object.entries(counts).sort(([, a], [, b]) => b - a);
  const total = sum(Object.values(counts));
  if (total === 0) return nothingYet(title);
  let start = 0;
  const segment = ([name, count]) => {
    const [x, width] = [start, (100 * count) / total];
    start += width;
    return svg("rect", { class: tones[name] ?? "bad", x: `${x}%`, width: `${width}%`, height: "100%" });
  };
  const key = ([name, count]) => h("span", { class: tones[name] ?? "bad" }, `${count.toLocaleString()} ${name.replaceAll("_", " ")}`);
  return figure(title, total.toLocaleString(),
    svg("svg", { class: "shares", "aria-hidden": "true" }, entries.map(segment)),
    h("div", { class: "legend" }, entries.map(key)));
}

export function histogram(title, { bounds, counts }) {
  if (!counts) return nothingYet(title);
  const label = (i) => (i < bounds.length ? `≤ ${duration(bounds[i])}` : `> ${duration(bounds.at(-1))}`);
  const quantile = (share) => label(counts.findIndex((_, i) => sum(counts.slice(0, i + 1)) >= share * sum(counts)));
  const [tallest, step] = [Math.max(...counts), 100 / counts.length];
  const bar = (count, i) => {
    const height = 1 + (39 * count) / tallest;
    return svg("rect", { x: `${i * step + 0.5}%`, width: `${step - 1}%`, y: 40 - height, height, rx: 1, class: count === 0 && "empty" },
      svg("title", {}, `${label(i)}: ${count}`));
  };
  const tick = (bound, i) => i % 3 === 1 && svg("text", { x: `${(i + 1) * step}%`, y: 54 }, duration(bound));
  return figure(title, [quantile(0.5), h("small", { class: "muted" }, " median")],
    svg("svg", { class: "histogram", role: "img", "aria-label": counts.map((count, i) => `${label(i)}: ${count}`).join(", ") },
      counts.map(bar), bounds.map(tick)),
    h("p", { class: "legend" }, `95% took ${quantile(0.95)}`));
}
