"""The store as a turn uses it: off the loop, within a deadline, and losing no write."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from arklex_search.conversations.records import STORE_SECONDS
from arklex_search.errors import ServiceError

T = TypeVar("T")

_MOST_UNSAVED = 100_000
logger = logging.getLogger("arklex_search")


class Writer:
    """A write that the store cannot take is kept, and made before any turn that needs the store."""

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "arklex-store")
        self._unsaved = deque[Callable[[], object]]()
        self._catching_up = threading.Lock()
        self._failed_at = 0.0

    async def run(self, work: Callable[[], T]) -> T:
        """The result of `work`, once earlier writes are in. `ServiceError` if that takes long."""

        def after_earlier_writes() -> T:
            self._catch_up()
            return work()

        try:
            async with asyncio.timeout(STORE_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(after_earlier_writes))
        except TimeoutError:
            message = "the conversation store did not answer in time"
            raise ServiceError("timeout", "store", message) from None

    def write(self, change: Callable[[], object]) -> Future[bool]:
        """Make `change` now or later. The result says whether it was now."""

        def attempt() -> bool:
            # While the store is locked, each try would hold a thread for the whole deadline.
            if not self._unsaved or time.monotonic() > self._failed_at + STORE_SECONDS:
                try:
                    self._catch_up()
                    change()
                    return True
                except ServiceError as error:
                    self._failed_at = time.monotonic()
                    logger.warning("%s; the write will be tried again", error)
            if len(self._unsaved) < _MOST_UNSAVED:
                self._unsaved.append(change)
            return False

        return self._threads.submit(attempt)

    async def written(self, change: Callable[[], object]) -> bool:
        """`write`, waited for up to the deadline."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STORE_SECONDS):
                return await asyncio.shield(asyncio.wrap_future(self.write(change)))
        return False

    def close(self) -> None:
        self._threads.shutdown()
        try:
            self._catch_up()
        except ServiceError as error:
            logger.error("%s; %d writes are lost", error, len(self._unsaved))

    def _catch_up(self) -> None:
        with self._catching_up:
            while self._unsaved:
                self._unsaved[0]()
                self._unsaved.popleft()
