"""A stored conversation as a channel: what ran is known to every replica, and after a crash."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from arklex_search.conversations.desk import Desk
from arklex_search.conversations.records import now_in_utc
from arklex_search.conversations.schema import actions
from arklex_search.conversations.store import Store, Tail
from arklex_search.conversations.writer import Writer
from arklex_search.core.turn import Turn
from arklex_search.dialogue.channel import ActionRecord, Channel, Delivery
from arklex_search.dialogue.webhook import Webhook


class StoredChannel(Channel):
    trusts_history = carries_actions = True

    def __init__(self, tail: Tail, store: Store, writer: Writer, desk: Desk, is_late: bool) -> None:
        self.is_late = is_late
        self._tail, self._store, self._writer, self._desk = tail, store, writer, desk

    async def claim(self, record: ActionRecord) -> ActionRecord | None:
        adding = self._store.insert(actions).values(
            bot=self._store.bot,
            key=record.key,
            conversation=self._tail.row_id,
            user_id=self._tail.owner.user,
            created=now_in_utc(),
            record=record.model_dump_json(),
        )
        if await self._rows(adding.on_conflict_do_nothing().returning(actions.c.key)):
            return None
        [(kept,)] = await self._rows(self._record(record.key))  # empty after a deletion
        return ActionRecord.model_validate_json(kept) if kept else ActionRecord(key=record.key)

    async def has_run(self, key: str) -> bool:
        return bool(await self._rows(self._record(key)))

    async def settle(self, record: ActionRecord) -> None:
        place = {"bot": self._store.bot, "key": record.key, "conversation": self._tail.row_id}
        settled = actions.update().filter_by(**place).values(record=record.model_dump_json())
        await self._writer.written(partial(self._store.change, settled))

    async def hand_off(self, webhook: Webhook, turn: Turn) -> Delivery:
        taken = await self._desk.request(self._tail, webhook, turn)
        return "passed_on" if taken else "still_trying"

    async def _rows(self, statement: sa.Executable) -> Sequence[Any]:
        return await self._writer.run(partial(self._store.rows, statement))

    def _record(self, key: str) -> sa.Executable:
        return sa.select(actions.c.record).filter_by(bot=self._store.bot, key=key)
