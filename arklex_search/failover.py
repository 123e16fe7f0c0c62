"""Calling the first of several services that can deliver: search providers or models."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from arklex_search.errors import ErrorKind, ModelError, ServiceError

_PASSING = ("outage", "timeout", "rate_limit")
# A bad request or a bug is one caller's, and says nothing about the next call.
_OPEN_SECONDS: dict[ErrorKind, float] = {
    "quota": 600,
    "refused_key": 60,
    "rate_limit": 20,
    "outage": 15,
    "timeout": 15,
}
_LONGEST_WAIT = 3  # in one turn, for services that asked for a pause
_PROBE_SECONDS = 1
_BACKOFF_SECONDS = 0.2
_POLL_SECONDS = 0.05


class CircuitBreaker:
    """A service's last failure. Only its kind is kept, since its words may quote a user."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.failure: ErrorKind | None = None
        self._opened = self._closes = self._pause_ends = self._next_probe = 0.0

    @property
    def cause(self) -> ErrorKind | None:
        """The failure, for as long as it is likely to last."""
        return self.failure if time.monotonic() < self._closes else None

    @property
    def ready_at(self) -> float:
        """When the next call may go, if the service asked for a pause."""
        return min(self._pause_ends, self._next_probe)

    def trip(self, error: ServiceError) -> None:
        # A suspect service is given little time, so a slow one would never be cleared.
        if error.kind not in _OPEN_SECONDS or self.cause == error.kind == "timeout":
            return
        now, pause = time.monotonic(), error.retry_after
        self._opened = self._opened if self.cause else now
        self.failure, self._closes = error.kind, now + (pause or _OPEN_SECONDS[error.kind])
        if pause:
            self._pause_ends, self._next_probe = now + pause, math.inf
            if pause > _LONGEST_WAIT:
                self.space_probes()

    def space_probes(self) -> None:
        """A long pause often ends early, so calls probe it: the longer it lasts, the rarer."""
        now = time.monotonic()
        self._next_probe = now + min(max((now - self._opened) / 4, _PROBE_SECONDS), 60)


class Service(Protocol):
    breaker: CircuitBreaker

    def error(self, kind: ErrorKind) -> ServiceError: ...


S = TypeVar("S", bound=Service)
T = TypeVar("T")


class Failover(Generic[S]):
    """One request across `services`. `tries` is the most calls to each, by how it failed."""

    def __init__(
        self, services: Sequence[S], seconds: float, tries: Mapping[ErrorKind, int]
    ) -> None:
        self._waited = 0.0
        self._services, self._most_tries = services, tries
        self._last_start = time.monotonic() + 0.75 * seconds
        self._backoff = min(_BACKOFF_SECONDS, seconds / 40)
        self._tries = Counter[S]()
        self._retry_at: dict[S, float] = {}
        self._errors: dict[S, ServiceError] = {}

    async def run(
        self, attempt: Callable[[S], Coroutine[Any, Any, T]], hedge_after: float | None = None
    ) -> tuple[S, T]:
        """Who delivered, and what. After `hedge_after`, the next call starts beside a slow one."""
        running: dict[asyncio.Task[T], S] = {}
        try:
            while (choice := self._next()) or running:
                wait = max(self._ready_at(choice) - time.monotonic(), 0) if choice else None
                started = None
                if choice and not wait:
                    self._tries[choice] += 1
                    choice.breaker.space_probes()
                    running[asyncio.create_task(attempt(choice))] = started = choice
                    wait = hedge_after
                if not running:
                    await self._pause(min(wait or 0, _POLL_SECONDS))  # another turn may end it
                    continue
                done, _ = await asyncio.wait(running, timeout=wait, return_when="FIRST_COMPLETED")
                if started and not done:
                    self._errors[started] = started.error("timeout")
                    started.breaker.trip(self._errors[started])
                for task in done:
                    service = running.pop(task)
                    if not isinstance(error := task.exception(), ServiceError):
                        return service, task.result()
                    self._errors[service] = error
                    self._retry_at[service] = (
                        time.monotonic() + self._backoff * self._tries[service]
                    )
        finally:
            await cancel(running)
        raise summary(self.errors() or [service.error("timeout") for service in self._services])

    @property
    def has_spare(self) -> bool:
        """Whether a service has not been called yet."""
        return len(self._tries) < len(self._services)

    @property
    def delays(self) -> list[str]:
        """A warning, if the caller was kept waiting."""
        return [f"Waited {self._waited:.0f} s for a service to recover."] * (self._waited > 0.7)

    def errors(self, winner: S | None = None) -> list[ServiceError]:
        """Why each service that comes before `winner` was passed over."""
        found = []
        for service in self._services[: self._services.index(winner) if winner else None]:
            if service in self._errors:
                found.append(self._errors[service])
            elif cause := service.breaker.cause:
                found.append(service.error(cause))
        return found

    def _next(self) -> S | None:
        """The best service to call next. An open breaker only moves one down the order."""
        now = time.monotonic()
        patience = max(now, min(now + _LONGEST_WAIT - self._waited, self._last_start))

        def able(service: S) -> bool:
            error = self._errors.get(service)
            most = self._most_tries.get(error.kind, 1) if error else 1
            return self._tries[service] < most and self._ready_at(service) <= patience

        def order(service: S) -> tuple[float, int, bool, bool]:
            ready, cause = max(now, self._ready_at(service)), service.breaker.cause
            return ready, self._tries[service], cause not in (None, *_PASSING), bool(cause)

        return min(filter(able, self._services), key=order, default=None)

    def _ready_at(self, service: S) -> float:
        return max(service.breaker.ready_at, self._retry_at.get(service, 0))

    async def _pause(self, seconds: float) -> None:
        start = time.monotonic()
        await asyncio.sleep(seconds)
        self._waited += time.monotonic() - start


def summary(errors: Iterable[ServiceError]) -> ServiceError:
    """One error that tells of them all. A refused key leads, since only the builder can fix it."""
    first, *_ = ordered = sorted(errors, key=lambda error: error.kind != "refused_key")
    message = ". ".join(dict.fromkeys(map(str, ordered)))
    # A builder's own subclass may take other arguments.
    kind = type(first) if isinstance(first, ModelError) else ServiceError
    return kind(first.kind, first.service, message, first.retry_after)


async def cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Stop the tasks, and wait until they have let go of their connections."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
