"""Finds the sources that back a sentence, in code, with no model call."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property

from cachetools import LRUCache

from arklex_search.checking.comparison import Comparison
from arklex_search.checking.pages import Line, ParsedSource
from arklex_search.core.prompts import background
from arklex_search.core.turn import Turn
from arklex_search.core.types import Source, Support
from arklex_search.language.detection import language_of
from arklex_search.language.facts import FIGURES
from arklex_search.language.statements import stated_part

_RANK = {"unsupported": 0, "unchecked": 1, "supported": 2}
_CLEARLY_CLOSER = 0.25  # in wording, from 0 to 1
_QUOTE_CHARS = 400


def check_claim(
    sentence: str,
    sources: Sequence[Source],
    *,
    cited: Sequence[int] = (),
    question: str = "",
    today: date | None = None,
) -> Support:
    """How well the sources back one sentence. Those whose `n` is in `cited` are tried first."""
    return _AnswerChecker(sources, question=question, today=today or date.today()).check(
        sentence, cited
    )


class WordChecker:
    """The built-in checker, which compares words."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[Sequence[Source], _AnswerChecker]] = LRUCache(500)  # type: ignore[assignment]

    async def check(
        self, sentence: str, cited: Sequence[int], sources: Sequence[Source], turn: Turn
    ) -> Support | None:
        if id(sources) not in self._open:
            # An answer may name the topic as the user did earlier, though no source does.
            earlier = [each.content[:300] for each in turn.history[-6:] if each.role == "user"]
            topic = "\n".join([turn.message[-1000:], *earlier])
            own = _AnswerChecker(
                sources, question=topic, today=turn.today, background=background(turn.config)
            )
            self._open[id(sources)] = sources, own
        checker, stated = self._open[id(sources)][1], stated_part(sentence)
        if (stated or cited) and (quoted := checker.quoted(sentence, cited)):
            return quoted
        if not stated:
            return None
        support = checker.check(stated, cited)
        return None if support.verdict != "supported" and checker.is_background(stated) else support


class _AnswerChecker:
    """Checks the sentences of one answer, reading each source at most once."""

    def __init__(
        self, sources: Sequence[Source], *, question: str, today: date, background: str = ""
    ) -> None:
        self._pages = [ParsedSource(source, today) for source in sources]
        self._background = [ParsedSource(Source(url="", passages=[background]), today)] * bool(
            background
        )
        self._question = question[-2000:]

    def check(self, sentence: str, cited: Sequence[int] = ()) -> Support:
        """The best verdict that the cited sources, or else any others, can give."""
        return self._check(sentence, cited, self._pages)

    def quoted(self, sentence: str, cited: Sequence[int]) -> Support | None:
        """Full support if the sentence is a source's own, word for word, and cites no other."""
        wanted = _bare(sentence)
        # The source may run it into its neighbour, as with a quotation that holds a full stop.
        whole = len(sentence) > 60 and sentence[0].isupper() and sentence[-1] in ".!?"
        for page in self._pages:
            if set(cited) <= {page.source.n} and wanted:
                for text in page.sentences:
                    if wanted in text and _bare(text) == wanted:
                        return Support("supported", 1.0, [page.source.n], text[:_QUOTE_CHARS])
                if whole and any(sentence in passage for passage in page.source.passages):
                    return Support("supported", 1.0, [page.source.n], sentence[:_QUOTE_CHARS])
        return None

    def is_background(self, sentence: str) -> bool:
        """Whether the builder's own text backs the sentence."""
        return self._check(sentence, [0], self._background).verdict == "supported"

    @cached_property
    def _asked(self) -> Line:
        return Line(self._question, self._language)

    @cached_property
    def _language(self) -> str | None:
        return language_of(self._question)

    def _check(self, sentence: str, cited: Sequence[int], pages: Sequence[ParsedSource]) -> Support:
        if not pages:
            return Support("unsupported", 0.0)
        # A few words mislead: "Los Angeles won."
        short = sentence.isascii() and sentence.count(" ") < 6
        language = (short and self._language) or language_of(sentence) or self._language
        claim = Line(sentence, language)
        if not claim.meaning:
            return Support("unsupported", 0.0)

        def compare(some: Sequence[ParsedSource]) -> Comparison:
            return Comparison(claim, language, some, self._asked)

        named = [page for page in pages if page.source.n in cited]
        tried = [compare(named)] if named else []
        others = _candidates(claim, pages)
        while not (tried and _settles(tried[-1])) and (some := next(others, None)):
            if all(set(some) != set(other.pages) for other in tried):
                tried.append(compare(some))
        best = _best(tried, named)
        if best.verdict == "unsupported":
            return Support("unsupported", best.score)
        guessed = best.foreign and not (named or best.backing)
        kept = [] if guessed else _contributing(best, compare)
        if best.verdict == "unchecked" and not best.foreign:  # we add no marker on a mere likeness
            kept = [page for page in kept if page in named]
        quote = _quote(claim, best, kept) if best.verdict == "supported" else None
        return Support(best.verdict, best.score, sorted(page.source.n for page in kept), quote)


def _candidates(claim: Line, pages: Sequence[ParsedSource]) -> Iterator[list[ParsedSource]]:
    """The two sources nearest to the claim, each alone; then the fewest that hold it together."""
    left = {token.key: 3 if token.kind in FIGURES else 1 for token in claim.content}

    def holds(keys: set[str]) -> int:
        return sum(left[key] for key in left.keys() & keys)

    def nearness(page: ParsedSource) -> int:
        return holds(page.keys) + max(holds(line.keys) for line in page.lines)

    if len(pages) == 1:
        yield list(pages)
        return
    ranked = sorted(pages, key=nearness, reverse=True)
    yield from ([page] for page in ranked[:2])
    together = ranked[:1]
    while len(together) < 5:
        left = {key: weight for key, weight in left.items() if key not in together[-1].keys}
        if not holds((page := max(ranked, key=lambda page: holds(page.keys))).keys):
            break
        together.append(page)
    yield together
    yield ranked[:2]


def _settles(comparison: Comparison) -> bool:
    return comparison.verdict == "supported" and comparison.wording > 0.7


def _best(tried: list[Comparison], named: list[ParsedSource]) -> Comparison:
    """The model's own choice stands unless another is plainly better."""
    if len(tried) == 1:
        return tried[0]
    closest = max(tried, key=lambda other: other.wording)

    def merit(other: Comparison) -> tuple[int, float]:
        rank = _RANK[other.verdict]
        if (
            other.verdict == "unchecked"
            and other.displaces
            and any(each.contradicted for each in tried)
        ):
            return -1, other.score  # pooling two sources must not blur what each one contradicts
        # Looking away from the passage that says otherwise, or at one we can't read, is no support.
        unreadable = other.foreign and not (other.backing or closest.foreign)
        remote = other.wording < closest.wording - _CLEARLY_CLOSER
        evades = closest.verdict == "unsupported" and (unreadable or remote)
        if other.pages == named and (not evades or other.foreign or other.verdict == "supported"):
            return rank, other.score + 0.15
        return -1 if evades else rank, other.score - 0.1 * (len(other.pages) - 1)

    return max(tried, key=merit)


def _contributing(
    best: Comparison, compare: Callable[[list[ParsedSource]], Comparison]
) -> list[ParsedSource]:
    """Without the sources that neither back the claim alone nor are needed for a part of it."""
    kept = list(best.pages)
    for page in reversed(best.pages):
        if len(kept) > 1 and not best.foreign and compare([page]).verdict != "supported":
            rest = compare([other for other in kept if other is not page])
            if _RANK[rest.verdict] >= _RANK[best.verdict] and rest.wording > best.wording - 0.15:
                kept.remove(page)
    return kept


def _quote(claim: Line, comparison: Comparison, pages: Sequence[ParsedSource]) -> str | None:
    """The sentence that backs the claim best, with the other backing sentences if they are near."""
    lines = [line for page in pages for line in page.lines if line is not page.title]
    if not lines:
        return None
    best = max(lines, key=lambda line: len(claim.meaning & line.keys)).text
    passage = next(text for page in pages for text in page.source.passages if best in text)
    texts = [best, *(line.text for line in comparison.backing if line.text in passage)]
    start = min(map(passage.index, texts))
    end = max(passage.index(text) + len(text) for text in texts)
    if end - start <= _QUOTE_CHARS:
        return passage[start:end]
    starts = range(0, max(len(best) - _QUOTE_CHARS, 0) + 100, 100)
    windows = (best[at : at + _QUOTE_CHARS] for at in starts)
    return max(windows, key=lambda text: len(claim.meaning & Line(text, None).keys)).strip()


def _bare(sentence: str) -> str:
    return re.sub(r"^(?:[-*+•>#]+|\d{1,3}[.)]) +", "", sentence).rstrip(" .。|")
