"""Takes out of a web page what is not its content."""

import re

from arklex_search.language.sentences import sentence_spans
from arklex_search.text.plain import JOINT

_CODE = r"(?P<code>```(?s:.*?)(?:```|\Z)|`[^`\n]*+`)"
_LINK = r"(?P<image>!)?\[(?P<label>[^\[\]]{0,300}+)\]\((?:[^()\n]|\([^()\n]*+\)){0,2000}+\)"
_MARKUP = re.compile(rf"{_CODE}|{_LINK}")
_NOTE = r"(?:\[(?:\^?[1-9]\d{0,2}(?:[,–-] ?\d{1,3})*+|citation needed|edit)\]|【\d{1,3}】)++"
# A bracket in `argv[1]`, `x = [1, 2]` or `row[2].name` is code, even outside a code block.
_FOOTNOTE = re.compile(
    rf"{_CODE}|(?P<index>(?:[=(] ?|[._][a-z]\w{{0,30}}+|\b[a-z]){_NOTE}|{_NOTE}(?= ?=|\.[a-z]))"
    rf"| ?{_NOTE}"
)
_BOILERPLATE = (
    "use cookies",
    "uses cookies",
    "accept cookies",
    "all cookies",
    "cookie settings",
    "all rights reserved",
    "our newsletter",
    "subscribe now",
    "skip to content",
    "skip to main",
    "enable javascript",
    "share this article",
    "share on facebook",
    "follow us on",
)
_ITS_SUBJECTS = re.compile("cookie|rights|newsletter|subscri|javascript|facebook", re.IGNORECASE)
_LONGEST_NOTICE = 160


def clean(text: str, query: str) -> str:
    """The page without link targets, images, footnote marks and the notices that sites add."""
    if "](" in text:
        for _ in range(2):  # a link's label is often an image
            text = _MARKUP.sub(lambda m: m["code"] or ("" if m["image"] else m["label"]), text)
    text = without_footnotes(text)
    if not _has_notice(text) or _ITS_SUBJECTS.search(query):
        return text
    kept, position = [], 0
    for start, end in sentence_spans(text):
        if end - start < _LONGEST_NOTICE and _has_notice(text[start:end]):
            kept.append(text[position:start])
            position = end
    return JOINT.join([*kept, text[position:]])


def without_footnotes(text: str) -> str:
    """A source's own `[3]` would read as a citation of our third source."""
    if "【" not in text and not re.search(r"\[[\^\dce]", text):
        return text
    return _FOOTNOTE.sub(lambda m: m["code"] or m["index"] or "", text)


def _has_notice(text: str) -> bool:
    return any(map(text.lower().__contains__, _BOILERPLATE))
