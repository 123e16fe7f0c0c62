"""Text as the checker sees it: pages of lines, and the figures and names in each line."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import chain, pairwise

from arklex_search.core.types import Source
from arklex_search.language.detection import language_of
from arklex_search.language.facts import FIGURES, Token, date_tokens, read, weekday_token
from arklex_search.language.lexicon import HEDGES
from arklex_search.language.sentences import sentences

_DECIMAL_COMMA = frozenset(["es", "fr", "de", "pt", "it", "nl", "ru", "uk", "el"])
_DAYS_AWAY = {"yesterday": -1, "tomorrow": 1}
_YEARS_AWAY = {("last", "year"): -1, ("next", "year"): 1}
_VERBS = frozenset(["is", "was", "has", "had", "will", "won", "beat", "lost", "took", "made"])
_REACH = 8
_FAMILY = 5  # words that begin alike for this many letters are taken for forms of one word


class Line:
    """One sentence, of a source or of the answer."""

    def __init__(self, text: str, language: str | None) -> None:
        self.text = text
        self.tokens = read(text, decimal_comma=language in _DECIMAL_COMMA)
        self.keys = {token.key for token in self.tokens}

    @cached_property
    def content(self) -> list[Token]:
        return [token for token in self.tokens if token.kind not in ("filler", "negation")]

    @cached_property
    def meaning(self) -> set[str]:
        return {token.key for token in self.content}

    @cached_property
    def label(self) -> set[str]:
        """The words of an opening such as "Battery life:", which writers make up."""
        label, colon, _ = self.text[:40].partition(":")
        return {t.key for t in read(label) if t.kind not in FIGURES} if colon else set()

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """Each two words of content that follow one another."""
        return set(pairwise(token.key for token in self.content))

    @cached_property
    def values(self) -> list["Value"]:
        spans: list[list[int]] = []
        for i, token in enumerate(self.tokens):
            continues = spans and spans[-1][1] == i and self.tokens[i - 1].kind not in FIGURES
            if continues and token.kind == "name" and token.joined:
                spans[-1][1] += 1
            elif token.kind in FIGURES or token.kind in ("name", "opener"):
                spans.append([i, i + 1])
        return [Value(self, start, end) for start, end in spans]

    @cached_property
    def denials(self) -> list[set[str]]:
        """For each negation, the two words of content that follow it."""
        found = []
        for i, token in enumerate(self.tokens):
            if token.kind == "negation":
                after = self.tokens[i + 1 : i + _REACH]
                denied = [t.key for t in after if t.kind not in ("filler", "negation")][:2]
                if denied and after[0].word not in ("only", "just", "matter"):
                    found.append(set(denied))
        return found


@dataclass(eq=False)
class Value:
    """A figure or a whole name, `line.tokens[start:end]`."""

    line: Line
    start: int
    end: int

    def __post_init__(self) -> None:
        self.tokens = self.line.tokens[self.start : self.end]
        self.keys = {token.key for token in self.tokens}
        self.kind = self.tokens[0].kind if self.tokens[0].kind in FIGURES else "name"

    @property
    def sides(self) -> tuple[list[Token], list[Token]]:
        """The tokens before it and after it, nearest first."""
        tokens = self.line.tokens
        before = tokens[max(self.start - _REACH, 0) : self.start]
        return before[::-1], tokens[self.end : self.end + _REACH]

    @property
    def next_word(self) -> str:
        return "".join(token.word for token in self.sides[1][:1])

    @property
    def before_verb(self) -> bool:
        return self.next_word in _VERBS or self.next_word.endswith("ed")

    def rounds_to(self, other: "Value") -> bool:
        """Both "about 1,200" for 1,234 and "1.2 million" for 1,234,567 are fair."""
        exact, rounded = self.tokens[0].value, other.tokens[0].value
        if not (self.kind == other.kind == "number" and abs(exact - rounded) < exact / 20):
            return False
        digits = len(other.tokens[0].key.replace(".", "").strip("0"))
        hedged = rounded >= 1e6 or any(token.word in HEDGES for token in other.sides[0][:2])
        return hedged and float(f"{exact:.{digits}g}") == rounded

    @cached_property
    def neighbours(self) -> dict[tuple[int, str], float]:
        """The words on each side (-1, 1), weighted by how near they are."""
        near: dict[tuple[int, str], float] = {}
        for side, tokens in zip((-1, 1), self.sides, strict=True):
            distance, subject = 1, side < 0 and self.kind != "name"
            for i, token in enumerate(tokens):
                if token.word in ("while", "whereas", "but", "and"):
                    distance, subject = distance + 2, False
                elif subject and token.kind == "name":  # whose figure it is
                    near[side, token.key], subject = 1, False
                elif token.kind != "filler":
                    near.setdefault((side, token.key), 1 / distance)
                    distance += 1
                elif i < 3:
                    near.setdefault((side, token.key), 0.5 / (i + 1))
        return near


class ParsedSource:
    """One source. Nothing is read until a check asks for it."""

    def __init__(self, source: Source, today: date) -> None:
        self.source = source
        self._today = today

    def mentions(self, key: str) -> bool:
        """Whether it has this word, or one of the same family."""
        return key in self.keys or key[:_FAMILY] in self._families

    @cached_property
    def language(self) -> str | None:
        return language_of("\n".join(self.source.passages)[:800])

    @cached_property
    def sentences(self) -> list[str]:
        return [text for passage in self.source.passages for text in sentences(passage)]

    @cached_property
    def title(self) -> Line:
        return Line(self.source.title, self.language)

    @cached_property
    def lines(self) -> list[Line]:
        return [*(Line(text, self.language) for text in self.sentences), self.title]

    @cached_property
    def keys(self) -> set[str]:
        """Its words, and those of its host name and its date."""
        host = "".join(self.source.url.split("/")[2:3])
        about = read(f"{host} {self.source.published or ''}")
        return {token.key for token in about}.union(*(line.keys for line in self.lines))

    @cached_property
    def _families(self) -> set[str]:
        return {key[:_FAMILY] for key in self.keys if len(key) >= _FAMILY and key.isalpha()}

    def has_figure(self, stated: Value) -> bool:
        """Whether it gives this figure, in the same unit where both have one."""
        figure = stated.tokens[0]
        if figure.key in ("1", "2") and not figure.unit and figure.key in self.keys:  # "second"
            return True
        agreeing = (
            token
            for line in self.lines
            if figure.key in line.keys
            for token in line.tokens
            if token.key == figure.key and token.kind in FIGURES
        )
        rounded = (v.tokens[0] for line in self.lines for v in line.values if v.rounds_to(stated))
        return (figure.key, figure.unit) in self.dates or any(
            found.unit == figure.unit or not (found.unit and figure.unit)
            for found in chain(agreeing, rounded)
        )

    @cached_property
    def dates(self) -> set[tuple[str, str]]:
        """Keys and units of today, its own date, and what "yesterday" or "on Sunday" meant then."""
        days, found = {self._today}, []
        if (published := self.source.published) and 1 < published.year < 9999:
            offsets = {0, *(away for word, away in _DAYS_AWAY.items() if word in self.keys)}
            for weekday in (day for day in range(7) if weekday_token(day).key in self.keys):
                ahead = (weekday - published.weekday()) % 7
                offsets |= {ahead, ahead - 7} if ahead else {0}
            days |= {published + timedelta(offset) for offset in offsets}
            for pair, away in _YEARS_AWAY.items():
                if any(pair in line.pairs for line in self.lines if "year" in line.keys):
                    found += read(str(published.year + away))
        for day in days:
            found += [*date_tokens(day.year, day.month, day.day), weekday_token(day.weekday())]
        return {(token.key, token.unit) for token in found}
