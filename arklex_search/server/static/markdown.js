// The Markdown that answers use. Every piece keeps its offset in the answer, so that claims,
// which are ranges of it, can be drawn across any formatting.

import { el, link } from "./dom.js";

const INLINE = new RegExp(
  [
    /`(?<code>[^`]+)`/,
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /\[(?<cite>\d{1,3})(?<doubt>\?)?\]/,
    /\[(?<unverified>unverified)\]/,
    /\[(?<label>[^[\]]{1,300})\]\((?<address>(?:[^\s()]|\([^\s()]*\)){1,2000})\)/,
    /\*\*(?<strong>\S.{0,1000}?)\*\*/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:[^*_]{0,1000}[^\s*_])?)\k<mark>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
const FENCE = /^\s*```/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+/;
const HEADING = /^#{1,6}\s+/;
const QUOTE = /^>\s?/;
const RULE = /^(?:-{3,}|\*{3,})\s*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;

/**
 * The blocks of `source`. `words(text, offset)` draws plain text, and `cite(n, offset, doubt)` a
 * citation, or null if there is no such source.
 */
export function renderMarkdown(source, drawing) {
  const lines = [...source.matchAll(/^.*$/gm)].map((line) => ({ text: line[0], at: line.index }));
  return blocks(lines, drawing);
}

function blocks(lines, { words, cite }, quoted = false) {
  function inline(text, at) {
    const nodes = [];
    let done = 0;
    for (const { 0: whole, index, groups: found } of text.matchAll(INLINE)) {
      const start = at + index;
      let node;
      if (found.code) node = el("code", {}, words(found.code, start + 1));
      else if (found.escaped) node = words(found.escaped, start + 1);
      else if (found.cite) node = cite(Number(found.cite), start, Boolean(found.doubt)) ?? words(whole, start);
      else if (found.unverified) node = el("span.unverified", {}, found.unverified);
      else if (found.label) node = link("", found.address, words(found.label, start + 1));
      else if (found.strong) node = el("strong", {}, inline(found.strong, start + 2));
      else node = el("em", {}, inline(found.em, start + 1));
      nodes.push(words(text.slice(done, index), at + done), node);
      done = index + whole.length;
    }
    return [...nodes, words(text.slice(done), at + done)].flat();
  }

  function row({ text, at }, tag) {
    const cells = [...text.trimEnd().matchAll(/(?:\\.|[^|])+/g)];
    return el("tr", {}, cells.map((cell) => el(tag, {}, inline(cell[0], at + cell.index))));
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
    } else if (FENCE.test(text)) {
      const code = takeWhile((next) => !FENCE.test(next)).map((each) => each.text);
      lines.shift();
      block = el("pre", { tabIndex: 0 }, el("code", {}, code.join("\n")));
    } else if (text.includes("|") && TABLE_RULE.test(lines[0]?.text ?? "")) {
      const body = takeWhile((next) => next.includes("|")).slice(1);
      block = el("table", {}, row(line, "th"), body.map((each) => row(each, "td")));
    } else if (RULE.test(text)) {
      block = el("hr");
    } else if ((found = text.match(HEADING))) {
      block = el("h3", {}, after(found[0]));
    } else if (!quoted && QUOTE.test(text)) {
      const inner = [line, ...takeWhile((next) => QUOTE.test(next))].map((each) => {
        const { length } = each.text.match(QUOTE)[0];
        return { text: each.text.slice(length), at: each.at + length };
      });
      block = el("blockquote", {}, blocks(inner, { words, cite }, true));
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
  return [...root.children];
}
