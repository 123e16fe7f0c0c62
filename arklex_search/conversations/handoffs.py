"""Conversations that a person has, and the events still owed to the builder's webhook."""

import logging
import secrets
import time
from typing import NamedTuple

from arklex_search.conversations.records import Owner
from arklex_search.conversations.schema import deliveries, handoffs
from arklex_search.conversations.store import Store, Tail

RETRY_SECONDS = (10, 30, 120, 600, 1800, *[3600] * 72)
logger = logging.getLogger("arklex_search")


class Handoff(NamedTuple):
    """It is open from when the webhook took it, or a person replied, until it is given back."""

    id: str
    worker: str
    is_open: bool
    tail: Tail


class OwedEvent(NamedTuple):
    id: int
    handoff: str
    body: str


class Handoffs:
    """Every call blocks, and is one transaction."""

    def __init__(self, store: Store) -> None:
        self._store, self._bot = store, store.bot

    def find(self, **columns: str) -> Handoff | None:
        for row in self._store.rows(handoffs.select().filter_by(bot=self._bot, **columns)):
            tail = Tail(row.conversation, Owner(row.user_id, row.key_name))
            return Handoff(row.id, row.worker, row.is_open, tail)
        return None

    def begin(self, tail: Tail, worker: str) -> str:
        """Returns its id, which is the same if the conversation has one already."""
        row = {"conversation": tail.row_id, "id": secrets.token_hex(16), "worker": worker}
        row |= self._store.columns(tail.owner)
        adding = self._store.insert(handoffs).values(is_open=False, **row)
        either = adding.on_conflict_do_update(
            index_elements=handoffs.primary_key, set_={"worker": worker}
        )
        with self._store.transaction() as db:
            handoff = str(db.scalar(either.returning(handoffs.c.id)))
            db.execute(deliveries.delete().filter_by(handoff=handoff))  # a newer transcript follows
        return handoff

    def open(self, handoff: str) -> bool:
        """Whether this call was the one to open it."""
        waiting = handoffs.update().filter_by(id=handoff, is_open=False)
        return self._store.change(waiting.values(is_open=True))

    def end(self, handoff: str) -> bool:
        with self._store.transaction() as db:
            db.execute(deliveries.delete().filter_by(handoff=handoff))
            return bool(db.execute(handoffs.delete().filter_by(id=handoff)).rowcount)

    def owe(self, handoff: str, body: str) -> OwedEvent:
        """The caller makes the first attempt. Should it die, the retries begin all the same."""
        row = {"bot": self._bot, "handoff": handoff, "body": body, "attempts": 1}
        adding = deliveries.insert().values(due=time.time() + RETRY_SECONDS[0], **row)
        [added] = self._store.rows(adding.returning(deliveries.c.id))
        return OwedEvent(added.id, handoff, body)

    def delivered(self, owed: OwedEvent) -> None:
        self._store.change(deliveries.delete().filter_by(id=owed.id, handoff=owed.handoff))

    def take_due(self) -> list[OwedEvent]:
        """Each is put off to its next time first, so only one replica attempts it."""
        now, taken = time.time(), []
        due = deliveries.select().filter_by(bot=self._bot).where(deliveries.c.due <= now)
        for row in self._store.rows(due.order_by(deliveries.c.id).limit(50)):
            same = {"id": row.id, "attempts": row.attempts}
            if row.attempts >= len(RETRY_SECONDS):
                if self._store.change(deliveries.delete().filter_by(**same)):
                    logger.error("An event of handoff %s was never delivered", row.handoff)
                continue
            later = {"attempts": row.attempts + 1, "due": now + RETRY_SECONDS[row.attempts]}
            if self._store.change(deliveries.update().filter_by(**same).values(later)):
                taken.append(OwedEvent(row.id, row.handoff, row.body))
        return taken
