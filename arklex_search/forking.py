"""What a forked child must not share with its parent: connections, threads and locks."""

import asyncio
import os
import socket
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def per_process(make: Callable[[], T]) -> Callable[[], T]:
    """A function that gives one result of `make` to each process.

    The parent's stays referenced in the child, so that no finaliser acts on what it holds.
    """
    made: dict[int, T] = {}
    return lambda: made[pid] if (pid := os.getpid()) in made else made.setdefault(pid, make())


def around_fork(**hooks: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork
        os.register_at_fork(**hooks)


def disconnect(loops: Iterable[asyncio.AbstractEventLoop]) -> None:
    """Make the loops' connections look closed by their servers, in this process only.

    Every pool then opens new ones, also in clients that a builder made and we cannot reach.
    """
    for loop in loops:
        for transport in list(getattr(loop, "_transports", {}).values()):
            if (connection := transport.get_extra_info("socket")) and connection.fileno() >= 0:
                with socket.socket(connection.family) as unconnected:
                    os.dup2(unconnected.fileno(), connection.fileno(), inheritable=False)
