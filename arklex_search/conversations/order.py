"""The turns of a conversation wait for each other, so that each can follow up the last."""

import asyncio
import secrets
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from arklex_search.conversations.records import OverLimit

_POLL_SECONDS = 0.05


class Lines:
    """The turns of each conversation, in order of arrival. A server's workers share one."""

    def __init__(self) -> None:
        self._tickets: dict[str, list[str]] = {}
        self._lock = threading.Lock()

    def is_first(self, line: str, ticket: str) -> bool:
        """A new ticket joins the line."""
        with self._lock:
            if ticket not in (tickets := self._tickets.setdefault(line, [])):
                tickets.append(ticket)
            return tickets[0] == ticket

    def leave(self, line: str, ticket: str) -> None:
        with self._lock:
            self._tickets[line].remove(ticket)
            if not self._tickets[line]:
                del self._tickets[line]


@asynccontextmanager
async def in_line(lines: Lines, line: str, seconds: float) -> AsyncIterator[None]:
    ticket, deadline = secrets.token_hex(8), time.monotonic() + seconds
    try:
        while not lines.is_first(line, ticket):
            if time.monotonic() > deadline:
                raise OverLimit("this conversation is still busy with earlier messages", 5)
            await asyncio.sleep(_POLL_SECONDS)  # the turn ahead may be another process's
        yield
    finally:
        lines.leave(line, ticket)
