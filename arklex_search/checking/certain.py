"""The built-in checker. It says only what code can be certain of, and leaves the rest open."""

import asyncio
import re
from collections.abc import Sequence
from datetime import date
from functools import partial

from arklex_search.checking.copies import Wording, changed_figure, is_copy, stated
from arklex_search.checking.lines import Placed, lines_of, quote_of
from arklex_search.core.prompts import background
from arklex_search.core.turn import Turn
from arklex_search.core.types import Source, Support

_INLINE_CHARS = 30_000  # reading more than this would hold up other turns
_FIGURE = re.compile(r"(?<![\w\[/#-])\d")  # not the digits of a name or an address
_BULLET = re.compile(r"(?:(?:[-*+•]|\d{1,3}[.)])\s+)?")
_FOOTNOTES = re.compile(r"\.?(?:\[\w{1,3}\])*")
_ALIKE = 0.5  # of a sentence's terms


class CopyChecker:
    async def check(
        self, sentence: str, cited: Sequence[int], sources: Sequence[Source], turn: Turn
    ) -> Support | None:
        work = partial(check_claim, sentence, sources, cited=cited)
        size = sum(len(passage) for source in sources for passage in source.passages)
        support = work() if size <= _INLINE_CHARS else await asyncio.to_thread(work)
        if support.verdict == "supported":
            return support
        own = [Source(url="", passages=[background(turn.config)])]  # which need no source
        return None if check_claim(sentence, own).verdict == "supported" else support


def check_claim(
    sentence: str,
    sources: Sequence[Source],
    *,
    cited: Sequence[int] = (),
    question: str = "",
    today: date | None = None,
) -> Support:
    """Confirm a near-copy of one sentence or row, and reject one with another figure in it.

    Anything else is `unchecked`, whatever the `question` and the day.
    """
    named = [source for source in sources if source.n in cited]
    claim = stated(sentence)
    if copies := _copies(sentence, claim, named):
        return Support("supported", 1, list(copies), list(copies.values()))
    asked, lines = claim.terms, lines_of(sources)

    def likeness(placed: Placed) -> float:
        return len(asked & placed.line.terms) / (len(asked) or 1)

    if copies := _copies(sentence, claim, [each for each in sources if each.n not in cited]):
        # A marker moves only from a source that plainly does not say it.
        if any(likeness(placed) > _ALIKE for placed in lines if placed.source.n in cited):
            return Support("unchecked", 0.9, [source.n for source in named])
        n, quote = next(iter(copies.items()))
        return Support("supported", 1, [n], [quote])
    for placed in lines if claim.has_figure else ():
        figure = changed_figure(claim, placed.line)
        if figure and not any(figure in other.line.keys for other in lines):
            return Support("unsupported")
    nearest = max(lines, key=likeness, default=None)
    score = likeness(nearest) if nearest else 0
    # Without a marker it may be a courtesy, so it gets one only if it looks like a fact.
    factual = _FIGURE.search(claim.text) or (score >= _ALIKE and len(asked) > 2)
    pointers = named or ([nearest.source] if nearest and factual else [])
    return Support("unchecked", 0.9 * score, [source.n for source in pointers])


def _copies(sentence: str, claim: Wording, sources: Sequence[Source]) -> dict[int, str]:
    """The quote of each source that has the original."""
    found, claimed = {}, Wording(sentence).shown
    for source in sources:
        lines = [placed.line for placed in lines_of([source])]
        same = (line for line in lines if _is_verbatim(claimed, line.shown))
        near = (line for line in lines if is_copy(claim, line, source.kind == "database"))
        if line := next(same, None) or next(near, None):
            found[source.n] = quote_of(sentence, [line], source)
    return found


def _is_verbatim(sentence: str, line: str) -> bool:
    before, found, after = line.partition(sentence.removesuffix(".") or sentence)
    return bool(found and _BULLET.fullmatch(before) and _FOOTNOTES.fullmatch(after))
