"""Keeping an index in step with a builder's files, folders and sites."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence

from arklex_search.config.bot import Limits
from arklex_search.documents.folders import File, list_files
from arklex_search.documents.formats import read_file
from arklex_search.documents.index import Document, Index, is_damage
from arklex_search.documents.options import DocumentSource
from arklex_search.documents.sites import crawl
from arklex_search.errors import UsageError

Progress = Callable[[str, int, int], None]

_SITE_SECONDS = 24 * 3600
_BATCH_SECONDS = 0.25  # between batches, work is saved and can be interrupted


class Indexer:
    def __init__(self, docs: Sequence[DocumentSource], limits: Limits) -> None:
        self._docs, self._limits = docs, limits
        self.index = Index(ascii([docs, limits.document_bytes]))

    async def update(self, progress: Progress) -> list[str]:
        """Index what changed and drop what is gone. Returns a notice for all that is unreadable."""
        try:
            return await self._update(progress)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
        return await self._update(progress)

    async def _update(self, progress: Progress) -> list[str]:
        stamps = await asyncio.to_thread(self.index.open)
        notices: list[str] = []
        labels = await self._update_files(stamps, notices, progress)
        for site in self._docs:
            if isinstance(site.source, str):
                notices += await self._update_site(site, stamps, progress)
        for name in await asyncio.to_thread(self.index.survey):
            label = labels.get(name) or name.partition(" ")[2]
            hint = "; a scanned PDF needs OCR first" if label.lower().endswith(".pdf") else ""
            notices.append(f"{label}: has no text{hint}")
        return notices

    async def _update_files(
        self, stamps: dict[str, str], notices: list[str], progress: Progress
    ) -> dict[str, str]:
        """Returns the address that each file is cited by."""
        files = await asyncio.to_thread(list_files, self._docs, notices)
        gone = [name for name in stamps if name not in files and not name.startswith("http")]
        if gone:
            await asyncio.to_thread(self.index.write, [], gone)
        changed = [(name, file) for name, file in files.items() if stamps.get(name) != file.stamp]
        waiting, done = iter(changed), 0
        while done < len(changed):
            progress("Indexing documents", done, len(changed))
            done += await asyncio.to_thread(self._index_batch, waiting, notices)
        if changed:
            progress("Indexing documents", done, done)
        return {name: file.url for name, file in files.items()}

    def _index_batch(self, waiting: Iterator[tuple[str, File]], notices: list[str]) -> int:
        read, unreadable, end = [], [], time.monotonic() + _BATCH_SECONDS
        for name, file in waiting:
            try:
                sections = read_file(file.path, file.url, self._limits.document_bytes).sections
                read.append(Document(name, file.stamp, sections))
            except UsageError as error:  # left out of the index, so it is tried again next time
                notices.append(f"{file.url}: {error}")
                unreadable.append(name)
            if time.monotonic() > end:
                break
        self.index.write(read, drop=unreadable)
        return len(read) + len(unreadable)

    async def _update_site(
        self, site: DocumentSource, stamps: dict[str, str], progress: Progress
    ) -> list[str]:
        start, num = site.source, site.num
        kept = {name: float(stamps[name]) for name in stamps if name.startswith(f"{start} ")}
        if 0 <= time.time() - max(kept.values(), default=0) < _SITE_SECONDS:
            return []
        label = f"Reading {start}"
        progress(label, 0, num)
        found = await crawl(site, self._limits.page_bytes, lambda n: progress(label, n, num))
        progress(label, num, num)
        now = str(time.time())
        pages = [Document(f"{start} {url}", now, page) for url, page in found.pages.items()]
        await asyncio.to_thread(self.index.write, pages, kept if found.complete else ())
        keeping = (
            "; its earlier pages are kept" if kept and not pages and not found.complete else ""
        )
        return [notice + keeping for notice in found.notices]
