"""Text cut into passages that can be ranked and quoted on their own."""

import re
from collections.abc import Iterator

from arklex_search.language.sentences import sentence_spans
from arklex_search.text.plain import JOINT
from arklex_search.text.tokens import clip, count_tokens

_TOKENS_PER_WORD = 1.4
_BLOCK_TOKENS = 400
_ITEM = r"[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t].*+"
_BLOCK = re.compile(
    r"^(?:[ \t]*+```.*+(?:\n(?![ \t]*+```).*+)*+(?:\n.*+)?"
    r"|(?P<table>[^|\n]*+\|.*+(?:\n[^|\n]*+\|.*+)++)"
    rf"|{_ITEM}(?:\s*?\n{_ITEM}|\n[ \t]++\S.*+)*+)",
    re.MULTILINE,
)
_TABLE_HEAD = re.compile(r".*+\n(?:[ |:]*+-[- |:]*+\n)?")


def passages(text: str, size: int = 80, block_tokens: int = _BLOCK_TOKENS) -> list[str]:
    """Runs of whole sentences of about `size` words, verbatim and in order.

    A table, list or code block stays in one piece with the line that introduces it. One over
    `block_tokens` is cut between lines, and each part of a table repeats its lead-in and header.
    """
    limit = max(round(size * _TOKENS_PER_WORD), 8)
    found: list[str] = []
    for chunk in text.replace("\r\n", "\n").split(JOINT):
        position = 0
        for block in _BLOCK.finditer(chunk):
            start = _introduction(chunk, position, block)
            found += _prose(chunk[position:start], limit)
            found += _block(chunk[start : block.start()], block, block_tokens)
            position = block.end()
        found += _prose(chunk[position:], limit)
    return found


def _introduction(text: str, start: int, block: re.Match[str]) -> int:
    """Where the block's heading or lead-in begins. Any sentence just above a table is one."""
    end = block.start()
    before = text[start:end].rstrip()
    line = before.rpartition("\n")[2]
    if not line or (line[-1] in ".!?。" and not block["table"]):
        return end
    last = line[sentence_spans(line)[-1][0] :]
    return start + len(before) - len(last) if len(last) <= 300 else end


def _prose(text: str, limit: int) -> Iterator[str]:
    return _pack(text, sentence_spans(text), limit, longest=max(2 * limit, 120))


def _block(introduction: str, block: re.Match[str], limit: int) -> Iterator[str]:
    text = introduction + block[0]
    head = _TABLE_HEAD.match(block["table"] or "")
    repeated = (introduction + head[0], head[0]) if head else ()
    header = next((text for text in repeated if count_tokens(text) < limit / 2), "")
    lines = [line.span() for line in re.finditer(r".+", text) if not line[0].isspace()]
    for index, part in enumerate(_pack(text, lines, limit, longest=limit)):
        yield header + part if index else part


def _pack(text: str, spans: list[tuple[int, int]], limit: int, longest: int) -> Iterator[str]:
    """Joins neighbouring spans up to `limit` tokens, and cuts any that is over `longest`."""
    first = last = used = 0
    for start, end in spans:
        cost = count_tokens(text[start:end])
        if used and (used + cost / 2 > limit or (text[start] == "#" and used > limit / 2)):
            yield text[first:last]
            used = 0
        first = first if used else start
        if cost > longest:
            while first < end:
                window = text[first : min(first + 10 * longest, end)]
                piece = (
                    clip(window, max(limit, longest // 2))
                    or window[: len(window) - len(window.lstrip()) or 1]
                )
                if piece.strip():
                    yield piece.strip()
                first += len(piece)
            used = 0
        else:
            last, used = end, used + cost
    if used:
        yield text[first:last]
