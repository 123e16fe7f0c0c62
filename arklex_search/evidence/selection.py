"""Chooses the passages that the model is shown."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from arklex_search.core.types import Source
from arklex_search.evidence.scoring import Passage, cut, freshest, score
from arklex_search.isolation import LARGE, isolated
from arklex_search.language.question import names_in, read_question
from arklex_search.text.tokens import clip, count_tokens
from arklex_search.text.urls import canonical_url

if TYPE_CHECKING:
    from arklex_search.core.turn import Turn

# The budget for a fact is a share of what was found, within these bounds.
_FEWEST_TOKENS, _SHARE, _MOST_TOKENS = 520, 0.25, 830
_BROAD_FACTOR = 1.6
_CONTEXT_TOKENS, _LEAD_TOKENS, _DOCUMENT_TOKENS = 450, 160, 1200
_LOWEST_SCORE = 0.2
_ON_TOPIC = 0.5
_NEW_NAME_BONUS = 0.13
_CANDIDATES = 60
_TOP_SOURCES = 5
_TITLE_TOKENS = 50
_LABEL_TOKENS = 16  # a source's number, site and date in the prompt
_SMALLEST_SHARE = 40
_INLINE_CHARS = 30_000


class KeywordRanker:
    """The built-in ranker. Where ranking would hold up other turns, it leaves the loop."""

    async def rank(
        self, query: str, sources: Sequence[Source], max_tokens: int, turn: "Turn"
    ) -> list[Source]:
        select = partial(
            select_evidence,
            query,
            sources,
            message=turn.message,
            today=turn.today,
            max_tokens=max_tokens,
        )
        size = sum(len(passage) for source in sources for passage in source.passages)
        if size > LARGE:
            return await isolated(select, size)
        return select() if size <= _INLINE_CHARS else await asyncio.to_thread(select)


def select_evidence(
    query: str, sources: Sequence[Source], *, message: str, today: date, max_tokens: int
) -> list[Source]:
    """The sources worth showing, numbered from 1, each with only the passages worth showing.

    Titles and passages together never exceed `max_tokens`, and mostly stay well under it.
    """
    question = read_question(query, message, today)
    sources = _distinct(sources, title_tokens=min(_TITLE_TOKENS, max_tokens // 5))
    pages = [cut(source, rank, query) for rank, source in enumerate(sources)]
    covered = score(question, sources, pages)
    ranked = sorted((piece for page in pages for piece in page), key=lambda piece: -piece.score)
    if not ranked:
        return []
    best = {piece.rank: piece for piece in reversed(ranked)}

    # The builder's own sources keep their order and come before the web's, which go by score.
    documents, tables, web = (
        [rank for rank in sorted(best) if sources[rank].kind == kind]
        for kind in ("document", "database", "web")
    )
    web.sort(key=lambda rank: -best[rank].score)
    on_topic = {rank: covered[rank] for rank in web if covered[rank] >= _ON_TOPIC}
    if question.about_now and on_topic:
        web.sort(key=freshest(question, sources, on_topic).__ne__)

    selection = _Selection(sources)
    essential = [best[rank] for rank in documents[:_TOP_SOURCES] + tables[:_TOP_SOURCES] + web[:2]]
    selection.share([*essential, ranked[0]], max_tokens)

    # What makes the best evidence complete may share no word with the question.
    for rank in documents:
        selection.fill(_around(best[rank], pages, _DOCUMENT_TOKENS), max_tokens)
    if web and question.broad:
        selection.fill(_around(best[web[0]], pages, _CONTEXT_TOKENS), max_tokens)
    if web and question.wants_overview:
        selection.fill(_around(pages[web[0]][0], pages, _LEAD_TOKENS), max_tokens)
    selection.fill((p for p in ranked if sources[p.rank].kind == "database"), max_tokens)

    budget = min(max(_SHARE * sum(piece.cost for piece in ranked), _FEWEST_TOKENS), _MOST_TOKENS)
    budget *= _BROAD_FACTOR if question.broad else 1
    candidates = [piece for piece in ranked[:_CANDIDATES] if piece.score >= _LOWEST_SCORE]
    selection.fill_varied(candidates, min(budget, max_tokens))

    shown = [rank for rank in sorted(documents + tables) + web if rank in selection.pieces]
    return [
        sources[rank].model_copy(update={"n": n, "passages": _joined(selection.pieces[rank])})
        for n, rank in enumerate(shown, 1)
    ]


def _distinct(sources: Sequence[Source], title_tokens: int) -> list[Source]:
    """One source for each address, with the text of all its copies."""
    found: dict[object, Source] = {}
    for rank, source in enumerate(sources):
        # The sections of a crawled page share its address.
        key = source.kind, canonical_url(source.url) or rank, source.title * (source.kind != "web")
        first = found.setdefault(key, source.model_copy(update={"title": "", "passages": []}))
        known = set(first.passages)
        first.passages += [text for text in source.passages if text.strip() and text not in known]
        first.title = first.title or clip(source.title, title_tokens)
        first.published = first.published or source.published
    return list(found.values())


def _around(centre: Passage, pages: list[list[Passage]], tokens: int) -> Iterator[Passage]:
    """Its neighbours, nearest first. Conditions tend to follow a rule, so later ones go first."""
    page, at = pages[centre.rank], centre.position
    for piece in sorted(page, key=lambda p: max(p.position - at, 2.5 * (at - p.position))):
        if (tokens := tokens - piece.cost) < 0:
            return
        yield piece


class _Selection:
    """The pieces taken so far, by source, and what they cost."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.pieces: dict[int, list[Passage]] = {}
        self._sources = sources
        self._labels = [count_tokens(source.title) + _LABEL_TOKENS for source in sources]
        self._used = 0
        self._offered: set[Passage] = set()
        self._terms: set[str] = set()
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()

    def share(self, pieces: list[Passage], limit: int) -> None:
        """Takes as many as `limit` has a useful share for, shortening the longest to fit."""
        pieces = list(dict.fromkeys(pieces))[: max(limit // _SMALLEST_SHARE, 1)]
        if sum(map(self._cost, pieces)) <= limit:
            return self.fill(pieces, limit)
        for done, piece in enumerate(sorted(pieces, key=self._cost)):
            excess = self._cost(piece) - (limit - self._used) // (len(pieces) - done)
            if excess > 0:
                piece.text, piece.shortened = clip(piece.text, piece.cost - excess - 1), True
                piece.cost, piece.gap = piece.cost - excess, None
            self.fill([piece], limit)
        return None

    def fill(self, pieces: Iterable[Passage], limit: float) -> None:
        """Takes each piece that fits, unless it is web text that has been taken already."""
        for piece in pieces:
            cost = self._cost(piece)
            if piece.text and piece not in self._offered and self._used + cost <= limit:
                self._offered.add(piece)
                if self._sources[piece.rank].kind != "web" or self._is_new(piece.words):
                    self._used += cost
                    self._terms.update(piece.terms)
                    self.pieces.setdefault(piece.rank, []).append(piece)

    def fill_varied(self, pieces: list[Passage], limit: float) -> None:
        """Fills by score, favouring names and figures not yet shown: answers are made of them."""
        pieces = [p for p in pieces if p not in self._offered and self._used + p.cost <= limit]
        names = {piece: names_in(piece.text) for piece in pieces}

        def worth(piece: Passage) -> float:
            return piece.score * (1 + _NEW_NAME_BONUS * min(len(names[piece] - self._terms), 3))

        while fitting := [piece for piece in names if self._used + self._cost(piece) <= limit]:
            piece = max(fitting, key=worth)
            del names[piece]
            self.fill([piece], limit)

    def _cost(self, piece: Passage) -> int:
        return piece.cost + (0 if piece.rank in self.pieces else self._labels[piece.rank])

    def _is_new(self, said: list[str]) -> bool:
        """One new word is enough: two reports may differ only in the figure or the name."""
        pairs = set(pairwise(said))
        new = not self._words.issuperset(said) or len(pairs - self._pairs) > len(pairs) / 10
        self._words.update(said)
        self._pairs |= pairs
        return new


def _joined(pieces: list[Passage]) -> list[str]:
    """In page order, with neighbours joined as they stood on the page."""
    texts: list[str] = []
    following = None
    for piece in sorted(pieces, key=lambda piece: piece.position):
        if piece.gap is not None and piece.position == following:
            texts[-1] += piece.gap + piece.text
        else:
            texts.append(piece.text)
        following = None if piece.shortened else piece.position + 1
    return texts
