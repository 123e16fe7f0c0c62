"""Times one contender in its own environment, given a job and then conversations as JSON lines.

A contender module has `build(job)`, which returns a function that starts a conversation. That in
turn gives `say(message, today)`, which yields the reply's text, and perhaps a dict of figures.
"""

import asyncio
import json
import sys
import time
from importlib import import_module


async def converse(start, conversation):
    say, turns = start(), []
    for message in conversation["messages"]:
        began, turn = time.perf_counter(), {"text": ""}
        async for said in say(message, conversation["today"]):
            if isinstance(said, dict):
                turn |= said
            elif said:
                turn["text"] += said
                turn["last"] = time.perf_counter() - began
                turn.setdefault("first", turn["last"])
        turns.append(turn)
    return turns


async def main(name, job):
    start = import_module(name).build(job)
    await converse(start, job["warm_up"])
    print(flush=True)
    for line in sys.stdin:  # a batch of conversations a line, so that contenders can take turns
        cpu = time.process_time()
        played = [await converse(start, conversation) for conversation in json.loads(line)]
        print(json.dumps({"cpu": time.process_time() - cpu, "played": played}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], json.loads(sys.stdin.readline())))
