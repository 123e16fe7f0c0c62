"""The node that every worker ends in."""

import asyncio
from collections.abc import Sequence
from functools import partial

from arklex_search.core.draft import Draft
from arklex_search.core.events import SourcesEvent
from arklex_search.core.prompts import answer_prompt, as_data
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, MessageState, Source
from arklex_search.errors import ModelError
from arklex_search.evidence.extractive import extract_answer
from arklex_search.evidence.selection import select_evidence
from arklex_search.isolation import LARGE, isolated

_INLINE_CHARS = 30_000  # ranking more than this would hold up other turns


class ToolGenerator:
    """Answers from `state["sources"]`, whoever put them there."""

    @staticmethod
    async def context_generate(state: MessageState) -> MessageState:
        """Select evidence, then stream an answer from it with every citation checked."""
        turn = current_turn()
        if turn.sources_only:
            return {}
        message = state["message"]
        query = state["plan"].query if "plan" in state and state["plan"].query else message
        found = [Source.model_validate(source) for source in state.get("sources") or []]
        budget = turn.config.limits.evidence_tokens
        evidence = await gather_evidence(query, message, found, budget, turn)
        with turn.stage("generate"):
            return {"answer": await _answer(state, query, evidence, turn)}


async def gather_evidence(
    query: str, message: str, found: Sequence[Source], max_tokens: int, turn: Turn
) -> list[Source]:
    """The passages worth showing a model, numbered and safe to put in a prompt."""
    select = partial(
        select_evidence, query, found, message=message, today=turn.today, max_tokens=max_tokens
    )
    with turn.stage("evidence"):
        size = sum(len(passage) for source in found for passage in source.passages)
        if size > LARGE:
            chosen = await isolated(select, size)
        else:
            chosen = select() if size <= _INLINE_CHARS else await asyncio.to_thread(select)
        return [as_data(source) for source in chosen]


async def _answer(state: MessageState, query: str, evidence: list[Source], turn: Turn) -> Answer:
    draft = Draft(state, evidence, turn)
    if not evidence:
        return draft.refusal()
    turn.emit(SourcesEvent(evidence))
    quote = partial(extract_answer, query, evidence, message=state["message"], today=turn.today)
    if not turn.models.chain:
        return draft.from_text(quote() or "")
    try:
        answer = await draft.by_model(answer_prompt(state, query, evidence, turn))
    except ModelError as error:
        # With nothing to quote, "no evidence" would be a guess: no model has read the sources.
        if error.kind == "refused_key" or not (quoted := quote()):
            return turn.failure(error).model_copy(update={"sources": evidence})
        turn.warn("No model answered, so the sources are quoted.")
        return draft.from_text(quoted, notice=turn.phrase("quoting") + "\n\n")
    verdicts = {claim.verdict for claim in answer.claims}
    if answer.status == "answered" and verdicts == {"unsupported"} and not quote():
        # Nothing it said is in the sources, and they hold no likely answer: it spoke from memory.
        return draft.refusal().model_copy(update={"claims": answer.claims})
    return answer
