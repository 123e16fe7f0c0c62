"""Where sentences begin and end."""

import re

from arklex_search.language.lexicon import MONTHS

_CLOSERS = "\"'”’»)」』）*_"
# Footnote marks after the full stop belong to the sentence before them.
_END = re.compile(
    rf"[\n\r.!?…।؟。！？](?:(?<=[\n\r])|(?<=[。！？])[。！？{_CLOSERS}]*+(?:\[\d{{1,3}}\])*+"
    rf"|[{_CLOSERS}]{{0,4}}+(?:\[\d{{1,3}}\])*+(?=\s))"
)
_LAST_WORD = re.compile(r"[\w.]*")
_NEXT_WORD = re.compile(r"[^\S\n]*+[\"'“‘(]?(\w{0,12})")
_TITLES = frozenset(
    """
    mr mrs ms dr prof sr sra st mt ft gen gov sen rep rev lt col sgt capt cmdr adm pres hon vs v
    e.g i.e cf approx ca z.b bzw
    """.split()  # noqa: SIM905
)
# These can also end a sentence, so the word after them decides.
_ABBREVIATIONS = frozenset(
    "inc ltd co corp bros jr dept ave blvd etc al calif fla sept".split()  # noqa: SIM905
).union(name for name in MONTHS if len(name) == 3 and name not in ("may", "mai"))
_BEFORE_NUMBERS = frozenset(["no", "nos", "nr", "fig", "vol", "pp", "art", "sec", "ch", "est"])
_SHORTENED = _TITLES | _ABBREVIATIONS | _BEFORE_NUMBERS
_OPENERS = frozenset(
    """
    A After An And As At But For He Her His However I If In It Its On Our She That The Their There
    These They This Those We What When You Your
    """.split()  # noqa: SIM905
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Start and end of each sentence, without the space around it. A line break ends one."""
    spans = []
    start = 0
    for end in [*(m.end() for m in _END.finditer(text) if _ends_sentence(text, m)), len(text)]:
        piece = text[start:end].lstrip()
        if piece:
            spans.append((end - len(piece), end - len(piece) + len(piece.rstrip())))
        start = end
    return spans


def sentences(text: str) -> list[str]:
    """The sentences of a text, as written."""
    return [text[start:end] for start, end in sentence_spans(text)]


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    if stop[0][0] in "\n\r。！？":
        return True
    plain = text[max(stop.start() - 16, 0) : stop.start()].rpartition(" ")[2].lower()
    if stop[0] == "." and len(plain) > 1 and plain.isalpha() and plain not in _SHORTENED:
        return True  # nearly every full stop, settled cheaply
    after = _NEXT_WORD.match(text, stop.end())
    following = after[1] if after else ""
    if stop[0] != ".":
        return not following.islower()  # '"Why?" she asked.'
    behind = text[max(stop.start() - 16, 0) : stop.start()][::-1]
    before = _LAST_WORD.match(behind)
    word = before[0][::-1] if before else ""
    lower = word.lower()
    if word.isdigit():  # the number of a list item opens its sentence
        return len(word) > 2 or behind[len(word) :].lstrip(" \t")[:1] not in ("", "\n")
    if lower in _TITLES:
        return (word.isupper() and following in _OPENERS) or word == "ms"
    if lower in _BEFORE_NUMBERS:
        return not following[:1].isdigit()
    initials = word[-2:-1] in ("", ".") and word[-1:].isalpha()
    if initials or lower in _ABBREVIATIONS:
        return following in _OPENERS
    return not (word.endswith(".") and following.islower())  # an ellipsis
