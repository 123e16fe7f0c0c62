"""PowerPoint files, as the audience sees them: without notes and hidden slides."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

import pptx

from arklex_search.readers.document import Block, Document, Input, numbered, unread_images
from arklex_search.readers.html import Page, ordinal

_HIDDEN = "*/p:cNvPr[@hidden='1' or @hidden='true']"
_FOOTER = "*/p:nvPr/p:ph[@type='sldNum' or @type='ftr' or @type='dt']"


def read(file: Input) -> Document:
    deck: Any = pptx.Presentation(file.unpacked())
    blocks, blank, hidden, images = [], [], [], 0
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(number)
            continue
        shapes = (s for s in slide.shapes if _is_on_slide(s, deck.slide_width, deck.slide_height))
        html = "".join(_shapes(shapes, slide.shapes.title))
        found = Page(html, file.link).blocks()
        title = "".join(f": {block.text}" for block in found if block.level)
        if found:
            blocks.append(Block(f"slide {number}{title}", 2, f"slide={number}"))
            blocks += (block for block in found if not block.level)
        else:
            blank.append(number)
        images += html.count("<img>")
    notices = numbered("slide", blank, "no text on {}") + numbered("slide", hidden, "hidden: {}")
    return Document(blocks, notices=notices + unread_images(images))


def _is_on_slide(shape: Any, width: int, height: int) -> bool:
    box = left, top, across, down = shape.left, shape.top, shape.width, shape.height
    return None in (*box, width) or (-across <= left < width and -down <= top < height)


def _shapes(shapes: Any, title: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.element.xpath(f"{_HIDDEN} | {_FOOTER}"):
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes, title)
        elif shape.has_text_frame:
            bulleted = shape.element.xpath("*/p:nvPr/p:ph[not(@type)]")
            text = _text(shape.text_frame, bool(bulleted))
            yield f"<h2>{text}</h2>" if shape == title else text
        elif getattr(shape, "has_table", False):
            rows = ("<tr>" + "".join(map(_cell, row.cells)) for row in shape.table.rows)
            yield f"<table>{''.join(rows)}</table>"
        elif getattr(shape, "has_chart", False):
            yield _chart(shape.chart.element)
        elif not shape.element.tag.endswith("}cxnSp"):
            yield "<img>"


def _cell(cell: Any) -> str:
    spans = f"colspan={cell.span_width} rowspan={cell.span_height}"
    return "" if cell.is_spanned else f"<td {spans}>{_text(cell.text_frame, False)}"


def _text(frame: Any, bulleted: bool) -> str:
    lines, counts = [], dict[int, int]()
    for paragraph in (each for each in frame.paragraphs if each.text.strip()):
        element, level = paragraph._p, paragraph.level
        counts = {depth: count for depth, count in counts.items() if depth <= level}
        listed = element.xpath("a:pPr/a:buChar") or (bulleted and not element.xpath("*/a:buNone"))
        marker, earlier = "- " if listed else "", counts.pop(level, None)
        for numbering in element.xpath("a:pPr/a:buAutoNum"):
            counts[level] = int(numbering.get("startAt", 1)) if earlier is None else earlier + 1
            style = {"alpha": "a", "roman": "i"}.get((kind := numbering.get("type"))[:5], "1")
            marker = ordinal(counts[level], style.upper() if "Uc" in kind else style) + ". "
        runs = element.xpath("a:r | a:br | a:fld")
        lines.append(marker + "".join(_run(run, paragraph.part) for run in runs))
    return f"<p>{'<br>'.join(lines)}</p>"


def _run(run: Any, part: Any) -> str:
    looks = next((dict(found.attrib) for found in run.iterfind("{*}rPr")), {})
    is_struck = looks.get("strike") in ("sngStrike", "dblStrike")
    text = "" if is_struck else escape(run.findtext("{*}t", " "))
    for link in run.iterfind("{*}rPr/{*}hlinkClick"):
        if link.rId and part.rels[link.rId].is_external:
            text = f'<a href="{escape(part.rels[link.rId].target_ref)}">{text}</a>'
    return f"<sup>{text}</sup>" if re.match("[1-9]", looks.get("baseline", "")) else text


def _chart(chart: Any) -> str:
    """The figures that are saved with a chart, one series a table."""
    html = f"<p>{escape(''.join(chart.xpath('c:chart/c:title//a:t/text()')))}</p>"
    for series in chart.xpath("//c:ser"):
        labels, values = (
            {p.get("idx"): escape(p.findtext("{*}v", "")) for p in reversed(series.xpath(path))}
            for path in ("(c:cat|c:xVal)//c:pt", "(c:val|c:yVal)//c:pt")
        )
        rows = "".join(f"<tr><td>{labels.get(n, '')}<td>{values[n]}" for n in reversed(values))
        name = escape(" ".join(series.xpath("c:tx//c:v/text()")))
        html += f"<table><tr><th><th>{name}{rows}</table>"
    return html
