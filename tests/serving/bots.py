"""A small scripted bot, and ways to read what it serves."""

import asyncio
import json
import threading
import time

from arklex_search import Bot, Source
from arklex_search.testing import ScriptedModel, ScriptedProvider

QUESTION = "Who won the Monaco Grand Prix?"
FACT = "Charles Leclerc won the Monaco Grand Prix."
REPLY = "Charles Leclerc won the Monaco Grand Prix [1]."
WRONG = "The race had 99 laps [1]."
MARKED = "The race had 99 laps [unverified]."
PAGE = Source(
    url="https://example.org/monaco",
    title="Monaco report",
    published="2024-05-26",
    passages=[f"{FACT} Oscar Piastri finished second. The race had 78 laps."],
)
SIGNING_SECRET = "s3" * 32


def make_bot(reply=REPLY, results=None, **config):
    """A bot whose model always gives `reply`, or what that returns, and its search provider."""
    provider = ScriptedProvider(results or [PAGE])
    workers = [{"name": "SearchWorker", "providers": [provider], "cache_seconds": 0}]

    def respond(messages):
        answering = any("[1]" in message.text for message in messages)
        return (reply() if callable(reply) else reply) if answering else "Monaco Grand Prix winner"

    return Bot({"workers": workers, **config}, llm=ScriptedModel(respond)), provider


class Gate(threading.Event):
    """Search results that come only while it is set."""

    async def results(self, query):
        await asyncio.to_thread(self.wait, 30)
        return [PAGE]


def token(sub, seconds=600, secret=SIGNING_SECRET):
    import jwt  # here, so that the store can be tested without the server extra

    claims = {"sub": sub, "exp": int(time.time()) + seconds}
    return jwt.encode(claims, jwt.Key.load(secret, "HS256"))


def events_of(response):
    lines = response.text.splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
