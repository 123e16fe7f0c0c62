"""What a customer may see of a turn: nothing of routes, timings, spending or vendors."""

from collections.abc import Sequence

from arklex_search.core.turn import Setup, Turn
from arklex_search.core.types import Answer, Failure, Pending, Source

# Listed one by one, so that a new field of `Answer` is the builder's until it is added here.
_SHOWN = ("id", "text", "status", "claims", "handoff")


def customers_answer(answer: Answer, setup: Setup) -> Answer:
    shown = Answer(**{name: getattr(answer, name) for name in _SHOWN})
    shown.sources = customers_sources(answer.sources)
    if answer.pending:
        shown.pending = Pending(kind=answer.pending.kind, question=answer.pending.question)
    if answer.error:
        turn = Turn(setup, language=setup.rules.language_of(answer.text))
        said = turn.phrase("model_failed" if answer.status == "model_failed" else "search_failed")
        shown.error = Failure(kind="outage", service="", message=said)
    return shown


def customers_sources(sources: Sequence[Source]) -> list[Source]:
    """These addresses would name a worker or a tool."""
    return [
        source.model_copy(update={"url": ""})
        if source.url.startswith(("worker:", "tool:"))
        else source
        for source in sources
    ]
