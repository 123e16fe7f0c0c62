"""One bot's turns in SQL. Every call blocks, and is one transaction."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from arklex_search.conversations.records import (
    NAME_PATTERN,
    STORE_SECONDS,
    Conversation,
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
    turns,
)
from arklex_search.conversations.spending import Bill
from arklex_search.dialogue.channel import ActionRecord
from arklex_search.errors import ServiceError, UsageError
from arklex_search.text.plain import one_line

T = TypeVar("T")


# What every turn runs is built once: building a statement costs more than running it.
_head, _turn, _given = conversations.c, turns.c, sa.bindparam
_TAIL = (
    sa.select(_head.id, _turn.number, _turn.created, _turn.turn, _turn.rating, _turn.comment)
    .join_from(conversations, turns)
    .where(*(_head[name] == _given(name) for name in ("bot", "key_name", "user_id")))
    .where((_head.id == _given("row_id")) | (_head.id == _given("name")))
    .where(_turn.number > _head.turn_count - _given("count"))
)
_FOLLOWED = (
    (_turn.bot == _given("whose"))
    & (_turn.conversation == _given("row_id"))
    & (_turn.number == _given("last"))
    & (_turn.created == _given("then"))
)
_GO_ON = (
    conversations.update()
    .filter_by(bot=_given("whose"), id=_given("row_id"))
    .where(sa.exists().where(_FOLLOWED))
    .values(turn_count=_head.turn_count + _given("added"), updated=_given("now"))
    .returning(_head.turn_count)
)
_ADD_TURN = turns.insert()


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
        opening = self.insert(conversations)
        self._begin = opening.on_conflict_do_update(
            index_elements=conversations.primary_key,
            set_={"turn_count": _head.turn_count + 1, "updated": opening.excluded.updated},
        ).returning(_head.turn_count)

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

    def run(self, work: Callable[[sa.Connection], T]) -> T:
        with self.transaction() as db:
            return work(db)

    def change(self, statement: sa.Update | sa.Delete) -> bool:
        """Whether it found a row."""
        return self.run(lambda db: bool(db.execute(statement).rowcount))

    def rows(self, statement: sa.Executable) -> Sequence[Any]:
        return self.run(lambda db: db.execute(statement).all())

    def tail(self, conversation: str, owner: Owner, count: int, writing: bool = False) -> Tail:
        """The last turns, oldest first. An id that the owner has not used has none."""
        row_id = _row_id(conversation, owner)
        given = self.columns(owner) | {"row_id": row_id, "name": conversation, "count": count}
        with self.transaction() as db:
            if writing:
                check_writable(db)
            rows = sorted(db.execute(_TAIL, given), key=lambda row: row.number)
        if not rows:
            return Tail(row_id, owner)
        return Tail(rows[-1].id, owner, _parsed(rows), (rows[-1].number, rows[-1].created))

    def lead_up(self, row_id: str, number: int, count: int) -> tuple[str, list[StoredTurn]]:
        """A conversation's user, and the turns just before one of its turns."""
        with self.transaction() as db:
            user = db.scalar(sa.select(_head.user_id).filter_by(bot=self.bot, id=row_id))
            rows = self._turns(db, row_id, after=number - count - 1)
        return user or "", _parsed([row for row in rows if row.number < number])

    def append(self, tail: Tail, turn: StoredTurn, bill: Bill | None = None) -> None:
        """Add a turn, unless the conversation that it followed up has been deleted meanwhile."""
        now, place = now_in_utc(), {"bot": self.bot, "conversation": tail.row_id}
        row = {"created": now, "turn": turn.model_dump_json(), "answer_id": turn.answer.id or None}
        with self.transaction() as db:
            # Either locks the conversation's row, so turns from any replica get distinct numbers.
            if tail.last:
                last, then = tail.last
                followed = {"whose": self.bot, "row_id": tail.row_id, "last": last, "then": then}
                number = db.scalar(_GO_ON, followed | {"added": 1 - tail.replacing, "now": now})
                if tail.replacing:
                    replacement = turns.update().values(rating=None, comment=None, **row)
                    db.execute(replacement.where(_FOLLOWED), followed)
            else:
                title = one_line(turn.message or turn.answer.text)[:80]
                head = {"id": tail.row_id, "title": title, "turn_count": 1, "updated": now}
                number = db.scalar(self._begin, head | self.columns(tail.owner))
            if number and not tail.replacing:
                db.execute(_ADD_TURN, place | row | {"number": number})
            if bill:  # last, since it locks a row that every turn needs
                bill.charge(db)

    def read(self, conversation: str, owner: Owner | None) -> Conversation:
        with self.transaction() as db:
            head = self.find(db, conversation, owner)
            place = {"bot": self.bot, "conversation": head.id}
            # Before the turns, so that a page goes on looking until it has a handoff's last one.
            owed = sa.exists().where(deliveries.c.handoff == handoffs.c.id)
            state = db.execute(sa.select(handoffs.c.is_open, owed).filter_by(**place)).first()
            if not (rows := self._turns(db, head.id, after=0)):
                raise UnknownConversation(conversation)
            records = db.scalars(sa.select(actions.c.record).filter_by(**place)).all()
        is_open, is_owed = state or (False, False)
        return Conversation(
            **dict(_summary(head)),
            turns=_parsed(rows),
            actions=sorted(map(ActionRecord.model_validate_json, records), key=lambda r: r.started),
            handoff=is_open,
            waiting=is_owed and not is_open,
        )

    def rate(self, answer_id: str, owner: Owner, rating: str | None, comment: str) -> None:
        mine = sa.select(_head.id).filter_by(id=_turn.conversation, **self.columns(owner))
        rated = turns.update().filter_by(bot=self.bot, answer_id=answer_id)
        rated = rated.where(mine.correlate(turns).exists()).values(rating=rating, comment=comment)
        if not (answer_id.isalnum() and self.change(rated)):
            raise UnknownAnswer(answer_id)

    def summaries(self, owner: Owner | None, limit: int | None, offset: int) -> list[Summary]:
        query = conversations.select().filter_by(**self.columns(owner))
        query = query.order_by(_head.updated.desc()).limit(limit).offset(offset)
        return [_summary(head) for head in self.rows(query)]

    def columns(self, owner: Owner | None) -> dict[str, Any]:
        return {"bot": self.bot} | ({"key_name": owner.key, "user_id": owner.user} if owner else {})

    def find(self, db: sa.Connection, given: str, owner: Owner | None) -> Any:
        """The conversation's own row."""
        if not re.fullmatch(NAME_PATTERN if owner else r"[!-~]{1,200}", given):
            raise UnknownConversation(given)
        name = given.removesuffix("/")
        named = _head.id == name
        if owner:
            named |= _head.id == _row_id(name, owner)
        elif name == given:  # with a last slash, only an older row is meant
            named |= sa.func.substr(_head.id, 1, len(name) + 1) == f"{name}/"
        query = conversations.select().filter_by(**self.columns(owner)).where(named)
        if not (heads := db.execute(query.limit(20)).all()):
            raise UnknownConversation(given)
        if len(heads) > 1 and not owner:
            choices = (f"{h.id}{'/' * (h.id == name)} ({h.user_id or 'no user'})" for h in heads)
            raise UsageError(f"{name!r} has several owners; give one of {', '.join(choices)}")
        return heads[0]

    def _turns(self, db: sa.Connection, row_id: str, after: int) -> Sequence[Any]:
        query = turns.select().filter_by(bot=self.bot, conversation=row_id)
        return db.execute(query.where(_turn.number > after).order_by(_turn.number)).all()


def check_writable(db: sa.Connection) -> None:
    for table in (conversations, turns):
        db.exec_driver_sql(f"DELETE FROM {table.name} WHERE 1 = 0")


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
