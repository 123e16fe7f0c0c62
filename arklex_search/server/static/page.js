// The chat as a page of its own: the address, the key and the theme.

import { Chat } from "./chat.js";
import { Client, randomId } from "./client.js";
import { button, el, fill, iconButton } from "./dom.js";
import { dress, explain, loadLook, look, say } from "./look.js";
import { memories } from "./memory.js";

const { tab, lasting } = memories("");
const root = document.documentElement;
const main = document.querySelector("main");
const visitor = lasting.get("visitor") || lasting.set("visitor", randomId());
let chat = null;

const conversationInAddress = () => new URLSearchParams(location.hash.slice(1)).get("c") ?? "";

/** Takes it out of the address too. `URLSearchParams` would make a space of a `+`. */
function keyInAddress() {
  const [, key, rest = ""] = location.hash.match(/^#key=(.*?)(?:&(c=.*))?$/) ?? [];
  if (key === undefined) return "";
  history.replaceState(null, "", location.pathname + (rest && `#${rest}`));
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}

function onAddress(id, isMove) {
  if (id === conversationInAddress()) return;
  history[isMove ? "pushState" : "replaceState"](null, "", id ? `#c=${id}` : location.pathname);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = lasting.set("theme", (root.style.colorScheme || system) === "dark" ? "light" : "dark");
}

function askForKey(wasRefused) {
  if (document.querySelector("dialog[open]")) return;
  const input = el("input", { type: "password", ariaLabel: say("key"), autocomplete: "off", required: true });
  const hint = el("p", {}, say(wasRefused ? "key_refused" : "key_hint"));
  const parts = [el("h2", {}, say("key_needed")), hint, input, el("button.button.primary", {}, say("continue"))];
  const dialog = el("dialog.unlock", { ariaLabel: say("key_needed") }, el("form", { method: "dialog" }, parts));
  dialog.onclose = () => {
    dialog.remove();
    if (input.value || !chat) start(input.value);
  };
  document.body.appendChild(dialog).showModal();
}

async function start(given) {
  // Mail and chat programs add spaces and invisible characters to what is copied from them.
  const key = given.replace(/[\s\p{Cf}]/gu, "") || tab.get("apiKey") || lasting.get("siteKey");
  const client = new Client({ key, visitor });
  client.onLocked = () => askForKey(Boolean(key));
  let bot;
  try {
    bot = await client.get(`bot?language=${look.language}`);
  } catch (error) {
    if (error.status === 401 || chat) return;
    return fill(main, el("div.halted", {}, el("p.problem", { role: "alert" }, explain(error)), button(".button", say("retry"), () => start(key))));
  }
  // A site key is public, and may serve every tab. An API key goes when its tab does.
  tab.set("apiKey", bot.trusted ? key : "");
  if (!bot.trusted) lasting.set("siteKey", key);
  chat?.close();
  chat = new Chat({ client, bot, memory: tab, onAddress, tools: iconButton("moon", say("theme"), { onclick: switchTheme }) });
  document.title = chat.title;
  fill(main, chat.element);
  chat.show(conversationInAddress());
  chat.history.load();
  chat.focus();
}

addEventListener("hashchange", () => {
  const key = keyInAddress();
  if (!key) return chat?.show(conversationInAddress());
  document.querySelector("dialog")?.remove();
  start(key);
});

root.style.colorScheme = lasting.get("theme");
const linkedKey = keyInAddress();
await loadLook(navigator.languages).catch((error) => {
  fill(main, el("div.halted", {}, el("p.problem", {}, "The assistant cannot be reached. Please reload the page.")));
  throw error;
});
dress(root);
start(linkedKey);
