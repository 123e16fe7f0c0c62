"""The one event loop that runs every turn.

HTTP clients are bound to the loop that first used them. Keeping them all on one long-lived loop
lets callers mix `ask` and `aask` across threads, `asyncio.run` calls and notebooks.
"""

import asyncio
import inspect
import os
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from arklex_search.forking import around_fork, disconnect, per_process

T = TypeVar("T")
S = TypeVar("S")
E = TypeVar("E")
P = ParamSpec("P")
Producer = Callable[[Callable[[T], None]], Coroutine[Any, Any, Any]]

_lock = per_process(threading.Lock)
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process: a thread does not survive a fork


def core_loop() -> asyncio.AbstractEventLoop:
    with _lock():
        if (loop := _loops.get(os.getpid())) is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="arklex-search", daemon=True).start()
        return loop


around_fork(after_in_child=lambda: disconnect(_loops.values()))


def _on_core_loop() -> bool:
    return asyncio._get_running_loop() is core_loop()


def _start_blocking(work: Coroutine[Any, Any, T]) -> Future[T]:
    if _on_core_loop():
        work.close()
        raise RuntimeError("a blocking call inside an async node would deadlock: await its a- form")
    return asyncio.run_coroutine_threadsafe(work, core_loop())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the core loop and wait for it. Ctrl-C cancels it."""
    future = _start_blocking(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    """Await `work` on the core loop, from any loop. Cancelling the caller cancels it."""
    if _on_core_loop():
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, core_loop()))


def entry_points(
    turn: Callable[Concatenate[S, Callable[[E], None], P], Coroutine[Any, Any, T]],
) -> tuple[
    Callable[Concatenate[S, P], T],
    Callable[Concatenate[S, P], Coroutine[Any, Any, T]],
    Callable[Concatenate[S, P], Generator[E, None, None]],
    Callable[Concatenate[S, P], AsyncGenerator[E, None]],
]:
    """A method that emits events, as four: blocking, awaited, and a stream of either kind."""

    def blocking(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(turn(self, lambda _: None, *args, **kwargs))

    async def awaited(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await arun(turn(self, lambda _: None, *args, **kwargs))

    def events(self: S, /, *args: P.args, **kwargs: P.kwargs) -> Generator[E, None, None]:
        return stream(lambda emit: turn(self, emit, *args, **kwargs))

    def aevents(self: S, /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[E, None]:
        return astream(lambda emit: turn(self, emit, *args, **kwargs))

    this, _, *others = inspect.signature(turn).parameters.values()
    for method in (blocking, awaited, events, aevents):  # for help() and editors
        method.__doc__, vars(method)["__signature__"] = (
            turn.__doc__,
            inspect.Signature([this, *others]),
        )
    return blocking, awaited, events, aevents


def stream(produce: Producer[T]) -> Generator[T, None, None]:
    """Yield what `produce` passes to its callback. Closing the generator cancels it."""
    items: queue.SimpleQueue[T | None] = queue.SimpleQueue()
    future = _start_blocking(produce(items.put))
    future.add_done_callback(lambda _: items.put(None))
    try:
        while (item := items.get()) is not None:
            yield item
        future.result()
    finally:
        future.cancel()


async def astream(produce: Producer[T]) -> AsyncGenerator[T, None]:
    """`stream` for a caller on any event loop."""
    caller, core = asyncio.get_running_loop(), core_loop()
    items: asyncio.Queue[T | None] = asyncio.Queue()

    def put(item: T | None) -> None:
        # Either all items take the short cut or none does, so the end cannot overtake an event.
        if asyncio._get_running_loop() is caller is core:
            items.put_nowait(item)
            return
        with suppress(RuntimeError):  # the caller's loop has closed
            caller.call_soon_threadsafe(items.put_nowait, item)

    future = asyncio.run_coroutine_threadsafe(produce(put), core)
    future.add_done_callback(lambda _: put(None))
    try:
        while (item := await items.get()) is not None:
            yield item
        future.result()
    finally:
        future.cancel()
