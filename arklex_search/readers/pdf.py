"""PDF files: whole sentences and tables, page by page, without running headers and footers."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, pairwise

import pypdfium2

from arklex_search.errors import UsageError
from arklex_search.language.terms import STOP_WORDS
from arklex_search.readers.document import Block, Document, Input, markdown_link, numbered
from arklex_search.readers.pdf_page import Line, Sheet, Span, Table, lines
from arklex_search.readers.tables import Cell, Row, header, markdown_table

_PDFIUM = threading.Lock()  # it is not thread-safe
_BULLET = r"[•◦▪■●‣·\ue000-\uf8ff]"
_MARKER = re.compile(rf"{_BULLET}|([-–*]|\(?\w{{1,2}}[.)]|\d+(\.\d+)+\.?)(\s|$)")
_PAGE_NUMBER = re.compile(
    r"(?i)[-–—|(\[ ]*(page |p\. ?|seite )?(\d{1,4}|[ivx]{1,5})( ?(of|/|von|de) ?\d+)?[-–—|)\] ]*"
)
_END_NUMBER = re.compile(r"^\d{1,4} | (\d{1,4}|[ivx]{1,5})$")
_ENDED = re.compile(r"[.!?:。！？][\"'”’)⁰¹²³⁴-⁹]*(?=\s|$)|。")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
_BREAK = "\ufffe"  # a hyphen at the end of a line


@dataclass(eq=False)
class _Paragraph:
    pieces: list[str]
    last: Span | None = None
    page: int = 0
    is_full: bool = False


def read(file: Input) -> Document:
    return read_pdf(file.path.read_bytes())


def read_pdf(data: bytes) -> Document:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as pdf:
            sheets = []
            for page in pdf:
                sheets.append(Sheet(page))
                page.close()
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise UsageError("the PDF is protected by a password") from None
        raise UsageError("not a readable PDF") from None
    footers = _clear_margins(sheets)
    pages = zip(_paragraphs(sheets), footers, strict=True)
    texts = ["\n\n".join([*("".join(p.pieces) for p in page), *rest]) for page, rest in pages]
    known = set(re.findall(rf"[\w{_BREAK}-]+", " ".join(texts).lower()))
    blocks = []
    for number, text in enumerate(texts, 1):
        text = re.sub(rf"(?<![\w-])([\w-]++){_BREAK}(?=(\w*))", lambda m: _mended(m, known), text)
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = re.sub(rf"(?m)^{_BULLET} ?", "- ", text.replace(_BREAK, "-"))
        if text.strip():
            blocks += [Block(f"page {number}", 2, f"page={number}"), Block(text)]
    blank = [n for n, sheet in enumerate(sheets, 1) if not sheet.parts]
    pictured = [n for n, sheet in enumerate(sheets, 1) if sheet.parts and sheet.pictured > 0.1]
    notices = numbered("page", blank, "no text on {}; a scanned page needs OCR first")
    notices += numbered("page", pictured, "images on {} are not read")
    return Document(blocks, notices=notices)


def _mended(found: re.Match[str], known: set[str]) -> str:
    """Without its hyphen, unless the document suggests that the hyphen belongs to the word."""
    start, end = found[1].lower(), found[2]
    compound = f"{start}-{end}" in known or start in ("non", "self", "e", "well", "one", "third")
    compound |= len(start) > 3 and {start, end} <= known and start + end not in known
    broken = start.isalpha() and not found[1][-1].isupper() and end.islower() and end.isalpha()
    return found[1] + "-" * (compound or not broken)


def _join(line: Line) -> Span:
    text = ""
    for link, words in groupby(line, lambda word: word.link):
        label = "".join(word.text for word in words)
        if link and not ("." in label and label.strip() in link):
            label = label.replace(label.strip(), markdown_link(label, link))
        text += label
    main = max(line, key=lambda word: len(word.text))
    left, right = min(word.left for word in line), max(word.right for word in line)
    return Span(text.strip(), left, right, main.y, main.size)


def _clear_margins(sheets: list[Sheet]) -> list[list[str]]:
    """Drops the lines that run through the margins. Returns each page's other footers."""
    margins = [list(_margin_lines(sheet, number)) for number, sheet in enumerate(sheets)]
    seen = Counter(key for lines in margins for key in {k for *_, keys in lines for k in keys})
    footers: list[list[str]] = []
    for sheet, found in zip(sheets, margins, strict=True):
        footers.append([])
        for line, span, is_outermost, keys in found:
            needed = 2 if is_outermost else max(2, len(sheets) / 3)
            runs = any(seen[key] >= needed for key in keys)
            runs |= is_outermost and _PAGE_NUMBER.fullmatch(span.text) is not None
            if runs or (is_outermost and span.y * 2 < sheet.box.top + sheet.box.bottom):
                sheet.parts = [part for part in sheet.parts if part is not line]
                footers[-1] += [] if runs else [span.text]
    return footers


def _margin_lines(sheet: Sheet, number: int) -> Iterator[tuple[Line, Span, bool, set[object]]]:
    """Up to three lines at each end that stand apart, each with what would recur of it."""
    spans = [(_join(part), part) for part in sheet.parts if isinstance(part, list)]
    spans.sort(key=lambda pair: pair[0].y)
    for edge, inwards in ((sheet.box.bottom, spans), (sheet.box.top, spans[::-1])):
        depths = [abs(span.y - edge) / (sheet.box.top - sheet.box.bottom) for span, _ in inwards]
        count = 0
        for n, (span, _) in enumerate(inwards[:6]):
            after = inwards[n + 1][0] if inwards[n + 1 : n + 2] else None
            apart = edge == sheet.box.bottom
            if after:
                apart = abs(after.y - span.y) > 1.9 * span.size or after.size > 1.1 * span.size
            if apart and depths[n] < 0.15 and len({round(s.y) for s, _ in inwards[: n + 1]}) < 4:
                count = n + 1
        for (span, line), depth in zip(inwards[:count], depths, strict=False):
            text = span.text[:300]
            forms: set[object] = {_END_NUMBER.sub("", text) if depth < 0.06 else text}
            for found in re.finditer(r"(?<![\d$€£])\d{1,4}(?!\d)", text):  # it may count the pages
                forms.add((text[: found.start()], int(found[0]) - number, text[found.end() :]))
            yield line, span, depth < 0.09, {(edge == sheet.box.top, form) for form in forms}


def _columns(line: Line, gap: float = 1.2) -> list[Span]:
    groups = [[line[0]]]
    for before, word in pairwise(line):
        is_marker = len(groups) == len(groups[0]) == 1 and _MARKER.fullmatch(before.text.strip())
        wraps = word.left < before.left and word.y < before.y - word.size / 2
        if before.gap(word) > gap * word.size and not wraps and not is_marker:
            groups.append([])
        groups[-1].append(word)
    return [_join(group) for group in groups]


def _whole_rows(parts: list[Line | Table]) -> list[Line | Table]:
    """Puts back together the rows of a table without rules, where a cell takes several lines."""
    rows: list[Line | Table] = []
    for part in parts:
        start = part[0] if isinstance(part, list) else None
        while start and rows and isinstance(part, list) and isinstance(last := rows[-1], list):
            first, *others = _columns(last)
            cell = others[-1] if others else first
            drop = (last[-1].y - start.y) / start.size
            beside = cell.right < start.left and -4 < drop < 0.9
            below = others and abs(cell.left - part[0].left) < 1 and 0 < drop < 1.5
            if not (beside or (below and cell.right - cell.left < 20 * cell.size)):
                break
            part = [*last, *part]
            rows.pop()
        rows.append(part)
    return rows


def _flow(sheet: Sheet) -> Iterator[Span | list[Row]]:
    """Lines and tables. Lines with wide gaps are a table, or columns of prose side by side."""

    def has_gaps(part: Line | Table) -> bool:
        return isinstance(part, list) and len(_columns(part)) > 1

    for spaced, group in groupby(_whole_rows(sheet.parts), has_gaps):
        parts = list(group)
        rows = [part for part in parts if isinstance(part, list)]
        if not spaced or len(rows) == 1:
            yield from (_join(part) if isinstance(part, list) else _grid(part) for part in parts)
        elif all(map(_is_prose, columns := list(zip(*_aligned(rows, 1.2), strict=True)))):
            yield from (span for column in columns for place in column for span in place)
        else:
            table = _aligned(rows, 0.6)
            yield [[Cell(" ".join(span.text for span in place)) for place in row] for row in table]


def _aligned(rows: list[Line], gap: float) -> list[list[Line]]:
    """Each row's pieces, in the columns of the row that has most."""
    widest = max(map(_columns, rows), key=len)
    table: list[list[Line]] = [[[] for _ in widest] for _ in rows]
    for row, places in zip(rows, table, strict=True):
        for span in _columns(row, gap):
            gaps = [span.gap(column) for column in widest]
            places[gaps.index(min(gaps))].append(span)
    return table


def _is_prose(column: tuple[Line, ...]) -> bool:
    texts = [span.text for place in column for span in place]
    wordy = sum(text.count(" ") for text in texts) >= 3 * len(texts)
    return wordy and any(text[0].islower() for text in texts[1:])


def _grid(table: Table) -> list[Row]:
    cells = {
        id(words): Cell("".join(_ending(_join(line).text) for line in lines(words)).strip())
        for row in table.rows
        for words in row
    }
    return [[cells[id(words)] for words in row] for row in table.rows]


def _ending(text: str) -> str:
    if re.search(r"\w[-‐\xad]$", text[-2:]):
        return text[:-1] + _BREAK * (text[-1] != "\xad")
    return text if re.match("[\u3000-\u9fff\uff00-\uffef]", text[-1:]) else f"{text} "


def _paragraphs(sheets: list[Sheet]) -> list[list[_Paragraph]]:
    pages: list[list[_Paragraph]] = []
    table: list[Row] = []
    for number, sheet in enumerate(sheets):
        flow = list(_flow(sheet))
        spans = [part for part in flow if isinstance(part, Span)]
        earlier, page = pages[-1][-12:] if pages else [], list[_Paragraph]()
        pages.append(page)
        for part in flow:
            if not isinstance(part, Span):
                goes_on = not page and earlier and not earlier[-1].last and not header(part)[1]
                fits = goes_on and len(table[0]) == len(part[0])
                table = [*table[: header(table)[1]], *part] if fits else part
                page.append(_Paragraph([markdown_table(table)]))
                continue
            # Footnotes and other small print may stand between the halves of a sentence.
            before = reversed(page[-1:] if page[3:] else [*earlier, *page])
            last = next((p for p in before if not p.last or p.last.size > 0.9 * part.size), None)
            edge = max(span.right for span in spans if abs(span.left - part.left) < 3 * part.size)
            is_full = part.right - part.left > max(12 * part.size, 4 * (edge - part.right))
            text = part.text
            if last and _continues(last, part, number):
                last.pieces[-1] = _ending(last.pieces[-1])
                end = _ENDED.search(text) if last not in page[-1:] else None
                last.pieces.append(text[: end.end()] if end else text)
                last.last, last.page, last.is_full = part, number, is_full
                if not (text := text[end.end() :].strip() if end else ""):
                    continue
            page.append(_Paragraph([text], part, number, is_full))
    return pages


def _continues(paragraph: _Paragraph, line: Span, page: int) -> bool:
    last, ending = paragraph.last, paragraph.pieces[-1].rpartition(" ")[2]
    if not last or abs(last.size - line.size) > 0.1 * line.size:
        return False
    dangles = ending in STOP_WORDS and ending not in ("and", "or") and line.text[0].isalnum()
    if _MARKER.match(line.text) and not dangles:
        return False
    dangles = ending in STOP_WORDS or re.search(r"\w[,\xad-]$", ending[-2:]) is not None
    is_open, is_lower = not _ENDED.search(ending), line.text[0].islower()
    drop = (last.y - line.y) / line.size
    if page != paragraph.page or drop < 0:  # a new page or column
        return is_open and (dangles or is_lower or paragraph.is_full)
    if drop < 1.7:
        return dangles or paragraph.is_full or (is_open and is_lower and last.text.count(" ") > 1)
    return is_open and (dangles or (paragraph.is_full and (is_lower or drop < 2.5)))
