"""One turn of a bot: plan, let a worker answer, and hand over if it found nothing."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from arklex_search.core.planner import make_plan, web_query
from arklex_search.core.turn import Turn
from arklex_search.core.types import Answer, MessageState, Plan
from arklex_search.core.worker import BaseWorker, as_service_error
from arklex_search.tracing import traced


class Orchestrator:
    def __init__(self, workers: Mapping[str, BaseWorker]) -> None:
        self._workers = workers

    async def answer(self, state: MessageState, turn: Turn) -> Answer:
        with traced("turn", state["message"]) as record:
            try:
                plan = await self._plan(state, turn)
            except Exception as error:  # planning runs the builder's `relevance`
                return record(turn.finish(turn.failure(as_service_error(error, "routing", turn))))
            tried = set()
            while True:
                worker = self._workers[plan.worker]
                answer = (await worker.run({**state, "plan": plan}, turn))["answer"]
                tried.add(worker.name)
                fallback = worker.options.fallback
                if answer.status != "no_evidence" or turn.sent or fallback in (None, *tried):
                    return record(turn.finish(answer))
                if self._workers[fallback].uses_web:
                    plan = replace(plan, query=web_query({**state, "plan": plan}, turn))
                plan = replace(plan, worker=fallback)
                turn.warn(f"{worker.name} found no answer and handed over to {fallback}.")

    async def _plan(self, state: MessageState, turn: Turn) -> Plan:
        with traced("plan", state["message"]) as record:
            async with asyncio.timeout(turn.deadline - time.monotonic()):
                return record(await make_plan(state, turn, list(self._workers.values())))

    def mermaid(self) -> dict[str, str]:
        """The routing and each worker's graph, as Mermaid flowcharts."""
        lines = ["graph TD;", "\tmessage([message]) --> plan"]
        for name, worker in self._workers.items():
            lines.append(f"\tplan -.-> {name} --> answer([answer])")
            if worker.options.fallback:
                lines.append(f"\t{name} -. no_evidence .-> {worker.options.fallback}")
        return {"Orchestrator": "\n".join(lines)} | {
            name: worker.graph.get_graph().draw_mermaid(with_styles=False).strip()
            for name, worker in self._workers.items()
        }
