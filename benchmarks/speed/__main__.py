"""Time us beside the peers, at start-up, under load and at ten times the usual sizes."""

import json
from pathlib import Path

from arklex_search.files import user_folder
from benchmarks.data import arguments
from benchmarks.speed import peers, server, services
from benchmarks.speed.chart import chart
from benchmarks.speed.scaling import scaling
from benchmarks.speed.startup import start_up

PARTS = ["peers", "startup", "served", "load", "load-unreviewed", "soak", "scaling"]

parser = arguments(__doc__)
parser.add_argument("--only", nargs="+", choices=[*PARTS, "model", "workers"], default=PARTS)
parser.add_argument("--environments", type=Path, help="where the peers are installed")
parser.add_argument("--chart", type=Path, help="write the comparison here as SVG")
parser.add_argument("--model", default="smollm2-1.7b", help="for --only model")
parser.add_argument("--base-url", default="http://127.0.0.1:11434/v1", help="for --only model")
parser.add_argument("--store", help="for --only workers: postgresql://...; by default SQLite")
parser.add_argument("--questions", type=int, default=60)
given = parser.parse_args()

known = services.cases(given.data, given.questions + 1, given.split)
environments = given.environments or user_folder("cache") / "peers"
with services.running(known) as url:
    measure = {
        "peers": lambda: peers.compare(url, known, environments, conversations=5),
        "startup": start_up,
        "served": lambda: server.against_python(url, known),
        "workers": lambda: server.by_workers(url, known, given.store),
        "load": lambda: server.under_load(url, known, "review on"),
        "load-unreviewed": lambda: server.under_load(url, known, "review off"),
        "soak": lambda: server.soak(url, known, turns=10_000),
        "scaling": lambda: scaling(known),
        "model": lambda: peers.on_real_model(url, known, environments, given.model, given.base_url),
    }
    for part in given.only:
        print(f"\n{part}")
        figures = measure[part]()
        for name, values in figures.items() if isinstance(figures, dict) else figures:
            shown = json.loads(json.dumps(values), parse_float=lambda n: round(float(n), 3))
            print(f"  {name}: {shown}", flush=True)
        if part == "peers" and given.chart:
            given.chart.write_text(chart(figures))
