import asyncio
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime

import pytest
import sqlalchemy as sa

from arklex_search import Bot, ServiceError, UsageError
from arklex_search.cli.main import main
from arklex_search.conversations import (
    Conversations,
    OverLimit,
    Owner,
    StoredTurn,
    UnknownConversation,
    schema,
)
from arklex_search.conversations.manager import HISTORY_TURNS
from tests.serving.bots import PAGE, QUESTION, REPLY, eventually, make_bot


@pytest.fixture
def keep(store):
    with ExitStack() as opened:
        yield lambda bot: opened.enter_context(closing(Conversations(bot, store)))


def spent(stored, user=""):
    columns = schema.spending.c
    query = sa.select(columns.searches, columns.tokens).filter_by(key_name="", user_id=user)
    with stored.store.engine.connect() as db:
        return db.execute(query).first()


def test_another_process_resumes_with_the_sources(keep):
    first = keep(make_bot()[0]).ask(QUESTION, conversation="c", today="2024-06-01")
    bot, provider = make_bot()
    again = keep(bot)
    assert PAGE.url in again.ask("where did you get that?", conversation="c").text
    assert provider.queries == []
    [summary] = again.list()
    assert (summary.id, summary.title, summary.turn_count) == ("c", QUESTION, 2)
    assert again.read("c").turns[0].answer == first


def test_a_paid_answer_outlives_a_full_store_and_no_more_are_paid_for(keep):
    bot, provider = make_bot()
    stored = keep(bot)
    append = stored.store.append

    def failing(*arguments):
        if full:
            raise ServiceError("outage", "store", "disk full")
        append(*arguments)

    stored.store.append, full = failing, True
    answer = stored.ask(QUESTION, conversation="c")
    assert (answer.status, answer.text, "not stored" in answer.warnings[0]) == (
        "answered",
        REPLY,
        True,
    )
    with pytest.raises(ServiceError, match="disk full"):
        stored.ask(QUESTION, conversation="other")
    assert len(provider.queries) == 1
    full = False
    assert PAGE.url in stored.ask("where did you get that?", conversation="c").text
    assert stored.read("c").turn_count == 2


def test_a_read_only_store_is_noticed_before_the_model_is_called(keep):
    bot, provider = make_bot()
    engine = (stored := keep(bot)).store.engine
    lock = "PRAGMA query_only = ON" if engine.name == "sqlite" else "SET TRANSACTION READ ONLY"
    sa.event.listen(engine, "begin", lambda db: db.exec_driver_sql(lock))
    with pytest.raises(ServiceError, match=r"read-?only"):
        stored.ask(QUESTION, conversation="c")
    assert provider.queries == bot.llm.calls == []


@pytest.mark.parametrize("begun_anew", [False, True])
async def test_a_conversation_deleted_during_a_turn_stays_deleted(keep, begun_anew):
    async def meanwhile(query):
        await asyncio.to_thread(other.delete, "c")
        if begun_anew:
            await other.aask("hello", conversation="c")
        return [PAGE]

    other = keep(make_bot()[0])
    await other.aask(QUESTION, conversation="c")
    answer = await keep(make_bot(results=meanwhile)[0]).aask("Who was second?", conversation="c")
    assert answer.status == "answered"
    assert [(each.title, each.turn_count) for each in other.list()] == [("hello", 1)] * begun_anew
    assert spent(other).searches == 2  # the turn was paid for all the same


def test_postgresql_is_sent_no_prepared_statement(keep):
    stored = keep(make_bot()[0])
    if stored.store.engine.name == "sqlite":
        pytest.skip("only a pooler minds them")
    for _ in range(8):
        stored.list()
    with stored.store.engine.connect() as db:
        assert db.exec_driver_sql("SELECT name FROM pg_prepared_statements").all() == []


async def test_simultaneous_turns_survive_in_order(keep):
    async def first_is_slow(query):
        await asyncio.sleep(0.05 * (len(provider.queries) == 1))
        return [PAGE]

    bot, provider = make_bot(results=first_is_slow)
    stored, messages = keep(bot), [QUESTION, "where did you get that?", "thanks"]
    answers = await asyncio.gather(*(stored.aask(each, conversation="c") for each in messages))
    assert [turn.message for turn in stored.read("c").turns] == messages
    assert PAGE.url in answers[1].text


def test_replicas_start_and_write_at_the_same_moment(keep):
    def replica(number):
        stored = keep(make_bot()[0])
        stored.ask(f"Who won Monaco Grand Prix number {number}?", conversation="c")
        return stored

    with ThreadPoolExecutor(4) as pool:
        stored, *_ = pool.map(replica, range(4))
    assert len({turn.message for turn in stored.read("c").turns}) == 4


def test_a_long_conversation_reads_only_its_tail(keep, monkeypatch):
    stored = keep(make_bot()[0])
    stored.ask(QUESTION, conversation="c")
    [turn] = stored.read("c").turns
    for number in range(25):
        stored.store.append(
            stored.store.tail("c", Owner(), 1),
            turn.model_copy(update={"message": f"message {number}"}),
        )
    run, seen = stored.bot.run, []
    monkeypatch.setattr(stored.bot, "run", lambda turn: seen.append(turn) or run(turn))
    stored.ask("thanks", conversation="c")
    asked = [message.content for message in seen[0].history if message.role == "user"]
    assert asked == [f"message {number}" for number in range(25 - HISTORY_TURNS, 25)]


def test_a_conversation_is_its_owners_alone(keep):
    stored = keep(make_bot()[0])
    stored.ask(QUESTION, conversation="c", user="ann")
    for other in (Owner(), Owner("bob"), Owner("ann", key="other")):
        assert stored.list(other) == []
        for attempt in (stored.read, stored.delete, stored.export):
            with pytest.raises(UnknownConversation):
                attempt("c", other)
        own = stored.ask("source?", conversation="c", user=other.user, key=other.key)
        assert (own.status, PAGE.url in own.text) == ("answered", False)
        with pytest.raises(UsageError, match="several owners") as raised:
            stored.read("c")
        [anns] = re.findall(r"(c/\w+) \(ann\)", str(raised.value))[:1]
        assert stored.read(anns).user == "ann"
        stored.delete("c", other)
    stored.delete("c", Owner("ann"))
    with stored.store.engine.connect() as db:
        assert db.execute(schema.turns.select()).all() == stored.list() == []


def test_odd_text_is_stored(keep):
    stored = keep(make_bot(reply="Leclerc won \x00\ud83d 🏁 [1].")[0])
    answer = stored.ask("Who won\x00 the Monaco \ud83d Grand Prix?'; --", conversation="c")
    assert stored.read("c").turns[0].answer == answer
    for options in ({"conversation": "a/b"}, {"conversation": ""}, {"user": "a\x00"}):
        with pytest.raises(UsageError):
            stored.ask(QUESTION, **options)


async def test_replicas_share_a_cap_that_simultaneous_turns_cannot_pass(keep):
    server = {"daily_cap": {"searches": 3}, "daily_cap_per_user": {"searches": 2}}
    one, two = (keep(make_bot(server=server)[0]) for _ in range(2))
    await one.aask("thanks", user="ann")  # makes no search, so it costs none
    # Different questions, since identical ones in flight share a search.
    turns = ((one, two)[n % 2].aask(f"{QUESTION[:-1]} in 202{n}?", user="ann") for n in range(6))
    results = await asyncio.gather(*turns, return_exceptions=True)
    assert sum(isinstance(result, OverLimit) for result in results) == 4
    await two.aask(QUESTION, user="bob")
    with pytest.raises(OverLimit, match="this bot's daily cap of 3 searches"):
        await one.aask(QUESTION, user="cat")


def test_a_cancelled_turn_is_charged_and_not_stored(keep):
    bot, provider = make_bot(results=lambda query: asyncio.sleep(60))
    stored = keep(bot)
    with closing(stored.stream(QUESTION, conversation="c", user="ann")) as events:
        next(event for event in events if event.type == "searching")
        eventually(lambda: provider.queries)
    eventually(lambda: spent(stored, "ann"))
    assert spent(stored, "ann").searches == 1
    assert stored.list() == []


def test_a_newer_format_is_refused(keep):
    stored = keep(make_bot()[0])
    with stored.store.engine.begin() as db:
        db.execute(schema.versions.update().values(version=99))
        schema.spending.drop(db)
    with pytest.raises(UsageError, match=r"version 99.*upgrade"):
        keep(stored.bot)
    assert not sa.inspect(stored.store.engine).has_table(schema.spending.name)


def test_a_file_that_cannot_be_used_is_named_and_left_untouched(tmp_path):
    newer, notes = tmp_path / "newer.db", tmp_path / "notes.txt"
    with closing(sqlite3.connect(newer)) as db:
        db.executescript("CREATE TABLE arklex_version AS SELECT 99 AS version")
    notes.write_text("not a database\n" * 20)
    for path in (newer, notes):
        before = path.read_bytes()
        with pytest.raises(UsageError, match=path.name):
            Conversations(make_bot()[0], path)
        assert path.read_bytes() == before


def write_config(folder, extra=""):
    folder.mkdir(exist_ok=True)
    page = {"url": PAGE.url, "title": PAGE.title, "text": PAGE.passages[0]}
    (folder / "pages.jsonl").write_text(json.dumps(page))
    workers = "workers: [{name: SearchWorker, providers: [{name: pages, path: pages.jsonl}]}]"
    (folder / "bot.yaml").write_text(f"{workers}\n{extra}")
    return folder / "bot.yaml"


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("", "", False),
        ("store: ../both.db", "store: ../both.db", True),
        ("store: ../both.db", "store: ../both.db\nserver: {name: other}", False),
    ],
)
def test_which_bots_share_conversations(tmp_path, one, other, shared):
    first = Conversations(Bot.from_file(write_config(tmp_path / "a", one)))
    second = Conversations(Bot.from_file(write_config(tmp_path / "b", other)))
    with closing(first), closing(second):
        first.ask(QUESTION, conversation="c")
        assert len(second.list()) == shared
    assert (tmp_path / "both.db").exists() == bool(one)


def test_the_command_lists_shows_exports_and_deletes(tmp_path, capsys):
    config = write_config(tmp_path)
    with closing(Conversations(Bot.from_file(config))) as stored:
        stored.ask(f"\x1b[2J{QUESTION}", conversation="c", user="ann", today="2024-06-01")

    def command(*arguments):
        code = main(["conversations", *arguments, "--config", str(config)])
        return code, capsys.readouterr().out

    assert command("list")[1].startswith("c\t")
    shown = command("show", "c")[1]
    assert PAGE.url in shown and "\x1b" not in shown
    (task := tmp_path / "task.json").write_text(command("export", "c")[1])
    assert json.loads(task.read_text())["conversations"][0]["user_id"] == "ann"
    assert main(["run", str(task)]) == 0
    assert [command("delete", "c")[0], command("show", "c")[0], command("show")[0]] == [0, 2, 2]


def test_bots_from_dicts_keep_their_own_conversations(caplog):
    with closing(Conversations(make_bot(intro="Shop one")[0])) as stored:
        stored.ask(QUESTION, conversation="c")
    for intro, count in [("Shop two", 0), ("Shop one", 1)]:
        with closing(Conversations(make_bot(intro=intro)[0])) as stored:
            assert len(stored.list()) == count
    [name] = re.findall(r"set server.name to '(.*)'", caplog.text)
    with closing(Conversations(make_bot(intro="Edited", server={"name": name})[0])) as stored:
        assert stored.read("c").title == QUESTION


def test_what_the_first_release_stored_opens_and_goes_on():
    bot, now = make_bot()[0], datetime(2026, 1, 1)
    turn = StoredTurn(message=QUESTION, answer=bot.ask(QUESTION), today=now).model_dump_json()
    with closing(Conversations(bot)) as stored, stored.store.engine.begin() as db:
        db.execute(
            schema.conversations.insert().values(("SearchWorker", "c", "", "ann", "", 1, now))
        )
        db.execute(schema.turns.insert().values(("SearchWorker", "c", 1, now, turn)))
    with closing(Conversations(bot)) as stored:
        assert PAGE.url in stored.ask("source?", conversation="c", user="ann").text
        assert stored.read("c").turn_count == 2
