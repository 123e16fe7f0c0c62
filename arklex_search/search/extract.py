"""The readable text of a fetched page. Slow: call this off the loop."""

import logging
import re
import warnings
from collections.abc import Callable, Sequence

import charset_normalizer

from arklex_search.errors import UsageError, require_extra
from arklex_search.readers.document import Block, Document

warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # raised by importing trafilatura
# It logs what it meets in a page, addresses included; problems are reported by us instead.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)


def extract(
    body: bytes, content_type: str, charset: str | None, link: Callable[[str], str] | None = None
) -> tuple[Document, list[str]]:
    """A page's main text, and every address that it links to.

    `link` is for a builder's own page, which keeps its links and all that it marks as content.
    """
    from arklex_search.readers import dom, html, text

    if body.startswith(b"%PDF-"):
        require_extra("documents", "pypdfium2", "Reading PDF")
        from arklex_search.readers.pdf import read_pdf

        return read_pdf(body), []
    if not re.search("^$|html|^text/|json$", content_type):
        raise UsageError("it is not a page, a PDF or text")
    markup = dom.decode(body, charset) or str(charset_normalizer.from_bytes(body).best() or "")
    if content_type and "html" not in content_type:
        return Document([Block(text.unwrapped(markup.replace("\r\n", "\n")))]), []
    page = html.Page(markup, link or (lambda _: ""))
    whole = page.document()
    title = whole.title or next((block.text for block in whole.blocks if block.level == 1), "")
    marked = page.marked_content() if link else []
    main = Document(marked or _main(whole.blocks, markup), title, page.date())
    return main, [page.address(element) for element in page.root.iter("a")]


def _main(blocks: Sequence[Block], markup: str) -> list[Block]:
    """Trafilatura only chooses among our blocks: its own text loses superscripts and spans."""
    require_extra("documents", "trafilatura", "Reading HTML")
    import trafilatura

    whole = markup if "<html" in markup.lower() else f"<html><body>{markup}"
    main = trafilatura.extract(whole, include_comments=False) or ""
    lines, phrases = set(map(_letters, main.split("\n"))), set(_phrases(main))
    kept = []
    for n, block in enumerate(blocks):
        text = re.sub(r"\]\([^()]*\)", "", block.text)
        own = _phrases(text)
        if _letters(text) in lines or 2 * sum(phrase in phrases for phrase in own) > len(own):
            kept.append(n)
    return [blocks[n] for n in kept]


def _letters(text: str) -> str:
    return re.sub(r"[^\w]|[\d_⁰¹²³⁴-⁹₀-₉]", "", text)


def _phrases(text: str) -> list[str]:
    letters = _letters(text)
    return [letters[n : n + 20] for n in range(len(letters) - 19)]
