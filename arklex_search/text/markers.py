"""The `[n]` and `[n?]` markers of an answer, as we write them."""

import re

MARKER = r"\[(\d{1,3})\??\]"
_WITH_SPACE = re.compile(f" ?{MARKER}")


def without_markers(text: str) -> str:
    return _WITH_SPACE.sub("", text)
