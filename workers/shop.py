"""The sample shop's actions. They check the sample orders, and change nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import Field

from arklex_search import Rejected

Order = Annotated[str, Field(pattern=r"^[A-Za-z]-\d+$", description="Which order? (such as A-17)")]


def cancel_order(order: Order, user: str) -> str:
    """Cancel an order."""
    if _status(order, user) == "shipped":
        raise Rejected(f"Order {order} has shipped, so it can only be returned.")
    return f"Order {order} is cancelled."


def add_parking(
    order: Order,
    cars: Annotated[int, Field(ge=1, le=4, description="For how many cars?")],
    user: str,
) -> str:
    """Add parking to an order."""
    _status(order, user)
    return f"Order {order} now has parking for {cars}."


def _status(order: str, user: str) -> str:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript((Path(__file__).parent.parent / "samples/orders.sql").read_text("utf-8"))
        query = "SELECT status FROM orders WHERE reference = ? AND customer = ?"
        if not (row := db.execute(query, [order.upper(), user]).fetchone()):
            raise Rejected(f"You have no order {order}.", field="order")
        return str(row[0])
