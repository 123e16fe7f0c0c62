"""What is drawn on a PDF page: its lines of text and its ruled tables."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from arklex_search.readers.document import raised

_LINE_END_HYPHENS = (2, 0xFFFE)  # as PDFium reports them


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def holds(self, spot: complex) -> bool:
        return self.left < spot.real < self.right and self.bottom < spot.imag < self.top


@dataclass(slots=True)
class Span:
    """Text on one baseline, at height `y`, measured in its own direction."""

    text: str
    left: float
    right: float
    y: float
    size: float
    link: str = ""
    spot: complex = 0
    """Where it starts, on the upright page."""

    def gap(self, other: "Span") -> float:
        return max(other.left - self.right, self.left - other.right)


Line = list[Span]


class Table(NamedTuple):
    """A merged cell's words are one list, at every place that it covers."""

    rows: list[list[Line]]


class Sheet:
    """`parts` are in the order in which they were written, which is nearly always the author's."""

    def __init__(self, page: Any) -> None:
        text = page.get_textpage()
        turns = Counter(_turn(text.raw, n)[0] for n in range(0, text.count_chars(), 20))
        self._turn = turns.most_common(1)[0][0] if turns else 1
        self.box = self._box(*page.get_bbox())
        self._across, self._down, self._marks = list[Box](), list[Box](), list[tuple[Box, str]]()
        self.pictured = 0.0
        self._drawings(page)
        self._annotations(page)
        self.parts: list[Line | Table] = []
        placed = ((word, self._cell(word)) for word in _words(self._characters(text)))
        for _, group in groupby(placed, lambda pair: pair[1] is None):
            words, cells = [], dict[Box, Line]()
            for word, box in group:
                words.append(word)
                if box:
                    cells.setdefault(box, []).append(word)
            self.parts += [table] if (table := _table(cells)) else lines(words)

    def _box(self, left: float, bottom: float, right: float, top: float) -> Box:
        a, b = complex(left, bottom) * self._turn, complex(right, top) * self._turn
        (left, right), (bottom, top) = sorted((a.real, b.real)), sorted((a.imag, b.imag))
        return Box(left, bottom, right, top)

    def _drawings(self, page: Any) -> None:
        fill, stroke = ctypes.c_int(), ctypes.c_int()
        width, height = self.box.right - self.box.left, self.box.top - self.box.bottom
        for drawn in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
            left, bottom, right, top = box = self._box(*drawn.get_bounds())
            if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictured += (right - left) * (top - bottom) / (width * height)
            elif top - bottom < 4.5 < right - left:
                self._across.append(Box(left, (top + bottom) / 2, right, (top + bottom) / 2))
            elif top - bottom > 0.9 * height:
                continue  # a frame around the page
            elif right - left < 4.5 < top - bottom:
                self._down.append(box)
            elif raw.FPDFPath_GetDrawMode(drawn, fill, stroke) and stroke.value:
                self._across += [Box(left, y, right, y) for y in (bottom, top)]
                self._down += [Box(x, bottom, x, top) for x in (left, right)]
        if len(self._across) + len(self._down) > 3000:  # a drawing
            self._across, self._down = [], []

    def _annotations(self, page: Any) -> None:
        rect, quad = raw.FS_RECTF(), raw.FS_QUADPOINTSF()
        address = ctypes.create_string_buffer(2000)
        for index in range(min(raw.FPDFPage_GetAnnotCount(page), 500)):
            note = raw.FPDFPage_GetAnnot(page, index)
            if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT:
                for n in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                    raw.FPDFAnnot_GetAttachmentPoints(note, n, quad)
                    xs, ys = (quad.x1, quad.x2, quad.x3), (quad.y1, quad.y2, quad.y3)
                    self._marks.append((self._box(min(xs), min(ys), max(xs), max(ys)), "struck"))
            elif (link := raw.FPDFAnnot_GetLink(note)) and raw.FPDFAnnot_GetRect(note, rect):
                action = raw.FPDFLink_GetAction(link)
                size = raw.FPDFAction_GetURIPath(page.pdf, action, address, 2000)
                if 0 < size <= 2000 and address.value.startswith((b"http", b"mailto:")):
                    box = self._box(rect.left, rect.bottom, rect.right, rect.top)
                    self._marks.append((box, address.value.decode(errors="replace")))
            raw.FPDFPage_CloseAnnot(note)

    def _characters(self, text: Any) -> Iterator[Span]:
        """Those on the page that are not struck, each after a space if it follows one."""
        x, y, rect, spaced = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF(), True
        rules: dict[int, list[Box]] = {}
        for rule in self._across:
            rules.setdefault(round(rule.top), []).append(rule)
        for index in range(text.count_chars()):
            code = raw.FPDFText_GetUnicode(text.raw, index)
            char = "-" if code in _LINE_END_HYPHENS else chr(min(code, 0x10FFFF))
            if char.isspace() or not code:
                spaced = True
                continue
            turn, size = _turn(text.raw, index)
            raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
            raw.FPDFText_GetLooseCharBox(text.raw, index, rect)
            at = complex(x.value, y.value) * turn
            width = rect.right - rect.left if abs(turn.real) > 0.7 else rect.top - rect.bottom
            spot = (at + complex(width / 2, size / 3)) / turn * self._turn
            mark = next((kind for box, kind in self._marks if box.holds(spot)), "")
            mid, waist = spot.real, spot.imag
            if not self.box.holds(spot) or mark == "struck":
                continue
            heights = range(round(waist - min(size, 99) / 7), round(waist + min(size, 99) / 6) + 1)
            if not any(rule.left < mid < rule.right for h in heights for rule in rules.get(h, ())):
                yield Span(" " * spaced + char, at.real, at.real + width, at.imag, size, mark, spot)
                spaced = False

    def _cell(self, word: Span) -> Box | None:
        x, y = word.spot.real, word.spot.imag
        down = [rule for rule in self._down if rule.bottom <= y <= rule.top]
        xs = [(rule.left + rule.right) / 2 for rule in down]
        across = [rule for rule in self._across if rule.left <= x <= rule.right] if xs else []
        ys = [rule.top for rule in across]
        for rule in across if xs and not min(xs) < x < max(xs) else ():  # a table with open sides
            if down[0].bottom - 2 < rule.top < down[0].top + 2:
                xs += [rule.left] if x < min(xs) else [rule.right] if x > max(xs) else []
        if not ys or not (min(xs) < x < max(xs) and min(ys) < y < max(ys)):
            return None
        left, right = max(n for n in xs if n < x), min(n for n in xs if n > x)
        bottom, top = max(n for n in ys if n < y), min(n for n in ys if n > y)
        return Box(*map(round, (left, bottom, right, top)))


def _turn(text: Any, index: int) -> tuple[complex, float]:
    """The rotation that makes a character upright, and its size."""
    raw.FPDFText_GetMatrix(text, index, matrix := raw.FS_MATRIX())
    along = complex(matrix.a, -matrix.b) or 1
    size = raw.FPDFText_GetFontSize(text, index) * abs(complex(matrix.c, matrix.d))
    return along / abs(along), abs(size) or 1


def _words(characters: Iterator[Span]) -> list[Span]:
    words: list[Span] = []
    for new in characters:
        last, char = words[-1] if words else new, new.text
        if "\u0590" <= char <= "\u06ff" and last.text[-1].isascii() and last.text[-1].isalpha():
            new.text = f" {char}"  # where the direction of writing changes
        apart = abs(last.y - new.y) > 0.1 * new.size or last.gap(new) > new.size
        if new.text[0] == " " or apart or last.link != new.link:
            words.append(new)
        else:
            # PDFium reverses the two letters of the Arabic ligature lam-alef.
            swap = char == "ل" and last.text[-1] in "اأإآ" and abs(new.left - last.left) < 0.01
            last.text = last.text[:-1] + char + last.text[-1] if swap else last.text + char
            last.left, last.right = min(last.left, new.left), max(last.right, new.right)
    _raise_superscripts(words)
    return words


def _raise_superscripts(words: list[Span]) -> None:
    for n, word in enumerate(words):
        for other in words[max(n - 1, 0) : n + 2]:
            touching = word.gap(other) < (0.4 if word.size < 0.9 * other.size else 0.1) * other.size
            lifted = 0.12 < (word.y - other.y) / other.size < 0.7
            small = word.size <= other.size * (1 if other.left < word.left else 0.9)
            if touching and lifted and small and (word.size < other.size or word.text[0] != " "):
                word.text = raised(word.text.lstrip() if other.left < word.left else word.text)
                word.y, word.size = other.y, other.size
                for after in words[n + 1 : n + 2]:
                    after.text = re.sub(r"^ (?=[.,;:)])", "", after.text)


def lines(words: list[Span]) -> list[Line]:
    found: list[Line] = []
    for word in words:
        last = found[-1][-1] if found else None
        if last and abs(last.y - word.y) < 0.5 * max(word.size, last.size):
            found[-1].append(word)
        else:
            found.append([word])
    return found


def _table(cells: dict[Box, Line]) -> Table | None:
    """None for a lone box, or for boxes that overlap as those of a diagram do."""

    def places(edges: set[float]) -> list[float]:
        return [edge + 4 for edge in sorted(edges) if not edges & {edge - 1, edge - 2, edge - 3}]

    xs, ys = places({box.left for box in cells}), places({box.bottom for box in cells})
    rows = [[box for box in cells if box.bottom <= y < box.top] for y in reversed(ys)]
    grid = [[[box for box in row if box.left <= x < box.right] for x in xs] for row in rows]
    found = [boxes for row in grid for boxes in row if boxes]
    if min(len(xs), len(ys)) < 2 or {tuple(boxes) for boxes in found} != {(box,) for box in cells}:
        return None
    return Table([[cells[boxes[0]] if boxes else [] for boxes in row] for row in grid])
