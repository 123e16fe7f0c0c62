// The Markdown that answers use. Every piece keeps its offset in the answer, so that claims,
// which are ranges of it, can be drawn across any formatting.

import { directionOf } from "./direction.js";
import { el, link } from "./dom.js";

const CODE_OR_ESCAPE = /\\.|(`+)(?!`)(?:(.*?[^`])\1(?!`))?/gs;
const INLINE = new RegExp(
  [
    /(?<ticks>`+)\0+\k<ticks>/,
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<space> ?)\[(?<cite>\d{1,3})(?<doubt>\?)?\]/,
    /\[(?<label>[^[\]]{1,300})\]\((?<address>(?:[^\s()\0]|\([^\s()\0]*\)){1,2000})\)/,
    /\[(?<bracketed>[^[\]]{1,100})\]/,
    /(?<bare>https?:\/\/(?:[^\s<>[\]`|\\()，。、；！？（）【】]|\([^\s()`]*\))+(?<![.,:;!?'"”’*_~]))/,
    /\*\*(?<strong>\S.{0,1000}?)\*\*/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:[^*_]{0,1000}[^\s*_])?)\k<mark>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
// Among Arabic letters, the parts of a date or telephone number would change places.
const FIGURE = /(?<![\w+])(\+\d[\d ()-]*\d|\d+(?:[-/ ]\d+){2,}|\d{3,}-\d{4,}|-\d[\d.]*(?<=\d))/;
const FENCE = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+/;
const HEADING = /^#{1,6}\s+/;
const QUOTE = /^> ?/;
const RULE = /^(?:-{3,}|\*{3,})\s*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const CELL = /(?:\\.|`[^`]*`|[^|])*/y;
const SHORT_CELL = 10; // characters

/**
 * The blocks of `source`. `draw` has `words(text, offset)` for plain text, `code(text)` for a block
 * of code, and `cite(n, offset, doubt)` and `badge(word)`, which give null for brackets that are neither.
 */
export function renderMarkdown(source, draw) {
  const lines = [...source.matchAll(/(?<=^|\n)[^\n]*/g)].map((line) => ({ text: line[0], at: line.index }));
  return blocks(lines, draw, directionOf(source));
}

function blocks(lines, draw, direction, quoted = false) {
  function words(text, at) {
    if (direction === "ltr") return draw.words(text, at);
    return text.split(FIGURE).map((piece, i) => {
      const drawn = draw.words(piece, (at += piece.length) - piece.length);
      return i % 2 ? el("bdi", { dir: "ltr" }, drawn) : drawn;
    });
  }

  function span(whole, found, at) {
    const inner = (margin) => [whole.slice(margin, -margin), at + margin];
    if (found.ticks) return el("code", { dir: "ltr" }, draw.words(...inner(found.ticks.length)));
    if (found.escaped) return words(found.escaped, at + 1);
    if (found.label) return link("", found.address, words(whole.slice(1, 1 + found.label.length), at + 1));
    if (found.bare) return link("", whole, el("bdi", {}, draw.words(whole, at)));
    if (found.strong) return el("strong", {}, inline(...inner(2)));
    if (found.em) return el("em", {}, inline(...inner(1)));
    if (found.bracketed) return draw.badge(found.bracketed) ?? [words("[", at), inline(whole.slice(1), at + 1)];
    const cite = draw.cite(Number(found.cite), at + found.space.length, Boolean(found.doubt));
    return cite ? el("span.unbroken", {}, found.space, cite) : words(whole, at);
  }

  function inline(text, at) {
    const nodes = [];
    let done = 0;
    // Code is found first and blanked: the server leaves the addresses in it as they are.
    const blank = (whole, ticks, code) => (code ? ticks + "\0".repeat(code.length) + ticks : whole);
    for (const { 0: blanked, index, groups } of text.replace(CODE_OR_ESCAPE, blank).matchAll(INLINE)) {
      const whole = text.slice(index, index + blanked.length);
      nodes.push(words(text.slice(done, index), at + done), span(whole, groups, at + index));
      done = index + whole.length;
    }
    return [...nodes, words(text.slice(done), at + done)].flat(Infinity);
  }

  function table(head, body) {
    const rows = [head, ...body].map(cellsOf);
    const width = Math.max(...rows.map((cells) => cells.length));
    const [titles, ...values] = rows.map((cells, i) => {
      const cell = ({ text, at } = { text: "", at: 0 }) =>
        el(`${i || !text ? "td" : "th"}${text.length > SHORT_CELL ? ".long" : ""}`, {}, inline(text, at));
      return el("tr", {}, Array.from({ length: width }, (_, n) => cell(cells[n])));
    });
    const drawn = el("table", {}, el("thead", {}, titles), el("tbody", {}, values));
    // In a table, even code has its bars escaped.
    for (const each of drawn.querySelectorAll("code")) {
      if (each.textContent.includes("\\|")) each.textContent = each.textContent.replaceAll("\\|", "|");
    }
    return el("div.wide", { tabIndex: 0 }, drawn);
  }

  function code([, indent, fence]) {
    const closing = new RegExp(`^(?:${indent})? {0,3}${fence}+\\s*$`);
    const margin = new RegExp(`^\\s{0,${indent.length}}`);
    const kept = takeWhile((next) => !closing.test(next)).map((each) => each.text.replace(margin, ""));
    lines.shift();
    return draw.code(kept.join("\n"));
  }

  const takeWhile = (test) => {
    const count = lines.findIndex((line) => !test(line.text));
    return lines.splice(0, count < 0 ? lines.length : count);
  };
  const root = el("div");
  let lists = []; // the open ones, outermost first
  let paragraph = null;

  function listItem([, { length: indent }, number]) {
    const tag = number ? "OL" : "UL";
    lists = lists.filter((l) => l.indent < indent || (l.indent === indent && l.node.tagName === tag));
    if (lists.at(-1)?.indent !== indent) {
      const node = el(tag, number ? { start: number } : {});
      (lists.at(-1)?.node.lastChild ?? root).append(node);
      lists.push({ indent, node });
    }
    return lists.at(-1).node.appendChild(el("li"));
  }

  while (lines.length) {
    const line = lines.shift();
    const { text, at } = line;
    const after = (prefix) => inline(text.slice(prefix.length), at + prefix.length);
    let block, found;
    if (!text.trim()) {
      paragraph = null;
    } else if ((found = text.match(FENCE))) {
      block = code(found);
    } else if (text.includes("|") && TABLE_RULE.test(lines[0]?.text ?? "")) {
      block = table(line, takeWhile((next) => next.includes("|")).slice(1));
    } else if (RULE.test(text)) {
      block = el("hr");
    } else if ((found = text.match(HEADING))) {
      block = el("h3", {}, after(found[0]));
    } else if (!quoted && QUOTE.test(text)) {
      const inner = [line, ...takeWhile((next) => QUOTE.test(next))].map((each) => {
        const { length } = each.text.match(QUOTE)[0];
        return { text: each.text.slice(length), at: each.at + length };
      });
      const way = directionOf(inner.map((each) => each.text).join("\n"), direction);
      block = el("blockquote", {}, blocks(inner, draw, way, true));
    } else if ((found = text.match(ITEM))) {
      paragraph = listItem(found);
      paragraph.append(...after(found[0]));
    } else if (paragraph) {
      paragraph.append(el("br"), ...after(""));
    } else {
      lists = [];
      paragraph = root.appendChild(el("p", {}, after("")));
    }
    if (block) {
      root.append(block);
      [lists, paragraph] = [[], null];
    }
  }
  for (const block of root.children) block.dir ||= directionOf(proseOf(block), direction);
  return [...root.children];
}

function proseOf(node) {
  return node.nodeName === "CODE" ? "" : (node.data ?? [...node.childNodes].map(proseOf).join(" "));
}

/** A row's cells, the empty ones too. A bar in code, or after a backslash, ends none. */
function cellsOf({ text, at }) {
  const row = text.trimEnd();
  const cells = [];
  for (let start = row.match(/^\s*\|?/)[0].length; start < row.length; start = CELL.lastIndex + 1) {
    CELL.lastIndex = start;
    const [cell] = CELL.exec(row);
    cells.push({ text: cell.trim(), at: at + start + cell.length - cell.trimStart().length });
  }
  return cells;
}
