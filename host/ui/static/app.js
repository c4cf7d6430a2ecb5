// Signing in, and choosing the page. A page is a function that returns its element. That is made
// once and then only hidden, so a chat goes on behind another page.

import { call, redeem, token } from "./api.js";
import { chat } from "./chat.js";
import { alertLine, field, h, put } from "./dom.js";
import { operations } from "./operations.js";
import { playground } from "./playground.js";

const makers = { chat, playground, operations };
const main = document.querySelector("main");
let me; // the token's tenant and agents, while signed in

function showSignedIn(identity) {
  me = identity;
  put(main);
  put(document.getElementById("tenant"), me?.tenant !== "default" && me?.tenant);
  for (const part of document.querySelectorAll(".signed-in")) part.hidden = !me;
}

function showPage() {
  const wanted = location.hash.slice(1);
  const first = me.agents.length > 0 ? "chat" : "playground";
  const name = Object.hasOwn(makers, wanted) ? wanted : first;
  if (!document.getElementById(`${name}-page`)) {
    main.append(Object.assign(makers[name](me), { id: `${name}-page` }));
  }
  for (const page of main.children) {
    page.hidden = page.id !== `${name}-page`;
    if (!page.hidden) page.dispatchEvent(new Event("shown"));
  }
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · openclawd`;
  }
}

function askForToken(problem) {
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    enter();
  };
  showSignedIn(undefined);
  put(main, h("form", { class: "card sign-in", onsubmit },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "Use ", h("code", {}, "api.token"), " from the config, or a tenant's token. If none is set, it is in the file ",
      h("code", {}, "token"), " of the state directory, whose path the daemon logs at its start."),
    field("Token", input),
    alertLine(problem),
    h("button", { class: "primary" }, "Sign in")));
  input.focus();
}

async function enter() {
  const [page, query] = location.hash.split("?");
  const code = new URLSearchParams(query).get("code");
  try {
    if (code) {
      history.replaceState(null, "", page);
      await redeem(code).catch((error) => {
        if (!token.get()) throw error;
      });
    }
    if (!token.get()) return askForToken();
    showSignedIn(await call("GET v1/me"));
    showPage();
  } catch (error) {
    askForToken(error.message);
  }
}

addEventListener("hashchange", () => (me && !location.hash.includes("?") ? showPage() : enter()));
addEventListener("unauthorized", () => {
  token.forget();
  if (me) askForToken("The token is no longer valid.");
});
document.getElementById("sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});
enter();
