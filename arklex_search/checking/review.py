"""A model's review of the sentences that code left open, and the means to notice a weak one."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from weakref import WeakKeyDictionary

from arklex_search.checking.exam import Exam
from arklex_search.core.turn import Turn
from arklex_search.core.types import Doubt, Source, Support
from arklex_search.errors import ModelError
from arklex_search.models.model import Model

_SECONDS = 15
_TOKENS_A_VERDICT = 40
_STRIKES = 2  # turns in a row, since one may be the fault of a page
_FIRST_BAN, _LONGEST_BAN = 600, 86_400


class Record:
    """How a model has done as a reviewer."""

    def __init__(self) -> None:
        self.strikes, self.last_struck, self.banned_until = 0, 0.0, 0.0

    def strike(self, turn: Turn) -> None:
        self.strikes += turn.log.started != self.last_struck
        self.last_struck = turn.log.started
        if self.strikes >= _STRIKES:
            ban = _FIRST_BAN * 2 ** min(self.strikes - _STRIKES, 10)
            self.banned_until = time.monotonic() + min(ban, _LONGEST_BAN)


class ModelReviewer:
    def __init__(self) -> None:
        self._records = WeakKeyDictionary[Model, Record]()

    def is_available(self, turn: Turn) -> bool:
        return self._model(turn) is not None

    async def review(
        self, doubts: Sequence[Doubt], sources: Sequence[Source], turn: Turn
    ) -> Sequence[Support | None]:
        """A verdict for each sentence, or what code had found if the review cannot be trusted."""
        if model := self._model(turn):
            record, exam = self._records[model], Exam(doubts, sources, turn)
            try:
                with turn.stage("review"):
                    verdicts = exam.verdicts(await _reply(model, exam, len(doubts), turn))
            except ModelError as error:
                problem = str(error)
            except TimeoutError:
                problem = f"{model.name} did not answer in time"
                record.strike(turn)
            else:
                if verdicts is not None:
                    record.strikes = 0
                    return verdicts
                problem = f"{model.name} misjudged a sentence whose verdict is known"
                record.strike(turn)
            turn.warn(f"Some sentences were not reviewed: {problem}.")
        return [doubt.support for doubt in doubts]

    def _model(self, turn: Turn) -> Model | None:
        for model in turn.models.reviewers:
            if time.monotonic() < self._records.setdefault(model, Record()).banned_until:
                turn.warn(
                    f"{model.name} is set aside as a reviewer, having failed or been late twice. "
                    "Set review_model to a stronger model, or to none."
                )
            elif time.monotonic() < model.breaker.ready_at:
                turn.warn(f"Some sentences were not reviewed: {model.error('rate_limit')}.")
            elif not model.breaker.cause or model is turn.models.reviewers[-1]:
                return model
        return None


async def _reply(model: Model, exam: Exam, count: int, turn: Turn) -> str:
    seconds, most = min(_SECONDS, turn.seconds_left), _TOKENS_A_VERDICT * (count + 2)
    # The limit is ours and not the model's: one that reviews slowly may still answer in time.
    stream = model.stream(exam.prompt, turn.log.usage, turn.seconds_left + 1, most)
    async with asyncio.timeout(seconds), aclosing(stream):
        return "".join([text async for text in stream])
