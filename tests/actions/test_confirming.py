"""An action runs only on a clear yes, which no model can give."""

import random
import re
import time

import pytest

from arklex_search.dialogue import reading
from arklex_search.language.replies import is_clear_yes, may_be_yes
from tests.bots import QUESTION
from tests.shop import BOOK, CANCEL, RAN, Shop, filled
from tests.test_agent import calls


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


def test_a_confirmation_expires(monkeypatch):
    (shop := Shop(expires_minutes=1)).say(*CANCEL)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 61)
    assert "no longer valid" in shop.say("yes").text and not shop.ran


def test_a_yes_after_another_subject_is_to_the_confirmation_shown_again():
    answer = (shop := Shop()).say(*CANCEL, QUESTION)
    assert answer.cited and answer.text.endswith(
        "`A-17`\n\nShall I go ahead? Please answer yes or no."
    )
    shop.say("And does it charge over USB-C, tell me?")
    assert "17" not in str(shop.web.queries)
    (shop := Shop()).say(*CANCEL, QUESTION, "yes")
    assert shop.ran == RAN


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
