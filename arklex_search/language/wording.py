"""Turns of phrase that quoting and markers depend on."""

import re

from arklex_search.language.terms import terms

# Questions use the first word of each group where reports use the others.
SAID_AS = {
    term: group[0]
    for group in map(
        terms,
        [
            "win beat defeat victory champion award prize",
            "die death dead killed",
            "born birth",
            "start begin launch open",
            "buy purchase acquire",
            "cost price fee fare charge",
            "live lifespan",
        ],
    )
    for term in group[1:]
}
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
