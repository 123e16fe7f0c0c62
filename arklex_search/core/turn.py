"""One turn: what it was given, which is frozen, and the log of what it did."""

import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, NoReturn

from arklex_search.config.bot import BotConfig, Phrase
from arklex_search.core import protocols
from arklex_search.core.events import AnswerEvent, Event, SearchingEvent, TextEvent
from arklex_search.core.types import (
    Answer,
    Failure,
    Finding,
    Message,
    Pending,
    Source,
    Status,
    Usage,
)
from arklex_search.errors import ModelError, ServiceError, UsageError
from arklex_search.models.chain import Models

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from arklex_search.core.worker import BaseWorker

Emit = Callable[[Event], None]


class Said(Exception):
    """Ends a worker's graph with words that are passed on as they are."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


@dataclass(frozen=True)
class Setup:
    """What a bot is made of. `assembly.py` builds it from a config."""

    config: BotConfig
    models: Models
    workers: Mapping[str, "BaseWorker"]
    webs: Sequence[protocols.WebSearch]
    """The first serves every worker that has none of its own."""
    dialogue: protocols.Dialogue
    router: protocols.Router | None
    ranker: protocols.Ranker
    checker: protocols.Checker
    reviewer: protocols.Reviewer
    rules: protocols.Rules
    quote: Callable[[Sequence[Finding], Sequence[Source], "Turn", str], Awaitable[Answer | None]]
    """An answer in the sources' own sentences, after a notice, for when no model writes one."""
    read_reply: Callable[[Sequence[Source], "Turn", bool], protocols.ReplyReader]


@dataclass
class TurnLog:
    """What a turn has done so far. Its events go to `emit`."""

    emit: Emit = lambda event: None
    started: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    timings: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    found: list[Source] = field(default_factory=list)
    """Web results, and whatever a model that writes queries has been shown."""
    cleared: set[str] = field(default_factory=set)
    """Queries that are known to hold nothing private."""

    def absorb(self, nested: "TurnLog") -> None:
        for name, spent in nested.usage:
            setattr(self.usage, name, getattr(self.usage, name) + spent)
        for stage in nested.timings.keys() - {"first_text"}:
            self.timings[stage] = self.timings.get(stage, 0) + nested.timings[stage]
        self.warnings += nested.warnings
        self.queries += nested.queries


@dataclass(frozen=True)
class Turn:
    """Everything that a node needs and that is not in its graph's state."""

    setup: Setup
    message: str = ""
    history: Sequence[Message] = ()
    user: str | None = None
    """The end user, as the builder's code vouches for them. No message or model can set it."""
    today: date = field(default_factory=date.today)
    language: str | None = None
    log: TurnLog = field(default_factory=TurnLog)
    worker: "BaseWorker | None" = None
    sources_only: bool = False
    """Whether the worker is to stop at its sources, which someone else answers from."""

    @property
    def config(self) -> BotConfig:
        return self.setup.config

    @property
    def rules(self) -> protocols.Rules:
        return self.setup.rules

    @property
    def models(self) -> Models:
        return (self.worker or self.setup).models

    @property
    def web(self) -> protocols.WebSearch | None:
        return (self.worker and self.worker.web) or next(iter(self.setup.webs), None)

    @property
    def llm(self) -> "BaseChatModel | None":
        """The bot's models as one, with failover and counted usage. None if it is extractive."""
        from arklex_search.turn_model import TurnModel

        return TurnModel(turn=self) if self.models.chain else None

    @property
    def deadline(self) -> float:
        return self.log.started + self.config.limits.turn_seconds

    @property
    def seconds_left(self) -> float:
        """For waiting on services. A little more is kept back, to end the turn in good order."""
        reserve = min(1.0, self.config.limits.turn_seconds / 8)
        return max(0.0, self.deadline - reserve - time.monotonic())

    def phrase(self, name: Phrase) -> str:
        """A stock phrase in the user's language, in the builder's wording if there is one."""
        own = (name == "greeting" and self.config.greeting) or self.config.messages.get(name, {})
        language, stock = self.language or "", self.rules.PHRASES[name]
        fallback = own.get("en") or next(iter(own.values()), stock["en"])
        return own.get(language) or own.get("default") or stock.get(language) or fallback

    def say(self, text: str) -> None:
        """Send the next piece of the answer. It cannot be taken back."""
        if text:
            self.log.timings.setdefault("first_text", time.monotonic() - self.log.started)
            self.log.sent.append(text)
            self.log.emit(TextEvent(text))

    @property
    def pending(self) -> Pending | None:
        """This worker's question, if the message is the reply to it."""
        asked = self.history[-1].pending if self.history else None
        return asked if asked and self.worker and asked.worker == self.worker.name else None

    def ask(self, question: str, kind: Any = "value", **notes: Any) -> NoReturn:
        """End the turn with a question. The reply comes back to this worker, with the notes."""
        raise Said(Answer(text=question, pending=Pending(kind=kind, notes=notes)))

    def require_user(self) -> str:
        """The trusted user. A guest's turn ends here, with a request to sign in."""
        if not self.user:
            raise Said(Answer(text=self.phrase("sign_in"), status="no_evidence"))
        return self.user

    def searching(self, query: str) -> None:
        """Record and announce a lookup."""
        self.log.queries.append(query)
        self.log.emit(SearchingEvent(query))

    def warn(self, warning: str) -> None:
        self.log.warnings.append(warning)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent inside to `timings[name]`."""
        start, timings = time.monotonic(), self.log.timings
        try:
            yield
        finally:
            timings[name] = timings.get(name, 0) + time.monotonic() - start

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = running_turn.set(self)
        try:
            yield
        finally:
            running_turn.reset(token)

    def failure(self, error: ServiceError) -> Answer:
        """The answer of a turn that `error` ended. Text that was already sent stays."""
        by_model = isinstance(error, ModelError) or self.log.sent
        status: Status = "model_failed" if by_model else "search_failed"
        return Answer(
            text="".join(self.log.sent)
            or self.phrase("model_failed" if by_model else "search_failed"),
            status=status,
            error=Failure(kind=error.kind, service=error.service, message=str(error)),
        )

    def finish(self, answer: Answer) -> Answer:
        """Send what is left of `answer`, add the turn's totals to it, and send the last event."""
        log = self.log
        if answer.text.startswith(sent := "".join(log.sent)):
            self.say(answer.text[len(sent) :])
        else:
            self.warn(f"{answer.worker} changed text that was already sent, to no effect.")
        timings = log.timings | {"total": time.monotonic() - log.started}
        totals = {
            "id": secrets.token_hex(12),
            "text": "".join(log.sent),
            "queries": list(log.queries),
            "usage": log.usage.model_copy(),
            "timings": {stage: round(seconds, 4) for stage, seconds in timings.items()},
            "warnings": list(dict.fromkeys(log.warnings + answer.warnings)),
        }
        answer = answer.model_copy(update=totals)
        log.emit(AnswerEvent(answer))
        return answer


running_turn = ContextVar[Turn | None]("running_turn", default=None)


def current_turn() -> Turn:
    """The one way for a node to reach the model, clock, clients and trusted user."""
    if turn := running_turn.get():
        return turn
    raise UsageError(
        "this node must run in a worker's own graph: call the worker's execute(), "
        "or put worker.as_node() in yours"
    )
