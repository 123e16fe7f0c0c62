"""A store that the first release wrote opens whole."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from arklex_search.conversations import Conversations, Owner, schema
from tests.serving.bots import FACT, PAGE, make_bot


@pytest.fixture
def released(store):
    engine = schema._engine(store, Path())
    with engine.begin() as db:
        script = (Path(__file__).with_name("version_1") / f"{engine.name}.sql").read_text("utf-8")
        for statement in script.split(";\n"):
            db.exec_driver_sql(statement)
    yield store
    engine.dispose()


def assert_whole(url):
    with closing(Conversations(make_bot(server={"name": "races"})[0], url)) as stored:
        assert [each.id for each in stored.list()] == ["chat-2", "chat-1"]
        first, second = stored.read("chat-1", Owner("ann", "shop")).turns
        assert FACT[:-1] in first.answer.text and second.message == "Merci, ça va 😀"
        assert PAGE.url in stored.ask("source?", conversation="chat-2").text
        with stored.store.engine.connect() as db:
            assert db.scalar(sa.select(sa.func.sum(schema.spending.c.searches))) >= 2
            assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_replicas_that_start_together_upgrade_it_once(released):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: schema.open_database(released, Path()).dispose(), range(4)))
    assert_whole(released)


def test_a_kill_in_the_middle_leaves_it_as_it_was(released):
    dying = (
        "import os, sys, pathlib, alembic.operations as ops;"
        "from arklex_search.conversations import schema;"
        "ops.Operations.create_index = lambda *_, **__: os.kill(os.getpid(), 9);"
        "schema.open_database(sys.argv[1], pathlib.Path())"
    )
    assert subprocess.run([sys.executable, "-c", dying, released]).returncode == -signal.SIGKILL
    assert_whole(released)
