"""What every reader is given, and what it gives back."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from arklex_search.errors import UsageError
from arklex_search.language.dates import parse_date
from arklex_search.text.plain import one_line

Link = Callable[[str], str]
"""Turns an address in a document into the one to show."""

COLOUR = re.compile(r"\x1b\[[\d;]*+m")  # pasted from a terminal
_RAISED = str.maketrans("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "[]")
# Strict Open XML differs from the usual kind by little more than its namespaces.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"


class Block(NamedTuple):
    """Some text, or a heading of level 1 and up."""

    text: str
    level: int = 0
    anchor: str = ""


class Document(NamedTuple):
    blocks: Sequence[Block]
    title: str = ""
    published: date | None = None
    notices: Sequence[str] = ()


class Input(NamedTuple):
    path: Path
    max_bytes: int
    link: Link

    def unpacked(self, edit: Callable[[dict[str, bytes]], None] | None = None) -> io.BytesIO:
        """An Office file with no compression left. No part may yield more than it declares."""
        parts = {}
        with zipfile.ZipFile(self.path) as archive:
            if sum(part.file_size for part in archive.infolist()) > self.max_bytes:
                raise UsageError(f"larger than the limit of {self.max_bytes:,} bytes once unpacked")
            for part in archive.infolist():
                if part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    with archive.open(part) as packed:
                        data = b"" if "/media/" in part.filename else packed.read(part.file_size)
                    parts[part.filename] = _STRICT.sub(_USUAL, data)
        if edit:
            edit(parts)
        with zipfile.ZipFile(plain := io.BytesIO(), "w") as copy:
            for name, data in parts.items():
                copy.writestr(name, data)
        return plain


def raised(text: str) -> str:
    """A superscript in characters that cannot be taken for part of the number before it."""
    if re.search(r"[a-z]", text) and not re.fullmatch(r"\s*(st|nd|rd|th|e|er|re|ème|o|a)\s*", text):
        return f"^({text.strip('[] ')})"
    return text.translate(_RAISED)


def markdown_link(label: str, address: str) -> str:
    """A link in which no bracket or space can end either part early."""
    address = re.sub(r"[\s()<>]", lambda found: f"%{ord(found[0]):02X}", address)
    return f"[{one_line(label).replace('[', '(').replace(']', ')')}]({address})"


def first_date(texts: Iterable[str]) -> date | None:
    return next(filter(None, (parse_date(text, date.today()) for text in texts if text)), None)


def runs(numbers: Iterable[int]) -> list[list[int]]:
    """The numbers in groups of consecutive ones."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def numbered(noun: str, numbers: Sequence[int], remark: str) -> list[str]:
    """A notice such as "no text on pages 2-4, 7", or none."""
    spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs(numbers)]
    listed = ", ".join(spans[:10]) + (" and more" if spans[10:] else "")
    return [remark.format(f"{noun}{'s' if numbers[1:] else ''} {listed}")] if numbers else []


def unread_images(count: int) -> list[str]:
    return [f"{count} {'image is' if count == 1 else 'images are'} not read"] if count else []
