"""Deciding who answers a message, and with what query, in one short model call or none."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from arklex_search.core.turn import Colleague, Turn
from arklex_search.core.types import MessageState, Plan
from arklex_search.errors import ModelError
from arklex_search.language.context import Context, public_context, whole_context
from arklex_search.language.detection import language_of
from arklex_search.language.intent import intent_of, is_about_the_bot, is_dispute, is_vague
from arklex_search.language.planner_prompt import planner_prompt
from arklex_search.language.redaction import redact
from arklex_search.language.rewrites import checked_query, parse_reply
from arklex_search.language.topic import clearly_stands_alone, stands_alone, subjects
from arklex_search.models.model import Model, Prompt

TALKER = "MessageWorker"
_SHARE_OF_TURN = 1 / 6
_MAX_TOKENS = 200
# After the query's line, long enough for a finished stream to send its usage and close cleanly.
_GRACE_SECONDS = 0.05
_PERSONAL = re.compile(
    r"\b(?:my|our|your|mi|mis|mon|ma|mes|meine?|meu|minha)\b|我的", re.IGNORECASE
)
_ASKS = re.compile(r"^(?:wh|how|tell me about)|\?$", re.IGNORECASE)


async def make_plan(state: MessageState, turn: Turn, workers: Sequence[Colleague]) -> Plan:
    """Choose among `workers`, and make the message stand alone. It needs no model to work."""
    with turn.stage("plan"):
        finders = [worker for worker in workers if worker.name != TALKER]
        can_talk = len(finders) < len(workers)
        answers = (m.content for m in reversed(state.get("history", [])) if m.role == "assistant")
        intent = intent_of(state["message"], next(answers, "")) if can_talk else "lookup"
        if intent != "lookup" or not finders:
            return Plan(TALKER, intent="small_talk" if intent == "lookup" else intent)

        only_web = all(worker.uses_web for worker in finders)
        open_web = only_web and not any(_setting(w, "include_domains", turn) for w in finders)
        if can_talk and open_web and is_about_the_bot(state["message"]):
            return Plan(TALKER, intent="small_talk")
        context = (public_context if only_web else whole_context)(state, turn)
        if can_talk and not context.history and is_vague(context.message):
            return Plan(TALKER, intent="clarify")

        chosen, query = await _ask(context, turn, workers if len(finders) > 1 else finders)
        if chosen and chosen.name == TALKER:
            return Plan(TALKER, intent="small_talk")
        worker = chosen or await _best_match(query, context, finders, turn)
        plan = Plan(worker.name, query)
        if worker.uses_web and not only_web:
            return replace(plan, query=web_query({**state, "plan": plan}, turn))
        return plan


def web_query(state: MessageState, turn: Turn) -> str:
    """The plan's query, made safe for the web with no model call, as a handover needs.

    If the planner saw anything private, its query is kept only if every word of it is public.
    """
    public, query = public_context(state, turn), state["plan"].query
    if query and public == whole_context(state, turn):
        return query
    query = redact(query, turn.config.private_patterns)
    return query if query and subjects(query) <= subjects(public.text) else public.query


async def _ask(
    context: Context, turn: Turn, workers: Sequence[Colleague]
) -> tuple[Colleague | None, str]:
    """The model's choice of worker, if it makes one, and the query."""
    model, language = turn.models.planner, turn.language or language_of(context.message)
    if model is None:
        return None, context.query
    foreign = [w.name for w in workers if w.language and language and w.language != language]
    if not is_dispute(context.message) and clearly_stands_alone(context.message, context.history):
        if len(workers) == 1 and not foreign:
            return None, context.message
        context = replace(context, history=[])

    names = [worker.name for worker in workers]
    reply = await _read(model, planner_prompt(context, workers, turn.today), names, turn)
    name, query = parse_reply(reply, names)
    factual = subjects(context.message) and not re.search(r"\b[Yy]our?\b", context.message)
    if name == TALKER and factual and (query or _ASKS.search(context.message)):
        name = None  # it would be answered from memory
    translated = name in foreign or (bool(foreign) and len(workers) == 1)
    chosen = next((worker for worker in workers if worker.name == name), None)
    return chosen, checked_query(query, context, turn.today, translated)


async def _read(model: Model, prompt: Prompt, names: Sequence[str], turn: Turn) -> str:
    """The reply as far as the end of its query, or whatever whole lines came before it failed."""
    lines, unfinished, complete = "", "", False
    # The limit is ours and not the model's: one that plans slowly may still answer in time.
    stream = model.stream(prompt, turn.usage, turn.seconds_left, _MAX_TOKENS)
    try:
        async with asyncio.timeout(turn.seconds_left * _SHARE_OF_TURN) as limit, aclosing(stream):
            async for text in stream:
                ended, newline, unfinished = (unfinished + text).rpartition("\n")
                lines += ended + newline
                if newline and not complete and parse_reply(lines, names)[1]:
                    complete = True
                    limit.reschedule(asyncio.get_running_loop().time() + _GRACE_SECONDS)
        return lines + unfinished
    except (ModelError, TimeoutError) as error:
        if not complete:
            turn.warn(f"Planned without the model: {str(error) or f'{model.name} was too slow'}")
        return lines


async def _best_match(
    query: str, context: Context, workers: Sequence[Colleague], turn: Turn
) -> Colleague:
    """The worker that knows most of the query. The web takes what nothing local speaks to."""
    if len(workers) == 1:
        return workers[0]
    scored = [(await worker.relevance(query), worker) for worker in workers]
    local_score, local = max(
        (s for s in scored if not s[1].uses_web), key=_score, default=(0, None)
    )
    web_score, web = max((s for s in scored if s[1].uses_web), key=_score, default=(0, None))
    if local is None or web is None:
        return max(scored, key=_score)[1]
    message, history = context.message, context.history
    if _PERSONAL.search(message) and (local_score > 0 or len(subjects(message)) <= 2):
        return local
    after_local = history and any(source.kind != "web" for source in history[-1].sources)
    if after_local and local_score > 0 and not stands_alone(message, history):
        return local
    # A worker that can hand over loses nothing by trying.
    enough = 0 if _setting(local, "fallback", turn) else 0.5
    return local if local_score >= web_score and local_score > enough else web


def _setting(worker: Colleague, name: str, turn: Turn) -> object:
    entry = next((entry for entry in turn.config.workers if entry.name == worker.name), None)
    return getattr(entry, name, None)


def _score(scored: tuple[float, Colleague]) -> float:
    return scored[0]
