"""A whole HTML page as headings and text. A builder's own page has no boilerplate to guess at."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

_UNSEEN = ("script", "style", "template", "svg", "nav")
_HEADING = re.compile(r"h[1-6]|title")
_LINE = re.compile(
    r"p|div|br|hr|li|[uod]l|d[dt]|pre|caption|blockquote|section|article|aside|main|header|footer"
    r"|details|summary|figcaption|address|option|button"
)


class Block(NamedTuple):
    """Some text, or a heading of level 1 and up."""

    text: str
    level: int = 0
    anchor: str = ""


class HtmlDocument(HTMLParser):
    """The `title`, `blocks` and `links` of a page. Tables and lists come out as in Markdown."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.title = ""
        self.blocks: list[Block] = []
        self.links: list[str] = []
        self._pieces: list[str] = []
        self._heading = self._anchor = ""
        self._unseen = 0
        self._in_row = self._in_pre = False
        # A last tag flushes the text, where `close()` takes quadratic time on broken markup.
        # "<![" makes some Python versions raise; to a browser it opens a comment, as "<! " does.
        self.feed(html.replace("<![", "<! ") + "<br>")
        self._end_block()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.links.append(link)
        self._unseen += tag in _UNSEEN
        if self._unseen:
            return
        if _HEADING.fullmatch(tag):
            self._end_block()
            self._heading, self._anchor, self._in_row = tag, dict(attrs).get("id") or "", False
        elif tag == "tr":
            self._end_row()
            self._in_row = True
        elif tag in ("td", "th"):
            self._pieces.append(" | ")
        elif _LINE.fullmatch(tag):
            self._in_pre |= tag == "pre"
            self._pieces.append(" " if self._in_row else "\n- " if tag == "li" else "\n")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= tag in _UNSEEN
        elif _HEADING.fullmatch(tag):
            self._end_block()
        elif tag == "table":
            self._end_row()
        elif _LINE.fullmatch(tag):
            self._in_pre &= tag != "pre"
            self._pieces.append(" " if self._in_row else "\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._pieces.append(data if self._in_pre else data.replace("\n", " "))

    def _end_row(self) -> None:
        self._pieces.append(" |\n" if self._in_row else "\n")
        self._in_row = False

    def _end_block(self) -> None:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        text = "\n".join(filter(None, lines)).replace("\n-\n", "\n- ")
        if self._heading == "title":
            self.title = text
        else:
            self.blocks.append(Block(text, int(self._heading[1:] or 0), self._anchor))
        self._pieces, self._heading = [], ""
