"""Finds where a sentence uses a source's words to say something else."""

from collections.abc import Callable, Iterator, Sequence

from arklex_search.checking.pages import Line, Value
from arklex_search.language.lexicon import GENERAL, OPPOSITES, key_of

_MOST_VALUES = 60
NOTICEABLE = 0.3
_COMMON_ENDINGS = ("ly", "ing", "ed", "ion", "ment", "ery", "ity", "age", "al", "ce", "ure")
_NEARLY_NEGATIVE = {key_of(word) for word in ("fail", "lack", "only", "rarely", "refuse", "unless")}
_COMPARING = frozenset(["before", "after", "more", "less", "fewer", "over", "under"])


def displacement(
    claim: Line, lines: Sequence[Line], implied: Callable[[Value], float], names: bool
) -> float:
    """How much better some other value of the sources fits a place in the claim than its own.

    `lines` come nearest first. One neighbouring word in common is worth 1. `implied` is the fit
    granted to a value that need not be spelled out, such as the page's date.
    """
    worst = 0.0
    for value in claim.values[:_MOST_VALUES]:
        if value.kind == "name" and not (names and is_name(value, lines)):
            continue
        if _numbered_name(value, lines):
            continue
        own = _own_fit(value, lines, implied(value))
        for line in lines[:4]:
            # A sentence that has little in common with the claim proves little.
            weight = min(1, 0.5 + len(claim.meaning & line.keys) / len(claim.meaning))
            if (_best_fit(value, line) - own) * weight <= max(worst, NOTICEABLE):
                continue
            for rival in line.values[:_MOST_VALUES]:
                if _competes(rival, value) and (rival.kind != "name" or is_name(rival, lines)):
                    fit = _fit(value, rival)
                    lead = (fit - own) * weight * (1 if _same_slot(value, rival) else 0.6)
                    if lead > worst and not _accounted_for(rival, fit, value):
                        worst = lead
    return worst


def _numbered_name(value: Value, lines: Sequence[Line]) -> bool:
    """Whether it is half of a name such as "Formula 1", the only one of its kind in the sources."""
    pair = value.line.tokens[value.end - 2 : value.end]
    if value.kind == "name":
        pair = value.line.tokens[value.end - 1 : value.end + 1]
    if [token.kind for token in pair] != ["name", "number"] or pair[1].unit:
        return False
    numbers = {b for line in lines for a, b in line.pairs if a == pair[0].key and b.isdigit()}
    return numbers <= {pair[1].key}


def _same_slot(one: Value, other: Value) -> bool:
    """Whether the very next word is the same, on either side."""
    sides = zip(one.sides, other.sides, strict=True)
    return any(ours and theirs and ours[0].key == theirs[0].key for ours, theirs in sides)


def _own_fit(value: Value, lines: Sequence[Line], best: float) -> float:
    for line in lines:
        if not value.keys.isdisjoint(line.keys) and _best_fit(value, line) > best:
            best = max(best, 0, *(_fit(value, mention) for mention in _mentions(value, line)))
    return best


def is_name(value: Value, lines: Sequence[Line]) -> bool:
    """A lone capitalised first word is judged by how the sources write it, else by its ending."""
    first = value.tokens[0]
    if first.kind == "name" or len(value.tokens) > 1:
        return True
    using = (line for line in lines if first.key in line.keys)
    kinds = {token.kind for line in using for token in line.tokens if token.key == first.key}
    plural = first.word.endswith("s") and value.next_word not in ("is", "was", "has", "won")
    following = value.sides[1][:1]
    verb = value.before_verb or value.next_word.endswith("s")
    describes = not verb and any(token.kind == "word" for token in following)  # "Mob justice"
    common = plural or describes or first.word.endswith(_COMMON_ENDINGS) or first.key in GENERAL
    return "word" not in kinds and ("name" in kinds or not common)


def _fit(stated: Value, found: Value) -> float:
    """Neighbours in common, at half weight on the other side, plus the share of words in common."""
    near, fit = found.neighbours, _overlap(stated, found.line.keys - found.keys)
    for (side, key), weight in stated.neighbours.items():
        if same_side := near.get((side, key)):
            fit += min(weight, same_side)
        elif other_side := near.get((-side, key)):
            fit += min(weight, other_side) / 2
    return fit


def _best_fit(stated: Value, line: Line) -> float:
    """The most that any value of this line could reach, which saves trying most of them."""
    weights = [weight for (_, key), weight in stated.neighbours.items() if key in line.keys]
    return sum(weights) + _overlap(stated, line.keys)


def _overlap(stated: Value, keys: set[str]) -> float:
    rest = stated.line.meaning - stated.keys
    return len(rest & keys) / max(len(rest), 1)


def _competes(one: Value, other: Value) -> bool:
    units = {value.tokens[0].unit.partition(" ")[0] for value in (one, other)}
    return one.kind == other.kind and not _same(one, other) and len(units - {""}) < 2


def _same(one: Value, other: Value) -> bool:
    return one.keys <= other.keys or other.keys <= one.keys or one.rounds_to(other)


def _mentions(value: Value, line: Line) -> Iterator[Value]:
    yield from (other for other in line.values if _same(other, value))
    for start, token in enumerate(line.tokens):  # the same name, in lower case
        if token.key in value.keys and token.kind == "word":
            yield Value(line, start, start + len(value.tokens))


def _accounted_for(rival: Value, fit: float, value: Value) -> bool:
    """Whether the claim has the rival too, in a place that suits it or in the same list."""
    return any(
        _listed(value) or _fit(other, rival) + 0.25 > fit
        for other in value.line.values[:_MOST_VALUES]
        if other is not value and not other.keys.isdisjoint(rival.keys)
    )


def _listed(value: Value) -> bool:
    """Whether it is one of several in a row, which may come in any order."""
    beside = [[t for t in side[:2] if t.word not in ("and", "or")][:1] for side in value.sides]
    return any(t.kind.replace("opener", "name") == value.kind for side in beside for t in side)


def reverses(claim: Line, lines: Sequence[Line]) -> bool:
    """Whether the claim adds or drops a negation, or has the opposite of the sources' word."""
    most = max(len(claim.meaning & line.keys) for line in lines)
    nearest = [line for line in lines if len(claim.meaning & line.keys) == most]
    unsaid = claim.meaning.difference(*(line.keys for line in lines))
    if any(
        _has_opposite(claim, unsaid, line) for line in lines if "not" not in claim.keys | line.keys
    ):
        return True
    if most < 0.6 * len(claim.meaning):
        return False
    # A negation that came with another part of the claim is not an added one.
    added = [
        denied
        for denied in claim.denials
        if not any(denied in line.denials and len(claim.pairs & line.pairs) > 1 for line in lines)
    ]
    return all(_opposed(claim, added, line) for line in nearest)


def _opposed(claim: Line, denials: list[set[str]], line: Line) -> bool:
    if _has_opposite(claim, claim.keys - line.keys, line):  # "not allowed" is "banned"
        return ("not" in claim.keys) == ("not" in line.keys)
    ours, theirs = set[str]().union(*claim.denials), set[str]().union(*line.denials)
    added = any(denied <= line.keys and denied.isdisjoint(theirs) for denied in denials)
    dropped = any(denied <= claim.keys and denied.isdisjoint(ours) for denied in line.denials)
    added &= (line.keys - claim.keys).isdisjoint(_NEARLY_NEGATIVE)
    dropped &= (claim.keys - line.keys).isdisjoint(_NEARLY_NEGATIVE)
    return added != dropped  # with both, the same negation has moved


def _has_opposite(claim: Line, keys: set[str], line: Line) -> bool:
    """Whether the line has the opposite of one of these words, beside the same neighbour."""
    for i, token in enumerate(claim.tokens):
        if token.key in keys and token.word:
            prefixed = {"un" + token.word, token.word.removeprefix("un")}
            opposites = OPPOSITES.get(token.key, set()).union(map(key_of, prefixed))
            for other in (opposites & line.keys) - claim.keys:
                for j, found in enumerate(line.tokens):
                    if found.key == other and _beside(claim, i) & _beside(line, j):
                        return True
    return False


def _beside(line: Line, at: int) -> set[str]:
    """The nearest word of content on each side; for "more" or "before", only what is compared."""
    sides = Value(line, at, at + 1).sides[line.tokens[at].key in _COMPARING :]
    return {key for side in sides for key in [t.key for t in side if t.kind != "filler"][:1]}
