// The operations page: what the daemon is doing for this tenant, kept fresh while it is in sight.

import { call, pause } from "./api.js";
import { histogram, shares } from "./charts.js";
import { alertLine, badge, h, put } from "./dom.js";

const refreshMs = 3000;
const mostTurns = 50;

const tones = {
  connected: "good", connecting: "warn", retrying: "warn", failed: "bad",
  delivered: "good", stopped: "warn", done: "good", retry_after: "warn",
};

const time = (text) => h("time", { datetime: text }, new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
const code = (text) => h("code", {}, text);
const accountOf = ({ channel, account }) => (account === "default" ? channel : `${channel}/${account}`);

function section(title, count, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title, count > 0 && badge(count.toLocaleString())), content);
}

// table takes each column's name and how to fill its cell. On a phone a row stacks up.
function table(rows, whenEmpty, columns) {
  if (rows.length === 0) return h("p", { class: "muted" }, whenEmpty);
  const cells = (row) => Object.entries(columns).map(([name, cell]) => h("td", { "data-column": name }, h("div", {}, cell(row))));
  return h("div", { class: "rows" }, h("table", {},
    h("thead", {}, h("tr", {}, Object.keys(columns).map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, cells(row))))));
}

function turnSection(title, { turns, total }, whenEmpty, columns) {
  return section(title, total,
    table(turns, whenEmpty, { Turn: (t) => code(t.id), Account: accountOf, Chat: (t) => code(t.chat), ...columns }),
    total > turns.length && h("p", { class: "muted more" }, `The newest ${turns.length} of ${total.toLocaleString()}.`));
}

// Each panel is a route, and how to draw its answer. Action makes a button that calls a route.
const panels = {
  stats: ["GET v1/stats", ({ turns, calls, staleness, final }) => [
    shares("Turns", turns, tones),
    shares("Calls to platforms", calls, tones),
    histogram("From new text to the chat", staleness),
    histogram("From the agent's end to delivery", final),
  ]],

  accounts: ["GET v1/accounts", ({ accounts }) => section("Accounts", accounts.length, table(accounts, "No channel is configured.", {
    Account: (a) => h("strong", {}, a.id),
    Health: (a) => [badge(a.status, tones[a.status]), " ", a.reason],
    Since: (a) => time(a.since),
    Agent: (a) => a.agent ?? h("span", { class: "muted" }, "inbox"),
    "Open turns": (a) => a.openTurns.toLocaleString(),
    Plugin: (a) => [a.plugin, a.runtime, a.pluginRestarts > 0 && `${a.pluginRestarts} restarts`].filter(Boolean).join(" · "),
  }))],

  failed: [`GET v1/turns?state=failed&limit=${mostTurns}`, (list, action) => turnSection("Failed turns", list, "None has failed.", {
    Reason: (t) => [t.error, " ", t.duplicatePossible && badge("duplicate possible", "warn")],
    Failed: (t) => time(t.endedAt ?? t.startedAt),
    Action: (t) => action("Retry", t.id, `POST v1/turns/${t.id}/retry`),
  })],

  pairings: ["GET v1/pairings", ({ pairings }, action) => {
    const pendingFirst = pairings.toSorted((a, b) => Boolean(b.code) - Boolean(a.code));
    const revoke = ({ channel, account, sender }) => `DELETE v1/pairings?${new URLSearchParams({ channel, account, sender })}`;
    return section("Pairing", pairings.length, table(pendingFirst, "Nobody has asked for access.", {
      Sender: (p) => [p.name && h("bdi", {}, p.name), " ", code(p.sender)],
      Account: accountOf,
      State: (p) => (p.code ? [badge("pending", "warn"), " ", code(p.code)] : badge("approved", "good")),
      Since: (p) => time(p.at),
      Action: (p) => (p.code ? action("Approve", p.sender, "POST v1/pairings", { code: p.code }) : action("Revoke", p.sender, revoke(p))),
    }));
  }],

  live: [`GET v1/turns?state=running&limit=${mostTurns}`, (list, action) => turnSection("Live turns", list, "None is running.", {
    State: (t) => (t.approvals ? badge("needs approval", "warn") : badge(t.ending ? "delivering" : "being written")),
    Messages: (t) => t.messageIds.length,
    Started: (t) => time(t.startedAt),
    Action: (t) => action("Stop", t.id, `DELETE v1/turns/${t.id}`),
  })],
};

function pluginDetails({ name, title, version, bundled, digest, permissions, problem, fix, wider }) {
  const list = (heading, sentences) => sentences?.length > 0 && [h("h3", {}, heading), h("ul", {}, sentences.map((s) => h("li", {}, s)))];
  return h("details", { class: "plugin" },
    h("summary", {}, h("strong", {}, title || name), " ", h("span", { class: "muted" }, version), " ",
      badge(bundled ? "bundled" : "drop-in"), " ", problem && badge("cannot be used", "bad")),
    problem && h("p", { class: "alert" }, `${problem}; ${fix}`),
    list("New since it was approved", wider),
    list("It may", permissions?.grants),
    list("Its limits", permissions?.limits),
    digest && h("p", { class: "muted" }, "Digest ", code(digest)));
}

function pluginSections({ plugins, warnings }) {
  return [
    warnings.length > 0 && section("Config warnings", warnings.length, table(warnings, "", {
      Kind: (w) => badge(w.kind, "warn"),
      Key: (w) => [w.key && code(w.key), w.line && h("div", { class: "muted" }, `line ${w.line}`)],
      Warning: (w) => [w.message, w.fix].filter(Boolean).join("; "),
    })),
    section("Plugins", plugins.length, plugins.map(pluginDetails)),
  ];
}

// panel returns an element, and a function that brings it up to date.
function panel(name, [route, draw], action) {
  const element = h("div", { class: `panel ${name}`, tabindex: -1 });
  let drawn;
  let newest;
  async function refresh() {
    const request = (newest = call(route));
    const data = await request;
    if (request !== newest || JSON.stringify(data) === drawn) return;
    drawn = JSON.stringify(data);
    const focused = element.contains(document.activeElement) && document.activeElement;
    const scrolled = element.querySelector(".rows")?.scrollTop;
    put(element, draw(data, action));
    element.querySelector(".rows")?.scrollTo(0, scrolled);
    if (focused) {
      const successor = [...element.querySelectorAll("button")].find((button) => button.ariaLabel === focused.ariaLabel);
      (successor ?? element).focus({ preventScroll: true });
    }
  }
  return { element, refresh };
}

export function operations() {
  const outage = alertLine();
  const refusal = alertLine();
  const action = (verb, subject, route, body) => {
    const onclick = async () => {
      put(refusal, await call(route, body).then(() => "", (error) => error.message));
      await refresh(changing);
    };
    return h("button", { "aria-label": `${verb} ${subject}`, onclick }, verb);
  };
  const changing = Object.entries(panels).map(([name, definition]) => panel(name, definition, action));
  // Plugins change only with a reload, and drawing them again would close the one that is being read.
  const all = [...changing, panel("plugins", ["GET v1/plugins", pluginSections])];

  async function refresh(some) {
    const problem = await Promise.all(some.map((p) => p.refresh())).then(() => "", (error) => error.message);
    if (outage.textContent !== problem) put(outage, problem);
  }

  async function keepFresh() {
    for (await pause(refreshMs); page.isConnected; await pause(refreshMs)) {
      if (!page.hidden && !document.hidden) await refresh(changing);
    }
  }

  const page = h("section", { class: "page operations", onshown: () => refresh(all) },
    h("div", {}, h("h1", {}, "Operations"), h("p", { class: "muted" }, "The charts count from the daemon's start.")),
    h("div", { class: "problems" }, outage, refusal), all.map((p) => p.element));
  keepFresh();
  return page;
}
