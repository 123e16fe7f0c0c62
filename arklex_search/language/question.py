"""What a question asks for: the terms that matter, how fresh and how full an answer it needs."""

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import date

from arklex_search.core.types import Source
from arklex_search.language.dates import is_about_now
from arklex_search.language.lexicon import MONTHS
from arklex_search.language.terms import terms

_REQUEST = re.compile(
    r"\b(?:(?:want|wanted|like|love|need|wish) to (?:know|hear|learn|find out|ask|understand)"
    r"|(?:tell|show|give|let) (?:me|us)(?: know)?|do you know|look up|of the following"
    r"|i (?:wonder|was wondering|am curious)|hello|hi|hey|thanks|thank you|okay|ok"
    r"|(?:this|last|next|past) (?:week|weekend|month|year)|latest|newest|recent(?:ly)?"
    r"|current(?:ly)?|(?:right )?now|today|yesterday)\b",
    re.IGNORECASE,
)
# These say what kind of answer is wanted; a page that gives it seldom uses the word.
VAGUE = frozenset(
    terms(
        "news result update information info detail happen explain describe summary overview "
        "compare versus vs difference policy rule thing something anything kind type name called "
        "mean get go come make take need know like well popular famous major new last cost price "
        "long far often old big tall high fast"
    )
)
_BROAD = re.compile(
    r"\b(?:compar\w+|versus|vs|differen\w+|pros|better|how (?:do|does|can|to|should)|steps?"
    r"|explain|instructions|polic(?:y|ies)|rules?|conditions?|requirements?|exceptions?|eligib\w+"
    r"|allowed|(?:can|may|must|should) (?:i|we)|c[oó]mo|comment|pol[ií]tica|diferencias?)\b"
    r"|如何|怎么|区别|比较|政策|方法"
)
_OVERVIEW = re.compile(r"\b(?:news|results?|updates?|happen\w+|summar\w+|overview|me about)\b")
_NUMBER = (
    r"\b(?!(?:19|20)\d\d\b)\d"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|dozen|hundred|\w+illion)\b"
)
_TIME = (
    rf"\b(?:\d{{4}}|\d\d?[:/]\d\d|\d\d? ?[ap]\.?m|(?:{'|'.join(MONTHS)})\b"
    r"|(?:from|at) \d"
    r"|\w*day|hour|week|month|year|tomorrow|tonight|morning|evening|after|before|when|once|until)"
)
# How a question asks for a figure, and what the answer must then hold.
_FIGURES = {
    re.compile(r"\b(?:when|(?:what|which) (?:year|time|day|date))\b"): re.compile(_TIME, re.I),
    re.compile(r"\b(?:costs?|prices?|how much (?:is|are))\b"): re.compile(
        r"[$€£¥₹]|\b(?:dollar|euro|pound|yen|cent|usd|eur|gbp|free|fee|fare|cost|price|charge)",
        re.I,
    ),
    re.compile(r"\bhow old\b"): re.compile(r"\b(?:old|aged?|born|built|founded|turn\w* \d)", re.I),
    re.compile(r"\bhow (?:many|much|long|far|big|tall|high|fast)\b"): re.compile(_NUMBER, re.I),
}
_THESE_DAYS = re.compile(r"\b(?:today|tonight|yesterday|(?:this|last) (?:week|weekend|night))\b")
_NAME = re.compile(r"[A-ZÀ-Þ0-9](?<!\w.)(?:(?<=[\w,] \D)[a-zß-ÿ]|(?<=\d)\d|[A-Z]*+\d\d)\w*")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_VAGUE_WEIGHT = 0.3
_TOPIC_WEIGHT = 0.7
_UNDATED_DAYS = 60
_HALF_FRESH_DAYS = 14

Weights = dict[str, float]


@dataclass(frozen=True)
class Question:
    weights: Weights
    names: set[str]  # the user's terms that no other word can stand in for
    today: date
    about_now: bool
    about_these_days: bool  # so that an old page cannot hold the answer
    broad: bool  # a comparison, how-to or policy
    wants_overview: bool
    figure: re.Pattern[str] | None  # what a sentence holds if it can be the answer

    def may_answer(self, text: str) -> bool:
        """False if a figure was asked for, and `text` has none of that kind."""
        return not self.figure or bool(self.figure.search(text))

    def age(self, source: Source) -> int:
        """In days. An undated page is often a maintained one, so it is neither new nor old."""
        return max((self.today - source.published).days, 0) if source.published else _UNDATED_DAYS

    def freshness(self, source: Source) -> float:
        """A factor from 1 to 3 for a question about now, and from 1 to 2 for any other."""
        fresh = _HALF_FRESH_DAYS / (_HALF_FRESH_DAYS + self.age(source))
        return 1 + (fresh if source.kind == "web" else 0) * (2 if self.about_now else 1)


def read_question(query: str, message: str, today: date) -> Question:
    """Reads the standalone `query` beside the user's own `message`."""
    own, said = _content(message), message.lower()
    wording = f"{query.lower()}\n{said[-500:]}"
    years = [int(year) for year in _YEAR.findall(query)]
    about_now = is_about_now(wording) and max(years, default=today.year) >= today.year - 1
    return Question(
        weights=_weights(_content(query), set(own)) or _weights(own, set()),
        names=set() if message.istitle() else names_in(message),
        today=today,
        about_now=about_now,
        about_these_days=about_now and bool(_THESE_DAYS.search(wording)),
        broad=wants_detail(wording),
        wants_overview=bool(_OVERVIEW.search(said)),
        figure=next((kind for asks, kind in _FIGURES.items() if asks.search(said)), None),
    )


def wants_detail(text: str) -> bool:
    """Whether it asks for a comparison, a how-to or a policy."""
    return bool(_BROAD.search(text.lower()))


def coverage(weights: Weights, found: Container[str]) -> float:
    """The share of the question, by weight, that is among the terms `found`."""
    return sum(w for term, w in weights.items() if term in found) / (sum(weights.values()) or 1)


def names_in(text: str) -> set[str]:
    """The terms of figures, codes and words capitalised in mid-sentence."""
    return set(terms(" ".join(_NAME.findall(text))))


def _content(text: str) -> list[str]:
    return terms(_REQUEST.sub(" ", text))


def _weights(asked: list[str], own: set[str]) -> Weights:
    """Terms brought in from the conversation never outweigh the user's own."""
    weights = {term: _VAGUE_WEIGHT if term in VAGUE else 1.0 for term in asked}
    added = weights.keys() - own
    said = sum(weight for term, weight in weights.items() if term in own)
    if added and said >= 1:
        for term in added:
            weights[term] *= _TOPIC_WEIGHT * min(1.0, said / len(added))
    return weights
