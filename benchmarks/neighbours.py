"""How long an ordinary turn takes while others strain the same bot."""

import asyncio
import resource
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from arklex_search import Conversations, ServiceError
from arklex_search.search import reader
from tests.bots import CITED, QUESTION, scripted_bot
from tests.loopback import Reply, Server

TABLE = f"<html><body><table>{'<tr><td>1</td><td>X200</td></tr>' * 137_000}</table></body></html>"


async def times(stored, seconds):
    taken, end = [], time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        assert (await stored.aask(QUESTION)).status == "answered"
        taken.append(1000 * (time.monotonic() - began))
        await asyncio.sleep(0.02)
    return f"median {median(taken):.1f} ms, 95th percentile {quantiles(taken, n=20)[-1]:.1f} ms"


async def main(site, store):
    bot = scripted_bot(lambda _: CITED)[0]
    with closing(Conversations(bot, store)) as stored:
        await stored.aask(QUESTION)
        print("alone:", await times(stored, 5))

        links = (" ".join(f"{site}/{user}{n}" for n in range(3)) for user in "ab")
        heavy = asyncio.gather(*(bot.aask(f"{QUESTION} {each}") for each in links))
        print("beside six 4.4 MB tables:", await times(stored, 9))
        for answer in await heavy:
            print(f"  their turn: {answer.timings['total']:.1f} s, {answer.warnings}")

        with closing(sqlite3.connect(store)) as db:
            db.execute("BEGIN IMMEDIATE")
            print("with the store locked:", await times(stored, 5))
            began = time.monotonic()
            try:
                await stored.aask(QUESTION, conversation="c")
            except ServiceError as error:
                print(f"  a stored turn: {time.monotonic() - began:.1f} s, {error}")
    for name, who in {"bot": resource.RUSAGE_SELF, "parser": resource.RUSAGE_CHILDREN}.items():
        print(f"peak memory, {name}: {resource.getrusage(who).ru_maxrss // 1000} MB")


if __name__ == "__main__":
    reader.is_public = lambda address: address == "127.0.0.1"
    page = Reply(TABLE, headers={"Content-Type": "text/html"})
    with Server(lambda _: page) as server, TemporaryDirectory() as folder:
        asyncio.run(main(server.url, Path(folder, "store.db")))
