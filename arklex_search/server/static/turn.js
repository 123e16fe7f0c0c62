// One question and its answer on the page: progress, text, citations, sources and details.

import { byId, el, link, webAddress } from "./dom.js";
import { renderMarkdown } from "./markdown.js";

const VERDICTS = {
  supported: "Backed by the source",
  unsupported: "No source backs this sentence",
  unchecked: "Not checked against the source",
};

export class TurnView {
  /** With `grounding: quiet`, no verdict is shown. */
  static quiet = false;

  constructor(message, retry) {
    this.answer = { text: "", sources: [], claims: [] };
    this.activity = el("p.activity.busy", {}, "Thinking");
    this.text = el("div.answer", { dir: "auto" });
    this.cards = el("ul.cards", { ariaLabel: "Sources" });
    this.retry = el("button.quiet", { onclick: retry }, "Retry");
    const question = el("h2.question", { dir: "auto" }, message);
    question.hidden = !message;
    const parts = [question, this.activity, this.text, this.cards];
    this.element = el("article.turn", { ariaBusy: "true" }, parts);
  }

  show(event) {
    if (event.type === "searching") this.activity.textContent = `Searching for “${event.query}”`;
    if (event.type === "sources") this.#showSources(event.sources);
    if (event.type === "answer") this.finish(event.answer);
    if (event.type === "text") {
      this.answer.text += event.text;
      this.frame ||= requestAnimationFrame(() => this.#showText());
    }
  }

  finish(answer, person) {
    this.answer = answer;
    if (person) this.text.before(el("p.person", { dir: "auto" }, `${person} (a person)`));
    this.#showSources(answer.sources);
    this.activity.textContent = `Searched for ${answer.queries.map((q) => `“${q}”`).join(", ")}`;
    this.activity.hidden = !answer.queries.length;
    this.cards.after(...answer.warnings.map((warning) => el("p.note", {}, warning)));
    this.retry.hidden = answer.handoff || !this.element.firstChild.textContent;
    this.#end(answer.error && el("p.problem", {}, answer.error.message), !this.retry.hidden && details(answer));
  }

  /** End a turn that the server has not stored. */
  abandon(reason, failed) {
    this.activity.hidden = true;
    this.element.classList.add("abandoned");
    this.#end(el(failed ? "p.problem" : "p.note", {}, reason));
  }

  #end(notice, panel) {
    this.#showText();
    this.activity.classList.remove("busy");
    this.element.ariaBusy = "false";
    if (notice) this.text.after(notice);
    this.element.append(el("div.actions", {}, panel, this.retry));
  }

  #showSources(sources) {
    this.answer.sources = sources;
    const cited = new Set(this.answer.claims.flatMap((claim) => claim.sources));
    const card = (source) => {
      const classes = cited.size && !cited.has(source.n) ? ".card.uncited" : ".card";
      const title = el("span.title", { dir: "auto" }, source.title || source.url);
      return el("li", {}, link(classes, source.url, origin(source), title));
    };
    this.cards.replaceChildren(...sources.map(card));
  }

  #showText() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    const { text, sources } = this.answer;
    const claims = inUtf16(this.answer.claims, text);
    const doubted = claims.filter((claim) => claim.verdict === "unsupported" && !TurnView.quiet);

    function words(piece, at) {
      const claim = doubted.find((each) => each.start < at + piece.length && each.end > at);
      if (!claim) return [piece];
      const [from, to] = [Math.max(claim.start - at, 0), claim.end - at];
      const marked = el("span.doubted", { title: VERDICTS.unsupported }, piece.slice(from, to));
      return [piece.slice(0, from), marked, ...words(piece.slice(to), claim.end)];
    }

    function cite(n, at, doubt) {
      const source = sources.find((each) => each.n === n);
      const claim = claims.findLast((each) => each.start <= at);
      return source && citation(source, claim?.sources.includes(n) ? claim : null, doubt);
    }

    const unbroken = text.replace(/ (?=\[\d+\??\])/g, "\u00a0");
    this.text.replaceChildren(...renderMarkdown(unbroken, { words, cite }));
  }
}

/** The server counts code points, and JavaScript counts an emoji as two. */
function inUtf16(claims, text) {
  const offsets = [0];
  if (claims.length) for (const letter of text) offsets.push(offsets.at(-1) + letter.length);
  return claims.map((claim) => ({ ...claim, start: offsets[claim.start], end: offsets[claim.end] }));
}

function origin(source) {
  const own = source.kind === "database" ? "Database" : "Document";
  const site = webAddress(source.url)?.hostname.replace(/^www\./, "") ?? own;
  const style = { dateStyle: "medium", timeZone: "UTC" };
  const day = source.published && new Date(source.published).toLocaleDateString(undefined, style);
  const parts = [el("span.number", {}, source.n), el("span.site", {}, site)];
  return el("span.origin", {}, parts, day && el("time", { dateTime: source.published }, day));
}

const quote = byId("quote");
let leaving;

export function hideQuote() {
  quote.hidden = true;
}

function citation(source, claim, doubt) {
  // A real <button> is never inline, so it could wrap onto a line without its word.
  const ariaLabel = `Source ${source.n}${doubt ? ", not checked" : ""}: ${source.title}`;
  const [kind, label] = doubt ? ["span.cite.unchecked", `${source.n}?`] : ["span.cite", source.n];
  const button = el(kind, { role: "button", tabIndex: 0, ariaLabel }, label);
  button.setAttribute("aria-describedby", quote.id);
  button.onmouseenter = button.onfocus = button.onclick = () => showQuote(button, source, claim);
  button.onkeydown = ({ key }) => void (key === "Enter" && button.click());
  button.onmouseleave = quote.onmouseleave;
  button.onblur = () => quote.matches(":hover") || hideQuote();
  return button;
}

function showQuote(button, source, claim) {
  clearTimeout(leaving);
  const parts = [origin(source), link(".title", source.url, source.title || source.url)];
  const words = claim?.quotes?.[claim.sources.indexOf(source.n)] ?? (claim?.sources.length === 1 && claim.quote);
  if (words) parts.push(el("blockquote", { dir: "auto" }, words));
  if (claim && !TurnView.quiet) parts.push(el(`p.verdict.${claim.verdict}`, {}, VERDICTS[claim.verdict]));
  quote.replaceChildren(...parts);
  quote.hidden = false;
  const { left, top, bottom } = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = quote;
  const fitsBelow = bottom + height + 16 < innerHeight;
  quote.style.left = `${Math.max(8, Math.min(left - 24, innerWidth - width - 8))}px`;
  quote.style.top = `${fitsBelow ? bottom + 8 : Math.max(8, top - height - 8)}px`;
}

quote.onmouseenter = () => clearTimeout(leaving);
quote.onmouseleave = () => (leaving = setTimeout(hideQuote, 250));
addEventListener("pointerdown", ({ target }) => target.closest(".cite, #quote") || hideQuote());

function details({ worker, status, queries, timings, usage, claims }) {
  const count = (number, thing) => `${number.toLocaleString()} ${thing}`;
  const time = (s) => (s < 1 ? count(Math.round(s * 1000), "ms") : count(+s.toFixed(2), "s"));
  const longest = Math.max(...Object.values(timings));
  const stages = Object.entries(timings).flatMap(([stage, seconds]) => [
    el("span", {}, stage.replace("_", " ")),
    el("progress", { max: longest || 1, value: seconds }),
    el("span", {}, time(seconds)),
  ]);
  const rows = {
    Route: `${worker} · ${status.replace("_", " ")}`,
    Queries: queries.join("\n"),
    Time: stages.length && el("div.stages", {}, stages),
    Tokens: `${count(usage.prompt_tokens, "in")} · ${count(usage.completion_tokens, "out")}`,
    Calls: `${count(usage.model_calls, "model")} · ${count(usage.searches, "search")}`,
  };
  const shown = Object.entries(rows).filter(([, value]) => value);
  const list = shown.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  const backed = claims.filter((claim) => claim.verdict === "supported").length;
  const label = claims.length && !TurnView.quiet ? `Details · ${backed} of ${claims.length} backed by a quote` : "Details";
  return el("details", {}, el("summary.quiet", {}, label), el("dl", {}, list));
}
