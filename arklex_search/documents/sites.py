"""Reading a site's pages as documents."""

import asyncio
import mimetypes
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import unescape
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from arklex_search.core.types import Source
from arklex_search.documents.formats import Reading, sections
from arklex_search.documents.options import DocumentSource
from arklex_search.errors import ArklexError, UsageError, require_extra
from arklex_search.isolation import isolated
from arklex_search.search.extract import extract
from arklex_search.search.reader import USER_AGENT, Fetched, FetchError, fetch
from arklex_search.text.plain import one_line
from arklex_search.text.urls import canonical_url, host_of

_SECONDS = 15
_LONGEST_PAUSE = 30
_TRIES_PER_PAGE = 3  # dead links must not keep a crawl going
_MOST_SITEMAPS = 20
_LOCATION = re.compile(r"<loc>\s*+(?:<!\[CDATA\[)?\s*+([^<\]\s]++)")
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
        paths = (urlsplit(url).path, url.removeprefix(start))
        excluded = any(site.excludes(unquote(path)) for path in paths)
        return _site(url) == _site(start) and not excluded and robots.can_fetch(url, USER_AGENT)

    # Sitemaps name the pages that no link leads to.
    result, maps_read = Crawl(), 0
    maps = [url for url in robots.sitemaps if host_of(url) and allow(url)]
    waiting, seen = [start, *maps], set(map(canonical_url, [start, *maps]))
    pause = min(robots.crawl_delay(USER_AGENT) or 0, _LONGEST_PAUSE)
    attempt, follows_links = 0, True
    while waiting and len(result.pages) < num and attempt - maps_read < num * _TRIES_PER_PAGE:
        await asyncio.sleep(pause if attempt else 0)
        url, attempt = waiting.pop(0), attempt + 1
        try:
            page = await get(url, allow=allow)
            reading, links = await isolated(partial(_read, page, max_bytes), len(page.body))
        except ArklexError as error:
            result.notices.append(f"{one_line(url)}: {error}")
            result.complete &= url != start and not _may_pass(error)
            continue
        seen.add(canonical_url(page.url))
        if reading is None:
            if url == start:  # then it alone says what to read
                follows_links, waiting = False, []
                seen = {canonical_url(start)}
            maps_read = min(maps_read + 1, _MOST_SITEMAPS)
        else:
            result.pages[page.url] = reading.sections
            result.notices += [f"{one_line(url)}: {notice}" for notice in reading.notices]
            progress(len(result.pages))
        if reading is None or follows_links:
            await asyncio.to_thread(waiting.extend, _unseen(filter(allow, links), seen))
        waiting.sort(key=lambda link: (not link.startswith(start), "sitemap" not in link))
    if not result.pages and not result.notices:
        result.notices.append(f"{start}: the sitemap names no page of this site")
    return result


def _unseen(links: Iterable[str], seen: set[str]) -> Iterator[str]:
    for link in links:
        if (key := canonical_url(link)) not in seen:
            seen.add(key)
            yield link


def _may_pass(error: ArklexError) -> bool:
    return isinstance(error, FetchError) and (error.kind != "bad_request" or error.status == 429)


def _site(url: str) -> str:
    return urlsplit(url).netloc.lower().removeprefix("www.")


def _read(page: Fetched, max_bytes: int) -> tuple[Reading | None, list[str]]:
    """A page, or None for a sitemap, and those of its links that are worth following."""
    reading, body, links = None, page.body, []
    try:
        if body.startswith(b"\x1f\x8b"):
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, max_bytes)
        if re.search(rb"<(urlset|sitemapindex)\b", body[:2000]):
            found = list(map(unescape, _LOCATION.findall(body.decode(errors="replace"))))
        else:
            link = partial(urljoin, page.url)
            document, found = extract(page.body, page.content_type, page.charset, link)
            # A guessed anchor would lead nowhere.
            cited = sections(document, page.url, canonical_url(page.url), guess_anchors=False)
            reading = Reading(cited, document.notices)
    except ArklexError:
        raise
    except Exception as error:  # the parsers are not ours, and no page may stop the rest
        raise UsageError(f"it could not be parsed ({type(error).__name__})") from error
    for address in found:
        with suppress(ValueError):
            url = urldefrag(address).url
            kind = mimetypes.guess_type(urlsplit(url).path)[0] or "html"
            is_sitemap = reading is None and "xml" in kind
            if url.startswith("http") and (is_sitemap or _READABLE.search(kind)):
                links.append(url)
    return reading, links
