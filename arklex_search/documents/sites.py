"""Reading a site's pages as documents."""

import asyncio
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urldefrag, urljoin, urlsplit

from arklex_search.core.types import Source
from arklex_search.documents.formats import heading_sections, markdown_blocks, page_sections
from arklex_search.documents.html import HtmlDocument
from arklex_search.documents.options import DocumentSource
from arklex_search.errors import ArklexError, UsageError, require_extra
from arklex_search.readers.document import Block
from arklex_search.search.extract import html_text, pdf_pages
from arklex_search.search.reader import USER_AGENT, Fetched, FetchError, fetch
from arklex_search.text.plain import one_line
from arklex_search.text.urls import canonical_url

_SECONDS = 15
_LONGEST_PAUSE = 30
_TRIES_PER_PAGE = 3  # dead links must not keep a crawl going
_READABLE = re.compile(r"html|pdf|php|text/(?:plain|markdown)")


@dataclass
class Crawl:
    """Sections by address. Unless the crawl is `complete`, a page that it lacks may still exist."""

    pages: dict[str, list[Source]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    complete: bool = True


async def crawl(site: DocumentSource, max_bytes: int, progress: Callable[[int], None]) -> Crawl:
    """Up to `num` pages of the site: first those below its address, then the nearest."""
    start, num = str(site.source), site.num
    get = partial(fetch, max_bytes=max_bytes, seconds=_SECONDS, trusted_origin=start)
    try:
        require_extra("documents", "protego", "Reading a site")
        rules = (await get(urljoin(start, "/robots.txt"))).body.decode("utf-8-sig", "replace")
    except ArklexError as error:
        # RFC 9309: a missing file allows everything, one that cannot be reached allows nothing.
        if not isinstance(error, FetchError) or _may_pass(error):
            return Crawl(notices=[f"{start}: {error}"], complete=False)
        rules = ""
    from protego import Protego

    robots = await asyncio.to_thread(Protego.parse, rules)
    if not robots.can_fetch(start, USER_AGENT):
        return Crawl(notices=[f"{start}: the site's robots.txt forbids reading it"])

    def allow(url: str) -> bool:
        return _site(url) == _site(start) and robots.can_fetch(url, USER_AGENT)

    result, waiting, seen = Crawl(), [start], {canonical_url(start)}
    pause = min(robots.crawl_delay(USER_AGENT) or 0, _LONGEST_PAUSE)
    for attempt in range(num * _TRIES_PER_PAGE):
        if not waiting or len(result.pages) == num:
            break
        await asyncio.sleep(pause if attempt else 0)
        url = waiting.pop(0)
        try:
            page = await get(url, allow=allow)
            sections, links = await asyncio.to_thread(_read, page, allow)
        except ArklexError as error:
            result.notices.append(f"{one_line(url)}: {error}")
            result.complete &= url != start and not _may_pass(error)
            continue
        result.pages[page.url] = sections
        seen.add(canonical_url(page.url))
        waiting += [link for key, link in links.items() if key not in seen]
        waiting.sort(key=lambda link: not link.startswith(start))
        seen.update(links)
        progress(len(result.pages))
    return result


def _may_pass(error: ArklexError) -> bool:
    return isinstance(error, FetchError) and (error.kind != "bad_request" or error.status == 429)


def _site(url: str) -> str:
    return urlsplit(url).netloc.lower().removeprefix("www.")


def _read(page: Fetched, allow: Callable[[str], bool]) -> tuple[list[Source], dict[str, str]]:
    """A page's sections, and its links that are worth following, by canonical address."""
    name, links = canonical_url(page.url), dict[str, str]()
    if page.body.startswith(b"%PDF-"):
        return page_sections(pdf_pages(page.body), page.url, name), links
    if not _READABLE.search(page.content_type or "html"):
        raise UsageError("it is not a page, a PDF or text")
    try:
        text = page.body.decode(page.charset or "utf-8-sig", "replace")
        if page.content_type.startswith("text/") and "html" not in page.content_type:
            return heading_sections([Block(text)], page.url, name, name), links
        title, main, _ = html_text(text if page.charset else page.body)
        found = HtmlDocument(text).links
    except ArklexError:
        raise
    except Exception as error:  # the parsers are not ours, and no page may stop the rest
        raise UsageError(f"it could not be parsed ({type(error).__name__})") from error
    for link in found:
        with suppress(ValueError):
            url = urldefrag(urljoin(page.url, link.strip())).url
            kind = mimetypes.guess_type(urlsplit(url).path)[0] or "html"
            if url.startswith("http") and _READABLE.search(kind) and allow(url):
                links.setdefault(canonical_url(url), url)
    sections = heading_sections(markdown_blocks(main), page.url, title, name)
    # The page's own anchors are lost in extraction, and a guessed one would lead nowhere.
    return [section.model_copy(update={"url": page.url}) for section in sections], links
