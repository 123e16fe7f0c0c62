"""HTML as headings and plain Markdown. Most other kinds of document become HTML first."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from datetime import date
from urllib.parse import urljoin
from xml.etree.ElementTree import Element

from arklex_search.files import read_text
from arklex_search.readers.document import (
    Block,
    Document,
    Input,
    Link,
    first_date,
    markdown_link,
    raised,
)
from arklex_search.readers.dom import BLOCKS, HEADINGS, Dom, decode
from arklex_search.readers.tables import EMPTY, Cell, markdown_table
from arklex_search.text.plain import one_line

_DATES = ("article:published_time", "datePublished", "date", "pubdate", "dcterms.date")
_CHANGES = ("article:modified_time", "dateModified")
_ROMAN = (("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10), ("ix", 9), ("v", 5), ("iv", 4))
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MATH = {"mfrac": "({})/({})", "msub": "{}_({})", "msubsup": "{}_({})^({})", "msup": "{}^({})"}
_FENCE_OR_RULE = re.compile(r"(?m)^ *(```.*|(\|---)+\|)$")
_TABLE_ROW = re.compile(r"(?m)^\| (.*) \|$")
_BREAK = Block("")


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

    def __init__(self, html: str, link: Link) -> None:
        super().__init__(html)
        base = next((e.get("href", "") for e in self.root.iterfind(".//base[@href]")), "").strip()
        self._link: Link = lambda href: link(urljoin(base, href))

    def document(self) -> Document:
        title = next(iter(self.texts("title")), "")
        in_picture = self.root.find(".//title") is self.root.find(".//svg//title")
        published = self.date(_CHANGES + _DATES)
        return Document(self.blocks(), "" if in_picture else one_line(title), published)

    def blocks(self) -> list[Block]:
        return self._blocks(self.root)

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
        return first_date(declared.get(name, "") for name in names)

    def address(self, link: Element) -> str:
        try:
            href = self._link(link.get("href", "").strip()) if link.get("href") else ""
        except ValueError:
            return ""
        return "" if re.match(r"(?i)#|(?!https?:|mailto:|tel:)[\w\s+.-]+:", href) else href

    def _blocks(self, parent: Iterable[Element], plain: bool = False) -> list[Block]:
        """`plain` leaves out the markup of links and code."""
        blocks, inline = list[Block](), list[str]()
        for piece in (*self._within(parent, plain), _BREAK):
            if isinstance(piece, str):
                inline.append(piece)
                continue
            if text := "".join(inline).strip():
                blocks.append(Block("\n".join(filter(None, map(one_line, text.split("\n"))))))
            blocks.append(piece)
            inline.clear()
        return [block for block in blocks if block.text]

    def _line(self, parent: Iterable[Element], plain: bool = False) -> str:
        text = "\n".join(block.text for block in self._blocks(parent, plain))
        text = _FENCE_OR_RULE.sub("", text)
        return one_line(_TABLE_ROW.sub(lambda row: row[1].replace(" |", ",") + ";", text))

    def _within(self, parent: Iterable[Element], plain: bool) -> Iterator[str | Block]:
        for element in parent:
            if not element.tag:
                yield (element.text or "").replace("\n", " ")
            elif self.shows(element):
                yield from self._pieces(element, plain)

    def _pieces(self, element: Element, plain: bool) -> Iterator[str | Block]:
        if (tag := element.tag) in ("br", "hr"):
            yield "\n" if tag == "br" else _BREAK
        elif tag in HEADINGS:
            names = (e.get("id") or e.get("name") for e in element.iter())
            text = self._line(element, plain=True).strip("¶\u200b ").removesuffix(" #")
            yield Block(text, int(tag[1]), next(filter(None, names), ""))
        elif tag == "pre":
            code = textwrap.dedent(self._verbatim(element)).strip("\n")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
            yield Block(f"{fence}\n{code}\n{fence}" if code.strip() else "")
        elif tag in ("ul", "ol", "table"):
            yield from (_BREAK, *(self._table if tag == "table" else self._list)(element))
        elif tag in BLOCKS:
            yield from (_BREAK, *self._within(element, plain), _BREAK)
        elif tag in _MATH and len(parts := [e for e in element if e.tag]) == _MATH[tag].count("{"):
            yield _MATH[tag].format(*(self._line([part]) for part in parts))
        elif tag == "sup" or "vertical-align:super" in element.get("style", "").replace(" ", ""):
            yield raised(self._line(element, plain=True))
        elif Block in map(type, inner := list(self._within(element, plain))):
            yield from inner
        else:
            text = "".join(map(str, inner))
            yield text.replace(text.strip(), self._inline(element, text.strip(), plain), 1)

    def _inline(self, element: Element, text: str, plain: bool) -> str:
        tag = element.tag
        if tag == "a" and text and not plain and (href := self.address(element)):
            return markdown_link(text, href)
        if tag == "code" and text and not plain and "`" not in text:
            return f"`{text}`"
        if tag == "sub":
            return text.translate(_LOWERED)
        return f" {text} " if tag == "button" else f"√({text})" if tag == "msqrt" else text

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
        rows = {row: list(self._parts(row, "td", "th")) for row in self._parts(table, "tr")}
        cells = [cell for parts in rows.values() for cell in parts]
        if len(cells) <= len(rows) or table.get("role") == "presentation" or _frames_a_page(cells):
            return self._blocks(table)
        grid: list[dict[int, Cell]] = [{} for _ in rows]
        for top, parts in enumerate(rows.values()):
            left = 0
            for part in parts:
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
        len("".join(cell.itertext())) > (1000 if cell.find(".//table") is None else 200)
        for cell in cells
    )


def _integer(element: Element, name: str, default: int) -> int:
    found = re.match(r"\s*(\d{1,9})", element.attrib[name]) if name in element.attrib else None
    return int(found[1]) if found else default
