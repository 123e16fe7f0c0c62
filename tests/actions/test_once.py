"""An action runs for the user who was shown it, and at most once."""

import json
import time

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from arklex_search import ActionWorker
from arklex_search.dialogue import gate
from tests.bots import said
from tests.shop import BOOK, CANCEL, RAN, Shop


@pytest.mark.parametrize(
    "edit", ["value", "key", "expiry", "text", "kind", "user", "process", "notes"]
)
def test_history_that_was_edited_or_is_anothers_runs_nothing(edit, monkeypatch):
    asked = (shop := Shop()).say(*(BOOK[:3] if edit == "kind" else CANCEL))
    notes = asked.pending.notes
    {
        "value": lambda: notes["values"].update(reference="B-40"),
        "key": lambda: notes.update(key="new"),
        "expiry": lambda: notes.update(expires=1e12),
        "text": lambda: setattr(asked, "text", "Do you like racing?"),
        "kind": lambda: setattr(asked.pending, "kind", "confirm"),
        "user": lambda: setattr(shop, "user", "bob"),
        "process": lambda: monkeypatch.setattr(gate, "_own_secret", lambda: "other"),
        "notes": lambda: notes.update(action=[], seal="é"),
    }[edit]()
    answer = shop.say("yes")
    assert (answer.status, answer.pending, shop.ran) == ("answered", None, [])


def test_a_yes_sent_twice_runs_once_and_other_processes_get_the_same_key(monkeypatch):
    monkeypatch.setenv("ARKLEX_SEARCH_SECRET", "shared between processes")
    (shop := Shop()).say(*CANCEL)
    history = json.loads(json.dumps(shop.history, default=lambda a: a.as_message().model_dump()))
    first, second = (shop.bot.ask("yes", history, user="ann") for _ in range(2))
    assert shop.ran == RAN
    assert second.text.startswith("That was already done") and first.text in second.text
    monkeypatch.setattr(gate, "_own_secret", lambda: "other")
    gate.current_channel()._ran.clear()
    shop.bot.ask("yes", history, user="ann")
    assert len(shop.keys) == 2 and len(set(shop.keys)) == 1


def test_a_function_that_fails_leaves_the_outcome_unknown_and_is_not_tried_again(caplog):
    (shop := Shop(then=lambda: int("card 4111"))).say(*CANCEL)
    for _ in range(2):
        answer = shop.bot.ask("yes", shop.history, user="ann")
        assert (answer.status, answer.error.kind) == ("search_failed", "bug")
        assert "can't tell whether" in answer.text and "4111" not in answer.model_dump_json()
    assert shop.ran == RAN


@pytest.mark.parametrize("later", ["no", "never mind", "Did it work?"])
def test_after_a_yes_whose_answer_was_lost_any_reply_is_told_that_it_ran(later, monkeypatch):
    (shop := Shop()).say(*CANCEL)
    shop.bot.ask("yes", shop.history, user="ann")
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
    assert shop.say(later).text.startswith("That was already done") and shop.ran == RAN


def test_a_host_graph_carries_an_action_and_a_tool_does_not():
    shop = Shop()
    worker = ActionWorker(actions=shop.bot.workers["ActionWorker"].actions["cancel_order"].function)
    given = {"configurable": {"user": "ann"}}
    assert (
        worker.as_tool().invoke({"question": CANCEL[0]}, given) == "I can't do that in this chat."
    )
    graph = (
        StateGraph(MessagesState).add_node("act", worker.as_node()).add_edge(START, "act").compile()
    )
    messages = []
    for message in (*CANCEL, "yes"):
        messages = graph.invoke({"messages": [*messages, *said(message)]}, given)["messages"]
    assert shop.ran == RAN


def test_a_guest_must_sign_in_only_where_the_function_takes_a_user():
    (shop := Shop()).user = None
    assert "sign in" in shop.say("Cancel my order").text
    assert shop.say(*BOOK, "yes").text == "Done."
