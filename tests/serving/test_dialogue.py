"""Actions and handoffs in stored conversations, and through each served interface."""

import asyncio
import io
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from mcp import Client
from standardwebhooks import Webhook

from arklex_search.cli.main import main
from arklex_search.conversations import Conversations, Owner, UnknownHandoff, desk, handoffs
from arklex_search.server.mcp import create_mcp_server
from tests.bots import QUESTION, ROOT, said
from tests.loopback import Reply
from tests.serving.bots import eventually
from tests.shop import CANCEL, RAN, SECRET, Shop, handoff_to
from tests.test_asking import ADDRESS
from tests.test_asking import shop as asking_shop

ANN = {"conversation": "c", "user": "ann"}


@pytest.fixture
def keep(store, monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    with ExitStack() as opened:
        yield lambda shop: opened.enter_context(closing(Conversations(shop.bot, store)))


def confirming(stored):
    for message in CANCEL:
        answer = stored.ask(message, **ANN)
    assert answer.pending.kind == "confirm"
    return stored


def test_what_ran_is_recorded_until_the_conversation_is_deleted(keep):
    stored = confirming(keep(shop := Shop()))
    stored.ask("yes", conversation="c", user="bob")
    assert not shop.ran and stored.ask("yes", **ANN).status == "answered"
    owner = Owner("ann")
    (ran,) = stored.read("c", owner).actions
    assert (ran.action, ran.values, ran.user) == ("cancel_order", {"reference": "A-17"}, "ann")
    assert (ran.status, ran.result, [ran.key]) == ("done", "Order A-17 is cancelled.", shop.keys)
    stored.delete("c", owner)
    with stored.store.transaction() as db:
        assert "A-17" not in str(db.exec_driver_sql("SELECT * FROM arklex_actions").all())


@pytest.mark.parametrize("replicas", [1, 4])
def test_a_double_send_two_tabs_or_several_replicas_run_it_once(keep, replicas):
    shop = Shop(then=lambda: threading.Event().wait(0.1))
    stores = [keep(shop) for _ in range(replicas)]
    confirming(stores[0])
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: stores[n % replicas].ask("yes", **ANN), range(8)))
    assert shop.ran == RAN
    assert [(a.status, a.text) for a in answers].count(
        ("answered", "Order A-17 is cancelled.")
    ) == 1


def test_a_yes_confirms_nothing_that_its_sender_had_not_seen(keep):
    def insure(extended: bool):
        """Insure the bike."""
        ran.append(extended)

    stored, ran = keep(Shop(workers=[{"name": "ActionWorker", "id": "own", "actions": insure}])), []
    asked = stored.ask("Insure the bike", **ANN)
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: stored.ask("yes", **ANN), range(2)))
    answers.append(stored.ask("yes", replies_to=asked.id, **ANN))
    assert [each.pending.kind for each in answers] == ["confirm"] * 3 and not ran
    assert stored.ask("yes", replies_to=answers[-1].id, **ANN).status == "answered" and ran == [
        True
    ]
    assert [turn["user"] for turn in stored.export("c")["conversations"][0]["turns"]] == [
        "Insure the bike",
        "yes",
    ]


async def test_a_retry_after_a_dropped_connection_gets_the_truth(keep):
    release = threading.Event()
    stored = confirming(keep(shop := Shop(then=lambda: release.wait(20))))
    dropped = asyncio.create_task(stored.aask("yes", **ANN))
    await asyncio.to_thread(eventually, lambda: shop.ran)
    dropped.cancel()
    await asyncio.gather(dropped, return_exceptions=True)
    release.set()
    await asyncio.to_thread(eventually, lambda: stored.read("c").actions[0].status == "done")
    answer = await stored.aask("yes", **ANN)
    assert answer.status == "answered" and answer.text.startswith("That was already done")
    assert shop.ran == RAN


def test_after_a_kill_in_the_middle_the_outcome_is_called_unknown(keep, store):
    stored = confirming(keep(shop := Shop()))
    dying = (
        "import os, sys; from tests.shop import Shop; from arklex_search import Conversations;"
        "bot = Shop(then=lambda: os.kill(os.getpid(), 9)).bot;"
        "Conversations(bot, sys.argv[1]).ask('yes', conversation='c', user='ann')"
    )
    assert (
        subprocess.run([sys.executable, "-c", dying, store], cwd=ROOT).returncode == -signal.SIGKILL
    )
    answer = stored.ask("yes", **ANN)
    assert (answer.status, shop.ran) == (
        "search_failed",
        [],
    ) and "can't tell whether" in answer.text
    assert stored.read("c").actions[0].status == "started"


def events_at(server):
    return [Webhook(SECRET).verify(each.body, dict(each.headers)) for each in server.requests]


def test_a_person_takes_over_replies_and_gives_back(keep, serve):
    server = serve(lambda request: {})
    stored = keep(shop := Shop(workers=[handoff_to(server)]))
    assert stored.ask("I want a real person", **ANN).handoff
    quiet = keep(shop).ask(QUESTION, **ANN)
    assert (quiet.status, quiet.text, quiet.handoff, shop.web.queries) == ("answered", "", True, [])
    requested, message = events_at(server)
    assert (message["type"], message["data"]["message"]) == ("handoff.message", QUESTION)

    stored.reply(handoff := requested["data"]["handoff_id"], "18 hours, Ann.", "Kim")
    read = stored.read("c")
    assert (read.handoff, read.turns[-1].person, read.turns[-1].answer.text) == (
        True,
        "Kim",
        "18 hours, Ann.",
    )
    stored.give_back(handoff)
    assert stored.ask(QUESTION, **ANN).cited and not stored.read("c").handoff
    with pytest.raises(UnknownHandoff):
        stored.reply(handoff, "Too late")


def test_retries_survive_a_restart_and_only_then_is_it_passed_on(keep, serve, monkeypatch):
    monkeypatch.setattr(handoffs, "RETRY_SECONDS", (0, 60))
    monkeypatch.setattr(desk, "POLL_SECONDS", 60)
    server = serve(lambda request: Reply(status=503))
    stored = keep(shop := Shop(workers=[handoff_to(server)]))
    answer = stored.ask("I want a real person", **ANN)
    assert (answer.status, answer.handoff) == ("answered", False) and "keep trying" in answer.text
    assert stored.ask(QUESTION, **ANN).cited
    stored.close()

    server.respond = lambda request: {}
    monkeypatch.setattr(desk, "POLL_SECONDS", 0.01)
    stored, _ = keep(shop), keep(shop)
    eventually(lambda: stored.read("c").turn_count == 3)
    assert stored.read("c").handoff and "passed" in stored.read("c").turns[-1].answer.text
    assert (
        len(server.requests) == 2 and len({r.headers["webhook-id"] for r in server.requests}) == 1
    )


def test_an_export_ends_before_a_request_for_a_person_that_is_still_being_sent(keep, serve):
    stored = keep(Shop(workers=[handoff_to(serve(lambda request: Reply(status=503)))]))
    answers = [stored.ask(said, **ANN) for said in (QUESTION, "I want a real person")]
    assert [(each.status, each.handoff) for each in answers] == [("answered", False)] * 2
    assert [turn["user"] for turn in stored.export("c")["conversations"][0]["turns"]] == [QUESTION]


def test_nobody_is_waited_for_once_the_retries_run_out(keep, serve, monkeypatch):
    monkeypatch.setattr(handoffs, "RETRY_SECONDS", (0,))
    monkeypatch.setattr(desk, "POLL_SECONDS", 60)
    stored = keep(Shop(workers=[handoff_to(serve(lambda request: Reply(status=503)))]))
    assert stored.ask("I want a real person", **ANN).status == "answered"
    assert stored.read("c").waiting
    assert stored.desk.handoffs.take_due() == [] and not stored.read("c").waiting


def test_over_http_a_visitor_confirms_and_only_the_backend_speaks_for_a_person(
    host, serve, monkeypatch
):
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", "backend-key-0123456789")
    monkeypatch.setenv("ARKLEX_SEARCH_SITE_KEYS", "visitor-key-0123456789")
    server = serve(lambda request: {})
    client = host((shop := Shop(workers=[handoff_to(server)])).bot)
    client.headers.update({"Authorization": "Bearer visitor-key-0123456789", "X-Visitor": "v"})
    for message in ("Book seats", "2", "no", "2027-03-05", "yes", "human please"):
        answer = client.post("/chat", json={"message": message, "conversation_id": "c"}).json()
    assert len(shop.ran) == 1 and (answer["status"], answer["handoff"]) == ("answered", True)

    path, backend = (
        f"/handoffs/{events_at(server)[0]['data']['handoff_id']}",
        {"Authorization": "Bearer backend-key-0123456789"},
    )
    reply = {"text": "Hello!", "name": "Kim"}
    assert (
        client.post(f"{path}/replies", json=reply).status_code
        == client.delete(path).status_code
        == 403
    )
    assert client.post(f"{path}/replies", json=reply, headers=backend).status_code == 204
    assert client.get("/conversations/c").json()["turns"][-1]["person"] == "Kim"
    assert [client.delete(path, headers=backend).status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize("stream", [False, True])
def test_openais_protocol_carries_a_question_but_no_action(host, stream):
    client = host((shop := asking_shop()).bot)

    def complete(*texts):
        body = {"messages": said(*texts), "user": "ann", "stream": stream}
        return client.post("/v1/chat/completions", json=body).text

    assert "street address" in complete("Redirect my parcel")
    assert "Parcel 7" in complete("Redirect my parcel", "What is your street address?", ADDRESS)
    assert "can't do that" in complete(CANCEL[0]) and not shop.web.queries


async def test_a_model_that_calls_over_mcp_cannot_confirm():
    (shop := Shop()).user = None
    asked = shop.say("Book seats", "2", "no", "2027-03-05").as_message().model_dump()
    async with Client(create_mcp_server(shop.bot)) as client:
        result = await client.call_tool("ask", {"question": "yes", "history": [asked]})
    assert "can't do that" in result.structured_content["text"] and not shop.ran


def test_chat_acts_on_a_yes_and_show_lists_it(monkeypatch, capsys):
    config = ["--config", str(ROOT / "configs/shop.yaml")]
    monkeypatch.setattr("sys.stdin", io.StringIO("Cancel my order\nA-31\n\nyes\n"))
    assert main(["chat", *config, "--user", "customer-17"]) == 0
    assert main(["conversations", "show", capsys.readouterr().err.split()[-1], *config]) == 0
    assert 'cancel_order {"order": "A-31"} for customer-17: done' in capsys.readouterr().out
