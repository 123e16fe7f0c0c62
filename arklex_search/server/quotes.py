"""What a remote caller may see of the builder's documents and rows: only the cited quotes."""

from collections.abc import Sequence

from arklex_search.core.types import Answer, Claim, Source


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
