"""Noticing that a model's reply is a refusal, before any of it is sent."""

import re

from arklex_search.core.prompts import NO_ANSWER
from arklex_search.language.detection import language_of
from arklex_search.text.thinking import split_unfinished

_SIGNALS = (
    *("no_answer", "no\\_answer", "answer: no_answer"),
    *(f"no answer{end}" for end in (".", ":", "\n", " -", " —")),
)
_LATE_SIGNAL = re.compile(f"{NO_ANSWER}(?:: ?)?")
_DECORATION = '*_`"[(<>#- '
# Models often refuse in their own words instead. Only replies that open like this are held.
_OPENINGS = (
    *("i ", "i'm ", "sorry", "unfortunately", "there is no ", "there's no ", "none of the "),
    *(f"the {word}" for word in ("source", "provided", "given", "text", "context", "information")),
    *("the search results", "the passage", "based on the ", "according to the provided "),
    *("the document", "these sources", "there isn't ", "there is not "),
)
# How reasoning opens when a chat template has already written the `<think>` tag.
_THINKING = ("okay, ", "alright, ", "hmm", "let me ", "let's see", "we need to ", "the user ")
_MATERIAL = r"(?:sources?|texts?|context|results|passages?|information|documents?|articles?)"
_SHOWN = r"(?:provided|given|available|retrieved|shown|above|here|that|you|i|have|found|\w+ly)"
_REFUSAL = re.compile(
    rf"\b{_MATERIAL}(?: {_SHOWN}){{0,3}} (?:do|does|did)(?: not|n't) (?:\w+ly )?(?:say|state"
    r"|mention|contain|provide|include|specify|give|answer|hold|have(?! to)|cover|address)"
    rf"|(?:\bnot|n't) (?:\w+ly )?\w+ (?:in|by) the (?:{_SHOWN} )?sources\b"
    r"|\bi(?: am|'m| was)? (?:(?:do|could|can|did) ?not|don't|couldn't|can't|didn't|unable to"
    r"|not able to) (?:find|answer|determine|know|tell|provide|see|have)"
    rf"|\bno (?:\w+ )?(?:information|mention)\b(?! (?:is|was|will) (?!{_SHOWN}))"
    r"|(?:\bnot|n't) enough information"
    rf"|^none of the (?:\w+ )?{_MATERIAL}"
)
_PARTIAL_ANSWER = re.compile(r"\[\d|(?<!sorry),? (?:but|however|though|although)\b(?! (?:i|the s))")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_SEVERAL_PARTS = re.compile(r"\band\b|\?.", re.IGNORECASE | re.DOTALL)
_ABOUT_SOURCES = re.compile(r"\b(?:sources|provided|search results)\b")
_HELD = _SIGNALS + _OPENINGS + _THINKING
_LONGEST_OPENING = 300


class RefusalGate:
    """Holds a reply's opening while it could be a refusal or thinking. The rest passes."""

    def __init__(self, question: str = "") -> None:
        self.refused = False
        self._several_parts = bool(_SEVERAL_PARTS.search(question))
        self._signalled = False
        self._start = ""
        self._held = ""
        self._open = False

    @property
    def explanation(self) -> str:
        """What a refusing model wrote after its signal, if that can be shown and is not English."""
        said = self._held.partition("ANSWER")[2].strip(" \n:.*-–—")
        plain = len(said) < 200 and not set(said) & set("0123456789[<:/\n")
        return said if plain and language_of(said) != "en" else ""

    @property
    def refused_late(self) -> bool:
        """Whether a reply that was let through went on to say that the sources hold no answer."""
        start = _plain(self._start)
        return self._signalled or bool(_ABOUT_SOURCES.search(start) and _REFUSAL.search(start))

    def feed(self, chunk: str, last: bool = False) -> str:
        self._held += chunk
        self._start += chunk[: _LONGEST_OPENING - len(self._start)]
        if self.refused or not (self._open or self._decide(last)):
            return ""
        text, self._held = self._held, ""
        if "N" in text:  # a late signal is not for the reader
            if not last:
                text, self._held = split_unfinished(text, [f"{NO_ANSWER}: "])
            text, signals = _LATE_SIGNAL.subn("", text)
            self._signalled |= bool(signals)
        return text

    def close(self) -> str:
        return self.feed("", last=True)

    def _decide(self, last: bool) -> bool:
        self._held = self._held.lstrip()
        opening = _plain(self._held[:_LONGEST_OPENING])
        if opening.startswith(_THINKING) and not last:
            return False
        last |= len(self._held) >= _LONGEST_OPENING
        if (opening + "\n" * last).startswith(_SIGNALS):
            self.refused = True
        elif opening.startswith(_OPENINGS):
            sentence, *more = _SENTENCE_END.split(opening, maxsplit=1)
            if not (more or last):
                return False
            self.refused = bool(_REFUSAL.search(sentence) and not _PARTIAL_ANSWER.search(sentence))
            if self.refused and self._several_parts:  # another part may yet be answered
                self.refused = False
                if not re.search(r"\[\d", opening):
                    self.refused = last
                    return False
        elif not last and any(start.startswith(opening) for start in _HELD):
            return False
        self._open = not self.refused
        return self._open


def _plain(text: str) -> str:
    return text.lstrip(_DECORATION).lower().replace("’", "'")
