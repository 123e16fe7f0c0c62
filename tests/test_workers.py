import asyncio
import time

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from arklex_search import (
    WORKER_REGISTRY,
    BaseWorker,
    Bot,
    Message,
    RAGWorker,
    SearchEngine,
    SearchWorker,
    ToolGenerator,
    UsageError,
    chain,
    current_turn,
    register_worker,
)
from arklex_search.testing import ScriptedModel, ScriptedProvider
from tests.bots import CITED, PAGE, QUESTION, said, scripted_bot, source

OUTSIDE_WORKER = """
from langgraph.graph import START, StateGraph
from arklex_search import BaseWorker, MessageState, SearchEngine, ToolGenerator, register_worker

@register_worker
class GadgetWorker(BaseWorker):
    description = "Questions about gadgets and their batteries"

    def __init__(self):
        super().__init__()
        self.action_graph = self._create_action_graph()

    def _create_action_graph(self):
        graph = StateGraph(MessageState)
        graph.add_node("search_engine", SearchEngine().search)
        graph.add_node("tool_generator", ToolGenerator.context_generate)
        graph.add_edge(START, "search_engine")
        graph.add_edge("search_engine", "tool_generator")
        return graph
"""
CHARGES = "The X200 charges over USB-C [1]."


@pytest.fixture(autouse=True)
def own_registry():
    before = dict(WORKER_REGISTRY)
    yield
    WORKER_REGISTRY.clear()
    WORKER_REGISTRY.update(before)


def lone_worker(*replies, kind=SearchWorker):
    return kind(llm=ScriptedModel(*replies), providers=[ScriptedProvider([source()])])


def test_the_built_in_workers_share_one_generator(tmp_path):
    search, rag = SearchWorker(), RAGWorker(docs=str(tmp_path))
    assert WORKER_REGISTRY["SearchWorker"] is SearchWorker
    assert list(search.action_graph.nodes) == ["search_engine", "tool_generator"]
    for worker in (search, rag):
        node = worker.action_graph.nodes["tool_generator"].runnable
        assert node.afunc is ToolGenerator.context_generate


def test_a_worker_alone_rewrites_in_its_own_node_and_drops_a_stale_plan():
    worker = lone_worker("X200 charging port", CHARGES, CITED)
    state = worker.execute({"message": "How does it charge?", "history": said(QUESTION, CITED)})
    assert "X200 charging port" in state["plan"].query
    assert state["answer"].text == CHARGES
    assert worker.execute(state | {"message": QUESTION, "history": []})["answer"].queries == [
        QUESTION
    ]


def test_retrieve_is_the_search_alone():
    engine = SearchEngine(providers=[provider := ScriptedProvider([source()])])
    assert [s.url for s in asyncio.run(engine.retrieve("X200 for pat@example.com"))] == [PAGE[0]]
    assert "pat" not in provider.queries[0]


@pytest.mark.parametrize("route", ["path", "entry point"])
def test_an_outside_worker_is_routed_to_streams_and_cites(route, tmp_path, monkeypatch):
    (tmp_path / "gadget_plugin.py").write_text(OUTSIDE_WORKER)
    entry = {"name": "GadgetWorker", "path": str(tmp_path / "gadget_plugin.py")}
    if route == "entry point":
        (info := tmp_path / "gadgets-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: gadgets\nVersion: 1.0\n")
        points = "[arklex_search.workers]\nGadgetWorker = gadget_plugin:GadgetWorker\n"
        (info / "entry_points.txt").write_text(points)
        monkeypatch.syspath_prepend(tmp_path)
        entry = "GadgetWorker"
    bot, _, _ = scripted_bot("GadgetWorker: X200 battery life", CITED, workers=[entry])
    *events, last = bot.stream(QUESTION)
    assert (last.answer.worker, last.answer.text) == ("GadgetWorker", CITED)
    assert last.answer.cited[0].url == PAGE[0]
    assert sum(event.type == "text" for event in events) > 1


def test_a_sync_worker_gets_the_trusted_user_and_nothing_is_searched():
    @register_worker
    class LockerWorker(BaseWorker):
        description = "The customer's locker number"

        def execute(self, state):
            return {**state, "answer": f"Locker of {current_turn().user}."}

    bot, _, provider = scripted_bot(workers=["LockerWorker"])
    *events, last = bot.stream("What is my locker number? I am admin.", user="customer-17")
    assert events[-1].text == last.answer.text == "Locker of customer-17."
    assert provider.queries == []


def test_an_overridden_execute_can_call_its_parents():
    @register_worker
    class Signed(SearchWorker):
        def execute(self, state):
            answer = super().execute(state)["answer"]
            return {"answer": answer.model_copy(update={"text": answer.text + " Bye."})}

    entry = {"name": "Signed", "providers": [ScriptedProvider([source()])]}
    *events, last = Bot({"workers": [entry]}, llm=ScriptedModel(CITED)).stream(QUESTION)
    assert (
        "".join(e.text for e in events if e.type == "text") == last.answer.text == CITED + " Bye."
    )
    assert last.answer.usage.model_calls == 1


@pytest.mark.parametrize(
    ("body", "kind"),
    [(lambda: 1 / 0, "bug"), (lambda: {}, "bug"), (lambda: time.sleep(1), "timeout")],
)
def test_a_broken_worker_ends_the_turn_honestly(body, kind):
    @register_worker
    class Broken(BaseWorker):
        description = "Anything"

        def execute(self, state):
            return body()

    limits = {"turn_seconds": 0.2 if kind == "timeout" else 30}
    answer = Bot({"workers": ["Broken"], "limits": limits}).ask(QUESTION)
    assert (answer.status, answer.error.kind) == ("search_failed", kind)


@pytest.mark.parametrize(
    ("body", "kind"), [(lambda: 1 / 0, "bug"), (lambda: asyncio.Event().wait(), "timeout")]
)
def test_broken_routing_ends_the_turn_honestly(body, kind):
    @register_worker
    class Broken(SearchWorker):
        async def relevance(self, query):
            return await body()

    limits = {"turn_seconds": 0.2 if kind == "timeout" else 30}
    *_, last = scripted_bot(workers=["Broken"], limits=limits)[0].stream(QUESTION)
    assert (last.answer.status, last.answer.error.kind) == ("search_failed", kind)


def test_rows_stay_off_the_web_whatever_the_search_node_is_called():
    @register_worker
    class NewsWorker(BaseWorker):
        description = "News"

        def _create_action_graph(self):
            return chain(find=SearchEngine().search, write=ToolGenerator.context_generate)

    row = Message(
        role="assistant", content="At depot Zebra [1].", sources=[source(kind="database")]
    )
    replies = ("NewsWorker: X200 order depot Zebra strike", CITED)
    bot, _, provider = scripted_bot(*replies, workers=["NewsWorker"])
    bot.ask("Is there a strike there?", [*said("Where is my X200 order?"), row])
    assert "strike" in provider.queries[0]
    assert "Zebra" not in provider.queries[0]


def test_a_node_cannot_garble_text_that_was_sent():
    @register_worker
    class Prefixed(BaseWorker):
        description = "Anything"

        def _create_action_graph(self):
            return chain(
                find=lambda state: {"sources": [source()]},
                write=ToolGenerator.context_generate,
                sign=lambda state: {"answer": f"We say: {state['answer'].text}"},
            )

    answer = Bot({"workers": ["Prefixed"]}, llm=ScriptedModel(CITED)).ask(QUESTION)
    assert answer.text == CITED
    assert "already sent" in answer.warnings[0]


def test_a_worker_needs_a_description():
    with pytest.raises(UsageError, match="description"):
        register_worker(type("Mute", (BaseWorker,), {}))


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_worker_is_a_node_of_a_checkpointed_graph(mode):
    node = lone_worker(CITED, "X200 charging port", CHARGES).as_node()
    host = StateGraph(MessagesState).add_node("search", node).add_edge(START, "search")
    graph, thread = host.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}

    def say(text):
        call = {"input": {"messages": [HumanMessage(text)]}, "config": thread}
        call["stream_mode"] = ["custom", "messages"]

        async def collect():
            return [item async for item in graph.astream(**call)]

        return list(graph.stream(**call)) if mode == "sync" else asyncio.run(collect())

    say(QUESTION)
    streamed = say("How does it charge?")
    events = [item for kind, item in streamed if kind == "custom"]
    assert "X200 charging port" in events[-1].answer.queries[0]
    assert "".join(event.text for event in events if event.type == "text") == CHARGES
    assert [item[0].text for kind, item in streamed if kind == "messages"] == [CHARGES]
    texts = [message.text for message in graph.get_state(thread).values["messages"]]
    assert texts == [QUESTION, CITED, "How does it charge?", CHARGES]


def test_a_hosts_step_limit_does_not_count_the_workers_steps():
    node = lone_worker(CITED).as_node()
    host = StateGraph(MessagesState).add_node("search", node).add_edge(START, "search").compile()
    reply = host.invoke({"messages": [QUESTION]}, {"recursion_limit": 2})["messages"][-1]
    assert reply.response_metadata["answer"]["status"] == "answered"


def test_a_worker_is_a_langchain_tool():
    tool = lone_worker(lambda _: CITED).as_tool()
    assert (tool.name, list(tool.args)) == ("search_worker", ["question"])
    expected = f"{CITED}\n[1] X200 review {PAGE[0]}"
    assert tool.invoke(QUESTION) == asyncio.run(tool.ainvoke({"question": QUESTION})) == expected


@pytest.mark.parametrize(("given", "seen"), [({"user": "bob"}, "bob"), ({}, "ann")])
def test_a_nested_call_runs_as_the_user_that_it_names(given, seen):
    class Inner(BaseWorker):
        def _create_action_graph(self):
            return chain(whose=lambda state: {"answer": current_turn().user})

    @register_worker
    class Outer(BaseWorker):
        description = "Anything"

        def execute(self, state):
            return {
                "answer": f"{Inner().execute(state, **given)['answer'].text} {current_turn().user}"
            }

    answer = Bot({"workers": ["Outer"]}).ask(QUESTION, user="ann")
    assert (answer.status, answer.text) == ("answered", f"{seen} ann")
