"""Giving each factual sentence the marker that its check, and then its review, earns."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from arklex_search.core.turn import Turn
from arklex_search.core.types import Claim, Doubt, Piece, Sentence, Source, Support
from arklex_search.failover import cancel

_BATCH_WORDS = 120  # so that most answers need one review, since each repeats rules and sources


@dataclass
class _Queued:
    piece: Piece
    support: Support | None = None
    in_review: bool = False


class Citations:
    """Puts one answer together, and passes it to `send`. Text waits behind a sentence in review.

    With strict grounding, a sentence is held until it is judged, and dropped unless it is backed.
    """

    def __init__(
        self, sources: Sequence[Source], turn: Turn, send: Callable[[str], None], review: bool
    ) -> None:
        self.claims: list[Claim] = []
        self.dropped = 0
        self._sources, self._turn, self._send, self._review = sources, turn, send, review
        self._strict = turn.config.grounding == "strict" and bool(sources)
        self._queue = deque[_Queued]()
        self._batch: list[tuple[_Queued, Doubt]] = []
        self._reviews: list[asyncio.Task[None]] = []
        self._length = self._batch_words = 0
        self._previous = ""
        self._owed = ""  # strict: the spacing and bullet that go before the next sentence kept

    async def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            queued = _Queued(piece)
            if isinstance(piece, Sentence) and not piece.is_code:
                await self._check(piece, queued)
            self._queue.append(queued)
        self._release()

    async def finish(self) -> None:
        """The last review starts beside any that still run, so the answer waits for one at most."""
        self._start_review()
        await asyncio.gather(*self._reviews)

    async def abandon(self) -> None:
        await cancel(self._reviews)

    async def _check(self, sentence: Sentence, queued: _Queued) -> None:
        turn, text, cited = self._turn, sentence.statement, sentence.cited
        support = queued.support = sentence.support or await self._checked(text, cited)
        # A copy of one cited source may have further markers, which only a reviewer can confirm.
        partly = support and set(support.sources) < set(cited) and support.verdict == "supported"
        is_open = support and text and (support.verdict == "unchecked" or partly)
        if support and is_open and self._review and turn.setup.reviewer.is_available(turn):
            queued.in_review = True
            self._batch.append((queued, Doubt(text, cited, self._previous, support)))
        self._previous = sentence.words[len(sentence.bullet) :] + sentence.ending or self._previous
        if self._batch:  # some scripts have no spaces
            self._batch_words += max(len(sentence.words.split()), len(sentence.words) // 8)
        if self._batch_words >= _BATCH_WORDS:
            self._start_review()

    async def _checked(self, text: str, cited: Sequence[int]) -> Support | None:
        if not (text and self._sources):
            return None
        turn, numbers = self._turn, {source.n for source in self._sources}
        try:
            async with asyncio.timeout(turn.seconds_left):
                support = await turn.setup.checker.check(text, cited, self._sources, turn)
        except Exception as error:  # a builder's checker must not cost the answer
            turn.warn(f"The checker failed with {type(error).__name__}.")
            return Support("unchecked", sources=list(cited))
        return support and replace(support, sources=[n for n in support.sources if n in numbers])

    def _start_review(self) -> None:
        async def review(batch: list[tuple[_Queued, Doubt]]) -> None:
            doubts = [doubt for _, doubt in batch]
            verdicts = await self._turn.setup.reviewer.review(doubts, self._sources, self._turn)
            for (queued, _), support in zip(batch, verdicts, strict=True):
                queued.support, queued.in_review = support, False
            self._release()

        if self._batch:
            self._reviews.append(asyncio.create_task(review(self._batch)))
            self._batch, self._batch_words = [], 0

    def _release(self) -> None:
        ready = []
        while self._queue and not self._queue[0].in_review:
            piece = (queued := self._queue.popleft()).piece
            if isinstance(piece, str):
                text = "" if self._strict else piece
            elif piece.is_code:
                text, self._owed = self._owed + piece.words, ""
            else:
                text = self._end(piece, queued.support)
            ready.append(text)
            self._length += len(text)
        self._send("".join(ready))

    def _end(self, sentence: Sentence, support: Support | None) -> str:
        """What is still to be sent of the sentence."""
        words, ending, spacing = sentence.words, sentence.ending, sentence.spacing
        if self._strict and support and support.verdict != "supported":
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
            numbers, marker = self._marker(support, sentence.cited)
            ending, end = sentence.marked(marker), self._length + len(held)
            span = {"start": end - len(words) + len(sentence.bullet), "end": end + len(ending)}
            found = {"verdict": support.verdict, "quote": support.quote, "quotes": support.quotes}
            self.claims.append(Claim.model_validate({"sources": numbers, **span, **found}))
        return held + ending + spacing

    def _marker(self, support: Support, cited: Sequence[int]) -> tuple[list[int], str]:
        quiet = self._turn.config.grounding == "quiet"
        if support.verdict == "unsupported" and not quiet:
            return [], f"[{self._turn.phrase('unverified')}]"
        # Quiet marks cannot show doubt, so they add no number of ours to a doubtful sentence.
        numbers = (
            sorted(set(cited)) if quiet and support.verdict != "supported" else support.sources
        )
        doubt = "?" * (support.verdict == "unchecked" and not quiet)
        return numbers, "".join(f"[{n}{doubt}]" for n in numbers)

    def _drop(self, sentence: Sentence) -> None:
        """A dropped sentence hands its bullet to the next one, or takes its line with it."""
        self.dropped += 1
        self._owed += sentence.bullet
        if "\n" in sentence.spacing:
            lines, newline, _ = self._owed.rpartition("\n")
            self._owed = lines + newline or "\n"
