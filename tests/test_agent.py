import asyncio
import json

import pytest
import yaml
from langchain_core.messages import AIMessage

from arklex_search import WORKER_REGISTRY, BaseWorker, Bot, ServiceError, UsageError
from arklex_search.cli.main import main
from arklex_search.testing import ScriptedModel, ScriptedProvider
from tests.bots import CITED, FACT, PAGE, PAGES, QUESTION, ROOT, openai_at, prompt_text, source
from tests.loopback import Reply, openai_reply


def calls(*wanted):
    numbered = enumerate(wanted)
    return AIMessage(
        "", tool_calls=[{"name": n, "args": a, "id": str(i)} for i, (n, a) in numbered]
    )


def search(query):
    return ("web_search", {"query": query})


def agent_bot(*replies, results=None, **options):
    provider, model = ScriptedProvider(results or [source()]), ScriptedModel(*replies)
    worker = {"name": "AgentWorker", "providers": [provider], **options}
    return Bot({"workers": [worker]}, llm=model), model, provider


def test_the_two_step_sample_cites_both_sources(serve, monkeypatch):
    steps = [[search("latest Formula 1 race winner")], [search("Charles Leclerc born age")], []]

    def respond(request):
        if "tools" in request.json:
            return openai_reply(request, "", steps.pop(0))
        text = "Charles Leclerc won the United States Grand Prix. He turned 27 years old."
        return openai_reply(request, text)

    server = serve(respond)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert main(["run", str(ROOT / "samples/agent_sample.json")]) == 0
    assert "Leclerc" in json.dumps(server.requests[1].json["messages"][-1])


def test_one_answer_cites_the_database_a_document_and_the_web():
    config = yaml.safe_load((ROOT / "configs/multi.yaml").read_text().replace("../", f"{ROOT}/"))
    config["workers"].append("AgentWorker")
    model = ScriptedModel(
        "AgentWorker: order A-17, refunds and the Italian Grand Prix winner",
        calls(
            ("database_worker", {"query": "order A-17 status"}),
            ("rag_worker", {"query": "when does refund money arrive"}),
            search("Italian Grand Prix winner"),
        ),
        "DONE",
        "Order A-17 is shipped. Refunds take 10 working days. "
        "Charles Leclerc won the Italian Grand Prix at Monza.",
    )
    question = "Has order A-17 shipped, how long do refunds take, and who won the Italian race?"
    answer = Bot(config, llm=model).ask(question, user="customer-17")
    assert {cited.kind for cited in answer.cited} == {"database", "document", "web"}, answer.text


def test_calls_run_side_by_side():
    both = asyncio.Barrier(2)

    async def meet(query):
        await asyncio.wait_for(both.wait(), 5)
        return [source()]

    replies = (calls(search("X200 battery"), search("X200 charging")), "DONE", CITED)
    answer = agent_bot(*replies, results=meet)[0].ask(QUESTION)
    assert (answer.text, answer.warnings) == (CITED, [])


def test_only_addresses_from_the_user_or_a_search_are_read():
    page = "https://example.org/nature/cheetahs"
    reads = [("read_page", {"url": url}) for url in (page, page + "?data=secret")]
    replies = (calls(reads[0]), calls(search("cheetahs")), calls(*reads), "DONE", "NO_ANSWER")
    bot, model, _ = agent_bot(*replies, providers=[PAGES])
    bot.ask("How long do cheetahs live?")
    results = [message.text for message in model.calls[3] if message.type == "tool"]
    assert [result.startswith("Not run") for result in results] == [True, False, False, True]
    assert "12 years" in results[2]


@pytest.mark.parametrize(
    ("cap", "searches"), [({"max_steps": 2}, 4), ({"max_searches": 3}, 3), ({"max_tokens": 50}, 2)]
)
def test_an_agent_that_never_finishes_is_capped(cap, searches):
    def reply(messages):
        if "Question" in messages[-1].text and "<sources>" in messages[-1].text:
            return CITED
        return calls(search(f"X200 battery {len(messages)}"), search(f"X200 life {len(messages)}"))

    bot, _, provider = agent_bot(reply, **cap)
    answer = bot.ask(QUESTION)
    assert (answer.text, len(provider.queries)) == (CITED, searches)
    assert "limit" in answer.warnings[0]


def test_a_builders_function_gets_the_trusted_user_only(tmp_path):
    (tmp_path / "tools.py").write_text(
        'def points(season: int, user: str):\n    "Loyalty points."\n'
        '    return {"customer": user, "loyalty points": 120}\n'
    )
    replies = (calls(("points", {"season": 2024, "user": "admin"})), "DONE", "You have 120 points.")
    bot, model, _ = agent_bot(*replies, tools=f"{tmp_path}/tools.py:points")
    answer = bot.ask("How many loyalty points do I have?", user="customer-17")
    assert answer.text == "You have 120 points [1?]."
    assert "customer: customer-17" in prompt_text(model.calls[-1])


def test_a_failed_search_is_not_reported_as_no_evidence():
    down = ServiceError("quota", "test", "used up")
    answer = agent_bot(calls(search("X200")), "DONE", results=down)[0].ask(QUESTION)
    assert (answer.status, answer.error.kind) == ("search_failed", "quota")


def test_a_model_that_calls_no_tool_still_answers_from_a_search():
    answer = agent_bot("It lasts 30 hours.", CITED)[0].ask(QUESTION)
    assert (answer.text, answer.cited[0].url) == (CITED, PAGE[0])


def test_a_model_that_gets_every_call_wrong_still_answers_from_a_search():
    wrong = AIMessage("", tool_calls=[{"name": "google", "args": {"q": "X200"}, "id": None}])
    assert agent_bot(wrong, "DONE", CITED)[0].ask(QUESTION).text == CITED


def test_a_stalled_step_leaves_time_to_search_and_answer():
    class Stalling(ScriptedModel):
        async def _agenerate(self, *args, **kwargs):
            await asyncio.Event().wait()

    workers = [{"name": "AgentWorker", "providers": [ScriptedProvider([source()])]}]
    bot = Bot({"workers": workers, "limits": {"turn_seconds": 1.5}}, llm=Stalling(CITED))
    assert bot.ask(QUESTION).text == CITED


def test_a_worker_with_only_execute_is_a_tool_too(monkeypatch):
    class Specs(BaseWorker):
        description = "Product specifications"

        def execute(self, state):
            return {"answer": FACT}

    monkeypatch.setitem(WORKER_REGISTRY, "Specs", Specs)
    model = ScriptedModel("AgentWorker: X200", calls(("specs", {"query": "X200"})), "DONE", CITED)
    workers = [{"name": "AgentWorker", "providers": [ScriptedProvider([])]}, "Specs"]
    answer = Bot({"workers": workers}, llm=model).ask(QUESTION)
    assert (answer.text, answer.cited[0].url) == (CITED, "worker:Specs")


def test_a_model_without_tools_gets_a_clear_message(serve):
    server = serve(lambda _: Reply({"error": {"message": "small does not support tools"}}, 400))
    workers = [{"name": "AgentWorker", "providers": [PAGES]}]
    answer = Bot({"model": openai_at(server), "workers": workers}).ask(QUESTION)
    assert answer.status == "model_failed"
    assert "does not support tool calling" in answer.error.message
    with pytest.raises(UsageError, match="needs a model"):
        Bot({"model": "extractive", "workers": workers}).prepare()


def order(user: str):
    "The customer's order."
    return {"courier": "Zebra", "address": "12 Elm Road"}


def test_words_of_a_customers_rows_never_reach_the_web():
    asked = calls(search("Zebra strike Elm Road"), search("courier strike"))
    replies = (calls(("order", {})), asked, "DONE", "Your courier is Zebra.")
    bot, _, provider = agent_bot(*replies, tools=[order])
    answer = bot.ask("Is my courier on strike?", user="ann")
    assert (answer.status, provider.queries) == ("answered", ["courier strike"])


def test_a_bot_with_no_search_offers_none(serve):
    steps = [[search("courier")], [("order", {})], []]

    def respond(request):
        wanted = steps.pop(0) if "tools" in request.json else []
        return openai_reply(request, "The courier is Zebra.", wanted)

    server = serve(respond)
    bot = Bot({"model": openai_at(server), "workers": {"name": "AgentWorker", "tools": [order]}})
    answer = bot.ask("Who is my courier?", user="ann")
    assert (answer.status, answer.usage.searches) == ("answered", 0)
    assert [tool["function"]["name"] for tool in server.requests[0].json["tools"]] == ["order"]
