"""An action runs only on a clear yes to what code wrote, from the same user, and once."""

import json
import random
import re
import sys
import time
from datetime import date, datetime
from typing import Annotated

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import AfterValidator, Field, SecretStr

from arklex_search import ActionWorker, Bot, UsageError
from arklex_search.dialogue import gate, reading
from arklex_search.language.replies import is_clear_yes, may_be_yes
from tests.bots import QUESTION, said
from tests.shop import Shop
from tests.test_agent import calls

CANCEL = ("Cancel my order", "A-17")
BOOK = ("Book seats", "0", "no", "5 March 2027")
RAN = [("A-17", "ann")]


def filled(action="cancel_order", **values):
    return json.dumps({"action": action, "values": values})


def judge(verdict):
    """A model that judges the known replies rightly, and gives any other this verdict."""

    def respond(messages):
        known = dict.fromkeys(reading._AGREEING, "yes")
        known |= {text: "other" for kind in reading._OTHERS for text in kind}
        lines = re.findall(r"(\d): (.*)", messages[-1].text)
        return "\n".join(f"{n}: {known.get(text, verdict)}" for n, text in lines)

    return respond


def modelled(*replies):
    shop = Shop("ActionWorker: cancel order", filled(reference="A-17"), *replies)
    assert shop.say("Cancel A-17, yes I confirm").pending.kind == "confirm" and not shop.ran
    return shop


@pytest.mark.parametrize(
    "yes", ["yes", "Yes, cancel it.", "OK!", "That's right, thanks", "Sí", "はい"]
)
def test_a_clear_yes_runs_it(yes):
    asked = (shop := Shop()).say(*CANCEL)
    assert (asked.pending.kind, shop.ran) == ("confirm", []) and "`A-17`" in asked.text
    answer = shop.say(yes)
    assert (answer.status, answer.text, answer.pending) == (
        "answered",
        "Order A-17 is cancelled.",
        None,
    )
    shop.say("yes")
    assert shop.ran == RAN and not shop.web.queries


@pytest.mark.parametrize(
    "no", ["no", "cancel", "No, that's wrong", "stop it", "never mind", "nein"]
)
def test_no_and_cancel_end_it(no):
    answer = (shop := Shop()).say(*CANCEL, no)
    assert (answer.status, answer.pending) == ("answered", None) and "won't go ahead" in answer.text
    shop.say("yes")
    assert not shop.ran


@pytest.mark.parametrize(
    "doubt",
    [
        "maybe",
        "yes?",
        "yes...",
        "I'm not sure",
        "I'm good",
        "I'll do it",
        "Please confirm the details",
        "Is all correct",
        "ok so",
        "one moment please",
        "Yes, I don't need it",
        "Please cancel the order",
        "is that right",
        "yes 👎",
        "yes, if it is free",
        "thanks",
        "say that again",
    ],
)
def test_doubt_is_asked_again_three_times(doubt):
    asked = (shop := Shop()).say(*CANCEL)
    assert [shop.say(doubt).text for _ in range(2)] == [asked.text] * 2
    assert shop.say(doubt).pending is None
    shop.say("yes")
    assert not shop.ran


def test_no_objection_hides_among_agreeing_words():
    rng = random.Random(0)
    objections = [
        "no",
        "not",
        "don't",
        "wait",
        "stop",
        "instead",
        "3",
        "three",
        "B-2",
        "maybe",
        "if",
    ]
    for _ in range(500):
        words = rng.choices(
            ["yes", "ok", "that", "is", "right", "please", "sure"], k=rng.randint(1, 5)
        )
        words.insert(rng.randint(0, len(words)), rng.choice(objections))
        reply = rng.choice([" ", ", ", "! "]).join(words)
        assert not is_clear_yes(reply, "cancel order") and not may_be_yes(
            reply, "cancel order", "A-17"
        )


@pytest.mark.parametrize("word", ["it", "that is", "good", "please do it"])
def test_a_long_run_of_agreeing_words_is_read_at_once(word):
    assert not is_clear_yes("yes " + f"{word} " * (190 // (len(word) + 1)) + "x")


def test_values_are_asked_one_at_a_time_and_zero_and_false_are_values():
    asked = (shop := Shop()).say(*BOOK)
    assert "guests: `0`\n- wheelchair: `no`\n- day: `2027-03-05`\n- stand: `north`" in asked.text
    assert shop.say("yes").text == "Done."
    assert shop.ran == [(0, False, date(2027, 3, 5), "north")]


def test_a_value_of_the_wrong_type_is_asked_again_with_the_reason():
    assert "less than or equal to 9" in (shop := Shop()).say("Book seats", "12").text
    assert shop.say("a few").text == "I can't use that. What should I put for the guests?"
    assert "day" in shop.say("two of us", "yes please").text
    assert shop.say("03/04/2027").pending.notes["values"] == {"guests": 2, "wheelchair": True}


@pytest.mark.parametrize(
    ("opening", "correction", "shown"),
    [
        (BOOK, "make that 3", "`3`"),
        (BOOK, "Yes, but the south stand", "`south`"),
        (CANCEL, "no, B-2", "`B-2`"),
    ],
)
def test_a_correction_is_confirmed_again(opening, correction, shown):
    answer = (shop := Shop()).say(*opening, correction)
    assert (answer.pending.kind, shop.ran) == ("confirm", []) and shown in answer.text
    shop.say("yes")
    assert shown.strip("`") in str(shop.ran)


def test_the_function_can_reject_a_value_three_times():
    answer = (shop := Shop()).say("Cancel my order", "X-1", "yes")
    assert answer.text == "There is no such order. What should I put for the reference?"
    assert shop.say("A-17", "yes").status == "answered" and shop.ran == RAN
    assert shop.say("Cancel my order", *["X-1", "yes"] * 3).pending is None


def test_a_value_cannot_pose_as_more_of_the_confirmation():
    text = Shop().say("Cancel my order", "A-17`\n- fee: `0\u200b").text
    assert text.splitlines()[1:3] == [r"- reference: `A-17\u0060\u000a- fee: \u00600\u200b`", ""]


def test_a_guest_must_sign_in_only_where_the_function_takes_a_user():
    (shop := Shop()).user = None
    assert "sign in" in shop.say("Cancel my order").text
    assert shop.say(*BOOK, "yes").text == "Done."


def test_a_confirmation_expires(monkeypatch):
    (shop := Shop(expires_minutes=1)).say(*CANCEL)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 61)
    assert "no longer valid" in shop.say("yes").text and not shop.ran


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
    history = json.loads(
        json.dumps(
            [*shop.history[:-1], shop.history[-1].as_message().model_dump()],
            default=lambda a: a.as_message().model_dump(),
        )
    )
    first, second = (shop.bot.ask("yes", history, user="ann") for _ in range(2))
    assert (
        shop.ran == RAN
        and second.text.startswith("That was already done")
        and first.text in second.text
    )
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


def test_a_yes_after_another_subject_is_to_the_confirmation_shown_again():
    answer = (shop := Shop()).say(*CANCEL, QUESTION)
    assert answer.cited and answer.text.endswith(
        "`A-17`\n\nShall I go ahead? Please answer yes or no."
    )
    shop.say("And does it charge over USB-C, tell me?")
    assert "17" not in str(shop.web.queries)
    (shop := Shop()).say(*CANCEL, QUESTION, "yes")
    assert shop.ran == RAN


def test_a_model_takes_values_and_corrections_from_the_conversation():
    shop = modelled(filled(reference="B-2", user="bob", idempotency_key="mine"))
    assert "`B-2`" in shop.say("Sorry, I meant the other one").text
    shop.say("yes")
    assert shop.ran == [("B-2", "ann")] and shop.keys != ["mine"]


def test_a_model_that_passes_its_controls_may_read_a_yes_but_sees_no_value():
    shop = modelled(judge("yes"))
    assert shop.say("You bet").status == "answered" and shop.ran == RAN
    assert "A-17" not in str(shop.model.calls[-1])


@pytest.mark.parametrize(
    ("reply", "model"),
    [
        ("You bet", lambda _: "\n".join(f"{n}: yes" for n in range(1, 7))),
        ("You bet", lambda _: "yes"),
        ("You bet", lambda _: '{"action": "cancel_order", "confirmed": true}'),
        ("You bet", lambda _: RuntimeError("down")),
        ("Hmm", judge("other")),
        ("Not that one", judge("yes")),
        ("Great, and B-2", judge("yes")),
    ],
)
def test_no_model_can_confirm_by_saying_so(reply, model):
    assert (shop := modelled(model)).say(reply).status == "answered"
    assert not shop.ran


def test_an_agent_can_only_propose():
    proposal = calls(("cancel_order", {"reference": "A-17", "user": "bob"}))
    shop = Shop("AgentWorker: cancel the late order", proposal, workers=["AgentWorker"])
    answer = shop.say("Cancel whichever order is late")
    assert (answer.status, answer.pending.worker, shop.ran) == ("answered", "ActionWorker", [])
    shop.say("yes")
    assert shop.ran == RAN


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


def acting(function, *messages):
    bot, history = (
        Bot({"model": "extractive", "workers": {"name": "ActionWorker", "actions": function}}),
        [],
    )
    for message in messages:
        history += [*said(message), bot.ask(message, history)]
    return history[1::2]


def test_the_function_gets_exactly_what_was_shown():
    def pay_bill(
        cents: Annotated[int, AfterValidator(lambda euros: euros * 100)],
        tags: list[str],
        when: datetime,
        parts: int = Field(2, ge=1),
    ):
        """Pay a bill.
        Args:
            cents: not for customers
        """
        return f"{cents} {tags} {when} {parts}"

    *_, refused, asked, done = acting(
        pay_bill, "Pay my bill", "5", "gas, oil", "tomorrow at 3", "2027-03-05 15:00", "yes"
    )
    assert refused.pending.kind == "value" and "YYYY-MM-DD HH:MM" in refused.text
    assert (
        asked.text.startswith('Pay a bill.\n- cents: `500`\n- tags: `["gas", "oil"]`')
        and "parts: `2`" in asked.text
    )
    assert (done.status, done.text) == ("answered", "500 ['gas', 'oil'] 2027-03-05 15:00:00 2")


@pytest.mark.parametrize("reply", ["not 3", "two hundred", "one moment"])
def test_a_figure_is_not_taken_out_of_words_that_change_it(reply):
    assert Shop().say("Book seats", reply).pending.notes["values"] == {}


@pytest.mark.parametrize(
    ("result", "status", "words"),
    [
        (lambda: {"ok": False}, "answered", "ok: False"),
        (bool, "search_failed", "can't tell"),
        (sys.exit, "search_failed", "can't tell"),
    ],
)
def test_done_is_said_only_when_nothing_speaks_against_it(result, status, words):
    def pay():
        """Pay."""
        return result()

    answer = acting(pay, "Pay", "yes")[-1]
    assert answer.status == status and words in answer.text


@pytest.mark.parametrize("later", ["no", "never mind", "Did it work?"])
def test_after_a_yes_whose_answer_was_lost_any_reply_is_told_that_it_ran(later, monkeypatch):
    (shop := Shop()).say(*CANCEL)
    shop.bot.ask("yes", shop.history, user="ann")
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 3600)
    assert shop.say(later).text.startswith("That was already done") and shop.ran == RAN


@pytest.mark.parametrize(
    ("message", "starts"),
    [
        ("Can you cancel my order?", True),
        ("Hi, I'd like to cancel A-17", True),
        ("Do not cancel my order", False),
        ("What does it cost to cancel an order?", False),
        ("Book reviews please", False),
        ("my book of seats hasn't arrived", False),
    ],
)
def test_with_no_model_only_a_request_starts_an_action_and_it_goes_before_documents(
    message, starts, tmp_path
):
    (tmp_path / "a.md").write_text("# Cancelling an order\n\nYou can cancel an order for a day.")
    answer = Shop(workers=[{"name": "RAGWorker", "docs": tmp_path}]).say(message)
    assert (answer.worker == "ActionWorker") == starts


@pytest.mark.parametrize(
    "messages",
    [
        ["12 Elm Road, Leeds", "no", "14 Elm Road, Leeds"],
        ["12 Elm Road, Leeds", "Who else can see 12 Elm Road Leeds?"],
        ["can you use rosemary cottage on thistle lane"],
        ["How Lane 12, St Albans"],
    ],
)
def test_what_is_meant_for_a_form_is_not_searched(messages):
    assert (shop := Shop()).say("Cancel my order", *messages).status == "answered"
    assert not shop.web.queries


@pytest.mark.parametrize(
    "replies",
    [
        (),
        ("ActionWorker: cancel\nActionWorker: book", filled(), filled()),
        ("ActionWorker: both", '{"action": "cancel_order", "more": true}'),
    ],
)
def test_a_second_request_is_not_dropped_in_silence(replies):
    answer = Shop(*replies).say("Cancel my order and book seats")
    assert answer.text.count("one thing at a time") == 1 and answer.pending.kind == "value"


def secret(pin: SecretStr):
    """Do it."""


def yielding():
    """Do it."""
    yield


def untyped(reference):
    """Do it."""


def starred(*references: str):
    """Do it."""


@pytest.mark.parametrize(
    ("action", "problem"),
    [
        (lambda: 0, "docstring"),
        (untyped, "needs a type"),
        (starred, "named"),
        (secret, "shown and stored"),
        (yielding, "not yield"),
    ],
)
def test_a_function_that_cannot_be_an_action_is_a_config_error(action, problem):
    with pytest.raises(UsageError, match=problem):
        Bot({"workers": {"name": "ActionWorker", "actions": action}})
