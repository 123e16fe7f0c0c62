"""Keeping outside text from acting on a terminal or breaking an encoder."""

import re

JOINT = " [...] "  # how search services join distant parts of a page
# Controls other than tab and newline, direction overrides, and non-characters.
_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def plain_words(text: str) -> str:
    """One line in which nothing is markup, a marker or a link."""
    return re.sub(
        r"(?<=\w)(?:\.(?=[^\W\d])|:(?=/))", r"\g<0> ", one_line(re.sub(r"[][<>`*&\\]", " ", text))
    )
