"""Running work on outsiders' text in another process, which can be capped and killed.

A thread could be neither: it would outlive its timeout, and slow every turn through the GIL.
"""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from arklex_search.errors import ServiceError
from arklex_search.forking import per_process

T = TypeVar("T")

LARGE = 500_000
"""Bytes of input. Larger jobs queue for one process, so that they cannot hold up the rest."""
_MEMORY_BYTES = 600_000_000
_LONGEST_SECONDS = 120  # in case the parent dies and cannot kill it
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from arklex_search.isolation import serve; serve()"
)

_small_jobs = per_process(lambda: ThreadPoolExecutor(4, "arklex-search-job"))
_large_jobs = per_process(lambda: ThreadPoolExecutor(1, "arklex-search-job"))
_idle = per_process(list["subprocess.Popen[bytes]"])


async def isolated(work: Callable[[], T], size: int) -> T:
    """The result of `work`, which must be picklable. Cancelling the caller kills the process."""
    process: Any = None
    cancelled = False

    def run() -> tuple[Any, Exception | None]:
        nonlocal process
        process, result = _take(), None
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if not cancelled:
                pickle.dump(work, process.stdin)
                process.stdin.flush()
                result = pickle.load(process.stdout)
        used, process = process, None
        if result and size <= LARGE and not cancelled:
            _idle().append(used)
        else:  # which also gives its memory back
            with suppress(OSError), used:
                used.kill()
        return result or (None, MemoryError())

    jobs = _large_jobs() if size > LARGE else _small_jobs()
    try:
        value, error = await asyncio.get_running_loop().run_in_executor(jobs, run)
    except asyncio.CancelledError:
        cancelled = True
        if running := process:
            running.kill()
        raise
    if isinstance(error, MemoryError):
        raise ServiceError("bad_request", "reader", "it is too complex to read")
    if error:
        raise error
    return value  # type: ignore[no-any-return]


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle().pop()).poll() is not None:
            pass
        return process
    command = [sys.executable, "-c", _START, *sys.path]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def serve() -> None:
    """The other process: does one job after another, until its input ends."""
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a parser may import numpy, which reserves for each
    alarm = getattr(signal, "alarm", lambda seconds: None)
    with suppress(ImportError, ValueError, OSError):  # not every system has these
        import resource

        os.nice(10)
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    while True:
        work = pickle.load(sys.stdin.buffer)
        alarm(_LONGEST_SECONDS)
        result: tuple[Any, Exception | None]
        try:
            result = work(), None
        except Exception as error:
            result = None, error
        alarm(0)
        pickle.dump(result, results)
        results.flush()
