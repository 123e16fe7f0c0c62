"""Turns across threads, event loops and forks."""

import asyncio
import json
import re
import subprocess
import sys
from concurrent.futures import wait

import pytest

from arklex_search import loop
from tests.bots import ROOT
from tests.loopback import openai_reply, tavily_reply

FORKING = """
import json, os, signal, sys
from langchain_openai import ChatOpenAI
from arklex_search import BaseWorker, Bot, Conversations, register_worker

@register_worker
class Blocking(BaseWorker):
    description = "Anything"

    def execute(self, state):
        return {"answer": "Done."}

url, store = sys.argv[1:]
search = {"name": "SearchWorker", "providers": {"name": "tavily", "base_url": url}}
ours = Bot({"workers": search, "model": {"name": "openai:m", "base_url": url}})
theirs = Bot({"workers": search}, llm=ChatOpenAI(base_url=url, api_key="none", max_retries=0))
stored, blocking = Conversations(ours, store), Bot({"workers": "Blocking"})

def turns(name):
    signal.alarm(40)
    for n in range(5):
        question = f"What is the price of {name}{n}?"
        for answer in stored.ask(question, conversation=name), theirs.ask(question):
            assert answer.status == "answered" and f"{name}{n}" in answer.text, answer
            assert not answer.warnings, answer
    assert blocking.ask("Is the shop open?").text == "Done."

turns("early")
if child := os.fork():
    turns("parent")
    assert os.waitpid(child, 0)[1] == 0
    print(json.dumps({each.id: each.turn_count for each in stored.list()}))
else:
    turns("child")
    os._exit(0)
"""


async def test_a_producer_that_ends_at_once_loses_no_event(monkeypatch):
    start = asyncio.run_coroutine_threadsafe

    def already_done(work, on):
        wait([future := start(work, on)])
        return future

    async def produce(put):
        put(1), put(2)

    monkeypatch.setattr(asyncio, "run_coroutine_threadsafe", already_done)
    assert [item async for item in loop.astream(produce)] == [1, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_shares_no_connection_and_stores_its_turns(serve, store):
    ports = {}

    def respond(request):
        item = re.findall(r"price of (\w+)", request.body.decode())[-1]
        ports.setdefault(item[:-1], set()).add(request.port)
        text = f"The price of {item} is 5 euros."
        if request.path == "/search":
            return tavily_reply(("https://example.org/", "Prices", text))
        return openai_reply(request, text)

    command = [sys.executable, "-c", FORKING, serve(respond).url, store]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"early": 5, "parent": 5, "child": 5}
    assert ports["child"].isdisjoint(ports["early"])
    assert ports["parent"] == ports["early"]
