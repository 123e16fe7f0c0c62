"""What a worker's graph works on."""

from typing import Annotated, TypedDict

from arklex_search.core.types import Answer, Finding, Message, Plan, Source
from arklex_search.reducers import Joined, Latest


class MessageState(TypedDict, total=False):
    """In: `message` and `history`. Working: `plan`, and `sources` or `findings`. Out: `answer`."""

    message: str
    history: list[Message]
    plan: Annotated[Plan, Latest]
    sources: Annotated[list[Source], Joined]
    findings: list[Finding]
    answer: Answer
