"""How often the bot refuses when its sources lack the answer, and when they hold it."""

import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from arklex_search import Bot, terms
from benchmarks.data import arguments, rows
from benchmarks.evidence import answer_from, questions, results_of

OVERLAP = 0.7


def overlap_refuses(question, sources):
    """The baseline: refuse unless one source has most of the question's terms."""
    asked = set(terms(question))
    held = (asked & set(terms(" ".join([s.title, *s.passages]))) for s in sources)
    return max(map(len, held), default=0) < OVERLAP * len(asked)


def report(name, turns):
    """`turns` pairs each question with its answer. The baseline reads the same evidence."""
    statuses = Counter(answer.status for _, answer in turns)
    baseline = sum(overlap_refuses(question, answer.sources) for question, answer in turns)
    failed = statuses["model_failed"] + statuses["search_failed"]
    quoted = sum(any("quoted" in warning for warning in answer.warnings) for _, answer in turns)
    print(
        f"{name:44}{len(turns):>6}{baseline / len(turns):>14.3f}"
        f"{statuses['no_evidence'] / len(turns):>8.3f}"
        + (f"  ({failed} failed, {quoted} fell back on quoting)" if failed or quoted else ""),
        flush=True,
    )


def on_the_web(news, model, sample):
    recent = [row for row in news if row["recent_answer_ranks"]]
    older = [row for row in news if row["answer_ranks"] and not row["recent_answer_ranks"]]
    lacking = [row for row in news if not row["answer_ranks"]]
    # Rows are in date order, so a neighbour's results are as fresh as the question's own.
    swapped = [(row, news[i - 3]) for i, row in enumerate(news)]
    for name, pairs in {
        "RealTime QA: on topic, lacking the answer": [(row, row) for row in lacking],
        "RealTime QA: another question's results": swapped,
        "RealTime QA: answer in a recent page": [(row, row) for row in recent],
        "RealTime QA: answer in older pages only": [(row, row) for row in older],
    }.items():
        turns = [
            (row["question"], answer_from(results_of(found), row, model))
            for row, found in sample(pairs)
        ]
        report(name, turns)


def in_documents(turns, passages, model, sample, folder):
    folder.mkdir()
    for n, passage in enumerate(passages):
        (folder / f"{n}.txt").write_text(passage["text"], encoding="utf-8")
    bot = Bot({"model": model, "workers": [{"name": "RAGWorker", "docs": str(folder)}]})
    bot.prepare()

    def ask(turn):
        history = [{"role": said["role"], "content": said["text"]} for said in turn["history"]]
        return turn["question"], bot.ask(turn["question"], history=history)

    for label in ("unanswerable", "answerable"):
        chosen = sample([turn for turn in turns if turn["answerability"] == label])
        report(f"MTRAG: {label}", [ask(turn) for turn in chosen])
    bot.close()


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", default="extractive", help="such as openai:smollm2-1.7b")
    parser.add_argument("--base-url", help="the server of that model")
    parser.add_argument("--limit", type=int, help="the most rows of each group, drawn with a seed")
    options = parser.parse_args()
    model = {"name": options.model, "base_url": options.base_url}

    def sample(group):
        return random.Random(0).sample(group, min(options.limit or len(group), len(group)))

    print(f"{'Share refused':44}{'rows':>6}{'word overlap':>14}{'ours':>8}")
    with tempfile.TemporaryDirectory() as home:
        os.environ["ARKLEX_SEARCH_HOME"] = home
        on_the_web(questions(options.data, options.split), model, sample)
        turns = rows(options.data, "mtrag_turns", options.split)
        passages = rows(options.data, "mtrag_passages")
        in_documents(turns, passages, model, sample, Path(home, "passages"))


if __name__ == "__main__":
    main()
