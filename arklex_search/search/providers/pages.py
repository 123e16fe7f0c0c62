"""Searching a local JSON Lines file of pages as though it were the web."""

import asyncio
import json
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from arklex_search import files
from arklex_search.config.options import ExistingPath, Options
from arklex_search.core.types import Source
from arklex_search.errors import UsageError
from arklex_search.forking import per_process
from arklex_search.language.dates import is_about_now, parse_date
from arklex_search.language.terms import terms
from arklex_search.search.domains import within
from arklex_search.search.providers.base import Provider, ProviderOptions, Query, register_provider
from arklex_search.text.ranking import bm25
from arklex_search.text.urls import host_of

_MAX_BYTES = 100_000_000
_TITLE_WEIGHT = 2
_HALF_FRESH_DAYS = 14
_TERMS_ON_THE_LOOP = 20_000


class LocalPage(Options):
    """One line of the file."""

    url: str
    title: str = ""
    published: date | None = Field(None, alias="date")
    text: str

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if host_of(url := url.strip()) is None:
            raise ValueError("must be an http:// or https:// address")
        return url

    @field_validator("published", mode="before")
    @classmethod
    def _clear_date(cls, written: Any) -> date | None:
        text = str(written).strip()
        # Read on two different days, so that "3 days ago" does not pass for a date.
        first, second = (parse_date(text, date(year, 1, 1)) for year in (2500, 2600))
        if text and (first is None or first != second):
            raise ValueError(f"{text!r} is not one clear date; write it as YYYY-MM-DD")
        return first

    def source(self) -> Source:
        return Source(
            url=self.url, title=self.title, published=self.published, passages=[self.text]
        )


class PageIndex:
    """The pages of one version of the file."""

    def __init__(self, path: Path) -> None:
        self.version = _version(path)
        lines = enumerate(files.read_text(path, _MAX_BYTES).split("\n"), 1)
        self.pages = [_page(line, f"{path}, line {n}") for n, line in lines if line.strip()]
        if not self.pages:
            raise UsageError(f"{path}: holds no pages")
        self.samples = all(within(host_of(p.url) or "", ("example.org",)) for p in self.pages)
        self.terms = [terms(page.title) * _TITLE_WEIGHT + terms(page.text) for page in self.pages]
        self.size = sum(map(len, self.terms))

    def search(self, query: Query) -> list[Source]:
        wants_fresh, since = is_about_now(query.text), query.since
        # Age counts from the newest page, or no page of an old file would stand out.
        dates = (page.published for page in self.pages if page.published)
        newest, ranked = max((day for day in dates if day <= query.today), default=query.today), []
        for page, score in zip(self.pages, bm25(terms(query.text), self.terms), strict=True):
            if score <= 0 or (since and page.published and page.published < since):
                continue
            if wants_fresh and page.published and page.published <= newest:
                score *= 1 + 1 / (1 + (newest - page.published).days / _HALF_FRESH_DAYS)
            ranked.append((score, page))
        ranked.sort(key=lambda scored: -scored[0])
        allowed = (page.source() for _, page in ranked if query.domains.allow(page.url))
        return list(islice(allowed, query.max_results))


class PagesOptions(ProviderOptions):
    path: ExistingPath
    """A JSON Lines file of `{url, title, date, text}`."""


@register_provider
class Pages(Provider):
    Options = PagesOptions
    on_web = False
    cacheable = False

    def __init__(self, options: ProviderOptions | None = None, /, **settings: Any) -> None:
        super().__init__(options, **settings)
        self._reloading = per_process(asyncio.Lock)
        self._load()

    def _load(self) -> None:
        self._index = PageIndex(self.options.path)
        kind = "sample" if self._index.samples else "local"
        self.notice = f"Searched the {kind} pages in {self.options.path.name}, not the web."

    async def search(self, request: Query) -> list[Source]:
        async with self._reloading():
            if _version(self.options.path) != self._index.version:
                await asyncio.to_thread(self._load)
        if self._index.size < _TERMS_ON_THE_LOOP:
            return self._index.search(request)
        return await asyncio.to_thread(self._index.search, request)

    def page(self, url: str) -> Source | None:
        return next((page.source() for page in self._index.pages if page.url == url), None)


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _page(line: str, place: str) -> LocalPage:
    try:
        data = json.loads(line, object_pairs_hook=files.unique_keys, strict=False)
    except json.JSONDecodeError as error:
        raise UsageError(f"{place}: not valid JSON ({error.msg}); write one page a line") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: {error}") from None
    if not isinstance(data, dict):
        raise UsageError(f"{place}: write one page a line, as {{...}}, with no list around them")
    return files.validate(LocalPage, data, Path(place))
