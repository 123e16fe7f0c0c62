"""Sources cut into passages, and how well each passage serves the question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arklex_search.core.types import Source
from arklex_search.evidence.passages import passages
from arklex_search.language.boilerplate import clean
from arklex_search.language.question import Question, coverage
from arklex_search.language.terms import terms, terms_of, words
from arklex_search.text.ranking import bm25, scaled
from arklex_search.text.tokens import count_tokens

_PASSAGE_WORDS = 32
_PAGE_SHARE = 0.3
_LEAD_BONUS = 0.5
_RANK_DECAY = 0.02
_ANY_PAGE = 0.02  # with no word in common, provider rank and page order still decide
_CONTENDER = 0.75


@dataclass(eq=False)
class Passage:
    """A passage of the source at `rank`. `gap` is the space that joins it to the one before."""

    rank: int
    position: int
    text: str
    gap: str | None
    cost: int
    words: list[str]
    terms: list[str]
    score: float = 0.0
    shortened: bool = False


def cut(source: Source, rank: int, query: str) -> list[Passage]:
    """The source's passages in page order. A database row is never split."""
    pieces: list[Passage] = []
    for whole in source.passages:
        text = clean(whole, query) if source.kind == "web" else whole
        end = 0
        for part in [text] if source.kind == "database" else passages(text, _PASSAGE_WORDS):
            start = text.find(part, end, end + len(part) + 200)
            gap = text[end:start] if 0 < end <= start and not text[end:start].strip() else None
            end = (start if start >= 0 else end) + len(part)
            cost, said = count_tokens((gap or "\n") + part), words(part)
            pieces.append(Passage(rank, len(pieces), part, gap, cost, said, terms_of(said)))
    return pieces


def score(question: Question, sources: Sequence[Source], pages: list[list[Passage]]) -> list[float]:
    """Scores every piece, the best at 1, and returns how much of the question each page covers."""
    pieces = [piece for page in pages for piece in page]
    wholes = [
        2 * terms(source.title) + [term for piece in page for term in piece.terms]
        for source, page in zip(sources, pages, strict=True)
    ]
    priors = [question.freshness(s) / (1 + _RANK_DECAY * rank) for rank, s in enumerate(sources)]
    # BM25 discounts the topic, since every result shares it; plain coverage does not.
    covered = scaled([coverage(question.weights, set(whole)) for whole in wholes])
    ranks = scaled(bm25(question.weights, wholes))
    of_page = [(a + b * b) / 2 + _ANY_PAGE for a, b in zip(ranks, covered, strict=True)]
    of_piece = scaled(bm25(question.weights, [piece.terms for piece in pieces]))
    scores = []
    for piece, own in zip(pieces, of_piece, strict=True):
        place = _PAGE_SHARE + _LEAD_BONUS / (1 + piece.position)
        scores.append(priors[piece.rank] * ((1 - _PAGE_SHARE) * own + place * of_page[piece.rank]))
    for piece, value in zip(pieces, scaled(scores), strict=True):
        piece.score = value
    return covered


def freshest(question: Question, sources: Sequence[Source], matches: Mapping[int, float]) -> int:
    """Of the sources that match about as well as any, freshness counted, the newest."""
    strength = {i: match * question.freshness(sources[i]) for i, match in matches.items()}
    enough = _CONTENDER * max(strength.values())
    contenders = (i for i in strength if strength[i] >= enough)
    return min(contenders, key=lambda i: (question.age(sources[i]), -strength[i]))
