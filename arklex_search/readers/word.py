"""Word files. Mammoth makes the HTML, once what it would miss has been written into the file."""

import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import mammoth
from lxml import etree

from arklex_search.readers.document import Document, Input, unread_images
from arklex_search.readers.html import Page, ordinal

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_STYLES = [
    *(f"p.h{n} => h{min(n, 6)}:fresh" for n in range(1, 10)),
    *(f"p.li{n} => {'ul > li > ' * n}ul > li:fresh" for n in range(9)),
    "p.title => title",
]
_NUMERALS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_GONE = ("vanish", "strike", "dstrike")
_MATH = {"sub": "_(%)", "sup": "^(%)", "num": "(%)", "den": "/(%)", "rad": "√(%)", "deg": "[%]"}
_MATH_JOINTS = {"m": "; ", "eqArr": "; ", "mr": ", ", "func": " ", "limLow": " ", "limUpp": " "}


def read(file: Input) -> Document:
    html = mammoth.convert_to_html(
        package := file.unpacked(_spell_out),
        style_map="\n".join(_STYLES),
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    ).value
    page = Page(re.sub(r' <a href="#\w+note-ref-\d+">↑</a>', "", html), file.link)
    notes = {f"#{item.get('id')}": item for item in page.root.iterfind("ol/li[@id]")}
    body = []
    for element in page.root.iterfind("*"):  # a note is moved to the text that it qualifies
        body += [] if element.tag == "ol" else [element]
        for mark in element.iterfind(".//sup/a"):
            if (note := notes.pop(mark.get("href", ""), None)) is not None and len(note):
                note[0].insert(0, label := note.makeelement("sup", {}))
                label.extend(mark)
                note[0].insert(1, space := note.makeelement("", {}))
                space.text = " "
                body.append(note)
    page.root[:] = body
    drawn = re.findall(r"/(?:charts/chart|diagrams/data)\d", str(ZipFile(package).namelist()))
    return page.document()._replace(notices=unread_images(html.count("<img") + len(drawn)))


def _spell_out(parts: dict[str, bytes]) -> None:
    parser = etree.XMLParser(resolve_entities=False)
    names = filter(re.compile(r"word/(document|\w+notes|styles|numbering)\d*\.xml").match, parts)
    trees = {name: etree.fromstring(parts[name], parser) for name in names}
    formats = _Formats(list(trees.values()))
    for name, tree in trees.items():
        if not re.search("styles|numbering", name):
            _rewrite(tree, formats)
            parts[name] = etree.tostring(tree)


def _rewrite(tree: Any, formats: "_Formats") -> None:
    for control in tree.findall(f".//{_W}sdtPr/{_W}showingPlcHdr/../.."):
        etree.strip_elements(control, f"{_W}t")  # "Click here to enter text"
    etree.strip_elements(tree, f"{_W}bookmarkStart", "{*}Choice")
    for field in tree.iter(f"{_W}fldSimple"):
        if address := re.match(r'\s*HYPERLINK "([^"]+)"', field.get(f"{_W}instr", "")):
            field.append(_run(f" ({address[1]})"))
    etree.strip_tags(tree, f"{_W}fldSimple", f"{_W}dir", f"{_W}bdo", f"{_M}oMathPara")
    for equation in list(tree.iter(f"{_M}oMath")):
        equation.getparent().replace(equation, _run(_equation(equation)))
    for gap in tree.findall(f".//{_W}trPr/{_W}gridBefore"):
        for _ in range(min(int(gap.get(f"{_W}val")), 63)):
            gap.getparent().addnext(etree.Element(f"{_W}tc"))
    for run in tree.findall(f".//{_W}r"):
        looks = formats.of(run, "rPr")
        is_lifted = re.match(r"[4-9]|\d\d", looks.get("position", ""))
        if any(looks.get(name, "0") not in ("0", "false", "off") for name in _GONE):
            run[:] = run.findall(f"{_W}fldChar")
        elif (is_lifted or looks.get("vertAlign") == "superscript") and run.findall(f"{_W}t"):
            _set(run, "rPr", "vertAlign", "superscript")
    for paragraph in tree.findall(f".//{_W}p"):
        name = (formats.get(paragraph, "name") or "").lower()
        outline = formats.get(paragraph, "pPr/outlineLvl") or "9"
        level = name[-1] if re.fullmatch(r"heading \d", name) else int(outline) + 1
        label, depth = formats.next_label(paragraph)
        if name == "title" and not formats.has_title:
            style, formats.has_title = "title", True
        else:
            style = f"h{level}" if int(level) < 10 else "p" if depth is None else f"li{depth}"
        has_text = "".join(paragraph.itertext(f"{_W}t")).strip()
        if label and has_text:
            paragraph.insert(0, _run(f"{label} "))
        if re.fullmatch(r"toc \d", name):
            paragraph.clear()
        _set(paragraph, "pPr", "pStyle", style)
        etree.strip_elements(paragraph.find(f"{_W}pPr"), f"{_W}numPr")


def _run(text: str) -> Any:
    run = etree.Element(f"{_W}r")
    etree.SubElement(run, f"{_W}t").text = text
    return run


def _set(element: Any, group: str, name: str, value: str) -> None:
    if element.find(_W + group) is None:
        element.insert(0, etree.Element(_W + group))
    element.find(_W + group).insert(0, etree.Element(_W + name, {f"{_W}val": value}))


def _equation(element: Any) -> str:
    def sign(name: str, default: str) -> str:
        return next((e.get(f"{_M}val", "") for e in element.iterfind(f"*/{_M}{name}")), default)

    tag = etree.QName(element).localname
    parts = [_equation(part) for part in element if part.tag != f"{_W}del"]
    text = element.text or "" if tag == "t" else "".join(parts)
    if tag == "d":
        inside = sign("sepChr", "|").join(filter(None, parts))
        return sign("begChr", "(") + inside + sign("endChr", ")")
    if tag == "f" and sign("type", "") == "noBar":
        return text.replace(")/(", ") over (", 1)
    if tag in _MATH_JOINTS:
        return _MATH_JOINTS[tag].join(filter(None, parts))
    form = sign("chr", "∫") + "%" if tag == "nary" else _MATH.get(tag, "%")
    return text and form.replace("%", text)


class _Formats:
    """What styles and automatic numbering add to the text."""

    def __init__(self, trees: list[Any]) -> None:
        def by(tag: str, key: str) -> dict[str | None, Any]:
            return {e.get(_W + key): e for tree in trees for e in tree.iterfind(_W + tag)}

        self._styles, self._lists = by("style", "styleId"), by("num", "numId")
        self._schemes = by("abstractNum", "abstractNumId")
        self._counts: dict[Any, dict[int, int]] = {}
        self._started: set[tuple[Any, int]] = set()
        self.has_title = False

    def get(self, element: Any, path: str) -> str | None:
        found = (_value(source, path) for source in self._sources(element))
        return next((value for value in found if value is not None), None)

    def of(self, element: Any, group: str) -> dict[str, str]:
        groups = [source.find(_W + group) for source in self._sources(element)]
        settings = (setting for found in reversed(groups) if found is not None for setting in found)
        return {str(each.tag).removeprefix(_W): each.get(f"{_W}val", "1") for each in settings}

    def _sources(self, element: Any) -> Iterator[Any]:
        yield element
        is_run = element.tag == f"{_W}r"
        name = _value(element, "rPr/rStyle" if is_run else "pPr/pStyle")
        for _ in range(10):  # styles may be based on each other in a ring
            if (style := self._styles.get(name)) is None:
                break
            yield style
            name = _value(style, "basedOn")
        if is_run and (paragraph := next(element.iterancestors(f"{_W}p"), None)) is not None:
            yield from self._sources(paragraph)

    def next_label(self, paragraph: Any) -> tuple[str, int | None]:
        """The paragraph's number as shown, and its depth in a list if it is in one."""
        listing = self._lists.get(self.get(paragraph, "pPr/numPr/numId"))
        if listing is None or paragraph.find(f"{_W}pPr/{_W}rPr/{_W}del") is not None:
            return "", None
        scheme = self._schemes.get(_value(listing, "abstractNumId"), listing)
        if (linked := self._styles.get(_value(scheme, "numStyleLink"))) is not None:
            target = self._lists.get(_value(linked, "pPr/numPr/numId"), listing)
            scheme = self._schemes.get(_value(target, "abstractNumId"), scheme)
        definitions = (*scheme.iter(f"{_W}lvl"), *listing.iter(f"{_W}lvl"))
        levels = {int(level.get(f"{_W}ilvl")): level for level in definitions}
        style = _value(paragraph, "pPr/pStyle")
        by_style = next((n for n, e in levels.items() if style and _value(e, "pStyle") == style), 0)
        own, inherited = _value(paragraph, "pPr/numPr/ilvl"), self.get(paragraph, "pPr/numPr/ilvl")
        depth = min(int(own or by_style or inherited or 0), 8)
        earlier = self._counts.get(scheme, {})
        starts = (int(_value(levels.get(n), "start") or 0) for n in range(depth + 1))
        counts = {n: earlier.get(n, start) for n, start in enumerate(starts)}
        counts[depth] += depth in earlier
        restart = _value(listing.find(f"*[@{_W}ilvl='{depth}']"), "startOverride")
        if restart and (listing, depth) not in self._started:
            counts[depth] = int(restart)
        self._started.add((listing, depth))
        self._counts[scheme] = counts

        def numeral(place: re.Match[str]) -> str:
            kind = _value(levels.get(n := int(place[1]) - 1), "numFmt") or ""
            legal = _value(levels.get(depth), "isLgl") is not None
            text = ordinal(counts.get(n, 1), "1" if legal else _NUMERALS.get(kind, "1"))
            return text.zfill(2) if kind == "decimalZero" else text

        if _value(levels.get(depth), "numFmt") == "bullet":
            return "", depth
        return re.sub(r"%(\d)", numeral, _value(levels.get(depth), "lvlText") or ""), depth


def _value(element: Any, path: str) -> str | None:
    found = None if element is None else element.find(_W + path.replace("/", f"/{_W}"))
    return None if found is None else str(found.get(f"{_W}val", "1"))
