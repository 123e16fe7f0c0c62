"""Fitting a long message into a search service's query limit."""

import re

from arklex_search.language.sentences import sentences
from arklex_search.language.terms import terms

_NAME_OR_CODE = re.compile(r"\d|^[A-Z]")
_PUNCTUATION = ".,;:!?()\"'"


def fit_query(text: str, limit: int, max_words: int | None = None) -> str:
    """`text` on one line of at most `limit` characters.

    What is too long keeps its last question whole. The room left goes to names and codes from
    the rest, then to the content words nearest the end.
    """
    words = text.split()
    slots = max_words or limit
    if len(whole := " ".join(words)) <= limit and len(words) <= slots:
        return whole

    parts = sentences(text) or [whole]
    asked = [i for i, part in enumerate(parts) if "?" in part[-3:] or "？" in part[-3:]]
    question = parts.pop(asked[-1] if asked else -1).split()
    room, kept = limit + 1, list[str]()
    for word in reversed(question):
        if len(word) >= room or len(kept) == slots:
            break
        kept.append(word)
        room -= len(word) + 1
    if not kept:  # a script without spaces
        return question[-1][-limit:]

    background = [word.strip(_PUNCTUATION) for part in parts for word in part.split()]
    known = {word.strip(_PUNCTUATION).casefold() for word in kept}
    chosen: dict[int, str] = {}
    nearest_first = reversed(list(enumerate(background)))
    for i, word in sorted(nearest_first, key=lambda each: not _NAME_OR_CODE.search(each[1])):
        fits = len(word) < room and len(kept) + len(chosen) < slots
        if fits and word.casefold() not in known and terms(word):
            known.add(word.casefold())
            chosen[i] = word
            room -= len(word) + 1
    return " ".join([*(chosen[i] for i in sorted(chosen)), *reversed(kept)])
