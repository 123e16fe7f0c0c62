"""Sheets, CSV and JSON: each row is a section, with every value beside its header."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, zip_longest
from typing import Any

from arklex_search.errors import UsageError
from arklex_search.files import read_text
from arklex_search.readers.document import Block, Document, Input, Link, numbered, runs
from arklex_search.readers.html import Page
from arklex_search.readers.tables import EMPTY, Cell, Row, filled, header
from arklex_search.text.plain import one_line

_NOT_SPACE = re.compile(r"\S")
# What people write in a column of amounts when there is none.
_NO_AMOUNT = re.compile(
    r"(?i)^(\W+|n/?a|tb[acd]|none|no|yes)$|\b(free|ask|call|request|quote|contact|varies|custom|included|unlimited|sold|from)\b"
)


def read_csv(file: Input) -> Document:
    text = read_text(file.path, file.max_bytes)
    csv.field_size_limit(min(file.max_bytes, 2**31 - 1))
    hint = re.match(r'(?i)"?sep=(.)"?\n', text)
    lines = re.findall(r".*\n|.+", text[hint.end() if hint else 0 :])
    mark = hint[1] if hint else max("\t;,|", key=lambda mark: _regularity(lines[:200], mark))
    # A quote that is never closed swallows the lines after it, and so this last one.
    *rows, last = csv.reader([*lines, "\n", "end"], delimiter=mark, skipinitialspace=True)
    if last != ["end"]:
        raise UsageError(f"row {len(rows) + 1} opens a quote that is never closed")
    grid = {n: [Cell(plain(value, file.link)) for value in row] for n, row in enumerate(rows, 1)}
    widest = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
    first = next((len(row) for row in rows if widest and len(row) * 2 > widest[0][0]), 1)
    unclear = [n for n, row in grid.items() if filled(row[first:])]
    whole = [block for n in unclear for block in _row(n, "", [("", mark.join(rows[n - 1]))])]
    notices = numbered("row", unclear, "more values than headers, so read without them, in {}")
    clear = {n: row for n, row in grid.items() if not filled(row[first:])}
    return Document([*whole, *sheet_blocks(clear, "", notices)], notices=notices)


def _regularity(lines: list[str], mark: str) -> tuple[float, int]:
    """The share of rows to which this delimiter gives the same width, and how soon they start."""
    widths = [len(row) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True) if row]
    counts = Counter(width for width in widths if width > 1)
    return max(((n / len(widths), -widths.index(w)) for w, n in counts.items()), default=(0, 0))


def sheet_blocks(grid: dict[int, list[Cell]], place: str, notices: list[str]) -> Iterator[Block]:
    """`grid` has the rows by number, blank ones included. `place` starts each row's anchor."""
    for part in _side_by_side(grid):
        for table in filter(None, _stacked(part)):
            yield from _table_blocks(table, place, notices)


def _side_by_side(grid: dict[int, list[Cell]]) -> Iterator[dict[int, list[Cell]]]:
    """Tables that a blank column parts, and that do not span the same rows."""
    used = sorted({n for row in grid.values() for n, cell in enumerate(row) if cell.text})
    start, before = 0, None
    for left, *rest in runs(used):
        rows = [n for n, row in grid.items() if rest and filled(row[left : rest[-1] + 1])[1:]]
        if rows and before and before != (rows[0], rows[-1]):
            yield {n: row[start:left] for n, row in grid.items()}
            start = left
        before = (rows[0], rows[-1]) if rows else before
    yield {n: row[start:] for n, row in grid.items()} if start else grid


def _stacked(grid: dict[int, list[Cell]]) -> Iterator[dict[int, Row]]:
    """Blank rows end a table only if what follows them has a header of its own."""
    table: dict[int, Row] = {}
    for has_text, group in groupby(grid.items(), lambda item: bool(filled(item[1]))):
        if not has_text:
            continue
        rows = dict(group)
        top, *below = [row for row in rows.values() if filled(row)[1:]] or [[]]
        last = table[next(reversed(table))] if table else []
        if filled(last)[1:] and below and not any(cell.is_amount for cell in top):
            pairs = zip(top, below[0], strict=False)
            names = [name.text for name, value in pairs if name.text and value.is_amount]
            if _stands_out(top) or (names and not any(map(_NO_AMOUNT.search, names))):
                yield table
                table = {}
        table |= rows
    yield table


def _table_blocks(table: dict[int, Row], place: str, notices: list[str]) -> Iterator[Block]:
    numbers, rows = list(table), list(table.values())
    sizes = [sum(bool(cell.text) for cell in row) if filled(row)[1:] else 1 for row in rows[:50]]
    usual = sorted(sizes)[len(sizes) * 3 // 4]
    wide = [size * 2 > usual or (size > 1 and _stands_out(rows[n])) for n, size in enumerate(sizes)]
    start = wide.index(True)  # a title may stand above the header
    for n in range(max(start - 1, 0), start + 1):
        if rows[n + 2 :] and (upper := _remerged(*rows[n : n + 3])):
            start, rows[n], rows[n + 1] = n, upper, [Cell(cell.text, True) for cell in rows[n + 1]]
            break
    caption = "\n".join(" ".join(cell.text for cell in filled(row)) for row in rows[:start])
    yield from (Block(one_line(caption), 3, f"{place}row={numbers[0]}"), Block(caption))
    names, depth = header(rows[start : start + 5]) if rows[start + 1 :] else ([], 0)
    if rows[start + 1 :] and not names:
        sheet = place.replace("=", " ", 1).removesuffix("&")
        notices.append(f"{sheet} row {numbers[start]} holds values, so is not taken as a header")
    for number, row in zip(numbers[start + depth :], rows[start + depth :], strict=True):
        first, *others = filled(row)
        if names[1:] and not others and (first.heads or row.count(first) >= usual > 1):
            yield Block(one_line(f"{caption} {first.text}"), 3, f"{place}row={number}")
        elif [one_line(cell.text) for cell in row] != names:
            yield from _row(number, place, zip_longest(names, (c.text for c in row), fillvalue=""))


def _remerged(upper: Row, lower: Row, values: Row) -> Row | None:
    """The upper row of a two-row header whose merged cells were saved as blanks or as copies."""
    names = [cell.text for cell in filled(lower)]
    if len(filled(upper)) < 2 or any(cell.is_amount for cell in (*upper, *lower)):
        return None
    pairs = [(name, value) for name, value in zip(lower, values, strict=False) if name.text]
    tops_amounts = [value.is_amount for _, value in pairs]
    copied = any(a.text and a.text == b.text for a, b in pairwise(upper)) and any(tops_amounts)
    units = upper[0].text and not lower[0].text and pairs and all(tops_amounts)
    groups = len(filled(upper)) < len(names) > len(set(names)) and sum(tops_amounts) > 3
    if not (copied or units or groups):
        return None
    row: list[Cell] = []
    for cell, below in zip_longest(upper, lower, fillvalue=EMPTY):
        row.append(row[-1] if row and below.text and cell.text in ("", row[-1].text) else cell)
    return row


def _stands_out(row: Row) -> bool:
    return all(cell.heads for cell in filled(row))


def _row(number: int, place: str, fields: Iterable[tuple[str, str]]) -> list[Block]:
    text = _joined(fields)
    return [Block(f"row {number}", 4, f"{place}row={number}"), Block(text)] if text else []


def _joined(fields: Iterable[tuple[str, str]]) -> str:
    parts = [f"{name.rstrip(':')}: {value}" if name else value for name, value in fields if value]
    prose = any(len(part) > 100 or "\n" in part or part[-1] in ".?!" for part in parts)
    return ("\n" if prose else "; ").join(parts).replace(": \n", ":\n")


def plain(value: str, link: Link) -> str:
    """Help desks export their articles as HTML, and Excel keeps zeros with `="007"`."""
    if re.search(r"</(p|a|b|i|s|div|span|li|strong|em|del|sup|h\d|table)>|<br ?/?>|<!--", value):
        return "\n".join(block.text for block in Page(value, link).blocks())
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value.strip()


def read_json(file: Input) -> Document:
    text, values, end = read_text(file.path, file.max_bytes), [], 0
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    try:  # JSON Lines is one value after another
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, near {text[max(error.pos - 10, 0) : error.pos + 10]!r}"
        raise UsageError(f"not valid JSON at {place}: {error.msg}") from None
    named_lines = file.path.suffix.lower() != ".json"
    is_lines = len(values) != 1 or (named_lines and isinstance(values[0], dict))
    return Document(list(_json_blocks(values if is_lines else values[0], (), file.link)))


def _json_blocks(value: Any, path: tuple[str, ...], link: Link) -> Iterator[Block]:
    place = "/".join(path)
    if path:
        yield Block(" › ".join(path), 2, place)
    if isinstance(value, list) and value and all(isinstance(row, list) for row in value):
        cells = ([Cell("; ".join(v for _, v in _fields(c, "", link))) for c in r] for r in value)
        yield from sheet_blocks(dict(enumerate(cells, 1)), place and f"{place}&", [])
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _row(number, place and f"{place}&", _fields(item, "", link))
    else:
        items = value.items() if isinstance(value, dict) else [("", value)]
        nested = {key: item for key, item in items if _has_parts(item)}
        own = {key: item for key, item in items if key not in nested}
        yield Block(_joined(_fields(own, "", link)))
        for key, item in nested.items():
            yield from _json_blocks(item, (*path, key), link)


def _has_parts(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)


def _fields(value: Any, name: str, link: Link) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{name} {key}".strip(), link)
    elif isinstance(value, list):
        items = [_joined(_fields(item, "", link)) for item in value]
        if _has_parts(value):
            yield name, "".join(f"\n- {one_line(item)}" for item in items)
        else:
            yield name, ", ".join(items)
    elif value is not None:
        yield name, plain(value, link) if isinstance(value, str) else json.dumps(value)
