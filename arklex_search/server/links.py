"""Citations for clients that show only text: `[1]` goes out as `[[1]](url)`, and comes back."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from arklex_search.core.types import Message, Source
from arklex_search.text.markers import MARKER
from arklex_search.text.plain import one_line

_MARKER_OR_TICK = re.compile(f"`|{MARKER}")
# Only a link to the builder's own material has a title, by which it is known to be private.
_LINK = re.compile(rf'\[{MARKER}\]\((https?://([^\s()/]++)[^\s()]*+)(?: "([^"]++)")?\)')
_NOT_IN_TITLE = re.compile(r'["()|\[\]<>`&\\]')
_MARKS = re.compile(r"((?:\[[^\[\]]{1,40}\])+)")
_LIST = "\n\n---\n"
_LISTED = re.compile(f"- {MARKER} (.*)")


class Linker:
    """Rewrites an answer piece by piece. No piece ends inside a marker."""

    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self.sources = sources
        self.annotations: list[dict[str, Any]] = []
        self._linked: set[int] = set()
        self._length, self._last, self._in_code = 0, "", False

    def feed(self, text: str) -> str:
        pieces, done = [], 0
        for found in _MARKER_OR_TICK.finditer(text):
            self._in_code ^= found[0] == "`"
            if not self._in_code and (source := self._linkable(found[1])):
                pieces += [self._put(text[done : found.start()]), self._link(source, found[0])]
                done = found.end()
        return "".join([*pieces, self._put(text[done:])])

    def close(self, cited: Sequence[Source]) -> str:
        """A list of the cited sources that got no link, such as documents."""
        self.sources, self._in_code, lines = cited, False, []
        for source in cited:
            if source.n not in self._linked:
                title = re.sub(r"[\[\]<>`\\]", "", one_line(source.title or source.url))
                lines.append(f"- [{source.n}] {title}")
        return self.feed(_LIST + "\n".join(lines)) if lines else ""

    def _linkable(self, number: str | None) -> Source | None:
        numbered = (source for source in self.sources if str(source.n) == number)
        return next((s for s in numbered if s.url.startswith(("http://", "https://"))), None)

    def _link(self, source: Source, marker: str) -> str:
        gap = self._put(" " if self._last in ("!", "\\") else "")  # "![" would begin an image
        start = self._length
        target = quote(source.url, safe="%/:?#@!$&*+,;=")
        if source.kind != "web":
            target += f' "{one_line(_NOT_IN_TITLE.sub(" ", source.title))[:80] or source.n}"'
        link = self._put(f"[{marker}]({target})")
        span = {"start_index": start, "end_index": self._length}
        citation = {"url": source.url, "title": source.title or source.url, **span}
        self.annotations.append({"type": "url_citation", "url_citation": citation})
        self._linked.add(source.n)
        return gap + link

    def _put(self, text: str) -> str:
        self._length += len(text)
        self._last = text[-1:] or self._last
        return text


def unlinked(content: str) -> Message:
    """An answer that a client sent back as history, with its markers and sources restored.

    The words that cited a source stand in for its passages, so a rewording can be checked.
    """
    sources = {
        n: Source(n=int(n), url=url, title=title or site, kind="document" if title else "web")
        for n, url, site, title in _LINK.findall(content)
    }
    content = _LINK.sub(lambda link: link[0][1 : link[0].index("]") + 1], content)
    text, rule, listed = content.rpartition(_LIST)
    lines = [_LISTED.fullmatch(line) for line in listed.splitlines()]
    if rule and all(lines):
        content = text
        for n, title in (line.groups() for line in lines if line):
            sources.setdefault(n, Source(n=int(n), url=title, title=title, kind="document"))
    pieces = _MARKS.split(content)
    for words, marks in zip(pieces[::2], pieces[1::2], strict=False):
        for n in (n for n in sources if f"[{n}]" in marks):  # not for a doubtful `[n?]`
            sources[n].passages.append(words.strip(". \n"))
    restored = sorted(sources.values(), key=lambda source: source.n)
    return Message(role="assistant", content=content, sources=restored)
