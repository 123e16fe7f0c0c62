"""Removing the `<think>` blocks that some models write into their text."""

import re
from collections.abc import Iterable

_OPENERS = ("<think>", "<thinking>")
_CLOSERS = ("</think>", "</thinking>")
_TAG = re.compile(r"(</?think(?:ing)?>)")

# Thinking starts a line or follows a sentence. Anywhere else, the text is speaking of the tag.
_PLACE_FOR_THINKING = re.compile(r"(?:\n|[.!?。>]) *$")

END_OF_THINKING = "\x1e"  # a control character, which no model's text keeps


def split_unfinished(text: str, tokens: Iterable[str]) -> tuple[str, str]:
    """Split off an ending that the next chunk could complete into one of `tokens`."""
    for token in tokens:
        start = text.find(token[0], -len(token))
        while start >= 0:
            if token.startswith(ending := text[start:]):
                return (text, "") if ending == token else (text[:start], ending)
            start = text.find(token[0], start + 1)
    return text, ""


class ThinkingFilter:
    """Drops thinking from a stream of text, wherever the stream is cut.

    Some chat templates open the block themselves, so that only its end is seen. That passes as
    `END_OF_THINKING`. Once a model is known to do it, `starts_inside` holds its text until then.
    """

    def __init__(self, starts_inside: bool = False) -> None:
        self._inside = False
        self._unfinished = ""
        self._before, self._mentioned = "\n", False
        self._maybe_thinking: list[str] | None = [] if starts_inside else None

    def feed(self, chunk: str) -> str:
        text, self._unfinished = self._unfinished + chunk, ""
        parts = [text]
        if "<" in text:
            text, self._unfinished = split_unfinished(text, _OPENERS + _CLOSERS)
            parts = _TAG.split(text)
        kept: list[str] = []
        for position, part in enumerate(parts):
            if position % 2 and not self._is_mention(part):
                closes = part in _CLOSERS
                if self._maybe_thinking is not None:
                    kept, self._maybe_thinking = [], None
                elif closes and not self._inside:
                    kept.append(END_OF_THINKING)
                self._inside, self._before = not closes, "\n"
            elif not self._inside:
                kept.append(part)
                self._before = (self._before + part)[-20:]
        if self._maybe_thinking is None:
            return "".join(kept)
        self._maybe_thinking += kept
        return ""

    def _is_mention(self, tag: str) -> bool:
        if tag in _CLOSERS:
            return not self._inside and (self._mentioned or self._before[-1] in "`'\"“")
        mention = not (self._inside or _PLACE_FOR_THINKING.search(self._before))
        self._mentioned |= mention
        return mention

    @property
    def held_in_vain(self) -> bool:
        """Whether the text was held for an end of thinking that has not come."""
        return self._maybe_thinking is not None

    def close(self) -> str:
        return "" if self._inside else "".join(self._maybe_thinking or ()) + self._unfinished


def without_thinking(text: str) -> str:
    thinking = ThinkingFilter()
    return (thinking.feed(text) + thinking.close()).rpartition(END_OF_THINKING)[2]
