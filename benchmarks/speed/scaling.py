"""Each input at its usual size and ten times it, through each interface, with no delays."""

import asyncio
import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from mcp import Client, StdioServerParameters

from arklex_search import Bot, loop
from benchmarks.speed import services
from benchmarks.speed.peers import KEYS
from benchmarks.speed.server import bot_config, serving

CLI = [sys.executable, "-m", "arklex_search"]
USUAL = {"results": 2, "page size": 20_000, "history": 20, "documents": 1_000, "workers": 3}
WORKER = """
class Topic{n}Worker(BaseWorker):
    description = "Questions about department number {n}"
    def execute(self, state): return {{"answer": "None."}}
"""


def scenario(feature, size, known, folder):
    """The case to serve, a function from the services' address to a config, and a history."""
    case, extra, search, history = known[0], [], {"cache_seconds": 0}, []
    results = [result for other in known for result in other["results"]]
    if feature == "results":
        case, search["max_results"] = case | {"results": results[:size]}, size
    elif feature == "page size":
        text = " ".join(result["content"] for result in results).replace(" [...] ", "\n\n")
        case = case | {"results": [results[0] | {"content": text[:size]}]}
    elif feature == "history":
        roles = zip(cycle(["user", "assistant"]), results[:size], strict=False)
        history = [{"role": role, "content": result["content"][:400]} for role, result in roles]
    elif feature == "workers":
        code = "from arklex_search import BaseWorker\n"
        (folder / "many.py").write_text(code + "".join(WORKER.format(n=n) for n in range(size)))
        extra = [{"name": f"Topic{n}Worker", "path": str(folder / "many.py")} for n in range(size)]
    elif feature == "documents":
        (docs := folder / "docs").mkdir()
        for n, result in enumerate(islice(cycle(results), size)):
            (docs / f"{n}.md").write_text(f"# {result['title']} {n}\n\n{result['content']}")

    def config(url):
        made = bot_config(url, "instant", **search)
        if feature == "documents":
            worker = {"name": "RAGWorker", "docs": str(docs), "embeddings": "none"}
            return made | {"workers": [worker]}
        return made | {"workers": made["workers"] + extra}

    return case, config, history


def timed(call, repeats=9):
    """Median milliseconds, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - began))
    return median(times)


def command(*arguments):
    return timed(lambda: subprocess.run([*CLI, *arguments], capture_output=True, check=True), 3)


async def longest_stall(bot, question, history):
    """The longest that one turn keeps the event loop from anything else, in milliseconds."""
    turn, longest = asyncio.ensure_future(bot.aask(question, history)), 0
    while not turn.done():
        began = time.perf_counter()
        await asyncio.sleep(0)
        longest = max(longest, time.perf_counter() - began)
    return 1000 * longest


async def through_mcp(path, arguments):
    server = StdioServerParameters(
        command=CLI[0], args=[*CLI[1:], "mcp", "-c", str(path)], env=dict(os.environ)
    )
    running = asyncio.get_running_loop()
    async with Client(server) as client:

        def call():
            reply = asyncio.run_coroutine_threadsafe(client.call_tool("ask", arguments), running)
            assert not reply.result().is_error

        return await asyncio.to_thread(timed, call)


def interfaces(config, question, history, folder):
    (path := folder / "bot.json").write_text(json.dumps(config))
    (earlier := folder / "history.json").write_text(json.dumps(history))
    with Bot.from_file(path) as bot:
        figures = {"Python": timed(lambda: bot.ask(question, history))}
        figures["stall"] = loop.run(longest_stall(bot, question, history))
    figures["CLI"] = command("ask", "-c", path, "--history", earlier, question)
    body = {"model": "bot", "messages": [*history, {"role": "user", "content": question}]}
    with serving(config) as (port, _), httpx.Client(base_url=f"http://127.0.0.1:{port}") as http:
        figures["HTTP"] = timed(
            lambda: http.post("/v1/chat/completions", json=body).raise_for_status()
        )
    figures["MCP"] = asyncio.run(through_mcp(path, {"question": question, "history": history}))
    return figures


def scaling(known):
    figures = {}
    os.environ.update(KEYS)
    for feature, usual in USUAL.items():
        for size in (usual, 10 * usual):
            with TemporaryDirectory() as name:
                folder, os.environ["ARKLEX_SEARCH_HOME"] = Path(name), name
                case, config, history = scenario(feature, size, known, folder)
                with services.running([case]) as url:
                    measured = interfaces(config(url), case["question"], history, folder)
                figures[f"{feature}: {size:,}"] = measured
    with TemporaryDirectory() as name, services.running(known) as url:
        Path(name, "bot.json").write_text(json.dumps(bot_config(url, "instant", cache_seconds=0)))
        for size in (20, 200):
            played = [{"turns": [case["question"]]} for case in islice(cycle(known), size)]
            Path(name, "task.json").write_text(
                json.dumps({"config": "bot.json", "conversations": played})
            )
            figures[f"task file: {size}"] = {"CLI": command("run", Path(name, "task.json"))}
    return figures
