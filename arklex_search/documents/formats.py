"""Reading each kind of document into sections, which are what gets found and cited."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from arklex_search.core.types import Source
from arklex_search.errors import UsageError, require_extra
from arklex_search.language.dates import parse_date
from arklex_search.readers.document import COLOUR, Block, Document, Input
from arklex_search.text.plain import one_line, printable

# A reader's module and function, and the library of the `documents` extra that it needs.
_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), ("markdown", "read", "")),
    ".txt": ("text", "read", ""),
    **dict.fromkeys((".html", ".htm"), ("html", "read", "")),
    **dict.fromkeys((".csv", ".tsv"), ("rows", "read_csv", "")),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), ("rows", "read_json", "")),
    ".rst": ("rst", "read", "docutils"),
    ".docx": ("word", "read", "mammoth"),
    ".xlsx": ("excel", "read", "openpyxl"),
    ".pptx": ("slides", "read", "pptx"),
    ".pdf": ("pdf", "read", "pypdfium2"),
}
SUFFIXES = tuple(_READERS)
_STATED_DATE = re.compile(
    r"(?im)^\W{0,3}(?:(?:last )?(?:updated|modified|revised|reviewed)|published|effective(?: date)?"
    r"|date|stand)(?: on| from| as of)?:? ([^\n]{0,25}\d{4}(?:-\d\d-\d\d)?)\W{0,3}$"
)
_INVISIBLE = {0xA0: " ", 0xAD: None, 0x200B: None, 0xFEFF: None}


class Reading(NamedTuple):
    """A file's sections, and what of it was left out."""

    sections: list[Source]
    notices: Sequence[str] = ()


def read_file(path: Path, url: str, max_bytes: int) -> Reading:
    """The file that is cited as `url`. Raises `UsageError` if it is unreadable."""
    if (kind := path.suffix.lower()) not in _READERS:
        raise UsageError(f"only {', '.join(SUFFIXES)} are read")
    module, function, library = _READERS[kind]
    if library:
        require_extra("documents", library, f"Reading {kind} files")
    read = getattr(import_module(f"arklex_search.readers.{module}"), function)
    try:
        if path.stat().st_size > max_bytes:
            raise UsageError(f"larger than the limit of {max_bytes:,} bytes")
        document = read(Input(path, max_bytes, partial(_address, url, kind)))
        return Reading(sections(document, url, path.stem), list(map(one_line, document.notices)))
    except UsageError as error:
        raise UsageError(str(error).removeprefix(f"{path}: ")) from None
    except MemoryError:
        raise
    except Exception as error:  # parsers raise all sorts on a damaged file
        cause = getattr(error, "strerror", None)
        raise UsageError(cause or f"damaged, password-protected or not a {kind} file") from error


def _address(url: str, suffix: str, href: str) -> str:
    """A link as a customer can open it. One to a sibling file takes the form of `url` itself."""
    if href.startswith("#") or not url.startswith(("http://", "https://")):
        return href
    link = urlsplit(href)
    if (
        link.netloc
        or url.lower().endswith(suffix)
        or not link.path.endswith((".md", ".mdx", suffix))
    ):
        return urljoin(url, href)
    ending = next((end for end in ("/", ".html") if url.endswith(end)), "")
    page = link._replace(path=link.path.rpartition(".")[0] + ending).geturl()
    return urljoin(url.removesuffix("/"), page)


def sections(
    document: Document, url: str, untitled: str, guess_anchors: bool = True
) -> list[Source]:
    """One section for each heading, titled with the headings above it."""
    parts: list[tuple[list[Block], list[str]]] = [([], [])]
    for block in document.blocks:
        if block.level:
            above = [heading for heading in parts[-1][0] if heading.level < block.level]
            if block.text or above != parts[-1][0]:  # an empty heading only ends the one before
                whole = [block.text] if block.text[200:] else []
                parts.append(([*above, block] if block.text else above, whole))
        elif block.text.strip():
            parts[-1][1].append(block.text)

    found, seen = [], Counter[str]()
    published = document.published or _stated_date(document.blocks)
    for (path, texts), (following, _) in zip(parts, [*parts[1:], ([], [])], strict=True):
        if not texts and (not path or (following[len(path) :] and following[: len(path)] == path)):
            continue  # this heading lives on in the titles of those below it
        headings, anchor = [one_line(heading.text[:200]) for heading in path], ""
        if path and (guess_anchors or path[-1].anchor):
            slug = re.sub(r"[^\w -]", "", headings[-1].lower()).replace(" ", "-")
            slug = one_line(path[-1].anchor[:200]).replace(" ", "%20") or slug
            anchor = f"#{slug}-{seen[slug]}" if seen[slug] and "=" not in slug else f"#{slug}"
            seen[slug] += 1
        name = document.title[:200] or (headings[0] if path and path[0].level == 1 else untitled)
        title = _clean(" › ".join(dict.fromkeys([one_line(name), *headings])))
        text = _clean("\n\n".join(texts) or path[-1].text)
        found.append(
            Source(
                url=printable(url) + _clean(anchor),
                title=title,
                kind="document",
                published=published,
                passages=[text],
            )
        )
    return found


def _stated_date(blocks: Sequence[Block]) -> date | None:
    """From a line such as "Last updated: 3 March 2026", if the document has just one such date."""
    stated = {found for block in blocks for found in _STATED_DATE.findall(block.text)}
    return parse_date(stated.pop(), date.today()) if len(stated) == 1 else None


def _clean(text: str) -> str:
    """Without the differences that nobody can see."""
    text = printable(COLOUR.sub("", text))
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()
