"""Deciding who answers a message, and with what queries, in one short model call or none."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing

from arklex_search.core.privacy import context_of
from arklex_search.core.protocols import Context
from arklex_search.core.turn import Turn
from arklex_search.core.types import Plan, Step
from arklex_search.core.worker import BaseWorker
from arklex_search.errors import ModelError
from arklex_search.models.model import Model, Prompt

OFF_TOPIC = "OFF_TOPIC"
_SHARE_OF_TURN = 1 / 6
_MAX_TOKENS = 200
_MOST_STEPS = 6
# After a step's line: long enough for a finished stream to close, or for the next line to go on.
_GRACE_SECONDS, _NEXT_LINE_SECONDS = 0.05, 1.0


async def make_plan(turn: Turn, workers: Sequence[BaseWorker]) -> Plan:
    """Choose among `workers`, and make the message stand alone. It needs no model to work."""
    finders = [worker for worker in workers if worker.looks_up]
    chat = next((worker for worker in workers if not worker.looks_up), None)
    only_web = all(worker.uses_web for worker in finders)
    if chat and ((intent := turn.rules.read_intent(turn)) != "lookup" or not finders):
        return Plan(chat.name, intent="small_talk" if intent == "lookup" else intent)
    # A local worker may need an order number. If there is none, nobody needs what is private.
    context = context_of(turn, public=only_web)
    if chat and not context.history and turn.rules.is_vague(context.message):
        return Plan(chat.name, intent="clarify")

    steps: list[Step] = []
    drafts = await _draft_steps(context, finders, chat, turn)
    for step in drafts:
        if not step.worker or step.worker in (worker.name for worker in finders):
            steps += await turn.rules.match_workers(step, context, finders, turn)
    if chat and not steps:
        chats = any(step.worker == chat.name for step in drafts)
        return Plan(chat.name, intent="small_talk" if chats else "off_topic")
    if only_web:
        turn.log.cleared.update(step.query for step in steps)
    steps = list(dict.fromkeys(steps)) or [Step(finders[0].name, context.query)]
    for step in steps[_MOST_STEPS:]:
        turn.warn(f"Only {_MOST_STEPS} steps were taken, so {step.query!r} was not looked up.")
    return Plan(steps=steps[:_MOST_STEPS])


async def _draft_steps(
    context: Context, finders: Sequence[BaseWorker], chat: BaseWorker | None, turn: Turn
) -> list[Step]:
    """The model's steps. Where it chose no worker, or there is no model, the step names none."""
    rules, model, message = turn.rules, turn.models.planner, context.message
    if model is None:
        return [Step("", context.query)]
    language = turn.language or rules.language_of(message)
    foreign = any(w.language and language and w.language != language for w in finders)
    choice, rewrites = len(finders) > 1, any(worker.wants_rewrite for worker in finders)
    declines = turn.config.off_topic == "decline"
    chat = chat if choice or rules.may_be_small_talk(message) else None
    if context.stands_alone and not rewrites:
        if not (choice or foreign or chat or declines):
            return [Step("", message)]
        context = rules.read_context(message, (), turn)

    names = [worker.name for worker in (*finders, chat) if worker] + [OFF_TOPIC] * declines
    several = choice or rewrites or rules.has_parts(message)
    prompt = rules.planner_prompt(context, finders, chat, several, turn)
    reply = await _read(model, prompt, names, several, turn)
    return rules.checked_steps(rules.parse_steps(reply, names, several), context, turn)


async def _read(
    model: Model, prompt: Prompt, names: Sequence[str], several: bool, turn: Turn
) -> str:
    """The reply as far as the end of its steps, or whatever whole lines came before it failed."""
    lines, unfinished, has_step = "", "", False
    clock = asyncio.get_running_loop().time
    # The limit is ours and not the model's: one that plans slowly may still answer in time.
    end = clock() + turn.seconds_left * _SHARE_OF_TURN
    stream = model.stream(prompt, turn.log.usage, turn.seconds_left, _MAX_TOKENS)
    try:
        async with asyncio.timeout_at(end) as limit, aclosing(stream):
            async for text in stream:
                ended, newline, unfinished = (unfinished + text).rpartition("\n")
                lines += ended + newline
                may_be_first = newline and not has_step
                if may_be_first and turn.rules.parse_steps(lines, names, False)[0].query:
                    has_step = True
                    limit.reschedule(clock() + _GRACE_SECONDS)
                if has_step and several:
                    limit.reschedule(min(clock() + _NEXT_LINE_SECONDS, end))
        return lines + unfinished
    except (ModelError, TimeoutError) as error:
        cause = str(error) or f"{model.name} was too slow"
        if not has_step:
            turn.warn(f"Planned without the model: {cause}")
        elif several and unfinished.strip():
            turn.warn(f"The plan may lack a step: {cause}")
        return lines
