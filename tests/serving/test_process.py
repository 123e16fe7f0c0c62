"""`arklex-search serve` as a real process: starting, stopping and being killed."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import pytest

from arklex_search import Bot, UsageError
from arklex_search.cli.serve import serve as serve_bot
from arklex_search.conversations import Conversations
from tests.loopback import Reply, tavily_reply
from tests.serving.bots import FACT, PAGE, QUESTION, events_of, eventually, make_bot

FOUND = tavily_reply((PAGE.url, PAGE.title, FACT))


@contextmanager
def process(folder, search_url, *options, **config):
    worker = {"name": "SearchWorker", "providers": [{"name": "tavily", "base_url": search_url}]}
    (folder / "bot.json").write_text(json.dumps({"workers": [worker], **config}))
    command = [sys.executable, "-m", "arklex_search", "serve", "--config=bot.json", "--port=0"]
    log = folder / "log"
    with (
        log.open("w") as file,
        subprocess.Popen([*command, *options], cwd=folder, stderr=file) as server,
    ):
        try:
            eventually(lambda: "Serving on" in log.read_text() or server.poll() is not None)
            url = log.read_text().split("Serving on ")[1].split()[0]
            with httpx.Client(base_url=url, timeout=30) as client:
                yield server, client
        finally:
            server.kill()


def test_a_kill_under_load_loses_no_acknowledged_turn(serve, store, tmp_path):
    acknowledged = []

    def talk(conversation):
        with suppress(httpx.TransportError):
            for number in range(10_000):
                message = f"Who won Monaco Grand Prix number {number}?"
                body = {"message": message, "conversation_id": conversation}
                client.post("/chat", json=body).raise_for_status()
                acknowledged.append((conversation, message))

    search = serve(lambda request: FOUND)
    with (
        process(tmp_path, search.url, store=store) as (server, client),
        ThreadPoolExecutor(8) as pool,
    ):
        talking = pool.map(talk, "abcdefgh")
        try:
            eventually(lambda: len(acknowledged) >= 40)
        finally:
            server.kill()
        list(talking)
    with closing(Conversations(make_bot()[0], store)) as stored:
        kept = {(c.id, turn.message) for c in stored.list() for turn in stored.read(c.id).turns}
    assert kept >= set(acknowledged)


def test_shutdown_finishes_turns_in_flight(serve, tmp_path):
    def stop_then_answer(request):
        server.terminate()
        return Reply(FOUND, delay=0.5)

    with process(tmp_path, serve(stop_then_answer).url) as (server, client):
        events = events_of(client.post("/chat", json={"message": QUESTION, "stream": True}))
        assert "Leclerc" in events[-1]["answer"]["text"]
        assert server.wait(30) == 0
    assert json.loads((tmp_path / "log").read_text().splitlines()[-1])["status"] == "answered"


def test_an_open_address_needs_keys_and_no_silent_stand_ins(monkeypatch):
    class Listening(Exception):
        pass

    def listen(*arguments, **options):
        raise Listening

    def start(**config):
        providers = [{"name": "tavily", "base_url": "http://127.0.0.1:9"}]
        bot = Bot({"workers": [{"name": "SearchWorker", "providers": providers}], **config})
        serve_bot(bot, "0.0.0.0", 0)

    monkeypatch.setattr(socket, "create_server", listen)
    with pytest.raises(UsageError, match="needs API keys"):
        start()
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", "short")
    with pytest.raises(UsageError, match="16 or more"):
        start()
    monkeypatch.setenv("ARKLEX_SEARCH_API_KEYS", "0123456789abcdef")
    with pytest.raises(UsageError, match="run on keyless"):
        start(model="extractive")
    with pytest.raises(UsageError, match="run on no model"):
        start(server={"allow_keyless_search": True})
    with pytest.raises(Listening):
        start(model="extractive", server={"allow_keyless_search": True})


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="in use"):
        serve_bot(make_bot()[0], *taken.getsockname())
