"""A document's sections as the passages that are indexed."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from arklex_search.documents.folders import File
from arklex_search.documents.formats import Reading, read_file
from arklex_search.evidence.passages import passages
from arklex_search.language.detection import language_of
from arklex_search.language.keywords import keywords, without_link_targets
from arklex_search.text.tokens import count_tokens

_WORDS = 130
_MOST_TOKENS = 230  # about what a small embedding model reads


class Passage(NamedTuple):
    """`digest` stands for the title and text, and so names their vector. `id` is in page order."""

    url: str
    title: str
    published: str | None
    text: str
    terms: str
    digest: int
    id: int | None = None
    document: str = ""


class Document(NamedTuple):
    """A file or a page. It is read again once its `stamp` no longer holds."""

    stamp: str
    language: str | None = None
    passages: Sequence[Passage] = ()
    notices: Sequence[str] = ()


def read_and_cut(file: File, max_bytes: int, usual_language: str | None) -> Document:
    return cut(read_file(file.path, file.url, max_bytes), file.stamp, usual_language)


def cut(reading: Reading, stamp: str, usual_language: str | None) -> Document:
    sections, notices = reading
    sample = " ".join(text[:1000] for section in sections[:20] for text in section.passages)
    language, found = language_of(sample) or usual_language, []
    for section in sections:
        published = section.published.isoformat() if section.published else None
        for text in _packed("\n\n".join(section.passages)):
            whole = searchable(section.title, text)
            terms = " ".join(keywords(whole, language))
            digest = int.from_bytes(blake2b(whole.encode(), digest_size=7).digest())
            found.append(Passage(section.url, section.title, published, text, terms, digest))
    return Document(stamp, language, found, notices)


def searchable(title: str, text: str) -> str:
    """What keywords and vectors are made from."""
    return f"{title}\n{without_link_targets(text)}"


def _packed(text: str) -> Iterator[str]:
    """A paragraph and the short list after it are one passage."""
    if count_tokens(text) <= _MOST_TOKENS:
        yield text
        return
    held, used = list[str](), 0
    for piece in passages(text, _WORDS, _MOST_TOKENS):
        cost = count_tokens(without_link_targets(piece))
        if held and used + cost > _MOST_TOKENS:
            yield "\n\n".join(held)
            held, used = [], 0
        held.append(piece)
        used += cost
    yield "\n\n".join(held)
