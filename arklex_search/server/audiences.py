"""What a remote caller may see of a turn.

Nobody sees more of the builder's documents and rows than the cited quotes. A visitor also sees
nothing of routes, timings, spending or vendors.
"""

from collections.abc import Sequence

from arklex_search.core.turn import Setup, Turn
from arklex_search.core.types import Answer, Claim, Failure, Pending, Source

# Listed one by one, so that a new field of `Answer` is the builder's until it is added here.
_SHOWN = ("id", "text", "status", "claims", "handoff")


def quoted_sources(sources: Sequence[Source], claims: Sequence[Claim] = ()) -> list[Source]:
    return [
        source
        if source.kind == "web"
        else source.model_copy(update={"passages": _quotes(source, claims)})
        for source in sources
    ]


def quoted_answer(answer: Answer) -> Answer:
    return answer.model_copy(update={"sources": quoted_sources(answer.sources, answer.claims)})


def _quotes(source: Source, claims: Sequence[Claim]) -> list[str]:
    # A turn of the first release has only `quote`, which may be another source's.
    quotes = (
        q for c in claims if source.n in c.sources for q in c.quotes or filter(None, [c.quote])
    )
    own = (quote for quote in quotes if any(quote in text for text in source.passages))
    return list(dict.fromkeys(own))


def visitors_answer(answer: Answer, setup: Setup) -> Answer:
    shown = Answer(**{name: getattr(answer, name) for name in _SHOWN})
    shown.sources = visitors_sources(answer.sources)
    if setup.config.grounding == "quiet":
        shown.claims = [each.model_copy(update={"verdict": "unchecked"}) for each in answer.claims]
    if answer.pending:
        shown.pending = Pending(kind=answer.pending.kind, question=answer.pending.question)
    if answer.error:
        turn = Turn(setup, language=setup.rules.language_of(answer.text))
        said = turn.phrase("model_failed" if answer.status == "model_failed" else "search_failed")
        shown.error = Failure(kind="outage", service="", message=said)
    return shown


def visitors_sources(sources: Sequence[Source]) -> list[Source]:
    """These addresses would name a worker or a tool."""
    return [
        source.model_copy(update={"url": ""})
        if source.url.startswith(("worker:", "tool:"))
        else source
        for source in sources
    ]
