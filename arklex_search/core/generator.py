"""The node that every worker ends in: from sources to one answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from arklex_search.core.draft import Draft
from arklex_search.core.events import SourcesEvent
from arklex_search.core.inputs import bounded
from arklex_search.core.prompts import answer_prompt, as_data
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, Finding, Source, Step
from arklex_search.errors import ModelError
from arklex_search.text.plain import plain_words
from arklex_search.text.urls import canonical_url


class SourcesFound(Exception):
    """Ends a worker's graph where it would have begun to answer."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources


class ToolGenerator:
    """Answers from `state["sources"]`, whoever put them there."""

    @staticmethod
    async def context_generate(state: MessageState) -> MessageState:
        """Select evidence, then stream an answer from it with every citation checked."""
        turn = replace(current_turn(), message=state["message"], history=state.get("history", ()))
        sources = [Source.model_validate(source) for source in state.get("sources") or []]
        if turn.sources_only:
            raise SourcesFound(sources)
        step = state["plan"].steps[0] if "plan" in state else Step("")
        return {"answer": await generate(state.get("findings") or [Finding(step, sources)], turn)}


async def generate(findings: Sequence[Finding], turn: Turn, name_gaps: bool = False) -> Answer:
    """One answer from all the findings, with one numbering of their sources."""
    if said := [finding.said for finding in findings if finding.said]:
        rest = [finding for finding in findings if not finding.said]
        return turn.setup.dialogue.join(
            await generate(rest, turn, name_gaps) if rest else None, said
        )
    budget = turn.config.limits.evidence_tokens // (sum(bool(f.sources) for f in findings) or 1)
    # Each of several steps is ranked as if it were the whole question.
    asked = [replace(turn, message=f.step.query) if findings[1:] else turn for f in findings]
    queries = [finding.step.query or turn.message for finding in findings]
    ranked = await asyncio.gather(
        *(rank(*given, budget) for given in zip(queries, findings, asked, strict=True))
    )
    evidence, shares = _numbered(ranked)

    shown = [replace(each, sources=share) for each, share in zip(findings, shares, strict=True)]
    with turn.stage("generate"):
        answer, quoted = await _answer(queries, evidence, shown, turn)
    if errors := [finding.error for finding in findings if finding.error]:
        for error in errors:
            turn.warn(str(error))
        if answer.status == "no_evidence" and not turn.log.sent:  # the failed step may have had it
            return turn.failure(errors[0])
    if not name_gaps or answer.status != "answered":
        return answer
    gaps, cited = [], {source.n for source in answer.cited}
    for finding, query, share in zip(findings, queries, shares, strict=True):
        if cited.isdisjoint(source.n for source in share):
            turn.warn(f"Nothing is cited for the step {finding.step.worker}: {query}")
            if quoted or not share:  # of sources that it was shown, a model says so itself
                phrase = turn.phrase("part_failed" if finding.error else "part_missing")
                gaps.append(f"{phrase} {plain_words(query)}")
    return answer.model_copy(update={"text": "\n\n".join([answer.text, *gaps])})


async def rank(query: str, finding: Finding, turn: Turn, max_tokens: int) -> list[Source]:
    """The passages worth showing a model, numbered and safe to put in a prompt."""
    with turn.stage("evidence"):
        found = finding.sources
        chosen = await turn.setup.ranker.rank(query, found, max_tokens, turn) if found else []
        kept = [source for source in bounded(chosen, max_tokens) if source.passages]
        return [as_data(source, n) for n, source in enumerate(kept, 1)]


def _numbered(ranked: Sequence[list[Source]]) -> tuple[list[Source], list[list[Source]]]:
    """All the evidence, in which a page that two steps found is one source, and each step's."""
    if len(ranked) == 1:
        return ranked[0], list(ranked)
    evidence: dict[object, Source] = {}
    shares: list[list[Source]] = [[] for _ in ranked]
    for part, sources in enumerate(ranked):
        for source in sources:
            key = canonical_url(source.url) if source.kind == "web" else (source.url, source.title)
            first = source.model_copy(update={"n": len(evidence) + 1, "passages": []})
            merged = evidence.setdefault(key or (part, source.n), first)
            merged.passages += [text for text in source.passages if text not in merged.passages]
            shares[part].append(source.model_copy(update={"n": merged.n}))
    return list(evidence.values()), shares


async def _answer(
    queries: list[str], evidence: list[Source], shown: list[Finding], turn: Turn
) -> tuple[Answer, bool]:
    """The answer, and whether it is made of quotes for want of a model."""
    draft = Draft(evidence, turn)
    if not evidence:
        return draft.refusal(), False
    turn.log.emit(SourcesEvent(evidence))
    if not turn.models.chain:
        return await turn.setup.quote(shown, evidence, turn, "") or draft.refusal(), True
    try:
        return await draft.by_model(answer_prompt(queries, evidence, turn)), False
    except ModelError as error:
        quoting = error.kind != "refused_key"
        if quoting and (
            quote := await turn.setup.quote(shown, evidence, turn, turn.phrase("quoting"))
        ):
            turn.warn("No model answered, so the sources are quoted.")
            return quote, True
        # With nothing to quote, "no evidence" would be a guess: no model has read the sources.
        return turn.failure(error).model_copy(update={"sources": evidence}), False
