// An answer's sources: their cards, the numbers in the text, and the quote behind each number.

import { directionOf } from "./direction.js";
import { el, hasFocus, link, webAddress } from "./dom.js";
import { look, say } from "./look.js";

const LINGER_MS = 250; // for the pointer to cross from a number to its quote

/** Only what an answer rests on is shown as cited. */
export function sourceCards({ sources, claims, status }) {
  const cited = new Set(status === "no_evidence" ? [] : claims.flatMap((claim) => claim.sources));
  const [used, unused] = [true, false].map((wanted) => sources.filter(({ n }) => cited.has(n) === wanted));
  const list = (some, classes) => {
    const card = (source) => el("li", {}, link(classes, source.url, origin(source), title(source)));
    return el("ul.cards", { ariaLabel: say("sources") }, some.map(card));
  };
  const summary = el("summary.quiet", {}, say("uncited", { count: unused.length }));
  return [
    used.length > 0 && list(used, ".card"),
    unused.length > 0 && el("details.unused", {}, summary, list(unused, ".card.uncited")),
  ];
}

/** A mark in the text. Its brackets are not seen, but are copied with it. */
export function mark(classes, text, properties = {}) {
  const bracket = (sign) => el("span.bracket", { ariaHidden: "true" }, sign);
  return el(`bdi${classes}`, properties, bracket("["), text, bracket("]"));
}

/** A number that opens its quote. The quote follows it in the page, so Tab goes on to its link. */
export function citation(source, claim, doubt, showVerdict) {
  const ariaLabel = `${say("source", { n: source.n })}: ${source.title}${doubt ? `. ${say("unchecked")}` : ""}`;
  // A real <button> is never inline, so it could wrap onto a line without its word.
  const properties = { role: "button", tabIndex: 0, ariaLabel, ariaExpanded: "false", dir: "ltr" };
  const number = mark(doubt ? ".cite.unchecked" : ".cite", `${source.n}${doubt ? "?" : ""}`, properties);
  const both = el("span.citation", {}, number);
  let leaving;

  function show() {
    clearTimeout(leaving);
    if (number.nextSibling) return;
    closeQuote(both.getRootNode());
    number.after(quoteOf(source, claim, showVerdict));
    number.ariaExpanded = "true";
    number.nextSibling.showPopover();
    place(number.nextSibling);
  }
  const hide = () => void (hasFocus(both) || both.matches(":hover") || closeQuote(both));
  both.onmouseenter = number.onfocus = number.onclick = show;
  number.onkeydown = (event) => void (["Enter", " "].includes(event.key) && (event.preventDefault(), show()));
  both.onmouseleave = () => (leaving = setTimeout(hide, LINGER_MS));
  both.addEventListener("focusout", ({ relatedTarget }) => both.contains(relatedTarget) || setTimeout(hide));
  return both;
}

/** Whether one was open. */
export function closeQuote(within) {
  const quote = within.querySelector(".quote");
  if (!quote) return false;
  if (hasFocus(quote)) quote.previousSibling.focus();
  quote.previousSibling.ariaExpanded = "false";
  quote.remove();
  return true;
}

/** Keep an open quote beside its number. */
export function place(quote) {
  const { left, top, bottom } = quote.previousSibling.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = quote;
  const fitsBelow = bottom + height + 16 < innerHeight;
  quote.style.left = `${Math.max(8, Math.min(left - 24, innerWidth - width - 8))}px`;
  quote.style.top = `${fitsBelow ? bottom + 8 : Math.max(8, top - height - 8)}px`;
}

function quoteOf(source, claim, showVerdict) {
  const words = claim?.quotes?.[claim.sources.indexOf(source.n)] ?? (claim?.sources.length === 1 && claim.quote);
  return el(
    "div.quote",
    { popover: "manual", role: "note", dir: directionOf(say("sources")) },
    origin(source),
    link("", source.url, title(source)),
    words ? el("blockquote", { dir: directionOf(words) }, words) : null,
    claim && showVerdict && el(`p.verdict.${claim.verdict}`, {}, say(claim.verdict)),
  );
}

function origin(source) {
  const own = say(source.kind === "database" ? "database" : "document");
  const site = webAddress(source.url)?.hostname.replace(/^www\./, "") ?? own;
  const style = { dateStyle: "medium", timeZone: "UTC" };
  const day = source.published && new Date(source.published).toLocaleDateString(look.language, style);
  const parts = [el("span.number", {}, source.n), el("span.site", {}, site)];
  return el("span.origin", {}, parts, day && el("time", { dateTime: source.published }, day));
}

/** Of a path of headings, the last says most. */
function title(source) {
  const whole = source.title || source.url;
  const path = whole.slice(0, whole.lastIndexOf("› ") + 1);
  return el("span.title", { dir: directionOf(whole) }, path && el("span.path", {}, path), whole.slice(path.length));
}
