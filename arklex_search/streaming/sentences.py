"""Streams an answer's words and gives each factual sentence the marker that its check earns."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from arklex_search.checking.support import Checker, Support
from arklex_search.core.types import Claim, Source
from arklex_search.language.sentences import sentence_spans
from arklex_search.language.statements import stated_part
from arklex_search.language.terms import UNSPACED
from arklex_search.streaming.links import TrustedLinks
from arklex_search.streaming.markup import MarkupFilter, Piece

_STOPS = ".!?…।؟。！？"
_CLOSERS = "\"'”’»)」』）*_"
_PAUSE = rf"\s{_STOPS}:：|"
_RUN = re.compile(rf"(\n)|([{_STOPS}:：|]+|[^\S\n]+)|([^{_PAUSE}]+(?: [^{_PAUSE}]+)*)")
_PLAIN = re.compile(r"[\w ,'-]*[\w,]")
_STOP = re.compile(f"[{_STOPS}]")
_CLOSED = re.compile(rf"[^。！？]*[{_CLOSERS}][ |]*")
_BOLD_HEADING = re.compile(r"\*\*[^*.!\d]{1,60}\*\*")
_ABBREVIATED = re.compile(r"\b[a-z]\.[a-z]$", re.I)
_FULL_STOP = re.compile(rf"\.([{_CLOSERS}]*) +$")
_BULLET = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_NO_SPACES = re.compile(f"[{UNSPACED}，、；。！？）」』]")
# Here a marker is a noun, and the sentence would break without it.
_NAMES_A_SOURCE = re.compile(
    r"\b(?:(sources?)|according to|whereas|while|per|see|(?:stated|noted|mentioned) in)$", re.I
)
_WORD_LENGTH = 14  # as much of the next word as the sentence splitter looks at


class CitationStream:
    """Filters one answer. What `feed` and `close` return, joined, is what `claims` index.

    Markers are taken out wherever the model put them. When a sentence ends it is checked, and
    gets the markers of the sources that back it or the `unverified` mark. With `strict`, a
    sentence is held until then and dropped if nothing backs it; `dropped` counts those.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        question: str,
        today: date,
        strict: bool = False,
        unverified: str = "unverified",
        background: str = "",
    ) -> None:
        self.claims: list[Claim] = []
        self.dropped = 0
        self._numbers = {source.n for source in sources}
        self._strict = strict and bool(sources)
        self._unverified = unverified
        self._markup = MarkupFilter(TrustedLinks(sources, background), unverified)
        self._checker = Checker(sources, question=question, today=today, background=background)
        self._ready: list[str] = []
        self._length = 0
        self._sentence: list[str] = []
        self._recent = ""  # the end of the sentence so far
        self._cited: list[int] = []
        self._pause: list[str] = []  # spaces and punctuation that a marker may have to precede
        self._word = ""  # what follows a stop, until it shows whether the sentence ended there
        self._removed = ""  # the kind of piece that was just taken out
        self._owed = ""  # strict: the spacing and bullet that go before the next sentence kept
        self._in_table = self._in_address = self._just_cited = False
        self._code: list[str] = []  # the code blocks since the last sentence

    def feed(self, chunk: str) -> str:
        """The text that can be sent now."""
        waiting = self._pause or self._word or self._removed
        if not waiting and _PLAIN.fullmatch(chunk) and self._markup.passes(chunk):
            self._write(chunk)
        else:
            self._take(self._markup.feed(chunk))
        return self._flush()

    def close(self) -> str:
        """The rest of the text."""
        self._take(self._markup.close())
        self._add_pause("")
        self._end_sentence()
        return self._flush()

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.kind == "text":
                for newline, pause, words in _RUN.findall(piece.text):
                    if words:
                        self._add_words(words)
                    else:
                        self._add_pause(newline or pause)
                continue
            if piece.kind in ("whole", "address"):
                self._add_words(piece.text)
            self._settle()
            self._in_address |= piece.kind == "address"
            if piece.kind == "block":
                self._end_sentence()
                self._send(self._owed + piece.text)
                self._code += [] if piece.text.startswith(("``", "~~")) else [piece.text.strip()]
                self._owed = ""
            elif piece.kind in ("gap", "seam"):
                self._remove(piece)

    def _remove(self, piece: Piece) -> None:
        cited = [n for n in piece.cited if n in self._numbers]
        self._cited += cited
        self._just_cited |= bool(cited)
        noun = _NAMES_A_SOURCE.search(self._recent) if cited else None
        if noun and all(part.isspace() for part in self._pause):
            self._pause = [" "]
            self._write(("" if noun[1] else "source ") + ", ".join(map(str, cited)))
        self._removed = "gap" if "gap" in (self._removed, piece.kind) else "seam"

    def _add_pause(self, pause: str) -> None:
        self._settle()
        if self._removed == "gap":
            if not self._sentence and pause != "\n" and pause.isspace():
                return
            self._close_up()
        if self._removed:
            self._removed = "seam"
        self._pause.append(pause)
        if pause == "\n":
            self._end_sentence()

    def _add_words(self, words: str) -> None:
        if self._removed:
            self._mend(words[0])
        if not self._word and self._pause and self._pause[-1][-1] in _STOPS + _CLOSERS:
            closers = len(words) - len(rest := words.lstrip(_CLOSERS))
            self._pause += [words[:closers]] if closers else []
            if closers and rest.startswith(" "):
                self._pause.append(" ")
                rest = rest[1:]
            if not (words := rest):
                return
        self._word += words
        if not _STOP.search("".join(self._pause)):
            self._write(self._word)
        elif len(self._word) >= _WORD_LENGTH or " " in self._word:
            self._settle()
        elif self._word[0].isalnum() and self._ends_before(self._word[0] + "x"):
            self._settle()  # whatever word it turns out to be

    def _mend(self, following: str) -> None:
        """Joins the text on both sides of a removal, so that no link or marker can form there."""
        if following in ",;" + _CLOSERS and not self._in_address:
            if self._removed == "gap":
                self._close_up()
        elif not any(part.isspace() for part in self._pause):
            last = "".join([self._recent, *self._pause])[-1:]
            if self._in_address or not (last in '(*_"“' or _NO_SPACES.search(last + following)):
                self._pause.append(" ")
        self._removed = ""

    def _close_up(self) -> None:
        """Takes away the space that stood before a marker."""
        while self._pause and self._pause[-1].isspace():
            self._pause.pop()
        if self._recent.endswith(("]", "<")) and not self._pause:
            self._pause.append(" ")

    def _settle(self) -> None:
        if word := self._word:
            if self._ends_before(word):
                self._end_sentence()
            self._write(word)

    def _ends_before(self, word: str) -> bool:
        if self._sentence and self._sentence[0].lstrip().startswith("|"):
            return False  # a table row is checked as a whole
        before = self._recent + "".join(self._pause)
        ended = _FULL_STOP.search(before[-20:]) if self._just_cited else None
        if ended and (ended[1] or word[0].isupper()):
            return True  # the marker settles what the splitter would doubt: "5 p.m. [1] Call us"
        return any(
            start == len(before) for start, _ in sentence_spans(before + word[:_WORD_LENGTH])
        )

    def _write(self, words: str) -> None:
        text = "".join(self._pause) + words
        self._pause.clear()
        self._word, self._just_cited = "", False
        self._sentence.append(text)
        self._in_address = self._in_address and not any(map(str.isspace, text))
        self._recent = (self._recent + text)[-40:]
        if not self._strict:
            self._send(text)

    def _end_sentence(self) -> None:
        sentence, pause = "".join(self._sentence), "".join(self._pause)
        ending = pause.rstrip()
        spacing = pause[len(ending) :]
        bullet = found[0] if (found := _BULLET.match(sentence)) else ""
        support = self._check(sentence[len(bullet) :] + ending)
        if self._strict and support and support.verdict == "unsupported":
            self._drop(bullet, spacing)
        elif self._strict and not (sentence or ending or support):
            self._owed += "" if self._owed.endswith("\n\n") and "\n" in spacing else spacing
        else:
            if self._strict:
                self._send((self._owed if self._length else self._owed.lstrip("\n")) + sentence)
            start = self._length - len(sentence) + len(bullet)
            self._send(self._marked(ending, support) if support else ending)
            if support:
                self.claims.append(
                    Claim(
                        start=start,
                        end=self._length,
                        sources=support.sources,
                        verdict=support.verdict,
                        quote=support.quote,
                    )
                )
            self._owed = spacing if self._strict else ""
            self._send("" if self._strict else spacing)
        self._sentence, self._pause, self._cited = [], [], []
        self._recent = self._removed = ""
        self._in_address = False

    def _check(self, sentence: str) -> Support | None:
        """None if the sentence needs no mark."""
        header = sentence.startswith("|") and not self._in_table
        self._in_table = sentence.startswith("|")
        header |= not self._cited and bool(_BOLD_HEADING.fullmatch(sentence))
        if not sentence:  # a marker on a line of its own may cite the code above it
            if not (self._cited and self._code):
                return None
            code, self._code = self._code, []
            return self._checker.holding(code, self._cited)
        self._code.clear()
        stated = "" if header or not self._numbers else stated_part(sentence)
        if (stated or self._cited) and (quoted := self._checker.quoted(sentence, self._cited)):
            return quoted
        if not stated:
            return None
        support = self._checker.check(stated, self._cited)
        if support.verdict != "supported" and self._checker.is_background(stated):
            return None
        return support

    def _marked(self, ending: str, support: Support) -> str:
        """The marker goes before the final punctuation, but after a closing quote or bracket."""
        labels = [self._unverified] if support.verdict == "unsupported" else support.sources
        if not labels:
            return ending
        marker = "".join(f"[{label}]" for label in labels)
        closed = len(ending.rstrip(" |")) if _CLOSED.fullmatch(ending[-20:]) else 0
        if ending == "." and _ABBREVIATED.search(self._recent):
            closed = 1
        tight = not self._sentence or (_NO_SPACES.match(self._recent[-1]) and not self._in_address)
        space = "" if tight and not closed else " "
        return ending[:closed] + space + marker + ending[closed:]

    def _drop(self, bullet: str, spacing: str) -> None:
        """A dropped sentence hands its bullet to the next one, or takes its line with it."""
        self.dropped += 1
        self._owed += bullet
        if "\n" in spacing:
            lines, newline, _ = self._owed.rpartition("\n")
            self._owed = lines + newline or "\n"

    def _send(self, text: str) -> None:
        self._ready.append(text)
        self._length += len(text)

    def _flush(self) -> str:
        text = "".join(self._ready)
        self._ready.clear()
        return text
