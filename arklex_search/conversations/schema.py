"""The tables, and opening a database that holds them."""

from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

import sqlalchemy as sa

from arklex_search.conversations.records import STORE_SECONDS
from arklex_search.errors import UsageError, require_extra
from arklex_search.forking import around_fork

VERSION = 2
_CREATION_LOCK = int.from_bytes(b"arklex")

metadata = sa.MetaData()
versions = sa.Table("arklex_version", metadata, sa.Column("version", sa.Integer, primary_key=True))
conversations = sa.Table(
    "arklex_conversations",
    metadata,
    sa.Column("bot", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("key_name", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("turn_count", sa.Integer, nullable=False),
    sa.Column("updated", sa.DateTime, nullable=False),  # UTC, as all times here
    sa.Index("arklex_conversations_by_owner", "bot", "key_name", "user_id", "updated"),
)
turns = sa.Table(
    "arklex_turns",
    metadata,
    sa.Column("bot", sa.Text, primary_key=True),
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("created", sa.DateTime, nullable=False),
    sa.Column("turn", sa.Text, nullable=False),  # a StoredTurn as JSON; jsonb would refuse \u0000
    sa.Column("answer_id", sa.Text),
    sa.Column("rating", sa.Text),
    sa.Column("comment", sa.Text),
    sa.ForeignKeyConstraint(["bot", "conversation"], [conversations.c.bot, conversations.c.id]),
    sa.Index("arklex_turns_by_answer", "answer_id"),
    sa.Index("arklex_turns_by_time", "bot", "created"),
)
spending = sa.Table(
    "arklex_spending",
    metadata,
    sa.Column("bot", sa.Text, primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("key_name", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("searches", sa.BigInteger, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
)
actions = sa.Table(
    "arklex_actions",
    metadata,
    sa.Column("bot", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),  # inserting it is the right to run the action
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("created", sa.DateTime, nullable=False),
    sa.Column("record", sa.Text, nullable=False),  # an ActionRecord as JSON
    sa.Index("arklex_actions_by_conversation", "bot", "conversation"),
)
handoffs = sa.Table(
    "arklex_handoffs",
    metadata,
    sa.Column("bot", sa.Text, primary_key=True),
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("key_name", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("worker", sa.Text, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Index("arklex_handoffs_by_id", "id", unique=True),
)
deliveries = sa.Table(
    "arklex_deliveries",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("bot", sa.Text, nullable=False),
    sa.Column("handoff", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due", sa.Float, nullable=False),  # seconds since 1970
)

_engines = WeakSet[sa.Engine]()


def _drop_connections(close: bool) -> None:
    for engine in list(_engines):
        engine.dispose(close)


# SQLite takes a connection that is open across a fork for one that still holds its locks.
around_fork(before=lambda: _drop_connections(True), after_in_child=lambda: _drop_connections(False))


def open_database(location: str, folder: Path) -> sa.Engine:
    """Connect to a URL, or a SQLite file relative to `folder`, and create or upgrade its tables."""
    engine = _engine(location, folder)
    try:
        _create_tables(engine)
    except (sa.exc.DBAPIError, UsageError) as error:
        engine.dispose()
        where = engine.url.database if engine.name == "sqlite" else engine.url.set(query={})
        raise UsageError(f"conversation store {where}: {cause(error)}") from None
    _engines.add(engine)
    return engine


def cause(error: Exception) -> str:
    """The driver's first line: later ones may quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _engine(location: str, folder: Path) -> sa.Engine:
    location = location.removeprefix("sqlite:///")
    if "://" not in location:
        path = (folder / Path(location).expanduser()).resolve()
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
        except OSError as error:
            raise UsageError(f"conversation store {path}: {error.strerror}") from None
        url = sa.URL.create("sqlite", database=str(path))
        return sa.create_engine(
            url,
            hide_parameters=True,
            connect_args={"timeout": STORE_SECONDS},
            pool_timeout=STORE_SECONDS,
        )
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise UsageError("store: give a SQLite file or postgresql://USER:PASSWORD@HOST/DATABASE")
    require_extra("postgres", "psycopg", "A PostgreSQL store")
    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
    return sa.create_engine(
        url,
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=STORE_SECONDS,
        connect_args={"prepare_threshold": None},  # a transaction pooler cannot keep them
    )


def _create_tables(engine: sa.Engine) -> None:
    with engine.begin() as db:
        if engine.name == "sqlite":  # replicas may start at the same moment
            db.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
        if not sa.inspect(db).has_table(versions.name):
            metadata.create_all(db)
            db.execute(versions.insert().values(version=VERSION))
        found = db.scalar(sa.select(sa.func.max(versions.c.version)))
        if found in range(1, VERSION):
            from arklex_search.conversations.migrations import upgrade

            upgrade(db, found, VERSION)
            db.execute(versions.update().values(version=VERSION))
        elif found != VERSION:
            raise UsageError(
                f"its format is version {found} and this release reads version {VERSION}; "
                "upgrade arklex-search"
            )
    if engine.name == "sqlite":
        # The mode is kept in the file, so losing a race to set it does no harm.
        with engine.connect() as db, suppress(sa.exc.OperationalError):
            db.exec_driver_sql("PRAGMA journal_mode=WAL")
