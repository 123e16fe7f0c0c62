"""Giving each factual sentence the marker that its check earns."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from arklex_search.core.turn import Turn
from arklex_search.core.types import Claim, Piece, Sentence, Source, Support


class Citations:
    """Puts one answer together. What `add` returns, joined, is what `claims` index.

    With strict grounding, a sentence is held until it is checked, and dropped if nothing backs it.
    """

    def __init__(self, sources: Sequence[Source], turn: Turn) -> None:
        self.claims: list[Claim] = []
        self.dropped = 0
        self._sources, self._turn = sources, turn
        self._strict = turn.config.grounding == "strict" and bool(sources)
        self._length = 0
        self._owed = ""  # strict: the spacing and bullet that go before the next sentence kept

    async def add(self, pieces: Iterable[Piece]) -> str:
        """The text that can be sent now."""
        ready = []
        for piece in pieces:
            if isinstance(piece, str):
                text = "" if self._strict else piece
            elif piece.is_code:
                text, self._owed = self._owed + piece.words, ""
            else:
                text = self._end(piece, await self._check(piece))
            ready.append(text)
            self._length += len(text)
        return "".join(ready)

    async def _check(self, sentence: Sentence) -> Support | None:
        if sentence.support or not (sentence.statement and self._sources):
            return sentence.support
        turn, numbers = self._turn, {source.n for source in self._sources}
        try:
            async with asyncio.timeout(turn.seconds_left):
                support = await turn.setup.checker.check(
                    sentence.statement, sentence.cited, self._sources, turn
                )
        except Exception as error:  # a builder's checker must not cost the answer
            turn.warn(f"The checker failed with {type(error).__name__}.")
            return Support("unchecked", sources=list(sentence.cited))
        return support and replace(support, sources=[n for n in support.sources if n in numbers])

    def _end(self, sentence: Sentence, support: Support | None) -> str:
        """What is still to be sent of the sentence."""
        words, ending, spacing = sentence.words, sentence.ending, sentence.spacing
        if self._strict and support and support.verdict == "unsupported":
            self._drop(sentence)
            return ""
        if self._strict and not (words or ending or support):
            self._owed += "" if self._owed.endswith("\n\n") and "\n" in spacing else spacing
            return ""
        held = ""
        if self._strict:
            held = (self._owed if self._length else self._owed.lstrip("\n")) + words
            self._owed, spacing = spacing, ""
        if support:
            unsupported = support.verdict == "unsupported"
            labels = [self._turn.phrase("unverified")] if unsupported else support.sources
            ending = sentence.marked("".join(f"[{label}]" for label in labels))
            end = self._length + len(held)
            self.claims.append(
                Claim(
                    start=end - len(words) + len(sentence.bullet),
                    end=end + len(ending),
                    sources=[] if unsupported else support.sources,
                    verdict=support.verdict,
                    quote=support.quote,
                )
            )
        return held + ending + spacing

    def _drop(self, sentence: Sentence) -> None:
        """A dropped sentence hands its bullet to the next one, or takes its line with it."""
        self.dropped += 1
        self._owed += sentence.bullet
        if "\n" in sentence.spacing:
            lines, newline, _ = self._owed.rpartition("\n")
            self._owed = lines + newline or "\n"
