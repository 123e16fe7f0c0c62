// Where a message is typed. Stop has a place of its own, so a double click on Send cannot hit it.

import { directionOf } from "./direction.js";
import { el, hasFocus, iconButton, isComposing } from "./dom.js";
import { say } from "./look.js";

export class Composer {
  /** `chat` has the open `conversation`, and can `submit()` its draft. */
  constructor(chat) {
    const oninput = () => {
      chat.conversation.draft = this.input.value;
      this.#fit();
    };
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
      event.preventDefault();
      this.element.requestSubmit();
    };
    const onsubmit = (event) => {
      event.preventDefault();
      chat.submit();
    };
    const names = { ariaLabel: say("message"), placeholder: say("placeholder") };
    this.input = el("textarea", { rows: 1, ...names, oninput, onkeydown });
    this.stop = iconButton("stop", say("stop"), { onclick: () => chat.conversation.stop(), hidden: true });
    this.send = iconButton("send", say("send"), { type: "submit" }, ".primary");
    this.element = el("form.composer", { onsubmit }, this.input, this.stop, this.send);
  }

  draw({ draft, busy }) {
    if (this.input.value !== draft) this.input.value = draft;
    if (!busy && hasFocus(this.stop)) this.input.focus();
    this.stop.hidden = !busy;
    this.send.ariaDisabled = busy;
    this.#fit();
  }

  #fit() {
    this.input.dir = directionOf(this.input.value.slice(0, 500), directionOf(say("placeholder")));
  }
}
