"""Answers with no model: the best sentences of the evidence, quoted and cited."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from arklex_search.core.types import Message, Source
from arklex_search.evidence.quoting import QuotedSource, cited
from arklex_search.evidence.scoring import freshest
from arklex_search.language.boilerplate import without_footnotes
from arklex_search.language.question import Question, Weights, coverage, names_in, read_question
from arklex_search.language.terms import terms
from arklex_search.language.wording import GOES_ON
from arklex_search.text.ranking import bm25
from arklex_search.text.tokens import count_tokens

# How much of the question a source must match in one place. An older page must match more,
# as it may well be about an earlier event of the same kind.
_NEEDED_OF_DOCUMENT, _NEEDED_OF_PAGE, _NEEDED_OF_OLD_PAGE = 0.43, 0.5, 0.72
_RECENT_DAYS, _SAME_EVENT_DAYS = 14, 3
# What is left of a match that lacks a name, all but the subject, or the figure asked for.
_LACKING = 0.5
_LEAD_QUOTES, _MOST_ROWS = 4, 5
_SEQUEL_TOKENS, _SHORT_SECTION_TOKENS, _FULL_ANSWER_TOKENS = 120, 250, 700
_LIKELY, _CLOSE = 0.75, 0.55  # a retriever's confidence
_CODE = re.compile(r"\b(?:[a-z]{1,4}-?\d[\w-]*|\d{5,})", re.IGNORECASE)


class Excerpt(NamedTuple):
    """Sentences, each followed by its `[n]`. Rows have no title, since no page is quoted."""

    text: str
    title: str = ""
    likely: bool = True
    """Whether it is likely to answer, and not merely the closest there is."""


def excerpts(
    query: str,
    evidence: Sequence[Source],
    *,
    message: str,
    today: date,
    history: Sequence[Message] = (),
) -> list[Excerpt]:
    question = read_question(query, message, today)
    found = [Excerpt(_rows(question, message, s)) for s in evidence if s.kind == "database"]
    pages = [QuotedSource(source) for source in evidence if source.kind != "database"]
    pages = [page for page in pages if page.quotes]
    if pages and pages[0].source.confidence is not None:
        found += _best_passages(question, pages)
    else:
        follows_up = history and query != message
        just_cited = {source.url for source in history[-1].sources} if follows_up else set()
        for page in _answering(question, pages, just_cited):
            found.append(_excerpt(page, _choose(question, page)))
    return [excerpt for excerpt in found if excerpt.text]


def _excerpt(page: QuotedSource, chosen: set[int], likely: bool = True) -> Excerpt:
    text = cited([page.quotes[i].text for i in sorted(chosen)], page.source.n)
    return Excerpt(text, page.source.title or page.source.url, likely)


def _best_passages(question: Question, pages: list[QuotedSource]) -> Iterator[Excerpt]:
    """Where a retriever says how sure it is, its first passage, and its second if as likely."""
    for place, page in enumerate(pages[:2]):
        confidence = page.source.confidence or 0
        if confidence >= (_LIKELY if place else _CLOSE):
            first = {i for i, quote in enumerate(page.quotes) if quote.passage == 0}
            has_figure = any(question.may_answer(page.quotes[i].text) for i in first)
            yield _excerpt(page, first, confidence >= _LIKELY and has_figure)


def _rows(question: Question, message: str, source: Source) -> str:
    """The builder's query chose these rows, so they answer even with no word in common."""
    asked, held = (
        {code.lower().replace("-", "") for code in _CODE.findall(text)}
        for text in (message, "\n".join(source.passages))
    )
    if asked and held and not asked & held:  # another order is no answer about order A-17
        return ""
    rows = [set(terms(row)) for row in source.passages]
    matches = [coverage(question.weights, row) for row in rows]
    best = max(matches, default=0.0)
    shown = [row for row, match in zip(source.passages, matches, strict=True) if match == best]
    lines = [f"{without_footnotes(row)} [{source.n}]" for row in shown[:_MOST_ROWS]]
    return "\n".join(lines + ["…"] * (len(shown) > _MOST_ROWS))


def _answering(
    question: Question, pages: list[QuotedSource], just_cited: set[str]
) -> Iterator[QuotedSource]:
    """The page that answers best and, for a comparison, those that cover what it leaves out."""
    weights = question.weights
    names = (question.names or _unmarked_names(weights, pages)) & weights.keys()
    elsewhere = set().union(*(page.terms for page in pages if question.broad))
    good = {}
    for i, page in enumerate(pages):
        match = _match(question, page) * (_LACKING if names - page.terms - elsewhere else 1)
        if _is_enough(match, question, page.source):
            good[i] = match
    good = {i: match for i, match in good.items() if pages[i].source.kind == "document"} or good
    good = {i: match for i, match in good.items() if pages[i].source.url in just_cited} or good
    if not good:
        return
    if question.about_now:
        leader = pages[freshest(question, [page.source for page in pages], good)]
    else:
        leader, *rivals = (pages[i] for i in good if good[i] == max(good.values()))
        if _is_one_of_many(question, leader, rivals):
            return
    yield leader
    missing = (names & elsewhere) - leader.terms
    for page in pages:
        if missing & page.terms:
            missing -= page.terms
            yield page


def _is_one_of_many(question: Question, leader: QuotedSource, rivals: list[QuotedSource]) -> bool:
    """Whether reports of other days fit as well and name others, so that any choice is a guess."""

    def named(page: QuotedSource) -> set[str]:
        best = max(page.quotes, key=lambda quote: coverage(question.weights, quote.terms))
        return names_in(best.text) - question.weights.keys()

    age, ours = question.age(leader.source), named(leader)
    if not (ours and leader.source.published) or age <= _RECENT_DAYS:
        return False
    others = sum(
        abs(question.age(page.source) - age) > _SAME_EVENT_DAYS
        and ours.isdisjoint(named(page) or ours)
        for page in rivals
        if page.source.published
    )
    return 2 * others > len(rivals)


def _unmarked_names(weights: Weights, pages: list[QuotedSource]) -> set[str]:
    """Typed without capitals, "dutch" in "dutch grand prix" opens what pages write as a name."""
    written = names_in("\n".join(quote.text for page in pages for quote in page.quotes))
    triples = zip(weights, list(weights)[1:], list(weights)[2:], strict=False)
    return {first for first, *rest in triples if weights[first] == 1 and written.issuperset(rest)}


def _match(question: Question, page: QuotedSource) -> float:
    """The share of the question found in one place: the title and a sentence or two."""
    # "Charles Leclerc" is most of "What is Charles Leclerc's salary?", but not the point of it.
    point = {term for term, weight in question.weights.items() if weight == 1} - question.names
    best = 0.0
    for quote, following in pairwise([*page.quotes, page.quotes[-1]]):
        found = page.title.union(quote.terms)
        nearby = found.union(following.terms)
        match = (coverage(question.weights, found) + coverage(question.weights, nearby)) / 2
        if point and not point & nearby and not question.wants_overview:
            match *= _LACKING
        if not question.may_answer(f"{quote.text} {following.text}"):
            match *= _LACKING
        best = max(best, match)
    return best


def _is_enough(match: float, question: Question, source: Source) -> bool:
    if source.kind == "document":
        return match >= _NEEDED_OF_DOCUMENT
    if not source.published or question.age(source) <= _RECENT_DAYS:
        return match > _NEEDED_OF_PAGE  # half may be one word of two
    return match >= _NEEDED_OF_OLD_PAGE and not question.about_these_days


def _choose(question: Question, page: QuotedSource) -> set[int]:
    """Which of the page's quotes make the answer."""
    quotes = page.quotes
    costs = [count_tokens(quote.text) for quote in quotes]
    section = _FULL_ANSWER_TOKENS if question.broad else _SHORT_SECTION_TOKENS
    if page.source.kind == "document" and sum(costs) <= section:
        return set(range(len(quotes)))

    # Names in the title and the conversation's topic found the page; the rest finds the place.
    subject = page.title & question.names
    inner = {term: (w / 2 if term in subject else w) ** 2 for term, w in question.weights.items()}
    scores = [
        (score + 0.3) * (1 if question.may_answer(quotes[i].text) else _LACKING**3)
        for i, score in enumerate(bm25(inner, [quote.terms for quote in quotes]))
    ]
    best, *others = sorted(range(len(quotes)), key=lambda i: -scores[i])
    chosen = {best, *(i for i in others[:1] if scores[i] >= 0.7 * scores[best])}
    if question.wants_overview:
        chosen.update(range(min(_LEAD_QUOTES, len(quotes))))

    room = _FULL_ANSWER_TOKENS if question.broad else _SEQUEL_TOKENS
    around = [i for i, quote in enumerate(quotes) if quote.passage == quotes[best].passage]
    for i in sorted(set(around) - chosen, key=lambda i: (i < best, abs(i - best))):
        belongs = question.broad or (i - 1 in chosen and GOES_ON.search(quotes[i].text))
        if belongs and (room := room - costs[i]) >= 0:
            chosen.add(i)
    return chosen
