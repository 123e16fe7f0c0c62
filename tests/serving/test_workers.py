"""`arklex-search serve --workers 2`, as real processes."""

import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.bots import said
from tests.serving.bots import events_of, eventually
from tests.serving.test_process import process

WORKER = """
import os, pathlib, time
from arklex_search import BaseWorker, current_turn

class Parcels(BaseWorker):
    description = "Parcels"

    def execute(self, state):
        turn = current_turn()
        if turn.pending:
            return {"answer": f"Parcel {turn.pending.notes['parcel']} is on its way."}
        if "Redirect" in turn.message:
            turn.ask("Where to?", parcel=7)
        if "Hold" in turn.message:
            (held := pathlib.Path("held")).touch()
            while held.exists():
                time.sleep(0.01)
        return {"answer": f"Process {os.getpid()} saw {len(turn.history)} messages."}
"""


@contextmanager
def two_workers(folder, **config):
    """The server, a client whose connection stays with each worker, and the workers' ids."""
    (folder / "parcels.py").write_text(WORKER)
    workers = [{"name": "Parcels", "path": "parcels.py"}]
    with (
        process(folder, "", "--workers=2", workers=workers, **config) as (server, one),
        httpx.Client(base_url=one.base_url, timeout=30) as two,
    ):
        first = int(ask(one, "Find my parcel").json()["text"].split()[1])
        os.kill(first, signal.SIGSTOP)
        try:
            eventually(lambda: has_stopped(first))  # or it may still take the next connection
            second = int(ask(two, "Find my parcel").json()["text"].split()[1])
        finally:
            os.kill(first, signal.SIGCONT)
        yield server, one, two, (first, second)


def ask(client, message, **fields):
    return client.post("/chat", json={"message": message, **fields})


def has_stopped(pid):
    return all(") T" in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))


def has_ended(pid):
    try:
        os.kill(pid, 0)
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()  # in a container, nobody may reap it
    except OSError:
        return True


def refuses(url):
    with socket.socket() as probe:
        return probe.connect_ex((url.host, url.port)) != 0


def test_workers_act_as_one_server_and_finish_their_turns_on_sigterm(tmp_path):
    held, limit = tmp_path / "held", {"requests_per_minute": 3}
    with (
        two_workers(tmp_path, server=limit) as (server, one, two, pids),
        ThreadPoolExecutor() as pool,
    ):
        replies = [ask(client, "Find my parcel", user="ann") for client in (one, two) * 2]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
        counted = 'arklex_turns_total{status="answered",worker="Parcels"} 5.0'
        assert all(counted in client.get("/metrics").text for client in (one, two))

        texts = ["Redirect my parcel", "Where to?", "12 Elm Road"]
        for client, count in ((one, 1), (two, 3)):
            body = {"messages": said(*texts[:count]), "user": "bob"}
            reply = client.post("/v1/chat/completions", json=body)
        assert "Parcel 7" in reply.text

        same = {"conversation_id": "c", "user": "cat"}
        first = pool.submit(ask, one, "Hold my parcel", **same)
        eventually(held.exists)
        second = pool.submit(ask, two, "Find my parcel", stream=True, **same)
        eventually(lambda: "in_flight 2.0" in one.get("/metrics").text)
        time.sleep(0.1)  # long enough for it to overtake, if it could
        server.terminate()
        eventually(lambda: refuses(one.base_url))
        held.unlink()
        answers = [first.result().json(), events_of(second.result())[-1]["answer"]]
        assert [(each["status"], each["text"].split()[3]) for each in answers] == [
            ("answered", "0"),
            ("answered", "2"),
        ]
        assert server.wait(30) == 0 and all(map(has_ended, pids))
    lines = (tmp_path / "log").read_text().partition("Serving on")[2].splitlines()[1:]
    assert {json.loads(line)["event"] for line in lines} == {"request"}


@pytest.mark.parametrize("killed", ["worker", "parent"])
def test_no_process_is_left_when_one_is_killed(tmp_path, killed):
    with two_workers(tmp_path) as (server, _, _, pids):
        os.kill(pids[0] if killed == "worker" else server.pid, signal.SIGKILL)
        assert server.wait(30) == (1 if killed == "worker" else -signal.SIGKILL)
        eventually(lambda: all(map(has_ended, pids)))
    assert ("a worker ended" in (tmp_path / "log").read_text()) == (killed == "worker")
