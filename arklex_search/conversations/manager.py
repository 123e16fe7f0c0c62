"""A bot with a memory: each turn reads the history, runs within the caps and is stored."""

import asyncio
import json
import logging
import re
import secrets
from collections.abc import (
    AsyncIterator,
    Callable,
    Sequence,
)
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from weakref import WeakValueDictionary

from arklex_search import files, loop
from arklex_search.config.bot import BotConfig
from arklex_search.config.serving import DailyCap
from arklex_search.conversations.records import (
    COMMENT_CHARS,
    NAME_PATTERN,
    USER_PATTERN,
    Conversation,
    OverLimit,
    Owner,
    Rating,
    StoredTurn,
    Summary,
    UnknownConversation,
    now_in_utc,
)
from arklex_search.conversations.writer import Writer
from arklex_search.core.bot import Bot
from arklex_search.core.events import AnswerEvent
from arklex_search.core.inputs import Day, as_date, checked_message, new_turn
from arklex_search.core.turn import Emit, TurnLog
from arklex_search.core.types import Answer, Message, Usage
from arklex_search.dialogue.channel import WITHOUT_ACTIONS, Channel, through
from arklex_search.errors import ServiceError, UsageError
from arklex_search.forking import per_process
from arklex_search.text.plain import printable

if TYPE_CHECKING:
    from arklex_search.conversations.handoffs import Handoff
    from arklex_search.conversations.store import Tail

HISTORY_TURNS = 10
NOBODY = Owner()
_EXPIRY_SECONDS = 3600
logger = logging.getLogger("arklex_search")
_NAMESAKES = (
    "This bot has no stored conversations. If only its config changed, set server.name to %s"
)
_UNSAVED = "This turn is not stored yet: the conversation store is failing."


class TurnOptions(TypedDict, total=False):
    conversation: str | None
    """A new id starts a conversation. With none, only the turn's spending is stored."""
    history: Sequence[Message]
    """Earlier messages, for a turn with no `conversation`."""
    user: str | None
    key: str
    """The name of the API key that vouches for `user`."""
    today: Day
    existing: bool
    """Refuse a `conversation` that has no turns, as one that was deleted."""
    replies_to: str | None
    """The id of the last answer that the user saw. A yes confirms no other."""
    retry: bool
    """If the conversation's last turn has this message, take its place."""


class Conversations:
    """A bot's stored conversations. Without an `owner`, a method reaches everyone's."""

    def __init__(self, bot: Bot, url: str | Path | None = None) -> None:
        from arklex_search.conversations.desk import Desk
        from arklex_search.conversations.schema import open_database
        from arklex_search.conversations.store import Store

        self.bot, config = bot, bot.config
        given = url or config.environment.get("ARKLEX_SEARCH_STORE")
        location = given or config.store
        engine = open_database(
            str(location or files.user_folder("data") / "conversations.db"),
            folder=config.path.parent if config.path and not given else Path(),
        )
        # Replicas may keep their config anywhere, so a store of the bot's own needs no name.
        self.store = Store(engine, config.server.name or ("" if location else _identity(config)))
        if not (config.server.name or location or config.path):
            self.store.adopt(_outline(config))  # its name before the digest was part of it
            if others := self.store.namesakes(f"{_outline(config)} #"):
                logger.warning(_NAMESAKES, " or ".join(map(repr, others)))
        self._writer = per_process(lambda: Writer(threads=1 if engine.name == "sqlite" else 4))
        self._queues: Callable[[], WeakValueDictionary[tuple[str, Owner], asyncio.Lock]]
        self._queues = per_process(WeakValueDictionary)
        self.desk = Desk(bot, self.store, self._writer)
        self.start = per_process(self._start)
        """Starts webhook retries and expiry, once in each process."""
        self.start()

    @staticmethod
    def new_id() -> str:
        return secrets.token_hex(12)

    async def _ask(self, emit: Emit, message: str, **options: Unpack[TurnOptions]) -> Answer:
        """One turn, which is stored if `conversation` is given."""
        return await self.run_turn(message, options, emit)

    ask, aask, stream, astream = loop.entry_points(_ask)

    def list(
        self, owner: Owner | None = None, limit: int | None = None, offset: int = 0
    ) -> Sequence[Summary]:
        """The most recently used first."""
        return self.store.summaries(owner, limit, offset)

    def read(self, conversation: str, owner: Owner | None = None) -> Conversation:
        return self.store.read(conversation, owner)

    def delete(self, conversation: str, owner: Owner | None = None) -> None:
        self.store.delete(conversation, owner)

    def export(self, conversation: str, owner: Owner | None = None) -> dict[str, Any]:
        """The conversation as a task file that names this bot's config."""
        config = {"config": str(path.resolve())} if (path := self.bot.config.path) else {}
        return config | self.read(conversation, owner).as_task()

    def rate(
        self, answer_id: str, rating: Rating | None, comment: str = "", owner: Owner = NOBODY
    ) -> None:
        """Give or change the owner's rating of a stored answer. None takes it back."""
        if rating not in ("up", "down", None) or len(comment) > COMMENT_CHARS:
            raise UsageError(f"a rating is up or down, with at most {COMMENT_CHARS:,} characters")
        self.store.rate(answer_id, owner, rating, printable(comment).strip())

    def erase(self, user: str) -> int:
        """Delete all that is stored of a user. Returns the number of their conversations."""
        from arklex_search.conversations.forgetting import erase

        if not re.fullmatch(USER_PATTERN, user):
            raise UsageError("name the user to erase")
        loop.run(self.check())  # so that no write is still waiting
        return erase(self.store, user)

    def reply(self, handoff: str, text: str, name: str = "") -> None:
        """Add a person's reply. `handoff` is the `handoff_id` that the webhook was sent."""
        self.desk.reply(handoff, text, name)

    def give_back(self, handoff: str) -> None:
        """Have the bot answer again."""
        self.desk.give_back(handoff)

    def close(self) -> None:
        for task in self.start():
            task.cancel()
        self._writer().close()
        self.store.engine.dispose()

    async def check(self) -> None:
        """Raise `ServiceError` unless the store can take a turn now."""
        await self._writer().run(self.store.check_writable)

    async def run_turn(
        self,
        message: str,
        options: TurnOptions,
        emit: Emit,
        admitted: Callable[[], None] = lambda: None,
    ) -> Answer:
        """One turn, on the core loop. Once `admitted` is called, it ends in an answer."""
        conversation, user = options.get("conversation"), options.get("user")
        owner = Owner(user or "", options.get("key", ""))
        _check(conversation, user)
        checked_message(message, self.bot.config.limits)
        history, today = (
            options.get("history", ()),
            as_date(options.get("today"), self.bot.setup.rules),
        )
        channel, handoff = WITHOUT_ACTIONS, None
        arrived = now_in_utc()
        async with self._in_order(conversation, owner):
            if conversation:
                tail, handoff = await self._writer().run(partial(self._open, conversation, owner))
                if options.get("existing") and not tail.turns:
                    raise UnknownConversation(conversation)
                if options.get("retry") and [t.message for t in tail.turns[-1:]] == [
                    printable(message)
                ]:
                    tail = replace(tail, turns=tail.turns[:-1], replacing=True)
                channel = self._channel(
                    tail, _is_late(tail, message, arrived, options.get("replies_to"))
                )
                history = [said for turn in tail.turns for said in turn.as_messages()]
            # The last event waits until the turn is stored.
            log = TurnLog(lambda event: None if isinstance(event, AnswerEvent) else emit(event))
            turn = new_turn(self.bot.setup, message, history, user, today, log)
            if handoff and handoff.is_open:
                admitted()
                answer = await self.desk.forward(handoff, turn.message)
            else:
                async with self._metered(owner, log.usage):
                    admitted()
                    with through(channel):
                        answer = (await self.bot.run(turn))["answer"]
            stored = StoredTurn(message=printable(message), answer=answer, today=today)
            if conversation and not await self._writer().written(
                partial(self.store.append, tail, stored)
            ):
                answer = answer.model_copy(update={"warnings": [*answer.warnings, _UNSAVED]})
        emit(AnswerEvent(answer))
        return answer

    def _start(self) -> Sequence[Future[None]]:
        days = self.bot.config.server.retention_days
        work = [self.desk.retry_forever()] if self.desk.has_webhook else []
        work += [self._expire_forever(days)] if days else []
        return [
            Context().run(asyncio.run_coroutine_threadsafe, each, loop.core_loop()) for each in work
        ]

    async def _expire_forever(self, days: int) -> None:
        from arklex_search.conversations.forgetting import expire

        while True:
            try:
                while await asyncio.to_thread(expire, self.store, days):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
            except ServiceError as error:
                logger.warning("Old conversations were not deleted: %s", error)
            await asyncio.sleep(_EXPIRY_SECONDS)

    def _open(self, conversation: str, owner: Owner) -> tuple["Tail", "Handoff | None"]:
        self.start()
        self.store.check_writable()  # before anything is paid for
        tail = self.store.tail(conversation, owner, HISTORY_TURNS)
        return tail, self.desk.of(tail)

    def _channel(self, tail: "Tail", is_late: bool) -> Channel:
        from arklex_search.conversations.channel import StoredChannel

        return StoredChannel(tail, self.store, self._writer(), self.desk, is_late)

    @asynccontextmanager
    async def _in_order(self, conversation: str | None, owner: Owner) -> AsyncIterator[None]:
        """Wait for the conversation's earlier turns, so that this one can follow them up."""
        lock = asyncio.Lock()
        if conversation:
            lock = self._queues().setdefault((conversation, owner), lock)
        try:
            await asyncio.wait_for(lock.acquire(), self.bot.config.limits.turn_seconds)
        except TimeoutError:
            raise OverLimit("this conversation is still busy with earlier messages", 5) from None
        try:
            yield
        finally:
            lock.release()

    @asynccontextmanager
    async def _metered(self, owner: Owner, usage: Usage) -> AsyncIterator[None]:
        """Refuse a turn over a daily cap; else charge what `usage` has come to, however it ends."""
        server, day = self.bot.config.server, datetime.now(UTC).date()
        caps = (server.daily_cap, server.daily_cap_per_user)
        if reserved := any(cap != DailyCap() for cap in caps):
            await self._writer().run(partial(self.store.reserve_search, day, owner, *caps))
        try:
            yield
        finally:
            spent = (usage.searches - reserved, usage.prompt_tokens + usage.completion_tokens)
            if any(spent):
                spend = partial(self.store.spend, day, owner, *spent)
                if reserved:  # the next turn must find it counted
                    await self._writer().written(spend)
                else:
                    self._writer().write(spend)


def _is_late(tail: "Tail", message: str, arrived: datetime, replies_to: str | None) -> bool:
    """As the second of a double send is, or a message from a tab that shows an older answer."""
    if not (tail.turns and tail.last) or tail.replacing:
        return False
    if replies_to:
        return replies_to != tail.turns[-1].answer.id
    is_repeat = printable(message) == tail.turns[-1].message
    return arrived < tail.last[1] + timedelta(seconds=is_repeat)


def _check(conversation: str | None, user: str | None) -> None:
    if conversation is not None and not re.fullmatch(NAME_PATTERN, conversation):
        raise UsageError("a conversation id is 1 to 128 letters, digits and _ . : @ -")
    if user and not re.fullmatch(USER_PATTERN, user):
        raise UsageError("a user is at most 200 characters, with no control characters")


def _identity(config: BotConfig) -> str:
    """What tells bots apart in the default store, which they share."""
    if config.path:
        return str(config.path.resolve())
    # Python objects differ from run to run, so only their kind counts.
    settings = config.model_dump(exclude={"limits", "server"}, exclude_defaults=True)
    text = json.dumps(settings, sort_keys=True, default=_lasting_form)
    return f"{_outline(config)} #{sha256(text.encode()).hexdigest()[:12]}"


def _outline(config: BotConfig) -> str:
    return " ".join([config.role, *(worker.name for worker in config.workers)]).strip()


def _lasting_form(value: Any) -> str:
    if isinstance(value, Path | re.Pattern):
        return str(value)
    return f"{getattr(value, '__name__', type(value).__name__)} {getattr(value, 'base_url', '')}"
