"""One bot's turns and spending in SQL. Every call blocks, and is one transaction."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from arklex_search.config.serving import DailyCap
from arklex_search.conversations.records import (
    NAME_PATTERN,
    STORE_SECONDS,
    Conversation,
    OverLimit,
    Owner,
    StoredTurn,
    Summary,
    UnknownAnswer,
    UnknownConversation,
    now_in_utc,
)
from arklex_search.conversations.schema import (
    actions,
    cause,
    conversations,
    deliveries,
    handoffs,
    spending,
    turns,
)
from arklex_search.dialogue.channel import ActionRecord
from arklex_search.errors import ServiceError, UsageError
from arklex_search.text.plain import one_line

EVERYONE = Owner(key="*")
# The bare key of an action stays, since a yes to it may still be on its way.
BLANK_ACTION = {"conversation": "", "user_id": "", "record": ""}


@dataclass(frozen=True)
class Tail:
    """The end of a conversation, as a turn found it."""

    row_id: str
    owner: Owner
    turns: Sequence[StoredTurn] = ()
    last: tuple[int, datetime] | None = None
    """The last turn's number and time, by which a deletion is noticed."""
    replacing: bool = False
    """Whether the new turn takes the place of that last one."""

    @property
    def conversation(self) -> str:
        return _conversation_id(self.row_id)


class Store:
    """Where an `owner` may be None, that means the operator, who sees everyone's.

    Each owner has ids of their own, so a row's id is `ID/OWNER'S DIGEST`, or in older rows `ID`.
    """

    def __init__(self, engine: sa.Engine, bot: str) -> None:
        self.engine, self.bot = engine, bot
        self.insert: Any = sqlite.insert if engine.name == "sqlite" else postgresql.insert
        # The upsert locks the conversation's row, so turns from any replica get distinct numbers.
        new, old = (opening := self.insert(conversations)).excluded, conversations.c
        self._next_number = opening.on_conflict_do_update(
            index_elements=conversations.primary_key,
            set_={"turn_count": old.turn_count + 1, "updated": new.updated},
        ).returning(old.turn_count)
        new, old = (adding := self.insert(spending)).excluded, spending.c
        self._add_spending = adding.on_conflict_do_update(
            index_elements=spending.primary_key,
            set_={"searches": old.searches + new.searches, "tokens": old.tokens + new.tokens},
        ).returning(old.searches, old.tokens)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as db:
                if self.engine.name != "sqlite":  # a pooler would lose a session's setting
                    db.exec_driver_sql(f"SET LOCAL lock_timeout = {STORE_SECONDS * 1000:.0f}")
                yield db
        except sa.exc.SQLAlchemyError as error:
            message = f"the conversation store failed: {cause(error)}"
            raise ServiceError("outage", "store", message) from None

    def check_writable(self) -> None:
        with self.transaction() as db:
            for table in (conversations, turns):
                db.exec_driver_sql(f"DELETE FROM {table.name} WHERE 1 = 0")

    def adopt(self, former_name: str) -> None:
        """Take over what is stored under another name, unless this bot has anything of its own."""
        tables = (conversations, turns, spending)
        with self.transaction() as db:

            def used(name: str) -> bool:
                return any(
                    db.execute(t.select().filter_by(bot=name).limit(1)).first() for t in tables
                )

            for table in tables if used(former_name) and not used(self.bot) else ():
                db.execute(table.update().filter_by(bot=former_name).values(bot=self.bot))

    def namesakes(self, start: str) -> Sequence[str]:
        """The names that begin with `start`, unless this bot has conversations of its own."""
        bot = conversations.c.bot
        with self.transaction() as db:
            names = db.scalars(
                sa.select(bot).where(bot.startswith(start, autoescape=True)).distinct()
            ).all()
        return [] if self.bot in names else names

    def tail(self, conversation: str, owner: Owner, count: int) -> Tail:
        """The last turns, oldest first. An id that the owner has not used has none."""
        with self.transaction() as db:
            if (head := self._head(db, conversation, owner)) is None:
                return Tail(_row_id(conversation, owner), owner)
            rows = self._turns(db, head.id, after=head.turn_count - count)
        last = (rows[-1].number, rows[-1].created) if rows else None
        return Tail(head.id, owner, _parsed(rows), last)

    def lead_up(self, row_id: str, number: int, count: int) -> tuple[str, list[StoredTurn]]:
        """A conversation's user, and the turns just before one of its turns."""
        with self.transaction() as db:
            user = db.scalar(sa.select(conversations.c.user_id).filter_by(bot=self.bot, id=row_id))
            rows = self._turns(db, row_id, after=number - count - 1)
        return user or "", _parsed([row for row in rows if row.number < number])

    def append(self, tail: Tail, turn: StoredTurn) -> None:
        """Add a turn, unless the conversation that it followed up has been deleted meanwhile."""
        now = now_in_utc()
        title = one_line(turn.message or turn.answer.text)[:80]
        head = {"id": tail.row_id, "title": title, "turn_count": 1, "updated": now}
        place = {"bot": self.bot, "conversation": tail.row_id}
        row = {"created": now, "turn": turn.model_dump_json(), "answer_id": turn.answer.id or None}
        with self.transaction() as db:
            if tail.last and tail.replacing:
                old = turns.update().filter_by(number=tail.last[0], created=tail.last[1], **place)
                db.execute(old.values(rating=None, comment=None, **row))
                db.execute(
                    conversations.update()
                    .filter_by(bot=self.bot, id=tail.row_id)
                    .values(updated=now)
                )
                return None
            number = db.scalar(self._next_number, head | self.columns(tail.owner))
            if tail.last:
                followed = sa.select(turns.c.created).filter_by(number=tail.last[0], **place)
                if db.scalar(followed) != tail.last[1]:
                    return db.rollback()
            db.execute(turns.insert(), place | row | {"number": number})
        return None

    def read(self, conversation: str, owner: Owner | None) -> Conversation:
        with self.transaction() as db:
            head = self._head(db, conversation, owner)
            if not (rows := head and self._turns(db, head.id, after=0)):
                raise UnknownConversation(conversation)
            place = {"bot": self.bot, "conversation": head.id}
            ran = map(
                ActionRecord.model_validate_json,
                db.scalars(sa.select(actions.c.record).filter_by(**place)),
            )
            records = sorted(ran, key=lambda record: record.started)
            handoff = bool(db.scalar(sa.select(handoffs.c.is_open).filter_by(**place)))
        return Conversation(
            **dict(_summary(head)), turns=_parsed(rows), actions=records, handoff=handoff
        )

    def claim(self, tail: Tail, record: ActionRecord) -> ActionRecord | None:
        """Record that an action starts. If one with its key ever did, that one's record instead."""
        key = {"bot": self.bot, "key": record.key}
        row: dict[str, Any] = key | {
            "conversation": tail.row_id,
            "record": record.model_dump_json(),
        }
        row |= {"user_id": tail.owner.user, "created": now_in_utc()}
        adding = self.insert(actions).values(row).on_conflict_do_nothing().returning(actions.c.key)
        with self.transaction() as db:
            if db.scalar(adding):
                return None
            earlier = db.execute(sa.select(actions.c.record).filter_by(**key)).scalar_one()
        return (
            ActionRecord.model_validate_json(earlier) if earlier else ActionRecord(key=record.key)
        )

    def has_run(self, key: str) -> bool:
        with self.transaction() as db:
            return bool(db.scalar(sa.select(actions.c.key).filter_by(bot=self.bot, key=key)))

    def settle(self, tail: Tail, record: ActionRecord) -> None:
        claimed = actions.update().filter_by(bot=self.bot, key=record.key, conversation=tail.row_id)
        with self.transaction() as db:
            db.execute(claimed.values(record=record.model_dump_json()))

    def delete(self, conversation: str, owner: Owner | None) -> None:
        with self.transaction() as db:
            if (head := self._head(db, conversation, owner, lock=True)) is None:
                raise UnknownConversation(conversation)
            self.remove(db, conversations.c.id == head.id)

    def remove(self, db: sa.Connection, which: sa.ColumnElement[bool]) -> int:
        """Delete conversations with all that belongs to them, and count them."""
        chosen = sa.select(conversations.c.id).where(conversations.c.bot == self.bot, which)

        def theirs(table: sa.Table) -> Any:
            return (table.c.bot == self.bot) & table.c.conversation.in_(chosen)

        db.execute(actions.update().where(theirs(actions)).values(BLANK_ACTION))
        owed = deliveries.c.handoff.in_(sa.select(handoffs.c.id).where(theirs(handoffs)))
        db.execute(deliveries.delete().where(owed))
        for table in (handoffs, turns):
            db.execute(table.delete().where(theirs(table)))
        return db.execute(conversations.delete().filter_by(bot=self.bot).where(which)).rowcount

    def rate(self, answer_id: str, owner: Owner, rating: str | None, comment: str) -> None:
        mine = sa.select(conversations.c.id).filter_by(**self.columns(owner))
        rated = turns.update().filter_by(bot=self.bot, answer_id=answer_id)
        rated = rated.where(turns.c.conversation.in_(mine)).values(rating=rating, comment=comment)
        with self.transaction() as db:
            if not (answer_id.isalnum() and db.execute(rated).rowcount):
                raise UnknownAnswer(answer_id)

    def summaries(self, owner: Owner | None, limit: int | None, offset: int) -> list[Summary]:
        query = conversations.select().filter_by(**self.columns(owner))
        query = query.order_by(conversations.c.updated.desc()).limit(limit).offset(offset)
        with self.transaction() as db:
            return [_summary(head) for head in db.execute(query)]

    def reserve_search(self, day: date, owner: Owner, total: DailyCap, each: DailyCap) -> None:
        """Count a search before it is made, so that simultaneous turns cannot all pass a cap."""
        with self.transaction() as db:
            for who, cap, whose in ((EVERYONE, total, "this bot's"), (owner, each, "your")):
                searches, tokens = self._spend(db, day, who, 1, 0)
                for what, spent in (("searches", searches - 1), ("tokens", tokens)):
                    if (most := getattr(cap, what)) is not None and spent >= most:
                        midnight = datetime.combine(day + timedelta(days=1), time(), UTC)
                        wait = (midnight - datetime.now(UTC)).total_seconds()
                        raise OverLimit(f"{whose} daily cap of {most:,} {what} is used up", wait)

    def spend(self, day: date, owner: Owner, searches: int, tokens: int) -> None:
        with self.transaction() as db:
            for who in (EVERYONE, owner):
                self._spend(db, day, who, searches, tokens)

    def _spend(self, db: sa.Connection, day: date, who: Owner, searches: int, tokens: int) -> Any:
        amounts = {"day": day, "searches": searches, "tokens": tokens}
        return db.execute(self._add_spending, amounts | self.columns(who)).one()

    def columns(self, owner: Owner | None) -> dict[str, Any]:
        return {"bot": self.bot} | ({"key_name": owner.key, "user_id": owner.user} if owner else {})

    def _head(self, db: sa.Connection, name: str, owner: Owner | None, lock: bool = False) -> Any:
        if not re.fullmatch(NAME_PATTERN if owner else r"[!-~]{1,200}", name):
            return None
        row_id = conversations.c.id
        named: sa.ColumnElement[bool]
        if owner:
            named = row_id.in_([name, _row_id(name, owner)])
        else:
            name, exact = name.removesuffix("/"), name.endswith("/")
            scoped = sa.func.substr(row_id, 1, len(name) + 1) == f"{name}/"
            named = row_id == name if exact else (row_id == name) | scoped
        query = conversations.select().filter_by(**self.columns(owner)).where(named).limit(20)
        heads = db.execute(query.with_for_update() if lock else query).all()
        if len(heads) > 1 and not owner:
            choices = (f"{h.id}{'/' * (h.id == name)} ({h.user_id or 'no user'})" for h in heads)
            raise UsageError(f"{name!r} has several owners; give one of {', '.join(choices)}")
        return heads[0] if heads else None

    def _turns(self, db: sa.Connection, row_id: str, after: int) -> Sequence[Any]:
        query = turns.select().filter_by(bot=self.bot, conversation=row_id)
        return db.execute(query.where(turns.c.number > after).order_by(turns.c.number)).all()


def _conversation_id(row_id: str) -> str:
    return row_id.partition("/")[0]


def _row_id(conversation: str, owner: Owner) -> str:
    return f"{conversation}/{sha256(ascii((owner.key, owner.user)).encode()).hexdigest()[:32]}"


def _parsed(rows: Sequence[Any]) -> list[StoredTurn]:
    parsed = [StoredTurn.model_validate_json(row.turn) for row in rows]
    for turn, row in zip(parsed, rows, strict=True):
        turn.rating, turn.comment = row.rating, row.comment or ""
    return parsed


def _summary(head: Any) -> Summary:
    return Summary(
        id=_conversation_id(head.id),
        title=head.title,
        user=head.user_id or None,
        turn_count=head.turn_count,
        updated=head.updated.replace(tzinfo=UTC),
    )
