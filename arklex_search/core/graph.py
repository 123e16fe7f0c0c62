"""The turn as a graph: plan, then one or more workers side by side, then compose."""

import asyncio
import operator
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from arklex_search.core.events import RoutedEvent
from arklex_search.core.generator import generate
from arklex_search.core.planner import make_plan
from arklex_search.core.state import MessageState
from arklex_search.core.steps import OWN_LIMIT, find_sources, take_turn
from arklex_search.core.turn import Turn, current_turn
from arklex_search.core.types import Answer, Finding, Plan, Step
from arklex_search.core.worker import BaseWorker
from arklex_search.errors import UsageError, as_service_error, unknown_name
from arklex_search.tracing import traced

_SHARE_FOR_STEPS = 0.75  # of the time left, when one answer is still to be written from them


class Task(TypedDict):
    """What a worker's node is sent. `part` is the step's place in the plan."""

    plan: Plan
    part: int
    step: Step


class TurnState(TypedDict, total=False):
    plan: Plan
    findings: Annotated[list[tuple[int, Finding]], operator.add]
    """By part. After a handover, a part has several."""
    result: MessageState


class TurnGraph:
    """Runs every turn, of a bot or of a worker on its own."""

    def __init__(self, workers: Mapping[str, BaseWorker]) -> None:
        self._workers = workers
        graph = StateGraph(TurnState).add_edge(START, "plan")
        graph.add_node("plan", self._plan, destinations=tuple(workers))
        for name in workers:
            graph.add_node(name, self._work, input_schema=Task, destinations=("compose", END))
        fallbacks = {
            w.options.fallback: "fallback" for w in workers.values() if self._fallback(w.name)
        }
        graph.add_node("compose", self._compose, destinations=fallbacks | {END: "answer"})
        self.compiled = graph.compile(checkpointer=False, name="turn_graph")

    async def run(self, turn: Turn, plan: Plan | None = None) -> MessageState:
        """Whatever happens, the state comes back in time, with an answer."""
        with turn.as_current(), traced("turn", turn.message) as record:
            state = await self.compiled.ainvoke({"plan": plan} if plan else {}, OWN_LIMIT)
            result: MessageState = {"message": turn.message, "history": list(turn.history)}
            result.update(state["result"])
            answer = turn.setup.dialogue.conclude(result["answer"], state.get("plan"), turn)
            return {**result, "answer": record(turn.finish(answer))}

    async def _plan(self, state: TurnState) -> Command[Any]:
        turn = current_turn()
        try:
            plan = state.get("plan") or await self._route(turn)
        except Exception as error:  # routing runs the builder's code
            failure = turn.failure(as_service_error(error, "routing", turn.seconds_left))
            return Command(update={"result": {"answer": failure}})
        tasks = [Task(plan=plan, part=part, step=step) for part, step in enumerate(plan.steps)]
        return Command(update={"plan": plan}, goto=[Send(t["step"].worker, t) for t in tasks])

    async def _route(self, turn: Turn) -> Plan:
        with turn.stage("plan"):
            async with asyncio.timeout(turn.deadline - time.monotonic()):
                plan, router = await turn.setup.dialogue.plan(turn), turn.setup.router
                plan = plan or (await router.plan(turn) if router else None)
                plan = plan or await make_plan(turn, list(self._workers.values()))
        for step in plan.steps:
            if step.worker not in self._workers:
                raise UsageError(unknown_name("worker", step.worker, self._workers))
        return plan

    async def _work(self, state: Task) -> Command[Any]:
        """With one step, the worker answers. With several, it only gives its sources."""
        turn, plan, step = current_turn(), state["plan"], state["step"]
        turn.log.emit(RoutedEvent(step.worker))
        if len(plan.steps) > 1:
            acts = any(self._workers[each.worker].on_request for each in plan.steps)
            worker = self._workers[step.worker]  # any word it sends may be the request's detail
            if acts and (worker.uses_web or (getattr(worker, "borrows_web", False) and turn.web)):
                finding = Finding(step, said=Answer(text=turn.phrase("one_at_a_time")))
            else:
                finding = await find_sources(step, turn, turn.seconds_left * _SHARE_FOR_STEPS)
            return Command(update={"findings": [(state["part"], finding)]}, goto="compose")
        result = await take_turn(Plan(step.worker, step.query, plan.intent), turn)
        # A reply, or a guest's question about their account, is for this worker and no other.
        kept = plan.intent == "reply" or result["answer"].text == turn.phrase("sign_in")
        onward = "compose" if result["answer"].status == "no_evidence" and not kept else ()
        return Command(update={"findings": [(0, Finding(step))], "result": result}, goto=onward)

    async def _compose(self, state: TurnState) -> Command[Any]:
        """Hand over what came to nothing; otherwise end with the one answer."""
        turn, latest = current_turn(), dict(sorted(dict(state["findings"]).items()))
        result = state.get("result", {})
        if len(latest) > 1:
            empty = {part: f for part, f in latest.items() if not (f.sources or f.error or f.said)}
            if handovers := self._hand_over(empty, state, turn):
                return Command(goto=handovers)
            try:
                async with asyncio.timeout(turn.deadline - time.monotonic()):
                    answer = await generate(list(latest.values()), turn, name_gaps=True)
            except Exception as error:  # the builder's ranker
                answer = turn.failure(as_service_error(error, "answering", turn.seconds_left))
            names = "+".join(dict.fromkeys(each.step.worker for each in latest.values()))
            result = {"plan": state["plan"], "answer": answer.model_copy(update={"worker": names})}
        refused = result["answer"].status == "no_evidence" and not turn.log.sent
        handovers = self._hand_over(latest, state, turn) if refused else []
        return Command(update={"result": result}, goto=handovers)

    def _hand_over(self, parts: Mapping[int, Finding], state: TurnState, turn: Turn) -> list[Send]:
        tried = {(part, finding.step.worker) for part, finding in state["findings"]}
        handovers = []
        for part, finding in parts.items():
            name = finding.step.worker
            fallback = None if finding.said else self._fallback(name)
            if fallback and (part, fallback) not in tried:
                turn.warn(f"{name} found no answer and handed over to {fallback}.")
                step = replace(finding.step, worker=fallback)
                handovers.append(Send(fallback, Task(plan=state["plan"], part=part, step=step)))
        return handovers

    def _fallback(self, name: str) -> str | None:
        fallback = self._workers[name].options.fallback
        return fallback if fallback in self._workers else None  # a lone worker has none
