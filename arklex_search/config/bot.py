"""A bot config: persona, models, workers and limits."""

import inspect
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
)

from arklex_search import files
from arklex_search.config.arklex import from_arklex
from arklex_search.config.options import (
    BaseUrl,
    ExistingPath,
    Imported,
    Localized,
    OneOrMore,
    Options,
)
from arklex_search.config.serving import ServerConfig

Phrase = Literal[
    "greeting",
    "small_talk",
    "clarify",
    "off_topic",
    "no_evidence",
    "closest",
    "search_failed",
    "model_failed",
    "part_missing",
    "part_failed",
    "quoting",
    "quoted_from",
    "sources",
    "no_sources",
    "unverified",
    "sign_in",
    "resume",
    "gave_up",
    "dropped",
    "ask_value",
    "bad_value",
    "confirm",
    "expired",
    "done",
    "done_before",
    "outcome_unknown",
    "cannot_act",
    "one_at_a_time",
    "also_asked",
    "no_person",
    "passed_on",
    "still_trying",
    "not_reached",
    "bot_back",
]


def _as_meant(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if "\b" in pattern.pattern:
        raise ValueError(r"in double quotes \b is a backspace, which matches nothing; write \\b")
    return pattern


def _with_method(name: str) -> AfterValidator:
    def check(given: Any) -> Any:
        try:
            part = given() if isinstance(given, type) else given
        except Exception as error:
            raise ValueError(f"{given.__name__}() raised {type(error).__name__}: {error}") from None
        if not inspect.iscoroutinefunction(getattr(part, name, None)):
            raise ValueError(f"needs a method `async def {name}`")
        return part

    return AfterValidator(check)


class ModelConfig(Options):
    """A chat model."""

    shorthand = "name"

    name: str
    """`provider:model`, or `extractive` for none."""
    base_url: BaseUrl | None = None
    """A compatible server to use in place of the vendor's."""
    api_key_env: str | None = None
    """The variable that holds the key, if not the vendor's usual one."""
    timeout: PositiveFloat | None = None
    """Seconds that the model may stay silent: by default 30, and 60 for Ollama."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Passed to the LangChain client, such as `reasoning_effort`."""


class WorkerConfig(Options):
    """A worker of the bot. Any further keys are that worker's own options."""

    model_config = ConfigDict(extra="allow")
    shorthand = "name"

    name: str
    """The worker's class name."""
    path: ExistingPath | None = None
    """A Python file that defines the worker."""


class Limits(Options):
    """Past any of these comes a quick refusal."""

    message_chars: PositiveInt = 20_000
    request_bytes: PositiveInt = files.MAX_BYTES
    nesting: Annotated[int, Field(gt=0, le=200)] = files.MAX_DEPTH
    page_bytes: PositiveInt = 5_000_000
    document_bytes: PositiveInt = 100_000_000
    turn_seconds: PositiveFloat = 60
    evidence_tokens: Annotated[int, Field(ge=100)] = 2_000
    """The most that sources may add to a prompt. A simple question gets less."""
    history_tokens: PositiveInt = 300
    """The most that earlier messages may add to a prompt."""
    answer_chars: PositiveInt = 20_000
    """A model that writes more is cut off."""


class BotConfig(Options):
    """A bot."""

    workers: Annotated[OneOrMore[WorkerConfig], Field(min_length=1)]
    role: str = ""
    """What the bot is, such as `motorsport assistant`."""
    user_objective: str = ""
    """What users come to it for."""
    builder_objective: str = ""
    """What its builder wants of it."""
    domain: str = ""
    """Its field."""
    intro: str = ""
    """Background on the business. The bot may state it without a source."""
    instructions: str = ""
    """Rules for every answer."""
    greeting: Localized = Field(default_factory=dict)
    """The opening line: one text, or one for each language code."""
    messages: dict[Phrase, Localized] = Field(default_factory=dict)
    """Your own wording for refusals and notices: one text, or one for each language code."""
    model: ModelConfig | None = None
    """By default, the model whose key is set, or else `extractive`."""
    fallback_models: OneOrMore[ModelConfig] = Field(default_factory=list)
    """Tried in order when the model fails."""
    planner_model: ModelConfig | None = None
    """A cheaper model for routing and queries."""
    review_model: ModelConfig | None = None
    """Judges the sentences that code cannot. By default `model`; `none` for no review."""
    grounding: Literal["mark", "strict", "quiet"] = "mark"
    """Whether a sentence that is not backed is marked, dropped, or only recorded."""
    off_topic: Literal["answer", "decline"] = "answer"
    """What to do with a question that has nothing to do with the bot's role."""
    private_patterns: OneOrMore[Annotated[re.Pattern[str], AfterValidator(_as_meant)]] = Field(
        default_factory=list
    )
    """Regular expressions for text that must never reach a search service."""
    router: Annotated[Imported, _with_method("plan")] = None
    """Your own, as `file.py:Class`. It is asked before the planner."""
    ranker: Annotated[Imported, _with_method("rank")] = None
    """Your own, to choose the passages that the model is shown."""
    checker: Annotated[Imported, _with_method("check")] = None
    """Your own, to judge each sentence."""
    limits: Limits = Field(default_factory=Limits)
    store: str | None = None
    """Where conversations are kept: a SQLite file or a PostgreSQL URL."""
    server: ServerConfig = Field(default_factory=ServerConfig)

    @cached_property
    def path(self) -> Path | None:
        """The file that this config came from."""
        return None

    @cached_property
    def environment(self) -> files.Environment:
        """This bot's variables, with those of its `.env` files."""
        return _environment(self.path)

    @cached_property
    def notices(self) -> list[str]:
        """What loading skipped."""
        return []


def _environment(path: Path | None) -> files.Environment:
    return files.Environment(*([path.parent] if path else []), Path.cwd())


def parse_config(data: Any, path: Path | None = None) -> BotConfig:
    """Validate a config of ours or of Arklex's, as read from `path` if it came from a file."""
    data, notices = from_arklex(data, path)
    environment = _environment(path)  # before any file that the config names is run
    config = files.validate(BotConfig, data, path)
    config.path, config.notices, config.environment = path, notices, environment
    return config
