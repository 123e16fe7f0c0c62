"""Seeded turns in which 30% of the calls to two search services and two models go wrong."""

import argparse
import asyncio
import os
import random
import time
from collections import Counter
from contextlib import ExitStack

from arklex_search import Bot, loop
from tests.loopback import Reply, Server, openai_reply, tavily_reply

FAULTS = ["timeout", "429", "432", "5xx", "broken JSON", "cut"]
TURN_SECONDS = 5


def faulty(respond, name, seed, retry_after):
    """A service whose faults follow from the seed, the question and the attempt, in any order."""
    attempts = Counter()

    def maybe(request):
        text = request.params.get("q") or request.body.decode()
        if not text:  # the caller left in mid-request
            return Reply({}, 400)
        item = text.split("battery of model Z")[-1].split()[0]
        attempts[item] += 1
        rng = random.Random(f"{seed} {name} {item} {attempts[item]}")
        reply = respond(request, f"The battery of model Z{item} lasts 18 hours. It is removable.")
        match rng.choice(FAULTS) if rng.random() < 0.3 else None:
            case "timeout":
                reply.delay = 2 * TURN_SECONDS
            case "429":
                reply = Reply({}, 429, {"Retry-After": str(retry_after)} if retry_after else {})
            case "432":
                reply = Reply({}, 432)
            case "5xx":
                reply = Reply({}, rng.choice([500, 502, 503]))
            case "broken JSON":
                reply = Reply('data: {"results": [\n\n')
            case "cut":
                reply.cut = True
                reply.chunks = reply.chunks and list(reply.chunks)[: rng.randint(1, 10)]
        return reply

    return maybe


def tavily(request, text):
    return Reply(tavily_reply(("https://example.org/review", "Review", text)))


def brave(request, text):
    result = {"url": "https://example.org/review", "title": "Review", "description": text}
    return Reply({"web": {"results": [result]}})


def outcome(answer, streamed, item):
    """What became of a turn, or "untrue" if its status does not fit what happened."""
    right = f"Z{item} lasts 18 hours [1]" in answer.text
    if streamed != answer.text or (answer.error is None) != (answer.status == "answered"):
        return "untrue"
    if answer.status == "answered":
        quoted = answer.text.startswith("I can't write")
        whole = quoted or answer.text.endswith("removable [1].")
        return "untrue" if not (right and whole) else "quoted" if quoted else "answered"
    if answer.status == "model_failed":
        return "cut mid-answer" if answer.text.startswith("The") else "untrue"
    return "untrue" if answer.sources else answer.status


async def play(bot, turns, at_once):
    slots, outcomes = asyncio.Semaphore(at_once), Counter()

    async def turn(item):
        async with slots:
            began = time.monotonic()
            question = f"How long does the battery of model Z{item} last?"
            events = [event async for event in bot.astream(question)]
            outcomes["late"] += time.monotonic() - began > TURN_SECONDS + 0.25
        streamed = "".join(event.text for event in events if event.type == "text")
        outcomes[outcome(events[-1].answer, streamed, item)] += 1

    await asyncio.gather(*map(turn, range(turns)))
    return outcomes


async def other_tasks():
    await asyncio.sleep(0.1)
    return len(asyncio.all_tasks()) - 1


def fault_run(turns, seed=1, retry_after=1, at_once=20):
    """The outcomes, with the tasks and connections that outlived the bot."""
    os.environ.update(BRAVE_API_KEY="none", TAVILY_API_KEY="none", OPENAI_API_KEY="none")
    kinds = {"tavily": tavily, "brave": brave, "first": openai_reply, "second": openai_reply}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Server(faulty(respond, name, seed, retry_after)))
            for name, respond in kinds.items()
        }
        blocks = [{"name": name, "base_url": server.url} for name, server in servers.items()]
        first, second = (block | {"name": f"openai:{block['name']}"} for block in blocks[2:])
        config = {
            "model": first,
            "fallback_models": second,
            "limits": {"turn_seconds": TURN_SECONDS},
        }
        before = loop.run(other_tasks())
        with Bot(config | {"workers": {"name": "SearchWorker", "providers": blocks[:2]}}) as bot:
            bot.prepare()
            outcomes = asyncio.run(play(bot, turns, at_once))
            outcomes["leaked tasks"] = loop.run(other_tasks()) - before
        for server in servers.values():
            server.stopping.set()  # ends the stalls, so that only a client can hold a connection
        time.sleep(0.5)
        outcomes["leaked connections"] = sum(len(each.connections) for each in servers.values())
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--retry-after", type=int, default=1, help="seconds sent with each 429")
    for name, number in sorted(fault_run(**vars(parser.parse_args())).items()):
        print(f"{name}: {number}")
