// Thumbs and an optional comment on one answer.

import { el, iconButton } from "./dom.js";
import { explain, say } from "./look.js";

const COMMENT_CHARS = 2000;

/** The two thumbs, and what opens under them. A thumb shows as pressed once the server has it. */
export function feedback(turn, client) {
  const thumb = (rating) => iconButton(rating, say(rating), { onclick: () => press(rating) });
  const thumbs = { up: thumb("up"), down: thumb("down") };
  const properties = { ariaLabel: say("comment"), placeholder: say("comment"), maxLength: COMMENT_CHARS, dir: "auto" };
  const input = el("input", { ...properties, value: turn.comment ?? "" });
  const form = el("form.comment", { hidden: true, onsubmit }, input, el("button.button", {}, say("save")));
  const status = el("p.note", { role: "status" });
  let saving = Promise.resolve();

  function showRating() {
    for (const [rating, each] of Object.entries(thumbs)) each.ariaPressed = turn.rating === rating;
  }

  // One at a time, so that the last click is the one that stays.
  function save(change, then) {
    saving = saving.then(async () => {
      const given = change();
      try {
        await client.call("POST", "feedback", { answer_id: turn.answer.id, ...given });
      } catch (error) {
        return void (status.textContent = explain(error));
      }
      Object.assign(turn, given);
      showRating();
      status.textContent = "";
      then();
    });
  }

  function press(rating) {
    const change = () => (turn.rating === rating ? { rating: null, comment: "" } : { rating, comment: turn.comment });
    save(change, () => (form.hidden = !turn.rating));
  }

  function onsubmit(event) {
    event.preventDefault();
    save(
      () => ({ rating: turn.rating, comment: input.value }),
      () => {
        if (form.matches(":focus-within")) thumbs[turn.rating]?.focus();
        form.hidden = true;
        status.textContent = say("thanks");
      },
    );
  }

  showRating();
  return { thumbs: Object.values(thumbs), below: [form, status] };
}
