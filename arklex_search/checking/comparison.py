"""Sets one sentence against some of the sources, and says how well they back it."""

import heapq
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from arklex_search.checking.contradictions import NOTICEABLE, displacement, reverses
from arklex_search.checking.pages import Line, ParsedSource, Value
from arklex_search.core.types import Verdict
from arklex_search.language.facts import Token
from arklex_search.language.lexicon import GENERAL

# Wording runs from 0 to 1. Between these two, a sentence may or may not be a paraphrase.
_LEAST_WORDING, _ENOUGH_WORDING = 0.25, 0.5
_CLEAR_DISPLACEMENT = 0.8
_LONGEST = 300  # tokens; of a longer sentence only the figures are checked
_CONJUNCTIONS = frozenset(["and", "but", "while", "because", "which", "with", "so"])


class Comparison:
    """`asked` is the user's question: it names the topic and backs nothing."""

    def __init__(
        self, claim: Line, language: str | None, pages: Sequence[ParsedSource], asked: Line
    ) -> None:
        self.pages = pages
        self._claim = claim
        self._asked = asked
        self._too_long = len(claim.tokens) > _LONGEST
        self._keys = set[str]().union(*(page.keys for page in pages))
        self._titles = set[str]().union(*(page.title.keys for page in pages))
        self._general = GENERAL | claim.label if claim.label else GENERAL
        self._weights = {key: 0.6 if key in self._general else 1.0 for key in claim.meaning}
        self._found = {key for key in claim.meaning if any(p.mentions(key) for p in pages)}
        figures = {(v.tokens[0].key, v.tokens[0].unit): v for v in claim.values if v.kind != "name"}
        self._missing_figures = [
            value for value in figures.values() if not any(p.has_figure(value) for p in pages)
        ]
        # A rounded figure or an implied date is backed, though it stands in no sentence.
        self._figures = {key for key, _ in figures}.difference(
            *(v.keys for v in self._missing_figures)
        )
        self._found |= self._figures
        lines = (line for page in pages for line in page.lines)
        self._lines = heapq.nlargest(30, lines, key=lambda ln: self._share(claim.meaning & ln.keys))
        self.backing = self._cover()
        self.wording = self._wording()
        # A page too short to show its language is taken for English.
        differs = all((page.language or "en") != language for page in pages)
        self.foreign = bool(language) and differs and self.wording < 0.8

    @cached_property
    def verdict(self) -> Verdict:
        if any(
            not self._is_a_count(value) and not self._is_topic(value)
            for value in self._missing_figures
        ):
            return "unsupported"
        if self.contradicted:
            return "unsupported"
        if self.foreign:
            return "unchecked"
        invented = any(
            name.keys.isdisjoint(self._found) and not self._is_topic(name)
            for name in self._missing_names
            if name.tokens[-1].kind == "name"
        )
        if invented or self.wording < _LEAST_WORDING or self._misses_the_point():
            return "unsupported"
        doubtful = (
            self._too_long or self._missing_figures or self._missing_names or self._adds_a_part()
        )
        if doubtful or self.displaces or self.wording < _ENOUGH_WORDING:
            return "unchecked"
        return "supported"

    @cached_property
    def score(self) -> float:
        """The wording, discounted for each fault and for a sentence too short to show much."""
        score = self.wording * (len(self._weights) + 1) / (len(self._weights) + 6)
        score *= 0.5 ** min(len(self._missing_figures), 2) * 0.7 ** min(len(self._missing_names), 3)
        score *= 0.85 if self._adds_a_part() else 1
        return score * (0.9 if self.contradicted else 1) * (1 - min(self._displacement, 2) / 10)

    @cached_property
    def contradicted(self) -> bool:
        worded = not (self.foreign or self._too_long)
        negated = worded and reverses(self._claim, self._lines)
        return negated or self._displacement > _CLEAR_DISPLACEMENT

    @property
    def displaces(self) -> bool:
        """Whether another value of the sources fits noticeably better than one of the claim's."""
        return self._displacement > NOTICEABLE

    @cached_property
    def _displacement(self) -> float:
        if self._too_long:
            return 0.0
        lines = list(dict.fromkeys([*self._lines[:2], *self.backing, *self._lines]))
        return displacement(self._claim, lines, self._implied, names=not self.foreign)

    def _implied(self, value: Value) -> float:
        figure = value.tokens[0].key, value.tokens[0].unit
        dated = value.kind != "name" and any(figure in page.dates for page in self.pages)
        return 1 if dated or value.keys <= self._titles else 0.6 * self._is_topic(value)

    def _share(self, keys: set[str]) -> float:
        return sum(map(self._weights.__getitem__, keys))

    def _cover(self) -> list[Line]:
        """Up to three sentences that together hold most of the claim."""
        left, chosen = set(self._claim.meaning), []
        for _ in range(3):
            line = max(self._lines, key=lambda line: self._share(left & line.keys))
            if not left.isdisjoint(line.keys):
                chosen.append(line)
                left -= line.keys
        return chosen

    def _wording(self) -> float:
        """How much of the claim stands anywhere, in a few sentences, and in the same order."""
        words, pairs = self._claim.meaning, self._claim.pairs
        whole = self._share(words)
        together = (
            self._share(self._figures.union(*(words & ln.keys for ln in self.backing))) / whole
        )
        near = [line.pairs for line in self._lines if len(words & line.keys) > 1]
        kept = sum(any(pair in known or pair[::-1] in known for known in near) for pair in pairs)
        in_order = kept / len(pairs) if pairs else together
        return 0.3 * self._share(self._found) / whole + 0.45 * together + 0.25 * in_order

    def _misses_the_point(self) -> bool:
        """Whether only the topic is in the sources, and nothing that is said about it."""
        said = {token.key for token in self._claim.content if token.key not in self._general}
        plain = {token.key for token in self._claim.content if token.kind == "word"} & said
        news = said - self._asked.keys - self._titles or plain
        return len(self._weights) <= 5 and bool(news) and news.isdisjoint(self._found)

    def _adds_a_part(self) -> bool:
        """Whether a whole clause, or the last word of a short sentence, is in no source."""
        parts = groupby(self._claim.tokens, key=lambda token: token.word in _CONJUNCTIONS)
        clauses = [{token.key for token in part} & self._claim.meaning for _, part in parts]
        if len(self._weights) <= 5 and not self._figures:
            clauses.append({self._claim.content[-1].key})
        if len(self._weights) <= 3 and self.backing:
            scattered = self._found - self._figures - self._titles - self.backing[0].keys
            if scattered - self._general:
                return True
        return any(clause - self._general and clause.isdisjoint(self._found) for clause in clauses)

    def _is_topic(self, value: Value) -> bool:
        """A label's or the question's name for the subject: "Formula 1" or "F1", not "24 hours"."""
        numbered = {(a, b) for a, b in self._asked.pairs if b.isdigit()}
        if value.kind == "name":
            short_forms = {name[0] + number for name, number in numbered}
            return value.keys <= self._asked.keys | self._claim.label | short_forms
        figure, before = value.tokens[0], value.sides[0][:1]
        named = [token.key for token in before if token.kind in ("name", "opener")]
        return not figure.unit and (*named, figure.key) in numbered

    def _is_a_count(self, value: Value) -> bool:
        """In "there are two ways" the writer may have done the counting."""
        figure = value.tokens[0]
        unit_free = figure.kind == "number" and not figure.unit
        return unit_free and bool(figure.word) and figure.value < 6 and self._displacement < 0.5

    @cached_property
    def _missing_names(self) -> list[Value]:
        return [
            value
            for value in self._claim.values
            if value.kind == "name" and not self.foreign and self._lacks(value)
        ]

    def _lacks(self, name: Value) -> bool:
        first, *rest = name.tokens
        if first.kind == "opener" and not rest:
            return name.before_verb and first.key not in self._found and first.key not in GENERAL
        absent = {token.key for token in name.tokens if token.kind == "name"} - self._keys - GENERAL
        if not absent:
            return False
        if rest:
            run_together = "".join(token.word for token in name.tokens)
            return self._keys.isdisjoint([run_together, _initials(name.tokens)][: len(rest)])
        return not any(_initials(v.tokens) == first.word for ln in self._lines for v in ln.values)


def _initials(tokens: Sequence[Token]) -> str:
    return "".join(token.word[:1] for token in tokens)
