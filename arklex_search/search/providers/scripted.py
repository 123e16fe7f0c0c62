"""A provider for tests, which returns what it was given."""

import inspect
from collections.abc import Callable
from typing import Any

from arklex_search.core.types import Source
from arklex_search.search.providers.base import Provider, Query


class ScriptedProvider(Provider):
    """Answers each search with the next of `results`; the last one repeats.

    A result is a list of sources, an exception to raise, or a function (sync or async) of the
    query's text that returns either. `queries` holds every text that was searched.
    """

    on_web = False

    def __init__(self, *results: list[Source] | Exception | Callable[[str], Any]) -> None:
        super().__init__()
        self.queries: list[str] = []
        self._results = results or ([],)

    async def search(self, request: Query) -> list[Source]:
        result: Any = self._results[min(len(self.queries), len(self._results) - 1)]
        self.queries.append(request.text)
        result = result(request.text) if callable(result) else result
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, Exception):
            raise result
        return list(result)
