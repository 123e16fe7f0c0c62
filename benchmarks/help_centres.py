"""Real help centres: is the answering passage shown, and with no model, is it what is quoted?"""

import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from arklex_search import Bot
from arklex_search.testing import ScriptedModel
from arklex_search.text.markers import without_markers
from benchmarks.data import arguments, rows
from benchmarks.evidence import contains


def write_out(pages, home):
    """Each centre's pages as a folder of files."""
    for page in pages:
        path = Path(home, page["centre"], page["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page["text"], encoding="utf-8")


def help_pages(data):
    return list(map(json.loads, Path(data, "help_pages.jsonl").read_text("utf-8").splitlines()))


def holds(text, question):
    return all(any(contains(text, each["passage"]) for each in part) for part in question["gold"])


def shown(answer):
    return "\n".join(text for source in answer.sources for text in (source.title, *source.passages))


def answers(questions, home, with_model, embeddings="local"):
    """With a model, the planner replies with the question's recorded queries."""
    bots, model = {}, ScriptedModel() if with_model else None
    for question in questions:
        if (centre := question["centre"]) not in bots:
            worker = {"name": "RAGWorker", "docs": Path(home, centre), "embeddings": embeddings}
            bots[centre] = Bot({"model": "extractive", "workers": [worker]}, llm=model)
            bots[centre].prepare()
        if model:
            model.replies = ["\n".join(question["queries"]), "NO_ANSWER"]
        yield bots[centre].ask(question["question"], question["history"])


def report(name, questions, texts):
    kinds = defaultdict(list)
    for question, text in zip(questions, texts, strict=True):
        kinds[question["kind"]].append(holds(text, question))
    found = [held for each in kinds.values() for held in each]
    words = statistics.mean(len(text.split()) for text in texts)
    misses = ", ".join(f"{kind} {n}" for kind, each in kinds.items() if (n := each.count(False)))
    print(f"{name:44} {statistics.mean(found):.3f} {words:5.0f} words   missed: {misses}")


def report_quotes(name, questions, replies):
    stated = [(q, a) for q, a in zip(questions, replies, strict=True) if a.status == "answered"]
    right = sum(bool(q["gold"]) and holds(without_markers(a.text), q) for q, a in stated)
    plain = [
        sum(q["kind"] == "plain" for q in each) for each in ([q for q, _ in stated], questions)
    ]
    words = statistics.mean(len(a.text.split()) for _, a in stated)
    print(
        f"{name:44} {right} of {len(stated)} stated answers hold it, {words:.0f} words each; "
        f"{plain[0]} of {plain[1]} plain questions answered"
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="one that has LlamaIndex and Haystack")
    options = parser.parse_args()
    everything = rows(options.data, "help_questions", options.split)
    questions = [question for question in everything if question["gold"]]
    print(f"{len(questions)} answerable questions of {len(everything)}")
    with tempfile.TemporaryDirectory() as home:
        os.environ["ARKLEX_SEARCH_HOME"] = home
        write_out(help_pages(options.data), home)
        for embeddings in ("local", "none"):
            replies = list(answers(questions, home, True, embeddings))
            report(f"a model, embeddings: {embeddings}", questions, list(map(shown, replies)))
            if embeddings == "local":
                ours = [len(shown(reply).split()) for reply in replies]
            replies = list(answers(everything, home, False, embeddings))
            texts = [shown(a) for q, a in zip(everything, replies, strict=True) if q["gold"]]
            report(f"no model, embeddings: {embeddings}", questions, texts)
            report_quotes("", everything, replies)
        if options.peers:
            job = [q | {"words": n} for q, n in zip(questions, ours, strict=True)]
            command = [options.peers, str(Path(__file__).with_name("help_peers.py")), home]
            run = subprocess.run(
                command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
            )
            for name, texts in json.loads(run.stdout).items():
                report(name, questions, texts)


if __name__ == "__main__":
    main()
