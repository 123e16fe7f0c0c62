"""What starts an action, and how its values are asked for."""

from datetime import date

import pytest

from tests.shop import BOOK, RAN, Shop, filled
from tests.test_agent import calls, search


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


@pytest.mark.parametrize("reply", ["not 3", "two hundred", "one moment"])
def test_a_figure_is_not_taken_out_of_words_that_change_it(reply):
    assert Shop().say("Book seats", reply).pending.notes["values"] == {}


def test_the_function_can_reject_a_value_three_times():
    answer = (shop := Shop()).say("Cancel my order", "X-1", "yes")
    assert answer.text == "There is no such order. What should I put for the reference?"
    assert shop.say("A-17", "yes").status == "answered" and shop.ran == RAN
    assert shop.say("Cancel my order", *["X-1", "yes"] * 3).pending is None


def test_a_value_cannot_pose_as_more_of_the_confirmation():
    text = Shop().say("Cancel my order", "A-17`\n- fee: `0\u200b").text
    assert text.splitlines()[1:3] == [r"- reference: `A-17\u0060\u000a- fee: \u00600\u200b`", ""]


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


@pytest.mark.parametrize("detail", ["A-17", "at 12 Elm Road", "https://example.org/orders/secret"])
@pytest.mark.parametrize("query", ["X200 battery life", "X200 battery life {}"])
def test_what_is_given_to_an_action_reaches_no_web_step_beside_it(detail, query):
    shop = Shop(f"ActionWorker: cancel order\nSearchWorker: {query.format(detail)}", filled())
    answer = shop.say(f"Cancel my order {detail} and tell me how long the X200 battery lasts")
    assert (answer.status, answer.pending.kind, shop.web.queries) == ("answered", "value", [])
    assert answer.text.count("one thing at a time") == 1


def test_nor_does_it_reach_the_web_through_an_agent_beside_it():
    def model(messages):
        if "Workers:" in messages[0].text:
            return "ActionWorker: cancel order\nAgentWorker: X200 battery life"
        is_agent = "Today is" in messages[-1].text and "Question:" in messages[-1].text
        return calls(search("X200 battery life at 12 Elm Road")) if is_agent else filled()

    shop = Shop(*[model] * 6, workers=["AgentWorker"])
    answer = shop.say("Cancel my order at 12 Elm Road and tell me how long the X200 battery lasts")
    assert (answer.status, answer.pending.kind, shop.web.queries) == ("answered", "value", [])
    assert answer.text.count("one thing at a time") == 1
