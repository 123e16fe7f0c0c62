// The list of conversations. However long it is, it is one stop for Tab, and the arrows move in it.

import { directionOf } from "./direction.js";
import { arrange, button, el, fill, hasFocus, iconButton } from "./dom.js";
import { explain, say } from "./look.js";

const PAGE = 100;

export class History {
  #stored = [];
  #pages = 1;
  #rows = new Map();
  #loading = null;
  #list = el("ul.earlier", { onkeydown: (event) => this.#move(event) });
  #more = button(".quiet", say("more"), () => this.#loadMore());
  #problem = el("div");

  /** `chat` has the `client`, the open `conversation` and the `unstored` ones, and can `show` and `remove`. */
  constructor(chat) {
    this.chat = chat;
    this.#more.hidden = true;
    // Firefox would make a stop of anything that scrolls.
    this.element = el("nav", { ariaLabel: say("conversations"), tabIndex: -1 }, this.#list, this.#more, this.#problem);
  }

  /** Every page is read anew, since a turn or a deletion shifts them all. */
  async load() {
    const page = (_, n) => this.chat.client.get(`conversations?limit=${PAGE + 1}&offset=${n * PAGE}`);
    const loading = (this.#loading = Promise.all(Array.from({ length: this.#pages }, page)));
    const [pages, error] = await loading.then((found) => [found], (refusal) => [null, refusal]);
    if (this.#loading !== loading) return;
    const wasInUse = hasFocus(this.#problem) || hasFocus(this.#more);
    const shown = this.#list.children.length;
    fill(this.#problem, error && [el("p.problem", {}, explain(error)), button(".quiet", say("retry"), () => this.load())]);
    if (pages) {
      this.#stored = pages.flatMap((each) => each.slice(0, PAGE));
      this.#more.hidden = pages.at(-1).length <= PAGE;
      this.draw();
    }
    if (wasInUse) (this.#problem.lastChild ?? (this.#list.children[shown] ?? this.#list.lastChild)?.firstChild)?.focus();
  }

  draw() {
    const entries = new Map([...this.chat.unstored, ...this.#stored].map(({ id, title }) => [id, title]));
    this.#rows = new Map([...entries].map(([id, title]) => [id, this.#rows.get(id) ?? this.#row(id, title)]));
    const rows = [...this.#rows.values()];
    const focused = rows.find(hasFocus);
    const open = this.#rows.get(this.chat.conversation.id);
    arrange(this.#list, rows);
    if (focused && !hasFocus(focused)) focused.firstChild.focus();
    for (const row of rows) row.firstChild.ariaCurrent = row === open ? "true" : null;
    this.#makeStop(focused ?? open ?? rows[0]);
  }

  #row(id, title) {
    const label = say("delete", { title });
    const open = el("button.entry", { title, dir: directionOf(title), onclick: () => this.chat.show(id, true) }, title);
    const row = el("li", {}, open, iconButton("close", label, { onclick: () => confirm(label) && this.#remove(id, row) }));
    row.addEventListener("focusin", () => this.#makeStop(row));
    return row;
  }

  async #remove(id, row) {
    try {
      await this.chat.remove(id);
    } catch (error) {
      return fill(this.#problem, el("p.problem", { role: "alert" }, explain(error)));
    }
    ((row.nextSibling ?? row.previousSibling)?.firstChild ?? this.element.previousSibling).focus();
    this.#stored = this.#stored.filter((each) => each.id !== id);
    this.draw();
    await this.load();
  }

  #loadMore() {
    this.#pages += 1;
    this.load();
  }

  #makeStop(chosen) {
    for (const each of this.#list.querySelectorAll("button")) each.tabIndex = each.parentNode === chosen ? 0 : -1;
  }

  #move(event) {
    const row = event.target.closest("li");
    const { firstChild: Home, lastChild: End } = this.#list;
    const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling, Home, End }[event.key];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
  }
}
