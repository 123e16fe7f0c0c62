"""What is kept of a conversation, and whose it is."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from arklex_search.core.types import Answer, Message
from arklex_search.dialogue.channel import ActionRecord
from arklex_search.errors import UsageError

Rating = Literal["up", "down"]
COMMENT_CHARS = 2000
STORE_SECONDS = 3.0
NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,127}$"
USER_PATTERN = r"^[^\x00-\x1f\x7f]{1,200}$"


@dataclass(frozen=True)
class Owner:
    """An end user, and the name of the API key that vouches for them. Either may be empty."""

    user: str = ""
    key: str = ""


class UnknownConversation(UsageError):
    """It does not exist or is someone else's."""

    def __init__(self, conversation: str) -> None:
        super().__init__(f"no conversation {conversation!r} for this bot and user")


class UnknownAnswer(UnknownConversation):
    def __init__(self, answer: str) -> None:
        UsageError.__init__(self, f"no stored answer {answer[:100]!r} for this bot and user")


class UnknownHandoff(UnknownConversation):
    def __init__(self, handoff: str) -> None:
        UsageError.__init__(self, f"no handoff {handoff[:100]!r}: it may have been given back")


class OverLimit(UsageError):
    """The turn may be tried again after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class StoredTurn(BaseModel):
    """A message and its answer. `today` is the date as the bot saw it.

    While a person has the conversation, either side may speak alone, and the other's text is empty.
    """

    message: str
    answer: Answer
    today: date
    person: str | None = None
    """Who wrote the answer, if not the bot."""
    rating: Rating | None = None
    comment: str = ""

    def as_messages(self) -> tuple[Message, ...]:
        both = Message(role="user", content=self.message), self.answer.as_message()
        return tuple(each for each in both if each.content)

    def calls_a_person(self, handoff_workers: Collection[str]) -> bool:
        """Even if their webhook did not take it at once."""
        workers = self.answer.worker.split("+")
        return self.answer.handoff or any(name in handoff_workers for name in workers)


class Summary(BaseModel):
    """A conversation without its turns. `title` is the start of the first message."""

    id: str
    title: str
    user: str | None
    turn_count: int
    updated: datetime


class Conversation(Summary):
    """A conversation with its turns, oldest first."""

    turns: list[StoredTurn]
    actions: list[ActionRecord] = Field(default_factory=list)
    handoff: bool = False
    """Whether a person has it now."""
    waiting: bool = False
    """Whether a person was asked for, and is still being sought."""

    def as_task(self, handoff_workers: Collection[str] = ()) -> dict[str, Any]:
        """A task file that replays this and expects the same outcomes, ready to be edited."""
        turns = []
        for turn in self.turns:  # a replay must not act, or call a person, once more
            if turn.calls_a_person(handoff_workers):
                break
            if turn.message:
                turns.append({"user": turn.message, "expect": _outcome(turn.answer)})
            if turn.answer.pending and turn.answer.pending.kind == "confirm":
                break
        user = {"user_id": self.user} if self.user else {}
        return {
            "today": self.turns[-1].today.isoformat(),
            "conversations": [{"name": self.title, **user, "turns": turns}],
        }


def now_in_utc() -> datetime:
    """Without a zone, as the store keeps times."""
    return datetime.now(UTC).replace(tzinfo=None)


def _outcome(answer: Answer) -> dict[str, Any]:
    if answer.error:  # nobody wants an outage again
        return {"status": "answered"}
    cites = [source.url for source in answer.cited]
    outcome = {
        "worker": answer.worker,
        "status": answer.status,
        "cites": cites,
        "pending": answer.pending and answer.pending.kind,
    }
    return {key: value for key, value in outcome.items() if value}
