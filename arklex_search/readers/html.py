"""HTML as headings and plain Markdown. Most other kinds of document become HTML first."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import groupby
from urllib.parse import urljoin
from xml.etree.ElementTree import Element

from arklex_search.files import read_text
from arklex_search.language.dates import parse_date
from arklex_search.readers.document import Block, Document, Input, raised
from arklex_search.readers.dom import BLOCK, Dom, decode
from arklex_search.readers.tables import EMPTY, Cell, markdown_table
from arklex_search.text.plain import one_line

_DATES = ("article:published_time", "datePublished", "date", "pubdate", "dcterms.date")
_CHANGES = ("article:modified_time", "dateModified")
_ROMAN = (("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10), ("ix", 9), ("v", 5), ("iv", 4))
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MATH = {"mfrac": "({})/({})", "msub": "{}_({})", "msubsup": "{}_({})^({})", "msup": "{}^({})"}


def read(file: Input) -> Document:
    html = decode(file.path.read_bytes())
    if html is None or "\0" in html:
        html = read_text(file.path, file.max_bytes)
    return Page(html, file.link).document()


def ordinal(number: int, style: str) -> str:
    """An item's number in one of the styles of `<ol type>`: 1, a, A, i or I."""
    text = str(number)
    if style in ("a", "A") and 0 < number < 400:
        text = chr(97 + (number - 1) % 26) * ((number + 25) // 26)
    elif style in ("i", "I") and 0 < number < 400:
        text = ""
        for letters, value in (*_ROMAN, ("i", 1)):
            count, number = divmod(number, value)
            text += letters * count
    return text.upper() if style.isupper() else text


class Page(Dom):
    """Where `link` gives no address, only the label is kept."""

    def __init__(self, html: str, link: Callable[[str], str]) -> None:
        super().__init__(html)
        base = next((e.get("href", "") for e in self.root.iterfind(".//base[@href]")), "").strip()
        self._link: Callable[[str], str] = lambda href: link(urljoin(base, href))

    def document(self) -> Document:
        title = next(iter(self.texts("title")), "")
        in_picture = self.root.find(".//title") is self.root.find(".//svg//title")
        published = self.date(_CHANGES + _DATES)
        return Document(self._blocks(self.root), "" if in_picture else one_line(title), published)

    def marked_content(self) -> list[Block]:
        places = (".//main", ".//*[@role='main']", ".//article")
        found = (self.root.findall(place) for place in places)
        return self._blocks(next((elements for elements in found if len(elements) == 1), []))

    def date(self, names: Iterable[str] = _DATES) -> date | None:
        """Only what the page declares: a date guessed from its text may be that of anything."""
        declared = dict(re.findall(r'"(date\w++)"\s*:\s*"([^"]++)"', "".join(self.texts("script"))))
        for meta in self.root.iter("meta"):
            name = meta.get("property") or meta.get("itemprop") or meta.get("name")
            declared[name] = meta.get("content", "")
        return next(
            filter(None, (parse_date(declared.get(n, ""), date.today()) for n in names)), None
        )

    def address(self, link: Element) -> str:
        try:
            href = self._link(link.get("href", "").strip()) if link.get("href") else ""
        except ValueError:
            return ""
        if re.match(r"(?i)#|(?!https?:|mailto:|tel:)[\w\s+.-]+:", href):
            return ""
        return re.sub(r"[\s()<>]", lambda found: f"%{ord(found[0]):02X}", href)

    def _blocks(self, parent: Iterable[Element], plain: bool = False) -> list[Block]:
        blocks: list[Block] = []
        for inline, pieces in groupby(self._within(parent, plain), lambda p: isinstance(p, str)):
            if inline:
                lines = map(one_line, "".join(map(str, pieces)).split("\n"))
                blocks.append(Block("\n".join(filter(None, lines))))
            else:
                blocks += (piece for piece in pieces if isinstance(piece, Block))
        return [block for block in blocks if block.text]

    def _line(self, parent: Iterable[Element], plain: bool = False) -> str:
        text = "\n".join(block.text for block in self._blocks(parent, plain))
        text = re.sub(r"(?m)^ *(```.*|(\|---)+\|)$", "", text)
        return one_line(
            re.sub(r"(?m)^\| (.*) \|$", lambda row: row[1].replace(" |", ",") + ";", text)
        )

    def _within(self, parent: Iterable[Element], plain: bool) -> Iterator[str | Block]:
        for element in parent:
            if not element.tag:
                yield (element.text or "").replace("\n", " ")
            elif self.shows(element):
                yield from self._pieces(element, plain)

    def _pieces(self, element: Element, plain: bool) -> Iterator[str | Block]:
        tag, style = element.tag, element.get("style", "").replace(" ", "")
        if tag == "br":
            yield "\n"
        elif re.fullmatch(r"h[1-6]", tag):
            names = (e.get("id") or e.get("name") for e in element.iter())
            text = self._line(element, plain=True).strip("¶\u200b ").removesuffix(" #")
            yield Block(text, int(tag[1]), next(filter(None, names), ""))
        elif tag == "pre":
            code = textwrap.dedent(self._verbatim(element)).strip("\n")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
            yield Block(f"{fence}\n{code}\n{fence}" if code.strip() else "")
        elif tag in ("ul", "ol"):
            yield from (Block(""), *self._list(element))
        elif tag == "table":
            yield from (Block(""), *self._table(element))
        elif BLOCK.fullmatch(tag):
            yield from (Block(""), *self._within(element, plain), Block(""))
        elif tag in _MATH and len(parts := [e for e in element if e.tag]) == _MATH[tag].count("{"):
            yield _MATH[tag].format(*(self._line([part]) for part in parts))
        elif tag == "sup" or "vertical-align:super" in style:
            yield raised(self._line(element, plain=True))
        else:
            inner = list(self._within(element, plain))
            if not all(isinstance(piece, str) for piece in inner):
                yield from inner
                return
            text = "".join(map(str, inner))
            label = shown = text.strip()
            if tag == "a" and label and not plain and (href := self.address(element)):
                shown = f"[{one_line(label).replace('[', '(').replace(']', ')')}]({href})"
            elif tag == "code" and label and not plain and "`" not in label:
                shown = f"`{label}`"
            elif tag == "sub":
                shown = label.translate(_LOWERED)
            elif tag in ("button", "msqrt"):
                shown = f" {label} " if tag == "button" else f"√({label})"
            yield text.replace(label, shown, 1)

    def _verbatim(self, element: Element) -> str:
        inner = (self._verbatim(child) for child in element if self.shows(child))
        text = element.text or "".join(inner)
        ends_line = element.tag in ("br", "div") and not text.endswith("\n")
        return raised(text) if element.tag == "sup" else text + "\n" * ends_line

    def _list(self, element: Element) -> list[Block]:
        step = -1 if "reversed" in element.attrib else 1
        number = _integer(element, "start", 1 if step > 0 else len(element.findall("li")))
        parts: list[Block] = []
        for item in filter(self.shows, element):
            blocks = self._blocks([item])
            if item.tag == "li" and [e.tag for e in item] != ["ul"]:
                number = _integer(item, "value", number)
                marker = f"{ordinal(number, element.get('type', '1'))}. "
                marker, number = marker if element.tag == "ol" else "- ", number + step
                if blocks and not any(block.level for block in blocks):
                    text = "\n".join(block.text for block in blocks)
                    marker = "" if marker == "- " and re.match(r"\d+\. |- ", text) else marker
                    blocks = [Block(marker + text.replace("\n", "\n" + " " * (len(marker) or 3)))]
            parts += blocks
        has_headings = any(part.level for part in parts)
        return parts if has_headings else [Block("\n".join(part.text for part in parts))]

    def _table(self, table: Element) -> list[Block]:
        rows = list(self._parts(table, "tr"))
        cells = [cell for row in rows for cell in self._parts(row, "td", "th")]
        if len(cells) <= len(rows) or table.get("role") == "presentation" or _frames_a_page(cells):
            return self._blocks(table)
        grid: list[dict[int, Cell]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for part in self._parts(row, "td", "th"):
                while left in grid[top]:
                    left += 1
                cell = Cell(self._line([part]), part.tag == "th")
                columns = range(left, left + min(_integer(part, "colspan", 1) or 1, 50))
                for below in grid[top : top + (_integer(part, "rowspan", 1) or len(rows))]:
                    below.update(dict.fromkeys(columns, cell))
        shown = [places for places, row in zip(grid, rows, strict=True) if self.shows(row)]
        kept = sorted({n for places in shown for n, cell in places.items() if cell.text})
        text = markdown_table([[places.get(n, EMPTY) for n in kept] for places in shown])
        return [*self._blocks(self._outside(table, {*cells})), Block(text)]

    def _outside(self, parent: Element, cells: set[Element]) -> Iterator[Element]:
        """A caption, and whatever else stands between a table's cells."""
        for child in filter(self.shows, parent):
            if cells.isdisjoint(child.iter()):
                yield child
            elif child not in cells:
                yield from self._outside(child, cells)

    def _parts(self, parent: Element, *tags: str) -> Iterator[Element]:
        for child in parent:
            if child.tag in tags:
                yield child
            elif child.tag != "table" and self.shows(child):
                yield from self._parts(child, *tags)


def _frames_a_page(cells: list[Element]) -> bool:
    """Whether a table is there for layout, as on old pages."""
    return all(cell.tag == "td" for cell in cells) and any(
        len("".join(cell.itertext())) > 1000
        or (len("".join(cell.itertext())) > 200 and cell.find(".//table") is not None)
        for cell in cells
    )


def _integer(element: Element, name: str, default: int) -> int:
    found = re.match(r"\s*(\d{1,9})", element.get(name, ""))
    return int(found[1]) if found else default
