"""A bot: the way in from Python."""

import asyncio
import logging
import time
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arklex_search import files, loop
from arklex_search.config.bot import BotConfig, parse_config
from arklex_search.core.graph import TurnGraph
from arklex_search.core.inputs import Day, History, new_turn
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Emit, Turn, TurnLog
from arklex_search.core.types import Answer, Plan, Source
from arklex_search.core.worker import BaseWorker, Progress
from arklex_search.errors import UsageError
from arklex_search.forking import per_process

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

logger = logging.getLogger("arklex_search")


class Bot:
    """Answers one message at a time and keeps no conversation, so one bot serves everyone.

    `ask`, `aask`, `stream` and `astream` mix freely across threads and event loops. A failed
    service is reported in the answer; only misuse raises, as `UsageError`.
    """

    def __init__(
        self,
        config: BotConfig | Mapping[str, Any] | None = None,
        *,
        llm: "BaseChatModel | None" = None,
        _worker: BaseWorker | None = None,
    ) -> None:
        from arklex_search.assembly import assemble  # the core's one reach outside

        if not isinstance(config, BotConfig):
            config = parse_config({"workers": "SearchWorker"} if config is None else config)
        self.setup = setup = assemble(config, llm, _worker)
        self.config, self.workers, self.models = config, setup.workers, setup.models
        self.graph = TurnGraph(setup.workers)
        self._notices: list[str] | None = None
        self._preparing = per_process(asyncio.Lock)

    @classmethod
    def from_file(cls, path: str | PathLike[str], *, llm: "BaseChatModel | None" = None) -> Self:
        """The bot that a YAML or JSON config describes. `llm` replaces the config's model."""
        return cls(parse_config(files.read_data(Path(path)), Path(path)), llm=llm)

    async def run(self, turn: Turn, plan: Plan | None = None) -> MessageState:
        """One turn, on the core loop. Every way in ends here."""
        if self._notices is None:
            start = time.monotonic()
            await self._prepare(None)
            turn.log.started += time.monotonic() - start  # indexing is no part of a turn's time
        return await self.graph.run(turn, plan)

    async def _ask(
        self,
        emit: Emit,
        message: str,
        history: History = (),
        *,
        user: str | None = None,
        today: Day = None,
    ) -> Answer:
        """One turn. `user` is the end user as your own code vouches for them."""
        turn = new_turn(self.setup, message, history, user, today, TurnLog(emit))
        return (await self.run(turn))["answer"]

    ask, aask, stream, astream = loop.entry_points(_ask)

    async def asearch(self, query: str) -> list[Source]:
        """The bot's web search alone. Raises `ServiceError` if it fails."""
        turn = new_turn(self.setup, query, (), None, None, TurnLog())
        if turn.web is None:
            raise UsageError("this bot has no worker that searches the web")
        return await loop.arun(turn.web.search(turn.message, turn))

    def prepare(self, progress: Progress | None = None, *, wait: bool = True) -> list[str]:
        """Index documents and load clients now, not in the first turn. Returns any notices.

        Without `wait`, the documents' vectors are made in the background.
        """
        return loop.run(self.aprepare(progress, wait=wait))

    async def aprepare(self, progress: Progress | None = None, *, wait: bool = True) -> list[str]:
        report: Progress = progress or (lambda *_: None)
        notices = await loop.arun(self._prepare(report))
        for worker in self.workers.values() if wait else ():
            notices = notices + await loop.arun(worker.finish_preparing(report))
        return list(dict.fromkeys(notices))

    def close(self) -> None:
        """Release connections and files."""
        loop.run(self._close())

    async def aclose(self) -> None:
        await loop.arun(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def llm(self) -> "BaseChatModel | None":
        """The chat model, or None when answers are extractive."""
        return self.models.llm

    @property
    def greeting(self) -> str:
        return Turn(self.setup).phrase("greeting")

    async def _prepare(self, progress: Progress | None) -> list[str]:
        """With no `progress` to report to, the notices are logged."""
        async with self._preparing():
            if self._notices is None:
                notices = list(self.config.notices)
                for web in self.setup.webs:
                    await web.prepare()
                for worker in self.workers.values():
                    await asyncio.to_thread(worker.models.load)
                    notices += await worker.ready(progress or (lambda *_: None))
                for notice in [] if progress else notices:
                    logger.warning("%s", notice)
                self._notices = notices
        return self._notices

    async def _close(self) -> None:
        for worker in self.workers.values():
            await worker.close()
        for web in self.setup.webs:
            await web.close()
        await self.models.close()
