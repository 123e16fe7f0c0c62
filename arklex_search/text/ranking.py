"""The lexical ranking behind web evidence, documents, local pages and citation checks."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Corpus(NamedTuple):
    """The statistics of all documents, of which only a few may be scored."""

    size: int
    document_frequency: Counter[str]
    length: int

    def idf(self, term: str) -> float:
        having = self.document_frequency[term]
        return math.log(1 + (max(self.size - having, 0) + 0.5) / (having + 0.5))


def bm25(
    query: Mapping[str, float] | Sequence[str],
    documents: Sequence[Sequence[str]],
    corpus: Corpus | None = None,
    k1: float = 1.2,
    b: float = 0.75,
) -> list[float]:
    """Each document's score for the query's terms, which a mapping gives weights."""
    weights = query if isinstance(query, Mapping) else dict.fromkeys(query, 1.0)
    found = (list(filter(weights.__contains__, document)) for document in documents)
    # Most passages match a word or none, for which a Counter is slow to build.
    matches = [Counter(hits) if hits[1:] else dict.fromkeys(hits, 1) for hits in found]
    matched = Counter(term for match in matches for term in match)
    corpus = corpus or Corpus(len(documents), matched, sum(map(len, documents)))
    worth = {term: weights[term] * corpus.idf(term) for term in matched}
    mean_length = corpus.length / (corpus.size or 1) or 1
    scores = []
    for document, match in zip(documents, matches, strict=True):
        damping = k1 * (1 - b + b * len(document) / mean_length)
        scores.append(sum((worth[t] * n * (k1 + 1) / (n + damping) for t, n in match.items()), 0.0))
    return scores


def scaled(scores: list[float]) -> list[float]:
    """With the best at 1."""
    best = max(scores, default=0.0) or 1.0
    return [value / best for value in scores]
