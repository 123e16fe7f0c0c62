"""`arklex-search serve`: its CPU against Python's, under load, and with several workers."""

import asyncio
import json
import os
import random
import re
import secrets
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from subprocess import Popen
from tempfile import TemporaryDirectory

from arklex_search import Bot, Message
from benchmarks.speed.peers import KEYS
from benchmarks.speed.services import FOLLOW_UPS

# Users, conversations each, seconds over which they arrive, and seconds to read and type.
CROWDS = {
    "1": (1, 3),
    "200, pausing 5 s": (200, 1, 8.5, 5),
    **{f"{size}, never pausing": (size, 2, 3.5) for size in (100, 200)},
    "200, in one instant": (200, 1),
}
REVIEW = {"review on": {}, "review off": {"review_model": "none"}}
NO_RATE_LIMIT = {"server": {"requests_per_minute": 10**6}}


def bot_config(url, pace, **search):
    provider = {"name": "tavily", "base_url": f"{url}/{pace}"}
    return {
        "role": "news assistant",
        "model": {"name": "openai:test", "base_url": f"{url}/{pace}/v1"},
        "workers": [{"name": "SearchWorker", "providers": [provider], **search}],
    }


@contextmanager
def serving(config, *options):
    """Yield the port and process id of a server. Unless told, it has a store of its own."""
    with TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        (path := Path(folder, "bot.json")).write_text(json.dumps(config))
        command = [sys.executable, "-m", "arklex_search", "serve", "-c", path, "--port", "0"]
        settings = os.environ | KEYS | {"ARKLEX_SEARCH_HOME": folder}
        with Popen([*command, *options], stderr=log, env=settings) as process:
            try:
                while not (port := re.search(r"on http.*:(\d+)\n", Path(log.name).read_text())):
                    if process.poll() is not None:
                        raise RuntimeError(Path(log.name).read_text())
                    time.sleep(0.1)
                yield int(port[1]), process.pid
            finally:
                process.terminate()


async def converse(port, messages, pause):
    """Each turn's seconds to its first text, or None if it failed.

    On bare sockets, because a full HTTP client would take the CPU that the server needs.
    """
    conversation, times = secrets.token_hex(8), []
    for message in messages:
        body = json.dumps({"message": message, "conversation_id": conversation, "stream": True})
        head = f"POST /chat HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        began = time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**22)
        writer.write((head + body).encode())
        try:
            await reader.readuntil(b"event: text")
            first = time.perf_counter() - began
            times.append(
                first if re.search(b'"status": ?"answered"', await reader.read()) else None
            )
        except (asyncio.IncompleteReadError, ConnectionError):
            times.append(None)
        writer.close()
        await asyncio.sleep(pause)
    return times


async def crowd(port, known, size, rounds, spread=0.0, pause=0.0):
    """`size` users who arrive over `spread` seconds, and `pause` after each answer."""
    rng = random.Random(size)

    async def user():
        await asyncio.sleep(rng.uniform(0, spread))
        questions = [rng.choice(known)["question"] for _ in range(rounds)]
        return [await converse(port, [question, *FOLLOW_UPS], pause) for question in questions]

    users = await asyncio.gather(*(user() for _ in range(size)))
    return [seconds for played in users for times in played for seconds in times]


def megabytes(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def summary(times):
    good = [seconds for seconds in times if seconds]
    p95 = quantiles(good, n=20, method="inclusive")[-1]
    return {"median": median(good), "p95": p95, "errors": len(times) - len(good)}


async def converse_in_python(bot, messages):
    history = []
    for message in messages:
        *_, last = [event async for event in bot.astream(message, history)]
        history += [Message(role="user", content=message), last.answer]


def against_python(url, known):
    """Milliseconds of CPU a streamed turn: served and stored, and from `Bot.astream`.

    Both play the same conversations with no delays, five at a time in turns, so that a busy moment
    is shared. The first five warm them up.
    """
    os.environ.update(KEYS)
    conversations = [[case["question"], *FOLLOW_UPS] for case in known]

    async def play(bot, port, pid):
        rounds = []
        for start in range(0, len(conversations), 5):
            batch, server, own = conversations[start:][:5], cpu_seconds(pid), time.process_time()
            for messages in batch:
                await converse_in_python(bot, messages)
            own = time.process_time() - own
            times = [first for each in batch for first in await converse(port, each, 0)]
            rounds.append((cpu_seconds(pid) - server, own, len(times), times.count(None)))
        served, python, turns, errors = map(sum, zip(*rounds[1:], strict=True))
        each = {"served": 1000 * served / turns, "python": 1000 * python / turns}
        return each | {"ratio": served / python, "errors": errors}

    for label, review in REVIEW.items():
        config = bot_config(url, "instant", cache_seconds=0) | review
        with serving(config) as server, Bot(config) as bot:
            yield label, asyncio.run(play(bot, *server))


def under_load(url, known, review):
    """For each crowd, first-token times and memory. The cache is off, so every turn searches."""
    config = bot_config(url, "hosted", cache_seconds=0) | REVIEW[review]
    with serving(config) as (port, pid):
        asyncio.run(crowd(port, known, 1, 1))
        alone = None
        for label, shape in CROWDS.items():
            cpu, times = cpu_seconds(pid), asyncio.run(crowd(port, known, *shape))
            figures = summary(times)
            alone = alone or figures["p95"]
            figures["against_one"] = figures["p95"] / alone
            figures["cpu"] = 1000 * (cpu_seconds(pid) - cpu) / len(times)
            yield label, figures | {"peak_mb": megabytes(pid, "VmHWM")}
    with serving(config, "--workers=2") as (port, _):
        asyncio.run(crowd(port, known, 10, 1))
        figures = summary(asyncio.run(crowd(port, known, *CROWDS["200, never pausing"])))
        yield "200, never pausing, two workers", figures | {"against_one": figures["p95"] / alone}


def by_workers(url, known, store):
    """Turns a second and first-token times of 20 conversations with no delays, on one store.

    `cores` is what the server got: the services, the database and the clients take the rest.
    """
    for workers in (1, 2):
        config = bot_config(url, "instant", cache_seconds=0) | NO_RATE_LIMIT | {"store": store}
        with serving(config, f"--workers={workers}") as (port, pid):
            asyncio.run(crowd(port, known, 20, 1))
            pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
            before, began = list(map(cpu_seconds, pids)), time.perf_counter()
            times = asyncio.run(crowd(port, known, 20, 15))
            seconds = time.perf_counter() - began
            cores = [(cpu_seconds(p) - cpu) / seconds for p, cpu in zip(pids, before, strict=True)]
        figures = {"turns_a_second": len(times) / seconds, "cores": list(filter(None, cores))}
        yield f"--workers {workers}", figures | summary(times)


def soak(url, known, turns):
    """Memory after each fifth of `turns` turns with no delays, and how many of them failed."""
    config = bot_config(url, "instant", cache_seconds=0) | NO_RATE_LIMIT
    memory, errors = [], 0
    with serving(config) as (port, pid):
        for _ in range(5):
            errors += asyncio.run(crowd(port, known, 20, -(-turns // 300))).count(None)
            memory.append(round(megabytes(pid)))
    return {"mb": memory, "errors": errors}
