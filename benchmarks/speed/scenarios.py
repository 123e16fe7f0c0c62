"""A bot and a message for each feature, at any size, made from real search results."""

import csv
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from itertools import cycle, islice

import openpyxl

from arklex_search import Bot
from arklex_search.conversations import Owner, StoredTurn
from benchmarks.speed import replies, services
from benchmarks.speed.server import bot_config
from tests.loopback import Server, openai_reply

WORKER = """
class Topic{n}Worker(BaseWorker):
    description = "Questions about department number {n}"
    def execute(self, state): return {{"answer": "None."}}
"""
ROUTER = """
class Router:
    async def plan(self, turn): return Plan(steps=[Step("SearchWorker", q) for q in {queries}])
"""
ACTION = """
def change_plan_{n}(reference: str, months: int = 1):
    "Change plan {n}."
"""


@dataclass
class Scenario:
    config: dict
    message: str
    history: list = field(default_factory=list)
    lead_up: Callable | None = None
    """For a stored turn: fills the conversation with this id, which `message` then continues."""


def answers_of(config, cases):
    with Bot(config) as bot:
        return [bot.ask(case["question"]) for case in cases]


def store_turns(stored, conversation, answers):
    """As if they had been asked for, and far sooner. Returns the last one's id."""
    tail = stored.store.tail(conversation, Owner(), 0)
    for answer in answers:
        answer = answer.model_copy(update={"id": stored.new_id()})
        turn = StoredTurn(message=answer.queries[0], answer=answer, today=date.today())
        stored.store.append(tail, turn)
    return answer.id


class Scenarios:
    """Each public method makes one. Its files go in `folder`, and its servers on `stack`."""

    def __init__(self, known, folder, stack):
        self._known, self._folder, self._stack = known, folder, stack
        self._results = [result for case in known for result in case["results"]]
        self._question = known[0]["question"]

    def results(self, size):
        return self._searching(self._results[:size], max_results=size)

    def page_size(self, size):
        text = " ".join(each["content"] for each in self._results).replace(" [...] ", "\n\n")
        return self._searching([self._results[0] | {"content": text[:size]}])

    def history(self, size):
        return Scenario(self._searching().config, self._question, self._said(size))

    def workers(self, size):
        path = self._code("BaseWorker", *(WORKER.format(n=n) for n in range(size)))
        made = self._searching()
        made.config["workers"] += [{"name": f"Topic{n}Worker", "path": path} for n in range(size)]
        return made

    def steps(self, size):
        """Planned by a router, since the planner stops at six."""
        queries = [case["question"] for case in islice(cycle(self._known), size)]
        router = self._code("Plan, Step", ROUTER.format(queries=queries))
        return Scenario(
            self._searching().config | {"router": f"{router}:Router"}, " ".join(queries)
        )

    def reviewed_words(self, size):
        def respond(request):
            texts = [message["content"] for message in request.json["messages"]]
            if texts[0].startswith("Check each claim"):
                return openai_reply(request, replies.review("\n".join(texts)))
            # Each part starts further into the sources, so that it says something else.
            parts = (replies.answer(texts[-1][n * 150 :]) for n in range(size // 100))
            return openai_reply(request, "\n\n".join(parts))

        made = self._searching()
        made.config["model"]["base_url"] = self._stack.enter_context(Server(respond)).url
        return made

    def documents(self, size, embeddings="none"):
        (docs := self._folder / "docs").mkdir()
        for n, result in enumerate(islice(cycle(self._results), size)):
            (docs / f"{n}.md").write_text(f"# {result['title']} {n}\n\n{result['content']}")
        worker = {"name": "RAGWorker", "docs": str(docs), "embeddings": embeddings}
        return Scenario(self._searching().config | {"workers": [worker]}, self._question)

    def embedded_documents(self, size):
        return self.documents(size, "local")

    def rows(self, size):
        """Half in a CSV file, and half in a workbook."""
        found = (
            [each["title"], each["url"], sentence]
            for each in self._results
            for sentence in re.findall(r"[A-Z][ -\-/-~]{40,200}\.", each["content"])
        )
        header = ["Number", "Title", "Address", "Note"]
        rows = [[n, *row] for n, row in enumerate(islice(cycle(found), size))]
        made, book = self.documents(0), openpyxl.Workbook()
        with (self._folder / "docs/notes.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows[::2]])
        for row in [header, *rows[1::2]]:
            book.active.append(row)
        book.save(self._folder / "docs/notes.xlsx")
        return made

    def actions(self, size):
        """The turn that confirms one of them."""

        def lead_up(stored, conversation):
            for message in ("Change plan 1", "A-17"):
                asked = stored.ask(message, conversation=conversation)
            assert asked.pending.kind == "confirm"

        path = self._code("Rejected", *(ACTION.format(n=n) for n in range(size)))
        actions = [f"{path}:change_plan_{n}" for n in range(size)]
        worker = {"name": "ActionWorker", "actions": actions}
        return Scenario({"model": "extractive", "workers": worker}, "Yes", lead_up=lead_up)

    def turns_before_a_handoff(self, size):
        def lead_up(stored, conversation):
            store_turns(stored, conversation, islice(cycle(answers), size))

        made, desk = self._searching(), self._stack.enter_context(Server(lambda _: {}))
        answers = answers_of(made.config, self._known[:5])
        made.config["workers"].append({"name": "HandoffWorker", "webhook": desk.url})
        os.environ["ARKLEX_SEARCH_WEBHOOK_SECRET"] = "whsec_" + "c2VjcmV0" * 4
        return Scenario(made.config, "I want to talk to a person", self._said(2 * size), lead_up)

    def _searching(self, results=None, **search):
        cases = [self._known[0] | {"results": results}] if results else self._known
        url = self._stack.enter_context(services.running(cases))
        return Scenario(bot_config(url, "instant", cache_seconds=0, **search), self._question)

    def _said(self, count):
        roles = zip(cycle(["user", "assistant"]), islice(cycle(self._results), count))
        return [{"role": role, "content": result["content"][:400]} for role, result in roles]

    def _code(self, names, *definitions):
        path = self._folder / "own.py"
        path.write_text(f"from arklex_search import {names}\n{''.join(definitions)}")
        return str(path)
