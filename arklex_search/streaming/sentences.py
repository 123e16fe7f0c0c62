"""Passes a reply's words on as they come, and says where each sentence ends and what it cited."""

import re
from collections.abc import Iterable, Sequence

from arklex_search.core.types import Piece, Sentence, Source, Support
from arklex_search.language.sentences import sentence_spans
from arklex_search.language.terms import UNSPACED
from arklex_search.language.wording import NAMES_A_SOURCE
from arklex_search.streaming.links import TrustedLinks
from arklex_search.streaming.markup import Markup, MarkupFilter

_STOPS = ".!?…।؟。！？"
_CLOSERS = "\"'”’»)」』）*_"
_PAUSE = rf"\s{_STOPS}:：|"
_RUN = re.compile(rf"(\n)|([{_STOPS}:：|]+|[^\S\n]+)|([^{_PAUSE}]+(?: [^{_PAUSE}]+)*)")
_PLAIN = re.compile(r"[\w ,'-]*[\w,]")
_STOP = re.compile(f"[{_STOPS}]")
_CLOSED = re.compile(rf"[^。！？]*[{_CLOSERS}][ |]*")
# A heading or a question, unless there is a figure in it.
_NO_STATEMENT = re.compile(rf"\*\*[^*.!\d]{{1,60}}\*\*:?|#\D*|\D*[?？؟][{_CLOSERS}]*")
_LETTER = re.compile(r"[^\W_]")
_ABBREVIATED = re.compile(r"\b[a-z]\.[a-z]$", re.I)
_FULL_STOP = re.compile(rf"\.([{_CLOSERS}]*) +$")
_BULLET = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_NO_SPACES = re.compile(f"[{UNSPACED}，、；。！？）」』]")
_WORD_LENGTH = 14  # as much of the next word as the sentence splitter looks at


class SentenceStream:
    """Filters one reply. Markers are taken out wherever the model put them."""

    def __init__(self, sources: Sequence[Source], unverified: str, background: str) -> None:
        self._sources, self._numbers = sources, {source.n for source in sources}
        self._markup = MarkupFilter(TrustedLinks(sources, background), unverified)
        self._ready: list[Piece] = []
        self._sentence: list[str] = []
        self._recent = ""  # the end of the sentence so far
        self._cited: list[int] = []
        self._pause: list[str] = []  # spaces and punctuation that a marker may have to precede
        self._word = ""  # what follows a stop, until it shows whether the sentence ended there
        self._removed = ""  # the kind of piece that was just taken out
        self._in_table = self._in_address = self._just_cited = False
        self._code: list[str] = []  # the code blocks since the last sentence

    def feed(self, chunk: str) -> list[Piece]:
        waiting = self._pause or self._word or self._removed
        if not waiting and _PLAIN.fullmatch(chunk) and self._markup.passes(chunk):
            self._write(chunk)
        else:
            self._take(self._markup.feed(chunk))
        return self._flush()

    def close(self, cut: bool = False) -> list[Piece]:
        self._take(self._markup.close())
        self._add_pause("")
        self._end_sentence(cut)
        return self._flush()

    def _take(self, pieces: Iterable[Markup]) -> None:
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
                self._ready.append(Sentence(piece.text, is_code=True))
                self._code += [] if piece.text.startswith(("``", "~~")) else [piece.text.strip()]
            elif piece.kind in ("gap", "seam"):
                self._remove(piece)

    def _remove(self, piece: Markup) -> None:
        cited = [n for n in piece.cited if n in self._numbers]
        self._cited += cited
        self._just_cited |= bool(cited)
        noun = NAMES_A_SOURCE.search(self._recent) if cited else None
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
        self._ready.append(text)

    def _end_sentence(self, cut: bool = False) -> None:
        words, pause = "".join(self._sentence), "".join(self._pause)
        ending = pause.rstrip()
        bullet = found[0] if (found := _BULLET.match(words)) else ""
        text = words[len(bullet) :] + ending
        heading = (text.startswith("|") and not self._in_table) or _NO_STATEMENT.fullmatch(text)
        statement = "" if (heading and not self._cited) or not _LETTER.search(text) else text
        if cut and not _STOP.search(ending):  # half a sentence says nothing that could be backed
            statement = ""
        # The marker goes before the final punctuation, but after a closing quote or bracket.
        at = len(ending.rstrip(" |")) if _CLOSED.fullmatch(ending[-20:]) else 0
        at = 1 if ending == "." and _ABBREVIATED.search(self._recent) else at
        tight = not words or (_NO_SPACES.match(self._recent[-1]) and not self._in_address)
        place, code = (at, "" if tight and not at else " "), None if text else self._cited_code()
        spacing = pause[len(ending) :]
        self._ready.append(
            Sentence(words, ending, spacing, bullet, statement, self._cited, *place, code)
        )
        self._code = [] if text or self._cited else self._code
        self._sentence, self._pause, self._cited = [], [], []
        self._recent = self._removed = ""
        self._in_table, self._in_address = text.startswith("|"), False

    def _cited_code(self) -> Support | None:
        """A marker on a line of its own cites the code above it, if the source holds it all."""
        for source in self._sources if self._code else ():
            if source.n in self._cited and any(
                all(line in passage for line in self._code) for passage in source.passages
            ):
                return Support("supported", 1.0, [source.n], [max(self._code, key=len)[:400]])
        return None

    def _flush(self) -> list[Piece]:
        ready, self._ready = self._ready, []
        return ready
