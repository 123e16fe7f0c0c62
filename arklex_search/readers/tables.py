"""Grids of cells: which rows are the header, and the whole as a Markdown table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from arklex_search.text.plain import one_line

_AMOUNT = re.compile(r"(?!(19|20)\d\d$)\W{0,3}\d[\d.,'\s]*+\W{0,3}")  # a year may head a column
_SENTENCE = re.compile(r"(?s)(\S++\s++){3}.*\w{4}\.$")


@dataclass(eq=False, slots=True)
class Cell:
    """A merged cell is one object, at every place that it covers."""

    text: str
    heads: bool = False

    @property
    def is_amount(self) -> bool:
        return _AMOUNT.fullmatch(self.text) is not None


Row = Sequence[Cell]
EMPTY = Cell("")


def filled(row: Row) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.text]


def header(rows: Sequence[Row]) -> tuple[list[str], int]:
    """The name of each column, and how many rows the names take: none if they hold values."""
    if any(not cell.heads and (cell.is_amount or _SENTENCE.match(cell.text)) for cell in rows[0]):
        return [], 0
    depth = 1
    while depth < min(len(rows) - 1, 4) and _subdivides(*rows[depth - 1 : depth + 2]):
        depth += 1
    columns = zip_longest(*rows[:depth], fillvalue=EMPTY)
    names = (dict.fromkeys(cell.text for cell in column) for column in columns)
    return [one_line(" ".join(parts)) for parts in names], depth


def _subdivides(upper: Row, lower: Row, values: Row) -> bool:
    """Whether `lower` names the parts of a wide heading, as Daily and Weekly do under Rate."""
    wide = {left for left, right in pairwise(upper) if left is right and left.text}
    pairs = list(zip(upper, lower, strict=False))
    if all(cell.heads for cell in lower):
        return len(set(lower)) > 1 and (bool(wide) or not all(cell.text for cell in lower))
    if not wide or len(filled(lower)) < 2:
        return False
    if all(cell.heads for cell in filled(lower)) or any(a is b and a.text for a, b in pairs):
        return True
    under_wide = (value for a, value in zip(upper, values, strict=False) if a in wide)
    alone = not any(a.text and b.text for a, b in pairs if a not in wide)
    tops_amounts = any(value.is_amount for value in under_wide)
    return (alone or tops_amounts) and not any(cell.is_amount for cell in lower)


def markdown_table(grid: Sequence[Row]) -> str:
    rows, captions = [row for row in grid if filled(row)], []
    while rows[1:] and len(set(rows[0])) == 1:
        captions.append(rows.pop(0)[0])
    if not rows:
        return ""
    labels_rows = rows[0][0].heads and not all(cell.heads for cell in filled(rows[0]))
    was_headed = any(cell.heads for cell in captions) and not any(cell.heads for cell in rows[0])
    names, depth = ([], 0) if labels_rows or was_headed else header(rows)
    body = [[cell.text for cell in (row if len(set(row)) > 1 else row[:1])] for row in rows[depth:]]
    width = max(map(len, rows))
    padded = (texts + [""] * (width - len(texts)) for texts in (names, *body))
    lines = [f"| {' | '.join(one_line(t).replace('|', '¦') for t in texts)} |" for texts in padded]
    lines.insert(1, "|---" * width + "|")
    return "\n\n".join([*(cell.text for cell in captions), "\n".join(lines)])
