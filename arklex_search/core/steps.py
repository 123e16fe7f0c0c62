"""Running one worker for one step: for its answer, or for its sources alone."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from arklex_search.core.generator import SourcesFound
from arklex_search.core.privacy import web_query
from arklex_search.core.state import MessageState
from arklex_search.core.turn import Said, Turn
from arklex_search.core.types import Answer, Finding, Pending, Plan, Source, Step
from arklex_search.errors import ServiceError, UsageError, as_service_error

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

OWN_LIMIT: "RunnableConfig" = {"recursion_limit": 1000}  # a host graph's would count our steps too


async def take_turn(plan: Plan, turn: Turn) -> MessageState:
    """The worker's last state, with its answer or with the failure that stands for one."""
    state: MessageState = {"plan": plan}
    try:
        state = await _run(plan, turn, turn.deadline - time.monotonic(), sources_only=False)
        answer = _answer_in(state, plan.worker)
    except Said as said:
        answer = said.answer
    except Exception as error:
        answer = turn.failure(as_service_error(error, plan.worker, turn.seconds_left))
    return {**state, "answer": answer.model_copy(update={"worker": plan.worker})}


async def find_sources(step: Step, turn: Turn, seconds: float) -> Finding:
    """What the worker would answer from."""
    try:
        state = await _run(Plan(step.worker, step.query), turn, seconds, sources_only=True)
        answer = _answer_in(state, step.worker)
    except SourcesFound as found:
        return Finding(step, found.sources)
    except Said as said:
        return Finding(step, said=said.answer.model_copy(update={"worker": step.worker}))
    except Exception as error:
        return Finding(step, error=as_service_error(error, step.worker, turn.seconds_left))
    if failure := answer.error:
        return Finding(step, error=ServiceError(failure.kind, failure.service, failure.message))
    # A worker that writes its own answers may have nothing else to give.
    title = turn.setup.workers[step.worker].description
    own = Source(url=f"worker:{step.worker}", title=title, kind="database", passages=[answer.text])
    sources = list(map(Source.model_validate, state.get("sources") or answer.sources or [own]))
    return Finding(step, sources if answer.status == "answered" else [])


async def _run(plan: Plan, turn: Turn, seconds: float, sources_only: bool) -> Any:
    worker = turn.setup.workers[plan.worker]
    if worker.uses_web and plan.query:  # it may have a client of its own
        plan = replace(plan, query=web_query(plan.query, turn))
    state = {"message": turn.message, "history": list(turn.history), "plan": plan}
    if sources_only:  # its part of the question is all that it is asked
        state |= {"message": plan.query or turn.message, "history": []}
    with replace(turn, worker=worker, sources_only=sources_only).as_current():
        try:
            async with asyncio.timeout(seconds) as limit:
                return await worker.graph.ainvoke(state, OWN_LIMIT)
        except TimeoutError:
            if not limit.expired():
                raise
    raise ServiceError("timeout", worker.name, f"{worker.name} did not answer in time")


def _answer_in(state: MessageState, worker: str) -> Answer:
    answer: object = state.get("answer")
    if isinstance(answer, str):
        asks = answer.rstrip().endswith(("?", "？", "؟"))
        answer = Answer(text=answer, pending=Pending() if asks else None)
    if not isinstance(answer, Answer):
        raise UsageError(f'{worker} left no "answer" in the state')
    if answer.pending:
        raise Said(answer)
    return answer
