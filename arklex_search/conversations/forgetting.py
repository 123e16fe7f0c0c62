"""Deleting a conversation, what is too old, or all that is known of one user."""

import asyncio
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from arklex_search.conversations.records import Owner, now_in_utc
from arklex_search.conversations.schema import (
    actions,
    cause,
    conversations,
    deliveries,
    handoffs,
    spending,
    turns,
)
from arklex_search.conversations.store import Store
from arklex_search.errors import ServiceError

_BATCH = 200  # conversations in one transaction, so that turns are not kept waiting
_EXPIRY_SECONDS = 3600
logger = logging.getLogger("arklex_search")


def delete(store: Store, conversation: str, owner: Owner | None) -> None:
    with store.transaction() as db:
        _remove(db, store.bot, conversations.c.id == store.find(db, conversation, owner).id)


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
        _remove(db, store.bot, touched & (conversations.c.updated < oldest))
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
    with store.transaction() as db:
        count = _remove(db, store.bot, conversations.c.user_id == user)
        # A turn that was never stored may still have acted, or asked for a person.
        _remove_dealings(db, lambda table: (table.c.bot == store.bot) & (table.c.user_id == user))
        db.execute(spending.delete().filter_by(bot=store.bot, user_id=user))
    if store.engine.name == "sqlite":
        _rewrite_file(store.engine)
    return count


def _remove(db: sa.Connection, bot: str, which: sa.ColumnElement[bool]) -> int:
    """Delete conversations with all that belongs to them, and count them."""
    chosen = sa.select(conversations.c.id).filter_by(bot=bot).where(which)
    db.execute(chosen.order_by("id").with_for_update())  # or a turn could be added midway

    def theirs(table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.bot == bot) & table.c.conversation.in_(chosen)

    _remove_dealings(db, theirs)
    db.execute(turns.delete().where(theirs(turns)))
    return db.execute(conversations.delete().filter_by(bot=bot).where(which)).rowcount


def _remove_dealings(db: sa.Connection, theirs: Callable[[sa.Table], Any]) -> None:
    """Actions and handoffs. An action's bare key stays, since a yes may still be on its way."""
    db.execute(
        actions.update().where(theirs(actions)).values(conversation="", user_id="", record="")
    )
    owed = deliveries.c.handoff.in_(sa.select(handoffs.c.id).where(theirs(handoffs)))
    db.execute(deliveries.delete().where(owed))
    db.execute(handoffs.delete().where(theirs(handoffs)))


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
