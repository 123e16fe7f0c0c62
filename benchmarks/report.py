"""How long `arklex-search report` takes, on a store filled with answers from a real help centre."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from arklex_search import Bot
from arklex_search.conversations import Conversations, StoredTurn, schema
from arklex_search.conversations.records import now_in_utc
from benchmarks.data import arguments, rows
from benchmarks.help_centres import help_pages, write_out


def fill(stored, data, count):
    """Real answers under real questions, each with a word added so that few are the same."""
    asked = [row["question"] for row in rows(data, "help_questions")]
    answers = [stored.bot.ask(question) for question in asked]
    asked += [row["question"] for name in ("cast_turns", "mtrag_turns") for row in rows(data, name)]
    words, rng, now = sorted(set(" ".join(asked).split())), random.Random(0), now_in_utc()
    for start in range(0, count, 1000):
        heads, turns = [], []
        for n in range(start, start + 1000):
            message, when = (
                f"{rng.choice(asked)} {rng.choice(words)}",
                now - timedelta(29 - 29 * n / count),
            )
            answer = rng.choice(answers).model_copy(update={"queries": [message]})
            turn = StoredTurn(message=message, answer=answer, today=date.today()).model_dump_json()
            rating = rng.choices([None, "up", "down"], [90, 7, 3])[0]
            heads += [("", str(n // 4), "", "", message[:80], 4, when)] * (n % 4 == 0)
            turns.append(("", str(n // 4), n % 4 + 1, when, turn, None, rating, None))
        with stored.store.transaction() as db:
            for table, values in ((schema.conversations, heads), (schema.turns, turns)):
                db.execute(
                    table.insert(), [dict(zip(table.c.keys(), v, strict=True)) for v in values]
                )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--store", default="store.db", help="an empty one; by default SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["ARKLEX_SEARCH_HOME"] = home
        write_out(help_pages(options.data), home)
        worker = {"name": "RAGWorker", "docs": "plausible", "embeddings": "none"}
        config = Path(home, "bot.json")
        config.write_text(
            json.dumps({"model": "extractive", "workers": worker, "store": options.store})
        )
        with closing(Conversations(Bot.from_file(config))) as stored:
            fill(stored, options.data, options.turns)
        for extra in ([], ["--json"], ["--html", f"{home}/report.html"]):
            start = time.perf_counter()
            command = [sys.executable, "-m", "arklex_search", "report", "--config", config, *extra]
            subprocess.run(command, check=True, capture_output=True)
            took = time.perf_counter() - start
            print(f"{options.turns:,} turns {' '.join(extra[:1])}: {took:.1f} s")


if __name__ == "__main__":
    main()
