"""Answering from the builder's own documents."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from pydantic import (
    Field,
)

from arklex_search.config.bot import BotConfig
from arklex_search.config.options import OneOrMore
from arklex_search.core.generator import ToolGenerator
from arklex_search.core.state import MessageState
from arklex_search.core.turn import current_turn
from arklex_search.core.worker import (
    BaseWorker,
    Graph,
    Progress,
    WorkerOptions,
    chain,
    standalone_query,
)
from arklex_search.documents.index import Index
from arklex_search.documents.indexer import Indexer
from arklex_search.documents.options import DocsEntry
from arklex_search.documents.retrieval import coverage, retrieve
from arklex_search.errors import ServiceError
from arklex_search.workers.registry import register_worker

T = TypeVar("T")
logger = logging.getLogger("arklex_search")
_REFRESH_SECONDS = 300


class RAGOptions(WorkerOptions):
    """Which documents to answer from."""

    docs: Annotated[OneOrMore[DocsEntry], Field(min_length=1)]


@register_worker
class RAGWorker(BaseWorker):
    description = "Answer the user's questions from the company's own documents"
    Options = RAGOptions

    _refresh: asyncio.Task[None] | None = None

    def _create_action_graph(self) -> Graph:
        return chain(retriever=self._retrieve, tool_generator=ToolGenerator.context_generate)

    async def prepare(self, config: BotConfig, progress: Progress) -> list[str]:
        self._indexer = Indexer(self.options.docs, config.limits)
        await self._update(progress)
        return self._unread

    async def relevance(self, query: str) -> float:
        await self.ready(lambda *_: None)
        score = await super().relevance(query)
        with suppress(ServiceError):
            score = max(score, await self._look_up(partial(coverage, query=query)))
        return score

    async def close(self) -> None:
        if self._refresh:
            self._refresh.cancel()

    async def _retrieve(self, state: MessageState) -> MessageState:
        turn, query = current_turn(), await standalone_query(state)
        message, history = state["message"], state.get("history", [])
        turn.searching(query)
        with turn.stage("search"):
            found = await self._look_up(lambda index: retrieve(index, query, message, history))
        return {"sources": found}

    async def _look_up(self, work: Callable[[Index], T]) -> T:
        index = self._indexer.index
        if time.monotonic() > self._refresh_at:
            self._refreshing()  # no turn waits for this
        try:
            if index.corpus.size:
                return await asyncio.to_thread(work, index)
        except sqlite3.Error:  # the cache was cleared or damaged while we ran
            await asyncio.shield(self._refreshing())
            with suppress(sqlite3.Error):
                return await asyncio.to_thread(work, index)
        raise ServiceError("outage", "documents", "no document could be loaded")

    async def _update(self, progress: Progress) -> None:
        try:
            self._unread = await self._indexer.update(progress)
        except sqlite3.Error as error:
            self._unread = [f"{self._indexer.index.path}: {error}"]
        self.language = self._indexer.index.language
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS

    def _refreshing(self) -> asyncio.Task[None]:
        async def refresh() -> None:
            known = set(self._unread)
            await self._update(lambda *_: None)
            for notice in set(self._unread) - known:
                logger.warning("%s", notice)

        task = self._refresh
        if not task or task.done() or task.get_loop() is not asyncio.get_running_loop():  # a fork
            task = self._refresh = asyncio.create_task(refresh())
        return task
