"""Reading each kind of document into sections, which are what gets found and cited."""

import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from arklex_search.core.types import Source
from arklex_search.errors import UsageError, require_extra
from arklex_search.files import read_text
from arklex_search.language.terms import STOP_WORDS
from arklex_search.readers.document import Block, Input
from arklex_search.search.extract import pdf_pages
from arklex_search.text.plain import one_line, printable

_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:)(.{0,5000}?)\n---\n", re.DOTALL)
_MARKDOWN = re.compile(
    r"^[ ]{0,3}(?:(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:^[ ]{0,3}(?P=fence)|\Z)"
    r"|(?P<hashes>#{1,6})[ \t](?P<after>.*+)"
    r"|(?<![^\n]\n)(?P<above>[^\s>|+*-].*+)\n(?P<rule>[=-])[=-]++[ \t]*+$)",
    re.MULTILINE,
)
_DECORATION = re.compile(r"\]\([^()]*+\)|\{#[\w-]++\}|[*`\[\]]| #++\s*+$")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_PROSE = re.compile(r"(?!\w{1,3}[.)] )\w")  # not an item of a list
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


class Reading(NamedTuple):
    """A file's sections, and what of it was left out."""

    sections: list[Source]
    notices: Sequence[str] = ()


def read_file(path: Path, url: str, max_bytes: int) -> Reading:
    """The file that is cited as `url`. Raises `UsageError` if it is unreadable."""
    kind = path.suffix.lower()
    try:
        if path.stat().st_size > max_bytes:
            raise UsageError(f"larger than the limit of {max_bytes:,} bytes")
        if kind == ".pdf":
            return Reading(page_sections(pdf_pages(path.read_bytes()), url, path.stem))
        title, blocks = _READERS[kind](path, max_bytes)
        return Reading(heading_sections(blocks, url, title, untitled=path.stem))
    except UsageError as error:
        raise UsageError(str(error).removeprefix(f"{path}: ")) from None
    except OSError as error:
        raise UsageError(error.strerror or "unreadable") from None
    except Exception as error:  # parsers raise all sorts on a damaged file
        raise UsageError(f"damaged, password-protected or not a {kind} file") from error


def page_sections(pages: Iterable[str], url: str, title: str) -> list[Source]:
    return [
        _section(f"{url}#page={number}", [title, f"page {number}"], text)
        for number, text in enumerate(pages, 1)
        if text.strip()
    ]


def heading_sections(blocks: Iterable[Block], url: str, title: str, untitled: str) -> list[Source]:
    """One section for each heading, titled with the headings above it."""
    parts: list[tuple[list[Block], list[str]]] = [([], [])]
    for block in blocks:
        if block.level and block.text.strip():
            above = [heading for heading in parts[-1][0] if heading.level < block.level]
            parts.append(([*above, block], []))
        elif block.text.strip():
            parts[-1][1].append(block.text)

    sections, seen = [], Counter[str]()
    for (path, texts), (following, _) in zip(parts, [*parts[1:], ([], [])], strict=True):
        if not texts and (not path or len(following) > len(path)):
            continue  # this heading lives on in the titles of those below it
        headings = [heading.text[:200] for heading in path]
        anchor = ""
        if path:
            slug = re.sub(r"[^\w -]", "", one_line(headings[-1]).lower()).replace(" ", "-")
            slug = one_line(path[-1].anchor[:200]) or slug
            anchor = f"#{slug}-{seen[slug]}" if seen[slug] else f"#{slug}"
            seen[slug] += 1
        name = title[:200] or (headings[0] if path and path[0].level == 1 else untitled)
        sections.append(
            _section(url + anchor, [name, *headings], "\n\n".join(texts) or path[-1].text)
        )
    return sections


def markdown_blocks(text: str) -> Iterator[Block]:
    done = 0
    for found in _MARKDOWN.finditer(text):
        if not found["fence"]:
            yield Block(text[done : found.start()])
            level = len(found["hashes"]) if found["hashes"] else "=-".index(found["rule"]) + 1
            yield Block(_DECORATION.sub("", found["after"] or found["above"] or ""), level)
            done = found.end()
    yield Block(text[done:])


def _section(url: str, titles: list[str], text: str) -> Source:
    title = " › ".join(dict.fromkeys(map(one_line, titles)))
    text = _unwrapped(printable(text.replace("\f", "\n")).strip())
    return Source(url=printable(url), title=title, kind="document", passages=[text])


def _unwrapped(text: str) -> str:
    """Join the lines of a sentence that was wrapped at the margin, so that it is quoted whole."""
    lines, pieces, in_code = text.split("\n"), list[str](), False
    for line, following in pairwise([*lines, ""]):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        ending, start = line.rstrip().rpartition(" ")[2], following.lstrip()
        prose = len(line) >= 40 and not in_code and "|" not in line and _PROSE.match(start)
        goes_on = start[:1].islower() or ending in STOP_WORDS or ending.endswith(",")
        goes_on |= start[:1].isdigit() and ending.islower() and not line[:1].isdigit()
        line = line.lstrip() if pieces[-1:] == [" "] else line
        wrapped = prose and goes_on and ending[-1:] not in ".:!?"
        pieces += [line.rstrip(), " " if wrapped else "\n"]
    return "".join(pieces[:-1])


def _read(path: Path, max_bytes: int) -> str:
    """Without the differences that nobody can see."""
    text = _COLOUR.sub("", read_text(path, max_bytes)).replace("\xa0", " ")
    return unicodedata.normalize("NFC", text)


def _text(path: Path, max_bytes: int) -> tuple[str, Iterable[Block]]:
    return "", [Block(_read(path, max_bytes))]


def _markdown(path: Path, max_bytes: int) -> tuple[str, Iterable[Block]]:
    from arklex_search.readers import markdown

    page = markdown.read(Input(path, max_bytes, str))
    return page.title, page.blocks


def _html(path: Path, max_bytes: int) -> tuple[str, Iterable[Block]]:
    from arklex_search.readers import html

    page = html.read(Input(path, max_bytes, str))
    return page.title, page.blocks


def _docx(path: Path, max_bytes: int) -> tuple[str, Iterable[Block]]:
    require_extra("documents", "docx", "Reading Word files")
    import docx

    document = docx.Document(_unpacked(path, max_bytes))
    # Style ids are translated ("berschrift1"); the names of built-in styles are not.
    styles = {style.style_id: style.name or "" for style in document.styles}
    title, blocks = "", []
    for element in document.element.body.iter(f"{_WORD}p", f"{_WORD}tbl"):
        if next(element.iterancestors(f"{_WORD}p", f"{_WORD}tbl"), None) is not None:
            continue
        if element.tag == f"{_WORD}tbl":
            rows = (" | ".join(map(_word_text, row.tc_lst)) for row in element.tr_lst)
            blocks.append(Block("\n".join(f"| {one_line(row)} |" for row in rows)))
            continue
        style, text = styles.get(element.style, ""), _word_text(element)
        if style == "Title" and not title:
            title = text
        elif heading := re.fullmatch(r"Heading (\d)", style):
            blocks.append(Block(text, level=int(heading[1])))
        else:
            listed = text and (style.startswith("List") or element.xpath("w:pPr/w:numPr"))
            blocks.append(Block(f"- {text}" if listed else text))
    return title, blocks


def _unpacked(path: Path, max_bytes: int) -> io.BytesIO:
    """A zip file with no compression left. No member may yield more than it declares."""
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(plain := io.BytesIO(), "w") as copy:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise UsageError(f"larger than the limit of {max_bytes:,} bytes once unpacked")
        for member in archive.infolist():
            if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                with archive.open(member) as packed:
                    copy.writestr(member.filename, packed.read(member.file_size))
    return plain


def _word_text(element: Any) -> str:
    """All the text shown, where `Paragraph.text` would lose tracked insertions and form fields."""
    shown = "not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish[not(@w:val='0')]"
    shown += " or ancestor::*[local-name()='Fallback'])"
    parts = element.xpath(f".//w:r[{shown}] | .//w:p")
    return "".join("\n" if part.tag == f"{_WORD}p" else part.text for part in parts).strip()


_READERS: dict[str, Callable[[Path, int], tuple[str, Iterable[Block]]]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".mdx": _markdown,
    ".txt": _text,
    ".html": _html,
    ".htm": _html,
    ".docx": _docx,
}
SUFFIXES = (*_READERS, ".pdf")
