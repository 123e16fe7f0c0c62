"""What a worker's graph works on."""

from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

from langgraph.channels import AnyValue, LastValue

from arklex_search.core.types import Answer, Finding, Message, Plan, Source


class Joined(LastValue[Any]):
    """A list that a node replaces, but that nodes running side by side all add to."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([[item for each in values for item in each or ()]] if values else [])


class Latest(AnyValue[Any]):
    """A value that nodes running side by side may all set."""

    def update(self, values: Sequence[Any]) -> bool:
        return bool(values) and super().update(values)


class MessageState(TypedDict, total=False):
    """In: `message` and `history`. Working: `plan`, and `sources` or `findings`. Out: `answer`."""

    message: str
    history: list[Message]
    plan: Annotated[Plan, Latest]
    sources: Annotated[list[Source], Joined]
    findings: list[Finding]
    answer: Answer
