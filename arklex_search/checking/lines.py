"""Sources as the sentences and rows that can be quoted."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from arklex_search.checking.copies import Wording
from arklex_search.core.types import Source
from arklex_search.language.sentences import sentences
from arklex_search.language.terms import terms

QUOTE_CHARS = 400
_TABLE_ROW = re.compile(r"^\|.*\S", re.MULTILINE)


class Placed(NamedTuple):
    source: Source
    line: Wording


def lines_of(sources: Iterable[Source]) -> list[Placed]:
    return [
        Placed(source, line)
        for source in sources
        for passage in source.passages
        for line in _split(passage, source.kind == "database")
    ]


@lru_cache(maxsize=256)  # every sentence of an answer is held against the same passages
def _split(passage: str, is_row: bool) -> Sequence[Wording]:
    parts = sentences(passage)
    rows = [passage] if is_row and "\n" not in passage else _TABLE_ROW.findall(passage)
    return [Wording(text) for text in parts + [row for row in rows if row not in parts]]


def quote_of(sentence: str, lines: Sequence[Wording], source: Source) -> str:
    """The lines with what lies between them if that is short, or else the one most like it."""
    asked = set(terms(sentence))
    best = max(lines, key=lambda line: len(asked & line.terms)).text
    passage = next(text for text in source.passages if best in text)
    spans = [(at, at + len(line.text)) for line in lines if (at := passage.find(line.text)) >= 0]
    start, end = min(spans)[0], max(end for _, end in spans)
    if end - start <= QUOTE_CHARS:
        return passage[start:end]
    windows = (best[at : at + QUOTE_CHARS] for at in range(0, max(len(best) - 300, 1), 100))
    return max(windows, key=lambda text: len(asked.intersection(terms(text)))).strip()
