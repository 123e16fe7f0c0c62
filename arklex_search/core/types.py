"""The data of a turn: what goes in, what is worked on and what comes out."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, TypedDict

from pydantic import BaseModel, Field

from arklex_search.errors import ErrorKind

Status = Literal["answered", "no_evidence", "search_failed", "model_failed"]
Verdict = Literal["supported", "unsupported", "unchecked"]
Intent = Literal["lookup", "small_talk", "reword", "show_sources", "clarify"]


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


class Message(BaseModel):
    """One earlier message. An assistant's `sources` are what its `[n]` markers refer to."""

    role: Literal["user", "assistant"]
    content: str
    sources: list[Source] = Field(default_factory=list)


class Claim(BaseModel):
    """A factual sentence, `text[start:end]` of its answer, and how it fared against the sources."""

    start: int
    end: int
    sources: list[int]
    verdict: Verdict
    quote: str | None = None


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
    """The result of a turn, the same in Python, `--json` and HTTP."""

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

    @property
    def cited(self) -> list[Source]:
        """The sources that the text points to."""
        numbers = {n for claim in self.claims for n in claim.sources}
        return [source for source in self.sources if source.n in numbers]

    def as_message(self) -> Message:
        """This answer as history, with the sources that "where did you get that?" needs."""
        return Message(role="assistant", content=self.text, sources=self.cited)


@dataclass(frozen=True)
class Plan:
    """Who answers, and the question in words that stand alone (empty if nothing is looked up)."""

    worker: str
    query: str = ""
    intent: Intent = "lookup"


class MessageState(TypedDict, total=False):
    """In: `message` and `history`. Working: `plan` and `sources`. Out: `answer`."""

    message: str
    history: list[Message]
    plan: Plan
    sources: list[Source]
    answer: Answer
