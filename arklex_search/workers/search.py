"""Answering from the web."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from arklex_search import files, loop
from arklex_search.config.options import WorkerOptions
from arklex_search.core.bot import Bot
from arklex_search.core.generator import ToolGenerator
from arklex_search.core.privacy import web_query
from arklex_search.core.protocols import WebSearch
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Turn, current_turn, running_turn
from arklex_search.core.types import Source
from arklex_search.core.worker import BaseWorker, Graph, chain, standalone_query
from arklex_search.search.options import SearchOptions
from arklex_search.search.web import Web
from arklex_search.text.urls import links_in
from arklex_search.workers.registry import register_worker


class SearchEngine:
    """The search node. With no settings of its own, it searches as its worker or bot does."""

    def __init__(self, **settings: Any) -> None:
        self._options = files.validate(SearchOptions, settings, None)
        self._own_web: Web | None = None

    async def search(self, state: MessageState) -> MessageState:
        """Search for the standalone question, or read the pages that the message links to."""
        turn = current_turn()
        query, links = web_query(await standalone_query(state), turn), links_in(state["message"])
        pages = await self._web(turn).read(links, turn) if links else []
        sources = pages or await self._web(turn).search(query, turn)
        return {"plan": replace(state["plan"], query=query), "sources": sources}

    async def retrieve(self, query: str) -> list[Source]:
        """The search alone. Private details are taken out of `query` first."""
        turn = running_turn.get() or Turn(Bot({"workers": "MessageWorker"}).setup, query)
        return await loop.arun(self._web(turn).search(query, turn))

    def _web(self, turn: Turn) -> WebSearch:
        if turn.web and not self._options.model_fields_set:
            return turn.web
        self._own_web = self._own_web or Web(self._options, turn.config.environment)
        return self._own_web


class SearchWorkerOptions(WorkerOptions, SearchOptions):
    """Where and how to search."""


@register_worker
class SearchWorker(BaseWorker):
    description = "Answer the user's questions based on search engine results"
    Options = SearchWorkerOptions
    uses_web = True

    def _create_action_graph(self) -> Graph:
        return chain(
            search_engine=SearchEngine().search, tool_generator=ToolGenerator.context_generate
        )

    @cached_property
    def web(self) -> Web | None:
        return Web.if_configured(self.options, self.config.environment)
