"""What an action's function may be, what it gets, and what is made of its result."""

import sys
from datetime import datetime
from typing import Annotated

import pytest
from pydantic import AfterValidator, Field, SecretStr

from arklex_search import Bot, UsageError
from tests.bots import said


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
