"""From the wordings of a question to the passages that answer it, by keywords and by meaning."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from arklex_search.core.types import Message, Source
from arklex_search.documents.index import Index
from arklex_search.documents.passages import Passage
from arklex_search.language.keywords import keywords, query_terms
from arklex_search.language.question import VAGUE
from arklex_search.text.ranking import bm25, scaled
from arklex_search.text.tokens import count_tokens

if TYPE_CHECKING:
    from arklex_search.documents.vectors import Similarities

_CANDIDATES = 30  # for each wording, by keywords and again by meaning
_K1, _B = 1.5, 0.7
_BY_MEANING = 0.6
_UNRELATED = 0.2  # a cosine that says nothing
_KEY_TERMS = 10
_SAID_BY = {"user": 0.2, "assistant": 0.1}
_PER_TURN_BACK = 0.4
# Factors: on the page just cited, below a better one of its section, and next to the very best.
_JUST_CITED, _SAME_SECTION, _NEIGHBOUR = 1.1, 0.8, 0.8


class Wording(NamedTuple):
    """One way to put the question, and how much it counts."""

    text: str
    weight: float
    similarities: "Similarities | None" = None
    finds: bool = True
    """False for one that may only reorder what the wordings before it found."""


class Hit(NamedTuple):
    passage: Passage
    score: float
    confidence: float


def retrieve(
    index: Index, wordings: Sequence[Wording], history: Sequence[Message], max_tokens: int
) -> list[Source]:
    """The best passages that fit, as sections in the order of their best one."""
    hits = rank(index, wordings, history)
    if hits:  # a rule's conditions may share no word with the question
        best = hits[0]
        hits += (Hit(each, best.score * _NEIGHBOUR, 0) for each in index.beside(best.passage))
    sections: dict[tuple[str, str], list[Hit]] = {}
    texts = set[str]()
    for hit in sorted(hits, key=lambda hit: -hit.score):
        url, title, _, text, *_ = hit.passage
        cost = count_tokens(text if (url, title) in sections else f"{title} {text}")
        if text not in texts and (cost <= max_tokens or not sections):
            sections.setdefault((url, title), []).append(hit)
            texts.add(text)
            max_tokens -= cost
    return list(map(_source, sections.values()))


def rank(index: Index, wordings: Sequence[Wording], history: Sequence[Message] = ()) -> list[Hit]:
    """Best first. Each wording's scores are scaled to its best, and then added."""
    frequency = index.corpus.document_frequency
    asked = [query_terms(each.text, index.languages[:4], frequency) for each in wordings]
    context = _context(index, history)
    near = [each.similarities for each in wordings if each.similarities]
    also = () if near else context  # it makes the match several times as slow
    nearest = [digest for each in near for digest in each.nearest(_CANDIDATES)]
    passages = index.candidates(asked, also, nearest, _CANDIDATES)
    held = [passage.terms.split() for passage in passages]

    scores, confidence = [0.0] * len(passages), [0.0] * len(passages)
    for wording, terms in zip(wordings, asked, strict=True):
        by_words = scaled(bm25(context | dict.fromkeys(terms, 1.0), held, index.corpus, _K1, _B))
        cosines: Sequence[float | None] = [None] * len(passages)
        if wording.similarities:
            cosines = wording.similarities.of([passage.digest for passage in passages])
        by_meaning = scaled([max((cosine or 0) - _UNRELATED, 0) for cosine in cosines])
        rare = {term: index.corpus.idf(term) for term in set(terms) - VAGUE or terms}
        for i, cosine in enumerate(cosines):
            if not (wording.finds or scores[i]):
                continue
            meaning = by_words[i] if cosine is None else by_meaning[i]
            scores[i] += wording.weight * (_BY_MEANING * meaning + (1 - _BY_MEANING) * by_words[i])
            confidence[i] = max(confidence[i], wording.finds * _confidence(rare, held[i], cosine))

    cited = {_page(source.url) for message in history[-1:] for source in message.sources}
    hits, sections = [], set[tuple[str, str]]()
    for score, passage, sure in sorted(
        zip(scores, passages, confidence, strict=True), key=lambda each: -each[0]
    ):
        score *= _JUST_CITED if _page(passage.url) in cited else 1
        score *= _SAME_SECTION if (passage.url, passage.title) in sections else 1
        sections.add((passage.url, passage.title))
        hits += [Hit(passage, score, sure)] if score else []
    return sorted(hits, key=lambda hit: -hit.score)


def _confidence(rare: Mapping[str, float], held: Sequence[str], cosine: float | None) -> float:
    """The share of the question's words that a passage holds, rare ones counting most.

    Nearness in meaning counts as much. A cosine of a half is already high, hence the divisor.
    """
    covered = sum(rare[term] for term in rare.keys() & held) / (sum(rare.values()) or 1)
    return covered if cosine is None else min(max(covered + cosine, 0) / 1.5, 1)


def _context(index: Index, history: Sequence[Message]) -> dict[str, float]:
    """The last few messages' terms that are rare in the index, weighing less with age."""
    frequency, idf = index.corpus.document_frequency, index.corpus.idf
    context = defaultdict[str, float](float)
    for age, message in enumerate(reversed(history[-6:])):
        uses = Counter(keywords(message.content[:2000], index.languages[0]))
        worth = {term: n * idf(term) for term, n in uses.items() if frequency[term]}
        for term in nlargest(_KEY_TERMS, worth, key=worth.__getitem__):
            context[term] += _SAID_BY[message.role] * _PER_TURN_BACK ** (age // 2)
    return context


def _source(hits: Sequence[Hit]) -> Source:
    """Neighbours are joined in page order, and the run with the best passage comes first."""
    best = hits[0].passage
    in_order = enumerate(sorted((hit.passage.id or 0, hit.passage.text) for hit in hits))
    runs = groupby(in_order, key=lambda item: item[1][0] - item[0])
    texts = ["\n\n".join(text for _, (_, text) in run) for _, run in runs]
    texts.sort(key=lambda text: best.text not in text)
    found = {"kind": "document", "confidence": round(hits[0].confidence, 3), "passages": texts}
    return Source.model_validate(best._asdict() | found)


def _page(url: str) -> str:
    return url.partition("#")[0]
