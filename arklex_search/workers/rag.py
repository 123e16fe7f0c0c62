"""Answering from the builder's own documents."""

from functools import cached_property, partial
from typing import Annotated, Self

from pydantic import Field, model_validator

from arklex_search.config.bot import BotConfig
from arklex_search.config.options import OneOrMore, WorkerOptions
from arklex_search.core.generator import ToolGenerator
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Message, Source
from arklex_search.core.worker import BaseWorker, Graph, Progress, chain, standalone_query
from arklex_search.documents.collection import Collection
from arklex_search.documents.embeddings import EmbeddingsOption
from arklex_search.documents.external import ExternalRetriever, RetrieverOption
from arklex_search.documents.options import DocsEntry
from arklex_search.documents.retrieval import Wording, rank, retrieve
from arklex_search.errors import ServiceError
from arklex_search.language.context import QUERY_CHARS
from arklex_search.language.queries import fit_query
from arklex_search.workers.registry import register_worker

_SHARE_OF_EVIDENCE = 0.6
_AS_TYPED = 0.4  # what the user's wording counts beside a rewrite


class RAGOptions(WorkerOptions):
    """Which documents to answer from."""

    docs: Annotated[OneOrMore[DocsEntry], Field(min_length=1)] = Field(default_factory=list)
    embeddings: EmbeddingsOption = None
    """`local` (the default), `none`, a folder, `openai:MODEL`, `ollama:MODEL` or your own."""
    retriever: RetrieverOption = None
    """In place of `docs`: `file.py:name` of a LangChain retriever, or of a function for one."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.docs) == (self.retriever is not None):
            raise ValueError("RAGWorker needs either docs or a retriever")
        if self.embeddings is not None and not self.docs:
            raise ValueError("embeddings go with docs; a retriever has its own")
        return self


@register_worker
class RAGWorker(BaseWorker):
    description = "Answer the user's questions from the company's own documents"
    Options = RAGOptions
    wants_rewrite = True

    collection: Collection | None = None

    def _create_action_graph(self) -> Graph:
        return chain(retriever=self._retrieve, tool_generator=ToolGenerator.context_generate)

    async def prepare(self, config: BotConfig, progress: Progress) -> list[str]:
        if not self.options.docs:
            return []
        self.collection = Collection(self.options.docs, self.options.embeddings, config)
        notices = await self.collection.open(progress)
        self.language = self.collection.index.languages[0]
        return notices

    async def finish_preparing(self, progress: Progress) -> list[str]:
        return await self.collection.wait_for_vectors(progress) if self.collection else []

    async def relevance(self, query: str) -> float:
        await self.ready(lambda *_: None)
        described = await super().relevance(query)
        if not self.collection:
            return described
        try:
            hits = await self.collection.search([Wording(query, 1)], None, rank)
        except ServiceError:
            hits = []
        return max([described, *(hit.confidence for hit in hits)])

    async def close(self) -> None:
        if self.collection:
            await self.collection.close()

    async def _retrieve(self, state: MessageState) -> MessageState:
        turn, query = current_turn(), await standalone_query(state)
        turn.searching(query)
        # As one of several steps it is asked only its part, but the whole has the user's words.
        whole = not turn.sources_only
        typed = fit_query(state["message"] if whole else turn.message, QUERY_CHARS)
        wordings = [Wording(query, 1)]
        if typed != query:
            wordings.append(Wording(typed, _AS_TYPED if whole else _AS_TYPED / 2, finds=whole))
        with turn.stage("search"):
            return {"sources": await self._search(wordings, state["history"], turn)}

    async def _search(
        self, wordings: list[Wording], history: list[Message], turn: Turn
    ) -> list[Source]:
        if not self.collection:
            return await self._external.retrieve([w.text for w in wordings if w.finds], turn)
        tokens = round(turn.config.limits.evidence_tokens * _SHARE_OF_EVIDENCE)
        find = partial(retrieve, history=history, max_tokens=tokens)
        found = await self.collection.search(wordings, turn, find)
        self.language = self.collection.index.languages[0]
        return found

    @cached_property
    def _external(self) -> ExternalRetriever:
        return ExternalRetriever(self.options.retriever)
