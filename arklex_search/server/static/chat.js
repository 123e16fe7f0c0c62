// The page: the open conversation, the list of earlier ones, and the composer.

import { call, get, randomId, turnEvents } from "./client.js";
import { byId, el } from "./dom.js";
import { TurnView, hideQuote } from "./turn.js";

const [turns, scroller, input] = ["turns", "scroller", "message"].map(byId);
const fragment = () => new URLSearchParams(location.hash.slice(1));
const pathOf = (id) => `conversations/${encodeURIComponent(id)}`;
let conversation = null;
let running = null; // the AbortController of the turn in flight
let following = true; // whether the reader is at the end, and wants to stay there

function report(error) {
  Object.assign(byId("notice"), { textContent: error.message, hidden: false });
}

function addTurn(message) {
  const view = new TurnView(message, () => ask(message));
  turns.append(view.element);
  return view;
}

function setRunning(controller) {
  running = controller;
  byId("send").hidden = Boolean(running);
  byId("stop").hidden = !running;
}

async function ask(message) {
  if (running) return;
  const controller = new AbortController();
  setRunning(controller);
  if (!conversation) history.pushState(null, "", `#c=${(conversation = randomId())}`);
  turns.querySelector(".abandoned")?.remove();
  byId("notice").hidden = following = true;
  const view = addTurn(message);
  try {
    for await (const event of turnEvents(message, conversation, controller.signal)) view.show(event);
    listEarlier().catch(report);
  } catch (error) {
    const stopped = controller.signal.aborted;
    view.abandon(stopped ? "Stopped." : error.message, !stopped);
  }
  setRunning(null);
}

async function openConversation() {
  running?.abort();
  showSidebar(false);
  turns.replaceChildren();
  byId("notice").hidden = following = true;
  const wanted = (conversation = fragment().get("c"));
  const unknownIsNew = (error) => (error.status === 404 ? null : Promise.reject(error));
  const stored = wanted && (await get(pathOf(wanted)).catch(unknownIsNew));
  if (conversation !== wanted) return;
  for (const turn of stored?.turns ?? []) addTurn(turn.message).finish(turn.answer, turn.person);
  if (matchMedia("(hover: hover)").matches) input.focus();
  await listEarlier();
}

async function listEarlier() {
  const entry = ({ id, title }) => {
    const ariaCurrent = id === conversation ? "page" : null;
    const onclick = () => remove(id, title).catch(report);
    const open = el("a", { href: `#c=${id}`, title, ariaCurrent, dir: "auto" }, title);
    return el("li", {}, open, el("button.icon", { ariaLabel: `Delete: ${title}`, onclick }, "×"));
  };
  byId("earlier").replaceChildren(...(await get("conversations")).map(entry));
}

async function remove(id, title) {
  if (!confirm(`Delete “${title}”?`)) return;
  await call(pathOf(id), { method: "DELETE" });
  if (id === conversation) location.hash = "";
  else await listEarlier();
}

function showSidebar(open) {
  byId("menu").ariaExpanded = document.body.classList.toggle("sidebar-open", open);
}

async function start() {
  if (fragment().has("key")) {
    sessionStorage.apiKey = fragment().get("key");
    history.replaceState(null, "", location.pathname);
  }
  try {
    const bot = await get("bot");
    if (bot.role) byId("role").textContent = document.title = bot.role;
    TurnView.quiet = bot.grounding === "quiet";
    byId("greeting").textContent = bot.greeting;
    byId("summary").textContent = bot.summary;
    await openConversation();
  } catch (error) {
    if (error.status !== 401) return report(error);
    if (sessionStorage.apiKey) byId("unlock-hint").textContent = "That key was not accepted.";
    byId("unlock").showModal();
  }
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (running || !input.value.trim()) return;
  ask(input.value.trim());
  input.value = "";
};
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  if (byId("quote").hidden) running?.abort();
  hideQuote();
  showSidebar(false);
});
byId("stop").onclick = () => running?.abort();
byId("menu").onclick = () => showSidebar(true);
byId("shade").onclick = () => showSidebar(false);
byId("sidebar").onclick = ({ target }) => void (target.closest("a") && showSidebar(false));
byId("unlock").onclose = () => {
  sessionStorage.apiKey = byId("key").value.trim();
  start();
};
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
};
let lastTop = 0;
scroller.onscroll = () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  following = scrollHeight - scrollTop - clientHeight < 40 || (following && scrollTop >= lastTop);
  lastTop = scrollTop;
  if (!document.activeElement.matches(".cite:focus-visible")) hideQuote();
};
new ResizeObserver(() => following && scroller.scrollTo(0, scroller.scrollHeight)).observe(turns);
addEventListener("hashchange", start);

document.documentElement.style.colorScheme = localStorage.theme ?? "";
start();
