"""The rules that the core asks for, as its `Rules` protocol lists them."""

# ruff: noqa: F401
# mypy: implicit-reexport

from arklex_search.language.context import read_context, read_intent
from arklex_search.language.dates import parse_date
from arklex_search.language.detection import LANGUAGE_NAMES, language_of
from arklex_search.language.intent import is_vague, may_be_small_talk
from arklex_search.language.phrases import PHRASES
from arklex_search.language.question import wants_detail
from arklex_search.language.redaction import redact
from arklex_search.language.rewrites import checked_query, parse_steps
from arklex_search.language.routing import asks_for_facts, has_parts, match_workers
from arklex_search.language.terms import terms
from arklex_search.language.topic import subjects
