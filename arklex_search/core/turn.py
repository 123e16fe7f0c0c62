"""The context of one turn: everything that nodes need and that is not conversation data."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Literal, Protocol

from langgraph.runtime import get_runtime

from arklex_search.config.bot import BotConfig, parse_config
from arklex_search.core.events import AnswerEvent, Event, SearchingEvent, TextEvent
from arklex_search.core.types import Answer, Failure, MessageState, Source, Usage
from arklex_search.errors import ModelError, ServiceError, UsageError
from arklex_search.language.phrases import PHRASES, Phrase
from arklex_search.models.chain import Models

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


class Searcher(Protocol):
    """The web, as a turn sees it."""

    async def search(self, query: str, turn: "Turn") -> list[Source]: ...

    async def read(self, urls: Sequence[str], turn: "Turn") -> list[Source]: ...


class Colleague(Protocol):
    """A worker, as the planner and other workers see it."""

    description: str
    language: str | None

    @property
    def name(self) -> str: ...

    @property
    def uses_web(self) -> bool: ...

    async def relevance(self, query: str) -> float: ...

    async def find_sources(self, state: MessageState, turn: "Turn") -> list[Source]: ...


@dataclass
class Turn:
    """One question being answered. A worker gets a copy that shares the running totals."""

    config: BotConfig = field(default_factory=lambda: parse_config({"workers": "SearchWorker"}))
    models: Models = field(default_factory=Models)
    workers: Mapping[str, Colleague] = field(default_factory=dict)
    emit: Callable[[Event], None] = lambda event: None
    user: str | None = None
    """The end user, as the builder's code vouches for them. No message or model can set it."""
    today: date = field(default_factory=date.today)
    language: str | None = None
    repeated: bool = False
    """The user has sent this message before, as Retry does, and wants no cached result."""

    worker: str = ""
    web: Searcher | None = None
    sources_only: bool = False
    """Set when another worker wants this one's sources, not its answer."""

    started: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    timings: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)

    @property
    def llm(self) -> "BaseChatModel | None":
        """The bot's chat model, or None when it is extractive."""
        return self.models.llm

    @property
    def deadline(self) -> float:
        return self.started + self.config.limits.turn_seconds

    @property
    def seconds_left(self) -> float:
        """For waiting on services. A little more is kept back, to end the turn in good order."""
        reserve = min(1.0, self.config.limits.turn_seconds / 8)
        return max(0.0, self.deadline - reserve - time.monotonic())

    def say(self, text: str) -> None:
        """Send the next piece of the answer. It cannot be taken back."""
        if text:
            self.timings.setdefault("first_text", time.monotonic() - self.started)
            self.sent.append(text)
            self.emit(TextEvent(text))

    def searching(self, query: str) -> None:
        """Record and announce a lookup."""
        self.queries.append(query)
        self.emit(SearchingEvent(query))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def phrase(self, name: Phrase) -> str:
        """A stock phrase in the user's language, in the builder's wording if there is one."""
        own = (name == "greeting" and self.config.greeting) or self.config.messages.get(name, {})
        language, stock = self.language or "en", PHRASES[name]
        fallback = own.get("en") or next(iter(own.values()), stock["en"])
        if self.language is None:
            return own.get("default") or fallback
        return own.get(language) or own.get("default") or stock.get(language) or fallback

    def failure(self, error: ServiceError) -> Answer:
        """The answer of a turn that `error` ended. Text that was already sent stays."""
        by_model = (
            isinstance(error, ModelError)
            or self.sent
            or ("generate" in self.timings and error.kind == "timeout")
        )
        status: Literal["model_failed", "search_failed"]
        status = "model_failed" if by_model else "search_failed"
        return Answer(
            text="".join(self.sent) or self.phrase(status),
            status=status,
            error=Failure(kind=error.kind, service=error.service, message=str(error)),
        )

    def finish(self, answer: Answer) -> Answer:
        """Send what is left of `answer`, add the turn's totals to it, and send the last event."""
        if answer.text.startswith(sent := "".join(self.sent)):
            self.say(answer.text[len(sent) :])
        else:
            self.warn(f"{answer.worker} changed text that was already sent, to no effect.")
        timings = self.timings | {"total": time.monotonic() - self.started}
        totals = {
            "text": "".join(self.sent),
            "queries": list(self.queries),
            "usage": self.usage.model_copy(),
            "timings": {stage: round(seconds, 4) for stage, seconds in timings.items()},
            "warnings": list(dict.fromkeys(self.warnings + answer.warnings)),
        }
        answer = answer.model_copy(update=totals)
        self.emit(AnswerEvent(answer))
        return answer

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent inside to `timings[name]`."""
        start = time.monotonic()
        try:
            yield
        finally:
            self.timings[name] = self.timings.get(name, 0) + time.monotonic() - start


def running_turn() -> Turn | None:
    """The turn whose graph is running, if any."""
    try:
        context = get_runtime(Turn).context
    except (RuntimeError, KeyError, AttributeError):
        return None
    return context if isinstance(context, Turn) else None


def current_turn() -> Turn:
    """The one way for a node to reach the model, clock, clients and trusted user."""
    if turn := running_turn():
        return turn
    raise UsageError(
        "this node must run in a worker's own graph: call the worker's execute(), "
        "or put worker.as_node() in yours"
    )
