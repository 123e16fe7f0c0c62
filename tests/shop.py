"""A shop with actions, and a conversation with it."""

import json
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from arklex_search import Bot, Rejected
from arklex_search.testing import ScriptedModel, ScriptedProvider
from tests.bots import said, source

SECRET = "whsec_" + "c2VjcmV0" * 4
CANCEL = ("Cancel my order", "A-17")
BOOK = ("Book seats", "0", "no", "5 March 2027")
RAN = [("A-17", "ann")]


def filled(action="cancel_order", **values):
    return json.dumps({"action": action, "values": values})


class Shop:
    def __init__(self, *replies, workers=(), then=lambda: None, **options):
        self.ran, self.keys, self.history, self.user = [], [], [], "ann"

        def cancel_order(reference: str, user: str, idempotency_key: str) -> str:
            """Cancel an order."""
            if reference.startswith("X"):
                raise Rejected("There is no such order.")
            self.ran.append((reference, user))
            self.keys.append(idempotency_key)
            then()
            return f"Order {reference} is cancelled."

        async def book_seats(
            guests: Annotated[int, Field(ge=0, le=9)],
            wheelchair: bool,
            day: date,
            stand: Literal["north", "south"] = "north",
        ):
            """Book seats."""
            self.ran.append((guests, wheelchair, day, stand))

        self.web, self.model = (
            ScriptedProvider([source()]),
            ScriptedModel(*replies) if replies else None,
        )
        acting = {"name": "ActionWorker", "actions": [cancel_order, book_seats], **options}
        searching = {"name": "SearchWorker", "providers": [self.web]}
        config = {"model": "extractive", "workers": [acting, searching, *workers]}
        self.bot = Bot(config, llm=self.model)

    def say(self, *messages):
        for message in messages:
            answer = self.bot.ask(message, self.history, user=self.user)
            self.history += [*said(message), answer]
        return answer


def handoff_to(server):
    return {"name": "HandoffWorker", "contact": "Call 555.", "webhook": f"{server.url}/hook/"}
