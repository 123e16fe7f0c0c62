"""Keeping an index in step with a builder's files, folders and sites."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from datetime import date
from functools import partial

from arklex_search.config.bot import Limits
from arklex_search.core.worker import Progress
from arklex_search.documents.folders import File, list_files
from arklex_search.documents.formats import Reading
from arklex_search.documents.index import Index, is_damage
from arklex_search.documents.options import DocumentSource
from arklex_search.documents.passages import Document, cut, read_and_cut
from arklex_search.documents.sites import crawl
from arklex_search.errors import ServiceError, UsageError
from arklex_search.failover import cancel
from arklex_search.isolation import isolated

_SITE_SECONDS = 24 * 3600
_FILE_SECONDS = 100
_BATCH_SECONDS = 0.25  # between batches, work is saved and can be interrupted
_READERS = 2


class Indexer:
    def __init__(self, docs: Sequence[DocumentSource], index: Index, limits: Limits) -> None:
        self._docs, self._index, self._limits = docs, index, limits
        self._language: str | None = None  # for a document that is too short to tell
        self._notices: list[str] = []

    async def update(self, progress: Progress, listed: asyncio.Event) -> list[str]:
        """Index what changed and drop what is gone. Returns a notice for all that is left out.

        Once `listed` is set, the index finds nothing outdated.
        """
        try:
            return await self._update(progress, listed)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
        return await self._update(progress, listed)

    async def _update(self, progress: Progress, listed: asyncio.Event) -> list[str]:
        index, self._notices = self._index, []
        stamps = await asyncio.to_thread(index.open)
        files = await asyncio.to_thread(list_files, self._docs, self._notices)
        gone = [name for name in stamps if name not in files and not name.startswith("http")]
        changed = {
            name: file
            for name, file in files.items()
            if stamps.get(name) not in (file.stamp, _given_up(file))
        }
        index.outdated = {*gone, *changed}
        listed.set()
        if gone:
            await asyncio.to_thread(index.write, dict.fromkeys(gone))
        if changed:
            await self._update_files(changed, progress)
        for site in self._docs:
            if isinstance(site.source, str):
                await self._update_site(site, stamps, progress)
        for name, notices in (await asyncio.to_thread(index.survey)).items():
            label = files[name].url if name in files else name.partition(" ")[2]
            self._notices += (f"{label}: {notice}" for notice in notices)
        return self._notices

    async def _update_files(self, changed: dict[str, File], progress: Progress) -> None:
        waiting, unsaved, saved = iter(changed.items()), dict[str, Document | None](), 0

        async def reader() -> None:
            for name, file in waiting:
                unsaved[name] = await self._read(file)

        readers = [asyncio.create_task(reader()) for _ in range(_READERS)]
        try:
            while saved < len(changed):
                progress("Indexing documents", saved, len(changed))
                for ended in (await asyncio.wait(readers, timeout=_BATCH_SECONDS))[0]:
                    ended.result()
                if batch := {name: unsaved.pop(name) for name in list(unsaved)}:
                    await asyncio.to_thread(self._index.write, batch)
                    saved += len(batch)
            progress("Indexing documents", saved, saved)
        finally:
            await cancel(readers)

    async def _read(self, file: File) -> Document | None:
        work = partial(read_and_cut, file, self._limits.document_bytes, self._language)
        try:
            async with asyncio.timeout(_FILE_SECONDS):
                document = await isolated(work, size=int(file.stamp.split()[0]))
        except UsageError as error:  # left out of the index, so it is tried again next time
            self._notices.append(f"{file.url}: {error}")
            return None
        except (ServiceError, TimeoutError) as error:
            lacking = "time" if isinstance(error, TimeoutError) else "memory"
            notice = f"reading it takes too much {lacking}; split it into smaller files"
            return Document(_given_up(file), notices=[notice])
        self._language = document.language
        return document

    async def _update_site(
        self, site: DocumentSource, stamps: dict[str, str], progress: Progress
    ) -> None:
        start, num = site.source, site.num
        kept = {name: float(stamps[name]) for name in stamps if name.startswith(f"{start} ")}
        if 0 <= time.time() - max(kept.values(), default=0) < _SITE_SECONDS:
            return
        label = f"Reading {start}"
        progress(label, 0, num)
        found = await crawl(site, self._limits.page_bytes, lambda n: progress(label, n, num))
        progress(label, num, num)

        def write() -> None:
            now, pages = str(time.time()), found.pages.items()
            read = {
                f"{start} {url}": cut(Reading(page), now, self._language) for url, page in pages
            }
            self._index.write(dict.fromkeys(kept if found.complete else ()) | read)

        await asyncio.to_thread(write)
        unreachable = kept and not found.pages and not found.complete
        ending = "; its earlier pages are kept" if unreachable else ""
        self._notices += (notice + ending for notice in found.notices)


def _given_up(file: File) -> str:
    """The stamp of a file that was too costly to read. It is tried again tomorrow."""
    return f"{file.stamp} {date.today()}"
