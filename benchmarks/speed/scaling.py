"""Each feature at its usual size and ten times it, through each interface, with no delays.

All figures are milliseconds. `set-up` is loading the bot and indexing its documents, and `stall` is
the longest that a turn keeps the event loop from anything else.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import langchain_openai  # noqa: F401  (or the first set-up would include this)
from mcp import Client, StdioServerParameters

from arklex_search import Bot, Conversations, loop
from benchmarks.speed import services
from benchmarks.speed.peers import KEYS
from benchmarks.speed.scenarios import Scenarios, answers_of, store_turns
from benchmarks.speed.server import bot_config

CLI = [sys.executable, "-m", "arklex_search"]
USUAL = {
    Scenarios.results: 2,
    Scenarios.page_size: 20_000,
    Scenarios.history: 20,
    Scenarios.workers: 3,
    Scenarios.steps: 2,
    Scenarios.reviewed_words: 100,
    Scenarios.documents: 500,
    Scenarios.embedded_documents: 50,
    Scenarios.rows: 1_000,
    Scenarios.actions: 3,
    Scenarios.turns_before_a_handoff: 20,
}


def timings(call, repeats, before=lambda: None):
    """`call` is given what `before` returns, which is not timed."""
    for _ in range(repeats):
        given, began = before(), time.perf_counter()
        call(given)
        yield 1000 * (time.perf_counter() - began)


def timed(call, before=lambda: None):
    """The median, after one call to warm up."""
    _, *times = timings(call, 8, before)
    return median(times)


def cli(*arguments, typed=None):
    subprocess.run([*CLI, *arguments], input=typed, capture_output=True, check=True, text=True)


def timed_cli(call, before=lambda: None):
    """The better of two, since each takes seconds."""
    return min(timings(call, 2, before))


async def longest_stall(work):
    turn, longest = asyncio.ensure_future(work), 0
    while not turn.done():
        began = time.perf_counter()
        await asyncio.sleep(0)
        longest = max(longest, time.perf_counter() - began)
    assert turn.result().status == "answered", turn.result()
    return 1000 * longest


@contextmanager
def served(path):
    """Yields a function that posts to the bot. Its first call waits for the server to start."""

    @cache
    def address():
        while not (url := re.search(r"on (http.*)\n", Path(log.name).read_text())):
            assert server.poll() is None, Path(log.name).read_text()
            time.sleep(0.05)
        return url[1]

    with (
        path.with_suffix(".log").open("w") as log,
        subprocess.Popen([*CLI, "serve", "-c", path, "--port", "0"], stderr=log) as server,
        httpx.Client(timeout=60) as http,
    ):
        try:
            yield lambda route, **body: http.post(address() + route, json=body).raise_for_status()
        finally:
            server.terminate()


async def through_mcp(path, arguments, once_started):
    server = StdioServerParameters(
        command=CLI[0], args=[*CLI[1:], "mcp", "-c", str(path)], env=dict(os.environ)
    )
    running = asyncio.get_running_loop()
    async with Client(server) as client:

        def call(_):
            reply = asyncio.run_coroutine_threadsafe(client.call_tool("ask", arguments), running)
            assert not reply.result().is_error

        return await asyncio.to_thread(lambda: once_started() | {"MCP": timed(call)})


def single_turn(bot, path, scenario):
    """The figures that need no server, and a function that gives HTTP's."""
    message, history = scenario.message, scenario.history
    earlier = saved(path.with_name("history.json"), history)
    said = [*history, {"role": "user", "content": message}]
    figures = {
        "Python": timed(lambda _: bot.ask(message, history)),
        "stall": median(loop.run(longest_stall(bot.aask(message, history))) for _ in range(3)),
        "CLI": timed_cli(lambda _: cli("ask", "-c", path, "--history", earlier, message)),
    }
    return figures, lambda post: timed(
        lambda _: post("/v1/chat/completions", model="bot", messages=said)
    )


def stored_turn(stored, path, scenario):
    """As `single_turn`, each time in a stored conversation of its own."""

    def begun():
        scenario.lead_up(stored, conversation := stored.new_id())
        return conversation

    def chat(name):
        cli("chat", "-c", path, "--conversation", name, typed=message)

    message = scenario.message
    turns = (stored.aask(message, conversation=begun()) for _ in range(3))
    figures = {
        "Python": timed(lambda name: stored.ask(message, conversation=name), begun),
        "stall": median(loop.run(longest_stall(turn)) for turn in turns),
        "CLI": timed_cli(chat, begun),
    }
    return figures, lambda post: timed(
        lambda name: post("/chat", message=message, conversation_id=name), begun
    )


def interfaces(scenario, folder):
    path, began = saved(folder / "bot.json", scenario.config), time.perf_counter()
    with Bot.from_file(path) as bot, ExitStack() as stack:
        bot.prepare()
        set_up = {"set-up": 1000 * (time.perf_counter() - began)}
        if scenario.lead_up:
            stored = stack.enter_context(closing(Conversations(bot)))
            figures, through_http = stored_turn(stored, path, scenario)
        else:
            figures, through_http = single_turn(bot, path, scenario)
        post = stack.enter_context(served(path))

        def with_http():
            return set_up | figures | {"HTTP": through_http(post)}

        if "ActionWorker" in bot.workers:  # MCP runs no action
            return with_http()
        # The two servers start side by side, and are timed one after the other.
        asked = {"question": scenario.message, "history": scenario.history}
        return asyncio.run(through_mcp(path, asked, with_http))


def with_a_store(config, known, folder):
    """Feedback and the report, as the store grows. A fifth of its questions went unanswered."""
    path, rng = saved(folder / "bot.json", config), random.Random(0)
    answers = answers_of(config, known[:10])
    titles = [result["title"] for case in known for result in case["results"]]

    def varied():
        status = rng.choices(["answered", "no_evidence"], [4, 1])[0]
        query = f"{rng.choice(titles)} {rng.choice(rng.choice(titles).split())}"
        return rng.choice(answers).model_copy(update={"queries": [query], "status": status})

    with closing(Conversations(Bot.from_file(path))) as stored, served(path) as post:
        ids = []

        def any_answer():
            return rng.choice(ids)

        for size in (1_000, 10_000):
            while len(ids) < size // 4:
                ids.append(store_turns(stored, stored.new_id(), [varied() for _ in range(4)]))
            in_python = timed(lambda name: stored.rate(name, "down", "Wrong"), any_answer)
            by_http = timed(lambda name: post("/feedback", answer_id=name, rating="up"), any_answer)
            yield f"feedback, stored turns: {size:,}", {"Python": in_python, "HTTP": by_http}
            report = timed_cli(lambda _: cli("report", "-c", path))
            yield f"report, stored turns: {size:,}", {"CLI": report}


def with_a_task_file(config, known, folder):
    other = saved(folder / "other.json", config | {"review_model": "none"})
    run = ["run", task := folder / "task.json", "-c", saved(folder / "bot.json", config)]
    for size in (20, 200):
        played = [{"turns": [case["question"]]} for case in islice(cycle(known), size)]
        saved(task, {"conversations": played})
        figures = {
            "run": min(timings(lambda _: cli(*run), 1)),
            "run --compare": min(timings(lambda _: cli(*run, "--compare", other), 1)),
        }
        yield f"conversations in a task file: {size}", figures


def saved(path, data):
    path.write_text(json.dumps(data))
    return path


@contextmanager
def new_home():
    """A folder for a bot's files, indexes and store."""
    with TemporaryDirectory() as name:
        os.environ.update(KEYS, ARKLEX_SEARCH_HOME=name)
        yield Path(name)


def scaling(known):
    for make, usual in USUAL.items():
        for size in (usual, 10 * usual):
            with new_home() as folder, ExitStack() as stack:
                scenario = make(Scenarios(known, folder, stack), size)
                yield f"{make.__name__.replace('_', ' ')}: {size:,}", interfaces(scenario, folder)
    for measure in (with_a_store, with_a_task_file):
        with new_home() as folder, services.running(known) as url:
            yield from measure(bot_config(url, "instant", cache_seconds=0), known, folder)
