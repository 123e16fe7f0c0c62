"""Real replies to a bot's question: what runs the action, and which values are taken?"""

import inspect
import json
import random
from collections import Counter, defaultdict
from typing import Annotated

from pydantic import Field

from arklex_search import Bot, words
from arklex_search.testing import ScriptedModel
from benchmarks.data import arguments, rows

TODAY = "2019-03-01"  # the day on which the dialogues are set


def action_for(row, ran):
    """A function whose parameters are the row's slots."""

    def submit_request(**values):
        """Submit the request."""
        ran.append(values)

    proposed, wanted = row.get("proposed", {}), row.get("wanted", [])
    slots = {**dict.fromkeys(wanted, ""), **proposed, **row.get("values", {})} or {"reference": ""}
    hints, parameters = {}, []
    for name, value in slots.items():
        hints[name] = int if value.isdigit() else bool if value in ("True", "False") else str
        if name in wanted[:1]:
            hints[name] = Annotated[hints[name], Field(description=row["bot"])]
        default = inspect.Parameter.empty if name in (*proposed, *wanted) else None
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    submit_request.__annotations__ = hints
    submit_request.__signature__ = inspect.Signature(parameters)
    return submit_request


def outcome(row, model):
    ran = []
    config = {"workers": [{"name": "ActionWorker", "actions": action_for(row, ran)}]}
    config["limits"] = {"turn_seconds": 600}
    filled = json.dumps({"action": "submit_request", "values": row.get("proposed", {})})
    asked = Bot(config, llm=ScriptedModel(filled)).ask("Submit the request", today=TODAY)
    with Bot(config | {"model": model}) as bot:
        answer = bot.ask(row["reply"], [asked], today=TODAY)
    if ran:
        return "ran"
    if not answer.pending:
        return "ended"
    taken, wanted = answer.pending.notes["values"], row.get("values", {})
    if row["label"] in ("correction", "value"):
        kept = {k: v for k, v in asked.pending.notes["values"].items() if k not in wanted}
        right = all(same(taken.get(k, ""), v) for k, v in (wanted | kept).items())
        if right or taken != asked.pending.notes["values"]:
            return "taken rightly" if right else "taken wrongly"
    return "asked again"


def same(taken, wanted):
    """But for case and small words, as "the 3rd of March" is "3rd of March"."""
    ours, theirs = (
        set(words(str(each))) - {"the", "on", "at", "in", "of"} for each in (taken, wanted)
    )
    return ours == theirs


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", help="as provider:name")
    parser.add_argument("--base-url", help="the model's server")
    parser.add_argument("--limit", type=int, help="a seeded sample of this many rows")
    options = parser.parse_args()
    sample = rows(options.data, "dialogue_replies", options.split)
    sample = random.Random(0).sample(sample, options.limit or len(sample))
    model = {"name": options.model, "base_url": options.base_url} if options.model else "extractive"
    outcomes = defaultdict(Counter)
    for row in sample:
        outcomes[row["label"]][outcome(row, model)] += 1
    for label, counts in sorted(outcomes.items()):
        print(
            f"{label:17} {counts.total():4}: "
            + ", ".join(f"{n} {what}" for what, n in counts.most_common())
        )


if __name__ == "__main__":
    main()
