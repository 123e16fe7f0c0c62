"""A drop-in worker that answers from the live rows of a SQLite or PostgreSQL database."""

import asyncio
import re
import sqlite3
import time
from heapq import nlargest
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sql
from pydantic import Field

import arklex_search as arklex
from arklex_search import MessageState, ServiceError, UsageError


class DatabaseOptions(arklex.WorkerOptions):
    query: str
    url: str = Field("", repr=False)
    url_env: str = ""
    max_rows: Annotated[int, Field(gt=0)] = 10
    timeout: Annotated[float, Field(ge=0.01)] = 10


@arklex.register_worker
class DatabaseWorker(arklex.BaseWorker):
    description = "Answer questions about the user's own orders and account from the database"
    Options = DatabaseOptions

    def _create_action_graph(self) -> Any:
        return arklex.chain(rows=self._rows, tool_generator=arklex.ToolGenerator.context_generate)

    async def prepare(self, config: arklex.BotConfig, progress: Any) -> list[str]:
        self._query = sql.text(self.options.query)
        self._parameters = set(self._query.compile().params)
        if self._parameters - {"user", "terms"}:
            raise UsageError(f"{self.name}: the query may use only :user and :terms")
        if "terms" in self._parameters:
            self._query = self._query.bindparams(sql.bindparam("terms", expanding=True))
        url = self.options.url or config.environment.get(self.options.url_env)
        self._engine = _engine(url, config.path.parent if config.path else Path(), self.options)
        return []

    async def _rows(self, state: MessageState) -> MessageState:
        turn, question = arklex.current_turn(), await arklex.standalone_query(state)
        if "user" in self._parameters:
            turn.require_user()
        turn.searching(question)
        with turn.stage("search"):
            rows = await asyncio.to_thread(self._select, question, turn.user)
        shown = rows[: self.options.max_rows]
        title = "Database" if shown == rows else f"Database (only {len(shown)} of the rows)"
        source = arklex.Source(url="database", title=title, kind="database", passages=shown)
        return {"sources": [source] if rows else []}

    def _select(self, question: str, user: str | None) -> list[str]:
        """The rows most like the question, and one over the cap. Ties keep the query's order."""
        asked, seconds = _features(question), self.options.timeout
        values = {"user": user, "terms": re.findall(r"\w[\w-]*", question.lower())[:100]}
        deadline = time.monotonic() + seconds

        def likeness(row: str) -> int:
            if time.monotonic() > deadline:
                raise TimeoutError
            return len(asked & _features(row))

        try:
            with self._engine.connect() as db:
                if db.dialect.name == "postgresql":
                    db.exec_driver_sql(f"SET LOCAL statement_timeout = {seconds * 1000:.0f}")
                found = db.execute(self._query, values, execution_options={"yield_per": 500})
                return nlargest(self.options.max_rows + 1, map(_passage, found), key=likeness)
        except (sql.exc.SQLAlchemyError, TimeoutError) as error:
            if time.monotonic() > deadline:
                raise ServiceError("timeout", "database", f"no answer in {seconds:g} s") from None
            # A failed connection may quote its password, and a data error someone else's row.
            safe = getattr(error, "statement", None) or self._engine.name == "sqlite"
            safe = safe and not isinstance(error, sql.exc.DataError)
            reason = str(error).partition("\n")[0] if safe else "the database could not be read"
            raise ServiceError("outage", "database", reason) from None


def _engine(url: str, folder: Path, options: DatabaseOptions) -> sql.Engine:
    """An engine that cannot write. A `.sql` script is loaded into memory."""
    if match := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://(.*)", url):
        try:
            import psycopg
        except ImportError:
            raise UsageError('PostgreSQL needs an extra: pip install ".[postgres]"') from None
        address, seconds = f"postgresql://{match[1]}", int(options.timeout) + 1
        return sql.create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(
                address, connect_timeout=seconds, prepare_threshold=None
            ),
            poolclass=sql.NullPool,
        ).execution_options(postgresql_readonly=True)
    if not url.startswith("sqlite:///"):
        raise UsageError(f"set {options.url_env or 'url'} to a sqlite:/// or postgresql:// address")
    if not (path := (folder / url.removeprefix("sqlite:///")).resolve()).is_file():
        raise UsageError(f"the database {path} does not exist")

    def connect() -> sqlite3.Connection:
        script, deadline = path.suffix.lower() == ".sql", time.monotonic() + options.timeout
        address = ":memory:" if script else f"{path.as_uri()}?mode=ro"
        db = sqlite3.connect(address, timeout=options.timeout, uri=True)
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        db.executescript(path.read_text("utf-8-sig") if script else "")
        db.execute("PRAGMA query_only = ON")
        return db

    return sql.create_engine("sqlite://", creator=connect, poolclass=sql.NullPool)


def _passage(row: sql.Row[Any]) -> str:
    cells = zip(row._fields, row, strict=True)
    return " ".join("; ".join(f"{k}: {v}" for k, v in cells if v is not None).split())


def _features(text: str) -> set[object]:
    """Terms, and pairs of words, which tell A-17 from B-17."""
    return {*arklex.terms(text), *pairwise(arklex.words(text))}
