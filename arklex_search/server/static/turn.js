// One message and its answer, as they are on screen.

import { details } from "./details.js";
import { directionOf } from "./direction.js";
import { button, copyButton, el, fill, hasFocus } from "./dom.js";
import { feedback } from "./feedback.js";
import { explain, say } from "./look.js";
import { renderMarkdown } from "./markdown.js";
import { citation, mark, sourceCards } from "./sources.js";

const FOCUSABLE = "a, button, [tabindex]";

export class TurnView {
  #drawn = {};
  #text = el("div.answer");
  #after = el("div");
  #choices = el("div.choices");

  /** `chat` has the `bot` and `client`, and can `reply(message)` and `retry()`. */
  constructor(turn, chat) {
    Object.assign(this, { turn, chat, showVerdicts: chat.bot.grounding !== "quiet" });
    const { message, person } = turn;
    const question = message ? el("h2.question", { dir: directionOf(message) }, message) : null;
    const name = person && el("p.person", {}, say("person", { name: `\u2068${person}\u2069` }));
    this.element = el("article.turn", {}, question, name, this.#text, this.#after);
  }

  /** Bring it up to date. Only the last turn can be replied to or tried again. */
  draw(isLast) {
    const { answer, stage } = this.turn;
    const changed = (name, value) => this.#drawn[name] !== value && ((this.#drawn[name] = value), true);
    const isNewStage = changed("stage", stage ?? "done");
    if (changed("text", answer.text) || isNewStage) this.#drawText();
    if (isNewStage) fill(this.#after, stage ? this.#progress() : this.#ending());
    if (changed("last", isLast) || isNewStage) fill(this.#choices, isLast && this.#buttons());
  }

  #progress() {
    const { stage, error, answer } = this.turn;
    if (stage === "stopped") return [el("p.note", {}, say("stopped")), this.#choices];
    if (stage !== "lost") return el("p.note.busy", {}, say(stage === "searching" ? stage : "thinking"));
    return [el("p.problem", {}, answer.text && `${say("incomplete")} `, explain(error)), this.#choices];
  }

  #ending() {
    const { answer, person } = this.turn;
    const { bot, client } = this.chat;
    const isCut = answer.status === "model_failed" && !bot.phrases.model_failed.includes(answer.text);
    const byBot = answer.id && answer.text && !person;
    const { thumbs, below } = byBot ? feedback(this.turn, client) : {};
    return [
      isCut && el("p.problem", {}, say("incomplete")),
      this.#choices,
      sourceCards(answer),
      byBot ? el("div.actions", {}, copyButton(say("copy"), answer.text), thumbs) : null,
      below,
      bot.trusted && Object.keys(answer.timings).length > 0 && details(answer, this.showVerdicts),
    ];
  }

  #buttons() {
    const { stage, answer } = this.turn;
    if (answer.pending?.kind !== "confirm") {
      return (stage || answer.error) && button(".button", say("retry"), () => this.chat.retry());
    }
    // In the language that the bot asked in, which is the one that the customer writes.
    const known = Object.entries(this.chat.bot.phrases.confirm);
    const [, words] = known.find(([asked]) => answer.pending.question.endsWith(asked)) ?? known[0];
    return words.map((word, i) => button(i ? ".button" : ".button.primary", word, () => this.chat.reply(word)));
  }

  #drawText() {
    const { text, sources } = this.turn.answer;
    const claims = inUtf16(this.turn.answer.claims, text);
    const doubted = claims.filter((claim) => claim.verdict === "unsupported" && this.showVerdicts);
    const draw = {
      words(piece, at) {
        const claim = piece && doubted.find((each) => each.start < at + piece.length && each.end > at);
        if (!claim) return [piece];
        const [from, to] = [Math.max(claim.start - at, 0), claim.end - at];
        const marked = el("span.doubted", { title: say("unsupported") }, piece.slice(from, to));
        return [piece.slice(0, from), marked, ...draw.words(piece.slice(to), claim.end)];
      },
      cite: (n, at, doubt) => {
        const source = sources.find((each) => each.n === n);
        const claim = claims.findLast((each) => each.start <= at);
        return source && citation(source, claim?.sources.includes(n) ? claim : null, doubt, this.showVerdicts);
      },
      badge: (word) =>
        this.chat.bot.phrases.unverified.includes(word) ? mark(".unverified", word, { title: say("unsupported") }) : null,
      code: (code) =>
        el("div.code", { dir: "ltr" }, el("pre", { tabIndex: 0 }, el("code", {}, code)), copyButton(say("copy"), code)),
    };
    // More text is no reason to lose one's place.
    const focusable = () => [...this.#text.querySelectorAll(FOCUSABLE)];
    const focused = focusable().findLastIndex(hasFocus);
    fill(this.#text, renderMarkdown(text, draw));
    if (focused >= 0) (focusable()[focused] ?? focusable().at(-1))?.focus({ preventScroll: true });
  }
}

/** The server counts code points, and JavaScript counts an emoji as two. */
function inUtf16(claims, text) {
  const offsets = [0];
  if (claims.length) for (const letter of text) offsets.push(offsets.at(-1) + letter.length);
  return claims.map((claim) => ({ ...claim, start: offsets[claim.start], end: offsets[claim.end] }));
}
