"""Plain text."""

import re
from itertools import pairwise

from arklex_search.files import read_text
from arklex_search.language.terms import STOP_WORDS
from arklex_search.readers.document import Block, Document, Input

_PROSE = re.compile(r"(?!\w{1,3}[.)] )\w")  # not an item of a list


def read(file: Input) -> Document:
    return Document([Block(unwrapped(read_text(file.path, file.max_bytes)))])


def unwrapped(text: str) -> str:
    """Join the lines of a sentence that was wrapped at the margin, so that it is quoted whole."""
    lines, pieces, in_code = text.replace("\f", "\n").split("\n"), list[str](), False
    for line, following in pairwise([*lines, ""]):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        ending, start = line.rstrip().rpartition(" ")[2], following.lstrip()
        prose = len(line) >= 40 and not in_code and "|" not in line and _PROSE.match(start)
        goes_on = start[:1].islower() or ending in STOP_WORDS or ending.endswith(",")
        goes_on |= start[:1].isdigit() and ending.islower() and not line[:1].isdigit()
        line = line.lstrip() if pieces[-1:] == [" "] else line
        wrapped = prose and goes_on and ending[-1:] not in ".:!?"
        pieces += [line.rstrip(), " " if wrapped else "\n"]
    return "".join(pieces[:-1])
