"""The form of a task file."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from arklex_search import files
from arklex_search.config.options import OneOrMore, Options, RelativePath
from arklex_search.core.inputs import as_date
from arklex_search.core.types import Status
from arklex_search.errors import UsageError
from arklex_search.language import rules

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _day(value: Any) -> date:
    try:
        return as_date(value, rules)
    except UsageError as error:
        raise ValueError(str(error)) from None


class Expect(Options):
    """What the answer must be like. None of it reaches the bot."""

    worker: str | None = None
    status: Status | None = None
    pending: Literal["value", "confirm"] | bool | None = None
    """The kind of question that the bot asks back, or whether it asks any."""
    handoff: bool | None = None
    contains: OneOrMore[Text] = Field(default_factory=list)
    """Texts that the answer must hold, in any case."""
    not_contains: OneOrMore[Text] = Field(default_factory=list)
    cites: OneOrMore[Text] = Field(default_factory=list)
    """Parts of the addresses of sources that the answer must cite."""
    shows: OneOrMore[Text] = Field(default_factory=list)
    """Texts that the evidence must hold, whatever the answer makes of it."""


class TaskTurn(Options):
    """One message."""

    shorthand = "user"

    user: Text
    expect: Expect = Field(default_factory=Expect)


class TaskConversation(Options):
    """Messages that are played in order."""

    name: str = ""
    user_id: str | None = None
    """The trusted end user."""
    turns: Annotated[OneOrMore[TaskTurn], Field(min_length=1)]


class TaskFile(Options):
    """Conversations to play against a bot."""

    config: RelativePath | None = None
    """The bot config, relative to this file."""
    today: Annotated[date, BeforeValidator(_day, json_schema_input_type=str)] | None = None
    """The date on which the conversations take place."""
    conversations: Annotated[OneOrMore[TaskConversation], Field(min_length=1)]


def load_tasks(path: Path) -> TaskFile:
    data = files.read_data(path)
    if isinstance(data, list):
        data = {"conversations": [_from_arklex(case, path, n) for n, case in enumerate(data)]}
    elif isinstance(data, dict) and "workers" in data:
        raise UsageError(f"{path}: this is a bot config, not a task file; pass it with --config")
    return files.validate(TaskFile, data, path)


def _from_arklex(case: Any, path: Path, position: int) -> dict[str, Any]:
    """Arklex's expected replies are a task graph's exact words, so only the user's are played."""
    if not isinstance(case, dict) or "user_utterance" not in case:
        raise UsageError(
            f"{files.locate(path, [position])}: expected an Arklex test case, with user_utterance; "
            'our own task files start with {"conversations": [...]}'
        )
    return {"name": case.get("description"), "turns": case["user_utterance"]}
