"""The rules that the core asks for, as its `Rules` protocol lists them."""

# ruff: noqa: F401
# mypy: implicit-reexport

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from arklex_search.language.context import read_context, read_intent
from arklex_search.language.dates import parse_date
from arklex_search.language.detection import language_of
from arklex_search.language.intent import is_vague, may_be_small_talk
from arklex_search.language.planning import planner_prompt
from arklex_search.language.question import wants_detail
from arklex_search.language.redaction import redact
from arklex_search.language.rewrites import checked_steps, parse_steps
from arklex_search.language.routing import has_parts, match_workers
from arklex_search.language.terms import terms
from arklex_search.language.topic import subjects

PHRASES: Mapping[Any, Mapping[str, str]] = tomllib.loads(
    files("arklex_search.language").joinpath("phrases.toml").read_text("utf-8")
)
