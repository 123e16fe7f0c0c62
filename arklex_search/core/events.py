"""What a turn reports while it runs. The last event is always the answer."""

from dataclasses import dataclass
from typing import Literal

from arklex_search.core.types import Answer, Source


@dataclass(frozen=True, slots=True)
class RoutedEvent:
    """A worker has taken the turn."""

    worker: str
    type: Literal["routed"] = "routed"


@dataclass(frozen=True, slots=True)
class SearchingEvent:
    """A query is being looked up."""

    query: str
    type: Literal["searching"] = "searching"


@dataclass(frozen=True, slots=True)
class SourcesEvent:
    """The numbered sources that the coming text may cite. It replaces any earlier list."""

    sources: list[Source]
    type: Literal["sources"] = "sources"


@dataclass(frozen=True, slots=True)
class TextEvent:
    """The next piece of the answer. Joined together, the pieces equal `Answer.text`."""

    text: str
    type: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class AnswerEvent:
    """The turn is over."""

    answer: Answer
    type: Literal["answer"] = "answer"


Event = RoutedEvent | SearchingEvent | SourcesEvent | TextEvent | AnswerEvent
