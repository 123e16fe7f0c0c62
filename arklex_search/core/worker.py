"""What every worker is: a description and a graph."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from arklex_search import files, loop
from arklex_search.config.bot import BotConfig, parse_config
from arklex_search.config.options import WorkerOptions
from arklex_search.core.inputs import Day, new_turn
from arklex_search.core.protocols import WebSearch
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Emit, TurnLog, running_turn
from arklex_search.errors import UsageError
from arklex_search.forking import per_process
from arklex_search.models.chain import Models

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool

    from arklex_search.core.bot import Bot

Graph = StateGraph[Any, Any, Any, Any]
Progress = Callable[[str, int, int], None]

# Not the loop's own pool: a sync worker may block on a turn that needs that one.
_threads = per_process(lambda: ThreadPoolExecutor(64, "arklex-search-worker"))
_in_base_execute = contextvars.ContextVar[object]("in_base_execute", default=None)


def chain(**nodes: Callable[..., Any]) -> Graph:
    """A graph that runs `nodes` one after another."""
    graph: Graph = StateGraph(MessageState).add_sequence(list(nodes.items()))
    return graph.add_edge(START, next(iter(nodes)))


async def standalone_query(state: MessageState) -> str:
    """The user's question, in words that need no history."""
    return state["plan"].query if "plan" in state and state["plan"].query else state["message"]


class BaseWorker:
    """Subclass it with a `description` and either `_create_action_graph` or a sync `execute`."""

    Options: ClassVar[type[WorkerOptions]] = WorkerOptions
    options: Any = None
    description: str = ""
    language: str | None = None
    """The language to write queries in, if the worker's material has one."""
    looks_up: ClassVar[bool] = True
    """False for the worker that only talks."""
    on_request: ClassVar[bool] = False
    """True for one that does something, and so is never tried for want of a better."""
    wants_rewrite: ClassVar[bool] = False
    """Whether a model puts every question into the words of the worker's material."""

    def __init__(
        self,
        options: WorkerOptions | None = None,
        /,
        *,
        llm: "BaseChatModel | None" = None,
        **settings: Any,
    ) -> None:
        self.options = options or self.options or files.validate(self.Options, settings, None)
        self.description = self.options.description or self.description
        if llm is not None:
            self.llm = llm

    @classmethod
    def create(cls, options: WorkerOptions, config: BotConfig, models: Models) -> Self:
        """A bot's worker. It has its options from the start, even if its `__init__` takes none."""
        worker = cls.__new__(cls)
        worker.options, worker.config, worker.models = options, config, models
        worker.description = options.description or worker.description
        cls.__init__(worker, *[options] * bool(inspect.signature(cls).parameters))
        return worker

    def _create_action_graph(self) -> Graph:
        raise UsageError(f"{self.name} must define _create_action_graph or execute")

    async def prepare(self, config: BotConfig, progress: Progress) -> list[str]:
        """Do slow set-up, once, before the first turn. Returns notices for the builder."""
        return []

    async def finish_preparing(self, progress: Progress) -> list[str]:
        """Wait for set-up that `prepare` left running, and that turns can do without."""
        return []

    async def relevance(self, query: str) -> float:
        """How much of `query` this worker speaks to, from 0 to 1. It routes when no model does."""
        terms = (running_turn.get() or self._bot.setup).rules.terms
        asked = set(terms(query))
        return len(asked.intersection(terms(self.description))) / len(asked) if asked else 0

    async def close(self) -> None:
        """Release clients and files."""

    @cached_property
    def name(self) -> str:
        return self.options.id or type(self).__name__

    @cached_property
    def uses_web(self) -> bool:
        """Whether its queries leave for the web. Set it, or name a node `search_engine`."""
        return "search_engine" in self.graph.nodes

    @cached_property
    def web(self) -> WebSearch | None:
        """Where it searches, if not where the bot does."""
        return None

    @cached_property
    def config(self) -> BotConfig:
        return parse_config({"workers": self.name})

    @cached_property
    def models(self) -> Models:
        return Models.from_config(self.config)

    @property
    def llm(self) -> "BaseChatModel | None":
        """The chat model, or None when answers are extractive."""
        if turn := running_turn.get():
            return replace(turn, worker=self).llm
        return self.models.llm

    @llm.setter
    def llm(self, llm: "BaseChatModel | None") -> None:
        self.models = Models() if llm is None else Models.from_config(self.config, llm)
        vars(self).pop("_bot", None)

    @cached_property
    def action_graph(self) -> Graph:
        return self._create_action_graph()

    @property
    def graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        """What a turn runs: the action graph, or one node around an overridden `execute`."""
        plain = type(self).execute is BaseWorker.execute or _in_base_execute.get() is self
        return self._action_graph if plain else self._execute_graph

    async def _run(
        self, emit: Emit, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> MessageState:
        """Answer `state["message"]` as a one-worker bot, and return the state with its `answer`."""
        message, history, log = state.get("message"), state.get("history"), TurnLog(emit)
        if not (outer := running_turn.get()):
            turn = new_turn(self._bot.setup, message, history, user, today, log)
            return await self._bot.run(turn)
        # Called by a worker, so it runs within that turn's time and counts in its totals.
        workers = {**outer.setup.workers, self.name: self}
        setup = replace(
            outer.setup,
            router=None,
            dialogue=self._bot.setup.dialogue,
            models=self.models,
            workers=workers,
        )
        log.started, log.cleared = outer.log.started, set(outer.log.cleared)
        turn = new_turn(setup, message, history, user or outer.user, today or outer.today, log)
        try:
            return await self._bot.run(turn, state.get("plan") if outer.worker is self else None)
        finally:
            outer.log.absorb(log)

    _execute, aexecute, stream, astream = loop.entry_points(_run)

    def execute(
        self, state: MessageState, *, user: str | None = None, today: Day = None
    ) -> MessageState:
        """Answer `state["message"]`, and return the state with its `answer`."""
        context = contextvars.copy_context()
        context.run(_in_base_execute.set, self)  # an override may be what called this
        return context.run(self._execute, state, user=user, today=today)

    def as_node(self) -> "Runnable[Any, Any]":
        """This worker as a node of a graph whose state has `messages`."""
        from arklex_search.hosts import as_node

        return as_node(self.name, self.astream)

    def as_tool(self) -> "BaseTool":
        """This worker as a LangChain tool."""
        from arklex_search.hosts import as_tool

        return as_tool(self.name, self.description, self.aexecute)

    @cached_property
    def _bot(self) -> "Bot":
        from arklex_search.core.bot import Bot  # which imports this file

        return Bot(self.config, _worker=self)

    @cached_property
    def _action_graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        return self.action_graph.compile(checkpointer=False, name=self.name)

    @cached_property
    def _execute_graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        async def in_thread(state: MessageState) -> MessageState:
            context, run = contextvars.copy_context(), asyncio.get_running_loop().run_in_executor
            result = await run(_threads(), context.run, self.execute, state)
            return await result if asyncio.iscoroutine(result) else result

        return chain(execute=in_thread).compile(checkpointer=False, name=self.name)

    _notices: list[str] | None = None

    async def ready(self, progress: Progress) -> list[str]:
        """Run `prepare`, once."""
        async with vars(self).setdefault("_preparing", per_process(asyncio.Lock))():
            if self._notices is None:
                self._notices = await self.prepare(self.config, progress)
        return self._notices
