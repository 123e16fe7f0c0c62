"""A turn's models as one LangChain model: tried in order, and counted in the turn's usage."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from arklex_search import loop
from arklex_search.core.llm import with_failover


class TurnModel(BaseChatModel):
    """What a builder's node gets as `turn.llm`."""

    turn: Any

    @property
    def _llm_type(self) -> str:
        return "arklex-search"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Any:
        return self.bind(tools=tools, **options)

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **given: Any) -> ChatResult:
        usage = self.turn.log.usage
        options = {key: value for key, value in given.items() if value is not None}
        calling = with_failover(
            self.turn, lambda model, seconds: model.invoke(messages, usage, seconds, **options)
        )
        return ChatResult(generations=[ChatGeneration(message=await loop.arun(calling))])

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        return loop.run(self._agenerate(messages, **options))
