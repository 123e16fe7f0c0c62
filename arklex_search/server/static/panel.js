// The chat as a widget: a launcher and a panel, in a shadow tree that the site's styles do not enter.

import { Account, userOf } from "./account.js";
import { Chat } from "./chat.js";
import { Client } from "./client.js";
import { button, el, fill, iconButton, isComposing } from "./dom.js";
import { dress, explain, loadLook, look, say } from "./look.js";

const SHEETS = ["base", "chat", "turn", "panel"];
const phone = matchMedia("(max-width: 600px), (max-height: 480px)");
let widget;

export async function addWidget(script) {
  // English is what a page's template says when nobody has chosen.
  const chosen = [document.documentElement.lang].filter((code) => code && !/^en\b/i.test(code));
  const [sheets] = await Promise.all([Promise.all(SHEETS.map(sheet)), loadLook([...chosen, ...navigator.languages])]);
  if (!document.body) await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
  // A site that swaps its pages in place runs the script again.
  (widget ??= new Widget(sheets)).follow(script);
}

/** Unlike a <link> or <style>, it needs nothing of the site's `style-src`. */
async function sheet(name) {
  return new CSSStyleSheet().replace(await (await new Client().call("GET", `static/${name}.css`)).text());
}

class Widget {
  #chat = null;
  #account = null;
  #watcher = new MutationObserver(() => this.#signIn());

  constructor(sheets) {
    this.launcher = iconButton("chat", say("open"), { ariaExpanded: "false", onclick: () => this.#toggle() }, ".launcher.primary");
    this.panel = el("dialog.panel", { ariaLabel: look.title || say("assistant") });
    this.panel.oncancel = () => this.#close();
    this.host = el("arklex-search");
    const app = el("div.app", {}, this.launcher, this.panel);
    dress(app);
    fill(Object.assign(this.host.attachShadow({ mode: "open" }), { adoptedStyleSheets: sheets }), app);

    this.panel.onkeydown = (event) => {
      if (event.key !== "Escape" || event.defaultPrevented || isComposing(event)) return;
      event.preventDefault();
      this.#close();
    };
    // The site's shortcuts cannot see that these keys are typed into a field.
    for (const type of ["keydown", "keypress", "keyup"]) this.panel.addEventListener(type, (event) => event.stopPropagation());
    phone.onchange = () => this.panel.open && this.#open();
    // Another tab has changed user, or Back has brought this page out of the browser's cache.
    addEventListener("storage", () => this.#leaveIfReplaced());
    addEventListener("pageshow", ({ persisted }) => persisted && this.#leaveIfReplaced());
  }

  follow(script) {
    this.script = script;
    this.#watcher.disconnect();
    this.#watcher.observe(script, { attributeFilter: ["data-identity", "data-key"] });
    document.body.append(this.host);
    this.#signIn();
    if (this.#account.tab.get("open") && !phone.matches) this.#open();
  }

  #signIn() {
    const { key = "", identity = "" } = this.script.dataset;
    const user = userOf(identity.trim());
    if (user !== this.#account?.user) {
      this.#signOut(say("loading"));
      [this.#account, this.client] = [new Account(user), new Client()];
    }
    this.client.credentials = { key: key.trim(), identity: identity.trim(), visitor: this.#account.visitor };
    if (this.#chat) this.#chat.refresh();
    else this.#start();
  }

  #leaveIfReplaced() {
    if (this.#account?.isReplaced) this.#signOut(say(this.client.credentials.identity ? "signed_out" : "outdated"));
  }

  #signOut(notice) {
    this.#halt(notice);
    this.#chat?.close();
    this.#account?.close();
    this.#chat = this.#account = this.client = this.latestReply = null;
    this.#markUnread(false);
  }

  async #start() {
    const [client, { tab, lasting }] = [this.client, this.#account];
    const [bot, error] = await client.get(`bot?language=${look.language}`).then((found) => [found], (refusal) => [null, refusal]);
    if (client !== this.client || this.#chat) return;
    if (error) return this.#halt(explain(error), button(".button", say("retry"), () => this.#start()));
    this.#chat = new Chat({
      client,
      bot: { ...bot, trusted: false },
      memory: tab,
      tools: this.#closeButton(),
      onAddress: (id) => lasting.set("conversation", id),
      onReply: (reply) => {
        this.latestReply = reply;
        this.#markUnread(!this.panel.open && reply !== lasting.get("seen"));
      },
    });
    const hadFocus = this.panel.matches(":focus-within");
    this.panel.ariaLabel = this.#chat.title;
    fill(this.panel, this.#chat.element);
    this.#chat.show(lasting.get("conversation"));
    if (hadFocus) this.#chat.focus();
  }

  #halt(text, action) {
    const hadFocus = this.panel.matches(":focus-within");
    const close = this.#closeButton();
    fill(this.panel, el("div.halted", {}, close, el("p", { role: "alert" }, text), action));
    if (hadFocus) close.focus();
  }

  #closeButton() {
    return iconButton("close", say("close"), { onclick: () => this.#close() });
  }

  #markUnread(unread) {
    this.launcher.classList.toggle("unread", unread);
    this.launcher.ariaLabel = this.launcher.title = say(unread ? "unread" : "open");
    if (!unread && this.latestReply) this.#account.lasting.set("seen", this.latestReply);
  }

  #toggle() {
    if (this.panel.open) return this.#close();
    this.#open();
    (this.#chat ?? this.panel.querySelector("button")).focus();
  }

  /** On a phone it covers the site, and so is modal. Elsewhere it opens without taking focus. */
  #open() {
    this.panel.close();
    if (phone.matches) this.panel.showModal();
    else this.panel.open = true;
    this.launcher.ariaExpanded = "true";
    this.#account?.tab.set("open", "yes");
    this.#markUnread(false);
  }

  #close() {
    this.panel.close();
    this.launcher.ariaExpanded = "false";
    this.#account?.tab.set("open", "");
    this.launcher.focus();
  }
}
