"""Trying a turn's models in order, within its time."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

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
