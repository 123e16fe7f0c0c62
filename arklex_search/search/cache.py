"""Reusing results, finished or still on their way."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass, field
from typing import Any

from cachetools import TLRUCache

from arklex_search.core.types import Source
from arklex_search.failover import cancel
from arklex_search.forking import per_process

_MAX_CHARACTERS = 20_000_000


@dataclass
class Found:
    """What a search came to, and for how many seconds that may be reused."""

    sources: list[Source]
    notice: str | None = None
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0

    def size(self) -> int:
        return sum(1000 + sum(map(len, source.passages)) for source in self.sources)


class Cache:
    """Holds results up to a total size, and never a failure."""

    def __init__(self) -> None:
        self._kept = TLRUCache[Hashable, Found](
            _MAX_CHARACTERS, lambda _, found, now: now + found.seconds, getsizeof=Found.size
        )
        self._running = per_process(dict[Hashable, asyncio.Task[Found]])
        self._waiters = Counter[asyncio.Task[Found]]()

    async def get(
        self, key: Hashable, find: Callable[[], Coroutine[Any, Any, Found]], fresh: bool = False
    ) -> Found:
        """Callers with the same key share one `find`, which lasts while any of them waits."""
        if not fresh and (found := self._kept.get(key)) is not None:
            return found
        running = self._running()
        if (task := running.get(key)) is None:
            task = running[key] = asyncio.create_task(self._fill(key, find))
        self._waiters[task] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiters[task] -= 1
            if not self._waiters[task]:
                del self._waiters[task], running[key]
                await cancel([task])

    async def _fill(self, key: Hashable, find: Callable[[], Coroutine[Any, Any, Found]]) -> Found:
        found = await find()
        if found.seconds and 0 < found.size() <= _MAX_CHARACTERS:
            self._kept[key] = Found(found.sources, found.notice, seconds=found.seconds)
        return found
