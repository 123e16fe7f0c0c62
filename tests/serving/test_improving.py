"""Feedback, the report, comparing two configs, and forgetting."""

import json
import shutil
from contextlib import closing
from datetime import timedelta
from html.parser import HTMLParser
from pathlib import Path

import pytest

from arklex_search import Bot, UsageError
from arklex_search.cli.main import main
from arklex_search.conversations import (
    Conversations,
    Owner,
    UnknownAnswer,
    UnknownConversation,
    schema,
)
from arklex_search.conversations.records import now_in_utc
from arklex_search.reporting.grouping import Asked, grouped
from arklex_search.reporting.tally import report as make_report
from tests.bots import ROOT
from tests.loopback import Reply
from tests.serving.bots import QUESTION, WRONG, eventually, make_bot
from tests.shop import SECRET, Shop, handoff_to

ANN = {"conversation": "c", "user": "ann"}
HOSTILE = "</small><script>alert(1)</script>\x1b[2J zeppelin"
CAMPING = ["Can I camp overnight?", "can i camp overnight", "Is overnight camping possible?"]


def everything_in(stored):
    with stored.store.transaction() as db:
        return str([db.execute(table.select()).all() for table in schema.metadata.sorted_tables])


def test_only_its_owner_rates_an_answer_and_may_change_their_mind(store):
    with closing(Conversations(make_bot()[0], store)) as stored:
        first, second = (stored.ask(QUESTION, **ANN) for _ in range(2))
        assert first.status == "answered" and first.id != second.id
        for stranger in (Owner("bob"), Owner(), Owner("ann", "other key")):
            with pytest.raises(UnknownAnswer):
                stored.rate(first.id, "up", owner=stranger)
        with pytest.raises(UsageError, match="up or down"):
            stored.rate(first.id, "meh", owner=Owner("ann"))
        stored.rate(first.id, "up", owner=Owner("ann"))
        stored.rate(first.id, "down", "Wrong\0 year", Owner("ann"))
        assert [(t.rating, t.comment) for t in stored.read("c").turns] == [
            ("down", "Wrong year"),
            (None, ""),
        ]


def test_feedback_and_erasure_over_http(host, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", "backend-key-0123456789")
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", "visitor-key-0123456789")
    client = host(make_bot()[0])
    backend = {"Authorization": "Bearer backend-key-0123456789"}
    mine, other = ({"Authorization": "Bearer visitor-key-0123456789", "X-Visitor": v} for v in "ab")
    answer = client.post("/chat", json={"message": QUESTION}, headers=mine).json()
    body = {"answer_id": answer["id"], "rating": "down", "comment": "Hm"}
    assert [client.post("/feedback", json=body, headers=h).status_code for h in (other, mine)] == [
        404,
        204,
    ]

    client.post("/chat", json={"message": QUESTION, "user": "a/b"}, headers=backend)
    assert client.get("/conversations?user=a/b", headers=backend).json()
    assert [client.delete("/users/a%2Fb", headers=h).status_code for h in (mine, backend)] == [
        403,
        204,
    ]
    assert not client.get("/conversations?user=a/b", headers=backend).json()
    assert client.delete("/users/", headers=backend).status_code == 400
    assert client.get("/conversations", headers=mine).json()


def test_a_retry_replaces_its_turn_and_a_deleted_conversation_can_be_refused(store):
    with closing(Conversations(make_bot()[0], store)) as stored:
        with pytest.raises(UnknownConversation):
            stored.ask(QUESTION, existing=True, **ANN)
        answers = [
            stored.ask(text, retry=True, **ANN) for text in (QUESTION, "And then?", "And then?")
        ]
        assert [turn.answer.id for turn in stored.read("c").turns] == [answers[0].id, answers[2].id]


def test_erasing_a_user_leaves_no_trace_in_any_table_or_file(store, serve, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    shop = Shop(workers=[handoff_to(serve(lambda request: Reply(status=500)))])
    with (
        closing(Conversations(shop.bot, store)) as stored,
        closing(Conversations(shop.bot, store)) as replica,
    ):
        replica.ask("Bob asks about the X200", conversation="b", user="bob")
        for key in ("", "shop"):
            for text in ("X200 quokka?", "Cancel my order", "quokka", "yes", "human please"):
                answer = stored.ask(text, conversation="c", user="quokka-fan", key=key)
            stored.rate(answer.id, "down", "quokka", Owner("quokka-fan", key))
        assert len(shop.ran) == 2 and stored.erase("quokka-fan") == 2
        assert "quokka" not in everything_in(stored) and [each.id for each in replica.list()] == [
            "b"
        ]
        if store.startswith("sqlite"):
            files = list(Path(stored.store.engine.url.database).parent.glob("store.db*"))
            assert len(files) == 3 and not any(b"quokka" in file.read_bytes() for file in files)


@pytest.mark.parametrize("days", [None, 30])
def test_old_turns_go_only_if_retention_is_set(store, days):
    bot, long_ago = make_bot(server={"retention_days": days})[0], now_in_utc() - timedelta(31)
    with closing(Conversations(make_bot()[0], store)) as stored:
        for name in ("ended", "goes-on"):
            stored.ask("Who won at ancient Monaco?", conversation=name)
        with stored.store.transaction() as db:
            db.execute(schema.turns.update().values(created=long_ago))
            db.execute(schema.conversations.update().values(updated=long_ago))
        stored.ask("Thanks!", conversation="goes-on")
    with closing(Conversations(bot, store)) as stored:
        eventually(lambda: ("ancient" in everything_in(stored)) == (days is None))
        assert stored.ask(QUESTION, conversation="goes-on").status == "answered"
        assert (len(stored.list()), len(stored.read("goes-on").turns)) == (
            (1, 2) if days else (2, 3)
        )


@pytest.fixture
def used(store, tmp_path):
    """The options of a bot that has been asked some questions."""
    shutil.copytree(ROOT / "samples/handbook", tmp_path / "help")
    worker = {"name": "RAGWorker", "docs": "help"}
    (config := tmp_path / "bot.json").write_text(json.dumps({"workers": [worker], "store": store}))
    with closing(Conversations(Bot.from_file(config))) as stored:
        for n, question in enumerate(
            [*CAMPING, HOSTILE, "Can I return a ticket?", "Can I return a ticket?"]
        ):
            answer = stored.ask(question, conversation=f"c{n}")
        stored.rate(answer.id, "down", HOSTILE)
    return ["--config", str(config)]


def printed(capsys, *arguments, code=0):
    assert main(list(map(str, arguments))) == code
    return capsys.readouterr().out


def test_the_report_counts_groups_and_calls_nothing_resolved(used, capsys):
    report = json.loads(printed(capsys, "report", "--json", *used))
    assert report["by_worker"] == {"RAGWorker": {"answered": 2, "no_evidence": 4}}
    assert report["conversations"] == {
        "left without an answer": 4,
        "left after an answer, unrated": 1,
        "rated unhelpful": 1,
    }
    assert list(report["unanswered"][0]["questions"]) == CAMPING
    assert [(each["count"], len(each["comments"])) for each in report["disliked"]] == [(1, 1)]
    assert report["most_cited"] == {"help/refunds.md": 2}
    assert report["never_cited"] == ["help/accessibility.txt", "help/delivery.md"]
    assert (
        json.loads(printed(capsys, "report", "--json", "--until=2020-01-01", *used))["turns"] == 0
    )
    assert printed(capsys, "report", "--days=0", *used, code=2) == ""


def test_the_report_needs_no_key_for_embeddings(used, capsys):
    config = json.loads((path := Path(used[1])).read_text())
    config["workers"][0]["embeddings"] = "openai:small"
    path.write_text(json.dumps(config))
    assert "help/delivery.md" in printed(capsys, "report", *used)


def test_users_text_stays_text_in_the_terminal_and_the_page(used, capsys, tmp_path):
    shown = printed(capsys, "report", *used)
    assert "<script>" in shown and "\x1b" not in shown and "resolved" not in shown
    printed(capsys, "report", "--html", tmp_path / "r.html", *used)
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page := (tmp_path / "r.html").read_text("utf-8"))
    assert "script" not in tags and "<script>alert(1)" in "".join(texts) and "http://" not in page


def test_a_group_becomes_a_task_and_compare_shows_the_fix(used, capsys, tmp_path):
    group = json.loads(printed(capsys, "report", "--json", *used))["unanswered"][0]["id"]
    (task := tmp_path / "task.json").write_text(printed(capsys, "report", "--task", group, *used))
    (tmp_path / "camping.md").write_text("# Camping\n\nOvernight camping is possible in field B.")
    (fixed := tmp_path / "fixed.yaml").write_text(
        "workers: [{name: RAGWorker, docs: [help, camping.md]}]"
    )
    shown = printed(capsys, "run", task, *used, "--compare", fixed)
    assert "3 better, 0 worse" in shown and "field B" in shown
    result = json.loads(
        printed(capsys, "run", task, "-c", fixed, "--compare", used[1], "--json", code=1)
    )
    assert [result["totals"][side]["turns answered"] for side in ("before", "after")] == [3, 0]
    assert {each["change"] for each in result["differences"]} == {"worse"}
    assert "0 better, 0 worse, 0 changed" in printed(
        capsys, "run", task, "--compare", used[1], code=1
    )


def test_shows_reads_the_evidence_and_not_the_answer(capsys, tmp_path):
    turn = {"user": "Can I return a ticket?", "expect": {"shows": ["Change the NAME", "camping"]}}
    (task := tmp_path / "t.json").write_text(json.dumps({"conversations": {"turns": [turn]}}))
    shown = printed(capsys, "run", task, "-c", ROOT / "configs/documents.yaml", code=1)
    assert 'ok: the evidence holds "Change the NAME"' in shown
    assert 'FAILED: the evidence holds "camping"' in shown


def test_marked_answers_are_listed(store):
    with closing(Conversations(make_bot(WRONG)[0], store)) as stored:
        assert stored.ask(QUESTION, **ANN).status == "answered"
        (group,) = make_report(stored, now_in_utc().date(), 2).marked
    assert group.questions == {QUESTION: 1}


def test_questions_that_share_only_common_words_stay_apart():
    topics = ["hats", "flags", "models", "posters", "mugs"]
    texts = [f"Do you sell race {topic}?" for topic in topics] + ["sell hats", "???", "¿?"]
    groups = grouped("unanswered", [Asked(text, text, "c", 1) for text in texts], 50)
    assert [group.count for group in groups] == [2] + [1] * 6
    assert len({group.id for group in groups}) == 7
