"""A bot: the way in from Python."""

from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arklex_search import files, loop
from arklex_search.assembly import build_team
from arklex_search.config.bot import BotConfig, parse_config
from arklex_search.core.events import Event
from arklex_search.core.graph import Orchestrator
from arklex_search.core.inputs import (
    Day,
    History,
    as_date,
    is_repeated,
    opening_state,
    users_language,
)
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, Source
from arklex_search.core.worker import Progress
from arklex_search.errors import UsageError
from arklex_search.models.chain import Models

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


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
    ) -> None:
        if not isinstance(config, BotConfig):
            config = parse_config({"workers": "SearchWorker"} if config is None else config)
        self.config, _ = config, config.environment  # read before any builder's file is run
        self.models = Models.from_config(config, llm)
        self.workers = build_team(config, self.models)
        self.orchestrator = Orchestrator(self.workers)
        self.webs = list(
            dict.fromkeys(worker.web for worker in self.workers.values() if worker.web)
        )

    @classmethod
    def from_file(cls, path: str | PathLike[str], *, llm: "BaseChatModel | None" = None) -> Self:
        """The bot that a YAML or JSON config describes. `llm` replaces the config's model."""
        path = Path(path)
        return cls(parse_config(files.read_data(path), path), llm=llm)

    def ask(
        self, message: str, history: History = (), *, user: str | None = None, today: Day = None
    ) -> Answer:
        """One turn. `user` is the end user as your own code vouches for them."""
        return loop.run(self._turn(message, history, user, today))

    async def aask(
        self, message: str, history: History = (), *, user: str | None = None, today: Day = None
    ) -> Answer:
        return await loop.arun(self._turn(message, history, user, today))

    def stream(
        self, message: str, history: History = (), *, user: str | None = None, today: Day = None
    ) -> Generator[Event, None, None]:
        """One turn as events, ending in the answer. Closing the stream cancels the turn."""
        return loop.stream(partial(self._turn, message, history, user, today))

    def astream(
        self, message: str, history: History = (), *, user: str | None = None, today: Day = None
    ) -> AsyncGenerator[Event, None]:
        return loop.astream(partial(self._turn, message, history, user, today))

    async def asearch(self, query: str) -> list[Source]:
        """The bot's web search alone. Raises `ServiceError` if it fails."""
        if not self.webs:
            raise UsageError("this bot has no worker that searches the web")
        query = opening_state(query, (), self.config.limits)["message"]
        return await loop.arun(self.webs[0].search(query, Turn(self.config)))

    def prepare(self, progress: Progress | None = None) -> list[str]:
        """Index documents and load clients now, not in the first turn. Returns any notices."""
        return loop.run(self._prepare(progress or (lambda *_: None)))

    async def aprepare(self, progress: Progress | None = None) -> list[str]:
        return await loop.arun(self._prepare(progress or (lambda *_: None)))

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
        return Turn(self.config).phrase("greeting")

    @property
    def summary(self) -> str:
        """The bot's services in one line."""
        model = " then ".join(model.name for model in self.models.chain) or "extractive (no model)"
        search = "; ".join(web.describe() for web in self.webs) or "none"
        return f"Search: {search}. Model: {model}."

    @property
    def implicit(self) -> list[str]:
        """The stand-ins that the bot runs on for want of a key, without the config saying so."""
        providers = [provider for web in self.webs for provider in web.providers]
        found = [f"keyless {each.name}" for each in providers if each.keyless and not each.key]
        if not self.models.chain and self.config.model is None:
            found.append("no model (extractive)")
        return found

    async def _prepare(self, progress: Progress | None) -> list[str]:
        notices = list(self.config.notices)
        for worker in self.workers.values():
            notices += await worker.ready(progress)
        return notices

    async def _turn(
        self,
        message: str,
        history: History,
        user: str | None,
        today: Day,
        emit: Callable[[Event], None] = lambda event: None,
    ) -> Answer:
        state, day = opening_state(message, history, self.config.limits), as_date(today)
        await self._prepare(None)
        turn = Turn(self.config, self.models, self.workers, emit, user, day, users_language(state))
        turn.repeated = is_repeated(state)
        turn.web = self.webs[0] if self.webs else None
        return await self.orchestrator.answer(state, turn)

    async def _close(self) -> None:
        for worker in self.workers.values():
            await worker.close()
        for web in self.webs:
            await web.close()
        await self.models.close()
