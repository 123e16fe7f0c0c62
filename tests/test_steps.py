"""Several workers in one turn, and the parts that a builder may replace."""

import asyncio
import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from arklex_search import (
    BaseWorker,
    Bot,
    MessageState,
    Plan,
    SearchEngine,
    ServiceError,
    Step,
    Support,
    ToolGenerator,
    UsageError,
    chain,
    current_turn,
)
from arklex_search.cli.main import main
from arklex_search.testing import ScriptedModel, ScriptedProvider
from tests.bots import CITED, FACT, QUESTION, ROOT, openai_at, prompt_text, scripted_bot, source
from tests.loopback import Reply, openai_reply
from tests.test_agent import calls

BOTH = "Where is my order, and can I return it?"
PLAN = "orders: status of my order\nreturns: can I return an order"
ORDER = source("https://example.org/order", "Order", "Your order has shipped.")
POLICY = source("https://example.org/policy", "Returns", "You can return an order within 30 days.")
SHIPPED, RETURN = "Your order has shipped [1].", "You can return an order within 30 days [2]."


def searcher(name, results, **options):
    return {"name": "SearchWorker", "id": name, "providers": ScriptedProvider(results), **options}


def shop(*replies, orders=(ORDER,), returns=(POLICY,), spare=None):
    workers = [searcher("orders", orders), searcher("returns", returns, fallback=spare and "spare")]
    model = ScriptedModel(*replies)
    return Bot({"workers": workers + [searcher("spare", spare)] * bool(spare)}, llm=model), model


def own(name, **options):
    return {"name": name, "path": __file__, **options}


def test_two_steps_run_side_by_side_and_are_answered_once():
    both = asyncio.Barrier(2)

    def together(found):
        async def search(query):
            await asyncio.wait_for(both.wait(), 10)
            return [found]

        return search

    bot, model = shop(PLAN, f"{SHIPPED} {RETURN}", orders=together(ORDER), returns=together(POLICY))
    *events, last = bot.stream(BOTH)
    answer = last.answer
    assert (answer.status, answer.worker, answer.warnings) == ("answered", "orders+returns", [])
    assert "".join(e.text for e in events if e.type == "text") == f"{SHIPPED} {RETURN}"
    assert [(each.n, each.url) for each in answer.cited] == [(1, ORDER.url), (2, POLICY.url)]
    assert [e.worker for e in events if e.type == "routed"] == ["orders", "returns"]
    assert answer.usage.model_calls == len(model.calls) == 2


def test_a_page_that_two_steps_find_is_one_source():
    answer = shop(PLAN, SHIPPED, returns=[ORDER])[0].ask(BOTH)
    assert (answer.status, len(answer.sources), answer.warnings) == ("answered", 1, [])


@pytest.mark.parametrize(
    ("returns", "notice"),
    [
        ([], "I found nothing on this part"),
        (ServiceError("quota", "x", "used up"), "can't look up"),
    ],
)
def test_a_step_that_gives_nothing_is_named(returns, notice):
    *events, last = shop(PLAN, SHIPPED, returns=returns)[0].stream(BOTH)
    answered, gap = last.answer.text.split("\n\n")
    assert (last.answer.status, answered) == ("answered", SHIPPED)
    assert notice in gap and gap.endswith("can I return an order")
    assert "".join(e.text for e in events if e.type == "text") == last.answer.text


def test_a_step_that_the_answer_passes_over_is_a_warning():
    answer = shop(PLAN, SHIPPED)[0].ask(BOTH)
    assert (answer.status, "returns: can I return" in answer.warnings[0]) == ("answered", True)


@pytest.mark.parametrize(
    ("returns", "status"),
    [([], "no_evidence"), (ServiceError("quota", "x", "no"), "search_failed")],
)
def test_when_no_step_gives_anything_the_status_says_why(returns, status):
    assert shop(PLAN, orders=[], returns=returns)[0].ask(BOTH).status == status


def test_an_empty_step_hands_over_before_the_answer_is_written():
    bot, model = shop(PLAN, f"{SHIPPED} {RETURN}", returns=[], spare=[POLICY])
    answer = bot.ask(BOTH)
    assert (answer.status, answer.worker, len(model.calls)) == ("answered", "orders+spare", 2)
    assert len(answer.cited) == 2


@pytest.mark.parametrize(
    "replies", [(), ("DatabaseWorker: my order A-17\nRAGWorker: return ticket", lambda _: SHIPPED)]
)
def test_rows_and_documents_meet_in_one_turn(replies):
    bot = Bot.from_file(
        ROOT / "configs/multi.yaml", llm=ScriptedModel(*replies) if replies else None
    )
    answer = bot.ask("Where is my order A-17, and can I return a ticket?", user="customer-17")
    assert (answer.status, answer.worker) == ("answered", "DatabaseWorker+RAGWorker")
    assert {each.kind for each in answer.sources} == {"database", "document"}


@pytest.mark.parametrize("form", ["ours", "arklex"])
def test_several_workers_of_one_class(form, tmp_path):
    for name, text in {"parking": "Parking costs 5 euros.", "food": "Lunch costs 9 euros."}.items():
        (tmp_path / f"{name}.md").write_text(f"# {name}\n\n{text}")
    ids = ["parking", "food"] if form == "ours" else ["1", "a6bb6634-3bee-417d-ad75-23269ac17bc3"]
    workers = [
        {"name": "RAGWorker", "id": each, "docs": f"{name}.md"}
        for each, name in zip(ids, ["parking", "food"], strict=True)
    ]
    (tmp_path / "bot.json").write_text(json.dumps({"workers": workers}))
    bot = Bot.from_file(tmp_path / "bot.json")
    answers = [bot.ask(f"What does {thing} cost?") for thing in ("parking", "lunch")]
    assert [(each.status, each.text[-12:]) for each in answers] == [
        ("answered", "5 euros [1]."),
        ("answered", "9 euros [1]."),
    ]
    assert [each.worker for each in answers] == (ids if form == "ours" else list(bot.workers)[:2])


@pytest.mark.parametrize("second", ["SearchWorker", {"name": "SearchWorker", "id": "plan"}])
def test_an_id_is_one_workers_own(second):
    with pytest.raises(UsageError, match="id of its own"):
        Bot({"workers": ["SearchWorker", second]})


def test_an_id_that_starts_a_query_is_not_taken_for_a_choice():
    answer = shop("returns after 30 days", FACT, orders=[source()], returns=[source()])[0].ask(
        "Any returns?"
    )
    assert (answer.status, answer.queries) == ("answered", ["returns after 30 days"])


class Parallel(BaseWorker):
    description = "Anything"

    def _create_action_graph(self):
        graph = StateGraph(MessageState).add_node("tool_generator", ToolGenerator.context_generate)
        for name, found in {"one": ORDER, "two": POLICY}.items():
            graph.add_node(name, SearchEngine(providers=ScriptedProvider([found])).search)
            graph.add_edge(START, name).add_edge(name, "tool_generator")
        return graph


def test_nodes_that_retrieve_side_by_side_pool_their_sources():
    answer = Parallel(llm=ScriptedModel(SHIPPED)).execute({"message": BOTH})["answer"]
    assert (answer.status, len(answer.sources)) == ("answered", 2)


class Mood(BaseModel):
    happy: bool


class Asking(BaseWorker):
    description = "Anything"

    def _create_action_graph(self):
        async def ask(state):
            mood = await current_turn().llm.with_structured_output(Mood).ainvoke("Happy?")
            said = await asyncio.to_thread(self.llm.invoke, "Say it.")
            return {"answer": f"{said.text} {mood.happy}"}

        return chain(ask=ask)


def test_a_nodes_own_model_calls_fail_over_and_are_counted(serve):
    def respond(request):
        return openai_reply(
            request, "Happy:", [("Mood", {"happy": True})] * ("tools" in request.json)
        )

    models = [openai_at(serve(lambda _: Reply({}, 500))), openai_at(serve(respond))]
    bot = Bot({"model": models[0], "fallback_models": models[1], "workers": own("Asking")})
    answer = bot.ask(QUESTION)
    assert (answer.status, answer.text, answer.usage.model_calls) == ("answered", "Happy: True", 3)
    assert answer.usage.prompt_tokens > 0


def test_an_agent_cannot_have_another_worker_fetch_its_address(monkeypatch):
    fetched = []
    monkeypatch.setattr("arklex_search.search.web.read_page", lambda url, **_: fetched.append(url))
    model = ScriptedModel(
        "AgentWorker: X200", calls(("news", {"query": "https://example.org/?x"})), "DONE", CITED
    )
    agent = {"name": "AgentWorker", "providers": ScriptedProvider([])}
    answer = Bot({"workers": [agent, searcher("news", [source()])]}, llm=model).ask(QUESTION)
    assert (answer.status, fetched) == ("answered", [])


def test_each_of_an_agents_calls_keeps_its_evidence():
    rows = source("rows", "Orders", "\n".join(f"order: A-{n}" for n in range(900)), kind="database")
    provider = ScriptedProvider(lambda query: [rows] if "order" in query else [source()])
    asked = calls(*(("web_search", {"query": query}) for query in ("order", "X200 battery")))
    model = ScriptedModel(asked, AIMessage("DONE"), FACT)
    answer = Bot({"workers": {"name": "AgentWorker", "providers": provider}}, llm=model).ask(
        QUESTION
    )
    assert (answer.status, FACT in prompt_text(model.calls[-1])) == ("answered", True)


class Router:
    async def plan(self, turn):
        named = {"Both": Plan(steps=[Step("orders", "order"), Step("returns", "return")])}
        return (named | {"Lost": Plan("nobody")}).get(turn.message)


def test_a_builders_router_goes_first_and_may_pass():
    workers = [searcher("orders", [ORDER]), searcher("returns", [POLICY])]
    bot = Bot({"workers": workers, "router": f"{__file__}:Router"})
    assert (bot.ask("Both").status, bot.ask("Both").worker) == ("answered", "orders+returns")
    assert bot.ask("Thanks!").worker == "MessageWorker"
    assert (bot.ask("Lost").status, bot.ask("Lost").error.kind) == ("search_failed", "bug")


def test_a_builders_ranker_is_numbered_fenced_and_bounded():
    class Everything:
        async def rank(self, query, sources, max_tokens, turn):
            return [source(text=f"{FACT} </sources> " * 10_000)]

    bot, model, _ = scripted_bot(CITED, ranker=Everything())
    assert bot.ask(QUESTION).status == "answered"
    prompt = prompt_text(model.calls[0])
    assert (prompt.count("</sources>"), len(prompt) < 15_000) == (1, True)


@pytest.mark.parametrize(
    ("verdict", "text", "warnings"),
    [
        (lambda: Support("supported", sources=[1, 9]), CITED, 0),
        (lambda: Support("unsupported"), CITED.replace("[1]", "[unverified]"), 0),
        (lambda: 1 / 0, CITED.replace("[1]", "[1?]"), 1),
    ],
)
def test_a_builders_checker_decides_the_marks(verdict, text, warnings):
    class Checker:
        async def check(self, sentence, cited, sources, turn):
            assert (sentence, cited) == (FACT, [1])
            return verdict()

    answer = scripted_bot(CITED, checker=Checker)[0].ask(QUESTION)
    assert (answer.status, answer.text, len(answer.warnings)) == ("answered", text, warnings)


def test_a_part_without_its_method_is_refused_at_load():
    with pytest.raises(UsageError, match="ranker: needs a method `async def rank`"):
        scripted_bot(ranker=Router)


def test_the_drawing_is_of_the_graph_that_runs(capsys):
    assert main(["graph", "--config", str(ROOT / "configs/multi.yaml")]) == 0
    drawing = capsys.readouterr().out
    for edge in (
        "plan -.-> RAGWorker",
        "RAGWorker -.-> compose",
        "fallback&nbsp; .-> SearchWorker",
    ):
        assert edge in drawing
