"""From what a caller passes to a `Turn`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from pydantic import ValidationError

from arklex_search.config.bot import Limits
from arklex_search.core.protocols import Rules
from arklex_search.core.turn import Setup, Turn, TurnLog
from arklex_search.core.types import Answer, Message, Source
from arklex_search.errors import UsageError
from arklex_search.text.plain import printable

History = Iterable[Message | Answer | Mapping[str, Any]]
Day = date | str | None

_REMEMBERED = 40  # messages
_MOST_SOURCES = 50
_CHARS_PER_TOKEN = 6


def new_turn(
    setup: Setup,
    message: object,
    history: History | None,
    user: str | None,
    today: Day,
    log: TurnLog,
) -> Turn:
    limits, rules = setup.config.limits, setup.rules
    text = checked_message(message, limits)
    earlier = [_message(item, limits) for item in list(history or ())[-_REMEMBERED:]]
    # A message that is too short to tell is in the language of the user's earlier ones.
    said = [text, *(each.content for each in reversed(earlier[-6:]) if each.role == "user")]
    language = next(filter(None, map(rules.language_of, said)), None)
    return Turn(setup, text, earlier, user, as_date(today, rules), language, log)


def checked_message(message: object, limits: Limits) -> str:
    if isinstance(message, str) and len(message) > limits.message_chars:
        raise UsageError(
            f"the message has {len(message):,} characters; the limit is {limits.message_chars:,}"
        )
    if not isinstance(message, str) or not (text := printable(message).strip()):
        raise UsageError("the message is empty")
    return text


def as_date(today: Day, rules: Rules) -> date:
    """`today`, or the clock's date, which is read anew on every turn."""
    if isinstance(today, date):
        return today.date() if isinstance(today, datetime) else today
    if parsed := date.today() if today is None else rules.parse_date(str(today), date.today()):
        return parsed
    raise UsageError(f"{today!r} is not a date, or could be more than one; write YYYY-MM-DD")


def bounded(sources: Sequence[Source], tokens: int) -> list[Source]:
    """No more text than `tokens` could hold, since a caller or a plug-in may give any amount."""
    room, kept = _CHARS_PER_TOKEN * tokens, []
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


def _message(item: Message | Answer | Mapping[str, Any], limits: Limits) -> Message:
    try:
        message = item.as_message() if isinstance(item, Answer) else Message.model_validate(item)
    except ValidationError:
        raise UsageError(
            'each history item needs a "role" ("user" or "assistant") and a text "content"'
        ) from None
    sources = bounded(message.sources, limits.evidence_tokens)
    content = printable(message.content[: limits.message_chars])
    return message.model_copy(update={"content": content, "sources": sources})
