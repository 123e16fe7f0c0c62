"""Checking what a caller passes to a turn."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from pydantic import ValidationError

from arklex_search.config.bot import Limits
from arklex_search.core.types import Answer, Message, MessageState, Source
from arklex_search.errors import UsageError
from arklex_search.language.dates import parse_date
from arklex_search.language.detection import language_of
from arklex_search.text.plain import printable

History = Iterable[Message | Answer | Mapping[str, Any]]
Day = date | str | None

_REMEMBERED = 40  # messages; nothing in a turn looks further back
_MOST_SOURCES = 50
_CHARS_PER_TOKEN = 6


def opening_state(message: object, history: History | None, limits: Limits) -> MessageState:
    """A fresh state, so that no plan or source of an earlier turn can linger."""
    if isinstance(message, str) and len(message) > limits.message_chars:
        raise UsageError(
            f"the message has {len(message):,} characters; the limit is {limits.message_chars:,}"
        )
    if not isinstance(message, str) or not (text := printable(message).strip()):
        raise UsageError("the message is empty")
    earlier = [_message(item, limits) for item in list(history or ())[-_REMEMBERED:]]
    return {"message": text, "history": earlier}


def as_date(today: Day) -> date:
    """`today`, or the clock's date, which is read anew on every turn."""
    if isinstance(today, date):
        return today.date() if isinstance(today, datetime) else today
    if today is None:
        return date.today()
    if parsed := parse_date(str(today), date.today()):
        return parsed
    raise UsageError(f"{today!r} is not a date, or could be more than one; write YYYY-MM-DD")


def is_repeated(state: MessageState) -> bool:
    return any(m.role == "user" and m.content.strip() == state["message"] for m in state["history"])


def users_language(state: MessageState) -> str | None:
    """The language of the message or, if that is too short to tell, of the user's earlier ones."""
    earlier = [message.content for message in state["history"][-6:] if message.role == "user"]
    return next(filter(None, map(language_of, [state["message"], *reversed(earlier)])), None)


def _message(item: Message | Answer | Mapping[str, Any], limits: Limits) -> Message:
    try:
        message = item.as_message() if isinstance(item, Answer) else Message.model_validate(item)
    except ValidationError:
        raise UsageError(
            'each history item needs a "role" ("user" or "assistant") and a text "content"'
        ) from None
    content = printable(message.content[: limits.message_chars])
    return Message(role=message.role, content=content, sources=_bounded(message.sources, limits))


def _bounded(sources: list[Source], limits: Limits) -> list[Source]:
    """No more than an answer could have been shown, since a caller may send any amount."""
    room, kept = _CHARS_PER_TOKEN * limits.evidence_tokens, []
    for source in sources[:_MOST_SOURCES]:
        passages = []
        for passage in source.passages:
            if room <= 0:
                break
            passages.append(passage[:room])
            room -= len(passage) + 1
        cut = {"url": source.url[:2000], "title": source.title[:300], "passages": passages}
        kept.append(source.model_copy(update=cut))
    return kept
