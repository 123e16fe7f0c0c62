"""Deleting what is too old, and all that is known of one user."""

import asyncio
import logging
from datetime import timedelta

import sqlalchemy as sa

from arklex_search.conversations.records import now_in_utc
from arklex_search.conversations.schema import (
    actions,
    cause,
    conversations,
    deliveries,
    handoffs,
    spending,
    turns,
)
from arklex_search.conversations.store import BLANK_ACTION, Store
from arklex_search.errors import ServiceError

_BATCH = 200  # conversations in one transaction, so that turns are not kept waiting
_EXPIRY_SECONDS = 3600
logger = logging.getLogger("arklex_search")


async def expire_forever(store: Store, days: int) -> None:
    while True:
        try:
            while await asyncio.to_thread(_expire, store, days):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        except ServiceError as error:
            logger.warning("Old conversations were not deleted: %s", error)
        await asyncio.sleep(_EXPIRY_SECONDS)


def _expire(store: Store, days: int) -> bool:
    """Delete some of what is older than `days`. Returns whether there may be more."""
    oldest, bot = now_in_utc() - timedelta(days), {"bot": store.bot}
    with store.transaction() as db:
        old = sa.select(turns.c.conversation).filter_by(**bot).where(turns.c.created < oldest)
        batch = set(db.scalars(old.limit(_BATCH)))
        touched = conversations.c.id.in_(batch)
        store.remove(db, touched & (conversations.c.updated < oldest))
        # One that goes on loses its old turns, and its title, which is its first message.
        db.execute(conversations.update().filter_by(**bot).where(touched).values(title="…"))
        aged = turns.c.conversation.in_(batch) & (turns.c.created < oldest)
        db.execute(turns.delete().filter_by(**bot).where(aged))
        if not batch:
            db.execute(actions.delete().filter_by(**bot).where(actions.c.created < oldest))
            db.execute(spending.delete().filter_by(**bot).where(spending.c.day < oldest.date()))
    return bool(batch)


def erase(store: Store, user: str) -> int:
    """Under every key. Returns the number of conversations."""
    theirs = {"bot": store.bot, "user_id": user}
    with store.transaction() as db:
        count = store.remove(db, conversations.c.user_id == user)
        # A turn that was never stored may still have acted, or asked for a person.
        db.execute(actions.update().filter_by(**theirs).values(BLANK_ACTION))
        owed = deliveries.c.handoff.in_(sa.select(handoffs.c.id).filter_by(**theirs))
        db.execute(deliveries.delete().where(owed))
        for table in (handoffs, spending):
            db.execute(table.delete().filter_by(**theirs))
    if store.engine.name == "sqlite":
        _rewrite_file(store.engine)
    return count


def _rewrite_file(engine: sa.Engine) -> None:
    """Deleted rows linger in SQLite's free pages and in its log."""
    try:
        with engine.connect() as db:
            db.exec_driver_sql("VACUUM")
            busy = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        problem = "another program is reading it" if busy else ""
    except sa.exc.SQLAlchemyError as error:
        problem = cause(error)
    if problem:
        message = (
            f"the user is deleted, but the store's file may hold traces ({problem}); erase again"
        )
        raise ServiceError("outage", "store", message)
