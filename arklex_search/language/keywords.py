"""The terms of a document index: stems in the documents' language, however a word is spelt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise
from string import ascii_lowercase

import snowballstemmer

from arklex_search.language.detection import LANGUAGE_NAMES
from arklex_search.language.terms import STOP_WORDS, Stems, words

_LINK_TARGET = re.compile(r"(?<=\])\([^\s()]*+\)")
_HYPHENATED = re.compile(r"\b\w{1,20}+(?:[-‐‑]\w{1,20}+){1,3}+")
_CODE = re.compile(r"\b([a-z]{1,8}+)(\d{2,8}+)\b", re.IGNORECASE)
_MOST_CORRECTED = 8


def without_link_targets(text: str) -> str:
    return _LINK_TARGET.sub("", text)


def keywords(text: str, language: str | None) -> list[str]:
    """With `Wi-Fi` also as `wifi`, and `KP450` also as `KP 450`."""
    stems = _stems(language)
    return [stems[word] for word in _spellings(text) if word not in STOP_WORDS]


def query_terms(
    text: str, languages: Sequence[str | None], frequency: Mapping[str, int]
) -> list[str]:
    """Each word as the index has it: in any of its languages, or but for one slip of a finger."""
    stemmers = list(map(_stems, languages))

    def known(word: str) -> list[str]:
        return [term for stems in stemmers if (term := stems[word]) in frequency]

    said = [word for word in dict.fromkeys(_spellings(text)) if word not in STOP_WORDS]
    strange = (word for word in said if word.isalpha() and 3 < len(word) < 25 and not known(word))
    meant = {}
    for word in islice(strange, _MOST_CORRECTED):
        near = {term for other in _one_slip_away(word) for term in known(other)}
        meant[word] = sorted(near, key=lambda term: (-frequency[term], term))[:1]
    found = [t for word in said for t in known(word) or meant.get(word) or [stemmers[0][word]]]
    found += (term for pair in pairwise(words(text)) for term in known("".join(pair)))  # "log in"
    return list(dict.fromkeys(found))


def _spellings(text: str) -> list[str]:
    joined = (re.sub(r"\W", "", word) for word in _HYPHENATED.findall(text))
    return words(" ".join([text, *joined, *map(" ".join, _CODE.findall(text))]))


def _one_slip_away(word: str) -> Iterator[str]:
    """The first letter is seldom wrong. In a short word, another letter makes another word."""
    letters = sorted({*ascii_lowercase, *word})
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        yield from (head + letter + tail for letter in letters)
        yield from (head + letter + tail[1:] for letter in letters if len(word) > 5)


@cache
def _stems(language: str | None) -> Stems:
    name = LANGUAGE_NAMES.get(language or "", "").lower()
    return Stems(name if name in snowballstemmer.algorithms() else "english")
