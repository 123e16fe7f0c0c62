"""A model's reply, through the refusal gate and into sentences."""

from collections.abc import Sequence

from arklex_search.core.prompts import background
from arklex_search.core.turn import Turn
from arklex_search.core.types import Piece, Source
from arklex_search.language.refusal import RefusalGate
from arklex_search.streaming.sentences import SentenceStream


class Reply:
    def __init__(self, sources: Sequence[Source], turn: Turn, may_refuse: bool) -> None:
        self._gate, self._may_refuse = RefusalGate(turn.message[-1000:]), may_refuse
        self._sentences = SentenceStream(
            sources, turn.phrase("unverified"), background(turn.config)
        )

    @property
    def refusal(self) -> str | None:
        return self._gate.explanation if self._gate.refused else None

    @property
    def refused_late(self) -> bool:
        return self._gate.refused_late

    def feed(self, chunk: str) -> list[Piece]:
        return self._sentences.feed(self._gate.feed(chunk) if self._may_refuse else chunk)

    def close(self, cut: bool = False) -> list[Piece]:
        return self._sentences.feed(self._gate.close()) + self._sentences.close(cut)
