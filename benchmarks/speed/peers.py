"""Us, the peers and the floor, taking turns on the same services."""

import json
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from urllib.request import urlopen

from benchmarks.evidence import contains
from benchmarks.speed.services import FOLLOW_UPS

NAMES = {
    "ours": "arklex-search, no review",
    "reviewed": "arklex-search, reviewed",
    "floor": "Floor",
    "plain": "Plain two-node worker",
    "agent": "LangChain create_agent",
    "llama": "LlamaIndex",
}
PACKAGES = {
    "plain": "langgraph langchain-openai tavily-python",
    "agent": "langchain langchain-openai langchain-tavily",
    "llama": "llama-index-core llama-index-llms-openai-like tavily-python",
}
KEYS = {"OPENAI_API_KEY": "none", "TAVILY_API_KEY": "none", "LANGSMITH_TRACING": "false"}


def interpreter(name, environments, packages):
    """Python with a peer's packages, in an environment of its own. With none, our own."""
    if not packages:
        return sys.executable
    python = environments / name / "bin/python"
    if not python.exists():
        venv.create(environments / name, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages.split()], check=True)
    return python


def conversation(case, follow_ups=()):
    return {"messages": [case["question"], *follow_ups], "today": case["date"]}


class Contender:
    """A warmed-up contender in a process of its own, with the tally of what it has played."""

    def __init__(self, name, environments, url, pace, warm_up, **job):
        job = {"model": "test", "model_url": f"{url}/{pace}/v1", "warm_up": warm_up, **job}
        python = interpreter(name, environments, PACKAGES.get(name))
        command = [python, Path(__file__).parent / "contenders/drive.py"]
        self.url, self.played, self.cpu, self.tokens = url, [], [], 0
        self.process = subprocess.Popen(
            [*command, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | KEYS,
            text=True,
        )
        self._exchange(job | {"search_url": f"{url}/{pace}"})

    def play(self, *conversations):
        before = self._prompt_tokens()
        result = json.loads(self._exchange(conversations))
        self.tokens += self._prompt_tokens() - before
        self.played += result["played"]
        self.cpu.append(result["cpu"] / sum(map(len, result["played"])))

    def seconds(self, figure="first", turns=slice(1)):
        return median(turn.get(figure, 0) for played in self.played for turn in played[turns])

    def _prompt_tokens(self):
        with urlopen(f"{self.url}/totals") as response:
            return json.load(response)["prompt_tokens"]

    def _exchange(self, data):
        print(json.dumps(data), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"{self.process.args[-1]} failed")
        return line

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.process.communicate()


def compare(url, known, environments, conversations):
    """Times on the hosted profile; tokens with no delays; CPU on both."""
    warm_up, cases = conversation(known[0], FOLLOW_UPS), known[1 : conversations + 1]

    def timings(hosted):
        hosted.play(*(conversation(case, FOLLOW_UPS) for case in cases))
        times = {figure: hosted.seconds(figure) for figure in ("first", "last", "review")}
        times["follow_up"] = hosted.seconds(turns=slice(1, 3))
        times["paced_cpu"] = 1000 * hosted.cpu[0]
        hosted.played.clear()
        for case in cases[:3]:
            hosted.play(conversation(case), conversation(case))
        return times | {"repeated": median(turns[0]["first"] for turns in hosted.played[1::2])}

    # Side by side, since on this profile they do little but wait.
    with ExitStack() as stack, ThreadPoolExecutor(len(NAMES) + 1) as pool:

        def start(name, **job):
            return stack.enter_context(Contender(name, environments, url, "hosted", warm_up, **job))

        routed = pool.submit(start, "ours", routed=True)
        field, routed = list(pool.map(start, NAMES)), routed.result()
        routing = pool.submit(routed.play, *map(conversation, cases))
        figures = dict(zip(NAMES, pool.map(timings, field), strict=True))
        routing.result()
        figures["ours"]["routed"] = routed.seconds()
    for name, cost in costs(url, known, environments).items():
        figures[name] |= cost
    return figures


def costs(url, known, environments, names=NAMES):
    with ExitStack() as stack:
        warm_up = conversation(known[0], FOLLOW_UPS)
        field = {
            name: stack.enter_context(Contender(name, environments, url, "instant", warm_up))
            for name in names
        }
        for start in range(1, len(known), 10):  # in turns, so that a busy moment is shared
            for contender in field.values():
                contender.play(*(conversation(case, FOLLOW_UPS) for case in known[start:][:10]))
    return {
        name: {"tokens": each.tokens / sum(map(len, each.played)), "cpu": 1000 * mean(each.cpu)}
        for name, each in field.items()
    }


def on_real_model(url, known, environments, model, model_url):
    """First token and right answers on a real model, with the contenders asked in turns.

    Of the peers, `create_agent` needs tools and the plain worker does not stream. Every reply is
    read to its end, so that none runs on into the next one's time.
    """
    spare, *known = known
    job = {"model": model, "model_url": model_url, "warm_up": conversation(spare)}
    with ExitStack() as stack:
        field = {
            name: stack.enter_context(Contender(name, environments, url, "instant", **job))
            for name in ("ours", "llama", "reviewed")
        }
        for case in known:
            for contender in field.values():
                contender.play(conversation(case))
    for name, each in field.items():
        pairs = zip(each.played, known, strict=True)
        right = sum(contains(turns[0]["text"], case["answer"]) for turns, case in pairs)
        yield name, {"first": each.seconds(), "last": each.seconds("last"), "right": right}
