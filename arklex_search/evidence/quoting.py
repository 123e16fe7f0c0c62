"""A source as the pieces that can be quoted alone, and quotes as a cited answer."""

import re
from dataclasses import dataclass

from arklex_search.core.types import Source
from arklex_search.evidence.passages import passages
from arklex_search.language.boilerplate import without_footnotes
from arklex_search.language.sentences import sentence_spans
from arklex_search.language.terms import terms

# A heading, or a question as in a list of FAQs: it says what the next sentence is about.
_HEADING = re.compile(r"(?:\s*+(?:#++ .*?(?:\D\. |\n|$)|[^\n|?？.。]*+[?？][*_]*+(?=\s|$)))*+\s*+")


@dataclass(eq=False)
class Quote:
    """A sentence, or a whole list, table or code block."""

    text: str
    passage: int
    terms: list[str]  # with those of the heading just above it


class QuotedSource:
    """A source's quotes, in page order."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.title = set(terms(source.title))
        self.quotes: list[Quote] = []
        for index, passage in enumerate(source.passages):
            heading = ""
            for text in passages(without_footnotes(passage), size=1):
                body = _HEADING.sub("", text, count=1)
                if body:
                    self.quotes.append(Quote(body, index, terms(f"{heading} {text}")))
                heading = "" if body else text
        self.terms = self.title.union(*(quote.terms for quote in self.quotes))


def cited(quotes: list[str], n: int) -> str:
    """Sentences run on as a paragraph; lines, lists, tables and code keep their layout."""
    paragraphs: list[str] = []
    runs_on = False
    for quote in dict.fromkeys(quotes):
        is_sentence = "\n" not in quote and quote.rstrip("\"'”’)*")[-1:] in ".!。！"
        if "```" in quote:
            quote += f"\n\n[{n}]"
        elif quote.endswith("|"):  # the citation check marks a table's other rows
            quote = f"{quote[:-1].rstrip()} [{n}] |"
        else:
            for _, end in reversed(sentence_spans(quote)):
                quote = f"{quote[:end]} [{n}]{quote[end:]}"
        paragraphs.append(f"{paragraphs.pop()} {quote}" if runs_on and is_sentence else quote)
        runs_on = is_sentence
    return "\n\n".join(paragraphs)
