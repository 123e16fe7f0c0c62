"""What every worker is: a description and a graph, run inside a turn."""

import asyncio
import contextvars
import logging
import time
import traceback
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from arklex_search import files, loop
from arklex_search.config.bot import BotConfig
from arklex_search.config.options import Options
from arklex_search.core import hosts
from arklex_search.core.events import Event, RoutedEvent
from arklex_search.core.inputs import Day, as_date, is_repeated, opening_state, users_language
from arklex_search.core.planner import make_plan
from arklex_search.core.turn import Turn, current_turn, running_turn
from arklex_search.core.types import Answer, MessageState, Plan, Source
from arklex_search.errors import ArklexError, ServiceError, UsageError, without_secrets
from arklex_search.forking import per_process
from arklex_search.language.terms import terms
from arklex_search.models.chain import Models
from arklex_search.search.options import SearchOptions
from arklex_search.search.web import Web
from arklex_search.tracing import traced

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool

Graph = StateGraph[Any, Any, Any, Any]
Progress = Callable[[str, int, int], None]

_OWN_LIMIT = {"recursion_limit": 1000}  # or a host graph's limit would count our steps too

logger = logging.getLogger("arklex_search")
# Not the loop's own pool: a sync worker may block on a turn that needs that one.
_sync_workers = per_process(lambda: ThreadPoolExecutor(64, "arklex-search-worker"))


class WorkerOptions(Options):
    """The options that every worker has."""

    description: str | None = None
    """What routing reads, in place of the worker's own description."""
    fallback: str | None = None
    """The worker that takes over a turn in which this one found no evidence."""


def chain(**nodes: Callable[..., Any]) -> Graph:
    """A graph that runs `nodes` one after another."""
    graph: Graph = StateGraph(MessageState).add_sequence(list(nodes.items()))
    return graph.add_edge(START, next(iter(nodes)))


async def planned(state: MessageState) -> Plan:
    """The state's plan. A worker that runs without an orchestrator has none, and makes its own."""
    if "plan" in state:
        return state["plan"]
    turn = current_turn()
    return await make_plan(state, turn, [turn.workers[turn.worker]])


async def standalone_query(state: MessageState) -> str:
    """The user's question, in words that need no history."""
    return (await planned(state)).query or state["message"]


class BaseWorker:
    """Subclass it with a `description` and either `_create_action_graph` or a sync `execute`."""

    Options: ClassVar[type[WorkerOptions]] = WorkerOptions
    description: str = ""
    language: str | None = None
    """The language to write queries in, if the worker's material has one."""

    def __init__(
        self,
        options: WorkerOptions | None = None,
        /,
        *,
        llm: "BaseChatModel | None" = None,
        **settings: Any,
    ) -> None:
        self.options: Any = options or files.validate(self.Options, settings, None)
        self.description = self.options.description or self.description
        if llm is not None:
            self.llm = llm

    def _create_action_graph(self) -> Graph:
        raise UsageError(f"{self.name} must define _create_action_graph or execute")

    async def prepare(self, config: BotConfig, progress: Progress) -> list[str]:
        """Do slow set-up, once, before the first turn. Returns notices for the builder."""
        return []

    async def relevance(self, query: str) -> float:
        """How much of `query` this worker speaks to, from 0 to 1. It routes when no model does."""
        asked = set(terms(query))
        return len(asked.intersection(terms(self.description))) / len(asked) if asked else 0

    async def close(self) -> None:
        """Release clients and files."""

    @cached_property
    def name(self) -> str:
        return type(self).__name__

    @cached_property
    def action_graph(self) -> Graph:
        return self._create_action_graph()

    @cached_property
    def uses_web(self) -> bool:
        return "search_engine" in self.graph.nodes

    @cached_property
    def web(self) -> Web | None:
        """Where this worker searches, if it does."""
        if isinstance(self.options, SearchOptions):
            return Web(self.options, self.config.environment)
        return Web(SearchOptions(), self.config.environment) if self.uses_web else None

    @cached_property
    def config(self) -> BotConfig:
        """The bot's config, or the default one for a worker on its own."""
        return Turn().config

    @cached_property
    def models(self) -> Models:
        return Models.from_config(self.config)

    @property
    def llm(self) -> "BaseChatModel | None":
        """The chat model, or None when answers are extractive."""
        return self.models.llm

    @llm.setter
    def llm(self, llm: "BaseChatModel | None") -> None:
        self.models = Models() if llm is None else Models.from_config(self.config, llm)

    def execute(
        self, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> MessageState:
        """Answer `state["message"]`, and return the state with its `answer`."""
        return loop.run(self._alone(state, user, today, self._own_graph))

    async def aexecute(
        self, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> MessageState:
        return await loop.arun(self._alone(state, user, today, self.graph))

    def stream(
        self, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> Generator[Event, None, None]:
        return loop.stream(partial(self._alone, state, user, today, self.graph))

    def astream(
        self, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> AsyncGenerator[Event, None]:
        return loop.astream(partial(self._alone, state, user, today, self.graph))

    def as_node(self) -> "Runnable[Any, Any]":
        """This worker as a node of a graph whose state has `messages`."""
        return hosts.as_node(self.name, self.astream)

    def as_tool(self) -> "BaseTool":
        """This worker as a LangChain tool."""
        return hosts.as_tool(self.name, self.description, self.aexecute)

    async def ready(self, progress: Progress | None = None) -> list[str]:
        """Run `prepare`, once. With no `progress` to report to, its notices are logged."""
        async with self._preparing():
            if self._notices is None:
                await asyncio.to_thread(self.models.load)
                if self.web:
                    await self.web.prepare()
                self._notices = await self.prepare(self.config, progress or (lambda *_: None))
                for notice in [] if progress else self._notices:
                    logger.warning("%s", notice)
        return self._notices

    async def run(self, state: MessageState, turn: Turn, graph: Any = None) -> MessageState:
        """Take `turn`. Whatever happens, the state comes back in time, with an answer."""
        turn.emit(RoutedEvent(self.name))
        try:
            async with asyncio.timeout(turn.deadline - time.monotonic()):
                state = await self._invoke(graph or self.graph, state, turn)
            answer = self._answer_in(state)
        except Exception as error:
            answer = turn.failure(as_service_error(error, self.name, turn))
        return {**state, "answer": answer.model_copy(update={"worker": self.name})}

    async def find_sources(self, state: MessageState, turn: Turn) -> list[Source]:
        """What this worker would answer from, without the answer."""
        state = await self._invoke(self.graph, state, replace(turn, sources_only=True, sent=[]))
        found = [Source.model_validate(source) for source in state.get("sources") or []]
        if (
            found
            or "answer" not in state
            or (answer := self._answer_in(state)).status != "answered"
        ):
            return found
        # A worker that writes its own answers has nothing else to give.
        own = Source(
            url=f"worker:{self.name}",
            title=self.description,
            kind="database",
            passages=[answer.text],
        )
        return answer.sources or [own]

    @cached_property
    def graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        """What a turn runs: the action graph, or one node around an overridden `execute`."""
        if type(self).execute is BaseWorker.execute:
            return self._own_graph
        return chain(execute=self._execute_in_thread).compile(checkpointer=False, name=self.name)

    _notices: list[str] | None = None

    @cached_property
    def _preparing(self) -> Callable[[], asyncio.Lock]:
        return per_process(asyncio.Lock)

    @cached_property
    def _own_graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        return self.action_graph.compile(checkpointer=False, name=self.name)

    async def _execute_in_thread(self, state: MessageState) -> MessageState:
        context, run = contextvars.copy_context(), asyncio.get_running_loop().run_in_executor
        result = await run(_sync_workers(), context.run, self.execute, state)
        return await result if asyncio.iscoroutine(result) else result

    async def _invoke(self, graph: Any, state: MessageState, turn: Turn) -> MessageState:
        context = replace(turn, worker=self.name, web=self.web or turn.web, models=self.models)
        return cast(MessageState, await graph.ainvoke(state, _OWN_LIMIT, context=context))

    async def _alone(
        self,
        given: MessageState,
        user: str | None,
        today: Day,
        graph: Any,
        emit: Callable[[Event], None] = lambda event: None,
    ) -> MessageState:
        state = opening_state(given.get("message"), given.get("history"), self.config.limits)
        await self.ready()
        if outer := running_turn():  # called by a worker: its turn goes on
            turn = replace(outer, emit=emit, sent=[], workers={**outer.workers, self.name: self})
            turn.user, turn.today = user or outer.user, as_date(today or outer.today)
            if "plan" in given and outer.worker == self.name:
                state["plan"] = given["plan"]
        else:
            language = users_language(state)
            turn = Turn(
                self.config, self.models, {self.name: self}, emit, user, as_date(today), language
            )
            turn.repeated = is_repeated(state)
        with traced("turn", state["message"]) as record:
            state = await self.run(state, turn, graph)
            return {**state, "answer": record(turn.finish(state["answer"]))}

    def _answer_in(self, state: MessageState) -> Answer:
        answer: object = state.get("answer")
        if isinstance(answer, str | Answer):
            return Answer(text=answer) if isinstance(answer, str) else answer
        raise UsageError(f'{self.name} left no "answer" in the state')


def as_service_error(error: Exception, name: str, turn: Turn) -> ServiceError:
    """Whatever `name` raised, as the turn reports it."""
    if isinstance(error, ServiceError):
        return error
    if isinstance(error, TimeoutError) and not turn.seconds_left:
        seconds = turn.config.limits.turn_seconds
        return ServiceError("timeout", name, f"the turn took more than {seconds:g} s")
    if isinstance(error, ArklexError):
        return ServiceError("bug", name, str(error))
    # The exception's own text could hold the message or a customer's data.
    frames = "".join(traceback.format_tb(error.__traceback__)[-3:])
    logger.error("%s raised %s\n%s", name, type(error).__name__, without_secrets(frames))
    return ServiceError("bug", name, f"{name} raised {type(error).__name__}: {error}")
