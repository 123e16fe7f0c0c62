"""A scripted model and search provider, for testing a bot with no key and no network."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, ClassVar, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field

from arklex_search.search.providers.scripted import ScriptedProvider

__all__ = ["ScriptedModel", "ScriptedProvider"]

Reply = str | AIMessage | Exception | list[str | Exception]


class ScriptedModel(BaseChatModel):
    """A chat model that gives its replies in order, and records every prompt in `calls`.

    A reply is a text (streamed word by word), a list of chunks, an `AIMessage`, an exception to
    raise, or a function from the prompt's messages to one of these. A last reply that is a
    function answers every later call too.
    """

    can_review: ClassVar[bool] = False
    """So that a test's replies and call counts are those of planning and answering alone."""
    replies: list[Any]
    """Those not used yet."""
    calls: list[list[BaseMessage]] = Field(default_factory=list)

    def __init__(self, *replies: Reply | Callable[[list[BaseMessage]], Reply]) -> None:
        super().__init__(replies=list(replies))  # type: ignore[call-arg]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        return self

    def _next(self, messages: list[BaseMessage]) -> Reply:
        self.calls.append(messages)
        if not self.replies:
            raise AssertionError(f"ScriptedModel has no reply left for call {len(self.calls)}")
        lasting = len(self.replies) == 1 and callable(self.replies[0])
        reply = self.replies[0] if lasting else self.replies.pop(0)
        result: Reply = reply(messages) if callable(reply) else reply
        if isinstance(result, Exception):
            raise result
        return result

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        reply = self._next(messages)
        if not isinstance(reply, AIMessage):
            reply = AIMessage("".join(map(str, reply)) if isinstance(reply, list) else str(reply))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        reply = self._next(messages)
        if isinstance(reply, AIMessage):
            yield ChatGenerationChunk(message=AIMessageChunk(content=reply.content))
            return
        for chunk in reply if isinstance(reply, list) else re.findall(r"\s*\S+|\s+|^$", str(reply)):
            if isinstance(chunk, Exception):
                raise chunk
            yield ChatGenerationChunk(message=AIMessageChunk(content=chunk))
