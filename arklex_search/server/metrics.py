"""Prometheus metrics of a server."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.multiprocess import MultiProcessCollector

from arklex_search.core.types import Answer

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""If this variable is set, each process counts in files there, which any of them adds up."""
_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        if os.environ.get(SHARED_FOLDER):
            self.registry = CollectorRegistry()
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"arklex_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "HTTP requests", "route", "code")
        self.turns = counter("turns", "Finished turns", "worker", "status")
        self.tokens = counter("tokens", "Model tokens of finished turns", "kind")
        self.searches = counter("searches", "Requests to search services by finished turns")
        self.claims = counter("claims", "Factual sentences", "verdict")
        self.in_flight = Gauge(
            "arklex_turns_in_flight",
            "Turns running now",
            registry=registry,
            multiprocess_mode="livesum",
        )
        self.stages = Histogram(
            "arklex_stage_seconds", "Time by stage", ["stage"], buckets=_SECONDS, registry=registry
        )

    def count(self, answer: Answer) -> None:
        self.turns.labels(answer.worker, answer.status).inc()
        self.tokens.labels("prompt").inc(answer.usage.prompt_tokens)
        self.tokens.labels("completion").inc(answer.usage.completion_tokens)
        self.searches.inc(answer.usage.searches)
        for claim in answer.claims:
            self.claims.labels(claim.verdict).inc()
        for stage, seconds in answer.timings.items():
            self.stages.labels(stage).observe(seconds)
