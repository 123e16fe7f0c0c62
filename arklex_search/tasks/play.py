"""Playing a conversation and checking what it expects."""

import unicodedata
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from pydantic import BaseModel, computed_field

from arklex_search.core.bot import Bot
from arklex_search.core.types import Answer, Message
from arklex_search.tasks.file import Expect, TaskConversation

_STRAIGHT = str.maketrans("\u2018\u2019“”", "''\"\"")


class Check(BaseModel):
    expected: str
    passed: bool
    found: str = ""

    def __str__(self) -> str:
        return self.expected + (f" (got {self.found})" if self.found and not self.passed else "")


class PlayedTurn(BaseModel):
    user: str
    answer: Answer
    checks: list[Check]


class Played(BaseModel):
    file: Path
    name: str
    greeting: str
    turns: list[PlayedTurn]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(check.passed for turn in self.turns for check in turn.checks)


async def play(bot: Bot, conversation: TaskConversation, today: date | None, file: Path) -> Played:
    history: list[Message] = []
    turns = []
    for turn in conversation.turns:
        answer = await bot.aask(turn.user, history, user=conversation.user_id, today=today)
        history += [Message(role="user", content=turn.user), answer.as_message()]
        checks = list(_checks(turn.expect, answer))
        turns.append(PlayedTurn(user=turn.user, answer=answer, checks=checks))
    name = conversation.name or conversation.turns[0].user[:60]
    return Played(file=file, name=name, greeting=bot.greeting, turns=turns)


def _folded(text: str) -> str:
    """Without the differences that the eye misses, or `not_contains` would pass by accident."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT).casefold().split())


def _checks(expect: Expect, answer: Answer) -> Iterator[Check]:
    if expect.worker:
        same = answer.worker == expect.worker
        yield Check(expected=f"worker is {expect.worker}", passed=same, found=answer.worker)
    if expect.status:
        same = answer.status == expect.status
        yield Check(expected=f"status is {expect.status}", passed=same, found=answer.status)
    elif answer.error:
        yield Check(expected="no service fails", passed=False, found=answer.error.message)
    if expect.pending is not None:
        kind = answer.pending.kind if answer.pending else "none"
        same = expect.pending in (kind, bool(answer.pending))
        yield Check(expected=f"pending is {str(expect.pending).lower()}", passed=same, found=kind)
    if expect.handoff is not None:
        same = expect.handoff == answer.handoff
        yield Check(expected=f"handoff is {str(expect.handoff).lower()}", passed=same)
    text = _folded(answer.text)
    for part in expect.contains:
        yield Check(expected=f'contains "{part}"', passed=_folded(part) in text)
    for part in expect.not_contains:
        yield Check(expected=f'does not contain "{part}"', passed=_folded(part) not in text)
    cited = " ".join(source.url for source in answer.cited)
    for part in expect.cites:
        among = part.casefold() in cited.casefold()
        yield Check(expected=f"cites {part}", passed=among, found=cited or "no citation")
    shown = [
        _folded(text) for source in answer.sources for text in (source.title, *source.passages)
    ]
    for part in expect.shows:
        held = any(_folded(part) in text for text in shown)
        yield Check(expected=f'the evidence holds "{part}"', passed=held)
