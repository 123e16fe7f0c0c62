"""Indexing and query time beside LlamaIndex and Haystack, taking turns on the same help pages.

All run one weights file on ONNX Runtime, the peers through their FastEmbed integrations, and read
at most the model's 256 tokens of a chunk. What reaches the model is recorded, since a set-up that
cuts chunks short is quick by embedding less. Imports and loading the model are not timed.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import mean, median, quantiles

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from arklex_search.documents.embeddings import ENGLISH_MODEL
from arklex_search.files import user_folder
from benchmarks.data import arguments, rows
from benchmarks.help_centres import help_pages, write_out
from benchmarks.speed.peers import interpreter

LLAMA = "llama_documents", "llama-index-core llama-index-embeddings-fastembed fastembed"
HAYSTACK = "haystack_documents", "haystack-ai fastembed-haystack"
SETUPS = {
    "ours": ("arklex-search", ("ours", "")),
    "llama": ("LlamaIndex, default chunks", LLAMA),
    "llama_256": ("LlamaIndex, 256-token chunks", LLAMA),
    "haystack": ("Haystack, default chunks", HAYSTACK),
}


def cpu_seconds(pid):
    """Of a process and its children, as ours reads files in other processes."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has ended since
            fields = path.read_text().rpartition(")")[2].split()
            if str(pid) in (path.parent.name, fields[1]):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


class Contender:
    """A set-up in a process of its own, with the tally of its runs."""

    def __init__(self, python, setup, model):
        command = [python, Path(__file__).parent / "contenders/indexes.py", setup, model]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.index_wall, self.index_cpu, self.query_wall, self.query_cpu = [], [], [], []

    def index(self, folder):
        cpu, start = cpu_seconds(self.process.pid), time.perf_counter()
        self.call("index", str(folder))
        self.index_wall.append(time.perf_counter() - start)
        self.index_cpu.append(cpu_seconds(self.process.pid) - cpu)
        self.embedded = self.call("embedded")

    def query(self, questions):
        timed = self.call("query", questions)
        self.query_wall += timed["wall"]
        self.query_cpu += [timed["cpu"] / len(questions)] * len(questions)

    def call(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"{self.process.args[2]} failed")
        return json.loads(line)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.process.communicate()


def model_folder(folder):
    """Our model's files, with the settings that FastEmbed wants beside them."""
    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(Path(hf_hub_download(ENGLISH_MODEL, name)).read_bytes())
    settings = {"model_max_length": 256, "pad_token": "[PAD]"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def share_embedded(pages, embedded, model):
    """Of the pages' runs of three word pieces, link targets aside, those that reached the model."""
    settings = Tokenizer.from_file(str(model / "tokenizer.json"))
    settings.padding = settings.truncation = None
    tokenizer = settings.compile()
    vocabulary = json.loads((model / "tokenizer.json").read_text("utf-8"))["model"]["vocab"]
    pieces = {n for piece, n in vocabulary.items() if piece.removeprefix("##").isalnum()}

    def runs(texts):
        kept = ([n for n in ids if n in pieces] for ids in texts)
        return {run for ids in kept for run in zip(ids, ids[1:], ids[2:], strict=False)}

    parts = (part for page in pages for part in re.split(r"\]\(\S*?\)", page["text"]))
    whole = runs(tokenizer.encode(part).ids for part in parts)
    return len(whole & runs(embedded)) / len(whole)


def figures(each, share):
    return {
        "Chunks": f"{len(each.embedded):,}",
        "Tokens embedded": f"{sum(map(len, each.embedded)):,}",
        "Share of the text": f"{share:.2f}",
        "Indexing, s": f"{median(each.index_wall):.1f}",
        "Its CPU, s": f"{median(each.index_cpu):.1f}",
        "Query, ms": f"{1000 * median(each.query_wall):.1f}",
        "p95, ms": f"{1000 * quantiles(each.query_wall, n=20)[-1]:.1f}",
        "Its CPU, ms": f"{1000 * mean(each.query_cpu):.1f}",
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--environments", type=Path, help="where the peers are installed")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    options = parser.parse_args()
    environments = options.environments or user_folder("cache") / "peers"
    pages = help_pages(options.data)[:: options.every]
    questions = [row["question"] for row in rows(options.data, "help_questions", options.split)]
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        model, folder, small = (
            model_folder(Path(home, "model")),
            Path(home, "all"),
            Path(home, "few"),
        )
        write_out(pages, folder)
        write_out(pages[:2], small)
        field = {
            name: stack.enter_context(
                Contender(interpreter(peer, environments, packages), setup, model)
            )
            for setup, (name, (peer, packages)) in SETUPS.items()
        }
        for each in field.values():
            each.call("index", str(small))
            each.call("query", ["Is anybody there?"])
        for turn in range(options.rounds):
            for each in list(field.values())[:: -1 if turn % 2 else 1]:
                each.index(folder)
        for start in range(0, len(questions), 10):  # each is asked once, so that no cache helps
            for each in field.values():
                each.query(questions[start : start + 10])
                time.sleep(0.3)  # its idle threads spin for a moment
        print(f"{len(pages)} pages, {len(questions)} questions, {os.cpu_count()} cores")
        for place, (name, each) in enumerate(field.items()):
            row = figures(each, share_embedded(pages, each.embedded, model))
            if not place:
                print(f"| Set-up | {' | '.join(row)} |\n|---|{'--:|' * len(row)}")
            print(f"| {name} | {' | '.join(row.values())} |")
        for name, each in field.items():
            rounds = ", ".join(f"{seconds:.1f}" for seconds in each.index_wall)
            print(f"{name}: indexed in {rounds} s; {each.call('versions')}")


if __name__ == "__main__":
    main()
