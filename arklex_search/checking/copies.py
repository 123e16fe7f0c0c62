"""Whether a sentence is a near-copy of a source's, or one but for a figure."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from arklex_search.language.detection import language_of
from arklex_search.language.lexicon import LIGHT, LIMITING, NUMBERS
from arklex_search.language.terms import stem, terms_of, words
from arklex_search.language.wording import LINKING

_SIGN = re.compile(r"[$€£¥₹%<>≤≥]|(?<![\w)])[-−](?=\d)")
_LINK = re.compile(r"\[([^][]{0,200})\]\([^()]{0,2000}\)")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]*")
_EMPHASIS = re.compile(r"[*_`]|^[\s>#•+-]*(?:\d{1,3}[.)] )?(?<!-)")
_CELL = re.compile(r"(?:^|; )([^:;]{1,60}): ")
_NEW_CLAUSE = re.compile(
    r"^\W*(?:\d{1,2}[.)]?\s+(?=[A-Z])|\w+, )|; |, (?:and|but) |[a-z]\.(?=[A-Z])"
)
_PAUSE = re.compile(r"[,;:.](?=\s|[A-Z])|\s(?=[(–—-]|(?:and|but|which|so)\s)")
_LONGEST_SUBJECT = 3
_ROUNDING = 0.05
_SKIPPED = 0.3  # of a copy's length, the most that may be left out between its words
_LONGEST = 300  # words; a longer sentence is a copy only word for word


class Wording:
    """A sentence or row as the words that carry its meaning."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.shown = _LINK.sub(r"\1", text)  # an answer may lose a link, and keep its label

    @cached_property
    def said(self) -> list[str]:
        return words(self.shown)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms_of(self.said))

    @cached_property
    def keys(self) -> list[str]:
        return [NUMBERS.get(word) or stem(word) for word in self.said if word not in LIGHT]

    @property
    def has_figure(self) -> bool:
        return any(map(_is_figure, self.keys))

    @cached_property
    def signs(self) -> set[str]:
        return set(_SIGN.findall(self.shown))

    @cached_property
    def limits(self) -> list[str]:
        return [word for word in self.said if word in LIMITING]


def stated(sentence: str) -> Wording:
    return Wording(LINKING.sub("", _EMPHASIS.sub("", sentence)))


def is_copy(claim: Wording, original: Wording, is_row: bool = False) -> bool:
    """The same words in the same order, leaving out nothing that could change their meaning."""
    if claim.said == original.said:
        return bool(claim.said) and claim.signs == original.signs
    if not (1 < len(claim.keys) <= _LONGEST and set(claim.keys).issubset(original.keys)):
        return False
    if is_row and _CELL.match(original.text):
        return claim.signs <= original.signs and _copies_cells(claim.keys, original.text)
    return _copies_words(claim.keys, claim, original)


def changed_figure(claim: Wording, original: Wording) -> str | None:
    """The one figure but for which `claim` would be a copy, unless it is a rounding."""
    known = set(original.keys)
    strays = [at for at, key in enumerate(claim.keys) if key not in known]
    if len(strays) != 1 or not 2 < len(claim.keys) <= _LONGEST:
        return None
    ours = claim.keys[at := strays[0]]
    for theirs in known if _is_figure(ours) else ():
        if _is_figure(theirs) and not _may_be_same(ours, theirs):
            mended = [*claim.keys[:at], theirs, *claim.keys[at + 1 :]]
            # With its unit changed or gone, it may be the same amount.
            if claim.signs == original.signs and _copies_words(mended, claim, original):
                return ours
    return None


def _copies_words(keys: list[str], claim: Wording, original: Wording) -> bool:
    if claim.limits != original.limits or not claim.signs <= original.signs:
        return False
    if keys == original.keys:
        return original.text.endswith("?") == claim.text.endswith("?")
    # What may be left out is known only for English, and a question asserts nothing.
    if original.text.endswith("?") or language_of(original.text) not in ("en", None):
        return False
    names = {stem(word) for word in words(" ".join(_NAME.findall(original.text)))}
    for start in (at for at, key in enumerate(original.keys) if key == keys[0]):
        skipped, end = _skipped(keys, original.keys, start)
        few = skipped is not None and len(skipped) <= _SKIPPED * len(keys)
        if few and not any(key in names or _is_figure(key) for key in skipped or ()):
            return _starts_freely(claim, original, start) and _ends_freely(original, end)
    return False


def _skipped(keys: list[str], original: list[str], at: int) -> tuple[list[str] | None, int]:
    """The words passed over in finding `keys` from `at` on, and where they end."""
    skipped: list[str] = []
    for key in keys:
        try:
            found = original.index(key, at)
        except ValueError:
            return None, at
        skipped, at = skipped + original[at:found], found + 1
    return skipped, at


def _starts_freely(claim: Wording, original: Wording, start: int) -> bool:
    """Not so in "sale [items are final]" or "for members, [it is free]": a clause must start."""
    if claim.said[0] in ("it", "they") and start <= _LONGEST_SUBJECT:
        return not start or "," not in original.text
    return not start or start in _keys_before(_NEW_CLAUSE, original)


def _ends_freely(original: Wording, end: int) -> bool:
    """Not so in "[it costs 5] million" or "[the winner receives] a cup": a clause must end."""
    return end == len(original.keys) or end in _keys_before(_PAUSE, original)


def _keys_before(pattern: re.Pattern[str], original: Wording) -> Iterator[int]:
    return (len(Wording(original.text[: at.end()]).keys) for at in pattern.finditer(original.text))


def _copies_cells(keys: Sequence[str], row: str) -> bool:
    """Whole values in the row's order, each with or without its own column's name."""
    _, *parts = _CELL.split(row)
    left, cells = list(keys), 0
    for column, value in list(pairwise(parts))[::2]:
        named, held = Wording(column).keys, Wording(value).keys
        for form in (named + held, held) if held else ():
            if left[: len(form)] == form:
                left, cells = left[len(form) :], cells + 1
                break
    return not left and cells > 1


def _is_figure(key: str) -> bool:
    return key.replace(".", "", 1).isdecimal()


def _may_be_same(ours: str, theirs: str) -> bool:
    """1,200 may be 1,234 rounded, and 1.000 a German thousand."""
    digits = ours.replace(".", "").strip("0")
    if digits == theirs.replace(".", "").strip("0") and ("." in ours + theirs or ours[0] == "0"):
        return True
    rounded = float(f"{float(theirs):.{len(digits) or 1}g}")
    return rounded == float(ours) and math.isclose(rounded, float(theirs), rel_tol=_ROUNDING)
