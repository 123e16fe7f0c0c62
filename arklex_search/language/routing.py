"""Choosing workers where no model does."""

import re
from collections.abc import Sequence

from arklex_search.core.prompts import background
from arklex_search.core.protocols import Context
from arklex_search.core.turn import Turn
from arklex_search.core.types import Message, Step
from arklex_search.core.worker import BaseWorker
from arklex_search.language.terms import terms
from arklex_search.language.topic import changes_topic, lexical_query, points_back, subjects

_RELATED, _COVERED, _SURELY_COVERED = 0.25, 0.5, 0.75
_PERSONAL = re.compile(r"(?i)\b(?:my|our|your|mi|mis|mon|ma|mes|meine?|meu|minha)\b|我的")
_BEFORE_A_CODE = re.compile(r"(\w+) #?[A-Za-z]{0,4}-?\d")  # "order B-1" is no search
_NEXT_QUESTION = re.compile(r"(?i)(?<=[?？]) ?(?=\w.*[?？])|, and (?=\w+ .*\?)")


def has_parts(message: str) -> bool:
    """Whether the message asks one question after another."""
    return bool(_NEXT_QUESTION.search(message))


async def match_workers(
    step: Step, context: Context, workers: Sequence[BaseWorker], turn: Turn
) -> list[Step]:
    """The step with its worker, or one for each question of the message where that pays.

    There is none if the bot declines what is off its topic, and nothing of its own speaks to this.
    """
    query, own = step.query, [worker for worker in workers if not worker.uses_web]
    if step.worker:
        # Someone else's refund policy is worse than none, whatever a model chose.
        for worker in own if turn.setup.workers[step.worker].uses_web else ():
            enough = _COVERED if worker.options.fallback else _SURELY_COVERED
            if worker.wants_rewrite and await worker.relevance(query) >= enough:
                return [Step(worker.name, query)]
        return [step]
    if turn.config.off_topic == "decline" and own and not turn.models.planner:
        related = subjects(query) & subjects(background(turn.config))
        if not related and max([await worker.relevance(query) for worker in own]) < _RELATED:
            return []
    if has_parts(context.message) and query == context.query:
        steps, history = list[Step](), list(context.history)
        for part in _NEXT_QUESTION.split(context.message):
            asked = lexical_query(part, history) if not steps or points_back(part) else part
            steps.append(Step(await _best_match(asked, part, history, workers), asked))
            history.append(Message(role="user", content=part))
        # The web takes whatever matches nothing, so its share is no sign of a separate question.
        local = [turn.setup.workers[s.worker] for s in steps if turn.setup.workers[s.worker] in own]
        if len(set(local)) > 1 or sum(worker.wants_rewrite for worker in local) > 1:
            return steps
    return [Step(await _best_match(query, context.message, context.history, workers), query)]


async def _best_match(
    query: str, message: str, history: Sequence[Message], workers: Sequence[BaseWorker]
) -> str:
    """The worker that knows most of the query. The web takes what nothing local speaks to."""
    if len(workers) == 1:
        return workers[0].name
    scores = {worker: await worker.relevance(query) for worker in workers}
    willing = [worker for worker in workers if scores[worker] or not worker.on_request] or workers
    ranked = sorted(willing, key=lambda w: (-scores[w], not w.on_request, w.wants_rewrite))
    local = next((worker for worker in ranked if not worker.uses_web), None)
    web = next((worker for worker in ranked if worker.uses_web), None)
    if local is None or web is None:
        return ranked[0].name
    score = scores[local]
    if _PERSONAL.search(message) and (score > 0 or len(subjects(message)) <= 2):
        return local.name
    if set(terms(" ".join(_BEFORE_A_CODE.findall(message)))) & set(terms(local.description)):
        return local.name
    after_local = history and any(source.kind != "web" for source in history[-1].sources)
    if after_local and score > 0 and not changes_topic(message, history):
        return local.name
    enough = 0 if local.options.fallback else 0.5  # one that can hand over loses nothing by trying
    return local.name if score >= scores[web] and score > enough else web.name
