"""The same conversations as two configs played them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from arklex_search.tasks.play import Played, PlayedTurn


class Difference(BaseModel):
    conversation: str
    turn: int
    change: Literal["better", "worse", "changed"]
    """By the expectations that are met."""
    before: PlayedTurn
    after: PlayedTurn


def totals(results: Sequence[Played]) -> dict[str, float]:
    turns = [turn for played in results for turn in played.turns]
    answers = [turn.answer for turn in turns]
    verdicts = [claim.verdict for answer in answers for claim in answer.claims]
    return {
        "expectations met": sum(map(_met, turns)),
        "expectations missed": sum(not check.passed for turn in turns for check in turn.checks),
        "turns answered": sum(answer.status == "answered" for answer in answers),
        "sentences unsupported": verdicts.count("unsupported"),
        "sentences unchecked": verdicts.count("unchecked"),
        "tokens": sum(each.usage.prompt_tokens + each.usage.completion_tokens for each in answers),
        "searches": sum(answer.usage.searches for answer in answers),
        "seconds": round(sum(answer.timings["total"] for answer in answers), 2),
    }


def differences(first: Sequence[Played], second: Sequence[Played]) -> Iterator[Difference]:
    for one, other in zip(first, second, strict=True):
        for number, (before, after) in enumerate(zip(one.turns, other.turns, strict=True), 1):
            if _outcome(before) != _outcome(after):
                gain = _met(after) - _met(before)
                change: Any = "better" if gain > 0 else "worse" if gain < 0 else "changed"
                yield Difference(
                    conversation=one.name, turn=number, change=change, before=before, after=after
                )


def _met(turn: PlayedTurn) -> int:
    return sum(check.passed for check in turn.checks)


def _outcome(turn: PlayedTurn) -> object:
    answer, passed = turn.answer, [check.passed for check in turn.checks]
    return answer.text, answer.status, answer.worker, [each.url for each in answer.cited], passed
