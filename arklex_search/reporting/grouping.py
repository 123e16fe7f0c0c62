"""Like questions, grouped and counted."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel, Field

from arklex_search.language.terms import terms
from arklex_search.language.topic import FILLER

_ALIKE = 0.55  # the cosine of two questions' terms, rare ones counting most
_KEY_TERMS, _CANDIDATES = 3, 8  # so that the time grows in step with the number of questions
_WORDINGS, _COMMENTS = 20, 5


class Asked(NamedTuple):
    """`query` is the message as it was looked up, which for a follow-up says more."""

    message: str
    query: str
    conversation: str
    number: int
    comment: str = ""


class Group(BaseModel):
    id: str
    count: int
    questions: dict[str, int]
    """The commonest wordings, with their counts."""
    comments: list[str]
    examples: list[Asked] = Field(exclude=True)


def grouped(kind: str, asked: Sequence[Asked], most: int) -> list[Group]:
    """The largest groups. Each forms around its commonest question, and takes its id from it."""
    key_of = cache(lambda query: frozenset(terms(query)) - FILLER or frozenset([query.casefold()]))
    same = defaultdict[frozenset[str], list[Asked]](list)
    for each in asked:
        same[key_of(each.query)].append(each)
    frequency = Counter(term for key in same for term in key)
    weight = {term: math.log(2 + len(same) / n) ** 2 for term, n in frequency.items()}

    groups: dict[frozenset[str], list[Asked]] = {}
    sizes, holding = dict[frozenset[str], float](), defaultdict[str, list[frozenset[str]]](list)
    for key in sorted(same, key=lambda key: (-len(same[key]), len(key))):
        size = sum(map(weight.__getitem__, key))
        shared = [term for term in sorted(key) if frequency[term] > 1]
        shared.sort(key=frequency.__getitem__)
        best, leader = _ALIKE, key
        for other in dict.fromkeys(chain(*(holding[term] for term in shared[:_KEY_TERMS]))):
            cosine = sum(map(weight.__getitem__, key & other)) / math.sqrt(size * sizes[other])
            if cosine > best:
                best, leader = cosine, other
        if leader is key:
            sizes[key] = size
            for term in shared:
                if len(holding[term]) < _CANDIDATES:
                    holding[term].append(key)
        groups.setdefault(leader, []).extend(same[key])
    largest = sorted(groups, key=lambda key: -len(groups[key]))[:most]
    return [_group(f"{kind} {sorted(key)}", groups[key]) for key in largest]


def _group(name: str, members: list[Asked]) -> Group:
    wordings = dict(Counter(each.message for each in members).most_common(_WORDINGS))
    latest = {each.message: each for each in members}
    return Group(
        id=sha256(name.encode(errors="replace")).hexdigest()[:6],
        count=len(members),
        questions=wordings,
        comments=[each.comment for each in members if each.comment][-_COMMENTS:],
        examples=[latest[message] for message in wordings],
    )
