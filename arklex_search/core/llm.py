"""A turn's models as one: tried in order, within its time, and counted in its usage."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from arklex_search import loop
from arklex_search.core.turn import Turn
from arklex_search.errors import ModelError
from arklex_search.failover import Failover
from arklex_search.models.model import Model

T = TypeVar("T")

_SUSPECT_SECONDS = 8  # how long to wait for a model that has only just failed


async def with_failover(turn: Turn, attempt: Callable[[Model, float], Awaitable[T]]) -> T:
    """The first result of `attempt(model, seconds)`. Every failure becomes a warning."""
    models = turn.models.chain
    failover = Failover(models, turn.seconds_left, {"outage": 2, "rate_limit": 3})
    suspect = [model for model in models if model.breaker.cause]

    async def call(model: Model) -> T:
        seconds = turn.seconds_left * (0.5 if failover.has_spare else 1)
        try:
            return await attempt(
                model, min(seconds, _SUSPECT_SECONDS) if model in suspect else seconds
            )
        except ModelError as error:
            turn.warn(str(error))
            raise

    winner = None
    try:
        winner, result = await failover.run(call)
    finally:
        for warning in [*map(str, failover.errors(winner)), *failover.delays]:
            turn.warn(warning)
    return result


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
