"""The data of a turn: what goes in, what is worked on and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from arklex_search.errors import ErrorKind, ServiceError

Status = Literal["answered", "no_evidence", "search_failed", "model_failed"]
Verdict = Literal["supported", "unsupported", "unchecked"]
Intent = Literal[
    "lookup", "small_talk", "reword", "show_sources", "clarify", "off_topic", "reply", "person"
]


class Source(BaseModel):
    """A page, document section or set of rows.

    A retriever fills `passages` with whatever text it has. In an answer the source is numbered,
    and `passages` is exactly what the model was shown.
    """

    n: int = 0
    url: str
    title: str = ""
    published: date | None = None
    kind: Literal["web", "document", "database"] = "web"
    passages: list[str] = Field(default_factory=list)
    confidence: float | None = None
    """From 0 to 1, how closely it matches the question, where its retriever can tell."""


class Pending(BaseModel):
    """The bot asked a question, and the next message is the reply. The user can read all of it."""

    worker: str = ""
    kind: Literal["value", "confirm"] = "value"
    question: str = ""
    tries: int = 0
    notes: dict[str, JsonValue] = Field(default_factory=dict)
    """What the worker needs to go on."""


class Message(BaseModel):
    """One earlier message. An assistant's `sources` are what its `[n]` markers refer to."""

    role: Literal["user", "assistant"]
    content: str
    sources: list[Source] = Field(default_factory=list)
    worker: str = ""
    pending: Pending | None = None


class Claim(BaseModel):
    """A factual sentence, `text[start:end]` of its answer, and how it fared against the sources."""

    start: int
    end: int
    sources: list[int]
    verdict: Verdict
    quote: str | None = None
    """The first of `quotes`."""
    quotes: list[str] = Field(default_factory=list)
    """If it is supported, the words of each of `sources`, in their order."""


class Failure(BaseModel):
    """Why a turn failed."""

    kind: ErrorKind
    service: str
    message: str


class Usage(BaseModel):
    """What a turn spent. `searches` counts requests to search services, not cache hits."""

    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    searches: int = 0


class Answer(BaseModel):
    """The result of a turn, in Python, `--json` and HTTP."""

    id: str = ""
    text: str
    status: Status = "answered"
    error: Failure | None = None
    worker: str = ""
    queries: list[str] = Field(default_factory=list)
    sources: list[Source] = Field(default_factory=list)
    claims: list[Claim] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    timings: dict[str, float] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)
    pending: Pending | None = None
    handoff: bool = False
    """Whether a person has the conversation."""

    @property
    def cited(self) -> list[Source]:
        """The sources that the text points to."""
        numbers = {n for claim in self.claims for n in claim.sources}
        return [source for source in self.sources if source.n in numbers]

    def as_message(self) -> Message:
        """This answer as history, with the sources that "where did you get that?" needs."""
        carried = {"sources": self.cited, "worker": self.worker, "pending": self.pending}
        return Message.model_validate({"role": "assistant", "content": self.text, **carried})


@dataclass(frozen=True)
class Step:
    """A worker, and its part of the question in words that stand alone."""

    worker: str
    query: str = ""


@dataclass(frozen=True)
class Plan:
    """`Plan(worker, query)`, or `Plan(steps=[...])`. `worker` and `query` are the first step's."""

    worker: str = ""
    query: str = ""
    intent: Intent = "lookup"
    steps: Sequence[Step] = ()

    def __post_init__(self) -> None:
        first = Step(self.worker, self.query) if self.worker or not self.steps else self.steps[0]
        vars(self).update(vars(first), steps=(first, *self.steps[1:]))


@dataclass(frozen=True)
class Finding:
    """What a step came to."""

    step: Step
    sources: Sequence[Source] = ()
    error: ServiceError | None = None
    said: Answer | None = None
    """A question or the like, which no model may reword."""


@dataclass(frozen=True)
class Support:
    """A checker's verdict, the numbers of the sources that earn a marker, and a quote of each."""

    verdict: Verdict
    score: float = 0
    sources: list[int] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)

    @property
    def quote(self) -> str | None:
        return next(iter(self.quotes), None)


@dataclass(frozen=True)
class Sentence:
    """A finished sentence of a reply, whose `words` have already come as pieces of text."""

    words: str
    ending: str = ""
    spacing: str = ""
    bullet: str = ""
    statement: str = ""
    """What there is to check: nothing in a heading or a question."""
    cited: Sequence[int] = ()
    marker_at: int = 0
    marker_space: str = " "
    support: Support | None = None
    """Set where the stream can tell by itself."""
    is_code: bool = False
    """A line of a code block, which has not come before and is never checked."""

    def marked(self, marker: str) -> str:
        """The ending, with the marker in its place."""
        before, after = self.ending[: self.marker_at], self.ending[self.marker_at :]
        return before + (marker and self.marker_space) + marker + after


@dataclass(frozen=True)
class Doubt:
    """A sentence for the reviewer, with the one before it and what the checker found."""

    sentence: str
    cited: Sequence[int]
    previous: str
    support: Support


Piece = str | Sentence
