"""RAGWorker with no model: recall in conversations, and speed over many documents."""

import os
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

from arklex_search import Bot, words
from arklex_search.text.ranking import bm25
from benchmarks.data import arguments, rows


def bot_over(texts, folder, embeddings="local"):
    """A bot over a folder that holds one file for each text, named by its position."""
    folder.mkdir(exist_ok=True)
    for n, text in enumerate(texts):
        (folder / f"{n}.txt").write_text(text, encoding="utf-8")
    return Bot(
        {
            "model": "extractive",
            "workers": [{"name": "RAGWorker", "docs": folder, "embeddings": embeddings}],
        }
    )


def ask(bot, turn):
    """The positions of the documents shown to the generator, and the answer."""
    history = [{"role": said["role"], "content": said["text"]} for said in turn["history"]]
    events = list(bot.stream(turn["question"], history=history))
    shown = next((event.sources for event in events if event.type == "sources"), [])
    return [int(Path(source.url).stem) for source in shown], events[-1].answer


def recall(turns, passages, folder):
    texts = [passage["text"] for passage in passages]
    bot, plain = bot_over(texts, folder), [words(text) for text in texts]
    by_keywords = bot_over([], folder, "none")
    bot.prepare()

    def baseline(turn):
        asked = [said["text"] for said in turn["history"] if said["role"] == "user"][-1:]
        scores = bm25(words(" ".join([*asked, turn["question"]])), plain)
        return sorted(range(len(texts)), key=lambda n: -scores[n])

    print(f"Recall@5 over {len(turns)} turns and {len(texts):,} passages")
    for name, find in {
        "plain BM25, last two user turns": baseline,
        "RAGWorker, embeddings: none": lambda turn: ask(by_keywords, turn)[0],
        "RAGWorker": lambda turn: ask(bot, turn)[0],
    }.items():
        shares = [
            statistics.mean(wanted in top for wanted in turn["relevant_ids"])
            for turn in turns
            for top in [{passages[n]["id"] for n in find(turn)[:5]}]
        ]
        print(f"  {name}: {statistics.mean(shares):.3f}")


def speed(turns, passages, folder, count):
    pick = random.Random(0)
    texts = ["\n\n".join(p["text"] for p in pick.sample(passages, 2)) for _ in range(count)]
    print(f"{count:,} documents of two passages each, {sum(map(len, texts)) / 1e6:.0f} MB")
    bot = bot_over(texts, folder)
    for name, started in {"first start": bot, "later start": bot_over([], folder)}.items():
        start = time.perf_counter()
        started.prepare(wait=False)
        print(f"  {name}: {time.perf_counter() - start:.1f} s", end="")
        started.prepare()
        print(f", with vectors {time.perf_counter() - start:.1f} s")
        if started is not bot:
            started.close()
    start = time.process_time()
    timings = [ask(bot, turn)[1].timings for turn in turns]
    print(
        f"  CPU for a whole turn: mean {1000 * (time.process_time() - start) / len(turns):.0f} ms"
    )
    took = [1000 * timing["search"] for timing in timings if "search" in timing]
    median, p95 = statistics.median(took), statistics.quantiles(took, n=20)[-1]
    print(f"  query: median {median:.1f} ms, 95th percentile {p95:.1f} ms, most {max(took):.1f} ms")
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=10_000, help="0 skips the speed run")
    options = parser.parse_args()
    turns = [
        turn for turn in rows(options.data, "mtrag_turns", options.split) if turn["relevant_ids"]
    ]
    passages = rows(options.data, "mtrag_passages")
    with tempfile.TemporaryDirectory() as home:
        os.environ["ARKLEX_SEARCH_HOME"] = home
        recall(turns, passages, Path(home, "passages"))
        if options.documents:
            speed(turns, passages, Path(home, "documents"), options.documents)


if __name__ == "__main__":
    main()
