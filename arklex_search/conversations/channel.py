"""A stored conversation as a channel: what ran is known to every replica, and after a crash."""

from functools import partial

from arklex_search.conversations.desk import Desk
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
        return await self._writer.run(partial(self._store.claim, self._tail, record))

    async def has_run(self, key: str) -> bool:
        return await self._writer.run(partial(self._store.has_run, key))

    async def settle(self, record: ActionRecord) -> None:
        await self._writer.written(partial(self._store.settle, self._tail, record))

    async def hand_off(self, webhook: Webhook, turn: Turn) -> Delivery:
        return (
            "passed_on" if await self._desk.request(self._tail, webhook, turn) else "still_trying"
        )
