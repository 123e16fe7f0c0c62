"""Turns of phrase that quoting and markers depend on."""

import re

# A sentence that qualifies the one before it.
GOES_ON = re.compile(
    r"\b(?:however|except\w*|unless|exclud\w+|otherwise|provided that|not appl\w+|only if)\b"
    r"|^(?:but|if|this|these|that)\b",
    re.IGNORECASE,
)
# Here a marker is a noun, and the sentence would break without it.
NAMES_A_SOURCE = re.compile(
    r"\b(?:(sources?)|according to|whereas|while|per|see|(?:stated|noted|mentioned) in)$", re.I
)
SOURCE_WORD = r"(?:sources?|doc(?:ument)?s?|refs?|fuentes?|quellen?|来源)[:：]? ?"
# How a writer ties a sentence to the last, or to the sources. It adds nothing to what is said.
LINKING = re.compile(
    r"^(?:additionally|in addition|moreover|furthermore|however|finally|first|next|meanwhile"
    r"|overall|for (?:example|instance)|step \d+|(?:according to|based on) the [a-z ]{0,20}"
    r"(?:sources?|passages?|documents?|information))[,:.] ",
    re.IGNORECASE,
)
