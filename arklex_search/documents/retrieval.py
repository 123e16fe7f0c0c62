"""From a question in a conversation to the sections that answer it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest

from arklex_search.core.types import Message, Source
from arklex_search.documents.index import Index, Part
from arklex_search.language.terms import terms
from arklex_search.text.ranking import bm25
from arklex_search.text.urls import canonical_url

_SOURCES, _PARTS_EACH = 5, 4
_K1, _B = 2.0, 0.85
_KEY_TERMS = 10
# What a term weighs beside the user's own, by where it comes from.
_ADDED_BY_PLANNER = 0.3
_SAID_BY = {"user": 0.2, "assistant": 0.1}
_PER_TURN_BACK = 0.4
_IN_BEST_PARTS = 0.4


def retrieve(index: Index, query: str, message: str, history: Sequence[Message]) -> list[Source]:
    """The best sections for the standalone `query`, which was made from `message`."""
    asked, context = _asked(query, message), _context(index, history)
    weights = context | asked
    ranked = _ranked(index, index.candidates(asked, context), weights)
    for term, weight in _feedback(index, ranked[:4]).items():
        weights[term] = weights.get(term, 0) + weight
    # The best part stays first: feedback would let a cluster of near misses displace it.
    ranked[1:] = _ranked(index, [part for _, part in ranked[1:]], weights)

    sources: dict[str, Source] = {}
    for _, part in ranked:
        key = canonical_url(part.url)
        if key not in sources and len(sources) == _SOURCES:
            break
        source = sources.setdefault(key, Source(url=part.url, title=part.title, kind="document"))
        # The sections of a web page share its address, so the others bring their headings along.
        heading = "" if part.title == source.title else f"{part.title}\n"
        if len(source.passages) < _PARTS_EACH:
            source.passages.append(heading + part.text)
    return list(sources.values())


def coverage(index: Index, query: str) -> float:
    """The largest share of `query` that one section covers, rare terms counting most."""
    rare = {term: index.corpus.idf(term) for term in terms(query)}
    covered = (sum(rare.get(term, 0) for term in set(p.terms)) for p in index.candidates(rare))
    return min(max(covered, default=0) / (sum(rare.values()) or 1), 1)


def _asked(query: str, message: str) -> dict[str, float]:
    """Words that the planner added count for little; a translation or rewrite counts in full."""
    planned, typed = set(terms(query)), set(terms(message))
    replaced = 1 - len(planned & typed) / (len(typed) or 1)
    added = dict.fromkeys(sorted(planned), max(_ADDED_BY_PLANNER, replaced))
    return added | {term: 1 if term in planned else _ADDED_BY_PLANNER for term in sorted(typed)}


def _context(index: Index, history: Sequence[Message]) -> dict[str, float]:
    """The key terms of the last few messages, weighing less the older they are."""
    context = defaultdict[str, float](float)
    for age, message in enumerate(reversed(history[-6:])):
        for term in _key_terms(index, Counter(terms(message.content[:2000])), held_by=1):
            context[term] += _SAID_BY[message.role] * _PER_TURN_BACK ** (age // 2)
    return context


def _feedback(index: Index, best: Sequence[tuple[float, Part]]) -> dict[str, float]:
    """The key terms of the best parts, which lift others that say the same in other words."""
    shares = defaultdict[str, float](float)
    for score, part in best:
        for term in part.terms:
            shares[term] += score**2 / len(part.terms)
    key = _key_terms(index, shares, held_by=2)
    return {term: _IN_BEST_PARTS * worth / max(key.values()) for term, worth in key.items()}


def _key_terms(index: Index, uses: Mapping[str, float], held_by: int) -> dict[str, float]:
    """The terms that are much used here and rare in the index, yet in `held_by` parts or more."""
    worth = {
        t: n * index.corpus.idf(t)
        for t, n in uses.items()
        if index.corpus.document_frequency[t] >= held_by
    }
    return {term: worth[term] for term in nlargest(_KEY_TERMS, worth, key=worth.__getitem__)}


def _ranked(
    index: Index, parts: Sequence[Part], weights: Mapping[str, float]
) -> list[tuple[float, Part]]:
    """BM25 with the statistics of the whole index, which a few candidates would not give."""
    scores = bm25(weights, [part.terms for part in parts], index.corpus, _K1, _B)
    return sorted(zip(scores, parts, strict=True), key=lambda pair: -pair[0])
