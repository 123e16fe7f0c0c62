"""A bot with a memory: each turn reads the history, runs within the caps and is stored."""

import asyncio
import re
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import Context
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from arklex_search import files, loop
from arklex_search.config.serving import DailyCap
from arklex_search.conversations.channel import StoredChannel
from arklex_search.conversations.desk import Desk
from arklex_search.conversations.forgetting import delete, erase, expire_forever
from arklex_search.conversations.handoffs import Handoff
from arklex_search.conversations.naming import name_of
from arklex_search.conversations.order import Lines, in_line
from arklex_search.conversations.records import (
    COMMENT_CHARS,
    NAME_PATTERN,
    USER_PATTERN,
    Conversation,
    Owner,
    Rating,
    StoredTurn,
    Summary,
    UnknownConversation,
    now_in_utc,
)
from arklex_search.conversations.schema import open_database
from arklex_search.conversations.spending import Bill
from arklex_search.conversations.store import Store, Tail, check_writable
from arklex_search.conversations.writer import Writer
from arklex_search.core.bot import Bot
from arklex_search.core.events import AnswerEvent
from arklex_search.core.inputs import Day, as_date, checked_message, new_turn
from arklex_search.core.turn import Emit, Turn, TurnLog
from arklex_search.core.types import Answer, Message
from arklex_search.dialogue.channel import WITHOUT_ACTIONS, through
from arklex_search.errors import UsageError
from arklex_search.forking import per_process
from arklex_search.text.plain import printable

HISTORY_TURNS = 10
NOBODY = Owner()
_NO_CAPS = (DailyCap(), DailyCap())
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
        self.bot, config = bot, bot.config
        given = url or config.environment.get("ARKLEX_SEARCH_STORE")
        location = given or config.store
        engine = open_database(
            str(location or files.user_folder("data") / "conversations.db"),
            folder=config.path.parent if config.path and not given else Path(),
        )
        # Replicas may keep their config anywhere, so a store of the bot's own needs no name.
        self.store = Store(engine, config.server.name or "")
        if not (config.server.name or location):
            self.store.bot = self.store.run(partial(name_of, config))
        self._writer = per_process(lambda: Writer(threads=1 if engine.name == "sqlite" else 4))
        self.lines = per_process(Lines)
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
        read = self.store.read(conversation, owner)
        if not self.desk.workers:  # nobody is sought any longer
            read.waiting = False
        return read

    def delete(self, conversation: str, owner: Owner | None = None) -> None:
        delete(self.store, conversation, owner)

    def export(self, conversation: str, owner: Owner | None = None) -> dict[str, Any]:
        """The conversation as a task file that names this bot's config."""
        config = {"config": str(path.resolve())} if (path := self.bot.config.path) else {}
        return config | self.read(conversation, owner).as_task(self.desk.workers)

    def rate(
        self, answer_id: str, rating: Rating | None, comment: str = "", owner: Owner = NOBODY
    ) -> None:
        """Give or change the owner's rating of a stored answer. None takes it back."""
        if rating not in ("up", "down", None) or len(comment) > COMMENT_CHARS:
            raise UsageError(f"a rating is up or down, with at most {COMMENT_CHARS:,} characters")
        self.store.rate(answer_id, owner, rating, printable(comment).strip())

    def erase(self, user: str) -> int:
        """Delete all that is stored of a user. Returns the number of their conversations."""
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
        await self._writer().run(partial(self.store.run, check_writable))

    async def run_turn(
        self,
        message: str,
        options: TurnOptions,
        emit: Emit,
        admitted: Callable[[], None] = lambda: None,
    ) -> Answer:
        """One turn, on the core loop. Once `admitted` is called, it ends in an answer."""
        conversation, user = options.get("conversation"), options.get("user")
        _check(conversation, user)
        checked_message(message, self.bot.config.limits)
        owner, arrived = Owner(user or "", options.get("key", "")), now_in_utc()
        today = as_date(options.get("today"), self.bot.setup.rules)

        def begin(history: Sequence[Message]) -> Turn:
            # The last event waits until the turn is stored.
            log = TurnLog(lambda event: None if isinstance(event, AnswerEvent) else emit(event))
            return new_turn(self.bot.setup, message, history, user, today, log)

        bill: Bill | None
        if not conversation:
            with through(WITHOUT_ACTIONS):
                answer, bill = await self._run(begin(options.get("history", ())), owner, admitted)
            await self._charge(bill)
            emit(AnswerEvent(answer))
            return answer

        line, said = ascii((conversation, owner)), printable(message)
        async with in_line(self.lines(), line, self.bot.config.limits.turn_seconds):
            tail, handoff = await self._writer().run(partial(self._open, conversation, owner))
            if options.get("existing") and not tail.turns:
                raise UnknownConversation(conversation)
            if options.get("retry") and tail.turns and tail.turns[-1].message == said:
                tail = replace(tail, turns=tail.turns[:-1], replacing=True)
            turn = begin([each for earlier in tail.turns for each in earlier.as_messages()])
            if handoff and handoff.is_open:
                admitted()
                answer, bill = await self.desk.forward(handoff, turn.message), None
            else:
                is_late = _is_late(tail, said, arrived, options.get("replies_to"))
                with through(StoredChannel(tail, self.store, self._writer(), self.desk, is_late)):
                    answer, bill = await self._run(turn, owner, admitted)
            stored = StoredTurn(message=said, answer=answer, today=today)
            if not await self._writer().written(partial(self.store.append, tail, stored, bill)):
                answer = answer.model_copy(update={"warnings": [*answer.warnings, _UNSAVED]})
        emit(AnswerEvent(answer))
        return answer

    def _start(self) -> Sequence[Future[None]]:
        days = self.bot.config.server.retention_days
        work = [self.desk.retry_forever()] if self.desk.workers else []
        work += [expire_forever(self.store, days)] if days else []
        return [
            Context().run(asyncio.run_coroutine_threadsafe, each, loop.core_loop()) for each in work
        ]

    def _open(self, conversation: str, owner: Owner) -> tuple[Tail, Handoff | None]:
        self.start()
        # A store that cannot be written is noticed before anything is paid for.
        tail = self.store.tail(conversation, owner, HISTORY_TURNS, writing=True)
        return tail, self.desk.of(tail)

    async def _run(
        self, turn: Turn, owner: Owner, admitted: Callable[[], None]
    ) -> tuple[Answer, Bill]:
        """Refuse a turn over a daily cap. One that is cut short is charged here."""
        server, bill = self.bot.config.server, Bill(self.store.bot, owner, turn.log.usage)
        caps = (server.daily_cap, server.daily_cap_per_user)
        if caps != _NO_CAPS:
            await self._writer().run(partial(self.store.run, lambda db: bill.reserve(db, *caps)))
        try:
            admitted()
            return (await self.bot.run(turn))["answer"], bill
        except BaseException:
            await self._charge(bill)
            raise

    async def _charge(self, bill: Bill) -> None:
        charge = partial(self.store.run, bill.charge)
        if bill.reserved:  # the next turn must find it counted
            await self._writer().written(charge)
        else:
            self._writer().write(charge)


def _is_late(tail: Tail, message: str, arrived: datetime, replies_to: str | None) -> bool:
    """As the second of a double send is, or a message from a tab that shows an older answer."""
    if not (tail.turns and tail.last) or tail.replacing:
        return False
    if replies_to:
        return replies_to != tail.turns[-1].answer.id
    is_repeat = message == tail.turns[-1].message
    return arrived < tail.last[1] + timedelta(seconds=is_repeat)


def _check(conversation: str | None, user: str | None) -> None:
    if conversation is not None and not re.fullmatch(NAME_PATTERN, conversation):
        raise UsageError("a conversation id is 1 to 128 letters, digits and _ . : @ -")
    if user and not re.fullmatch(USER_PATTERN, user):
        raise UsageError("a user is at most 200 characters, with no control characters")
