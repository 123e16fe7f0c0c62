"""Answering from the web."""

from dataclasses import replace
from typing import Any

from arklex_search import files, loop
from arklex_search.core.generator import ToolGenerator
from arklex_search.core.planner import web_query
from arklex_search.core.turn import Searcher, Turn, current_turn, running_turn
from arklex_search.core.types import MessageState, Source
from arklex_search.core.worker import BaseWorker, Graph, WorkerOptions, chain, planned
from arklex_search.search.options import SearchOptions
from arklex_search.search.web import Web, links_in
from arklex_search.workers.registry import register_worker


class SearchEngine:
    """The search node. With no settings of its own, it searches as its worker or bot does."""

    def __init__(self, **settings: Any) -> None:
        self._options = files.validate(SearchOptions, settings, None)
        self._own_web: Web | None = None

    async def search(self, state: MessageState) -> MessageState:
        """Make the question stand alone and search for it, or read the pages that it links to."""
        turn = current_turn()
        plan = await planned(state)
        if not turn.workers[
            turn.worker
        ].uses_web:  # so the plan may hold words of rows or documents
            plan = replace(plan, query=web_query({**state, "plan": plan}, turn))
        links = links_in(state["message"])
        pages = await self._web(turn).read(links, turn) if links else []
        return {
            "plan": plan,
            "sources": pages or await self.retrieve(plan.query or state["message"]),
        }

    async def retrieve(self, query: str) -> list[Source]:
        """The search alone. Private details are taken out of `query` first."""
        turn = running_turn() or Turn()
        return await loop.arun(self._web(turn).search(query, turn))

    def _web(self, turn: Turn) -> Searcher:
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

    def _create_action_graph(self) -> Graph:
        return chain(
            search_engine=SearchEngine().search, tool_generator=ToolGenerator.context_generate
        )
