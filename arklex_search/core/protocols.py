"""What the core asks of the rest. A builder may replace the first three."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Protocol

from arklex_search.config.bot import Phrase
from arklex_search.core.types import (
    Answer,
    Doubt,
    Intent,
    Message,
    Piece,
    Plan,
    Source,
    Step,
    Support,
)
from arklex_search.models.model import Prompt

if TYPE_CHECKING:
    from arklex_search.core.turn import Turn
    from arklex_search.core.worker import BaseWorker


class Router(Protocol):
    async def plan(self, turn: "Turn") -> Plan | None:
        """Who answers `turn.message`. None leaves it to the built-in planner."""


class Dialogue(Router, Protocol):
    """Plans a message that replies to the bot's question, or that asks for a person."""

    def conclude(self, answer: Answer, plan: Plan | None, turn: "Turn") -> Answer:
        """The answer, with the question that is open after it."""

    def join(self, answer: Answer | None, said: Sequence[Answer]) -> Answer:
        """The answer from sources, then what other steps said in their own words."""


class Ranker(Protocol):
    async def rank(
        self, query: str, sources: Sequence[Source], max_tokens: int, turn: "Turn"
    ) -> list[Source]:
        """The sources worth showing, best first, each with only the passages worth showing."""


class Checker(Protocol):
    async def check(
        self, sentence: str, cited: Sequence[int], sources: Sequence[Source], turn: "Turn"
    ) -> Support | None:
        """How well the sources back a sentence. None if it needs no source."""


class Reviewer(Protocol):
    def is_available(self, turn: "Turn") -> bool: ...

    async def review(
        self, doubts: Sequence[Doubt], sources: Sequence[Source], turn: "Turn"
    ) -> Sequence[Support | None]:
        """A verdict for each sentence that the checker left open, in one model call."""


class WebSearch(Protocol):
    """Search providers and the page reader. Both pass what they are given through `privacy`."""

    @property
    def keyless(self) -> list[str]:
        """The providers that run without their key."""

    async def search(self, query: str, turn: "Turn") -> list[Source]: ...

    async def read(self, urls: Sequence[str], turn: "Turn") -> list[Source]: ...

    def describe(self) -> str: ...

    def problems(self) -> list[str]: ...

    async def prepare(self) -> None: ...

    async def close(self) -> None: ...


class ReplyReader(Protocol):
    """Turns a model's streamed text into safe words and the ends of sentences."""

    @property
    def refusal(self) -> str | None:
        """If the reply opened as a refusal, and so is held back, what it gave as the reason."""

    @property
    def refused_late(self) -> bool: ...

    def feed(self, chunk: str) -> Iterable[Piece]: ...

    def close(self, cut: bool = False) -> Iterable[Piece]:
        """The rest. A sentence that was `cut` short states nothing."""


class Context(Protocol):
    """A message that fits a query, and the recent exchanges that had a subject."""

    @property
    def message(self) -> str: ...

    @property
    def history(self) -> Sequence[Message]: ...

    @property
    def text(self) -> str: ...

    @property
    def query(self) -> str:
        """The query that needs no model."""

    @property
    def stands_alone(self) -> bool:
        """Whether a model would have nothing to add to the message."""

    def summary(self) -> list[str]:
        """The history in a few short lines."""


class Rules(Protocol):
    """What is known of languages without a model. `language/rules.py` gathers it."""

    PHRASES: Mapping[Phrase, Mapping[str, str]]

    def language_of(self, text: str) -> str | None: ...

    def parse_date(self, text: str, today: date) -> date | None: ...

    def terms(self, text: str) -> list[str]: ...

    def subjects(self, text: str) -> set[str]: ...

    def redact(self, text: str, patterns: Sequence[re.Pattern[str]]) -> str: ...

    def read_intent(self, turn: "Turn") -> Intent: ...

    def may_be_small_talk(self, message: str) -> bool: ...

    def read_context(self, message: str, said: Sequence[Message], turn: "Turn") -> Context: ...

    def is_vague(self, message: str) -> bool: ...

    def has_parts(self, message: str) -> bool: ...

    def wants_detail(self, text: str) -> bool: ...

    def planner_prompt(
        self,
        context: Context,
        finders: Sequence["BaseWorker"],
        chat: "BaseWorker | None",
        several: bool,
        turn: "Turn",
    ) -> Prompt: ...

    def parse_steps(self, reply: str, workers: Sequence[str], several: bool) -> list[Step]: ...

    def checked_steps(
        self, steps: Sequence[Step], context: Context, turn: "Turn"
    ) -> list[Step]: ...

    async def match_workers(
        self, step: Step, context: Context, workers: Sequence["BaseWorker"], turn: "Turn"
    ) -> list[Step]: ...
