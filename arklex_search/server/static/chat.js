// The chat, for the page and the widget alike. `conversation` is the open one: it changes at once,
// in `show`, and everything on screen is drawn from it.

import { serverAddress } from "./client.js";
import { Composer } from "./composer.js";
import { Conversation, unfinishedTurns } from "./conversation.js";
import { directionOf } from "./direction.js";
import { arrange, button, el, iconButton, isComposing } from "./dom.js";
import { History } from "./history.js";
import { explain, look, say } from "./look.js";
import { closeQuote, place } from "./sources.js";
import { TurnView } from "./turn.js";

const POLL_MS = { handoff: 2000, waiting: 5000 };

export class Chat {
  #known = new Map(); // every conversation that this page has opened, by id
  #views = new WeakMap();
  #closing = new AbortController();
  #notice = ""; // about the last thing that the reader did
  #following = true; // whether the reader is at the end, and wants to stay there
  #frame = 0;
  #poll = 0;
  #waits = 0;

  /**
   * `onAddress(id, isMove)` is told of the open conversation's id, which is empty until it is begun,
   * and `onReply()` of turns that the reader did not ask for. `tools` go in the header.
   */
  constructor({ client, bot, memory, tools, onAddress, onReply = () => {} }) {
    Object.assign(this, { client, bot, memory, onAddress, onReply });
    this.title = look.title || bot.role.replace(/^./, (first) => first.toUpperCase()) || say("assistant");
    this.history = new History(this);
    this.composer = new Composer(this);
    this.#build(tools);
    const { signal } = this.#closing;
    document.addEventListener("visibilitychange", () => document.hidden || this.conversation.read(), { signal });
    addEventListener("pagehide", () => this.#known.forEach((each) => each.busy && each.keep()), { signal });
  }

  /** Open a conversation, or with no id a new one. */
  show(id, isMove = false) {
    const { client, memory } = this;
    const onChange = (conversation, hasEnded) => this.#changed(conversation, hasEnded);
    const conversation = this.#known.get(id) ?? new Conversation(id, { client, memory, onChange });
    this.#known.set(conversation.id, (this.conversation = conversation));
    [this.#notice, this.#following, this.address, this.spoken.textContent] = ["", true, id, ""];
    this.onAddress(id, isMove);
    this.#changed(conversation);
    this.history.draw();
    conversation.read();
    if (!isMove) return;
    this.#showSidebar(false);
    this.focus();
  }

  /** On a touch screen, focus in the field would raise the keyboard over the answer. */
  focus() {
    (matchMedia("(pointer: coarse)").matches ? this.scroller : this.composer.input).focus({ preventScroll: true });
  }

  submit() {
    const { conversation } = this;
    const message = conversation.draft.trim();
    const most = this.bot.message_chars;
    this.composer.input.focus();
    if (conversation.busy || !message) return;
    this.#notice = [...message].length > most ? say("too_long", { count: most.toLocaleString(look.language) }) : "";
    if (this.#notice) return this.#draw();
    conversation.draft = "";
    this.#following = true;
    conversation.send(message);
  }

  reply(message) {
    this.focus();
    [this.#notice, this.#following] = ["", true];
    this.conversation.reply(message);
  }

  retry() {
    this.focus();
    this.conversation.retry();
  }

  /** Start afresh with the server, as after a new token. */
  refresh() {
    this.conversation.error = null;
    this.#draw();
    this.conversation.read();
  }

  /** Conversations whose first turn is in flight or was stopped. */
  get unstored() {
    const firsts = [...unfinishedTurns(this.memory)].filter(([, turn]) => turn.isFirst);
    return firsts.map(([id, turn]) => ({ id, title: turn.message.slice(0, 80) })).reverse();
  }

  async remove(id) {
    const conversation = this.#known.get(id) ?? new Conversation(id, this);
    conversation.stop();
    await this.client.call("DELETE", `conversations/${id}`).catch((error) => error.status === 404 || Promise.reject(error));
    if (conversation === this.conversation) this.show("");
    conversation.forget();
  }

  /** Stop everything, and leave nothing on screen. */
  close() {
    this.#closing.abort();
    this.#known.forEach((each) => each.stop());
    clearTimeout(this.#poll);
    this.element.remove();
  }

  #changed(conversation, hasEnded = false) {
    if (this.#closing.signal.aborted) return;
    if (hasEnded) this.history.load();
    // A first message that is refused comes back to whichever new conversation is open.
    if (conversation !== this.conversation) return conversation.begun || this.composer.draw(this.conversation);
    if (conversation.gone) return this.#leave(conversation);
    if (conversation.begun && !this.address) {
      conversation.adoptDraft();
      this.onAddress((this.address = conversation.id), true);
      this.history.draw();
    }
    if (conversation.unfinished?.answer.text && conversation.busy) this.#frame ||= requestAnimationFrame(() => this.#draw());
    else this.#draw();
    if (hasEnded && !conversation.unfinished && !conversation.error) this.#announce(conversation.turns.at(-1));
    clearTimeout(this.#poll);
    // The webhook is tried ever more rarely, and for days.
    this.#waits = conversation.waiting && !hasEnded ? this.#waits + 1 : 0;
    const wait = POLL_MS[["handoff", "waiting"].find((state) => conversation[state])] * Math.ceil(this.#waits / 6 || 1);
    if (wait) this.#poll = setTimeout(() => document.hidden || conversation.read(), wait);
  }

  /** What was typed for a conversation that is gone moves to a new one. */
  #leave(gone) {
    const typed = [gone.unfinished?.message, gone.draft];
    gone.forget();
    this.show("");
    this.conversation.draft = [...typed, this.conversation.draft].filter(Boolean).join("\n");
    this.#notice = say("gone");
    this.#draw();
    this.history.load();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { turns, unfinished, loaded, handoff, error } = this.conversation;
    const shown = unfinished ? [...(unfinished.replaces ? turns.slice(0, -1) : turns), unfinished] : turns;
    const last = shown.at(-1);
    const isReply = last && !last.message && !this.#views.has(last);
    const views = shown.map((turn) => this.#views.get(turn) ?? this.#views.set(turn, new TurnView(turn, this)).get(turn));
    arrange(this.turns, views.map((view) => view.element));
    for (const view of views) view.draw(view.turn === last);
    if (isReply) this.#announce(last);
    if (isReply) this.onReply(`${this.conversation.id} ${turns.length}`);

    this.welcome.hidden = !loaded || shown.length > 0;
    this.state.textContent = handoff ? say("with_person") : loaded || error ? "" : say("loading");
    const cause = this.bot.trusted && error?.message ? ` (${error.message})` : "";
    const problem = this.#notice || (error ? explain(error) + cause : "");
    if (this.problem.textContent !== problem) this.problem.textContent = problem;
    const wasRereading = this.reread.matches(":focus");
    this.reread.hidden = loaded || !error;
    if (wasRereading && this.reread.hidden) this.focus();
    this.composer.draw(this.conversation);
  }

  /** A screen reader is given an answer once, whole, and not piece by piece. */
  #announce(turn) {
    this.spoken.textContent = turn?.answer.text ?? "";
  }

  #showSidebar(open) {
    this.menu.ariaExpanded = this.main.inert = this.element.classList.toggle("sidebar-open", open);
    if (!open) return;
    this.history.load();
    this.newButton.focus();
  }

  #hideSidebar() {
    this.#showSidebar(false);
    this.menu.focus();
  }

  /** Escape undoes one thing. If there is none, it is left for the widget's panel. */
  #escape(event) {
    if (event.key !== "Escape" || isComposing(event)) return;
    if (this.main.inert) this.#hideSidebar();
    else if (!closeQuote(this.turns)) {
      if (!this.conversation.busy) return;
      this.conversation.stop();
    }
    event.preventDefault();
  }

  #build(tools) {
    const { greeting, summary, trusted } = this.bot;
    const onerror = ({ target }) => target.remove();
    const logo = () => el("img.logo", { loading: "lazy", src: serverAddress("logo"), alt: "", onerror });
    const reference = el("a", { href: serverAddress("docs") }, "API reference");
    this.newButton = button(".button", say("new"), () => this.show("", true));
    const footer = trusted && el("footer", { lang: "en" }, el("p", {}, summary), reference);
    const sidebar = el("div.sidebar", {}, this.newButton, this.history.element, footer);

    this.menu = iconButton("menu", say("conversations"), { ariaExpanded: "false", onclick: () => this.#showSidebar(true) }, ".menu");
    const header = el("div.header", {}, this.menu, logo(), el("h1", { dir: directionOf(this.title) }, this.title), tools);
    this.turns = el("div.turns");
    this.welcome = el("div.welcome", {}, logo(), el("h2", { dir: directionOf(greeting) }, greeting), el("p", {}, say("welcome")));
    this.scroller = el("div.scroller", { tabIndex: 0, role: "region", ariaLabel: this.title }, this.turns, this.welcome);
    this.state = el("p.note", { role: "status" });
    this.spoken = el("p.spoken", { role: "status" });
    this.problem = el("p.problem", { role: "alert" });
    this.reread = button(".button", say("retry"), () => this.conversation.read());
    const notices = el("div.notices", {}, this.state, this.problem, this.reread, this.spoken);
    this.main = el("div.main", {}, header, this.scroller, notices, this.composer.element);

    const shade = el("div.shade", { onclick: () => this.#hideSidebar() });
    // Focusable, so that Escape still arrives after a click on nothing in particular.
    const properties = { tabIndex: -1, dir: directionOf(say("message")), onkeydown: (event) => this.#escape(event) };
    this.element = el("div.chat", properties, this.main, sidebar, shade);
    this.#follow();
  }

  #follow() {
    const { scroller } = this;
    let lastTop = 0;
    scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      this.#following = scrollHeight - scrollTop - clientHeight < 40 || (this.#following && scrollTop >= lastTop);
      lastTop = scrollTop;
      this.turns.querySelectorAll(".quote").forEach(place);
    };
    const observer = new ResizeObserver(() => this.#following && scroller.scrollTo(0, scroller.scrollHeight));
    for (const each of [this.turns, scroller]) observer.observe(each);
  }
}
