"""What a server remembers between requests, in memory. Its workers share one."""

import time
from collections.abc import Hashable

from cachetools import LRUCache, TTLCache

from arklex_search.conversations.order import Lines
from arklex_search.core.types import Pending


class Shared(Lines):
    """A worker calls it through a proxy, so each method is one whole step on plain data."""

    def __init__(self) -> None:
        super().__init__()
        self._buckets = LRUCache[Hashable, tuple[float, float]](40_000)
        self._questions = TTLCache[Hashable, Pending](10_000, 3600)

    def take_request(self, who: Hashable, rate: int) -> float:
        """Take one from a bucket that refills in a minute. If it is empty, the seconds to wait."""
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.get(who, (rate, now))
            left = min(rate, left + (now - then) * rate / 60)
            if left < 1:
                return (1 - left) * 60 / rate
            self._buckets[who] = (left - 1, now)
            return 0

    def keep_question(self, key: Hashable, question: Pending) -> None:
        with self._lock:
            self._questions[key] = question

    def question(self, key: Hashable) -> Pending | None:
        with self._lock:
            return self._questions.get(key)
