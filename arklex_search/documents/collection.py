"""One worker's documents: indexed at the start, kept fresh, and embedded in the background."""

import asyncio
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from arklex_search.config.bot import BotConfig, ModelConfig
from arklex_search.core.turn import Turn
from arklex_search.core.worker import Progress
from arklex_search.documents import embeddings
from arklex_search.documents.folders import list_files
from arklex_search.documents.index import Index
from arklex_search.documents.indexer import Indexer
from arklex_search.documents.options import DocumentSource
from arklex_search.documents.retrieval import Wording
from arklex_search.errors import (
    ArklexError,
    ServiceError,
    UsageError,
    require_extra,
    without_secrets,
)
from arklex_search.failover import cancel
from arklex_search.text.plain import one_line

if TYPE_CHECKING:
    from arklex_search.documents.vectors import Vectors

T = TypeVar("T")
logger = logging.getLogger("arklex_search")

_REFRESH_SECONDS = 300
_PATIENCE_SECONDS = 3  # how long, from its start, turns wait for work in the background
_KEYWORDS_ONLY = "Documents are searched by keywords alone, which misses questions in other words"


class Collection:
    def __init__(self, docs: Sequence[DocumentSource], option: Any, config: BotConfig) -> None:
        self._option, self._environment = option or embeddings.DEFAULT, config.environment
        named = self._option if isinstance(self._option, str | Path | ModelConfig) else "own"
        self.index = Index(ascii([docs, config.limits.document_bytes, named]))
        self.problem: str | None = None
        """Why the index cannot be kept."""
        self._docs, self._indexer = docs, Indexer(docs, self.index, config.limits)
        self._roots = [doc.source for doc in docs if isinstance(doc.source, Path)]
        self._absent: list[Path] = []
        self._notices: list[str] = []
        self._vectors: Vectors | None = None
        self._no_vectors: str | None = None
        self._told: str | None = None
        self._watcher: Progress = _unwatched
        self._reading: asyncio.Task[None] | None = None
        self._embedding: asyncio.Task[None] | None = None
        self._listed, self._read_at, self._embedded_at = asyncio.Event(), 0.0, 0.0

    async def open(self, progress: Progress) -> list[str]:
        """Returns notices, once the documents can be searched by keywords."""
        embeddings.loader(self._option, self._environment)  # a missing key is an error at once
        await self._read(progress)
        return self._notices

    async def wait_for_vectors(self, progress: Progress) -> list[str]:
        self._watcher = progress
        try:
            await _wait(self._embedding)
        finally:
            self._watcher = _unwatched
        return self._news()

    def pages(self) -> set[str]:
        """The addresses of the files, and of the sites' pages that have been indexed."""
        pages = {file.url for file in list_files(self._docs, []).values()}
        with suppress(sqlite3.Error), self.index.connect() as db:
            names = db.execute("SELECT name FROM documents WHERE name LIKE 'http%'")
            pages.update(name.partition(" ")[2] for (name,) in names)
        return pages

    async def close(self) -> None:
        await cancel(_running(self._reading, self._embedding))

    async def search(
        self, wordings: list[Wording], turn: Turn | None, find: Callable[[Index, list[Wording]], T]
    ) -> T:
        """Calls `find` in a thread, once the index is up to date and the wordings are embedded."""
        await self._freshen()
        wordings = await self._with_similarities(wordings, turn)
        try:
            if self.index.corpus.size:
                return await asyncio.to_thread(find, self.index, wordings)
        except sqlite3.Error:  # the cache was cleared or damaged while we ran
            self._refresh()
            await _wait(self._reading)
            with suppress(sqlite3.Error):
                return await asyncio.to_thread(find, self.index, wordings)
        raise ServiceError("outage", "documents", "no document could be loaded")

    async def _with_similarities(self, wordings: list[Wording], turn: Turn | None) -> list[Wording]:
        for notice in self._news():
            logger.warning("%s", notice)
        waiting = _running(self._embedding) and not self._no_vectors
        cause = "their vectors are still being made" if waiting else None
        try:
            async with asyncio.timeout(turn.seconds_left / 12 if turn else 5):
                if self._vectors and (compared := await self._vectors.compare(wordings)):
                    return compared
        except Exception as error:  # a vendor's, or the builder's own
            cause = f"the embedding model failed with {type(error).__name__}"
        if turn and cause:
            turn.warn(f"Documents were searched by keywords alone: {cause}.")
        return wordings

    async def _freshen(self) -> None:
        """No outdated file may answer. For what replaces it, a turn waits only so long."""
        overdue = time.monotonic() > self._read_at + _REFRESH_SECONDS
        forked = self._embedding and not (self._embedding.done() or _running(self._embedding))
        empty = self._roots and not self.index.corpus.size  # as a disk is before it is mounted
        if overdue or forked or empty or self._absent != self._absent_now():
            self._refresh()
        if _running(self._reading):
            await self._listed.wait()
        await _wait(self._reading, until=self._read_at + _PATIENCE_SECONDS)
        if not self._no_vectors:
            await _wait(self._embedding, until=self._embedded_at + _PATIENCE_SECONDS)

    def _absent_now(self) -> list[Path]:
        return [root for root in self._roots if not os.path.exists(root)]  # noqa: PTH110

    def _refresh(self) -> None:
        async def refresh() -> None:
            known = set(self._notices)
            await self._read(_unwatched)
            for notice in set(self._notices) - known:
                logger.warning("%s", notice)

        if not _running(self._reading):
            self._listed, self._reading = asyncio.Event(), _background(refresh())

    async def _read(self, progress: Progress) -> None:
        self._read_at, self._absent = time.monotonic(), self._absent_now()
        try:
            self._notices, self.problem = await self._indexer.update(progress, self._listed), None
        except (sqlite3.Error, UsageError) as error:
            self.problem = f"the index {self.index.path} cannot be written: {error}"
            self._notices, self.index.corpus = [self.problem], self.index.corpus._replace(size=0)
        finally:
            self._listed.set()
        if self._option != "none" and self.index.corpus.size and not _running(self._embedding):
            self._embedded_at, self._embedding = time.monotonic(), _background(self._embed())

    def _news(self) -> list[str]:
        """Why there are no vectors, unless that has been said."""
        told, self._told = self._told, self._no_vectors
        return [self._told] if self._told and self._told != told else []

    async def _embed(self) -> None:
        try:
            local = isinstance(self._option, str | Path)
            require_extra("documents", "onnxruntime" if local else "numpy", "search by meaning")
            if self._option == "local" and self.index.languages[0] not in ("en", None):
                raise UsageError("the local model reads only English; name another in `embeddings`")
            self._vectors = self._vectors or await asyncio.to_thread(self._new_vectors)
            await self._vectors.update(lambda *step: self._watcher(*step), prune=not self._absent)
            self._no_vectors = None
        except ArklexError as error:
            self._no_vectors = f"{_KEYWORDS_ONLY}: {error}"
        except Exception as error:
            cause = without_secrets(one_line(f"{type(error).__name__}: {error}"))[:200]
            self._no_vectors = f"{_KEYWORDS_ONLY}: embedding failed with {cause}"

    def _new_vectors(self) -> "Vectors":
        from arklex_search.documents.vectors import Vectors

        return Vectors(self.index, embeddings.loader(self._option, self._environment)())


def _background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that belongs to no turn."""
    return asyncio.create_task(work, context=Context())


def _running(*tasks: asyncio.Task[None] | None) -> list[asyncio.Task[None]]:
    """A task that was running at a fork never ends in the child, so it does not count."""
    loop = asyncio.get_running_loop()
    return [task for task in tasks if task and not task.done() and task.get_loop() is loop]


async def _wait(task: asyncio.Task[None] | None, until: float | None = None) -> None:
    """The task goes on if the wait is cancelled or its time is up."""
    if running := _running(task):
        await asyncio.wait(running, timeout=until and max(until - time.monotonic(), 0))


def _unwatched(*_: object) -> None:
    """Progress that is shown to nobody."""
