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
        self._option = option or embeddings.DEFAULT
        self._load_model = embeddings.loader(self._option, config.environment)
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
        self._watcher: Progress | None = None
        self._reading: asyncio.Task[None] | None = None
        self._embedding: asyncio.Task[None] | None = None
        self._listed, self._read_at, self._embedded_at = asyncio.Event(), 0.0, 0.0

    async def open(self, progress: Progress) -> list[str]:
        """Returns notices, once the documents can be searched by keywords."""
        await self._read(progress)
        return self._notices

    async def wait_for_vectors(self, progress: Progress) -> list[str]:
        self._watcher = progress
        try:
            if self._embedding and _is_running(self._embedding):
                await asyncio.shield(self._embedding)
        finally:
            self._watcher = None
        return self._news()

    def pages(self) -> set[str]:
        """The addresses of the files, and of the sites' pages that have been indexed."""
        pages = {file.url for file in list_files(self._docs, []).values()}
        with suppress(sqlite3.Error), self.index.connect() as db:
            names = db.execute("SELECT name FROM documents WHERE name LIKE 'http%'")
            pages.update(name.partition(" ")[2] for (name,) in names)
        return pages

    async def close(self) -> None:
        await cancel(
            [task for task in (self._reading, self._embedding) if task and _is_running(task)]
        )

    async def compare(self, wordings: list[Wording], turn: Turn | None) -> list[Wording]:
        """Brings the index up to date, and adds each wording's similarities if there are any."""
        await self._freshen()
        for notice in self._news():
            logger.warning("%s", notice)
        try:
            async with asyncio.timeout(turn.seconds_left / 12 if turn else 5):
                texts = [wording.text for wording in wordings]
                found = await self._vectors.compare(texts) if self._vectors else []
            waiting = not (found or self._no_vectors) and _is_running(self._embedding)
            cause = "their vectors are still being made" * waiting
        except Exception as error:  # a vendor's, or the builder's own
            found, cause = [], f"the embedding model failed with {type(error).__name__}"
        if turn and cause:
            turn.warn(f"Documents were searched by keywords alone: {cause}.")
        return [
            w._replace(similarities=s) for w, s in zip(wordings, found, strict=False)
        ] or wordings

    async def look_up(self, work: Callable[[Index], T]) -> T:
        try:
            if self.index.corpus.size:
                return await asyncio.to_thread(work, self.index)
        except sqlite3.Error:  # the cache was cleared or damaged while we ran
            await asyncio.shield(self._refresh())
            with suppress(sqlite3.Error):
                return await asyncio.to_thread(work, self.index)
        raise ServiceError("outage", "documents", "no document could be loaded")

    async def _freshen(self) -> None:
        """No outdated file may answer. For what replaces it, a turn waits only so long."""
        overdue = time.monotonic() > self._read_at + _REFRESH_SECONDS
        forked = self._embedding and not (self._embedding.done() or _is_running(self._embedding))
        empty = self._roots and not self.index.corpus.size  # as a disk is before it is mounted
        if overdue or forked or empty or self._absent != self._absent_now():
            self._refresh()
        if _is_running(self._reading):
            await self._listed.wait()
        await _wait_briefly(self._reading, self._read_at)
        if not self._no_vectors:
            await _wait_briefly(self._embedding, self._embedded_at)

    def _absent_now(self) -> list[Path]:
        return [root for root in self._roots if not os.path.exists(root)]  # noqa: PTH110

    def _refresh(self) -> asyncio.Task[None]:
        async def refresh() -> None:
            known = set(self._notices)
            await self._read(lambda *_: None)
            for notice in set(self._notices) - known:
                logger.warning("%s", notice)

        if not (self._reading and _is_running(self._reading)):
            self._listed, self._reading = asyncio.Event(), _background(refresh())
        return self._reading

    async def _read(self, progress: Progress) -> None:
        self._read_at, self._absent = time.monotonic(), self._absent_now()
        try:
            self._notices, self.problem = await self._indexer.update(progress, self._listed), None
        except (sqlite3.Error, UsageError) as error:
            self.problem = f"the index {self.index.path} cannot be written: {error}"
            self._notices, self.index.corpus = [self.problem], self.index.corpus._replace(size=0)
        finally:
            self._listed.set()
        if self._option != "none" and self.index.corpus.size and not _is_running(self._embedding):
            self._embedded_at, self._embedding = time.monotonic(), _background(self._embed())

    def _news(self) -> list[str]:
        """Why there are no vectors, unless that has been said."""
        told, self._told = self._told, self._no_vectors
        return [self._told] if self._told and self._told != told else []

    async def _embed(self) -> None:
        self._no_vectors = await self._make_vectors()

    async def _make_vectors(self) -> str | None:
        """Returns a notice if it cannot."""
        try:
            local = isinstance(self._option, str | Path)
            require_extra("documents", "onnxruntime" if local else "numpy", "search by meaning")
            if self._option == "local" and self.index.languages[0] not in ("en", None):
                raise UsageError("the local model reads only English; name another in `embeddings`")
            self._vectors = self._vectors or await asyncio.to_thread(self._new_vectors)
            await self._vectors.update(
                lambda *step: self._watcher(*step) if self._watcher else None, not self._absent
            )
        except ArklexError as error:
            return f"{_KEYWORDS_ONLY}: {error}"
        except Exception as error:
            cause = without_secrets(one_line(f"{type(error).__name__}: {error}"))[:200]
            return f"{_KEYWORDS_ONLY}: embedding failed with {cause}"
        return None

    def _new_vectors(self) -> "Vectors":
        from arklex_search.documents.vectors import Vectors

        return Vectors(self.index, self._load_model())


def _background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that belongs to no turn."""
    return asyncio.create_task(work, context=Context())


def _is_running(task: asyncio.Task[None] | None) -> bool:
    """A task that was running at a fork never ends in the child."""
    return bool(task and not task.done() and task.get_loop() is asyncio.get_running_loop())


async def _wait_briefly(task: asyncio.Task[None] | None, started: float) -> None:
    if task and _is_running(task):
        await asyncio.wait([task], timeout=max(started + _PATIENCE_SECONDS - time.monotonic(), 0))
