"""What the interface that carries a turn can promise. Stored conversations promise the most."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Literal

from cachetools import TTLCache
from pydantic import BaseModel, Field, JsonValue

from arklex_search.core.turn import Turn
from arklex_search.core.types import Message
from arklex_search.dialogue.webhook import Webhook, event

LONGEST_CONFIRMATION_MINUTES = 24 * 60
Delivery = Literal["passed_on", "still_trying", "not_reached"]


class ActionRecord(BaseModel):
    """One run of an action. While it is `started`, its outcome is unknown."""

    key: str
    action: str = ""
    values: dict[str, JsonValue] = Field(default_factory=dict)
    user: str | None = None
    status: Literal["started", "done", "rejected", "failed"] = "started"
    result: str = ""
    field: str | None = None
    """The one that was rejected."""
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Channel:
    """A caller who holds the history. Only this process remembers what ran."""

    trusts_history = False
    is_late = False
    """Whether the message was written before its sender could have seen the last answer."""

    def __init__(self, carries_actions: bool) -> None:
        self.carries_actions = carries_actions
        self._ran = TTLCache[str, ActionRecord](float("inf"), 60 * LONGEST_CONFIRMATION_MINUTES)

    async def claim(self, record: ActionRecord) -> ActionRecord | None:
        """Take the right to run it. If that was taken before, the record of that run."""
        earlier = self._ran.setdefault(record.key, record)
        return None if earlier is record else earlier

    async def has_run(self, key: str) -> bool:
        return key in self._ran

    async def settle(self, record: ActionRecord) -> None:
        self._ran[record.key] = record

    async def hand_off(self, webhook: Webhook, turn: Turn) -> Delivery:
        body = event("handoff.requested", transcript(turn.history, turn))
        return "passed_on" if await webhook.send(body, tries=2) else "not_reached"


def transcript(history: Sequence[Message], turn: Turn) -> dict[str, Any]:
    said = [{"role": each.role, "content": each.content} for each in history]
    messages = [*said, {"role": "user", "content": turn.message}]
    return {"handoff_id": None, "conversation_id": None, "user": turn.user, "transcript": messages}


WITHOUT_ACTIONS = Channel(carries_actions=False)
"""For an interface that loses `pending`, or where a model and not the user would say yes."""

_IN_MEMORY = Channel(carries_actions=True)
_current = ContextVar("channel", default=_IN_MEMORY)
current_channel = _current.get


@contextmanager
def through(channel: Channel) -> Iterator[None]:
    token = _current.set(channel)
    try:
        yield
    finally:
        _current.reset(token)
