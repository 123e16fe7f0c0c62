"""One pass over the stored turns of a span of days."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from pydantic_core import from_json

from arklex_search.conversations import Conversations
from arklex_search.conversations.schema import actions, turns
from arklex_search.core.turn import Turn
from arklex_search.documents.collection import Collection
from arklex_search.language.topic import subjects
from arklex_search.reporting.grouping import Asked, Group, grouped
from arklex_search.workers import HandoffWorker, RAGWorker

OUTCOMES = ("answered", "no_evidence", "search_failed", "model_failed")
_GROUPS, _MOST_CITED, _QUERY_CHARS = 50, 20, 300


class Report(BaseModel):
    """Days are UTC. Messages that a person had, and not the bot, count only as handoffs."""

    first_day: date
    last_day: date
    turns: int
    outcomes: dict[str, int]
    by_day: dict[date, dict[str, int]]
    by_worker: dict[str, dict[str, int]]
    first_token_seconds: dict[str, float]
    usage: dict[str, int]
    handoffs: int
    ratings: dict[str, int]
    actions: dict[str, int]
    conversations: dict[str, int]
    """By how they ended. One that was left without a rating may or may not have been helped."""
    unanswered: list[Group]
    marked: list[Group]
    disliked: list[Group]
    most_cited: dict[str, int]
    never_cited: list[str]


def report(stored: Conversations, last_day: date, days: int) -> Report:
    first_day, workers = last_day - timedelta(days - 1), stored.bot.workers
    span = (datetime.combine(first_day, time.min), datetime.combine(last_day, time.max))
    handing_off = {name for name, worker in workers.items() if isinstance(worker, HandoffWorker)}
    by_day, by_worker = (defaultdict[Any, Counter[str]](Counter) for _ in range(2))
    usage, ratings, cited = Counter[str](), Counter(up=0, down=0), Counter[str]()
    trouble = {kind: list[Asked]() for kind in ("unanswered", "marked", "disliked")}
    waits, endings, handoffs = list[float](), dict[str, str](), set[str]()

    for conversation, number, created, text, rating, comment in _rows(stored, span):
        turn = from_json(text, cache_strings="keys")
        message, answer = turn["message"], turn["answer"]
        if answer.get("handoff"):
            handoffs.add(conversation)
            endings[conversation] = "with a person"
        if not (message and answer["text"]):
            continue
        queries, status = answer["queries"], answer["status"]
        if queries and answer["worker"] in handing_off:  # as the fallback of one that found nothing
            status = "no_evidence"
        by_day[created.date()][status] += 1
        by_worker[answer["worker"]][status] += 1
        usage.update(answer["usage"])
        if "first_text" in answer["timings"]:
            waits.append(answer["timings"]["first_text"])
        if rating:
            ratings[rating] += 1
        if not answer.get("handoff"):
            endings[conversation] = _ending(status, rating)
        if status == "answered":
            cited.update(_cited_pages(answer))
        went_badly = {
            "unanswered": queries and status == "no_evidence",
            "marked": any(claim["verdict"] == "unsupported" for claim in answer["claims"]),
            "disliked": rating == "down",
        }
        for kind in filter(went_badly.get, went_badly):
            asked = Asked(message, _query(message, queries), conversation, number, comment or "")
            trouble[kind].append(asked)

    waits.sort()
    shares = {"median": 0.5, "p95": 0.95} if waits else {}
    outcomes = sum(by_day.values(), Counter[str]())
    return Report(
        first_day=first_day,
        last_day=last_day,
        turns=outcomes.total(),
        outcomes={status: outcomes[status] for status in OUTCOMES},
        by_day=dict(by_day),
        by_worker=dict(sorted(by_worker.items(), key=lambda each: -each[1].total())),
        first_token_seconds={at: waits[int(share * len(waits))] for at, share in shares.items()},
        usage=usage,
        handoffs=len(handoffs),
        ratings=ratings,
        actions=_actions(stored, span),
        conversations=dict(Counter(endings.values()).most_common()),
        **{kind: grouped(kind, asked, _GROUPS) for kind, asked in trouble.items()},
        most_cited=dict(cited.most_common(_MOST_CITED)),
        never_cited=sorted(set(_documents(stored)) - cited.keys()),
    )


def as_task(group: Group, stored: Conversations) -> dict[str, Any]:
    """A task file that asks each wording again, after the two messages that led up to it."""
    mark = f"[{Turn(stored.bot.setup).phrase('unverified')}]"
    expect = {"status": "answered", "not_contains": [mark]}
    conversations = []
    for asked in group.examples:
        user, earlier = stored.store.lead_up(asked.conversation, asked.number, 2)
        # A replay must not act, or call a person, once more.
        risky = any(t.answer.pending or t.calls_a_person(stored.desk.workers) for t in earlier)
        said = [turn.message for turn in earlier if turn.message and not risky]
        conversations.append(
            {"name": asked.message[:80], **({"user_id": user} if user else {})}
            | {"turns": [*said, {"user": asked.message, "expect": expect}]}
        )
    config = {"config": str(path.resolve())} if (path := stored.bot.config.path) else {}
    return config | {"conversations": conversations}


def _cited_pages(answer: dict[str, Any]) -> set[str]:
    numbers = {n for claim in answer["claims"] for n in claim["sources"]}
    cited = (source for source in answer["sources"] if source["n"] in numbers)
    return {source["url"].partition("#")[0] for source in cited if source["kind"] == "document"}


def _query(message: str, queries: list[str]) -> str:
    query = " ".join(dict.fromkeys(queries)) or message
    if query != message and query.startswith(message) and len(subjects(message)) > 1:
        query = message  # with no model, the rest is words of the question before it
    return query[:_QUERY_CHARS]


def _ending(status: str, rating: str | None) -> str:
    if rating:
        return "rated helpful" if rating == "up" else "rated unhelpful"
    return "left after an answer, unrated" if status == "answered" else "left without an answer"


def _rows(stored: Conversations, span: tuple[datetime, datetime]) -> Iterator[Any]:
    row = turns.c
    # As bytes, where the database allows: decoding the text only to encode it again is slow.
    turn = sa.cast(row.turn, sa.LargeBinary) if stored.store.engine.name == "sqlite" else row.turn
    query = sa.select(row.conversation, row.number, row.created, turn, row.rating, row.comment)
    query = query.filter_by(bot=stored.store.bot).where(row.created.between(*span))
    with stored.store.transaction() as db:
        yield from db.execute(query.order_by(row.created), execution_options={"yield_per": 1000})


def _actions(stored: Conversations, span: tuple[datetime, datetime]) -> Counter[str]:
    query = sa.select(actions.c.record).filter_by(bot=stored.store.bot)
    with stored.store.transaction() as db:
        records = filter(None, db.scalars(query.where(actions.c.created.between(*span))))
        return Counter(f"{each['action']} {each['status']}" for each in map(from_json, records))


def _documents(stored: Conversations) -> Iterator[str]:
    for worker in stored.bot.workers.values():
        if isinstance(worker, RAGWorker) and (docs := worker.options.docs):
            yield from Collection(docs, worker.options.embeddings, stored.bot.config).pages()
