import json
import random
from datetime import date

import pytest

from arklex_search.core.types import Message
from arklex_search.language.context import Context
from arklex_search.language.rewrites import checked_query, parse_reply

WORKERS = ["SearchWorker", "RAGWorker", "MessageWorker"]
QUERIES = [
    "Monaco Grand Prix winner",
    "Does the X200 charge over USB-C?",
    "Star Wars: A New Hope release date",
    'Who wrote "Dune"',
    "vector<int> reserve in C++",
    "binary search: worst case",
    "ServiceWorker cache limits",
    "猎豹的寿命",
]
FORMS = [
    lambda worker, query: f"{worker}: {query}",
    lambda worker, query: f"**{worker}** | {query}",
    lambda worker, query: f"{worker.lower()}\n{query}",
    lambda worker, query: f'Worker: {worker}\nQuery: "{query}"',
    lambda worker, query: f"- **Worker:** {worker}\n- **Search query:** `{query}`",
    lambda worker, query: f"Query: {query}\nWorker: {worker}",
    lambda worker, query: f"Worker: {worker}, Query: {query}",
    lambda worker, query: json.dumps({"query": query, "worker": worker}),
    lambda worker, query: json.dumps({"worker": worker, "standalone_query": query}, indent=2),
]
BARE_FORMS = [
    "{}",
    "“{}”",
    "Query: {}",
    "Sure! Here is the rewritten query: {}",
    "<query>{}</query>",
    "1. {}",
    'The search query is "{}".',
]
WRAPPERS = [
    "```\n{}\n```",
    "```json\n{}\n```",
    "Sure, I can do that.\nHere is the query:\n\n{}",
    "{}\n\nThis names the subject.",
    "\n  {}  \n",
]
THINKING = ["{}", "<think>Hmm.\nRAGWorker: no</think>{}", "They ask\nabout it</think>\n{}"]
THINKING += ["{}\n<think>never closed"]
HISTORY = [
    Message(role="user", content="Tell me about cheetahs"),
    Message(role="assistant", content="Cheetahs are fast cats. A census was taken in 2016."),
]
TODAY = date(2027, 1, 1)


def test_the_query_survives_any_wrapping():
    rng = random.Random(1)
    for _ in range(1500):
        worker, query = rng.choice([*WORKERS[:2], None]), rng.choice(QUERIES)
        reply = rng.choice(FORMS)(worker, query) if worker else rng.choice(BARE_FORMS).format(query)
        for wrapper in (*rng.sample(WRAPPERS, rng.randint(0, 2)), rng.choice(THINKING)):
            reply = wrapper.format(reply)
        assert parse_reply(reply, WORKERS) == (worker, query), reply


def test_any_noise_gives_a_usable_query():
    rng = random.Random(2)
    pieces = [*"{}[]\"':\n\\`*<> .", "<think>", "</think>", "```", "query", '"query":', "2019"]
    pieces += [*WORKERS, "cheetahs", "é猎", "x" * 300]
    context = Context("how long do they live?", HISTORY)
    for _ in range(1500):
        worker, query = parse_reply("".join(rng.choices(pieces, k=rng.randint(0, 20))), WORKERS)
        query = checked_query(query, context, TODAY)
        assert worker in (None, *WORKERS)
        assert 0 < len(query) <= 400
        assert "think>" not in query and "\n" not in query


@pytest.mark.parametrize(
    ("message", "rewrite"),
    [
        ("how long do they live?", "cheetah lifespan"),
        ("what do they eat?", "cheetah diet in the wild"),
        ("and in zoos?", "Tell me about cheetahs in zoos."),
        ("¿cuánto viven?", "esperanza de vida del guepardo"),
        ("Can I get my money back?", "refund policy"),
        ("chnage my emial", "change email address"),
        ("how many did it count?", "2016 cheetah census count"),
    ],
)
def test_a_good_rewrite_is_searched_as_written(message, rewrite):
    assert checked_query(rewrite, Context(message, HISTORY), TODAY) == rewrite


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "How long do they live?",
        "How long is the Nile?",
        "cheetahs " * 60,
    ],
)
def test_a_reply_that_is_empty_copied_or_endless_is_replaced(reply):
    context = Context("how long do they live?", HISTORY)
    assert checked_query(reply, context, TODAY) == context.query


def test_a_code_that_the_model_dropped_comes_back():
    context = Context("Does the X200 charge over USB-C?", [])
    assert checked_query("X200 charging", context, TODAY) == "X200 charging USB-C"


@pytest.mark.parametrize(
    ("message", "rewrite", "searched"),
    [
        ("yesterday's AI news", "AI news 2025", "AI news"),
        ("yesterday's AI news", "AI news in 2025 roundup", "AI news roundup"),
        ("yesterday's AI news", "AI news December 31, 2026", "AI news December 31, 2026"),
        ("latest AI news", "AI news 2024", "AI news"),
        ("AI news of 2019", "AI news 2019", "AI news 2019"),
        ("AI news last year", "AI news 2026", "AI news 2026"),
        ("AI news three years ago", "AI news 2024", "AI news 2024"),
        ("AI chips from Nvidia", "Nvidia RTX-2080 AI chips", "Nvidia RTX-2080 AI chips"),
    ],
)
def test_only_a_year_that_was_said_or_implied_stays(message, rewrite, searched):
    assert checked_query(rewrite, Context(message, []), TODAY) == searched
